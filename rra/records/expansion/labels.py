"""Find a [[table]]'s table in the paper, and its rows and columns by their labels."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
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


def _short_forms(labels: Labels) -> set[str]:
    """Without outer levels, or with `32` for a level `Grid size = 32`."""
    bare = [each.rpartition("=")[2] if each.count("=") == 1 else each for each in labels]
    return {
        _plain(form(LEVELS.join(levels[start:])))
        for form in (str, _uncited)
        for levels in (labels, bare)
        for start in range(len(labels))
    }


class Axis:
    """The labels of a table's rows, or of its columns."""

    def __init__(self, labels: Iterable[Labels], noun: str) -> None:
        self._noun, self._shown = noun, {each: LEVELS.join(each) for each in dict.fromkeys(labels)}
        self._exact: dict[str, list[Labels]] = {}
        self._near: dict[str, list[Labels]] = {}  # a citation's number moves as a paper is edited
        self._short: dict[str, list[Labels]] = {}
        for each, text in self._shown.items():
            for form in _short_forms(each):
                self._short.setdefault(form, []).append(each)
            self._exact.setdefault(_plain(text), []).append(each)
            self._near.setdefault(_plain(_uncited(text)), []).append(each)

    def _fitting(self, label: str) -> list[Labels]:
        plain = _plain(label)
        return self._exact.get(plain) or self._near.get(plain) or self._short.get(plain, [])

    def find(self, label: str) -> Labels:
        """Nothing is guessed: another row's number would be compared. Raises ValueError."""
        for fault in self.faults([label]):
            raise ValueError(fault)
        return self._fitting(label)[0]

    def faults(self, labels: Iterable[str]) -> Iterator[str]:
        """The labels that it lacks are one fault."""
        lacking = []
        for label in labels:
            if not (found := self._fitting(label)):
                lacking.append(label)
            elif found[1:]:
                yield f"has more than one {self._noun} {label!r}; it has {self._listed(found)}"
        if lacking:
            close = get_close_matches(lacking[0], self._shown.values(), n=1)
            yield (
                f"has no {self._noun} {listed([*map(repr, lacking)])}; "
                + (f"did you mean {close[0]!r}? It" if close and not lacking[1:] else "it")
                + f" has {self._listed(self._shown)}"
            )

    def _listed(self, labels: Iterable[Labels]) -> str:
        return listed([repr(self._shown[each]) for each in labels], _MOST_LISTED)
