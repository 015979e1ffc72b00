"""A log or a result file, cut to the part in which a task looks."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterator, NamedTuple

from .lines import read_lines
from .numbers import NoValue


class SearchedFile(NamedTuple):
    path: Path
    is_stream: bool
    stop: str | None = None
    after: str | None = None

    def lines(self, word: str = "") -> Iterator[tuple[int, str]]:
        """As `read_lines`: those that lack `word` may be left out."""
        stop = self.stop if self.is_stream else None
        word = "" if stop or self.after else word
        lines = read_lines(self.path, is_stream=self.is_stream, word=word)
        if stop:
            lines = _until(lines, stop)
        return _after(lines, self.after) if self.after else lines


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
