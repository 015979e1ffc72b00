"""What holds for the runs of a reimplementation alone: real data, and never a dry run."""

from contextlib import suppress
from pathlib import Path

from rra.base.units import listed
from rra.extract import NoValue
from rra.extract.lines import read_lines
from rra.measure.series import Series
from rra.pipeline.stage_results import Measured, Planned
from rra.records.blueprint import DRY_MARK
from rra.records.fault import Fault
from rra.records.plan import Experiment


def is_dry(folder: Path) -> bool:
    """Whether the run in that folder said that it left its loops early."""
    with suppress(NoValue):
        logs = (read_lines(folder / name, is_stream=True) for name in ("stdout.log", "stderr.log"))
        return any(DRY_MARK in line for log in logs for _, line in log)
    return False


def awaits_data(given: Planned, experiment: Experiment) -> Fault | None:
    made = given.implementation
    if not made or experiment.id not in made.waiting or given.plan.tasks_of(experiment):
        return None
    return Fault("data-unavailable", f"Its data is missing: {listed(made.missing)}.")


def no_measurement(given: Measured, series: Series, task: str) -> Fault | None:
    if not (made := given.implementation):
        return None
    for run in series.completed:
        if is_dry(series.root / run.folder):
            return Fault("dry-run", f"Run {run.index} was a dry run, which is never a result.")
    names = [series.experiment.id, *given.plan.ancestors(series.experiment)]
    runs = [run for name in names for run in given.scored[name].completed]
    if any(run.traced == "none" for run in runs):
        return None
    read = [f"{path}/" for run in runs for path in run.inputs]
    for source in (each for each in made.data if each.origin == "file" and task in each.tasks):
        places = tuple(f"data/{path}/".replace("/./", "/") for path in source.paths)
        if source.name not in made.missing and not any(path.startswith(places) for path in read):
            reason = f"Its runs read nothing of {listed(source.paths)}, which it rests on."
            return Fault("data-unread", reason)
    return None
