"""Write an export whole or not at all, and replace only one of ours that nobody has changed.

Each export ends in a stamp: its format, and a hash of all else in it. A folder has that in a file.
"""

import hashlib
import os
import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import digest, remove, replacing
from rra.base.tree import Hasher
from rra.publish.export.output import Entry, File, Folder, Link

_STAMP_FILE = ".rra-export"
_BLANK = "0" * 16
_TAIL = 512
_TIME = (2000, 1, 1, 0, 0, 0)


def stamp(form: str) -> str:
    """What a format puts at the end of its file. The hash is filled in when it is saved."""
    return f"rra-export:{form}:{_BLANK}"


def check_free(target: Path, form: str, *, is_folder: bool) -> None:
    if not target.exists():
        return
    if is_folder:
        is_ours = target.is_dir() and (not any(target.iterdir()) or _is_our_folder(target, form))
    else:
        is_ours = target.is_file() and (not target.stat().st_size or _is_our_file(target, form))
    if not is_ours:
        raise RraError(
            f"{target} exists, and is not an unchanged {form} export, so it is left alone.",
            hint="Give -o another path, or remove it yourself.",
        )


def _stamp_of(path: Path, form: str) -> tuple[int, bytes, bytes] | None:
    """The place of the hash, what stands there, and what should."""
    total = hashlib.sha256()
    with path.open("rb") as file:
        start = file.seek(max(path.stat().st_size - _TAIL, 0))
        tail = file.read()
        found = re.fullmatch(rb"(?s)(.*rra-export:%b:)([0-9a-f]{16})(.*)" % form.encode(), tail)
        if not found:
            return None
        file.seek(0)
        while block := file.read(min(start - file.tell(), 2**20)):
            total.update(block)
    total.update(found[1] + found[3])
    return start + found.start(2), found[2], total.hexdigest()[:16].encode()


def _is_our_file(path: Path, form: str) -> bool:
    found = _stamp_of(path, form)
    return bool(found and found[1] == found[2])


def _folder_stamp(folder: Path, form: str) -> bytes:
    files = Hasher().tree(folder, _STAMP_FILE.__eq__)
    return stamp(form).replace(_BLANK, digest(files)[:16]).encode() + b"\n"


def _is_our_folder(folder: Path, form: str) -> bool:
    marker = folder / _STAMP_FILE
    return marker.is_file() and marker.read_bytes() == _folder_stamp(folder, form)


def save_file(target: Path, form: str, content: bytes | Mapping[str, Entry], top: str = "") -> None:
    """A tree becomes a zip file, with all of it under `top`."""
    with replacing(target) as temporary:
        if isinstance(content, bytes):
            temporary.write_bytes(content)
        else:
            _zip(temporary, form, {top + path: entry for path, entry in content.items()})
        found = _stamp_of(temporary, form)
        assert found, "every format ends in its stamp"
        with temporary.open("r+b") as file:
            file.seek(found[0])
            file.write(found[2])


def _zip(path: Path, form: str, tree: Mapping[str, Entry]) -> None:
    """Nothing of the machine enters it: no time, owner, umask or order of a folder."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = stamp(form).encode()
        for name, entry in sorted(tree.items()):
            if re.search("[\\\\\udc80-\udcff]", name):
                raise RraError(
                    f"The name {name!r} would not come out of a zip file as it went in.",
                    hint="Rename it in CODE, and build again.",
                )
            info = zipfile.ZipInfo(f"{name}/" if isinstance(entry, Folder) else name, _TIME)
            info.create_system = 3  # Unix, whose modes follow
            if isinstance(entry, File):
                info.external_attr = (stat.S_IFREG | _mode(entry)) << 16
                info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, entry.size
                with entry.open() as content, archive.open(info, "w") as member:
                    shutil.copyfileobj(content, member)
            elif isinstance(entry, Link):
                info.external_attr = (stat.S_IFLNK | 0o777) << 16
                archive.writestr(info, os.fsencode(entry.target))
            else:
                info.external_attr = (stat.S_IFDIR | 0o755) << 16 | 0x10
                archive.writestr(info, b"")


def _mode(file: File) -> int:
    return 0o755 if file.executable else 0o644


def write_tree(new: Path, tree: Mapping[str, Entry]) -> None:
    new.mkdir()
    for name, entry in tree.items():
        path = new / name
        (path if isinstance(entry, Folder) else path.parent).mkdir(parents=True, exist_ok=True)
        if isinstance(entry, File):
            with entry.open() as content, path.open("wb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(_mode(entry))
        elif isinstance(entry, Link):
            path.symlink_to(entry.target)


def save_folder(target: Path, form: str, tree: Mapping[str, Entry]) -> None:
    """A folder that exists stays the same folder, since a shell may be in it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    old = list(target.iterdir()) if target.exists() else None
    near = target.parent if old is None else target
    with tempfile.TemporaryDirectory(dir=near, prefix=".writing-") as aside:
        write_tree(new := Path(aside, "new"), tree)
        (new / _STAMP_FILE).write_bytes(_folder_stamp(new, form))
        if old is None:
            new.rename(target)
            return
        for path in old:
            remove(path)
        for path in list(new.iterdir()):
            path.rename(target / path.name)
