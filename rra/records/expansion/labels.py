"""Find a [[table]]'s table in the paper, and its rows and columns by their labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from rra.base.units import listed
from rra.records.paper import Paper, Table
from rra.records.shapes import LEVELS

Labels = tuple[str, ...]

_MOST_LISTED = 60


def numbered(tables: Sequence[Table], number: str) -> list[Table]:
    """`3` also names 3a and 3b."""
    wanted = re.escape(re.sub(r"(?i)^\s*table\s*", "", number).strip())
    return [table for table in tables if re.fullmatch(f"(?i:{wanted})[a-z]?", table.number)]


def tables_for(paper: Paper, number: str | None) -> list[Table]:
    """Raises ValueError, with the tables that the paper has."""
    found = list(paper.tables) if number is None else numbered(paper.tables, number)
    if len(found) == 1 or (found and number):
        return found
    known = [f"{table.number} ({' '.join(table.caption.split())[:40]})" for table in paper.tables]
    raise ValueError(
        (f"{paper.name} has no table {number}" if number else f"give its number in {paper.name}")
        + (f"; its tables are {listed(known, _MOST_LISTED)}" if known else "; it has none at all")
    )


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split())


def _uncited(text: str) -> str:
    return re.sub(r"\[[^\]]*\]", "", text)


class Axis:
    """The labels of a table's rows, or of its columns."""

    def __init__(self, labels: Iterable[Labels], noun: str) -> None:
        self._noun, self._shown = noun, {each: LEVELS.join(each) for each in dict.fromkeys(labels)}
        self._exact: dict[str, list[Labels]] = {}
        self._near: dict[str, list[Labels]] = {}  # a citation's number moves as a paper is edited
        for each, text in self._shown.items():
            self._exact.setdefault(_plain(text), []).append(each)
            self._near.setdefault(_plain(_uncited(text)), []).append(each)

    def find(self, label: str) -> Labels:
        """Nothing is guessed: another row's number would be compared. Raises ValueError."""
        found = self._exact.get(_plain(label)) or self._near.get(_plain(label), [])
        if len(found) == 1:
            return found[0]
        known = [self._shown[each] for each in found or self._shown]
        close = [] if found else get_close_matches(label, known, n=1)
        raise ValueError(
            f"has {'more than one' if found else 'no'} {self._noun} {label!r}; "
            + (f"did you mean {close[0]!r}? It" if close else "it")
            + f" has {listed([*map(repr, known)], _MOST_LISTED)}"
        )
