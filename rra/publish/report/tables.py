"""The paper's tables, with the tasks that stand in each cell."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from rra.auditor.stored_build import StoredBuild
from rra.base.errors import RraError
from rra.paper.table_parts import Labels, arranged
from rra.publish.report.doubts import Doubt, doubts_about
from rra.publish.report.task_cells import placed
from rra.publish.report.tasks import TaskView
from rra.records.draft import Draft
from rra.records.expansion.labels import numbered
from rra.records.paper import Cell, Paper, Place, Table
from rra.records.plan import Task
from rra.records.shapes import TableShape

_MOST_TRIED = 3


@dataclass(frozen=True)
class TableGrid:
    heads: list[list[tuple[str, int]]]  # each row's labels, with the columns that they span
    rows: list[tuple[str, list[tuple[Cell | None, list[TaskView]]]]]


@dataclass(frozen=True)
class MarkedTable:
    table: Table
    grids: list[TableGrid]
    tried: int
    untried: int  # cells with a number and no task
    doubts: dict[str, Doubt]


def paper_of(stored: StoredBuild) -> Paper | None:
    """As the build read it; else the one that the code holds."""
    with suppress(ValueError, RecursionError):
        return Paper.model_validate_json(stored.read("record/paper.json") or b"")
    with suppress(ValueError, RecursionError):
        if paper := Draft.model_validate_json(stored.read("record/draft.json") or b"").paper:
            return paper
    if not (stored.manifest.printed or stored.plan.figure):
        return None
    from rra.paper.discovery import papers_in
    from rra.paper.reader import read_paper

    top, read = stored.code.raw, stored.manifest.paper
    paths = papers_in(top, stored.code.tree)
    # If the build read a paper, another one that the code holds is not a stand-in for it.
    paths = [p for p in paths if not read or read.name in (p, p.rpartition("/")[2])]
    for path in paths[:_MOST_TRIED]:
        with suppress(RraError):
            return read_paper(path, root=top)
    return None


def marked(
    stored: StoredBuild, tables: Sequence[Table], tasks: Sequence[TaskView]
) -> tuple[list[MarkedTable], list[TaskView]]:
    """The tables, and the tasks whose reported value has no certain place in them."""
    shapes, planned = stored.plan.tables, {each.task.id: each.task for each in tasks}
    # The plan knows a [[table]]'s labels and values, so that it is shown without the paper too.
    tables = [*tables, *(_as_planned(s, planned) for s in shapes if not numbered(tables, s.number))]
    cells = dict(_in_their_cells(shapes, planned, tables))
    others = [task for name, task in planned.items() if name not in cells]
    cells |= placed(others, stored.manifest.printed, tables) if others else {}
    standing: dict[int, list[TaskView]] = defaultdict(list)
    for each in (each for each in tasks if each.task.id in cells):
        standing[id(cells[each.task.id])].append(each)
    unplaced = [each for each in tasks if each.printed and each.task.id not in cells]
    return [_marked(table, standing) for table in tables if table.cells], unplaced


def _as_planned(shape: TableShape, tasks: Mapping[str, Task]) -> Table:
    cells = tuple(
        Cell(row=row, column=column, text=tasks[name].reported or "", printed=tasks[name].reported)
        for name, row, column in shape.cells()
        if name in tasks
    )
    return Table(
        number=shape.number, caption="", cells=cells, stub=shape.stub, place=Place(file="the plan")
    )


def _in_their_cells(
    shapes: Sequence[TableShape], tasks: Mapping[str, Task], tables: Sequence[Table]
) -> Iterator[tuple[str, Cell]]:
    for shape in shapes:
        cells = {(c.row, c.column): c for t in numbered(tables, shape.number) for c in t.cells}
        for name, row, column in shape.cells():
            cell = cells.get((row, column))
            if cell and name in tasks and cell.printed == tasks[name].reported:
                yield name, cell


def _marked(table: Table, standing: dict[int, list[TaskView]]) -> MarkedTable:
    grids = [
        TableGrid(
            _heads(part.columns),
            [
                (" / ".join(labels), [(cell, standing.get(id(cell), [])) for cell in cells])
                for labels, cells in part.rows
            ],
        )
        for part in arranged(table)
    ]
    tried = sum(id(cell) in standing for cell in table.cells)
    untried = sum(cell.value is not None and id(cell) not in standing for cell in table.cells)
    doubts = doubts_about(each for cell in table.cells for each in standing.get(id(cell), ()))
    return MarkedTable(table, grids, tried, untried, doubts)


def _heads(columns: Sequence[Labels]) -> list[list[tuple[str, int]]]:
    depth = max(map(len, columns)) or 1
    padded = [("",) * (depth - len(labels)) + labels for labels in columns]
    above = [
        [(key[-1], len([*same])) for key, same in groupby(each[:level] for each in padded)]
        for level in range(1, depth)
    ]
    return [*above, [(labels[-1], 1) for labels in padded]]
