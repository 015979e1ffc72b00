"""Take the values of secrets out of what a run has left."""

from __future__ import annotations

import json
import mmap
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

SHORTEST = 8  # a shorter value could be a part of any number, which masking would alter


def mask_files(folder: Path, values: Iterable[str]) -> None:
    """With as many stars, so that a binary file keeps its layout. Links are not followed."""
    forms = _all_forms(values)
    for top, _, names in os.walk(folder) if forms else ():
        for path in (Path(top, name) for name in names):
            if not path.is_symlink() and path.is_file() and path.stat().st_size:
                _mask(path, forms)


class MaskedLog:
    """Reads a log as it grows, and masks in the file what it has read."""

    def __init__(self, file: BinaryIO, values: Iterable[str]) -> None:
        self._file, self._forms = file, _all_forms(values)
        self._earlier = b""  # as it was written, since a value can lie across two reads

    @property
    def has_secrets(self) -> bool:
        return bool(self._forms)

    def read(self, size: int) -> bytes:
        chunk = self._file.read(size)
        if not (chunk and self._forms):
            return chunk
        text = self._earlier + chunk
        masked, offset = bytearray(text), self._file.tell() - len(text)
        for form in self._forms:
            for found in re.finditer(re.escape(form), text):
                if found.end() > len(self._earlier):
                    masked[found.start() : found.end()] = b"*" * len(form)
                    os.pwrite(self._file.fileno(), b"*" * len(form), offset + found.start())
        self._earlier = text[-len(self._forms[0]) :]
        return bytes(masked[-len(chunk) :])


def _all_forms(values: Iterable[str]) -> list[bytes]:
    """The longest first, since one may hold another."""
    forms = {form for value in values if len(value) >= SHORTEST for form in _forms(value)}
    return sorted(forms, key=len, reverse=True)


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
