"""Independent reference observations: the artifact's whole protocol again, with fresh seeds."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

from rra.artifact.scripts import grid_name, launcher_name
from rra.base.files import read_text, write_file
from rra.measure.rerun import Rerun
from rra.measure.series import Series
from rra.records.manifest import Manifest
from rra.records.plan import Experiment, Task
from rra.verdict.judge import summarise
from rra.verdict.scoring.rule import Reference


def _extended(experiment: Experiment, runs: int) -> Experiment:
    """The planned runs come first. Those after them have seeds that no planned run has."""
    if not experiment.seeds:
        return experiment.model_copy(update={"runs": runs})
    fresh = (seed for seed in count() if seed not in experiment.seeds)
    seeds = (*experiment.seeds, *islice(fresh, runs - len(experiment.seeds)))
    return experiment.model_copy(update={"runs": None, "seeds": seeds})


def _let_in(seeds: Experiment, planned: Experiment, origin: Path, artifact: Path) -> None:
    """A launcher refuses a run beyond its list of seeds, so the copy gets the longer list."""
    name, end = (
        (grid_name(planned.launcher_id), '"') if planned.point else (launcher_name(planned.id), " ")
    )
    old, new = (f"--seeds={','.join(map(str, each.run_seeds))}{end}" for each in (planned, seeds))
    write_file(
        artifact / name, read_text(origin / name).replace(old, new), executable=not planned.point
    )


def gather(rerun: Rerun, origin: Path, paper: str, observations: int) -> Iterator[Reference]:
    """A task gets all its observations or none: those that survive are no sample."""
    manifest, plan = rerun.manifest, rerun.manifest.plan
    most = max(len(each.run_seeds) for each in plan.experiment)
    longer = [_extended(each, most * (observations + 1)) for each in plan.experiment]
    for each, planned in zip(longer, plan.experiment, strict=True):
        if planned.seeds:
            _let_in(each, planned, origin, rerun.engine.layout.artifact)
    extended, made = plan.altered(experiment=longer), {}
    for each in plan.experiment:
        if any(_is_measured(manifest, task) for task in plan.tasks_of(each)):
            indexes = range(most, most + observations * len(each.run_seeds))
            made[each.id] = rerun.run([each.id], plan=extended, indexes=indexes)[each.id]
    for task in plan.task:
        series = made.get(plan.experiment_id(task)) if _is_measured(manifest, task) else None
        values = _observations(series, task, observations) if series else ()
        yield Reference(task.id, values, paper, task.reported, manifest.printed.get(task.id))


def _is_measured(manifest: Manifest, task: Task) -> bool:
    results = manifest.observations.tasks if manifest.observations else ()
    return not (task.blocked or task.formula) and all(
        each.value is not None for each in results if each.id == task.id
    )


def _observations(series: Series, task: Task, observations: int) -> tuple[float, ...]:
    seen, fault = series.read(task)
    values, size = [each.value for each in seen], len(seen) // observations
    starts = () if fault else range(0, len(values), size)
    return tuple(summarise(task, values[start : start + size]) for start in starts)


def as_csv(references: Iterable[Reference]) -> str:
    """In the form that `rra score` and a suite read."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["paper", "task", "value", "reported"])
    writer.writerows(
        [each.paper, each.task, repr(value), each.reported or ""]
        for each in references
        for value in each.values
    )
    return text.getvalue()
