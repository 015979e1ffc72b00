"""Tell a progress bar's last state from a line that was printed once."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Iterable, Iterator, Mapping

from .kept import Kept
from .lines import clean, decode

_BLOCK = 2**16
_TQDM = re.compile(r"(?:\d%\|[^|]*\| *\S+|\d[kMG]?it) \[[\d:]+[<,](?:[^\[\]]|\[[^\[\]]*\])*\]")
_REDRAWS = re.compile(r"\r|\x08+|\x1b\[[01]?G")
_DRAWN = re.compile(r"\d/\d+ +(?:\[[=>.#-]{5,}|[━╸╺]{5,})|[━╸╺]{5,} +\d+[/%]")  # Keras, rich


def first_bar(path: Path, tokens: Mapping[int, str], kept: Kept, *, is_stream: bool) -> int | None:
    """The first of these lines whose value is part of a bar, or of a line drawn over its like."""
    if (content := kept.content(path)) is None:
        ends = _ends_of_lines(path, tokens)
    else:
        lines = kept.once(("raw lines", path), io.BytesIO(content).readlines)
        ends = ((n, _end_of(b"".join(lines[n - 1 : n]))) for n in sorted(tokens))
    return next((n for n, raw in ends if _is_in_a_bar(raw, tokens[n], is_stream)), None)


def _is_in_a_bar(raw: str, token: str, is_stream: bool) -> bool:
    if not is_stream and not raw.endswith("\n"):  # a carriage return may end this file's lines
        return False
    shown = clean(raw)
    bar = _TQDM.search(shown)
    if bar:  # what was printed while it stood follows on the same line
        return token not in shown[bar.end() :]
    if not _REDRAWS.search(raw):
        return bool(_DRAWN.search(shown))
    states = [clean(state) for state in _REDRAWS.split(raw)]
    shapes = [_shape(state) for state in states if state.strip()]
    return bool(_DRAWN.search(shown)) or (len(shapes) > 1 and shapes[-1] == shapes[-2])


def _shape(state: str) -> list[str]:
    return re.findall(r"(?<![\d.])[^\W\d]+", state)


def _end_of(line: bytes) -> str:
    """Its last two blocks, as `_ends_of_lines` gives them."""
    return decode(line[max(0, (len(line) - 1) // _BLOCK - 1) * _BLOCK :])


def _ends_of_lines(path: Path, numbers: Iterable[int]) -> Iterator[tuple[int, str]]:
    """A bar's line can be very long, and only its last states matter."""
    with path.open("rb") as log:
        at = 1
        for number in sorted(numbers):
            while number - at > _BLOCK and (block := log.read(_BLOCK)):
                at += block.count(b"\n")
            line = b""
            while at <= number and (piece := log.readline(_BLOCK)):
                line = line[-_BLOCK:] + piece if at == number else b""
                at += piece.endswith(b"\n")
            yield number, decode(line)
