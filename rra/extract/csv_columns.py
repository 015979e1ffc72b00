"""Candidates in a CSV column."""

from __future__ import annotations

import csv
import re
from typing import Any, Iterator, Mapping
from unicodedata import normalize

from .numbers import Candidate, NoValue, parse_number
from .source import SearchedFile


def by_column(source: SearchedFile, spec: Mapping[str, Any]) -> Iterator[Candidate]:
    """Cells of one column. The header is the first line that names all the columns asked for."""
    lines, column, where = source.lines(), spec["column"], spec["where"]
    first, header, delimiter = _header(lines, [column, *where])
    rows = csv.reader((line + "\n" for _, line in lines), delimiter=delimiter)
    try:
        for raw in rows:
            row = [cell.strip() for cell in raw]
            if any(a == b and a in (column, *where) for a, b in zip(row, header)):
                header = row  # the header again, or that of another table
                continue
            if not any(row) or column not in header:
                continue
            cells = dict(zip(header, row))
            if delimiter != ",":
                cells = {name: _decimal_point(cell, delimiter) for name, cell in cells.items()}
            if all(is_same_cell(cells.get(name, ""), wanted) for name, wanted in where.items()):
                ragged = len(row) < len(header) or any(row[len(header) :])
                fault = f"the row has {len(row)} cells and the header {len(header)}"
                locator = f"line {first + rows.line_num}, column {column}"
                quote = f"{column}: {cells.get(column, '')} in {delimiter.join(row)[:200]}"
                yield Candidate(cells.get(column, ""), locator, quote, fault if ragged else "")
    except csv.Error as error:
        raise NoValue("unreadable-output", f"the CSV cannot be read: {error}") from None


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
