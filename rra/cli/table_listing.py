"""`rra tables`: a paper's tables as labelled cells."""

from collections.abc import Sequence

from rra.base.errors import RraError
from rra.base.record import StrPath
from rra.paper.reader import read_paper
from rra.records.expansion.labels import numbered
from rra.records.paper import Tables


def tables(source: StrPath, numbers: Sequence[str] = ()) -> tuple[Tables, tuple[str, ...]]:
    """The tables, or those with the given numbers, and what could not be read."""
    paper = read_paper(source)
    known = [table.number for table in paper.tables]
    chosen = set() if numbers else set(known)
    for number in numbers:
        found = {table.number for table in numbered(paper.tables, number)}
        if not found:
            listed = ", ".join(dict.fromkeys(known))
            raise RraError(
                f"{paper.name} has no table {number}.",
                hint=f"Its tables are {listed}." if known else "No table was found in it.",
            )
        chosen |= found
    kept = tuple(table for table in paper.tables if table.number in chosen)
    return Tables(tables=kept), paper.warnings
