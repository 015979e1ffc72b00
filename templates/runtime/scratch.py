"""The scratch copy of src/ that one run works in, so that no run can affect another."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from extract import find_paths

# Larger files are linked, not copied. Raise this if the code rewrites such a file in place.
COPY_LIMIT = int(os.environ.get("RRA_COPY_LIMIT", 16 * 2**20))


class ScratchError(Exception):
    pass


def walk(root: Path) -> Iterator[str]:
    """Relative paths of files and links. Links are not followed."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
        for name in names + [name for name in folders if os.path.islink(Path(folder, name))]:
            yield os.path.relpath(Path(folder, name), root)


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.lstat()
    return status.st_ino, status.st_size, status.st_mtime_ns


class Scratch:
    """`changes` is where altered files show: an overlay's upper folder, else the copy itself."""

    def __init__(self, root: Path, changes: Path | None = None) -> None:
        self.root = root.resolve()
        self._changes = changes or self.root
        self._linked: dict[Path, tuple[int, int, int]] = {}
        self._before: dict[str, tuple[int, int, int]] = {}

    def add_tree(self, origin: Path, under: str = "", *, is_data: bool = False) -> None:
        for folder, _, _ in os.walk(origin) if not under else ():
            if "__pycache__" not in folder:
                (self.root / os.path.relpath(folder, origin)).mkdir(parents=True, exist_ok=True)
        for name in walk(origin):
            self.add_file(origin / name, os.path.join(under, name), is_data=is_data)

    def add_file(self, origin: Path, name: str, *, is_data: bool = False) -> None:
        target = self.root / name
        self._delete(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        if origin.is_symlink() and not is_data:
            target.symlink_to(os.readlink(origin))
        elif origin.stat().st_size > COPY_LIMIT or (is_data and not os.access(origin, os.W_OK)):
            origin = origin.resolve()
            target.symlink_to(origin)
            self._linked[origin] = _stamp(origin)
        else:
            shutil.copy2(origin, target)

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
            if self._holds(folder):
                folder.mkdir(parents=True, exist_ok=True)
        return removed

    def mark(self) -> None:
        """Whatever differs from now on is the run's own work."""
        self._before = {name: _stamp(self._changes / name) for name in walk(self._changes)}

    def collect(self, kept: Path, patterns: list[str]) -> None:
        """Move what the run wrote to `kept`."""
        written = {
            name
            for name in walk(self._changes)
            if (self._changes / name).is_file()
            and not (self._changes / name).is_symlink()
            and _stamp(self._changes / name) != self._before.get(name)
        }
        for pattern in patterns:  # an output may be reached through a link, as `latest.json` is
            for path in find_paths(self.root, pattern):
                name = os.path.relpath(path, self.root)
                if name not in written and os.path.relpath(path.resolve(), self.root) in written:
                    (kept / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, kept / name)
        for name in written:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(str(self.root / name), str(kept / name))
        for origin, stamp in self._linked.items():
            if not origin.exists() or _stamp(origin) != stamp:
                raise ScratchError(
                    f"the run changed {origin}, which was linked and not copied. Restore it, then "
                    "list it in the plan's outputs or set RRA_COPY_LIMIT above its size"
                )

    def _holds(self, path: Path) -> bool:
        parent = path.parent.resolve()
        return parent == self.root or self.root in parent.parents

    @staticmethod
    def _delete(path: Path) -> None:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            path.unlink()
