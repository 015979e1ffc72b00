"""What can be wrong between a plan's tables, when each is right in itself."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter

from rra.base.errors import RraError
from rra.base.units import suggestion as suggestion
from rra.records.plan import Figure, Plan, Task


def matching(patterns: Iterable[str], ids: Iterable[str]) -> list[str]:
    """Task ids, or globs of them. Raises RraError for one that names nothing."""
    known, found = list(ids), []
    for pattern in patterns:
        named = [name for name in known if name == pattern or fnmatchcase(name, pattern)]
        if not named:
            raise RraError(f"There is no task {pattern!r}; {suggestion(pattern, known)[:600]}")
        found += named
    return found


def plan_faults(plan: Plan) -> Iterator[str]:
    """What is wrong between tables, each with its place."""
    ids = {
        "table": [table.id for table in plan.tables],
        "task": [task.id for task in plan.task],
        "claim": [claim.id for claim in plan.claim],
        "figure": [figure.id for figure in plan.figure],
        "ambiguity": [ambiguity.id for ambiguity in plan.ambiguity],
    }
    yield from experiment_faults(plan)
    for table, names in ids.items():
        yield from _used_twice(table, names)
    for task in plan.task:
        yield from (f"task {task.id!r}: {fault}" for fault in _task_faults(plan, task))
    yield from plan.formulas.faults
    for figure in plan.figure:
        yield from (f"figure {figure.id!r}: {fault}" for fault in _figure_faults(plan, figure))
    for ambiguity in plan.ambiguity:
        for name in set(ambiguity.tasks) - set(ids["task"]):
            advice = suggestion(name, ids["task"])
            yield f"ambiguity {ambiguity.id!r}: there is no task {name!r}; {advice}"


def experiment_faults(plan: Plan) -> Iterator[str]:
    """Those that are the same before and after grids are expanded."""
    yield from _used_twice("experiment", (experiment.id.lower() for experiment in plan.experiment))
    yield from _need_faults(plan)
    grids = {each.id for each in plan.grids} - plan.experiments.keys()
    for each in (each for each in plan.experiment if each.point and each.point.grid not in grids):
        yield f"experiment {each.id!r}: there is no grid {each.launcher_id!r}"
    for data in plan.data:
        for name in (name for name in data.experiments if name not in plan.experiments):
            yield f"data {data.path!r}: {_unknown(plan, name)}"


def _used_twice(table: str, ids: Iterable[str]) -> Iterator[str]:
    twice = (name for name, count in Counter(ids).items() if count > 1)
    return (f"{table} {name!r}: the id is used twice" for name in twice)


def _unknown(plan: Plan, name: str) -> str:
    return f"there is no experiment {name!r}; {suggestion(name, plan.experiments)}"


def _need_faults(plan: Plan) -> Iterator[str]:
    for experiment in plan.experiment:
        for name in experiment.needs:
            place = f"experiment {experiment.id!r}, needs"
            if name not in plan.experiments:
                yield f"{place}: {_unknown(plan, name)}"
            elif len(plan.experiments[name].run_seeds) < len(experiment.run_seeds):
                yield f"{place}: run i starts from run i of {name!r}, which has fewer runs"
    try:
        TopologicalSorter({e.id: e.needs for e in plan.experiment}).prepare()
    except CycleError as error:
        yield f"needs: the experiments form a cycle: {' → '.join(error.args[1])}"


def _task_faults(plan: Plan, task: Task) -> Iterator[str]:
    experiment = plan.experiments.get(plan.experiment_id(task))
    if experiment is None:
        yield _unknown(plan, plan.experiment_id(task))
    elif task.blocked or not task.extract:
        return
    elif not task.experiment and len(plan.experiment) > 1:
        yield f"name its experiment, one of {', '.join(plan.experiments)}"
    elif task.statistic == "std" and len(experiment.run_seeds) < 2:
        yield "std needs an experiment with at least 2 runs"
    elif task.extract.file and not experiment.can_write(task.extract.file):
        yield f"extract.file {task.extract.file!r} must be a path inside the code"
    elif task.spread and task.spread.file and not experiment.can_write(task.spread.file):
        yield f"spread.file {task.spread.file!r} must be a path inside the code"


def _figure_faults(plan: Plan, figure: Figure) -> Iterator[str]:
    experiment = plan.experiments.get(plan.experiment_id(figure))
    if experiment is None:
        yield _unknown(plan, plan.experiment_id(figure))
    elif not figure.experiment and len(plan.experiment) > 1:
        yield f"name its experiment, one of {', '.join(plan.experiments)}"
    elif not experiment.can_write(figure.file):
        yield f"file {figure.file!r} must be a path inside the code"
