"""A Planner's [[table]] gives routes to the tasks that are its cells. Their ids and values stay."""

import re
from collections.abc import Iterator, Sequence

from rra.base.errors import RraError
from rra.base.words import words
from rra.pipeline.stages.plan_revision import as_plan, revised
from rra.records import plantext
from rra.records.expansion.compact import Tables, cells_of, in_its_grid
from rra.records.paper import Paper
from rra.records.plan import Plan, Task
from rra.records.planfile import read_toml
from rra.records.printed import parse_printed

_IDENTITY = {"id", "reported", "location", "dataset", "metric"}


def with_table_routes(base: Plan, toml: str, written: Tables, paper: Paper | None) -> str:
    """`toml`, with a [[task]] for each cell of a table that `base` lacks. Raises RraError."""
    changes, known = read_toml(toml, "toml"), {each["id"] for each in written.get("table", ())}
    tables = revised(base, toml, {}, (), written)
    new = [each for each in tables["table"] if each["id"] not in known]
    if not new or not paper or not isinstance(changes.get("task", []), list):
        return toml
    cells = as_plan({"experiment": tables["experiment"], "table": new}, paper)
    tasks = [each for each in base.task if each.reported and each.id not in cells_of(base)]
    ids = dict(_matches(cells, tasks))
    for table in cells.tables:
        if not any(name in ids for name, _, _ in table.cells()):
            raise RraError(
                f"table {table.id!r}: none of its cells is a task. The tasks are chosen before "
                "the Planner's turn, and a [[table]] only gives them their routes."
            )
    routes = []
    for name, task in ids.items():
        keys = cells.tasks[name].model_dump(mode="json", exclude_defaults=True, exclude=_IDENTITY)
        if formula := keys.get("formula"):
            keys["formula"] = re.sub(r"(?<=\{)[^{}]+", lambda n: ids.get(n[0], n[0]), formula)
        routes.append({"id": task} | in_its_grid(keys, cells))
    changes["table"] = [each for each in changes["table"] if each["id"] in known]
    return plantext.document(changes | {"task": [*routes, *changes.get("task", [])]})


def _matches(cells: Plan, tasks: Sequence[Task]) -> Iterator[tuple[str, str]]:
    """Each cell with its task: the one with its value and its labels, and no better cell."""
    by_value: dict[object, list[Task]] = {}
    for task in tasks:
        by_value.setdefault(parse_printed(task.reported or ""), []).append(task)
    pairs = []
    for table in cells.tables:
        for name, row, column in table.cells():
            reported, labels = cells.tasks[name].reported, _words(*row, *column)
            for task in by_value.get(parse_printed(reported), ()) if reported else ():
                number = re.match(r"(?i)\s*table\s+([\w.]*\w)", task.location or "")
                place = re.sub(r"(?i)^\s*table\s+[\w.]+| \([^()]*:\d+\)$", "", task.location or "")
                own = _words(place, task.dataset or "", task.metric or "")
                needed = labels if len(table.columns) > 1 else _words(*row)
                is_there = not number or number[1].lower() == table.number.lower()
                if is_there and needed <= own:
                    pairs.append((len(own ^ labels), name, task.id))
    taken = set[tuple[str, str]]()
    for _, name, task_id in sorted(pairs):
        if taken.isdisjoint(pair := {("cell", name), ("task", task_id)}):
            taken |= pair
            yield name, task_id


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in words(text)}
