"""Text and JSON files that a user names, with every fault as an RraError."""

import io
import json
import os
import re
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import TypeAdapter, ValidationError

from rra.base.errors import RraError
from rra.base.files import decode, is_lfs_pointer
from rra.base.limits import check_input_size

Shape = TypeVar("Shape")

_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")


def refuse_lfs_pointer(path: Path) -> None:
    if is_lfs_pointer(path):
        raise RraError(f"{path} is a Git LFS pointer.", hint="Run `git lfs pull` in its clone.")


def read_bounded(path: Path) -> bytes:
    """Every file that a user names is read through this. Raises OSError too."""
    with path.open("rb") as file:
        check_input_size(path, os.fstat(file.fileno()).st_size)
        return read_stream(file, str(path))


def read_stream(stream: BinaryIO, name: str) -> bytes:
    """A pipe or a device states no size, and may never end."""
    whole = io.BytesIO()
    while block := stream.read(2**20):
        check_input_size(name, whole.tell() + len(block))
        whole.write(block)
    return whole.getvalue()


def read_input(path: Path) -> str:
    try:
        data = read_bounded(path)
    except OSError as error:
        raise RraError(f"Cannot read {path}: {error.strerror}.", hint="Check the path.") from None
    if data.startswith(_PACKED):
        raise RraError(
            f"{path} is a workbook or an archive, not text.", hint="Save it as CSV, or unpack it."
        )
    return decode(data)


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".json" or bool(re.match(r'\s*(?:\[\s*)?\{\s*"', text))


def parse_json(text: str, path: Path) -> Any:
    try:
        document = json.loads(text)
        if re.search(r"\\u[dD]", text):  # half of a surrogate pair could never be printed
            json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise RraError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        message = f"{path} has broken text, too long a number or too deep a nesting."
        raise RraError(message) from None
    return document


def shaped(document: Any, shape: type[Shape], path: Path, what: str) -> Shape:
    """The document as that type. `what` names the kind of file, for the message."""
    try:
        return TypeAdapter(shape).validate_python(document)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        where = f"at {place!r}" if place else "at the top"
        problem = (
            "expected an object" if fault["type"] == "dataclass_type" else fault["msg"].lower()
        )
        raise RraError(f"{path} is not {what}: {where}, {problem}.") from None
