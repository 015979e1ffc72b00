"""Test a suspicion by experiment: the same runs, with one file hidden or altered."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import Ablation, SuspectedViolation
from rra.auditor.traced_task import TracedTask
from rra.base.files import remove, sha256_bytes, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.tree import Hasher
from rra.base.units import show_duration
from rra.execution.options import ExecutionOptions, open_engine
from rra.execution.sandboxes.choice import NoSandbox
from rra.extract.numbers import parse_number
from rra.measure.published import copy_artifact
from rra.measure.rerun import Rerun
from rra.measure.series import Observed, Series
from rra.records.audit import Disposition
from rra.records.fault import Fault

_CHEAP_SECONDS = 30  # all of a task's runs are made again if they took less; else the first
_UNFINISHED = ("timed-out", "killed", "out-of-memory", "out-of-disk", "launcher-failed")
_TRIED = {
    "hide": "without {}",
    "nudge": "with a number of {} altered",
    "undo": "with the change to {} undone",
}
_DAMAGE = ("hash-mismatch", "file-missing", "outer-link")


class AblationRunner:
    """A copy of the artifact, which is made and set up when the first ablation needs it."""

    def __init__(
        self,
        stored: StoredBuild,
        layout: Layout,
        where: ExecutionOptions,
        limit: float,
        progress: Progress,
        allow_network: bool,
    ) -> None:
        self._stored, self._layout, self._where = stored, layout, where
        self._limit, self._progress, self._allows_network = limit, progress, allow_network
        self._rerun: Rerun | str | None = None
        self._made: dict[object, dict[str, Series]] = {}
        self.stack = ExitStack()

    def settled(self, traced: TracedTask, suspicion: SuspectedViolation) -> SuspectedViolation:
        for ablation in suspicion.ablations:
            values = self._values(traced, ablation)
            if isinstance(values, str):
                said = f"No experiment was made: {values}"
                return suspicion.then(suspicion.disposition, suspicion.by, said)
            decision, said = _interpreted(traced, ablation, values)
            if decision:
                return suspicion.then(decision, "experiment", said)
            if isinstance(values, Fault):
                suspicion = suspicion.then(suspicion.disposition, suspicion.by, said)
            else:
                suspicion = suspicion.then("open", "experiment", said)
        return suspicion

    def _values(self, traced: TracedTask, ablation: Ablation) -> list[Observed] | Fault | str:
        """A text says why the ablation could not be carried out."""
        if (longest := max(run.seconds for run in traced.runs)) > self._limit:
            return f"a run takes {show_duration(longest)}, and --timeout allows less."
        if self._rerun is None:
            self._rerun = self._open()
        if isinstance(self._rerun, str):
            return self._rerun
        is_cheap = sum(run.seconds for run in traced.runs) < _CHEAP_SECONDS
        key = (traced.experiment.id, ablation.path, ablation.content)
        if key not in self._made:
            how = _TRIED[ablation.how].format(ablation.path)
            self._progress.event(
                f"Running {traced.experiment.id} again {how}, to see whether the value moves. A "
                f"run took {show_duration(longest)}, and may take {show_duration(self._limit)}; "
                "--no-rerun skips this."
            )
            hidden = (ablation.path,) if ablation.how == "hide" else ()
            with self._altered(self._rerun, ablation):
                self._made[key] = self._rerun.run(
                    [traced.experiment.id],
                    kind="diagnostic",
                    indexes=None if is_cheap else [0],
                    hidden=hidden,
                )
        for each in self._made[key].values():
            if each.fault and (each.blocked or each.fault.code in _UNFINISHED):
                return each.fault.cause
        seen, fault = self._made[key][traced.experiment.id].read(traced.task)
        return fault or seen

    @contextmanager
    def _altered(self, rerun: Rerun, ablation: Ablation) -> Iterator[None]:
        manifest, name = self._stored.manifest, f"src/{ablation.path}"
        target, origin = self._layout.artifact / name, self._stored.code.raw / ablation.path
        if ablation.content is None:
            yield
            return
        write_file(target, ablation.content)
        shutil.copymode(origin, target)
        files = manifest.files | {name: sha256_bytes(ablation.content)}
        rerun.manifest = manifest.model_copy(update={"files": files})
        try:
            yield
        finally:
            rerun.manifest = manifest
            shutil.copy2(origin, target)

    def _open(self) -> Rerun | str:
        stored, layout, where = self._stored, self._layout, self._where
        if any(fault.code in _DAMAGE for fault in stored.faults):
            return "the artifact's files are not those of its manifest."
        remove(layout.root)
        layout.temporary.mkdir(parents=True)
        layout.record.mkdir()
        self.stack.callback(remove, layout.work)
        self.stack.callback(remove, layout.artifact)
        copy_artifact(stored.root / "artifact", stored.manifest, layout)
        for name in stored.folder.walk(".work/data") if not where.data else ():
            if stored.folder.is_file(f".work/data/{name}"):
                (copy := layout.work / "data" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(stored.root / ".work/data" / name, copy)
        opening = open_engine(layout, where, self._progress, allow_network=self._allows_network)
        try:
            engine, _ = self.stack.enter_context(opening)
        except NoSandbox:
            return "no sandbox works here. For your own code, give --trust."
        return Rerun(engine, stored.manifest, Hasher(), timeout=self._limit)


@contextmanager
def ablation_runner(
    folder: Path,
    stored: StoredBuild,
    where: ExecutionOptions,
    limit: float,
    progress: Progress,
    allow_network: bool,
) -> Iterator[AblationRunner]:
    """Its ledger and runs stay in `folder`, until the next audit that needs an ablation."""
    runner = AblationRunner(stored, Layout(folder), where, limit, progress, allow_network)
    with runner.stack:
        yield runner


def _step(traced: TracedTask, token: str) -> float:
    """One unit of its last digit, on the task's scale."""
    return 10.0 ** int(parse_number(token).as_tuple().exponent) * abs(traced.task.scale)


def _interpreted(
    traced: TracedTask, ablation: Ablation, values: list[Observed] | Fault
) -> tuple[Disposition | None, str]:
    """What the ablation decides, or None if the next one must be tried; and what it showed."""
    did = {
        "hide": f"Without {ablation.path}",
        "nudge": f"With that number multiplied by {ablation.factor}",
        "undo": "With the change undone",
    }[ablation.how]
    if isinstance(values, Fault):
        said = f"{did}, the run gives no value ({values.code})."
        if ablation.may_be_repair:
            return "dismissed", f"{said} The change was needed."
        return None, said
    # A change may have altered how many digits are printed, and that moves no value.
    slack = _step(traced, values[0].evidence.token) / 2 if ablation.how == "undo" else 0
    pairs = zip(traced.result.values, (each.value for each in values), strict=False)
    moved = [(old, new) for old, new in pairs if abs(old - new) > slack]
    if not moved:
        return "dismissed", f"{did}, the value is the same."
    old, new = moved[0]
    said = f"{did}, the value goes from {old:g} to {new:g}."
    if ablation.how != "nudge":
        return None, said
    step = _step(traced, traced.cited.token)
    miss, shift = abs(new - old * ablation.factor), abs(old * (ablation.factor - 1))
    if miss <= 1.1 * step + 1e-9 * abs(old) < shift and ablation.proves:
        return "confirmed", f"{said} It follows that number exactly."
    if miss <= shift / 4:
        return "open", f"{said} It follows that number."
    return "dismissed", f"{said} It does not follow that number."
