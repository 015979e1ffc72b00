"""A number in a paper's prose that is not the one in the table that it cites or restates.

A sentence counts only if each of its words is the table's, the title's or a neutral one. Any other
word could make it speak of something else: a gain, a bound, another setting.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rra.base.units import listed
from rra.base.words import METRICS, SPLITS, words
from rra.checks.alignment.settings.sentences import Sentence, sentences_of
from rra.records.checked import finding
from rra.records.paper import Cell, Paper, Table
from rra.records.printed import parse_printed
from rra.records.results import Finding, Printed

_NEUTRAL = frozenset(
    words(
        "a an the of on for in at is and with as that which it its we our see here this paper "
        "show shows shown report reports reported propose present introduce method model approach "
        "reach reaches reached reaching achieve achieves achieved achieving obtain obtains "
        "obtained obtaining attain attains attained attaining get gets has have yield yields give "
        "gives score scores scored result results performance set dataset benchmark respectively "
        "was were are be can seen listed task experiments final overall mean new against versus "
        "vs while whereas compared"
    )
)
# A round percentage is said loosely.
_VALUE = re.compile(
    r"(?<![\w.,−–-])(\d{1,20}\.\d{1,20}|\d?[1-46-9](?= ?%))(?![\w–-]|\.\d)"
    r"(?: ?%)?(?: ?± ?\d*\.?\d+)?"
)
_PHRASES = re.compile(r"(?i)\b(?:compared to|according to|state[- ]of[- ]the[- ]art)\b")
_BOUND = re.compile(r"[<>≤≥≈~∼+×]")
_CITED = re.compile(r"(?i)\btab(?:le|\.) ?([A-Z]?\.?\d+(?:\.\d+)?[a-z]?|[IVX]+)\b")
# What follows one of these compares the value, and does not say which it is.
_COMPARISON = re.compile(
    r"(?i)[,;] (?:and |which |thus )?(?:out(?:perform|do)|surpass|exceed|beat|improv|compared|"
    r"against|versus|vs\b|while|whereas|a new state)"
)
_ASIDE = re.compile(r"\[[^\]]*\]|\([^)]*\b(?:19|20)\d\d[^)]*\)")  # a citation
_SUMMARY = re.compile(r"(?i)abstract|introduction|conclu|summary")


@lru_cache(maxsize=2**14)
def _words(*labels: str) -> frozenset[str]:
    return frozenset(word for label in labels for word in words(_ASIDE.sub(" ", label)))


def _is_named(labels: tuple[str, ...], said: frozenset[str]) -> bool:
    own = _words(*labels)
    is_ours = "ours" in own and not said.isdisjoint(("ours", "we"))
    return is_ours or (bool(own - _NEUTRAL) and own - _NEUTRAL <= said)


@dataclass(frozen=True)
class _Entry:
    table: Table
    cell: Cell
    printed: Printed
    is_only_column: bool

    @cached_property
    def labels(self) -> frozenset[str]:
        return _words(*self.cell.row, *self.cell.column) - _NEUTRAL

    @cached_property
    def about(self) -> frozenset[str]:
        """Later sentences of a caption tell of other things too."""
        caption = re.split(r"\.\s", self.table.caption)[0]
        return _words(caption, *self.table.stub) | self.labels

    def is_named(self, said: frozenset[str]) -> bool:
        is_plain = self.is_only_column and _words(*self.cell.column) <= METRICS | SPLITS | _NEUTRAL
        return _is_named(self.cell.row, said) and (is_plain or _is_named(self.cell.column, said))

    def agrees(self, stated: Printed) -> bool:
        """Rounded or cut off, and as a fraction or in percent."""
        value, half = self.printed.value, self.printed.precision
        return any(
            abs(stated.value - value * scale) < 1.999 * max(stated.precision, half * scale)
            for scale in (1, 100, 0.01)
        )

    def __str__(self) -> str:
        place = ", ".join(" / ".join(each) for each in (self.cell.row, self.cell.column) if each)
        table = "a table" if self.table.number[0] == "u" else f"Table {self.table.number}"
        return f"{table} has {self.cell.printed} ({place}; {self.table.place})"


def _entries(paper: Paper) -> Iterator[_Entry]:
    for table in paper.tables:
        cells = [cell for cell in table.cells if cell.printed]
        is_only = len({cell.column for cell in cells}) == 1
        for cell in cells:
            with suppress(ValueError):
                yield _Entry(table, cell, parse_printed(cell.printed or ""), is_only)


def _restated(paper: Paper, sentence: Sentence, text: str, entries: list[_Entry]) -> list[_Entry]:
    """The cells that this text surely speaks of."""
    cited = {number.lower() for number in _CITED.findall(text)}
    said = _words(_PHRASES.sub(" ", _VALUE.sub(" ", _CITED.sub(" ", text))))
    if any(_BOUND.search(text[max(n.start() - 2, 0) : n.end() + 1]) for n in _numbers(text)):
        return []
    is_summary = not sentence.titles or _SUMMARY.search(sentence.titles[0])
    if not cited and (sentence.is_aside(0) or (sentence.earlier and not is_summary)):
        return []  # what came before may have changed the setting
    among = (each for each in entries if not cited or each.table.number.lower() in cited)
    named = [each for each in among if each.is_named(said)]
    if not said <= _NEUTRAL.union(_words(paper.title or ""), *(each.about for each in named)):
        return []

    def is_this_table(entry: _Entry) -> bool:
        """A method and a metric alone could be those of a result that is in no table."""
        row, plain = _words(*entry.cell.row), _NEUTRAL | METRICS | SPLITS
        rest = entry.about - row - plain
        return not rest or not said.isdisjoint(rest)

    return named if cited or len(paper.tables) == 1 or any(map(is_this_table, named)) else []


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _numbers(text: str) -> list[re.Match[str]]:
    """Neither a table's own number, a citation's, an interval nor a spread."""
    blank = _ASIDE.sub(_blank, _CITED.sub(_blank, text))
    return list(_VALUE.finditer(blank))


def _wrong(
    numbers: list[re.Match[str]], named: list[_Entry], entries: list[_Entry]
) -> Iterator[tuple[re.Match[str], list[_Entry]]]:
    """Each with the cells that it may stand for."""
    stated = {number: parse_printed(number[1]) for number in numbers}
    others = [each for each in named if not any(map(each.agrees, stated.values()))]
    # A variant of the method counts too: an abstract may give the best under the plain name.
    labels = {each.labels for each in named}
    related = [each for each in entries if any(own <= each.about for own in labels)]
    for number, value in stated.items():
        is_label = any(words(number[1])[0] in each.about for each in named)
        if others and not is_label and not any(each.agrees(value) for each in related):
            yield number, others


def disagreements(paper: Paper, path_of: Callable[[str], str | None]) -> Iterator[Finding]:
    """`path_of` gives the path in the code of one of the paper's files, if it lies there."""
    entries = list(_entries(paper))
    for sentence in sentences_of(paper) if entries else ():
        for text in dict.fromkeys([sentence.text, _COMPARISON.split(sentence.text)[0]]):
            numbers = _numbers(text)
            if numbers and len(numbers) <= len(named := _restated(paper, sentence, text, entries)):
                break
        else:
            continue
        for number, cells in _wrong(numbers, named, entries):
            place = sentence.place_of(number.start())
            path = path_of(place.file)
            message = (
                f"The text gives {number[1]}, but {listed(list(map(str, cells)), 3)}. "
                f"{place}: “{sentence.quote(number.start())}”"
            )
            line = place.line if path else None
            fix = "Correct the one that is stale, or take both from `rra export --to latex`."
            yield finding("text-disagrees", "warning", path, line, message, fix)
