"""A [[table]] becomes one task for each cell, with the value that the paper prints there."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from rra.base.units import listed, suggestion
from rra.records.expansion.grids import Grid, Keys
from rra.records.expansion.labels import Axis, Labels, tables_for
from rra.records.expansion.variables import PlanFault, names_in
from rra.records.paper import Cell, Paper, Place, Table
from rra.records.plan import Task, as_text
from rra.records.shapes import TableRow, TableShape
from rra.records.written import WrittenTable, checked_value

# Unlike a dash or OOM. `--to latex` writes [missing] for a task that has no value yet.
_WANTS_A_NUMBER = re.compile(r"\d|^(?:\[missing\]|\?+|TBD|TODO)$")
_OWN = ("id", "number", "rows", "columns", "values", "cells", "at")
_OR_TYPE = "If it cannot be read, type its numbers under values"
_NAMING = ("dataset", "metric")  # keys of a task that are variables too
_OVERRIDABLE = frozenset(Task.model_fields) - {"id", "reported"}
_READING = ("experiment", "at", "extract", "spread", "inner_runs", "scale", "statistic")


@dataclass(frozen=True)
class _Line:
    """A row or a column."""

    label: str
    found: Labels  # as the paper has it
    variables: dict[str, Any]
    overrides: Keys
    words: list[str]  # its part of a task's id


def overridden(keys: Keys, overrides: Keys) -> Keys:
    """One way to a value takes the place of the other."""
    dropped: tuple[str, ...] = ("blocked", "formula") if "extract" in overrides else ()
    dropped += ("blocked", *_READING) if "formula" in overrides else ()
    return {key: value for key, value in keys.items() if key not in dropped} | overrides


def _typed(table: WrittenTable) -> Table:
    """It stands for the paper's."""
    cells = (
        Cell(
            row=(row,),
            column=(column,),
            text=text,
            printed=text if re.search(r"\d", text) else None,
        )
        for row, texts in zip(table.rows, table.values or (), strict=True)
        for column, text in zip(table.columns, texts, strict=True)
    )
    return Table(number=table.number or "u", caption="", cells=tuple(cells), place=Place(file=""))


