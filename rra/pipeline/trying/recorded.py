"""A build's recorded runs, for extracts to be tried on. Nothing is run, written or judged."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from rra.base.errors import RraError
from rra.base.layout import Layout
from rra.base.record import is_inner
from rra.base.saved import read_saved
from rra.base.units import listed
from rra.base.untrusted import UntrustedFolder
from rra.extract import NoValue, read_task, with_seed
from rra.pipeline.trying.mask import Mask, MaskedCopy, shape
from rra.records.extraction import Extraction, Tried
from rra.records.ledger import RunEntry
from rra.records.plan import Experiment, Extract, Plan, Task
from rra.records.planchecks import matching

_MOST_LISTED = 8
_QUOTED = re.compile(r"(?<=: )['\"]?[-+]?[\d.]+|\d*\.\d+")  # the numbers in a reason


class Recorded:
    def __init__(self, layout: Layout, runs: Iterable[RunEntry], *, is_masked: bool) -> None:
        self._layout, self._is_masked = layout, is_masked
        self._runs = {run.id: run for run in runs}
        self._plans: dict[str, Plan | None] = {}
        self._masks: dict[str, Mask] = {}
        self._copies: dict[str, MaskedCopy] = {}
        self._whole: set[str] = set()

    @cached_property
    def _latest(self) -> dict[tuple[str, str, int], RunEntry]:
        """Of each command and seed: the last scored run that ended well, or the next best."""
        plain = [r for r in self._runs.values() if r.kind != "verify" and not r.hidden]
        ordered = sorted(plain, key=lambda run: (run.exit == 0, run.kind == "scored"))
        return {(run.experiment, run.command, run.seed): run for run in ordered if not run.variant}

    @cached_property
    def _by_command(self) -> dict[str, list[RunEntry]]:
        found: dict[str, list[RunEntry]] = {}
        for run in self._latest.values():
            found.setdefault(run.command, []).append(run)
        return found

    @cached_property
    def _one_of_each(self) -> list[RunEntry]:
        """For each experiment and command, its first seed."""
        found: dict[object, RunEntry] = {}
        for run in sorted(self._latest.values(), key=lambda run: run.index):
            made = self._made_as(run)
            found.setdefault((run.experiment, made.line if made else run.command), run)
        return list(found.values())

    def _made_as(self, run: RunEntry) -> Experiment | None:
        if run.plan_sha256 not in self._plans:
            self._plans[run.plan_sha256] = None
            with suppress(RraError):
                path = self._layout.record / "plans" / f"{run.plan_sha256}.json"
                self._plans[run.plan_sha256] = read_saved(path, Plan)
        plan = self._plans[run.plan_sha256]
        return plan.experiments.get(run.experiment) if plan else None

    def _telling(self, runs: list[RunEntry]) -> list[RunEntry]:
        """The points of a grid print the same labels."""
        found: dict[str, RunEntry] = {}
        for run in runs:
            made = self._made_as(run)
            found.setdefault(made.point.grid if made and made.point else run.id, run)
        return list(found.values())[-_MOST_LISTED:]

    def named(self, name: str) -> RunEntry:
        """By its id, or by its experiment's."""
        of_it = (run for run in reversed(self._one_of_each) if run.experiment == name)
        if run := self._runs.get(name) or next(of_it, None):
            return run
        known = listed([run.id for run in self._one_of_each], 20) or "none"
        raise RraError(f"There is no run or experiment {name!r} in the record. It has: {known}.")

    def _folder(self, run: RunEntry) -> Path:
        if run.id not in self._whole:
            root, paths = (
                UntrustedFolder(self._layout.root),
                (f"{run.folder}/{n}" for n in run.outputs),
            )
            if not all(".." not in path.split("/") and root.is_file(path) for path in paths):
                raise RraError(
                    f"The output of the run {run.id} is not as it was left.",
                    hint="`rra build` makes a scored run again.",
                )
            self._whole.add(run.id)
        return self._layout.root / run.folder

    def _mask(self, run: RunEntry) -> Mask | None:
        if self._is_masked and run.id not in self._masks:
            self._masks[run.id] = Mask(self._layout, run)
        return self._masks.get(run.id)

    def _runs_of(self, experiment: Experiment) -> list[RunEntry]:
        """Those of its command; else of its short form; else one under its name."""
        for line in filter(None, (experiment.line, experiment.smoke)):
            found = []
            for seed in experiment.run_seeds:
                same = self._by_command.get(with_seed(line, seed), [])
                same = sorted(same, key=lambda r: (r.experiment == experiment.id, r.seed == seed))
                found += same[-1:]
            if found:
                return list({run.id: run for run in found}.values())
        return [run for run in self._one_of_each if run.experiment == experiment.id][-1:]

    def _try(self, task: Task, run: RunEntry, like: Experiment | None, temporary: Path) -> Tried:
        assert task.extract
        extract, folder, mask = task.extract, self._folder(run), self._mask(run)
        workdir, stop = (like.workdir, like.stop) if like else (".", None)
        if extract.file and not is_inner(posixpath.join(workdir, extract.file)):
            raise RraError(f"extract.file must be a path inside the code, not {extract.file!r}.")
        if mask:
            if run.id not in self._copies:
                self._copies[run.id] = MaskedCopy(folder, run, mask, temporary / run.hash)
            self._copies[run.id].prepare(extract, workdir, stop)
            folder = self._copies[run.id].folder
            if extract.best and not extract.pick:  # a tie of made-up digits means nothing
                extract = extract.model_copy(update={"pick": "first"})
        said = {
            "task": task.id,
            "run": run.id,
            "command": run.command,
            "is_complete": run.exit == 0,
        }
        try:
            read = read_task(
                folder,
                extract.model_dump(),
                seed=run.seed,
                scale=task.scale,
                workdir=workdir,
                stop=stop,
            )
        except NoValue as error:
            reason = _QUOTED.sub(lambda found: shape(found[0]), str(error)) if mask else str(error)
            return Tried.model_validate({**said, "reason": reason, "reason_code": error.code})
        value, quote = f"{read.value:.10g}", read.quote
        if mask:
            value = shape(f"{read.value:.4g}")
            token = re.compile(rf"(?<![\d.]){re.escape(read.token)}(?!\.?\d)")
            quote = mask.text(token.sub(lambda found: shape(found[0]), quote))
            quote = shape(quote) if extract.best else quote  # its epoch is made up too
        is_by_chance = mask and (extract.best or extract.reduce)
        place = read.path if is_by_chance else f"{read.path}, {read.locator}"
        return Tried.model_validate({**said, "value": value, "place": place, "quote": quote})

    def _trials(
        self, plan: Plan, tasks: Sequence[Task], run: str | None, at: Path
    ) -> Iterator[Tried]:
        for task in tasks:
            experiment = plan.experiments[plan.experiment_id(task)]
            runs = [self.named(run)] if run else self._runs_of(experiment)
            if not runs:
                reason = f"{experiment.id} has no recorded run"
                yield Tried(task=task.id, reason=reason, reason_code="not-run")
            for reading in task.readings:
                yield from (self._try(reading, each, experiment, at) for each in runs)

    def extraction(
        self,
        plan: Plan | None,
        tasks: Sequence[Task],
        run: str | None,
        extract: Extract | None,
        *,
        lists: bool,
    ) -> Extraction:
        """Tries `extract` in place of each task's own, or with no task on a run of each command."""
        from rra.pipeline.trying.offers import offers_of

        runs = [self.named(run)] if run else self._one_of_each
        if extract:
            routed = (
                task for task in tasks if not task.formula and (task.extract or task.experiment)
            )
            tasks = [
                task.model_copy(update={"extract": extract, "spread": None}) for task in routed
            ]
        else:
            tasks = [task for task in tasks if task.extract and not task.blocked]
        self._copies.clear()
        with TemporaryDirectory(prefix="rra-extract-") as name:
            tried = list(self._trials(plan, tasks, run, Path(name))) if plan else []
            if extract and not tasks:
                alone = Task(id="extract", extract=extract)
                tried = [self._try(alone, each, self._made_as(each), Path(name)) for each in runs]
        offers, shown = [], self._telling(runs) if lists else []
        for each in shown:
            workdir = made.workdir if (made := self._made_as(each)) else "."
            offers.append(offers_of(self._folder(each), each, workdir, self._mask(each)))
        return Extraction(
            masked=self._is_masked,
            runs=tuple(offers),
            other_runs=tuple(each.id for each in runs if lists and each not in shown),
            tried=tuple(tried),
        )


def chosen_tasks(plan: Plan, names: Sequence[str]) -> list[Task]:
    """Each name is a task's id, a glob of them, or a [[table]]'s id. Raises RraError."""
    tables = {table.id for table in plan.tables}
    patterns = [f"{name}-*" if name in tables else name for name in names]
    return [plan.tasks[name] for name in dict.fromkeys(matching(patterns, plan.tasks))]
