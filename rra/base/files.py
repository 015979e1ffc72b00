"""Reading, writing and hashing single files."""

import hashlib
import io
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

UNFINISHED = ".writing-"  # how the name of a file begins until it is whole
# Among all the encodings that chardet knows, the "±" of a short Windows file passes for Cyrillic.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = (*_UNICODE, "cp1252", "gb18030", "cp932")  # Windows-1252, GBK and Shift-JIS


def encoding_of(data: bytes) -> str | None:
    """None for binary data."""
    import chardet  # slow to load, and `rra --help` does not need it

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    # Plain ASCII fits both, and only UTF-8 lets an edit add any character.
    return "utf-8" if found == "Windows-1252" and data.isascii() else found


def decode(data: bytes) -> str:
    """A file as people save it, with `\\n` line ends."""
    return io.TextIOWrapper(io.BytesIO(data), encoding_of(data) or "utf-8", "replace").read()


def read_text(path: Path) -> str:
    return decode(path.read_bytes())


def is_lfs_pointer(path: Path) -> bool:
    is_small = path.is_file() and path.stat().st_size < 400
    return is_small and path.read_bytes().startswith(b"version https://git-lfs.")


@contextmanager
def replacing(path: Path, *, aside: Path | None = None) -> Iterator[Path]:
    """A temporary file that becomes `path` in one step, so a crash leaves the old or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=aside or path.parent, prefix=UNFINISHED)
    os.close(handle)
    try:
        os.chmod(name, 0o644)
        yield Path(name)
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)


def write_file(
    path: Path, content: str | bytes, *, executable: bool = False, aside: Path | None = None
) -> None:
    with replacing(path, aside=aside) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        if executable:
            temporary.chmod(0o755)


def to_json(value: Any) -> str:
    return json_bytes(value).decode()


def json_bytes(value: Any) -> bytes:
    """Piece by piece: a list of all the pieces would take several times the text's memory."""
    pieces, whole = json.JSONEncoder(indent=1, default=_plain).iterencode(value), io.BytesIO()
    while some := list(islice(pieces, 4096)):
        whole.write("".join(some).encode())
    whole.write(b"\n")
    return whole.getvalue()


_SINCE_FORMAT_1 = frozenset(
    ["secrets", "same_seeds", "shipped", "repeats", "rests_on", "doubts", "remade"]
)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(f"{type(value).__name__} has no JSON form")


def sha256_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_file(path: Path | str) -> str:
    """A link is hashed by where it points, and never followed."""
    try:  # a file object would cost more than a small file's hash
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    except OSError:
        if not os.path.islink(path):
            raise
        return sha256_bytes(b"link:" + os.fsencode(os.readlink(path)))
    total = hashlib.sha256()
    try:
        while block := os.read(descriptor, 2**16):
            total.update(block)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        os.close(descriptor)
    return total.hexdigest()


def digest(value: Any) -> str:
    """The SHA-256 of a value's canonical JSON: sorted keys, no spaces, ASCII."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), default=_hashed)
    return sha256_bytes(canonical.encode())


def _hashed(record: Any) -> Any:
    """Stored hashes decide what is done again, so an unused new field must not move them."""

    def without_unused(value: Any) -> Any:
        if isinstance(value, dict):
            pairs = ((k, v) for k, v in value.items() if v or k not in _SINCE_FORMAT_1)
            return {key: without_unused(item) for key, item in pairs}
        return [*map(without_unused, value)] if isinstance(value, list) else value

    return without_unused(_plain(record))


def remove(path: Path) -> None:
    """Remove a file or a tree, even one whose folders a run has locked."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        unlock(path)
        shutil.rmtree(path)


def unlock(root: Path) -> None:
    """Give the owner access to everything in a tree."""
    root.chmod(root.stat().st_mode | stat.S_IRWXU)
    for folder, folders, names in os.walk(root):
        for name in folders + names:
            path = Path(folder, name)
            wanted = stat.S_IRWXU if name in folders else stat.S_IRUSR
            with suppress(OSError):
                mode = path.lstat().st_mode
                if not stat.S_ISLNK(mode) and mode & wanted != wanted:
                    path.chmod(mode | wanted)
