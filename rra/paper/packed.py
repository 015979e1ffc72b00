"""A source archive read in memory. Nothing is unpacked, so no entry can reach the disk."""

import gzip
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.limits import check_paper_size, limit, stated_entries
from rra.base.record import is_inner

_BROKEN = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)
_ENTRY_BYTES = 512  # so that a flood of empty entries meets the limit too


class Packed:
    def __init__(self, path: Path, name: str) -> None:
        self._name = name
        self._size = 0
        self._files: dict[str, bytes] = {}
        try:
            for inner, data in self._members(path):
                inner = posixpath.normpath(inner.replace("\\", "/"))
                if not is_inner(inner):
                    raise RraError(
                        f"{name} has an entry outside its own folder: {inner!r}.",
                        hint="Ask its author for an archive with relative paths.",
                    )
                if not any(part.startswith((".", "__MACOSX")) for part in inner.split("/")):
                    self._files[inner] = data
        except (*_BROKEN, RuntimeError, ValueError) as error:
            raise RraError(
                f"Cannot unpack {name}: {error}.",
                hint="Fetch it again, or unpack it yourself and give the folder.",
            ) from None
        self.names = sorted(self._files)

    def data(self, name: str) -> bytes:
        return self._files[name]

    def load(self, name: str) -> bytes | None:
        return self._files.get(posixpath.normpath(name))

    def read(self, name: str) -> str | None:
        data = self.load(name)
        return None if data is None else decode(data)

    def _count(self, size: int) -> None:
        self._size += size + _ENTRY_BYTES
        check_paper_size(f"{self._name}, unpacked,", self._size)

    def _members(self, path: Path) -> Iterator[tuple[str, bytes]]:
        with path.open("rb") as file:
            magic = file.read(2)
        if magic == b"PK":
            check_paper_size(f"{self._name}, unpacked,", stated_entries(path) * _ENTRY_BYTES)
            with zipfile.ZipFile(path) as zipped:
                for entry in zipped.infolist():
                    self._count(entry.file_size)
                    if not entry.is_dir():
                        yield entry.filename, zipped.read(entry)
        elif magic == b"\x1f\x8b" and not _holds_tar(path):
            with gzip.open(path) as single:
                data = single.read(limit("RRA_MAX_PAPER_BYTES") + 1)
            self._count(len(data))
            stem = posixpath.basename(self._name).removesuffix(".gz").removesuffix(".tex")
            is_latex = b"\\document" in data and not data.startswith(b"%PDF-")
            yield f"{stem}.tex" if is_latex else stem, data
        else:
            with tarfile.open(path) as tar:
                for member in tar:
                    self._count(member.size)
                    content: IO[bytes] | None = tar.extractfile(member) if member.isfile() else None
                    if content:
                        yield member.name, content.read()


def _holds_tar(path: Path) -> bool:
    with gzip.open(path) as file:
        return file.read(262)[257:] == b"ustar"
