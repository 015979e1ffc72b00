"""What a format makes, before any of it is written."""

import io
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from rra.base.record import Record

OPEN = "TO FILL IN"


@dataclass(frozen=True)
class File:
    content: bytes | Path
    executable: bool = False

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open(self) -> BinaryIO:
        content = self.content
        return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Folder:
    """Code often writes into a folder that it expects to find, empty."""


Entry = File | Link | Folder


def entry_at(path: Path) -> Entry:
    if path.is_symlink():
        return Link(os.readlink(path))
    return File(path, executable=bool(path.stat().st_mode & 0o100))


class Open(Record):
    """Something that is not known, and that the export marks."""

    what: str
    how: str

    @property
    def marker(self) -> str:
        return f"{OPEN}: {self.what}"


@dataclass(frozen=True)
class Quoted:
    """A file that an export draws on. Only a key that is also in `shown` would get out."""

    name: str
    file: File
    shown: bytes


@dataclass(frozen=True)
class ExportOutput:
    content: bytes | Mapping[str, Entry] | None  # one file, a tree, or nothing to write
    next: str
    open: tuple[Open, ...] = ()
    notes: tuple[str, ...] = ()
    quoted: tuple[Quoted, ...] = ()
    beside: Mapping[Path, bytes] = field(default_factory=dict)  # parts of `content`, as files
