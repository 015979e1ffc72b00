"""Follow a file of JSON lines that a build may still be writing."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rra.base import locks
from rra.base.untrusted import LARGEST, UntrustedFolder

_HEAD = 256  # bytes that tell one file of lines from another; they hold a time or a hash


def has_writer(folder: UntrustedFolder, path: str) -> bool:
    """Whether its writer is alive. Never ask this of a file whose lock keeps a build out."""
    with folder.open(path) as file, suppress(OSError):
        return file is not None and locks.is_locked(file)
    return False


def parsed(text: bytes | None) -> dict[str, Any]:
    """Empty for anything but a JSON object."""
    try:
        document = json.loads(text or b"")
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


class Replaced(Exception):
    """A file that only grows is no longer the one that was being read."""


class Lines:
    """Follows a file of JSON lines. One that has no end yet is left for the next time."""

    def __init__(self, folder: UntrustedFolder, path: str) -> None:
        self._folder, self._path = folder, path
        self._offset, self._head = 0, b""

    def new(self) -> Iterator[dict[str, Any]]:
        with self._folder.open(self._path) as file:
            head, size = (file.read(_HEAD), file.seek(0, os.SEEK_END)) if file else (b"", 0)
            if size < self._offset or not head.startswith(self._head[: self._offset]):
                raise Replaced
            if not file:
                return
            self._head = head
            file.seek(self._offset)
            while (line := file.readline(LARGEST)).endswith(b"\n") or len(line) == LARGEST:
                self._offset += len(line)
                if document := parsed(line):
                    yield document
