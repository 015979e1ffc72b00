"""Unified diffs that give back the exact bytes."""

import difflib
import re
from typing import Literal

from rra.base.files import sha256_bytes
from rra.records.manifest import FileChange

LARGEST_DIFFED = 2**20

_NO_NEWLINE = "\\ No newline at end of file\n"
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def file_change(path: str, before: bytes | None, after: bytes | None) -> FileChange:
    """None stands for a file that is absent."""
    old, new = before or b"", after or b""
    # The stored format's way to keep exact bytes in JSON: Latin-1 has a character for each byte.
    encoding: Literal["utf-8", "latin-1"] = "utf-8"
    try:
        old.decode(), new.decode()
    except UnicodeDecodeError:
        encoding = "latin-1"
    diff = None
    if max(len(old), len(new)) <= LARGEST_DIFFED and b"\0" not in old + new:
        lines = difflib.unified_diff(
            _lines(old.decode(encoding)),
            _lines(new.decode(encoding)),
            "/dev/null" if before is None else f"a/{path}",
            "/dev/null" if after is None else f"b/{path}",
        )
        diff = "".join(line if line.endswith("\n") else f"{line}\n{_NO_NEWLINE}" for line in lines)
    return FileChange(
        path=path,
        before=None if before is None else sha256_bytes(before),
        after=None if after is None else sha256_bytes(after),
        diff=diff,
        encoding=encoding,
    )


def lines_with(sign: str, change: FileChange) -> list[str]:
    """The lines that it adds, for "+", or removes, for "-"."""
    return [line[1:] for line in (change.diff or "").split("\n")[2:] if line.startswith(sign)]


def undo(change: FileChange, after: bytes) -> bytes:
    """The content before the change. Raises ValueError if the diff does not fit `after`."""
    new = _lines(after.decode(change.encoding))
    body: list[str] = []
    for line in _lines(change.diff or "")[2:]:
        if line == _NO_NEWLINE and body:
            body[-1] = body[-1][:-1]
        else:
            body.append(line)
    old: list[str] = []
    done = 0
    for line in body:
        if hunk := _HUNK.match(line):
            start = int(hunk[1]) - (hunk[2] != "0")
            old += new[done:start]
            done = start
            continue
        if not line.startswith("-"):
            if new[done : done + 1] != [line[1:]]:
                raise ValueError(f"line {done + 1} is not what the diff says")
            done += 1
        if not line.startswith("+"):
            old.append(line[1:])
    return "".join(old + new[done:]).encode(change.encoding)
