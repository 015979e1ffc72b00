"""Architect: the blueprint, with a decision on everything that the paper leaves open."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from rra.agents.code_tools import listing
from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.keys import keys_in_text
from rra.base.secrets import secrets
from rra.base.units import listed
from rra.codegen import datasets
from rra.codegen.problems import layout_faults, module_file
from rra.codegen.step import Choice, WritingAgent
from rra.pipeline.stage_agents.base import Answer, refuse
from rra.pipeline.stages.integrity import computing, planted
from rra.pipeline.tools import Workbench
from rra.records.blueprint import DRY_FLAG, STAGES, Blueprint, PlannedExperiment
from rra.records.implementation import Writing
from rra.records.plan import Overrides
from rra.records.planchecks import matching

_PROGRAM = re.compile(r"python3? +(?:-m +([\w.]+)|([\w./-]+\.py))(?: [^;&|<>`$#\n]*)?")
_MOST_SHOWN = 8


class Design(Blueprint, Answer):
    choices: tuple[Choice, ...] = Field(default=(), description="One for each open point.")


def package_faults(environment: Overrides) -> Iterator[str]:
    if re.search(r"@|://", " ".join(environment.packages)):
        yield "A package is named, with its version if need be, and never by an address."


class ArchitectAgent(WritingAgent[Design]):
    role = "architect"
    answer_type = Design
    tools = ("read_paper", "search_paper", "view_figure", "read_reference")
    work = "Nothing is written yet."

    def facts(self) -> dict[str, Any]:
        root, names = self.ctx.engine.data, datasets.supplied(self.ctx)
        heads = {}
        for name in names[:_MOST_SHOWN]:
            with (root / name).open("rb") as file:
                start = file.read(2000)
            if b"\0" not in start and start.count(b"\n") and not name.endswith((".gz", ".zip")):
                heads[name] = "\n".join(decode(start).splitlines()[:3])[:400]
        return super().facts() | {"supplied": listing(names, 40), "heads": heads}

    def proposal(self, answer: Design, bench: Workbench) -> Writing:
        sources, refusals = datasets.checked(self.ctx, self.given, answer.data)
        refusals += layout_faults([each.path for each in answer.files], answer)
        refusals += [*package_faults(answer.environment), *self._function_faults(answer)]
        found = keys_in_text(answer.model_dump_json(), secrets())
        refusals += [f"It holds {key.kind}. Take that out." for key in found if not key.is_allowed]
        ids, experiments = [task.id for task in self.given.asked.task], []
        for each in answer.experiments:
            refusals += [f"experiment {each.id!r}: {why}" for why in self._faults(each, answer)]
            try:
                tasks = tuple(matching(each.tasks, ids))
                experiments.append(each.model_copy(update={"tasks": tasks}))
            except RraError as error:
                refusals.append(f"experiment {each.id!r}: {error.message}")
        if len({each.id.casefold() for each in answer.experiments}) < len(answer.experiments):
            refusals.append("Two experiments have the same id.")
        gaps = self.state.reading.assumptions if self.state.reading else ()
        if left := [each.id for each in gaps if each.id not in {c.id for c in answer.choices}]:
            refusals.append(f"These open points have no choice under their id: {listed(left, 30)}.")
        refuse(refusals)
        keys = answer.model_dump(include=set(Blueprint.model_fields))
        blueprint = Blueprint.model_validate(keys | {"data": sources, "experiments": experiments})
        return self.state.altered(blueprint=blueprint, choices=self.with_choices(answer.choices))

    def _function_faults(self, design: Blueprint) -> Iterator[str]:
        for count, name in enumerate(("sample", "forward"), 1):
            paths = [each.path for each in design.files if each.stage in STAGES[:count]]
            module = getattr(design, name).partition(":")[0]
            if not module_file(paths, module.replace(".", "/")):
                yield f"{name}: no file of the stage {STAGES[count - 1]} is the module {module}."

    def _faults(self, experiment: PlannedExperiment, design: Blueprint) -> Iterator[str]:
        command, paths = experiment.command, [each.path for each in design.files]
        if not (found := _PROGRAM.fullmatch(command)) or computing(command):
            yield "its command is `python FILE` or `python -m MODULE`, and then only flags."
        else:
            stem = (found[1] or "").replace(".", "/") or found[2].removesuffix(".py")
            if not (module_file(paths, stem) or module_file(paths, f"{stem}/__main__")):
                yield f"the blueprint has no file for {found[1] or found[2]}."
        others = experiment.variant_commands
        if len(others) < len(experiment.variants) or "smoke" in others:
            yield "each variant needs an id of its own, and not `smoke`."
        if found and not all(map(_PROGRAM.fullmatch, others.values())):
            yield "a variant adds only flags."
        if DRY_FLAG in "".join([command, *others.values()]):
            yield f"its command is the whole experiment. The engine adds {DRY_FLAG} itself."
        if experiment.runs > 1 and "{seed}" not in command:
            yield "with several runs, its command must pass {seed}."
        yield from planted(self.given, "\n".join([command, *others.values()]))
