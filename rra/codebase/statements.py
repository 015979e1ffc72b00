"""Where a word stands in code of any language, also in a piece of code that would not parse."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.lexers.matlab import MatlabLexer
from pygments.lexers.special import TextLexer
from pygments.token import Comment, String
from pygments.util import ClassNotFound

_PROSE = (".md", ".rst", ".tex", ".bib", ".Rd", ".cff")
_WOVEN = (".Rmd", ".rmd", ".qmd")
_CHUNK = re.compile(r"(?ms)^```+ *\{.*?$(.*?)^```")
_STRING = re.compile(r"(?s:\"\"\".*?\"\"\"|'''.*?''')|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'")
_BRACES_HOLD_VALUES = (".py", ".ipynb", ".json", ".jsonl", ".yaml", ".yml", ".toml")


def code_in(path: str, text: str) -> str:
    """Without comments, docstrings, prose, and what a notebook has besides its code."""
    if path.endswith(_PROSE):
        return ""
    if path.endswith(".ipynb"):
        path, text = "cells.py", _cells(text)
    elif path.endswith(_WOVEN):
        path, text = "chunks.R", "\n".join(_CHUNK.findall(text)) or text
    if not (lexer := lexer_for(path)):
        return re.sub(r"(?m)(?:^|\s)#.*", "", text)
    return "".join(
        "\n" * value.count("\n") if is_remark(kind) else value
        for kind, value in lexer.get_tokens(text)
    )


def lexer_for(path: str) -> Lexer | None:
    try:
        lexer = MatlabLexer() if path.endswith(".m") else get_lexer_for_filename(path)
    except ClassNotFound:
        return None
    return None if isinstance(lexer, TextLexer) else lexer


def is_remark(kind: Any) -> bool:
    is_directive = kind in Comment.Preproc or kind in Comment.PreprocFile
    return kind in String.Doc or (kind in Comment and not is_directive)


def _cells(text: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        cells = json.loads(text)["cells"]
        return "\n".join("".join(each["source"]) for each in cells if each["cell_type"] == "code")
    lines = (re.sub(r'^\s*"(.*?)(?:\\n)?",?$', r"\1", line) for line in text.split("\n"))
    return "\n".join(lines).replace('\\"', '"').replace("\\n", "\n")


@dataclass
class Part:
    """A statement, or what stands between two commas within brackets."""

    start: int
    outer: "Part | None" = None
    opener: int = 0  # where the call or the bracket that holds it starts
    call: str = ""  # the last name of the function, or `[` for an index
    previous: "Part | None" = None
    end: int = 0
    closer: int = 0

    def outwards(self) -> Iterator["Part"]:
        part: Part | None = self
        while part:
            yield part
            part = part.outer


class Statements:
    def __init__(self, path: str, code: str) -> None:
        self.code = code
        self.bare = _STRING.sub(lambda found: '"' * len(found[0]), code)  # each string is quotes
        self._starts, self._parts = [0], [Part(0)]
        brackets = "()[]{}" if path.endswith(_BRACES_HOLD_VALUES) else "()[]"
        for mark in re.finditer(r"[()\[\]{},;]|(?<!\\)\n", self.bare):
            self._take(mark[0], mark.start(), mark[0] in brackets)
        for part in self._parts[-1].outwards():
            part.end = part.closer = len(code)

    def _take(self, mark: str, at: int, is_bracket: bool) -> None:
        part = self._parts[-1]
        if is_bracket and mark in "([{":
            before = re.search(r"[\w.]*[)\]\"]?\Z", self.bare[max(at - 60, part.start) : at])
            name = before[0] if before and mark != "{" else ""
            call = "[" if name and mark == "[" else name.rpartition(".")[2]
            new = Part(at + 1, part, at - len(name), call)
        elif is_bracket and part.outer:
            part.end, new = at, part.outer
            each: Part | None = part
            while each:
                each.closer, each = at + 1, each.previous
        elif mark == "," and part.outer:
            part.end, new = at, Part(at + 1, part.outer, part.opener, part.call, part)
        elif mark != "," and not part.outer:
            part.end, new = at, Part(at + 1)
        else:
            return
        self._starts.append(at + 1)
        self._parts.append(new)

    def part_at(self, position: int) -> Part:
        return self._parts[bisect_right(self._starts, position) - 1]

    def is_quoted(self, position: int) -> bool:
        return self.bare[position] == '"'
