"""Rows of `task,value`, from CSV as spreadsheets save it."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rra.base.errors import RraError
from rra.extract.numbers import NoValue, parse_number
from rra.verdict.scoring.numerals import AmbiguousNumber, Numerals

_COLUMNS = ("task", "value", "paper", "reported")
_PLAIN = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]+)?")  # nearly every cell, and quick to read


class Row(NamedTuple):
    line: int
    task: str
    value: str
    paper: str
    reported: str


@dataclass
class Sheet:
    name: str
    delimiter: str
    rows: list[Row]

    @cached_property
    def _numerals(self) -> Numerals:
        # Semicolons between cells are how spreadsheets make room for a decimal comma.
        usual = "," if self.delimiter == ";" else "."
        return Numerals.of({row.value for row in self.rows}, {usual})

    @cached_property
    def _reported_numerals(self) -> Numerals:
        """A published value is often text, which keeps the paper's marks in any spreadsheet."""
        return Numerals.of({row.reported for row in self.rows}, self._numerals.decimal)

    def error(self, line: int, message: str, hint: str) -> RraError:
        return RraError(f"{self.name}, line {line}: {message}.", hint=hint)

    def reported(self, cell: str, line: int) -> str:
        """The cell with its numbers written as Python writes them."""
        return self._plain(cell, line, self._reported_numerals)

    def _plain(self, cell: str, line: int, numerals: Numerals) -> str:
        try:
            return numerals.plain(cell)
        except AmbiguousNumber as error:
            raise self.error(line, str(error), "Write the one that you mean.") from None

    def number(self, row: Row) -> float:
        """Raises NoValue for a cell that holds none."""
        if self._numerals.is_pointed and _PLAIN.fullmatch(row.value):
            return float(row.value)
        plain = self._plain(row.value, row.line, self._numerals)
        if plain.startswith("(") and plain.endswith(")"):
            message = f"{row.value[:80]!r} is in brackets, which can mark a negative number"
            raise self.error(row.line, message, "Write it without them, and with its sign.")
        try:
            return float(parse_number(plain))
        except NoValue as error:
            if error.code != "not-a-number":
                raise
            raise NoValue(error.code, f"{row.value[:80]!r} is not one number") from None


def read_sheet(text: str, name: str) -> Sheet:
    lines = text.split("\n")
    start, delimiter = _find_header(lines, name)
    sheet = Sheet(name, delimiter, [])
    places: list[int] = []
    width = 0
    for line, cells in _records(sheet, lines, start):
        if len(cells) > 1 and (header := _as_header(cells)):
            # It may come again, as where two files were joined.
            if twice := [column for column in _COLUMNS if header.count(column) > 1]:
                raise sheet.error(line, f"two columns are named {twice[0]}", "Rename one.")
            places = [header.index(column) if column in header else -1 for column in _COLUMNS]
            width = max(at for at, column in enumerate(header) if column) + 1
            continue
        if not any(cells) or (cells[0].startswith(("#", "```")) and len(cells) == 1):
            continue
        if any(cells[width:]):
            hint = 'Quote a cell that holds a comma, as in "72,4", or name the other column.'
            raise sheet.error(line, "the row has more cells than the header has names", hint)
        task, value, paper, reported = [cells[at] if 0 <= at < len(cells) else "" for at in places]
        if task:
            sheet.rows.append(Row(line, identifier(task), value, identifier(paper), reported))
        elif any(map(str.isdigit, value)):  # else it is a row of units
            message = f"the value {value[:80]!r} has no task"
            raise sheet.error(line, message, "Name the task on every row.")
    return sheet


def identifier(text: str) -> str:
    """One spelling for accented letters, which systems store in two ways."""
    return unicodedata.normalize("NFC", text)


def _as_header(cells: list[str]) -> list[str] | None:
    if "task" not in "".join(cells).lower():
        return None
    names = [cell.lower().strip("#\ufeff ") for cell in cells]
    return names if "task" in names and "value" in names else None


def _find_header(lines: list[str], name: str) -> tuple[int, str]:
    """Titles may stand above it. The delimiter is the one that splits it into its names."""
    declared = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE)
    for at, line in enumerate(lines):
        if "task" not in line.lower() or len(line) > csv.field_size_limit():
            continue
        for delimiter in (declared[1].strip('" ') if declared else "") + ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if _as_header([cell.strip() for cell in cells]):
                return at, delimiter
    first = next((line for line in lines if line.strip()), None)
    found = "It is empty." if first is None else f"It starts with {first[:60]!r}."
    raise RraError(
        f"{name} has no header with the columns task and value. {found}",
        hint="Give a CSV file that starts with the line task,value, or a results.json.",
    )


def _records(sheet: Sheet, lines: list[str], start: int) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells."""
    # The last record is a marker: a quote that is never closed would swallow it.
    fed = [f"{line}\n" for line in lines[start:]] + ["end"]
    reader = csv.reader(fed, delimiter=sheet.delimiter, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            if reader.line_num < len(fed):
                yield line, [cell.strip() for cell in cells]
            elif cells != ["end"]:
                raise csv.Error("a quote is never closed")
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise sheet.error(line, f"the CSV cannot be read: {error}", "Check its quotes.") from None
