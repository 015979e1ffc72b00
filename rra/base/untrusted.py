"""Read a folder that came from someone else, or in which someone else's code has run."""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from rra.base.tree import walk

LARGEST = 256 * 2**20  # bytes that are read at once, unless the caller gives another limit

_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


@dataclass(frozen=True)
class UntrustedFolder:
    """Follows no link below `root`, opens only regular files, and writes nothing.

    A link, a pipe, a device and a path that leads outside all count as absent. A file that is
    there and cannot be read raises OSError, since to skip it could hide evidence.
    """

    root: Path
    prefix: str = ""  # of every path, with its slash
    ignore_errors: bool = False  # what cannot be read counts as absent too

    def within(self, path: str) -> "UntrustedFolder":
        return replace(self, prefix=f"{self.prefix}{path}/")

    def is_file(self, path: str) -> bool:
        return self._is(path, stat.S_IFREG)

    def is_folder(self, path: str) -> bool:
        return self._is(path, stat.S_IFDIR)

    def names(self, path: str) -> list[str]:
        if (descriptor := self._descriptor(path, stat.S_IFDIR)) is None:
            return []
        try:
            return sorted(os.listdir(descriptor))
        finally:
            os.close(descriptor)

    def walk(self, path: str, skip: Callable[[str], bool] = lambda _: False) -> list[str]:
        """The files and links at any depth under `path`, relative to it."""
        return sorted(walk(self.root / self.prefix / path, skip)) if self.is_folder(path) else []

    def open(self, path: str) -> AbstractContextManager[BinaryIO | None]:
        if (descriptor := self._descriptor(path, stat.S_IFREG)) is None:
            return nullcontext()
        name = f"{self.root}/{self.prefix}{path}"  # only a label: it is not opened again
        return open(name, "rb", opener=lambda *_: descriptor)

    def read(self, path: str, most: int = LARGEST) -> bytes | None:
        """None if it is absent, or larger than `most` bytes."""
        with self.open(path) as file:
            size = os.fstat(file.fileno()).st_size if file else 0
            return file.read(size) if file and size <= most else None

    def tail(self, path: str, most: int) -> tuple[bytes, int]:
        """The last bytes, and the size of the whole."""
        with self.open(path) as file:
            if not file:
                return b"", 0
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - most))
            return file.read(min(size, most)), size

    def _is(self, path: str, kind: int) -> bool:
        if (descriptor := self._descriptor(path, kind)) is not None:
            os.close(descriptor)
        return descriptor is not None

    def _descriptor(self, path: str, kind: int) -> int | None:
        """The caller closes it."""
        opened: list[int] = []
        try:
            return opened.pop() if self._descend(self.prefix + path, kind, opened) else None
        except UnicodeEncodeError:  # no file can have that name
            return None
        except OSError as error:
            if error.errno not in _ABSENT and not self.ignore_errors:
                error.filename = f"{self.root}/{self.prefix}{path}"
                raise
            return None
        finally:
            for descriptor in opened:
                os.close(descriptor)

    def _descend(self, path: str, kind: int, opened: list[int]) -> bool:
        """Each name is opened in the folder before it, so none can become a link meanwhile."""
        *folders, last = names = path.split("/")
        if not names[0] or ".." in names or "\0" in path:
            return False
        opened.append(os.open(self.root, os.O_RDONLY | os.O_DIRECTORY))
        for name in filter(None, folders):
            opened.append(os.open(name, _FLAGS | os.O_DIRECTORY, dir_fd=opened[-1]))
        if stat.S_IFMT(os.lstat(last, dir_fd=opened[-1]).st_mode) != kind:
            return False  # opening a pipe wakes its writer
        opened.append(os.open(last, _FLAGS, dir_fd=opened[-1]))
        return stat.S_IFMT(os.fstat(opened[-1]).st_mode) == kind
