"""Find the few lines that a pattern can match, without trying it on the others."""

from __future__ import annotations

import re
from array import array
from functools import lru_cache
from importlib import import_module
from itertools import groupby
from typing import Iterable, Sequence

FEW = 100  # lines: it is quicker to try them all than to sort out more

_BLOCK = 64  # lines
_MOST_WORDS = 128
_PIECE = re.compile(r"(?=((?:^| )[^ ]+ ?))")  # with the spaces on both sides
# With the Kelvin sign, which `lower` handles, these are all that `re` takes for ASCII letters.
_LIKE_ASCII = str.maketrans("\u0130\u0131\u017f", "iis")


class Sieve:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self._blocks = ["\n".join(lines[at : at + _BLOCK]) for at in range(0, len(lines), _BLOCK)]
        self._found: dict[str, Sequence[int]] = {}

    def holding(self, words: Iterable[str]) -> Sequence[int]:
        """The positions of the lines that hold all these words, in order."""
        lines, wanted = self.lines, [word for word in words if word]
        places: Sequence[int] = range(len(lines))
        # Many tasks share a piece, such as the name of a model, and then it is looked for once.
        pieces = {piece for word in wanted for piece in _PIECE.findall(word) or [word]}
        rarest = ""
        for piece in sorted(pieces, key=len, reverse=True):
            if len(places) > FEW and len(self._with(piece)) <= len(places):
                places, rarest = self._with(piece), piece
        for word in sorted(wanted, key=len, reverse=True):
            places = places if word == rarest else [at for at in places if word in lines[at]]
        return places

    def _with(self, word: str) -> Sequence[int]:
        found = self._found.pop(word, None)
        if found is None:
            starts = [n * _BLOCK for n, block in enumerate(self._blocks) if word in block]
            blocks = (enumerate(self.lines[start : start + _BLOCK], start) for start in starts)
            found = array("L", [at for block in blocks for at, line in block if word in line])
        if len(self._found) == _MOST_WORDS:
            del self._found[next(iter(self._found))]  # the one unused for longest
        self._found[word] = found
        return found


def folded(text: str) -> str:
    return (text if text.isascii() else text.translate(_LIKE_ASCII)).lower()


@lru_cache(maxsize=4096)
def needed_words(pattern: str) -> tuple[str, ...]:
    """What a `folded` line must hold if the pattern matches it. None is part of a group.

    Only `re`'s own parser knows for certain what a pattern means. It is not public, so where it
    is absent or has changed, no word is known and every line is tried.
    """
    try:
        parser = getattr(re, "_parser", None) or import_module("sre_parse")
        parts = [(str(kind), value) for kind, value in parser.parse(pattern)]
        letters = [_plain(chr(value)) if kind == "LITERAL" else "" for kind, value in parts]
    except Exception:
        return ()
    if re.search(r"\(\?<?[=!]", pattern) and not _has_plain_group(parts):
        return ()  # a group inside a lookahead can share its text with the words
    return tuple("".join(word) for is_word, word in groupby(letters, bool) if is_word)


def _has_plain_group(parts: Sequence[tuple[str, object]]) -> bool:
    groups = (value for kind, value in parts if kind == "SUBPATTERN")
    return any(isinstance(group, tuple) and group[0] == 1 for group in groups)


def _plain(letter: str) -> str:
    """Empty for a letter that is not ASCII and has cases, which Unicode pairs in odd ways."""
    return letter.lower() if letter.isascii() or letter.lower() == letter == letter.upper() else ""
