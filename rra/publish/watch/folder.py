"""Read a build's folder, in which a stranger's run could have left anything."""

import fcntl
import json
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

LARGEST = 256 * 2**20  # bytes of one document or line
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_HEAD = 256  # bytes that tell one file of lines from another; they hold a time or a hash


@dataclass(frozen=True)
class Folder:
    """Follows no link below `root`, opens only plain files, and writes nothing.

    What cannot be read counts as absent: a build makes and removes files all the time.
    """

    root: Path
    prefix: str = ""  # of every path, with its slash

    def within(self, path: str) -> "Folder":
        return Folder(self.root, f"{self.prefix}{path}/")

    def _descend(self, path: str, is_folder: bool, stack: ExitStack) -> int | None:
        """Each name is opened in the folder before it, so none can become a link meanwhile."""
        *folders, last = f"{self.prefix}{path}".split("/")
        if ".." in (*folders, last):
            return None
        with suppress(OSError, ValueError):
            stack.callback(os.close, at := os.open(self.root, os.O_RDONLY | os.O_DIRECTORY))
            for name in (*folders, *[last] * is_folder):
                stack.callback(os.close, at := os.open(name, _FLAGS | os.O_DIRECTORY, dir_fd=at))
            if is_folder:
                return at
            if stat.S_ISREG(
                os.lstat(last, dir_fd=at).st_mode
            ):  # opening would wake a pipe's writer
                stack.callback(os.close, at := os.open(last, _FLAGS, dir_fd=at))
                return at if stat.S_ISREG(os.fstat(at).st_mode) else None
        return None

    @contextmanager
    def opened(self, path: str) -> Iterator[BinaryIO | None]:
        with ExitStack() as stack:
            at = self._descend(path, False, stack)
            yield None if at is None else stack.enter_context(open(at, "rb", closefd=False))

    def names(self, path: str) -> list[str]:
        with ExitStack() as stack, suppress(OSError):
            at = self._descend(path, True, stack)
            return [] if at is None else sorted(os.listdir(at))
        return []

    def has(self, path: str) -> bool:
        with self.opened(path) as file:
            return file is not None

    def read(self, path: str) -> bytes:
        with self.opened(path) as file:
            size = os.fstat(file.fileno()).st_size if file else 0
            return file.read(size) if file and size <= LARGEST else b""

    def tail(self, path: str, most: int) -> tuple[bytes, int]:
        """The last bytes, and the size of the whole."""
        with self.opened(path) as file:
            if not file:
                return b"", 0
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - most))
            return file.read(min(size, most)), size

    def is_held(self, path: str) -> bool:
        """Whether its writer lives. Never ask this of a file whose lock keeps a build out."""
        with self.opened(path) as file, suppress(OSError):
            try:
                if file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


def parsed(text: bytes) -> dict[str, Any]:
    """Empty for anything but a JSON object."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


class Replaced(Exception):
    """A file that only grows is no longer the one that was being read."""


class Lines:
    """Follows a file of JSON lines. One that has no end yet is left for the next time."""

    def __init__(self, folder: Folder, path: str) -> None:
        self._folder, self._path = folder, path
        self._offset, self._head = 0, b""

    def new(self) -> Iterator[dict[str, Any]]:
        with self._folder.opened(self._path) as file:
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
