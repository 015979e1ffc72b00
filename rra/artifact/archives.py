"""Stream what lies in compressed files and archives, known by their content and within bounds."""

import bz2
import copy
import gzip
import io
import lzma
import re
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from rra.base.limits import limit

Read = Callable[[int], bytes]
Place = tuple[str, ...]  # the names of members, from the outermost archive inwards
Part = tuple[Place, Read]

BOUND = "RRA_MAX_UNPACKED_BYTES"
HEAD = 512  # bytes that tell a file's kind

_RATIO = 10  # ordinary data packs less than this
_DEEPEST = 8  # a .tar.gz counts twice
_PIECE = 2**16
_LARGEST_INDEX = 2**25  # a zip's list of files and a tar's header are loaded whole
_KINDS = {
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK\x03\x04",
    "tar": rb".{257}ustar(?:\x0000|  \x00)",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "compress": rb"\x1f\x9d[\x89-\x90]",
    "lzip": rb"LZIP\x01",
    "rar": rb"Rar!\x1a\x07",
    "sevenzip": rb"7z\xbc\xaf\x27\x1c",
}
_KIND = re.compile(b"|".join(b"(?P<%b>%b)" % (k.encode(), v) for k, v in _KINDS.items()), re.DOTALL)
_COMPRESSED: dict[str, Callable[[Any], io.BufferedIOBase]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}
_UNKNOWN = "it is packed in a format that rra does not open"
_PROGRAMS = (b"#!", b"MZ", b"\x7fELF")  # one may have a zip at its end
_DAMAGE = (
    *(OSError, EOFError, ValueError, IndexError, OverflowError, MemoryError, RuntimeError),
    *(struct.error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


class _Refused(Exception):
    """Says why the rest is not read."""


class _Stream(io.RawIOBase):
    """It ends where its source fails, so that all that came before is still read."""

    def __init__(self, read: Read, failed: Callable[[Exception], None]) -> None:
        self._read: Read | None = read
        self._failed = failed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            piece = self._read(min(len(buffer), _PIECE)) if self._read else b""
        except (_Refused, *_DAMAGE) as error:
            self._read, piece = None, b""
            self._failed(error)
        buffer[: len(piece)] = piece
        return len(piece)


class _Sparing:
    """A file that gives no more at once than a bounded memory can hold."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0
        self.seek, self.seekable = file.seek, file.seekable

    def tell(self) -> int:
        return self._file.tell() if self._file.seekable() else self._count

    def read(self, size: int = _LARGEST_INDEX) -> bytes:
        if not 0 <= size <= _LARGEST_INDEX:
            raise _Refused("its list of files is too long")
        data = self._file.read(size)
        self._count += len(data)
        return data


class _Forward(_Sparing):
    """As much of a seekable file as `tarfile` needs, over a stream."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.seek = self._skip_to
        self.last = b""

    def read(self, size: int = _LARGEST_INDEX) -> bytes:
        self.last = super().read(size)
        return self.last

    def _skip_to(self, offset: int, whence: int = 0) -> int:
        if offset < self.tell():
            raise tarfile.ReadError("a member points backwards")
        while self.tell() < offset and self.read(min(offset - self.tell(), _PIECE)):
            pass
        return self.tell()


class Unpacking:
    """One file. Once its parts have been read, `unread` says what was left out, and why."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._left = limit(BOUND) + _RATIO * file.seek(0, io.SEEK_END)
        self.unread: dict[Place, str] = {}

    def parts(self) -> Iterator[Part]:
        """None for a plain file. Each must be read before the next is asked for."""
        self._file.seek(0)
        kind = _kind_of(head := self._file.read(HEAD))
        if not kind and head.startswith(_PROGRAMS) and zipfile.is_zipfile(self._file):
            kind = "zip"
        self._file.seek(0)
        if kind:
            yield from self._opened(kind, self._file, (), 1)

    def _note(self, place: Place, error: Exception) -> None:
        if self._left < 0:  # whatever fails after that, fails by it
            self.unread[()] = f"it unpacks to more than {BOUND} allows"
        elif isinstance(error, NotImplementedError):  # as `zipfile` says it
            self.unread.setdefault(place, _UNKNOWN)
        else:
            why = str(error) if isinstance(error, _Refused) else "it is damaged"
            self.unread.setdefault(place, why)

    @contextmanager
    def _noting(self, place: Place) -> Iterator[None]:
        try:
            yield
        except (_Refused, *_DAMAGE) as error:
            self._note(place, error)

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise _Refused

    def _inner(self, read: Read, place: Place, depth: int, *, counts: bool) -> Iterator[Part]:
        """`counts`: these bytes are new, and no part of a stream that was counted."""

        def counted(size: int) -> bytes:
            piece = read(size)
            self._spend(len(piece) if counts else 0)
            return piece

        failed = partial(self._note, place)
        rest = io.BufferedReader(_Stream(counted, failed))
        head = io.BytesIO(rest.read(HEAD))
        whole = io.BufferedReader(_Stream(lambda n: head.read(n) or rest.read1(n), failed))
        if kind := _kind_of(head.getvalue()):
            yield from self._opened(kind, whole, place, depth + 1)
        else:
            yield place, whole.read

    def _opened(self, kind: str, file: IO[bytes], place: Place, depth: int) -> Iterator[Part]:
        with self._noting(place):
            if depth > _DEEPEST:
                raise _Refused("its archives are nested too deeply")
            if kind in _COMPRESSED:
                with _COMPRESSED[kind](file) as plain:
                    yield from self._inner(plain.read1, place, depth, counts=True)
            elif kind == "tar":
                yield from self._tar(file, place, depth)
            elif kind == "zip" and file.seekable():
                yield from self._zip(file, place, depth)
            elif kind == "zip":  # its list of files is at its end
                with tempfile.TemporaryFile() as kept:
                    shutil.copyfileobj(file, kept)
                    yield from self._zip(kept, place, depth)
            else:
                raise _Refused(_UNKNOWN)

    def _tar(self, file: IO[bytes], place: Place, depth: int) -> Iterator[Part]:
        source: Any = _Forward(io.BufferedReader(_Stream(file.read, partial(self._note, place))))
        with tarfile.TarFile(fileobj=source) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if member.isfile() and (content := archive.extractfile(member)):
                    inside = (*place, member.name)
                    raw = content.raw.read  # type: ignore[attr-defined]
                    yield from self._inner(raw, inside, depth, counts=member.issparse())
        # `tarfile` takes a damaged header for the end, and another archive may follow the end.
        piece = source.last
        while piece and not piece.strip(b"\0"):
            piece = source.read(HEAD)
        if piece or (not source.last and source.tell() % HEAD):
            raise _Refused("it is damaged, or goes on after its end")

    def _zip(self, file: IO[bytes], place: Place, depth: int) -> Iterator[Part]:
        source: Any = _Sparing(file)
        with zipfile.ZipFile(source) as archive:
            for member in archive.infolist():
                self._spend(HEAD)  # so that empty members are bounded too
                with self._noting(inside := (*place, member.filename)):
                    if member.flag_bits & 1:
                        raise _Refused("it is encrypted")
                    with archive.open(_as_streamed(member)) as content:
                        read = content.read1  # type: ignore[attr-defined]
                        is_lzma = member.compress_type == zipfile.ZIP_LZMA
                        read = partial(_little, read) if is_lzma else read
                        yield from self._inner(read, inside, depth, counts=True)


def _kind_of(head: bytes) -> str | None:
    found = _KIND.match(head)
    return found.lastgroup if found else None


def _as_streamed(member: zipfile.ZipInfo) -> zipfile.ZipInfo:
    """`zipfile` expands a piece of bzip2 whole, which can be gigabytes. So it is taken packed."""
    if member.compress_type != zipfile.ZIP_BZIP2:
        return member
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC  # that of what it holds
    return packed


def _little(read: Read, size: int) -> bytes:
    """`zipfile` expands as many bytes of LZMA as are asked for, each up to 7,000 times."""
    return read(min(size, 2**12))