class Sheet:
    """One [[table]]. Without a paper its labels are taken on trust, and no value is reported."""

    def __init__(self, table: WrittenTable, paper: Paper | None, grids: Mapping[str, Grid]) -> None:
        self._table, self._place = table, f"table {table.id!r}"
        self._defaults = table.model_dump(mode="json", exclude_defaults=True, exclude={*_OWN})
        try:
            if table.values is not None:
                self._printed = [_typed(table)]
            else:
                self._printed = tables_for(paper, table.number) if paper else []
        except ValueError as error:
            raise PlanFault(f"{self._place}, number: {error}. {_OR_TYPE}") from None
        numbers = {each.number for each in self._printed}
        self._number = numbers.pop() if len(numbers) == 1 else table.number or "u"
        self._number = re.sub(r"(?i)^\s*table\s*", "", self._number)
        self._title = TableShape(id=table.id, number=self._number, columns=(), rows=()).title
        self._cells: dict[tuple[Labels, Labels], list[Cell]] = {}
        for cell in (cell for each in self._printed for cell in each.cells):
            self._cells.setdefault((cell.row, cell.column), []).append(cell)
        settings = [*table.rows.values(), *table.columns.values(), *table.cells.values()]
        named = [table.experiment or next(iter(grids)), *(s.get("experiment") for s in settings)]
        self._used = set(names_in([self._defaults, settings]))
        self._used |= {v for n in named if str(n) in grids for v in grids[str(n)].variables}
        rows = Axis([row for row, _ in self._cells], "row")
        columns = Axis([column for _, column in self._cells], "column")
        lacking = [("rows", each) for each in rows.faults(table.rows)]
        lacking += [("columns", each) for each in columns.faults(table.columns)]
        if self._printed and lacking:
            raise PlanFault(*(f"{self._place}, {key}: {self._title} {why}" for key, why in lacking))
        self._rows = self._lines("row", table.rows, rows)
        self._columns = self._lines("column", table.columns, columns)
        self._ids: list[list[str | None]] = []

    def _lines(self, noun: str, given: dict[str, Keys], axis: Axis) -> list[_Line]:
        lines = dict[Labels, _Line]()
        for label, settings in given.items():
            found = axis.find(label) if self._printed else (label,)
            try:
                if found in lines:
                    raise ValueError(f"it is the {noun} {lines[found].label!r} again")
                lines[found] = self._line(label, found, settings, is_alone=len(given) == 1)
            except ValueError as error:
                raise PlanFault(f"{self._place}, {noun} {label!r}: {error}") from None
        self._check_variables(noun, list(lines.values()))
        return list(lines.values())

    def _line(self, label: str, found: Labels, settings: Keys, *, is_alone: bool) -> _Line:
        if "seed" in settings or "reported" in settings.keys() - self._used:
            raise ValueError("the seed comes from the experiment, and the value from the paper")
        keys = (_OVERRIDABLE - {*_NAMING}) - self._used
        overrides = {key: value for key, value in settings.items() if key in keys}
        variables = {k: checked_value(v) for k, v in settings.items() if k not in keys}
        words = [text for text in map(as_text, variables.values()) if text]
        if not variables and "experiment" in overrides:
            words = [str(overrides["experiment"])]
        elif not variables and not is_alone:
            words = re.findall(r"\w+(?:\.\d+)?", label.lower())
        return _Line(label, found, variables, overrides, words)

    def _check_variables(self, noun: str, lines: Sequence[_Line]) -> None:
        """A variable that nothing uses may name its line, but cannot be what tells two apart."""
        seen: dict[str, _Line] = {}
        for line in lines:
            used = {name: value for name, value in line.variables.items() if name in self._used}
            twin = seen.setdefault(repr(sorted((used | line.overrides).items())), line)
            for name in (name for name in line.variables if name not in used):
                is_typo = get_close_matches(name, self._used - used.keys(), cutoff=0.8)
                if is_typo or (
                    twin is not line and "blocked" not in self._defaults | line.overrides
                ):
                    raise PlanFault(
                        f"{self._place}, {noun} {line.label!r}: the variable {name!r} is in "
                        f"neither the grid nor the extract; they have "
                        f"{listed(sorted(self._used)) or 'none'}"
                    )

    def tasks(self) -> Iterator[tuple[str, Keys, dict[str, Any]]]:
        """Each cell's place in the plan, its task's keys, and its variables."""
        for row in self._rows:
            self._ids.append([])
            for column in self._columns:
                place = f"{self._place}, row {row.label!r}, column {column.label!r}"
                cell = self._cell(place, row, column)
                if self._printed and not (cell and _WANTS_A_NUMBER.search(cell.text)):
                    self._ids[-1].append(None)
                    continue
                keys, variables = self._task(place, row, column)
                self._ids[-1].append(keys["id"])
                yield place, keys | {"reported": cell and cell.printed}, variables
        ids = {name for row in self._ids for name in row if name}
        if not ids:
            raise PlanFault(f"{self._place}: {self._title} has no number in any of these cells")
        for name in (name for name in self._table.cells if name not in ids):
            advice = suggestion(name, ids)
            raise PlanFault(f"{self._place}, cells: there is no task {name!r}; {advice}")

    def _cell(self, place: str, row: _Line, column: _Line) -> Cell | None:
        found = self._cells.get((row.found, column.found), [])
        if len({cell.text for cell in found}) > 1:
            raise PlanFault(
                f"{place}: {self._title} has {len(found)} cells with these labels. Give the "
                "number of its part, or leave the label out and write a [[task]] for the cell"
            )
        return found[0] if found else None

    def _task(self, place: str, row: _Line, column: _Line) -> tuple[Keys, dict[str, Any]]:
        first, second = row.variables | row.overrides, column.variables | column.overrides
        if both := [name for name in first if second.get(name, first[name]) != first[name]]:
            raise PlanFault(f"{place}: the row and the column give {both[0]} different values")
        name = "-".join([self._table.id, *row.words, *column.words])
        variables = self._table.at | row.variables | column.variables
        own = self._table.cells.get(name, {})
        if odd := own.keys() - _OVERRIDABLE:
            advice = suggestion(min(odd), _OVERRIDABLE)
            raise PlanFault(f"{self._place}, cells, {name}: a cell has no {min(odd)!r}; {advice}")
        keys = {key: as_text(variables[key]) for key in _NAMING if key in variables}
        keys["location"] = ", ".join(filter(None, (self._title, row.label, column.label)))
        for overrides in (self._defaults, row.overrides | column.overrides, own):
            keys = overridden(keys, overrides)
        return keys | {"id": name}, variables

    def taken(self) -> set[int]:
        """The paper's cells that have a task, by `id`. After `tasks`."""
        lines = ((row.found, column.found) for row in self._rows for column in self._columns)
        return {id(cell) for labels in lines for cell in self._cells.get(labels, ())}

    def shape(self, accounted: set[int]) -> TableShape:
        """`accounted` has the cells that are tasks, or that another [[table]] has counted."""
        numbers = {id(c) for each in self._printed for c in each.cells if c.value is not None}
        untried = len(numbers - accounted)
        accounted |= numbers
        return TableShape(
            id=self._table.id,
            number=self._number,
            stub=self._printed[0].stub if self._printed else (),
            columns=tuple(column.found for column in self._columns),
            rows=tuple(
                TableRow(label=row.found, tasks=tuple(ids))
                for row, ids in zip(self._rows, self._ids, strict=True)
            ),
            untried=untried,
            typed=self._table.values is not None,
        )
