"""Find the cell of the paper that each task reports. No measured value is looked at."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from rra.base.words import FILLERS, words
from rra.records.paper import Cell, Table
from rra.records.plan import Task
from rra.records.results import Printed

_NAMED = re.compile(r"(?i)\btab(?:le|\.)?\s*([A-Z]?\.?\d+(?:\.\d+)?[a-z]?|[IVX]+)\b")

Fit = tuple[int, int, bool]  # words in common, labels that are named whole, and in their order


@dataclass(frozen=True)
class _Entry:
    table: Table
    cell: Cell
    labels: tuple[frozenset[str], ...]
    every: frozenset[str]
    in_order: str


class _Cells:
    def __init__(self, tables: Sequence[Table]) -> None:
        self._words = cache(words)
        self._numbers = {table.number.lower() for table in tables if table.number[:1] != "u"}
        self._by_value: dict[tuple[str, float], list[_Entry]] = defaultdict(list)
        self._by_word: dict[tuple[int, str], list[_Entry]] = defaultdict(list)
        for table in tables:
            for cell in (each for each in table.cells if each.value is not None):
                entry = self._entry(table, cell)
                for kind, number in (("value", cell.value), ("spread", cell.spread)):
                    if number is not None:
                        self._by_value[kind, number].append(entry)
                for word in entry.every:
                    self._by_word[id(table), word].append(entry)

    def _entry(self, table: Table, cell: Cell) -> _Entry:
        said = [self._words(label) for label in (*cell.row, *cell.column)]
        labels = tuple(label for each in said if (label := frozenset(each) - FILLERS))
        in_order = " ".join(word for each in said for word in each)
        return _Entry(table, cell, labels, frozenset().union(*labels), f" {in_order} ")

    def of(self, task: Task, printed: Printed) -> Cell | None:
        """It has the task's reported value, and no cell fits the task's labels better."""
        named = _NAMED.search(location := task.location or "")
        number = named[1].lower() if named and self._numbers else None
        rest = re.sub(r" \([^()]*(?::\d+|page \d+)\)$", "", _NAMED.sub("", location))
        texts = [words(each) for each in (rest, task.dataset, task.metric, task.id) if each]
        said, in_order = frozenset().union(*texts), f" {' '.join(texts[0])} "

        def fit(entry: _Entry) -> Fit:
            whole = sum(label <= said for label in entry.labels)
            return len(entry.every & said), whole, entry.in_order in in_order

        kinds = ("value", "spread") if task.statistic == "std" else ("value",)
        found = [
            (fit(entry), entry)
            for kind in kinds
            for entry in self._by_value.get((kind, printed.value), ())
            if not number or _is_table(entry.table, number)
            if None in (printed.spread, entry.cell.spread) or printed.spread == entry.cell.spread
        ]
        found.sort(key=lambda each: each[0], reverse=True)
        if not found or (found[1:] and found[0][0] == found[1][0]):
            return None
        best, entry = found[0]
        if not (number or best[0]):  # a bare number from the prose is in some table by chance
            return None
        if entry.every <= said and best[2]:
            return entry.cell
        rivals = (each for word in said for each in self._by_word.get((id(entry.table), word), ()))
        return None if any(fit(rival) > best for rival in rivals) else entry.cell


def _is_table(table: Table, number: str) -> bool:
    """`Table 3` also names 3a and 3b."""
    return re.fullmatch(rf"{re.escape(number)}[a-z]?", table.number.lower()) is not None


def placed(
    tasks: Sequence[Task], printed: Mapping[str, Printed], tables: Sequence[Table]
) -> dict[str, Cell]:
    """By task. One that could be either of two cells is given neither."""
    cells = _Cells(tables)
    found = {task.id: cells.of(task, printed[task.id]) for task in tasks if task.id in printed}
    return {name: cell for name, cell in found.items() if cell}
