"""The three milestones, and a round's checks: unscored runs that the engine makes and judges."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rra.base import shipped
from rra.base.errors import RraError
from rra.base.files import digest
from rra.base.units import listed, show_duration
from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision
from rra.codegen import datasets
from rra.codegen.files import PROBE, files_for
from rra.codegen.interfaces import definition, ignores_its_argument
from rra.codegen.problems import module_file
from rra.extract import NoValue
from rra.extract.lines import read_lines
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Planned
from rra.pipeline.stages.reimplementation import is_dry
from rra.pipeline.tools.run_command import run_alone
from rra.records.blueprint import DRY_FLAG, DRY_MARK, Stage
from rra.records.edits import Edit, Replacement
from rra.records.implementation import Milestone, Writing
from rra.records.ledger import RunEntry
from rra.records.plan import Experiment

_LIMIT = "5m"
_MARK = "rra-probe: "


def basis_of(ctx: BuildContext, given: Planned, state: Writing, stage: Stage) -> str:
    """What a milestone rests on. When that changes, it is executed again."""
    design = state.design
    absent = [each.name for each in datasets.missing(ctx, design)]
    return digest([files_for(state, stage), design.environment, given.plan.data, absent])


@dataclass
class Milestones:
    ctx: BuildContext
    given: Planned
    state: Writing
    edits: Sequence[Edit] = ()  # not yet handed in

    def execute(self, stage: Stage, code: Revision) -> Milestone:
        design, self._runs, self._seen = self.state.design, list[str](), list[str]()
        if is_blocked := not datasets.has_any(self.ctx, design):
            absent = [each.name for each in design.data]
            faults = [f"There is no data to run it on: {listed(absent)}."]
        else:
            faults = list(self._dry_runs() if stage == "experiment" else self._probe(stage, code))
        return Milestone(
            stage=stage,
            status="blocked" if is_blocked else "failed" if faults else "passed",
            seen=tuple(map(self.ctx.engine.scrub, self._seen)),
            faults=tuple(map(self.ctx.engine.scrub, faults)),
            runs=tuple(self._runs),
            basis=basis_of(self.ctx, self.given, self.state, stage),
        )

    def run(self, name: str, command: str, *more: Edit) -> tuple[RunEntry | None, str | None]:
        """The run, and why it failed."""
        network = datasets.needs_network(self.ctx, self.state.design)
        target = Experiment(id=name, command=command, timeout=_LIMIT, network=network)
        try:
            series = run_alone(self.ctx, self.given, target, [*self.edits, *more])
        except RraError as error:
            return None, error.message
        run = series.runs.get(0)
        if run and run.exit is None:
            return run, f"It had not ended after {show_duration(run.limit)}."
        return run, series.fault.cause if series.fault else None

    def _probe(self, stage: Stage, code: Revision) -> Iterator[str]:
        design = self.state.design
        functions = {"sample": design.sample, "forward": design.forward}
        lines = [(shipped.templates() / "tools" / "probe.py").read_text(encoding="utf-8")]
        for name in ("sample", "forward")[: 1 + (stage == "method")]:
            module, _, function = functions[name].partition(":")
            lines.append(f"from {module} import {function} as {name}")
            tree = parse(code.text(module_file(code.tree, module.replace(".", "/")) or ""))
            found = definition(tree, function) if tree and name == "forward" else None
            if found and ignores_its_argument(found):
                yield f"{design.forward} does not use the batch that it is given."
                return
        call = "'batch', sample()" if stage == "data" else "'output', forward(sample())"
        script = Replacement(path=PROBE, find="", replace="\n".join([*lines, f"report({call})\n"]))
        edit = Edit(section="run", reason="A probe.", trigger="A probe.", replacements=(script,))
        run, fault = self.run(f"{stage}-milestone", f"python {PROBE}", edit)
        self._runs += [run.id] if run else []
        if fault or not run:
            yield fault or "It could not start."
        else:
            yield from self._judged(stage, run)

    def _judged(self, stage: Stage, run: RunEntry) -> Iterator[str]:
        design, log = self.state.design, self.ctx.layout.root / run.folder / "stdout.log"
        said: dict[str, Any] = {}
        with suppress(NoValue, ValueError):
            for _, line in read_lines(log, is_stream=True):
                said = json.loads(line.removeprefix(_MARK)) if line.startswith(_MARK) else said
        function = design.sample if stage == "data" else design.forward
        said = said if isinstance(said, dict) else {}
        self._seen += [str(each)[:200] for each in said.get("seen", ())]
        if not said.get("items" if stage == "data" else "numbers"):
            yield f"{function} gave {'nothing' if stage == 'data' else 'no number'}."
        elif stage == "method" and said.get("not_finite"):
            yield f"{function} gave a number that is NaN or infinite."
        there = [each for each in design.data if not datasets.is_missing(self.ctx, each)]
        has_read = run.traced == "none" or any(path.startswith("data/") for path in run.inputs)
        if not has_read and all(each.origin == "file" for each in there):
            paths = listed([path for each in there for path in each.paths])
            yield f"{design.sample} read none of {paths}, so its batch is not the real data."

    def _dry_runs(self) -> Iterator[str]:
        design = self.state.design
        waiting = datasets.waiting(self.ctx, design)
        for each in (each for each in design.experiments if each.id not in waiting):
            for command in (*each.variant_commands.values(), each.command):
                run, fault = self.run(f"{each.id[:90]}-dry", f"{command} {DRY_FLAG}")
                if run and not fault and not is_dry(self.ctx.layout.root / run.folder):
                    fault = f"Under {DRY_FLAG} it must print the line {DRY_MARK}, and did not."
                if fault:
                    break
            if fault:
                self._runs[:0] = [run.id] if run else []  # the Debugger is shown the first
                yield f"`{command} {DRY_FLAG}`: {fault}"
            elif run:
                self._runs.append(run.id)
                self._seen.append(f"{each.id}: the dry run took {show_duration(run.seconds)}")
