"""One trial at a time, each a build of its own, and none made twice."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from rra.agents.outside import EXTERNAL, WAITING
from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.record import Record
from rra.base.saved import read_saved
from rra.bench.handoffs import Handed
from rra.bench.trial_build import run_trial
from rra.execution.options import ExecutionOptions
from rra.pipeline.build import run_build
from rra.pipeline.context import Options
from rra.pipeline.invocation import Agents, Invocation
from rra.records.bench import BenchTrial, Condition, SuitePaper
from rra.records.draft import DraftOptions
from rra.records.usage import usage_in


class Paused(Exception):
    """A limit or an outage holds for every trial, so none is begun after it."""

    def __init__(self, code: str) -> None:
        self.code = code


class _Saved(Record):
    format: Literal[1] = 1
    trial: BenchTrial


@dataclass
class Trials:
    root: Path
    execution: ExecutionOptions
    agents: Agents
    options: Options
    budget: float | None
    progress: Progress
    made: list[BenchTrial] = field(default_factory=list)

    def folder(self, paper: str, name: str) -> Path:
        return self.root / "papers" / paper / name

    def construct(self, paper: SuitePaper) -> BenchTrial:
        options = replace(self.options, requirements=paper.requirements)
        given = paper.model_dump(include={"code", "ref", "paper", "plan"})
        return self._make(
            paper.id, "construction", given | {"wish": DraftOptions(), "options": options}
        )

    def attempt(self, paper: str, condition: Condition, handed: Handed) -> BenchTrial:
        plan = self.folder(paper, f"{condition}.toml") if handed.plan else None
        if plan and handed.plan:
            write_file(plan, handed.plan)
        options = replace(self.options, requirements=handed.requirements, handoff=handed.handoff)
        given: dict[str, object] = {"code": handed.code, "ref": handed.ref, "paper": handed.paper}
        keys = {"plan": plan and str(plan), "wish": DraftOptions(anew=not plan), "options": options}
        return self._make(paper, condition, given | keys)

    def absent(self, paper: str, condition: Condition, reason: str) -> BenchTrial:
        """It cannot be tried, and still counts."""
        trial = self._trial(paper, condition, status="failed", reason=reason, seconds=0)
        self.made.append(trial)
        return trial

    def _trial(self, paper: str, name: str, **outcome: object) -> BenchTrial:
        folder = self.folder(paper, name)
        return BenchTrial.model_validate(
            {
                "paper": paper,
                "condition": name,
                "folder": folder.relative_to(self.root).as_posix(),
                "usage": usage_in(Layout(folder).transcripts),
                **outcome,
            }
        )

    def _make(self, paper: str, name: str, keys: dict[str, object]) -> BenchTrial:
        folder, store = self.folder(paper, name), self.folder(paper, f"{name}.json")
        asked = Invocation.model_validate(
            keys
            | {"budget": self.budget, "venue": self.execution, "agents": self._within_cost(folder)}
        )
        saved = read_saved(store, _Saved)
        is_retried = self.options.retry and name != "construction"  # the trials rest on that one
        if saved and saved.trial.status == "finished" and not is_retried:
            self.made.append(saved.trial)
            return saved.trial
        self.progress.stage(f"{paper}: {name}")
        began, spent = time.monotonic(), saved.trial.seconds or 0 if saved else 0

        def keep(**outcome: object) -> BenchTrial:
            seconds = round(spent + time.monotonic() - began, 2)
            is_driven = self.agents.agent == EXTERNAL
            trial = self._trial(paper, name, seconds=None if is_driven else seconds, **outcome)
            write_file(store, to_json(_Saved(trial=trial)))
            return trial

        return self._carried_out(asked, folder, keep)

    def _carried_out(
        self, asked: Invocation, folder: Path, keep: Callable[..., BenchTrial]
    ) -> BenchTrial:
        try:
            run = run_trial if asked.options.handoff else run_build
            results = run(asked, folder, self.progress)
        except RraError as error:
            if error.halts:  # it would fail every other trial too, and is no result
                keep(status="paused", reason=error.message)
                raise
            self.made.append(keep(status="failed", reason=error.message))
            return self.made[-1]
        except BaseException:
            keep(status="paused", reason="It was interrupted.")
            raise
        if results.stopped:
            self.made.append(keep(status="paused", reason=results.findings[0].message))
            if results.stopped != WAITING:
                raise Paused(results.stopped)
        else:
            values = {task.id: task.value for task in results.tasks}
            self.made.append(keep(status="finished", values=values))
        return self.made[-1]

    def _within_cost(self, folder: Path) -> Agents:
        others = (each for each in self.root.glob("papers/*/*/") if each != folder)
        return self.agents.after_spending(
            usage for each in others for usage in usage_in(Layout(each).transcripts)
        )
