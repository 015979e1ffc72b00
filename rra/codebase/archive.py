"""Unpack a zip or tar archive, refusing one that reaches outside its folder."""

import datetime
import lzma
import math
import os
import posixpath
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from rra.base.errors import RraError
from rra.base.limits import limit, stated_entries
from rra.base.record import is_inner
from rra.base.tree import is_litter
from rra.codebase.filenames import CODE_SUFFIXES

_MANY = 20_000  # entries of a tar, after which the rest are counted before they are listed
_BROKEN = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError)


@dataclass(frozen=True, slots=True)
class _Member:
    name: str
    size: int
    mode: int
    date: datetime.date | None
    link: str | None
    open: Callable[[], IO[bytes] | None]


def check_size(name: str, files: int, size: int) -> None:
    for variable, amount in (("RRA_MAX_FILES", files), ("RRA_MAX_BYTES", size)):
        if amount > limit(variable):
            unit = variable.rpartition("_")[2].lower()
            raise RraError(
                f"{name} holds more than {limit(variable):,} {unit}.",
                hint=f"Set {variable} to raise this limit, or move data into [[data]].",
            )


def unpack(archive: Path, target: Path) -> tuple[Path, datetime.date | None]:
    """The code's top folder under `target`, and the date of its newest code file."""
    target.mkdir()
    try:
        if tarfile.is_tarfile(archive) and not _starts_as_zip(archive):
            with tarfile.open(archive) as tar:
                date = _write(archive.name, _tar_members(tar), target)
        elif zipfile.is_zipfile(archive):
            check_size(archive.name, stated_entries(archive), 0)
            with zipfile.ZipFile(archive) as zipped:
                date = _write(archive.name, _zip_members(zipped), target)
        else:
            raise RraError(
                f"{archive} is not a zip or tar archive, or is cut short.",
                hint="CODE is a folder, a git URL or an archive. For one script, give its folder.",
            )
    except (*_BROKEN, OSError, RuntimeError) as error:
        raise RraError(
            f"Cannot unpack {archive}: {error}.", hint="Unpack it yourself and give the folder."
        ) from None
    top = [path for path in target.iterdir() if not is_litter(path.name)]
    wrapped = len(top) == 1 and top[0].is_dir() and not top[0].is_symlink()
    return (top[0] if wrapped else target), date


def _starts_as_zip(archive: Path) -> bool:
    with archive.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    for number, info in enumerate(tar, 1):
        if number == _MANY:
            check_size(os.path.basename(str(tar.name)), number + _entries_ahead(tar), 0)
        if info.islnk():
            _refuse_escape(tar.name, info.linkname)
        if info.isfile() or info.islnk() or info.issym() or info.isdir():
            date = None
            with suppress(ValueError, OverflowError, OSError):
                date = datetime.datetime.fromtimestamp(info.mtime, datetime.UTC).date()
            name = f"{info.name}/" if info.isdir() else info.name
            link = info.linkname if info.issym() else None
            yield _Member(name, info.size, info.mode, date, link, partial(tar.extractfile, info))


def _entries_ahead(tar: tarfile.TarFile) -> int:
    """At least so many, up to the limit. A tar has no index, and tarfile is ten times as slow."""
    file, count, most = tar.fileobj, 0, limit("RRA_MAX_FILES")
    with suppress(ValueError):  # a size that is not octal
        file.seek(tar.offset)
        while count <= most and (header := file.read(512))[257:262] == b"ustar":
            count += header[156] in b"0125"  # a file, link or folder
            if blocks := math.ceil(abs(int(header[124:136].strip(b" \0"), 8)) / 512):
                file.seek(file.tell() + 512 * blocks)
    return count


def _zip_members(zipped: zipfile.ZipFile) -> Iterator[_Member]:
    for info in zipped.infolist():
        name, date, mode = info.filename, None, info.external_attr >> 16
        if not info.flag_bits & 0x800:  # many tools write UTF-8 names without saying so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        with suppress(ValueError):
            date = datetime.date(*info.date_time[:3])
        is_link = stat.S_ISLNK(mode) and info.file_size < 4096
        link = os.fsdecode(zipped.read(info)) if is_link else None
        opener = partial(zipped.open, info)
        yield _Member(name.replace("\\", "/"), info.file_size, mode, date, link, opener)


def _refuse_escape(archive: object, name: str) -> None:
    if not is_inner(name):
        raise RraError(
            f"{archive} has an entry outside its own folder: {name!r}.",
            hint="Nothing was unpacked. Ask its author for an archive with relative paths.",
        )


def _write(archive: str, members: Iterator[_Member], target: Path) -> datetime.date | None:
    listed, size = [], 0
    for member in members:
        _refuse_escape(archive, member.name)
        listed.append(member)
        size += member.size
        check_size(archive, len(listed), size)
    links = {posixpath.normpath(member.name): member.link for member in listed if member.link}
    for member in listed:
        for parent in map(str, Path(posixpath.normpath(member.name)).parents):
            if parent in links:
                raise RraError(
                    f"{archive} writes {member.name!r} through the link {parent!r}, "
                    "which could lead outside its own folder.",
                    hint="Nothing was unpacked. Ask its author for an archive without that link.",
                )
    for member in listed:
        path = target / posixpath.normpath(member.name)
        (path if member.name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not member.link and not member.name.endswith("/") and (content := member.open()):
            with content, path.open("wb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)
    for name, points_to in links.items():
        if not os.path.lexists(target / name):
            (target / name).symlink_to(points_to)
    dates = [m.date for m in listed if m.date and m.name.endswith(CODE_SUFFIXES)]
    return max((date for date in dates if date.year > 1990), default=None)  # tools zero the date
