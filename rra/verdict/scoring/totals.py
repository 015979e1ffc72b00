"""Rows of a spreadsheet that sum up other rows, and so are no tasks."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from rra.extract.numbers import LARGEST_VALUE, NoValue
from rra.verdict.scoring.sheets import Row, Sheet

_TOTALS = (
    "total totals subtotal totale totaal sum summe somme suma soma gesamt итого 合计 总计 合計"
)
_OTHERS = """average avg ave mean median all overall mittelwert durchschnitt moyenne media média
promedio среднее 平均 平均值"""
_FILLERS = {"grand", "sub", "of", "over", "the", "task", "tasks", "row", "rows", "general"}
_TOTAL_WORDS = frozenset(_TOTALS.split())
_WORDS = _TOTAL_WORDS | frozenset(_OTHERS.split())

Key = tuple[str, str]  # paper and task


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+", name.casefold())) - _FILLERS


def _is_bare(name: str) -> bool:
    """It says nothing but that it is a total, unlike `mean_iou`."""
    return bool(_words(name)) and _words(name) <= _WORDS and not re.search(r"[^\s(\d]\d", name)


def _may_be_total(row: Row) -> bool:
    return bool(_words(row.task) & _WORDS) or _is_bare(row.paper)


@dataclass(frozen=True)
class _Cell:
    row: Row
    value: float
    rounding: float  # half a unit of its last digit


@dataclass
class _Group:
    cells: Sequence[_Cell]

    @cached_property
    def _summaries(self) -> list[tuple[float, float]]:
        """Each with how far the cells' own rounding can move it. Whole numbers are exact."""
        values = [cell.value for cell in self.cells]
        slack = sum(cell.rounding for cell in self.cells if cell.rounding < 0.5)
        means = (statistics.fmean(values), statistics.median(values))
        return [(sum(values), slack), *((mean, slack / len(values)) for mean in means)]

    @cached_property
    def _tasks(self) -> int:
        return len({(cell.row.paper, cell.row.task) for cell in self.cells})

    def gives(self, total: _Cell) -> bool:
        return self._tasks >= (1 if _is_bare(total.row.task) else 2) and any(
            abs(total.value - value) <= total.rounding + slack + 1e-9 * abs(value)
            for value, slack in self._summaries
        )


def without_totals(sheets: Sequence[Sheet], recorded: set[str]) -> tuple[list[Sheet], list[str]]:
    """The sheets without their total rows, and the names of those. `recorded` are known tasks.

    A row is a total if its name says so and the arithmetic agrees, in each sheet that has it.
    """
    shown = [_shown(sheet, recorded) for sheet in sheets]
    by_name: dict[str, list[bool]] = defaultdict(list)
    for each in shown:
        for row, adds_up in each.items():
            by_name[_name(row)].append(adds_up)
    present = [{_name(row) for row in each} for each in shown]
    totals = set()
    for sheet, each in zip(sheets, shown, strict=True):
        for row, adds_up in each.items():
            name = _name(row)
            is_bare = _is_bare(name)
            if all(by_name[name]) and (is_bare or all(name in names for names in present)):
                totals.add(name)
            elif is_bare and not adds_up and (any(by_name[name]) or _words(name) & _TOTAL_WORDS):
                message = f"{name!r} looks like a total, but is no sum or mean of the other rows"
                raise sheet.error(row.line, message, "Remove it; if it is a task, rename it.")
    kept = [
        replace(
            sheet, rows=[row for row in sheet.rows if row not in each or _name(row) not in totals]
        )
        for sheet, each in zip(sheets, shown, strict=True)
    ]
    return kept, sorted(totals)


def _name(row: Row) -> str:
    return row.paper if _is_bare(row.paper) else row.task


def _shown(sheet: Sheet, recorded: set[str]) -> dict[Row, bool]:
    """For each row whose name may be a total's, whether other rows add up to it."""
    named = [row for row in sheet.rows if _may_be_total(row) and _name(row) not in recorded]
    if not named or all(_is_bare(_name(row)) for row in sheet.rows):
        return {}
    cells = {row: cell for row in sheet.rows if (cell := _cell(sheet, row))}
    shown = {row: row not in cells and _is_bare(_name(row)) for row in named}  # as with #DIV/0!
    for is_part in (lambda row: not _is_bare(_name(row)), lambda row: not _may_be_total(row)):
        for total, group in _groups(list(cells.values()), is_part):
            if total.row in shown and group.gives(total):
                shown[total.row] = True
    return shown


def _cell(sheet: Sheet, row: Row) -> _Cell | None:
    try:
        value = sheet.number(row)
    except NoValue:
        return None
    decimals = re.search(r"[.,](\d+)\D*$", row.value)
    rounding = 0 if "e" in row.value.lower() else 0.5 * 10 ** -len(decimals[1] if decimals else "")
    return _Cell(row, value, rounding) if abs(value) <= LARGEST_VALUE else None


def _groups(cells: list[_Cell], is_part: Callable[[Row], bool]) -> Iterator[tuple[_Cell, _Group]]:
    """Each row that is no part, with each set of parts that it could sum up."""
    parts: dict[tuple[object, ...], list[_Cell]] = defaultdict(list)
    wanted: list[tuple[_Cell, list[tuple[object, ...]]]] = []
    repeats: dict[Key, int] = defaultdict(int)
    block, was_part = 0, False
    for cell in cells:
        row = cell.row
        repeats[row.paper, row.task] += 1
        repeat = repeats[row.paper, row.task]  # the same observation of each task belongs together
        block += is_part(row) and not was_part
        was_part = is_part(row)
        scopes = [("paper", row.paper), ("task", row.task), ("all",)]
        keys = [("block", block), *scopes, *((*scope, repeat) for scope in scopes)]
        if was_part:
            for key in keys:
                parts[key].append(cell)
        else:
            wanted.append((cell, [*keys, ("block", block + 1)]))
    groups = {key: _Group(each) for key, each in parts.items()}
    for cell, keys in wanted:
        yield from ((cell, groups[key]) for key in keys if key in groups)
