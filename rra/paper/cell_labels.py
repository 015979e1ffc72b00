"""Give every entry of a table's body its row and column labels, whatever form it came from."""

import re
from collections.abc import Iterator

from rra.paper.celltext import NAMED
from rra.paper.grid import Entry, Grid
from rra.paper.headers import BodyRow, body_rows
from rra.paper.sheet import Sheet
from rra.paper.stubs import blocks, label_columns, row_labels
from rra.records.paper import Cell

_PAIR = re.compile(r" ?[/|] ?")


def label_grid(grid: Grid) -> tuple[tuple[Cell, ...], tuple[str, ...]]:
    """The cells, row by row, and the headings over the row labels."""
    sheet = Sheet(grid)
    body = body_rows(sheet)
    if not body:
        return (), ()
    cells: list[Cell] = []
    stubs = []
    for block in blocks(sheet, body):
        stub = label_columns(sheet, body, block)
        stubs.append(stub)
        for row, labels in zip(body, row_labels(sheet, body, block, stub), strict=True):
            entries = (sheet.at(row.row, column) for column in block[len(stub) :])
            for entry in dict.fromkeys(each for each in entries if each):
                if entry.column >= stub.stop:
                    cells += _cells(sheet, entry, tuple(labels), _column_labels(row, entry))
    headings = (body[0].headings[column] for column in stubs[0])
    corner = (
        " ".join(each.text for each in heading if each.column + each.columns <= stubs[0].stop)
        for heading in headings
    )
    return tuple(cells), tuple(dict.fromkeys(filter(None, corner)))


def _column_labels(row: BodyRow, entry: Entry) -> tuple[str, ...]:
    """An entry that spans columns has the headings that they share, or else those of them all."""
    first, *others = row.headings[entry.column : entry.column + entry.columns]
    shared = [each for each in first if all(each in other for other in others)]
    if not shared and others:
        names = dict.fromkeys(heading[-1].text for heading in (first, *others) if heading)
        return (", ".join(names),) if names else ()
    return tuple(dict.fromkeys(each.text for each in shared))


def _cells(
    sheet: Sheet, entry: Entry, row: tuple[str, ...], column: tuple[str, ...]
) -> Iterator[Cell]:
    for text, labels in _parts(sheet, entry.text, column):
        content = sheet.read(text)
        yield Cell(
            row=row,
            column=labels,
            text=text,
            value=content.value,
            spread=content.spread,
            printed=content.printed,
            percent=content.percent,
            bold=entry.bold,
        )


def _parts(sheet: Sheet, text: str, column: tuple[str, ...]) -> list[tuple[str, tuple[str, ...]]]:
    """`81.0 / 79.2` is two cells where a heading such as `Acc / F1` says what each is, and
    `Acc: 81.0` brings its own last heading."""
    if (named := NAMED.fullmatch(text)) and sheet.read(named[2]).kind == "number":
        return [(named[2], (*column, named[1]))]
    parts = _PAIR.split(text)
    kinds = {sheet.read(part).kind for part in parts}
    if len(parts) > 1 and all(parts) and "number" in kinds and kinds <= {"number", "gap"}:
        for index in reversed(range(len(column))):
            names = _alternatives(column[index])
            if len(names) == len(parts):
                return [
                    (part, (*column[:index], name, *column[index + 1 :]))
                    for part, name in zip(parts, names, strict=True)
                ]
    return [(text, column)]


def _alternatives(heading: str) -> list[str]:
    """`Error (val/test)` names `Error (val)` and `Error (test)`."""
    found = (
        re.search(r"(?<=\()[^()]*[/|][^()]*(?=\))", heading)
        or re.search(r".+ [/|] .+", heading)
        or re.search(r"[^\s/|]+(?:[/|][^\s/|]+)+", heading)
    )
    if not found:
        return []
    before, after = heading[: found.start()], heading[found.end() :]
    return [f"{before}{name}{after}" for name in _PAIR.split(found[0])]
