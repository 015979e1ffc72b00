"""Folders as maps from relative path to hash."""

import hashlib
import json
import os
import posixpath
import stat
import sys
import time
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import json_bytes, sha256_file, write_file

Tree = dict[str, str]

_SETTLED_NS = 2 * 10**9  # file systems round times, so a file this new could change unseen
_SHORT = 12  # bytes
_ROW = 2 * _SHORT + 32


def walk(root: Path, skip: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
    """Relative paths of the files and links under `root`. Links are not followed."""
    pending = [""] if root.is_dir() else []
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                path = prefix + entry.name
                if skip(path):
                    continue
                if not path.isascii() and sys.getfilesystemencoding() != "utf-8":
                    raise RraError(
                        f"This locale reads file names as {sys.getfilesystemencoding()}, so "
                        f"{root / path} would have another name on other machines.",
                        hint="Set PYTHONUTF8=1, or use a UTF-8 locale.",
                    )
                if entry.is_dir(follow_symlinks=False):
                    pending.append(path + "/")
                elif entry.is_symlink() or entry.is_file():
                    yield path


def is_litter(path: str) -> bool:
    """What tools leave in a folder of code, and is no part of it."""
    return path.rpartition("/")[2] in (".git", "__pycache__", ".DS_Store", "__MACOSX")


def differing(before: Tree, after: Tree) -> list[str]:
    return sorted(path for path in before | after if before.get(path) != after.get(path))


def executables(root: Path, paths: Iterable[str]) -> set[str]:
    """Those of these paths that are plain files with the executable bit."""
    found = set()
    for path in paths:
        with suppress(OSError):
            if stat.S_ISREG(mode := os.lstat(f"{root}/{path}").st_mode) and mode & stat.S_IXUSR:
                found.add(path)
    return found


def size_of(root: Path) -> int:
    """In bytes. What is removed meanwhile, or cannot be read, counts for nothing."""
    total = 0
    for folder, _, names in os.walk(root):
        for name in names:
            with suppress(OSError):
                total += os.lstat(f"{folder}/{name}").st_size
    return total


def status_hash(root: Path, skip: Callable[[str], bool] = is_litter) -> str:
    """Of each file's name, size and time: for trees that are too large to read at every call."""
    total = hashlib.sha256()
    for name in sorted(walk(root, skip)):
        status = os.lstat(f"{root}/{name}")
        total.update(os.fsencode(f"{name}\0{status.st_size} {status.st_mtime_ns}\0"))
    return total.hexdigest()


def _short_hash(text: str) -> bytes:
    return hashlib.blake2b(os.fsencode(text), digest_size=_SHORT).digest()


class Hasher:
    """Hashes files, and remembers the hash for as long as the file's status is the same.

    A repository may have 100,000 files, in several copies. So trees share their strings, and what
    is remembered is packed in rows: short hashes of a path and of its status, then the SHA-256.
    """

    def __init__(self, store: Path | None = None) -> None:
        self._store = store
        self._changed = False
        self._rows: defaultdict[str, bytearray] = defaultdict(bytearray)
        with suppress(OSError, ValueError, TypeError, KeyError):
            saved = json.loads(store.read_bytes())["rows"] if store else {}
            self._rows.update({name: bytearray(b64decode(saved[name])) for name in saved})

    def file(self, path: Path | str) -> str:
        status = os.lstat(path)
        stamp = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        key = _short_hash(str(path))
        rows, head = self._rows[key.hex()[:3]], key + _short_hash(stamp)
        start = rows.find(key)
        row = rows[start : start + _ROW] if start >= 0 else b""
        if row.startswith(head) and len(row) == _ROW:
            return sys.intern(row[len(head) :].hex())
        settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
        sha256 = sha256_file(path)
        if settled:
            if row:
                rows[start : start + _ROW] = head + bytes.fromhex(sha256)
            else:
                rows += head + bytes.fromhex(sha256)
            self._changed = True
        return sys.intern(sha256)

    def tree(self, root: Path, skip: Callable[[str], bool] = is_litter) -> Tree:
        return {sys.intern(path): self.file(f"{root}/{path}") for path in sorted(walk(root, skip))}

    def save(self) -> None:
        if self._store and self._changed:
            self._changed = False
            packed = {name: b64encode(rows).decode() for name, rows in self._rows.copy().items()}
            write_file(self._store, json_bytes({"rows": packed}))


def folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def by_folder(paths: Iterable[str], authors: Iterable[str]) -> list[str]:
    """A new folder stands for its files, if it has several."""
    theirs = {folder for path in authors for folder in folders_above(path)}
    groups: dict[str, list[str]] = {}
    for path in paths:
        new = [folder for folder in folders_above(path.rstrip("/")) if folder not in theirs]
        groups.setdefault(f"{new[-1]}/" if new else path, []).append(path)
    return [name if inside[1:] else inside[0] for name, inside in groups.items()]
