"""What has been read of one run's files, so that its tasks need not each read it again."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any, Callable, Hashable, TypeVar

T = TypeVar("T")

ROOM = 2**24  # bytes of files. Their lines and indexes take several times as much
LARGEST_PARSED = 2**23  # bytes of a JSON or CSV file, whose objects take some twenty times as much

_A_LINE = 64  # bytes that Python adds to each


class Kept:
    """For the tasks of one run that has ended: a later change to a file is not seen.

    A file for which there is no `room` is read again for each task, a block at a time.
    """

    def __init__(self, room: int = ROOM) -> None:
        self._room = room
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def content(self, path: Path) -> bytes | None:
        return self.once(("content", path), lambda: self._take(path))

    def open(self, path: Path) -> io.BytesIO | io.BufferedReader:
        content = self.content(path)
        return path.open("rb") if content is None else io.BytesIO(content)

    def _take(self, path: Path) -> bytes | None:
        if not self._room or path.stat().st_size > self._room:
            return None
        content = path.read_bytes()
        size = len(content) + _A_LINE * max(content.count(b"\n"), content.count(b"\r"))
        if size >= self._room:
            return None
        self._room -= size
        return content
