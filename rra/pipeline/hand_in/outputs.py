"""Say what an output holds where an extract finds no number in it."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rra.base.files import decode
from rra.base.tree import walk
from rra.base.units import listed
from rra.extract import NoValue, find_paths, last_lines, read_task, with_seed
from rra.extract.listings import listing_of, source_of
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Measured
from rra.pipeline.stages.scored_runs import MISREAD
from rra.records.plan import Experiment, Extract, Plan
from rra.records.results import Finding

_MOST_SHOWN = 400  # characters


def _files(run: Path, experiment: Experiment, extract: Extract) -> list[Path]:
    name = with_seed(extract.file or "", experiment.run_seeds[0])
    found = find_paths(run / "files", posixpath.join(experiment.workdir, name))
    return [path for path in found if path.is_file() and not path.is_symlink()]


def _held(run: Path, experiment: Experiment, extract: Extract) -> str:
    if not extract.file:
        lines = last_lines(run / f"{extract.stream}.log")[-6:]
        return f"Its {extract.stream} ends: {_joined(lines)[-_MOST_SHOWN:] or 'it is empty'}"
    if not (paths := _files(run, experiment, extract)):
        return f"The run wrote: {listed(sorted(walk(run / 'files')), 8) or 'no file'}"
    name = paths[0].relative_to(run / "files").as_posix()
    listing = listing_of(run, name)
    with (listing if listing.is_file() else paths[0]).open("rb") as file:
        lines = decode(file.read(4 * _MOST_SHOWN)).split("\n")[listing.is_file() :]
    return f"{name} begins: {_joined(lines)[:_MOST_SHOWN]}"


def _joined(lines: Sequence[str]) -> str:
    return " ⏎ ".join(" ".join(line.split()) for line in lines if line.strip())


def early_misses(plan: Plan, copy: Path, scratch: Path) -> Iterator[str]:
    """On the working copy's files, which may be old or partial. No value is kept."""
    missed: dict[str, list[tuple[str, str]]] = {}
    with TemporaryDirectory(dir=scratch) as name:
        (run := Path(name)).joinpath("files").symlink_to(copy)
        for experiment in plan.experiment:
            for task in (each for t in plan.tasks_of(experiment) for each in t.readings):
                extract = task.extract
                if not (extract and extract.file) or source_of(extract.file):
                    continue
                try:
                    if _files(run, experiment, extract):
                        seed, workdir = experiment.run_seeds[0], experiment.workdir
                        read_task(run, extract.model_dump(), seed=seed, workdir=workdir)
                except NoValue as error:
                    held = _held(run, experiment, extract)
                    missed.setdefault(held, []).append((task.id, str(error)))
    for held, tasks in list(missed.items())[:5]:
        names = listed([name for name, _ in tasks], 3)
        yield f"{names}: in the working copy's own output, {tasks[0][1]}. {held}"


def missed_outputs(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    """Once for each output, so that the extract can be corrected without another look."""
    missed: dict[object, tuple[str, str]] = {}
    for result in (each for each in given.tasks if each.reason_code in MISREAD):
        task = given.plan.tasks[result.id]
        series = given.scored[given.plan.experiment_id(task)]
        if task.extract and series.completed and len(missed) < 5:
            held = _held(
                ctx.layout.root / series.completed[0].folder, series.experiment, task.extract
            )
            missed.setdefault((series.experiment.launcher_id, task.extract.file), (task.id, held))
    for name, held in missed.values():
        message = f"{name}: correct its extract; the runs are kept. {held}"
        yield Finding(code="extract-missed", severity="warning", message=message)
