"""Leads that a value was read from a file that came with the code."""

import re
import statistics
import struct
from collections.abc import Iterable, Iterator

from rra.auditor.constants import CODE, computes
from rra.auditor.emission import Emission
from rra.auditor.numbers import (
    LARGEST_SEARCHED,
    NUDGE,
    NUMBER,
    Sought,
    floats_in,
    nudged,
    unpacked,
)
from rra.auditor.suspicions import SuspectedViolation, Trial
from rra.base.files import encoding_of
from rra.base.words import names_metric
from rra.codebase.python.nodes import string

_CHANCE = 0.1  # of so good a match among that many numbers, above which it says nothing
MOST_FILES = 200
_FEW = 200  # numbers: a list of results, and not yet data
_RESULTS = re.compile(r"(?i)result|score|metric|expect|answer|reference|report|cache|\.log$")


def _is_unlikely(count: int, digits: int) -> bool:
    return count * 10.0**-digits <= _CHANCE


def likeliest_first(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: not _RESULTS.search(path))


def shipped_values(emission: Emission, sought: Sought) -> Iterator[SuspectedViolation]:
    case, stored = emission.case, emission.case.stored
    paths = likeliest_first(p for p in case.reads if not p.endswith((*CODE, ".pyc", ".so")))
    behind = (emission.program.slice([origin]) for origin in emission.origins)
    fetching = [nodes for nodes in behind if not computes(emission, nodes)]
    named = {text.rpartition("/")[2] for nodes in fetching for n in nodes if (text := string(n))}
    is_fetched = bool(fetching)
    for path in paths[:MOST_FILES]:
        packed = stored.read(stored.in_src(path), LARGEST_SEARCHED) or b""
        content = unpacked(packed)
        # A short array of floats can look like text in an encoding other than UTF-8.
        may_be_binary = encoding_of(content) != "utf-8" or b"\0" in content
        found = _in_bytes(path, content, sought, is_fetched) if may_be_binary else None
        if found := found or _in_text(path, content, sought, is_fetched):
            said, line, is_labelled, moved = found
            is_echo = case.cited.quote != case.cited.token and case.cited.quote.encode() in content
            nudge = Trial("nudge", path, moved, NUDGE, is_fetched or is_labelled or is_echo)
            trials = (Trial("hide", path), *[nudge] * bool(moved and content is packed))
            message = f"{said} is the task's number, and the runs read this shipped file."
            yield SuspectedViolation(
                "value-in-file", "copied", message, (stored.in_src(path), line), trials=trials
            )

        elif path.rpartition("/")[2] in named:
            message = "The number can come from this shipped file with nothing computed on the way."
            place, trials = (stored.in_src(path), None), (Trial("hide", path),)
            yield SuspectedViolation("value-in-file", "copied", message, place, trials=trials)


_Found = tuple[str, int | None, bool, bytes | None]  # what, its line, if labelled, the nudged file


def _in_text(path: str, content: bytes, sought: Sought, is_fetched: bool) -> _Found | None:
    if not (encoding := encoding_of(content)):
        return None
    text = content.decode(encoding, "replace")
    tokens = NUMBER.findall(text)
    count, head = len(set(tokens)), text.partition("\n")[0][:500]
    matches, is_labelled = [], False
    for found, digits in sought.in_text(text, 2):
        before = text[max(0, found.start() - 60) : found.start()].rpartition("\n")[2]
        is_named = names_metric(before) or (len(tokens) <= _FEW and names_metric(f"{head} {path}"))
        if _is_unlikely(count, digits) or (digits > 2 and (is_named or is_fetched)):
            matches.append(found)
            is_labelled |= is_named
    if matches:
        moved = nudged(text, [each.span() for each in matches]).encode(encoding, "replace")
        return matches[0][0], text.count("\n", 0, matches[0].start()) + 1, is_labelled, moved
    fractions = (
        [each for each in NUMBER.finditer(text) if "." in each[0]] if len(tokens) <= _FEW else []
    )
    is_results = _RESULTS.search(path) or names_metric(f"{head} {path}")
    if (
        is_results
        and fractions
        and sought.digits(statistics.fmean(float(f[0]) for f in fractions)) > 2
    ):
        moved = nudged(text, [each.span() for each in fractions]).encode(encoding, "replace")
        return f"The mean of its {len(fractions)} numbers", 1, False, moved
    return None


def _in_bytes(path: str, content: bytes, sought: Sought, is_fetched: bool) -> _Found | None:
    stored, moved, first = list(floats_in(content)), bytearray(content), None
    for offset, form, value in stored:
        digits = sought.digits(value)
        if digits > 2 and (is_fetched or _is_unlikely(len(stored), digits)):
            struct.pack_into(form, moved, offset, value * NUDGE)
            first = first or f"{value:.6g}, at byte {offset},"
    return (first, None, False, bytes(moved)) if first else None
