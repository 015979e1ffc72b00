"""Reviewer: located findings at the plan, after the runs and at the handoff. Edits nothing."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from rra.base.files import digest
from rra.base.record import Record
from rra.base.units import counted
from rra.checks.code.hazards import hazards
from rra.codebase.revision import Revision
from rra.codebase.worktree import OWN_EDIT
from rra.execution.ledger import Ledger
from rra.extract import mentions_traceback
from rra.measure.outcome import was_stopped
from rra.pipeline.context import Study
from rra.pipeline.repairs.propose import stopping_place
from rra.pipeline.stage import Role
from rra.pipeline.stages.history import earlier_commits
from rra.pipeline.stages.integrity import shipped_with, touchy_changes
from rra.records.ledger import Maker, RunEntry
from rra.records.results import Finding, TaskResult
from rra.verdict.judge import Judge

Checkpoint = Literal["plan", "execution", "handoff"]


class Review(Record):
    findings: tuple[Finding, ...] = ()


class Reviewer(Role[Review]):
    output = Review

    def __init__(self, study: Study, checkpoint: Checkpoint) -> None:
        super().__init__(study)
        self.name, self.stage = f"reviewer-{checkpoint}", f"Reviewing the {checkpoint}"
        self.checkpoint = checkpoint
        if checkpoint == "execution":  # what a repair has mended since is no longer true
            still, earlier = set(_static_hazards(study)), study.findings["reviewer-plan"]
            earlier[:] = [f for f in earlier if f in still or f.path not in study.code.altered]
        self.found = [finding for check in _CHECKS[checkpoint] for finding in check(study)]

    def inputs(self) -> object:
        study = self.study
        seen: dict[Checkpoint, object] = {
            "plan": [digest(study.paper), study.conflicts],
            "execution": [[task.id, task.status, task.values] for task in study.tasks],
            "handoff": [study.pitfalls, study.ambiguities, study.notes, [*_verdicts(study)]],
        }
        return [study.plan.sha256, digest(study.code.tree), seen[self.checkpoint]]

    def by_rules(self) -> Iterator[Review]:
        """Their findings are made afresh each time, and stand beside those of any proposal."""
        yield Review()

    def gate(self, proposal: Review, maker: Maker) -> list[str]:
        refusals = misplaced(proposal, self.study.code)
        if not refusals:
            self.study.findings[self.name] = [*self.found, *proposal.findings]
        return refusals


def _verdicts(study: Study) -> Iterator[TaskResult]:
    """A stored review saw rule 1's results. It stands unless a later rule gives another status."""
    for result in study.judged:
        first = result
        if result.value is not None:
            task, printed = study.plan.tasks[result.id], study.printed.get(result.id)
            first = Judge(rule=1).again(task, printed, result)
            first = first.model_copy(update={"variants": result.variants, "repeats": None})
        yield first if first.status == result.status else result


def misplaced(review: Review, code: Revision) -> list[str]:
    def lines(path: str) -> int:
        """A place in a notebook is in its file, or in its code."""
        return max(code.text(path).count("\n"), (code.read(path) or b"").count(b"\n")) + 1

    return [
        f"{finding.place} is not a place in the code."
        for finding in review.findings
        if finding.path
        and (finding.path not in code.tree or (finding.line or 0) > lines(finding.path))
    ]


def _static_hazards(study: Study) -> Iterator[Finding]:
    reached = dict.fromkeys(path for reach in study.reaches.values() for path in reach.files)
    return hazards(study.code, reached)


def _failed_lines(study: Study) -> Iterator[Finding]:
    for name, series in study.scored.items():
        if (fault := series.fault) and fault.line:
            path, line = stopping_place(study, series.experiment, fault) or (None, None)
            if path or fault.code == "source-missing":
                message = f"{name} stopped here: {fault.line}"
                yield Finding(
                    code=fault.code, severity="error", message=message, path=path, line=line
                )


def _moving_changes(study: Study) -> Iterator[Finding]:
    for change in study.code.changes:
        if change.moves_results or change.trigger == OWN_EDIT:
            whose = "A model's" if change.maker == "model" else "The"
            message = f"{whose} change {change.id} may move results. {change.reason}"
            path = change.files[0].path if change.files[0].after else None
            yield Finding(code="may-move-results", severity="warning", message=message, path=path)
    for entry in study.ledger.plans[-1:]:
        if entry.maker == "rule" and study.plan != study.given_plan:
            yield Finding(code="stale-command", severity="warning", message=entry.reason)


def _survived_errors(study: Study) -> Iterator[Finding]:
    for name, series in study.scored.items():
        for run in series.completed:
            if mentions_traceback(study.layout.root / run.folder):
                message = (
                    f"Run {run.index} of {name} printed a traceback and went on. Check in "
                    f"{run.folder} that no part of the work was skipped."
                )
                yield Finding(code="error-survived", severity="warning", message=message)
                break


