"""Read back a file of JSON that rra has stored."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from rra.base.errors import RraError
from rra.base.record import refuse_newer

T = TypeVar("T")

_RESTORE = "Restore it, or give -o a new folder."


def read_saved(path: Path, kind: type[T], hint: str = _RESTORE) -> T | None:
    """None if it is absent. A damaged file is named, since to pass over it would lose work."""
    if not path.is_file():
        return None
    check_format(content := path.read_bytes(), str(path))
    try:
        return TypeAdapter(kind).validate_json(content)
    except ValueError:
        raise RraError(f"{path} is damaged.", hint=hint) from None


def check_format(content: bytes | None, name: str) -> None:
    """Refuse a newer format. Any other fault is left to the file's reader."""
    with suppress(ValueError, RecursionError):
        refuse_newer(json.loads(content or b""), name)
