"""The scratch copy of src/ that one run works in, so that no run can affect another."""

from __future__ import annotations

import errno
import fcntl
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from extract import find_paths

# If it cannot be written, a larger file is linked and not copied, and so is the bulk of a tree that
# is 16 times as large. RRA_COPY_LIMIT raises this, for code that rewrites such a file in place.
COPY_LIMIT = 16 * 2**20


class ScratchError(Exception):
    pass


def _walk(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything in a tree by its relative path, each folder first. Links are not followed."""
    pending = [""] if root.is_dir() else []
    while pending:
        prefix = pending.pop()
        with suppress(PermissionError), os.scandir(root / prefix) as entries:
            for entry in entries:
                if entry.name in ("__pycache__", ".git") and entry.is_dir():
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                yield prefix + entry.name, entry


def plain_files(root: Path) -> Iterator[str]:
    return (name for name, entry in _walk(root) if entry.is_file(follow_symlinks=False))


def _stamp(path: str | Path) -> tuple[int, int, int]:
    status = os.lstat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _can_write(path: str) -> bool:
    """By trying, since a sandbox can forbid what the file's mode allows."""
    try:
        os.close(os.open(path, os.O_WRONLY))
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)
    return True


def _cloned(source: str, target: str) -> bool:
    """A copy that takes no time or space, where the file system can make one (FICLONE)."""
    with suppress(OSError), open(source, "rb") as old, open(target, "wb") as new:
        fcntl.ioctl(new.fileno(), 0x40049409, old.fileno())
        return True
    return False


def _kind(name: str) -> tuple[str, str]:
    """Files with the same top folder and the same suffix are of one kind."""
    return name[: name.find("/") + 1], os.path.splitext(name)[1]


def _bulk(sizes: dict[str, int], limit: int) -> set[tuple[str, str]]:
    """The kinds that there is no room to copy. The lightest go first, and code is light."""
    totals: Counter[tuple[str, str]] = Counter()
    for name, size in sizes.items():
        totals[_kind(name)] += size if size <= limit else 0
    kinds = sorted(totals, key=lambda kind: (totals[kind], kind))
    copied = accumulate(totals[kind] for kind in kinds)
    return {kind for kind, total in zip(kinds, copied) if total > 16 * limit}


class Scratch:
    """`changes` is where altered files show: an overlay's upper folder, else the copy itself."""

    def __init__(self, root: Path, limit: int, changes: Path | None = None) -> None:
        self.root = root.resolve()
        self._limit = limit
        self._changes = changes or self.root
        self._before: dict[str, tuple[int, int, int]] = {}

    def add_tree(self, origin: Path, under: str = "") -> None:
        origin, top = origin.resolve(), self.root / under
        if not origin.is_dir():
            return
        top.mkdir(parents=True, exist_ok=True)
        sizes = {}
        for name, entry in _walk(origin):
            if entry.is_dir(follow_symlinks=False):
                (top / name).mkdir(exist_ok=True)
            elif not entry.is_symlink():
                sizes[name] = entry.stat().st_size
            else:
                self._delete(top / name)
                (top / name).symlink_to(os.readlink(entry))
        bulk = _bulk(sizes, self._limit)
        for name, size in sizes.items():
            is_heavy = size > self._limit or _kind(name) in bulk
            self._add(f"{origin}/{name}", f"{top}/{name}", is_heavy=is_heavy)

    def add_data(self, origin: Path, name: str) -> None:
        if origin.is_dir():  # file by file: a walk from above would not enter a linked folder
            self.add_tree(origin, name)
            return
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        is_heavy = origin.stat().st_size > self._limit
        self._add(str(origin.resolve()), str(self.root / name), is_heavy=is_heavy)

    def _add(self, source: str, target: str, *, is_heavy: bool) -> None:
        if os.path.lexists(target):
            self._delete(Path(target))
        if is_heavy and not _can_write(source):
            os.symlink(source, target)
            return
        if not (is_heavy and _cloned(source, target)):
            shutil.copyfile(source, target)
        status = os.stat(source)
        os.chmod(target, status.st_mode & 0o777 | 0o200)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))

    def remove(self, pattern: str) -> list[str]:
        found = [path for path in find_paths(self.root, pattern) if self._holds(path)]
        for path in found:
            self._delete(path)
        return [os.path.relpath(path, self.root) for path in found]

    def clear_output(self, pattern: str) -> list[str]:
        """Remove what the run must make itself, and leave the folder that it goes in."""
        folders = [path for path in find_paths(self.root, pattern) if path.is_dir()]
        removed = self.remove(pattern)
        target = self.root / pattern
        wanted = target if pattern.endswith("/") else target.parent
        while any(character in os.path.relpath(wanted, self.root) for character in "*?["):
            wanted = wanted.parent
        for folder in [*folders, wanted]:
            # MLflow makes its default experiment only together with its folder.
            if self._holds(folder) and "mlruns" not in folder.relative_to(self.root).parts:
                folder.mkdir(parents=True, exist_ok=True)
        return removed

    def mark(self) -> None:
        """Whatever differs from now on is the run's own work."""
        self._before = dict(self._stamps())

    def _stamps(self) -> Iterator[tuple[str, tuple[int, int, int]]]:
        return ((name, _stamp(f"{self._changes}/{name}")) for name in plain_files(self._changes))

    def collect(self, kept: Path, patterns: list[str]) -> None:
        """Move what the run wrote to `kept`."""
        written = {name for name, stamp in self._stamps() if stamp != self._before.get(name)}
        for pattern in patterns:  # an output may be reached through a link, as `latest.json` is
            for path in find_paths(self.root, pattern):
                name = os.path.relpath(path, self.root)
                if name not in written and os.path.relpath(path.resolve(), self.root) in written:
                    (kept / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, kept / name)
        for name in written:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(str(self.root / name), str(kept / name))

    def _holds(self, path: Path) -> bool:
        parent = path.parent.resolve()
        return parent == self.root or self.root in parent.parents

    @staticmethod
    def _delete(path: Path) -> None:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            path.unlink()
