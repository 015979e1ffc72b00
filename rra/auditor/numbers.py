"""A task's number wherever it is written: in any unit or rounding, as text or as bytes."""

import gzip
import io
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from rra.auditor.traced_task import TracedTask
from rra.extract.numbers import NoValue, parse_number

NUMBER = re.compile(r"(?<![\d.])(?<![A-Za-z_]{2})(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?(?![\d])")
NUDGE = 1.0937  # far outside any rounding, and no round number

LARGEST_SEARCHED = 2**20
_LARGEST_BINARY = 2**16
_UNITS = (1, 100, 0.01, 1000, 0.001)


@dataclass(frozen=True)
class _Target:
    value: float
    precision: float
    digits: int


def _target(value: float, precision: float) -> _Target:
    steps = f"{abs(value) / (2 * precision):.0f}" if precision else "0"
    return _Target(abs(value), precision * (1 + 1e-6), len(steps.rstrip("0")))


class TaskNumbers:
    """The paper's value, and what each run printed."""

    def __init__(self, traced: TracedTask) -> None:
        printed, scale = traced.printed, abs(traced.task.scale)
        self._units = {*_UNITS, scale}
        self._targets = {_target(printed.value, printed.precision)} if printed else set()
        for cited in (traced.cited, *traced.result.evidence[:20]):
            with suppress(NoValue):
                number = parse_number(cited.token)
                half = float(Decimal(5).scaleb(int(number.as_tuple().exponent) - 1))
                self._targets.add(_target(float(number) * scale, half * scale))

    def digits(self, number: float) -> int:
        """How many significant digits it shares with one of them. 0 if it is none of them."""
        most = 0
        for unit in self._units:
            scaled = abs(number) * unit
            for target in self._targets:
                if abs(scaled - target.value) <= target.precision:
                    most = max(most, target.digits)
        return most

    def in_text(self, text: str, least: int) -> Iterator[tuple[re.Match[str], int]]:
        seen: dict[str, int] = {}
        for found in NUMBER.finditer(text):
            if found[0] not in seen:
                seen[found[0]] = self.digits(float(found[0]))
            if seen[found[0]] >= least:
                yield found, seen[found[0]]


def nudged(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = f"{text[:start]}{float(text[start:end]) * NUDGE:.12g}{text[end:]}"
    return text


def unpacked(content: bytes) -> bytes:
    """The start of what a gzip or zip file holds. Any other content is returned as it is."""
    with suppress(OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile):
        if content.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_SEARCHED)
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                members = archive.infolist()[:16]
                return b"".join(archive.open(each).read(_LARGEST_BINARY) for each in members)
    return content


def floats_in(content: bytes) -> Iterator[tuple[int, str, float]]:
    """Offset, form and value of whatever could be a result, as pickle or an array stores one."""
    for form in (">d", "<d", "<f") if len(content) <= _LARGEST_BINARY else ():
        for offset in range(len(content) - struct.calcsize(form) + 1):
            [value] = struct.unpack_from(form, content, offset)
            if math.isfinite(value) and 1e-6 < abs(value) < 1e6:
                yield offset, form, value
