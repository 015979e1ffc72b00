"""Take the values of secrets out of what a run has left."""

from __future__ import annotations

import json
import mmap
import os
from collections.abc import Iterable
from pathlib import Path

SHORTEST = 8  # a shorter value could be a part of any number, which masking would alter


def mask_files(folder: Path, values: Iterable[str]) -> None:
    """With as many stars, so that a binary file keeps its layout. Links are not followed."""
    forms = {form for value in values if len(value) >= SHORTEST for form in _forms(value)}
    for top, _, names in os.walk(folder) if forms else ():
        for path in (Path(top, name) for name in names):
            if not path.is_symlink() and path.is_file() and path.stat().st_size:
                _mask(path, sorted(forms, key=len, reverse=True))


def _forms(value: str) -> list[bytes]:
    from urllib.parse import quote  # slow to import, and most runs have no secret

    plain = os.fsencode(value)
    return [plain, json.dumps(value)[1:-1].encode(), quote(plain, safe="").encode()]


def _mask(path: Path, forms: list[bytes]) -> None:
    path.chmod(path.stat().st_mode | 0o600)
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        for form in forms:
            start = content.find(form, 0)
            while start >= 0:
                content[start : start + len(form)] = b"*" * len(form)
                start = content.find(form, start + len(form))
