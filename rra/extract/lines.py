"""A log as a terminal would show it, line by line, with the raw file's line numbers."""

from __future__ import annotations

import codecs
import io
import re
from pathlib import Path
from typing import BinaryIO, Iterator, TextIO

from .numbers import NoValue

LONGEST_LINE = 16 * 2**20
LARGEST_DOCUMENT = 256 * 2**20

_BLOCK = 2**16
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-~]|[@-_])")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
    b"": "utf-8",
}


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("as-latin-1", _as_latin_1)


def as_text(raw: BinaryIO, newline: str = "\n", start: int = 0) -> TextIO:
    """The one way from bytes to text in an artifact, from about the byte `start` on.

    Stored values were read by this rule, so it never guesses: UTF-8, unless a byte-order mark says
    otherwise, and Latin-1 for bytes that are not UTF-8.
    """
    raw.seek(0)
    mark = next(filter(raw.read(4).startswith, _MARKS))
    raw.seek(max(len(mark), start - start % 4))
    errors = "as-latin-1" if _MARKS[mark] == "utf-8" else "replace"
    return io.TextIOWrapper(raw, _MARKS[mark], errors, newline)


def decode(data: bytes) -> str:
    """`as_text`, for bytes in memory."""
    if data.isascii():
        return data.decode()
    return as_text(io.BytesIO(data)).read()


def clean(line: str) -> str:
    """Drop colour codes, and whatever a carriage return or a backspace overwrote."""
    if "\x1b" in line:
        line = _ESCAPE.sub("", line)
    line = line.rstrip("\r\n").rpartition("\r")[2]
    if "\b" in line:
        shown: list[str] = []
        for character in line:
            if character != "\b":
                shown.append(character)
            elif shown:
                shown.pop()
        line = "".join(shown)
    return line


def read_lines(path: Path, *, is_stream: bool, word: str = "") -> Iterator[tuple[int, str]]:
    """Numbered, cleaned lines. In a result file, a lone carriage return ends a line.

    Lines that lack `word` may be left out, which is what makes a very long log quick to search.
    """
    with path.open("rb") as raw:
        yield from lines_in(raw, is_stream=is_stream, word=word)


def lines_in(raw: BinaryIO, *, is_stream: bool, word: str = "") -> Iterator[tuple[int, str]]:
    """`read_lines`, of a file that has just been opened."""
    newline = "\n" if is_stream or b"\n" in raw.read(65536) else "\r"
    with as_text(raw, newline) as text:
        number, line = 0, ""
        while True:
            whole, end, piece = ("" if line else text.read(_BLOCK)).rpartition(newline)
            if end and _may_hold(whole, word):
                yield from enumerate(map(clean, whole.split(newline)), number + 1)
            number += whole.count(newline) + len(end)
            piece += text.readline(LONGEST_LINE - len(piece))
            line += piece
            if len(piece) == LONGEST_LINE and not piece.endswith(newline):
                line = line[line.rfind("\r", 0, -1) + 1 :]  # a progress bar that never ends a line
                if len(line) >= LONGEST_LINE:
                    raise NoValue("too-large", f"line {number + 1} is longer than 16 MiB")
                continue
            if not line:
                return
            number += 1
            yield number, clean(line)
            line = ""


def _may_hold(lines: str, word: str) -> bool:
    """Cleaning can bring a word together, or change a letter that is not ASCII."""
    return word in lines or "\x1b" in lines or "\b" in lines or not word.isascii()


def joined(lines: Iterator[tuple[int, str]]) -> tuple[int, str]:
    """The first line's number and the whole text, for readers that cannot go line by line."""
    first, size, parts = 0, 0, []
    for number, line in lines:
        first = first or number
        size += len(line) + 1
        if size > LARGEST_DOCUMENT:
            raise NoValue("too-large", "more than 256 MiB can only be searched line by line")
        parts.append(line)
    return first, "\n".join(parts)


def last_lines(path: Path, size: int = 65536) -> list[str]:
    """The lines that are not blank among a log's last bytes."""
    try:
        with path.open("rb") as log, as_text(log, start=log.seek(0, 2) - size) as tail:
            text = tail.read(size + 4)
    except OSError:
        return []
    return [line for line in map(clean, text.split("\n")) if line.strip()]
