"""A log or a result file, cut to the part in which a task looks."""

from __future__ import annotations

import re
from bisect import bisect_right
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence, TypeVar

from .kept import LARGEST_PARSED, Kept
from .lines import joined, lines_in
from .numbers import NoValue
from .sieve import FEW, Sieve, folded, needed_words

T = TypeVar("T")
View = Callable[[str], str]


class SearchedFile(NamedTuple):
    """If it is `kept`, lines that cannot matter are passed over. That never changes a result."""

    path: Path
    is_stream: bool
    stop: str | None
    after: str | None
    kept: Kept

    @property
    def may_stay_parsed(self) -> bool:
        content = self.kept.content(self.path)
        return content is not None and len(content) <= LARGEST_PARSED

    def once(self, name: object, make: Callable[[], T]) -> T:
        """For what follows from the whole file, whatever the anchor."""
        return self.kept.once((name, self.path, self.is_stream, self.stop), make)

    def lines(
        self, word: str = "", words: Sequence[str] = (), view: View = folded
    ) -> Iterator[tuple[int, str]]:
        """A line may be left out if it lacks `word`, or its `view` lacks one of the `words`."""
        if self.kept.content(self.path) is None:
            lines = self._read("" if self.after else word)
            return _after(lines, self.after) if self.after else lines
        return self._sieved(word, words, view)

    def lines_below(self, number: int) -> Iterator[str]:
        """Of a file that is kept."""
        return iter(self._all().lines[number:])

    def joined(self) -> tuple[int, str]:
        if self.after or self.kept.content(self.path) is None:
            return joined(self.lines())
        return self.once("joined", lambda: joined(self.lines()))

    def _read(self, word: str = "") -> Iterator[tuple[int, str]]:
        stop = self.stop if self.is_stream else None
        with self.kept.open(self.path) as raw:
            lines = lines_in(raw, is_stream=self.is_stream, word="" if stop else word)
            yield from _until(lines, stop) if stop else lines

    def _all(self) -> Sieve:
        return self.once("lines", lambda: Sieve([line for _, line in self._read()]))

    def _holding(self, word: str, words: Sequence[str], view: View) -> Sequence[int]:
        places = self._all().holding([word])
        if len(places) <= FEW or not words:
            return places
        return self.once(view, lambda: Sieve([*map(view, self._all().lines)])).holding(words)

    def _sieved(self, word: str, words: Sequence[str], view: View) -> Iterator[tuple[int, str]]:
        lines, places, start = self._all().lines, self._holding(word, words, view), 0
        if self.after:
            number, line = self._anchor(self.after)
            yield number, line
            start = bisect_right(places, number - 1)
        for at in places[start:]:
            yield at + 1, lines[at]

    def _anchor(self, anchor: str) -> tuple[int, str]:
        def find() -> tuple[int, str]:
            lines, as_pattern = self._all().lines, self._holding("", needed_words(anchor), folded)
            places = sorted({*self._all().holding([anchor]), *as_pattern})
            return next(_after(((at + 1, lines[at]) for at in places), anchor))

        return self.once(("anchor", anchor), find)


def _until(lines: Iterator[tuple[int, str]], stop: str) -> Iterator[tuple[int, str]]:
    """What a loop prints between its stop line and its end depends on the clock, so it is cut."""
    compiled = re.compile(stop)
    for number, line in lines:
        yield number, line
        if compiled.search(line):
            return


def _after(lines: Iterator[tuple[int, str]], anchor: str) -> Iterator[tuple[int, str]]:
    """From the anchor's first occurrence on. The anchor is plain text or a pattern."""
    literal = re.compile(re.escape(anchor))
    try:
        pattern = re.compile(anchor)
    except (re.error, OverflowError, RecursionError):
        pattern = literal
    for number, line in lines:
        found = literal.search(line) or pattern.search(line)
        if found:
            yield number, line[found.start() :]
            yield from lines
            return
    raise NoValue("no-match", f"the anchor {anchor!r} does not occur")
