"""A grid made dense: every place knows the entry that covers it, and blank lines are gone."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from rra.base.errors import RraError
from rra.base.limits import limit
from rra.paper.celltext import Content, has_decimal_commas, read_cell
from rra.paper.grid import Entry, Grid

_BLANK = Content("gap")
_REST_OF_LABEL = re.compile(r"\((?!\w\)|[ivx]+\))|\[|\+ ?\w")
_SPREAD_ALONE = re.compile(r"\(?± ?[\d.][^±]*|\([\d.,]+(?:e-?\d+)?%?\)")


class Sheet:
    def __init__(self, grid: Grid) -> None:
        entries = [replace(each, text=" ".join(each.text.split())) for each in grid.entries]
        entries = _rejoined([each for each in entries if each.text], {r.row for r in grid.rules})
        rows = _in_use((each.row, each.rows) for each in entries)
        columns = _in_use((each.column, each.columns) for each in entries)
        self.height, self.width = len(rows), len(columns)
        if self.height * self.width > limit("RRA_MAX_CELLS"):
            raise RraError(
                f"A table of {self.height:,} rows and {self.width:,} columns has more than "
                f"{limit('RRA_MAX_CELLS'):,} cells.",
                hint="Set RRA_MAX_CELLS to raise this limit.",
            )
        self._starting: dict[int, list[Entry]] = {}
        self._at: dict[tuple[int, int], Entry] = {}
        # Where a span runs into another entry, that entry keeps its place.
        for each in sorted(entries, key=lambda each: (each.row, each.column)):
            down = _moved(rows, each.row, each.rows)
            across = _moved(columns, each.column, each.columns)
            self.put(Entry(each.text, down.start, across.start, len(down), len(across), each.bold))
        self.full_rules: set[int] = set()
        self.short_rules: dict[int, list[range]] = {}
        for rule in grid.rules:
            row = bisect_left(rows, rule.row)
            span = rule.columns and _moved(columns, rule.columns.start, len(rule.columns))
            if span is None or len(span) == self.width:
                self.full_rules.add(row)
            elif span:
                self.short_rules.setdefault(row, []).append(span)
        stated = grid.header_rows
        self.header_rows = None if stated is None else bisect_left(rows, stated)
        self._commas = has_decimal_commas([each.text for each in entries])

    def put(self, entry: Entry) -> None:
        for row in range(entry.row, entry.row + entry.rows):
            self._starting.pop(row, None)
            for column in range(entry.column, entry.column + entry.columns):
                self._at[row, column] = entry

    def at(self, row: int, column: int) -> Entry | None:
        return self._at.get((row, column))

    def text(self, row: int, column: int) -> str:
        entry = self.at(row, column)
        return entry.text if entry else ""

    def read(self, text: str) -> Content:
        return read_cell(text, decimal_comma=self._commas) if text else _BLANK

    def content(self, row: int, column: int) -> Content:
        return self.read(self.text(row, column))

    def starting(self, row: int) -> list[Entry]:
        """The entries that begin in a row, from the left."""
        if row not in self._starting:
            found = (self.at(row, column) for column in range(self.width))
            self._starting[row] = list(dict.fromkeys(e for e in found if e and e.row == row))
        return self._starting[row]

    def is_ruled(self, row: int, column: int | None = None) -> bool:
        """Whether a line runs above a row, in one column or in any."""
        spans = self.short_rules.get(row, [])
        return row in self.full_rules or any(column is None or column in span for span in spans)

    @cached_property
    def rules_every_row(self) -> bool:
        """Lines between all rows group nothing."""
        inner = sum(0 < row < self.height for row in self.full_rules)
        return self.height > 2 and inner >= 0.8 * (self.height - 1)


def _in_use(spans: Iterable[tuple[int, int]]) -> list[int]:
    """The lines that hold something of their own, and one for each span that covers none."""
    used: set[int] = set()
    for start, length in sorted(set(spans), key=lambda span: span[1]):
        if used.isdisjoint(range(start, start + length)):
            used.add(start)
    return sorted(used)


def _moved(kept: list[int], start: int, length: int) -> range:
    return range(bisect_left(kept, start), bisect_left(kept, start + length))


def _rejoined(entries: list[Entry], ruled: set[int]) -> list[Entry]:
    """A spread that is set in a column or a row of its own goes back to its value, and
    the second line of a label to the first."""
    at = {(each.row, each.column): each for each in entries}

    def join(value: Entry, spread: Entry) -> None:
        at[value.row, value.column] = replace(value, text=f"{value.text} {spread.text}")
        del at[spread.row, spread.column]

    def is_bare(entry: Entry) -> bool:
        content = read_cell(entry.text)
        return content.kind == "number" and content.spread is None

    for row, column in sorted(at, reverse=True):
        entry, right = at[row, column], at.get((row, column + 1))
        if (right and entry.text.endswith("±") and read_cell(right.text).kind == "number") or (
            right and right.text.startswith("±") and len(right.text) > 1 and is_bare(entry)
        ):
            join(entry, right)
    rows: dict[int, list[Entry]] = {}
    for entry in at.values():
        rows.setdefault(entry.row, []).append(entry)
    for row, below in rows.items():
        pairs = [(at.get((row - 1, each.column)), each) for each in below]
        if all(up and is_bare(up) and _SPREAD_ALONE.fullmatch(each.text) for up, each in pairs):
            for value, spread in pairs:
                join(value or spread, spread)
        elif len(below) == 1 and len(rows.get(row - 1, ())) > 1 and row not in ruled:
            label, rest = at.get((row - 1, 0)), below[0]
            if label and (rest.column, rest.columns) == (0, 1) and _REST_OF_LABEL.match(rest.text):
                join(label, rest)
    return list(at.values())
