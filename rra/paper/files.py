"""The files that a paper's source may read."""

import os
import posixpath
from pathlib import Path
from typing import Protocol

from rra.base.files import decode
from rra.base.limits import check_paper_size, limit

_TEX_SUFFIXES = (".tex", ".ltx", ".sty", ".cls", ".bib", ".bbl")
_MOST_ABOVE = 2  # `../results/table.tex` is common, and `../../` occurs


class Files(Protocol):
    def read(self, name: str) -> str | None:
        """A file's text; None if it is absent or out of bounds."""

    def load(self, name: str) -> bytes | None:
        """Likewise its bytes, and only within the paper's folder."""


class PaperFolder:
    """Without a `root`, LaTeX files just above the folder may be read too, but no other kind."""

    def __init__(self, base: Path, *, root: Path | None = None) -> None:
        self._base = base.resolve()
        self._root = root.resolve() if root else None
        self._size = 0

    def read(self, name: str) -> str | None:
        if "\0" in name or posixpath.isabs(name):
            return None
        path = Path(os.path.realpath(self._base / name))
        try:
            if not self._may_read(path) or not path.is_file():
                return None
            self._size += path.stat().st_size
            check_paper_size(f"The source, with {name},", self._size)
            return decode(path.read_bytes())
        except OSError:
            return None

    def load(self, name: str) -> bytes | None:
        if "\0" in name:
            return None
        path = Path(os.path.realpath(self._base / name))
        try:
            is_own = path.is_relative_to(self._root or self._base) and self._may_read(path)
            fits = is_own and path.is_file() and path.stat().st_size <= limit("RRA_MAX_PAPER_BYTES")
            return path.read_bytes() if fits else None
        except OSError:
            return None

    def _may_read(self, path: Path) -> bool:
        inner = self._root or self._base
        outer = self._root or (self._base, *self._base.parents)[: _MOST_ABOVE + 1][-1]
        if not path.is_relative_to(inner) and path.suffix.lower() not in _TEX_SUFFIXES:
            return False
        if not path.is_relative_to(outer):
            return False
        own = path.relative_to(os.path.commonpath([path, inner])).parts
        return not any(part.startswith(".") for part in own)
