"""What the context of an agent that drives has been told, so that it is told nothing twice."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from rra.base.files import digest, read_text, write_file

_LISTS = ("Your tools", "Your answer")
_ALWAYS = ("Why you are called", "What is known")
_TOOL = re.compile(r"(?m)^- (\*\*\w+\*\*): .*(?:\n  .*)*")
_FIELD = re.compile(r"(?m)^( +\w+\*?(?: \(.*?\))?): .*")


class Briefed:
    """`path` keeps a hash of each part that was given. Without it, all is given again."""

    def __init__(self, path: Path, *, is_fresh: bool) -> None:
        self._path, self._given = path, set[str]()
        with suppress(OSError):
            self._given = set() if is_fresh else set(read_text(path).split())

    def tell(self, handout: str, again: str) -> str:
        """What is new in it. `again` says how to get the whole."""
        told, spared = [], []
        for title, text in _sections(handout):
            if title in _LISTS:
                told.append(_FIELD.sub(self._once, _TOOL.sub(self._once_a_tool, text)))
            elif self._is_new(text.strip()) or not title or title in _ALWAYS:
                told.append(text)
            else:
                spared.append(title)
        if spared:
            told.append(f"\nAs before: {'; '.join(spared)}. A fresh context gets all with {again}.")
        write_file(self._path, "\n".join(sorted(self._given)))
        return "".join(told).rstrip() + "\n"

    def _is_new(self, text: str) -> bool:
        is_new = (key := digest(text)) not in self._given
        self._given.add(key)
        return is_new

    def _once(self, found: re.Match[str]) -> str:
        return found[0] if self._is_new(found[0]) else found[1]

    def _once_a_tool(self, found: re.Match[str]) -> str:
        return found[0] if self._is_new(found[0]) else f"- {found[1]}"


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """By the parser, since a quoted log may have lines that look like headings."""
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    starts = [t.map[0] for t in tokens if t.map and t.markup == "##" and not t.level]
    for first, last in pairwise([0, *starts, len(lines)]):
        title = lines[first].removeprefix("## ") if first in starts else ""
        yield title, "".join(f"{line}\n" for line in lines[first:last])
