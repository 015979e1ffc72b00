"""The runs of one experiment or variant, and the values that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rra.extract import Kept, NoValue, read_task
from rra.measure.downloads import fetched_by
from rra.measure.outcome import RESOURCE_CODES
from rra.records.fault import Fault
from rra.records.ledger import RunEntry
from rra.records.matches import Matches, Original
from rra.records.plan import Experiment, Task, Variant
from rra.records.results import (
    Evidence,
    ExperimentResult,
    ExperimentStatus,
    Printed,
    TaskResult,
    VariantResult,
)
from rra.verdict.judge import Judge, summarise


@dataclass(frozen=True)
class Observed:
    value: float
    evidence: Evidence
    spread: "Observed | None" = None  # the deviation that the code printed with it


def judged(
    judge: Judge,
    task: Task,
    printed: Printed | None,
    seen: Sequence[Observed],
    *,
    seed_ignored: bool = False,
    repeats: bool | None = None,
) -> TaskResult:
    """The verdict against the paper, with its evidence."""
    spreads = [each.spread for each in seen if each.spread]
    result = judge.against_paper(
        task,
        printed,
        [each.value for each in seen],
        seed_ignored=seed_ignored,
        repeats=repeats,
        spreads=[each.value for each in spreads],
    )
    cited = {"evidence": seen, "spread_evidence": spreads}
    return result.model_copy(update={k: tuple(e.evidence for e in v) for k, v in cited.items()})


def observe(
    root: Path, experiment: Experiment, task: Task, run: RunEntry, kept: Kept
) -> Observed | Fault:
    """Read a task's value from the record, outside any sandbox."""
    seen = _read(root, experiment, task, run, kept)
    if isinstance(seen, Fault) or not task.spread:
        return seen
    spread = _read(root, experiment, task.readings[1], run, kept)
    if isinstance(spread, Fault):
        return replace(spread, reason=f"For its spread: {spread.reason}")
    if spread.value < 0:
        return Fault("not-a-number", f"Run {run.index} gave {spread.value:g}, which is no spread.")
    return replace(seen, spread=spread)


def _read(
    root: Path, experiment: Experiment, task: Task, run: RunEntry, kept: Kept
) -> Observed | Fault:
    selector = task.extract.model_dump() if task.extract else {}
    try:
        reading = read_task(
            kept.once("folder", lambda: root / run.folder),
            selector,
            seed=run.seed,
            scale=task.scale,
            workdir=experiment.workdir,
            stop=experiment.stop,
            kept=kept,
        )
    except NoValue as error:
        log = f"{run.folder}/{selector['stream']}.log"
        return Fault(error.code, f"Run {run.index} gave no value: {error}.", log=log)
    for path in (path for path, sha256 in reading.originals if run.outputs.get(path) != sha256):
        reason = f"Run {run.index} gave no value: {path} is not the file that was listed."
        return Fault("unreadable-output", reason)

    def hashed(path: str) -> dict[str, Any]:
        return {"path": f"{run.folder}/{path}", "sha256": run.outputs[path]}

    evidence = Evidence(
        run=run.id,
        seed=run.seed,
        **hashed(reading.path),
        locator=reading.locator,
        token=reading.token,
        quote=reading.quote,
        among=tuple(Matches(**part._asdict() | hashed(part.path)) for part in reading.among),
        originals=tuple(Original(**hashed(path)) for path, _ in reading.originals),
    )
    return Observed(reading.value, evidence)


@dataclass
class Series:
    root: Path
    experiment: Experiment
    blocked: Fault | None = None  # why it was not run at all
    tasks: Sequence[Task] = ()  # they are read together, so that each file is read once
    runs: dict[int, RunEntry] = field(default_factory=dict)
    faults: dict[int, Fault] = field(default_factory=dict)
    remade: tuple[str, ...] = ()  # shipped files that a probe has computed again
    _read: dict[str, list[Observed | Fault]] = field(default_factory=dict)

    @property
    def completed(self) -> list[RunEntry]:
        return [self.runs[index] for index in sorted(self.runs) if index not in self.faults]

    @property
    def fault(self) -> Fault | None:
        """That of the first run with one. A run that was never made comes last."""
        order = sorted(self.faults, key=lambda index: (index not in self.runs, index))
        return self.blocked or next((self.faults[index] for index in order), None)

    def read(self, task: Task) -> tuple[list[Observed], Fault | None]:
        """The values obtained, and the reason why they are not all, if they are not."""
        if task.id not in self._read:
            unread = {each.id: each for each in (*self.tasks, task) if each.id not in self._read}
            found: dict[str, list[Observed | Fault]] = {name: [] for name in unread}
            for run in self.completed:
                kept = Kept()
                for name, each in unread.items():
                    found[name].append(observe(self.root, self.experiment, each, run, kept))
            self._read |= found
        read = self._read[task.id]
        faults = [each for each in (self.fault, *read) if isinstance(each, Fault)]
        return [each for each in read if isinstance(each, Observed)], next(iter(faults), None)

    def result(self) -> ExperimentResult:
        fault, completed = self.fault, self.completed
        status: ExperimentStatus = "completed"
        if fault:
            ran = self.runs.keys() & self.faults.keys()
            status = "timed-out" if fault.code == "timed-out" else "failed" if ran else "blocked"
        memory = [run.resources.peak_memory or 0 for run in completed]
        return ExperimentResult(
            id=self.experiment.id,
            status=status,
            reason=fault.reason if fault else None,
            reason_code=fault.code if fault else None,
            error_line=fault.line if fault else None,
            log=fault.log if fault else None,
            runs=tuple(self.runs[index].id for index in sorted(self.runs)),
            seconds=max((run.seconds for run in completed), default=None),
            threads=completed[0].resources.threads if completed else None,
            peak_memory=max(memory, default=0) or None,
            fetched=next(iter(self.fetched), {}),
            remade=self.remade,
        )

    @property
    def fetched(self) -> list[dict[str, str]]:
        """For each completed run, if the network was on."""
        runs = self.completed if self.experiment.network else []
        return [fetched_by(run, self.root) for run in runs]

    def variant_result(self, variant: Variant, task: Task) -> VariantResult:
        observed, fault = self.read(task)
        values = tuple(each.value for each in observed)
        return VariantResult(
            id=variant.id,
            post_hoc=variant.post_hoc,
            value=None if fault else summarise(task, values),
            values=values,
            reason=fault.reason if fault else None,
            evidence=tuple(each.evidence for each in observed),
        )


def unmeasured(
    task: Task, printed: Printed | None, fault: Fault, observed: Sequence[Observed] = ()
) -> TaskResult:
    """The values obtained are shown, and never averaged: the runs that survive are no sample."""
    return TaskResult(
        id=task.id,
        status="resource-limit" if fault.code in RESOURCE_CODES else "blocked",
        reason=fault.reason,
        reason_code=fault.code,
        reported=printed.value if printed else None,
        printed=task.reported,
        values=tuple(each.value for each in observed),
        statistic=task.statistic,
        evidence=tuple(each.evidence for each in observed),
    )
