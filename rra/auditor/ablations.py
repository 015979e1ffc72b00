"""Settle an audit's leads by experiment: the same runs, with one file hidden or altered."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rra.artifact.rendering import cause
from rra.auditor.case import Case
from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import SuspectedViolation, Trial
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
    """A copy of the artifact, which is made and set up when the first trial needs it."""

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

    def settled(self, case: Case, lead: SuspectedViolation) -> SuspectedViolation:
        for trial in lead.trials:
            values = self._values(case, trial)
            if isinstance(values, str):
                return lead.then(lead.disposition, lead.by, f"No experiment was made: {values}")
            lead, is_decided = _weighed(case, lead, trial, values)
            if is_decided:
                break
        return lead

    def _values(self, case: Case, trial: Trial) -> list[Observed] | Fault | str:
        """A text says why the trial could not be carried out."""
        if (longest := max(run.seconds for run in case.runs)) > self._limit:
            return f"a run takes {show_duration(longest)}, and --timeout allows less."
        if self._rerun is None:
            self._rerun = self._open()
        if isinstance(self._rerun, str):
            return self._rerun
        is_cheap = sum(run.seconds for run in case.runs) < _CHEAP_SECONDS
        key = (case.experiment.id, trial.path, trial.content)
        if key not in self._made:
            self._progress.event(
                f"Running {case.experiment.id} again {_TRIED[trial.how].format(trial.path)}, to "
                f"see whether the value moves. A run took {show_duration(longest)}, and may take "
                f"{show_duration(self._limit)}; --no-rerun skips this."
            )
            hidden = (trial.path,) if trial.how == "hide" else ()
            with self._altered(self._rerun, trial):
                self._made[key] = self._rerun.run(
                    [case.experiment.id],
                    kind="diagnostic",
                    indexes=None if is_cheap else [0],
                    hidden=hidden,
                )
        for each in self._made[key].values():
            if each.fault and (each.blocked or each.fault.code in _UNFINISHED):
                return cause(each.fault.reason)
        seen, fault = self._made[key][case.experiment.id].read(case.task)
        return fault or seen

    @contextmanager
    def _altered(self, rerun: Rerun, trial: Trial) -> Iterator[None]:
        manifest, name = self._stored.manifest, f"src/{trial.path}"
        target, origin = self._layout.artifact / name, self._stored.code.raw / trial.path
        if trial.content is None:
            yield
            return
        write_file(target, trial.content)
        shutil.copymode(origin, target)
        files = manifest.files | {name: sha256_bytes(trial.content)}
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
def rig_in(
    folder: Path,
    stored: StoredBuild,
    where: ExecutionOptions,
    limit: float,
    progress: Progress,
    allow_network: bool,
) -> Iterator[AblationRunner]:
    """Its ledger and runs stay in `folder`, until the next audit that needs a trial."""
    rig = AblationRunner(stored, Layout(folder), where, limit, progress, allow_network)
    with rig.stack:
        yield rig


def _step(case: Case, token: str) -> float:
    """One unit of its last digit, on the task's scale."""
    return 10.0 ** int(parse_number(token).as_tuple().exponent) * abs(case.task.scale)


def _weighed(
    case: Case, lead: SuspectedViolation, trial: Trial, values: list[Observed] | Fault
) -> tuple[SuspectedViolation, bool]:
    """The lead after a trial, and whether that has decided it."""
    did = {
        "hide": f"Without {trial.path}",
        "nudge": f"With that number multiplied by {trial.factor}",
        "undo": "With the change undone",
    }[trial.how]
    if isinstance(values, Fault):
        said = f"{did}, the run gives no value ({values.code})."
        if trial.excuses:
            return lead.then("dismissed", "experiment", f"{said} The change was needed."), True
        return lead.then(lead.disposition, lead.by, said), False
    # A change may have altered how many digits are printed, and that moves no value.
    slack = _step(case, values[0].evidence.token) / 2 if trial.how == "undo" else 0
    pairs = zip(case.result.values, (each.value for each in values), strict=False)
    moved = [(old, new) for old, new in pairs if abs(old - new) > slack]
    if not moved:
        return lead.then("dismissed", "experiment", f"{did}, the value is the same."), True
    old, new = moved[0]
    said = f"{did}, the value goes from {old:g} to {new:g}."
    if trial.how != "nudge":
        return lead.then("open", "experiment", said), False
    step = _step(case, case.cited.token)
    miss, shift = abs(new - old * trial.factor), abs(old * (trial.factor - 1))
    if miss <= 1.1 * step + 1e-9 * abs(old) < shift and trial.proves:
        return lead.then("confirmed", "experiment", f"{said} It follows that number exactly."), True
    if miss <= shift / 4:
        return lead.then("open", "experiment", f"{said} It follows that number."), True
    return lead.then("dismissed", "experiment", f"{said} It does not follow that number."), True
