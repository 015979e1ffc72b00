"""An expanded plan as tables to write: with its grids and [[table]]s where they still give it."""

from contextlib import suppress
from typing import Any

from rra.base.errors import RraError
from rra.records import plantext
from rra.records.expansion.tables import overridden
from rra.records.paper import Paper
from rra.records.plan import Plan, Task
from rra.records.planfile import parse_plan, read_toml

Tables = dict[str, Any]


def flat(plan: Plan) -> Tables:
    """Each point is an experiment and each cell a task. Their runs stay the same."""
    apart: Any = {"grids": True, "tables": True, "experiment": {"__all__": {"point"}}}
    return plan.model_dump(mode="json", exclude_defaults=True, exclude=apart)


def compact(plan: Plan, text: str, paper: Paper | None) -> Tables:
    """`text` is a plan that may differ from this one in its tasks and ambiguities."""
    whole = flat(plan)
    if not (plan.grids or plan.tables):
        return whole
    with suppress(RraError):
        was, tables = parse_plan(text, "", paper), read_toml(text, "")
        cells = cells_of(was)
        own = [in_its_grid(task, plan) for task in whole.get("task", ()) if task["id"] not in cells]
        tables |= {"task": own, "ambiguity": whole.get("ambiguity", [])}
        for name in (name for name in cells if name in plan.tasks):
            if keys := _differences(was.tasks[name], plan.tasks[name]):
                change_cell(tables, cells[name], name, in_its_grid(keys, plan))
        again = parse_plan(plantext.document(tables), "", paper)
        if (again.tasks, again.experiment) == (plan.tasks, plan.experiment):
            return tables
    return whole


def cells_of(plan: Plan) -> dict[str, str]:
    """The id of each task that is a cell, with that of its [[table]]."""
    return {task: table.id for table in plan.tables for task, _, _ in table.cells()}


def in_its_grid(task: Tables, plan: Plan) -> Tables:
    """A task that names a point by its id names the grid instead."""
    experiment = plan.experiments.get(str(task.get("experiment")))
    if not (experiment and experiment.point):
        return task
    return task | {"experiment": experiment.point.grid, "at": experiment.point.at}


def change_cell(tables: Tables, table: str, task: str, keys: Tables) -> None:
    for each in (each for each in tables.get("table", ()) if each["id"] == table):
        if isinstance(cells := each.setdefault("cells", {}), dict):
            cells[task] = overridden(cells.get(task, {}), keys)


def _differences(old: Task, new: Task) -> Tables:
    stated = new.model_dump(mode="json", exclude_defaults=True)
    names = [name for name in Task.model_fields if getattr(old, name) != getattr(new, name)]
    names += ["extract"] if "blocked" in names and not new.blocked else []
    changed = {name: stated.get(name, getattr(new, name)) for name in names}
    return {name: value for name, value in changed.items() if value is not None}
