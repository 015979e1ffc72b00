"""A table's labelled cells, put back into rows and columns to be shown."""

from dataclasses import dataclass

from rra.records.paper import Cell, Table

Labels = tuple[str, ...]


@dataclass(frozen=True)
class Part:
    """Rows that share their columns."""

    columns: tuple[Labels, ...]
    rows: tuple[tuple[Labels, tuple[Cell | None, ...]], ...]


def arranged(table: Table) -> list[Part]:
    """A row that shares no column with those above starts a new part."""
    rows: list[list[Cell]] = []
    for cell in table.cells:
        is_new = not rows or rows[-1][0].row != cell.row
        if is_new or (cell.column and cell.column == rows[-1][0].column != rows[-1][-1].column):
            rows.append([])
        rows[-1].append(cell)
    parts: list[list[list[Cell]]] = []
    seen: set[Labels] = set()
    for row in rows:
        columns = {cell.column for cell in row}
        if not parts or (len(columns) > 1 and len(columns & seen) <= len(columns) // 4):
            parts.append([])
            seen = set()
        parts[-1].append(row)
        seen |= columns
    return [_part(each) for each in parts]


def _part(rows: list[list[Cell]]) -> Part:
    keyed = [
        {
            (cell.column, sum(each.column == cell.column for each in row[:at])): cell
            for at, cell in enumerate(row)
        }
        for row in rows
    ]
    columns = dict.fromkeys(key for row in sorted(keyed, key=len, reverse=True) for key in row)
    return Part(
        tuple(labels for labels, _ in columns),
        tuple(
            (row[0].row, tuple(map(cells.get, columns)))
            for row, cells in zip(rows, keyed, strict=True)
        ),
    )
