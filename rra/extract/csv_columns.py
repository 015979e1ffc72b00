"""Candidates in a CSV column."""

from __future__ import annotations

import csv
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, Hashable, Iterable, Iterator, Mapping
from unicodedata import normalize

from .numbers import Candidate, NoValue, parse_number
from .source import SearchedFile


def by_column(source: SearchedFile, spec: Mapping[str, Any]) -> Iterator[Candidate]:
    """Cells of one column. The header is the first line that names all the columns asked for."""
    column, where = spec["column"], spec["where"]
    names, is_indexed = [column, *where], source.may_stay_parsed
    lines = source.lines("", [*map(_bare, names)], _bare) if is_indexed else source.lines()
    first, header, delimiter = _header(lines, names)
    if not is_indexed:
        rows = _rows((line for _, line in lines), delimiter)
    elif where:
        rows = _table(source, first, delimiter).rows_for(header, column, where)
    else:
        rows = _rows(source.lines_below(first), delimiter)
    for below, row in rows:
        if any(a == b and a in names for a, b in zip(row, header)):
            header = row  # the header again, or that of another table
            continue
        if not any(row) or column not in header:
            continue
        cells = dict(zip(header, row))
        if delimiter != ",":
            cells = {name: _decimal_point(cells[name], delimiter) for name in cells.keys() & names}
        if all(is_same_cell(cells.get(name, ""), wanted) for name, wanted in where.items()):
            ragged = len(row) < len(header) or any(row[len(header) :])
            fault = f"the row has {len(row)} cells and the header {len(header)}"
            locator = f"line {first + below}, column {column}"
            quote = f"{column}: {cells.get(column, '')} in {delimiter.join(row)[:200]}"
            yield Candidate(cells.get(column, ""), locator, quote, fault if ragged else "")


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of lines that have been read."""
    rows = csv.reader((line + "\n" for line in lines), delimiter=delimiter)
    try:
        for raw in rows:
            yield rows.line_num, [cell.strip() for cell in raw]
    except csv.Error as error:
        raise NoValue("unreadable-output", f"the CSV cannot be read: {error}") from None


def _bare(text: str) -> str:
    """Without what a line and the names in it may differ by."""
    return text.replace('"', "").replace("\0", "").casefold()


class _Table:
    """The rows below a header, by what their cells hold."""

    def __init__(self, lines: Iterable[str], delimiter: str) -> None:
        self._delimiter, self._fault = delimiter, ""
        self._rows: list[tuple[int, list[str]]] = []
        self._holding: dict[str, list[int]] = {}
        self._columns: dict[int, dict[Hashable, list[int]]] = {}
        try:
            for row in _rows(lines, delimiter):
                self._rows.append(row)
        except NoValue as error:
            self._fault = str(error)

    def rows_for(
        self, header: list[str], column: str, where: Mapping[str, str]
    ) -> Iterator[tuple[int, list[str]]]:
        """Those that may be a header, and those that may fit `where` under any such header."""
        headers = {at for name in (column, *where) for at in self._with_cell(name)}
        layouts = {tuple(header), *(tuple(self._rows[at][1]) for at in headers)}
        fitting = [
            self._fitting({n for row in layouts for n, x in enumerate(row) if x == name}, wanted)
            for name, wanted in where.items()
            if wanted  # a cell that is absent counts as empty
        ]
        places = sorted(headers | set.intersection(*fitting)) if fitting else range(len(self._rows))
        yield from (self._rows[at] for at in places)
        if self._fault:
            raise NoValue("unreadable-output", self._fault)

    def _with_cell(self, cell: str) -> list[int]:
        if cell not in self._holding:
            self._holding[cell] = [at for at, (_, row) in enumerate(self._rows) if cell in row]
        return self._holding[cell]

    def _fitting(self, positions: Iterable[int], wanted: str) -> set[int]:
        columns = [self._column(position) for position in positions]
        return set().union(*(each.get(form, ()) for each in columns for form in _forms(wanted)))

    def _column(self, position: int) -> dict[Hashable, list[int]]:
        if position not in self._columns:
            found: dict[Hashable, list[int]] = {}
            for at, (_, row) in enumerate(self._rows):
                for cell in row[position : position + 1]:
                    for form in _forms(_decimal_point(cell, self._delimiter)):
                        found.setdefault(form, []).append(at)
            self._columns[position] = found
        return self._columns[position]


def _table(source: SearchedFile, first: int, delimiter: str) -> _Table:
    """A file may have many headers, so only the latest table is kept."""
    tables: dict[tuple[int, str], _Table] = source.once("table", dict)
    if (first, delimiter) not in tables:
        tables.clear()
        tables[first, delimiter] = _Table(source.lines_below(first), delimiter)
    return tables[first, delimiter]


@lru_cache(maxsize=4096)
def _forms(cell: str) -> set[Hashable]:
    """Two cells share one of these if `is_same_cell` holds for them."""
    forms: set[Hashable] = {normalize("NFC", cell), cell.lower()}
    with suppress(NoValue):
        forms.add(parse_number(cell))
    return forms


def _header(lines: Iterator[tuple[int, str]], names: list[str]) -> tuple[int, list[str], str]:
    for number, line in lines:
        if len(line) > csv.field_size_limit():
            continue
        for delimiter in ",;\t|":
            row = next(csv.reader([line.replace("\0", "")], delimiter=delimiter), [])
            header = [cell.strip() for cell in row]
            # A name that is absent as written may be there in another case.
            absent = {name.lower(): name for name in names if name not in header}
            header = [absent.get(cell.lower(), cell) for cell in header]
            if all(name in header for name in names):
                twice = [name for name in names if header.count(name) > 1]
                if twice:
                    raise NoValue("ambiguous-match", f"the header names {twice[0]!r} twice")
                return number, header, delimiter
    raise NoValue("no-match", f"no header line has the columns {', '.join(names)}")


def _decimal_point(cell: str, delimiter: str) -> str:
    """Semicolons between cells are how spreadsheets make room for a decimal comma."""
    if delimiter == "," or "," not in cell:
        return cell
    could_be_thousands = delimiter != ";" and re.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}", cell)
    if re.fullmatch(r"-?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?%?", cell) and not could_be_thousands:
        return cell.replace(",", ".")
    return cell


def is_same_cell(cell: str, wanted: str) -> bool:
    if cell == wanted or (wanted in ("true", "false") and cell.lower() == wanted):
        return True
    if normalize("NFC", cell) == normalize("NFC", wanted):  # systems store accents in two ways
        return True
    try:
        return parse_number(cell) == parse_number(wanted)
    except NoValue:
        return False