def _unmet_stops(study: Study) -> Iterator[Finding]:
    for name, series in study.scored.items():
        folders = [study.layout.root / run.folder for run in series.completed]
        if series.experiment.stop and not all(map(was_stopped, folders)):
            message = f"A run of {name} ended before its stop line, so it may have done less work."
            yield Finding(code="stop-unmet", severity="warning", message=message)


def _late_edits(study: Study) -> Iterator[Finding]:
    """A rule cannot see the paper's value, so its repairs do not count."""
    tree = dict(study.pinned.source.files)
    ordered = sorted(study.code.changes, key=lambda change: change.maker == "rule")
    blind = {digest(study.code.tree)}
    for change in ordered:
        blind |= {digest(tree)} if change.maker == "rule" else set()
        changed = tree | {file.path: file.after for file in change.files}
        tree = {path: sha256 for path, sha256 in changed.items() if sha256}
    seen = [run for run in study.ledger.runs.values() if run.kind == "scored" and run.exit == 0]
    if names := sorted({run.experiment for run in seen if run.code_sha256 not in blind}):
        message = (
            f"The code was changed after {', '.join(names)} had given results. The ledger has "
            "the earlier runs."
        )
        yield Finding(code="code-amended", severity="warning", message=message)


def _copied_values(study: Study) -> Iterator[Finding]:
    for task in study.tasks:
        for path in shipped_with(study, task):
            message = (
                f"The line that {task.id} was read from stands in this shipped file, which the "
                "run read. If the run should make that file, list it under outputs."
            )
            yield Finding(code="value-shipped", severity="warning", message=message, path=path)


def _statistics(study: Study) -> Iterator[Finding]:
    for task in study.tasks:
        if task.k_assumed and task.reported is not None and task.n > 1:
            message = (
                f"{task.id}: the paper's mean is assumed to be of {task.k} runs, like ours. "
                "Set paper_runs if the paper says how many."
            )
            yield Finding(code="paper-runs-assumed", severity="note", message=message)
        if task.basis == "interval" and task.statistic == "single" and task.reported is not None:
            low, high = min(task.values), max(task.values)
            if not low <= task.reported <= high:
                message = (
                    f"{task.id}: no run reached the paper's {task.printed}; they lie from {low:g} "
                    f"to {high:g}. It counts as reproduced only since one more run might."
                )
                yield Finding(code="beyond-every-run", severity="warning", message=message)
        if task.status == "mismatch" and task.value and task.reported:
            power = math.log10(abs(task.reported / task.value))
            if abs(power) > 1.9 and abs(power - round(power)) < 0.05:
                message = (
                    f"{task.id}: the paper's value is about {10.0 ** round(power):g} times the "
                    "measured one. If their units differ, set scale."
                )
                yield Finding(code="scale-suspect", severity="warning", message=message)


def _history(study: Study) -> Iterator[Finding]:
    """Whatever a reader needs in order to judge whether a result was chosen."""
    for entry in study.ledger.plans[1:]:
        if entry.after_results and entry.maker != "rule":
            message = f"The plan was amended after results had been seen. {entry.reason}"
            yield Finding(code="plan-amended", severity="warning", message=message)
        elif entry.maker == "model":
            message = f"A model amended the plan, before any result. {entry.reason}"
            yield Finding(code="plan-amended", severity="warning", message=message)
    scored = [run for series in study.scored.values() for run in series.runs.values()]
    yield from about_runs(study.ledger, scored)


def about_runs(ledger: Ledger, scored: Sequence[RunEntry]) -> Iterator[Finding]:
    repeated = Counter(run.experiment for run in scored if len(ledger.attempts(run.key)) > 1)
    for name, count in repeated.items():
        message = (
            f"{counted(count, 'run')} of {name} had to be made again, after a failure, a time-out "
            "or an edit to the recorded output. The last attempt counts; the ledger has all."
        )
        yield Finding(code="run-repeated", severity="warning", message=message)
    if any(run.sandbox == "none" for run in scored):
        message = (
            "The runs had no sandbox: the code could reach the building machine's files and the "
            "network, so it may depend on something that this artifact lacks."
        )
        yield Finding(code="no-sandbox", severity="warning", message=message)
    if any(not run.is_fully_traced for run in scored if not run.exit):
        message = (
            "Only the files that Python itself opened are known: the runs could not be traced."
        )
        yield Finding(code="reads-untraced", severity="note", message=message)


_CHECKS: dict[Checkpoint, tuple[Callable[[Study], Iterator[Finding]], ...]] = {
    "plan": (_static_hazards,),
    "execution": (
        _static_hazards,
        _failed_lines,
        _moving_changes,
        touchy_changes,
        _survived_errors,
        _unmet_stops,
        _copied_values,
        _statistics,
        earlier_commits,
    ),
    "handoff": (_history, _late_edits),
}
