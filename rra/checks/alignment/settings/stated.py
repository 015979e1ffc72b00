"""One statement of a setting."""

import re
from dataclasses import dataclass

from rra.records.paper import Place

Groups = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Mention:
    """A value in a sentence, before its scope is known."""

    name: str
    values: tuple[float, ...]
    start: int  # of the value
    end: int  # of the value, or of the noun after it
    search: bool = False
    bound: bool = False


@dataclass(frozen=True)
class Stated:
    name: str  # such as "learning rate"
    values: tuple[float, ...]  # several in a list or a search; True for a technique that is used
    quote: str  # the paper's words
    place: Place
    groups: Groups = ()  # what it is said of: "GCN on Cora and Pubmed" is two groups
    context: Groups = ()  # what its paragraph or section is about
    search: bool = False  # a grid or a range that was tried
    others: bool = False  # said of a baseline, or of other people's work
    aside: bool = False  # said of an ablation, an example or a later stage
    bound: bool = False  # "up to", "at most", "about"
    table: str = ""  # for a table's cell: the table, the row and the column

    @property
    def value(self) -> float:
        return self.values[0]

    @property
    def scope(self) -> tuple[str, ...]:
        """The datasets, methods and parts that it is said of. Empty if it is said in general."""
        return tuple(label for group in self.groups or self.context for label in group)

    @property
    def is_first_person(self) -> bool:
        """Whether the authors say it of themselves, or list it in a table."""
        return bool(self.table or re.search(r"(?i)\b(?:we|our|is set|was set)\b", self.quote))

    @property
    def is_own(self) -> bool:
        """Whether it is what the authors' main experiments used."""
        return not (self.search or self.others or self.aside)
