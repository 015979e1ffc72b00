"""Keep ARCHIVE.unpacked equal to a data archive, with its links. Nothing in it is ever lost."""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple


class ArchiveError(Exception):
    pass


class Member(NamedTuple):
    name: str
    content: IO[bytes] | None  # None for a folder. A link's is where it points
    is_link: bool = False
    runs: bool = False


def _inner(name: str) -> str:
    plain = os.path.normpath(name)
    if plain.split(os.sep)[0] in ("", ".."):
        raise ArchiveError(f"the archive's {name} lies outside its folder")
    return plain


def _members(archive: Path) -> Iterator[Member]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                mode, name = info.external_attr >> 16, _inner(info.filename.lstrip("/") or ".")
                with zipped.open(info) as file:
                    content = None if info.is_dir() else file
                    yield Member(name, content, stat.S_ISLNK(mode), bool(mode & stat.S_IXUSR))
        return
    with tarfile.open(archive) as tar:
        for each in tar:
            if each.issym():
                yield Member(_inner(each.name), io.BytesIO(os.fsencode(each.linkname)), True)
            elif each.isfile() or each.islnk() or each.isdir():  # a hard link gives its file
                runs = bool(each.mode & stat.S_IXUSR)
                yield Member(_inner(each.name), tar.extractfile(each), runs=runs)


def _hash(file: IO[bytes], copy: IO[bytes] | None = None) -> str:
    total = hashlib.sha256()
    for block in iter(lambda: file.read(2**20), b""):
        total.update(block)
        if copy:
            copy.write(block)
    return total.hexdigest()


def _entries(folder: Path) -> Iterator[tuple[str, Path]]:
    """Files and links."""
    for top, folders, names in os.walk(folder):
        for path in (Path(top, name) for name in folders + names):
            if path.is_symlink() or not path.is_dir():
                yield os.path.relpath(path, folder), path


def _found(folder: Path) -> dict[str, str]:
    hashes = {}
    for name, path in _entries(folder):
        with io.BytesIO(os.readlink(bytes(path))) if path.is_symlink() else path.open("rb") as file:
            hashes[name] = _hash(file)
    return hashes


def _state(folder: Path) -> str:
    """Changes with any file, and is quick to get."""
    rows = sorted((name, path.lstat()) for name, path in _entries(folder))
    return _hash(io.BytesIO(repr([(n, s.st_size, s.st_ctime_ns) for n, s in rows]).encode()))


def _extract(archive: Path, folder: Path) -> None:
    links = {}
    folder.mkdir()
    for member in _members(archive):
        path = folder / member.name
        (path.parent if member.content else path).mkdir(parents=True, exist_ok=True)
        if member.content and member.is_link:
            links[path] = os.fsdecode(member.content.read())
        elif member.content:
            with path.open("wb") as file:
                _hash(member.content, file)
            path.chmod(0o755 if member.runs else 0o644)
    for path, target in links.items():  # last, so that nothing is written through one
        path.symlink_to(target)
    for path, target in links.items():
        leads_to = os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
        if os.path.isabs(target) or leads_to.split(os.sep)[0] == "..":
            name = path.relative_to(folder)
            raise ArchiveError(f"the archive's link {name} leads out of its folder, to {target}")


def _replace(archive: Path, folder: Path) -> Path | None:
    found = _found(folder)
    if folder.is_dir():
        held = {each.name: _hash(each.content) for each in _members(archive) if each.content}
        if found == held:
            return None
        found = {name: sha256 for name, sha256 in found.items() if held.get(name) != sha256}
    fresh, kept = archive.with_name(f".{archive.name}.unpacking"), None
    shutil.rmtree(fresh, ignore_errors=True)
    try:
        _extract(archive, fresh)
        if found:
            names = (folder.with_name(f"{folder.name}.kept-{n}") for n in itertools.count(1))
            kept = folder.rename(next(name for name in names if not os.path.lexists(name)))
        shutil.rmtree(folder, ignore_errors=True)
        fresh.rename(folder)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)
    return kept


def unpack(archive: Path, sha256: str) -> Path | None:
    """Returns the new name of an earlier folder, if it held anything that the archive does not."""
    folder = archive.with_name(archive.name + ".unpacked")
    stamp = Path(os.environ["CACHE_ROOT"], "checked-data", f"{sha256}.unpacked")
    if folder.is_dir() and stamp.is_file() and stamp.read_text() == _state(folder):
        return None
    try:
        kept = _replace(archive, folder)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, KeyError) as error:
        raise ArchiveError("it is not a readable zip or tar archive") from error
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(_state(folder))
    return kept
