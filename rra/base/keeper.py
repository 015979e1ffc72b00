"""The one way to replace a file that a person may have written: it is kept first."""

import itertools
import os
import shutil
from collections.abc import Container
from pathlib import Path

from rra.base.files import remove, replacing, sha256_bytes, to_json, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.saved import read_saved
from rra.base.tree import Hasher, walk


def keep_beside(path: Path) -> Path:
    """For a file that need not lie in a build: it is renamed to NAME.kept-N, its new path."""
    names = (path.with_name(f"{path.name}.kept-{number}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


class Keeper:
    """Copies go to record/replaced/<hash>/, under their own names."""

    def __init__(self, layout: Layout, hasher: Hasher, progress: Progress) -> None:
        self._layout, self._hasher, self._progress = layout, hasher, progress

    def hash_of(self, path: Path) -> str | None:
        return self._hasher.file(path) if path.is_symlink() or path.is_file() else None

    def place_of(self, path: Path, sha256: str) -> str:
        """Where that version of a file is kept, relative to the build's folder."""
        name = path.relative_to(self._layout.root).as_posix().removeprefix("artifact/")
        return f"record/replaced/{sha256[:8]}/{name}"

    def keep(
        self, path: Path, ours: Container[str | None] = (), *, quietly: bool = False
    ) -> list[str]:
        """Call this just before `path` is replaced or removed. `ours` are hashes that we wrote.

        Returns the places of the copies: none, one, or for a folder one for each file in it.
        """
        if path.is_dir() and not path.is_symlink():
            return [
                place for name in walk(path) for place in self.keep(path / name, quietly=quietly)
            ]
        if (sha256 := self.hash_of(path)) is None or sha256 in ours:
            return []
        place = self.place_of(path, sha256)
        if self.hash_of(copy := self._layout.root / place) != sha256:
            with replacing(copy, aside=self._layout.temporary) as temporary:
                temporary.unlink()
                shutil.copy(path, temporary, follow_symlinks=False)
        if not quietly:
            name = os.path.relpath(path, self._layout.root)
            self._progress.warn(f"{name} had to be replaced. Your version is kept as {place}.")
        return [place]

    def put(
        self,
        path: Path,
        content: bytes | None,
        ours: Container[str | None] = (),
        *,
        executable: bool = False,
    ) -> list[str]:
        """Make `path` hold `content`, or with None remove it. Returns as `keep` does."""
        if content is not None and self.hash_of(path) == sha256_bytes(content):
            return []
        kept = self.keep(path, ours)
        if content is None or (path.is_dir() and not path.is_symlink()):
            remove(path)
        if content is not None:
            write_file(path, content, executable=executable, aside=self._layout.temporary)
        return kept

    def put_noted(self, path: Path, content: bytes) -> list[str]:
        """As `put`, for a file whose hash has no other record. It is noted for the next time."""
        store, found = self._layout.record / "written.json", self.hash_of(path)
        noted, name = read_saved(store, dict[str, list[str]]) or {}, path.name
        is_ours = name not in noted or found in noted[name]  # format 1 noted none
        if (sha256 := sha256_bytes(content)) not in noted.get(name, ()):
            # Both are ours, so that a kill between these two writes blames nobody.
            both = [sha256, found] if found and is_ours else [sha256]
            write_file(store, to_json(noted | {name: both}))
        return self.put(path, content, [found] if is_ours else ())
