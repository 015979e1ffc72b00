"""The Distiller for an agent: causes and reasons for the guide, each resting on the record."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import Field

from rra.agents.citations import place_of
from rra.base.record import Record, Text
from rra.base.units import listed
from rra.measure.outcome import RESOURCE_CODES
from rra.pipeline.final_results import results_of
from rra.pipeline.stage_agents.base import READING, Answer, StageAgent, refuse
from rra.pipeline.stage_results import Explained
from rra.pipeline.stages.distiller import Distiller, Lessons, symptoms
from rra.pipeline.tools import Workbench
from rra.records.display import show_measured, show_values
from rra.records.manifest import Note, Pitfall
from rra.records.planchecks import suggestion

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e[-+]?\d+)?(?!\.?\d)")
_PLAIN_COUNT = 12  # a number up to this may be a count, or a table's


class Cause(Record):
    source: Text = Field(description="One of the brief's pitfalls, such as change:C1.")
    cause: Text
    fix: Text = Field(description="What a reader should do, or that no fix is known.")


class Reasons(Answer):
    notes: tuple[Note, ...] = Field(default=(), description="All of them, earlier ones included.")
    pitfalls: tuple[Cause, ...] = Field(default=(), description="Better words than the rules'.")


class DistillerAgent(StageAgent[Explained, Lessons, Reasons]):
    role = "distiller"
    stage_type = Distiller
    answer_type = Reasons
    tools = (*READING, "read_output")
    is_blind = False

    @cached_property
    def _symptoms(self) -> dict[str, str]:
        return symptoms(self.ctx, self.given, self.given.pitfalls)

    def open_work(self) -> list[str]:
        given = self.given
        missed = [task.id for task in given.tasks if task.status in ("mismatch", "inconclusive")]
        explained = {name for name, reason in given.repairs.unrepaired.items() if reason}
        faults = {n: s.fault for n, s in given.scored.items() if s.fault and s.runs}
        failed = [
            n for n, f in faults.items() if f.code not in RESOURCE_CODES and n not in explained
        ]
        # A repair has its reason and its trigger already.
        changed = [
            change.id
            for change in given.code.changes
            if change.maker == "model" and change.section == "correctness"
        ]
        kinds = {"Not reproduced": missed, "Failed": failed, "Corrected by an agent": changed}
        return [f"{kind}: {listed(names)}." for kind, names in kinds.items() if names]

    def sources(self) -> dict[str, str]:
        """All that a note may cite from the record, by name."""
        given, found = self.given, dict(self._symptoms)
        planned = {task.id: task for task in given.plan.task}
        for task in given.tasks:
            said = f"{task.status}; the paper has {task.printed or 'no value'}"
            said += f" ({place})" if (place := planned[task.id].location) else ""
            if task.value is not None:
                said += f"; measured {show_measured(task)} from {show_values(task, 30)}"
                said += f"; n {task.n}; gap {task.gap:.6g}" if task.gap is not None else ""
                said += (
                    f"; interval {task.interval[0]:.6g} to {task.interval[1]:.6g}"
                    if task.interval
                    else ""
                )
                said += f"; first run {task.evidence[0].run}"
            said += "".join(
                f"; variant {v.id} gave {v.value:.6g}" for v in task.variants if v.value is not None
            )
            found[f"task:{task.id}"] = f"{said}. {task.reason or ''}".strip()
        for each in given.plan.experiment:
            fault = given.scored[each.id].fault
            said = f"{each.line}; {len(each.run_seeds)} runs. {fault.reason if fault else ''}"
            found[f"experiment:{each.id}"] = said.strip()
        for change in given.code.changes:
            diffs = "\n".join(file.diff or file.path for file in change.files)
            found[f"change:{change.id}"] = f"{change.reason} Trigger: {change.trigger}\n{diffs}"
        for open_point in given.ambiguities:
            texts = (open_point.gap, open_point.resolution, open_point.reason)
            found[f"ambiguity:{open_point.id}"] = ". ".join(filter(None, texts))
        if given.environment:
            versions = ", ".join(map(" ".join, given.environment.packages.items()))
            found["environment"] = f"{given.environment.recipe.summary}: {versions}"
        return {name: self.ctx.engine.scrub(text) for name, text in found.items()}

    def facts(self) -> dict[str, Any]:
        shown = results_of(self.ctx, self.given, self.given.tasks).findings
        cautions = [each for each in shown if each.severity != "note" or each.code == "review"]
        return {"sources": self.sources(), "cautions": cautions}

    def _cited(self, name: str, sources: dict[str, str]) -> str | None:
        kind, _, rest = name.partition(":")
        given = self.given
        if kind == "paper" and given.paper:
            return rest if place_of(given.paper, rest) else None
        if kind == "code" and (found := re.fullmatch(r"(.+):(\d+)(?:-(\d+))?", rest)):
            lines = given.code.text(found[1]).split("\n")[
                int(found[2]) - 1 : int(found[3] or found[2])
            ]
            return "\n".join([name, *lines]) if any(lines) else None
        return sources.get(name)

    def _faults(self, text: str, cited: tuple[str, ...], sources: dict[str, str]) -> Iterator[str]:
        texts = {name: self._cited(name, sources) for name in cited}
        for name in (name for name, found in texts.items() if found is None):
            advice = "the paper does not say that" if name.startswith("paper:") else ""
            advice = advice or suggestion(name, sources)[:300]
            yield f"{name[:120]!r} is not a source; {advice}"
        known = [float(n) for found in texts.values() for n in _NUMBER.findall(found or "")]
        for token in _NUMBER.findall(text):
            half = 0.5 * 10.0 ** -len(token.partition(".")[2].partition("e")[0])
            is_count = token.isdigit() and int(token) <= _PLAIN_COUNT
            if not is_count and not any(abs(float(token) - n) <= half * 1.001 for n in known):
                yield f"{token} is in none of its sources. Cite where it is from, or leave it out."

    def proposal(self, answer: Reasons, bench: Workbench) -> Lessons:
        given, sources = self.given, self.sources()
        refusals = [
            f"Note {number}: {fault}"
            for number, note in enumerate(answer.notes, 1)
            for fault in self._faults(note.text, note.sources, sources)
        ]
        refusals += [
            f"{each.source!r} has no error line; {suggestion(each.source, self._symptoms)}"
            for each in answer.pitfalls
            if each.source not in self._symptoms
        ]
        refuse(refusals)
        pitfalls = {each.source: each for each in given.pitfalls}
        for each in answer.pitfalls:
            symptom, known = self._symptoms[each.source], pitfalls.get(each.source)
            basis = known.basis if known else "reported" if each.source[:7] == "change:" else "seen"
            pitfalls[each.source] = Pitfall(symptom=symptom, basis=basis, **each.model_dump())
        return Lessons(
            pitfalls=tuple(pitfalls.values()), ambiguities=given.ambiguities, notes=answer.notes
        )
