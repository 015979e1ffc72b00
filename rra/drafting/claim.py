"""A number that the paper reports, and everything that says which number it is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from rra.base.words import Words
from rra.codebase.commands import Command
from rra.drafting.labelled import Labelled
from rra.drafting.labels import Label
from rra.drafting.protocol import in_digits
from rra.drafting.vocabulary import terms
from rra.records.paper import Cell
from rra.records.plan import Statistic

_FILE = re.compile(r"\b\w{2,80}\.[a-z]{2,4}\b")


@dataclass(frozen=True, eq=False)
class Prose:
    """The running text of a paper or a README."""

    sentences: tuple[str, ...] = ()

    @cached_property
    def said(self) -> list[Words]:
        return [terms(in_digits(_FILE.sub(" ", sentence))) for sentence in self.sentences]

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for sentence in self.said for word in sentence)

    @cached_property
    def spelt(self) -> frozenset[str]:
        """As they are written, so that a plural is one."""
        return frozenset(re.findall("[a-z]+", " ".join(self.sentences).lower()))


@dataclass(frozen=True)
class Claim:
    id: str
    location: str
    reported: str
    labels: tuple[Label, ...] = ()  # its row's and column's, then its table's conditions
    metric: frozenset[str] = frozenset()  # empty if it is none that we know
    split: str | None = None
    aggregate: str | None = None  # mean, median, std, best and so on
    explains: frozenset[str] = frozenset()  # the words of its labels, and the method's own names
    beside: frozenset[str] = frozenset()  # the words of all its table's labels
    elsewhere: frozenset[str] = frozenset()  # the words of other tables' conditions
    prose: Prose = field(default_factory=Prose)
    doubts: tuple[str, ...] = ()  # that no output can settle
    table: str = ""
    cell: Cell | None = None
    percent: bool = False
    power: int = 0  # of ten, from a heading such as `MSE (×10^-3)`
    echoes: str | None = None  # an earlier table that has the same labels and conditions
    has_spread: bool = False
    runs: int | None = None
    dataset_name: str | None = None
    metric_name: str | None = None
    shown: tuple[Command, Labelled] | None = None  # where a README shows a command's output

    @property
    def statistic(self) -> Statistic:
        """What is computed over our runs, unless the code computes it itself."""
        of_runs: dict[str | None, Statistic] = {"median": "median", "std": "std", "mean": "mean"}
        of_runs |= {"min": "min", "max": "max"}
        if (self.runs or 1) > 1:
            return of_runs.get(self.aggregate, "mean")
        return of_runs.get(self.aggregate, "mean") if self.has_spread else "single"


def slug(texts: Iterable[str], taken: set[str]) -> str:
    """A name that is new, and is then taken."""
    parts = re.findall(r"[a-z0-9]+(?:\.\d+)?", " ".join(texts).lower())
    stem = "-".join(dict.fromkeys(parts) if len(parts) > 8 else parts)[:60].strip("-.") or "value"
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name
