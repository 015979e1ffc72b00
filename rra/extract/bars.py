"""Tell a progress bar's last state from a line that was printed once."""

from __future__ import annotations

import re
from pathlib import Path

from .lines import clean, decode

_BLOCK = 2**16
_TQDM = re.compile(r"(?:\d%\|[^|]*\| *\S+|\d[kMG]?it) \[[\d:]+[<,](?:[^\[\]]|\[[^\[\]]*\])*\]")
_DRAWN = re.compile(r"\d/\d+ +(?:\[[=>.#-]{5,}|[━╸╺]{5,})|[━╸╺]{5,} +\d+[/%]")  # Keras, rich


def is_in_a_bar(path: Path, number: int, token: str, *, is_stream: bool) -> bool:
    """Whether a value on this line of a log is part of a bar, or of a line drawn over its like."""
    raw = _end_of_line(path, number)
    if not is_stream and not raw.endswith("\n"):  # a carriage return may end this file's lines
        return False
    shown = clean(raw)
    bar = _TQDM.search(shown)
    if bar:  # what was printed while it stood follows on the same line
        return token not in shown[bar.end() :]
    states = [clean(state) for state in re.split(r"\r|\x08+|\x1b\[[01]?G", raw)]
    shapes = [_shape(state) for state in states if state.strip()]
    return bool(_DRAWN.search(shown)) or (len(shapes) > 1 and shapes[-1] == shapes[-2])


def _shape(state: str) -> list[str]:
    return re.findall(r"(?<![\d.])[^\W\d]+", state)


def _end_of_line(path: Path, number: int) -> str:
    """A bar's line can be very long, and only its last states matter."""
    line, to_skip = b"", number - 1
    with path.open("rb") as log:
        for block in iter(lambda: log.read(_BLOCK), b""):
            if block.count(b"\n") < to_skip:
                to_skip -= block.count(b"\n")
                continue
            piece, end, _ = block.split(b"\n", to_skip)[-1].partition(b"\n")
            line, to_skip = line[-_BLOCK:] + piece + end, 0
            if end:
                break
    return decode(line)
