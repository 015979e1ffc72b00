"""Suspicions that a value was read from a file that came with the code."""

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
    TaskNumbers,
    floats_in,
    nudged,
    unpacked,
)
from rra.auditor.suspicions import Ablation, SuspectedViolation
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


def shipped_values(emission: Emission, task_numbers: TaskNumbers) -> Iterator[SuspectedViolation]:
    traced, stored = emission.traced, emission.traced.stored
    paths = likeliest_first(p for p in traced.reads if not p.endswith((*CODE, ".pyc", ".so")))
    if not paths:
        return
    behind = (emission.program.slice([origin]) for origin in emission.origins)
    fetching = [nodes for nodes in behind if not computes(emission, nodes)]
    named = {text.rpartition("/")[2] for nodes in fetching for n in nodes if (text := string(n))}
    is_fetched = bool(fetching)
    for path in paths[:MOST_FILES]:
        packed = stored.read(stored.in_src(path), LARGEST_SEARCHED) or b""
        content = unpacked(packed)
        # A short array of floats can look like text in an encoding other than UTF-8.
        may_be_binary = encoding_of(content) != "utf-8" or b"\0" in content
        found = _in_bytes(path, content, task_numbers, is_fetched) if may_be_binary else None
        if found := found or _in_text(path, content, task_numbers, is_fetched):
            said, line, is_labelled, moved = found
            is_echo = (
                traced.cited.quote != traced.cited.token and traced.cited.quote.encode() in content
            )
            nudge = Ablation("nudge", path, moved, NUDGE, is_fetched or is_labelled or is_echo)
            hide = Ablation("hide", path)
            ablations = (hide, nudge) if moved and content is packed else (hide,)
            message = f"{said} is the task's number, and the runs read this shipped file."
            yield SuspectedViolation(
                "value-in-file", "copied", message, (stored.in_src(path), line), ablations=ablations
            )

        elif path.rpartition("/")[2] in named:
            message = "The number can come from this shipped file with nothing computed on the way."
            place, ablations = (stored.in_src(path), None), (Ablation("hide", path),)
            yield SuspectedViolation("value-in-file", "copied", message, place, ablations=ablations)


_Found = tuple[str, int | None, bool, bytes | None]  # what, its line, if labelled, the nudged file


def _in_text(
    path: str, content: bytes, task_numbers: TaskNumbers, is_fetched: bool
) -> _Found | None:
    if not (encoding := encoding_of(content)):
        return None
    text = content.decode(encoding, "replace")
    tokens = NUMBER.findall(text)
    count, head = len(set(tokens)), text.partition("\n")[0][:500]
    matches, is_labelled = [], False
    for found, digits in task_numbers.in_text(text, 2):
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
        and task_numbers.digits(statistics.fmean(float(f[0]) for f in fractions)) > 2
    ):
        moved = nudged(text, [each.span() for each in fractions]).encode(encoding, "replace")
        return f"The mean of its {len(fractions)} numbers", 1, False, moved
    return None


def _in_bytes(
    path: str, content: bytes, task_numbers: TaskNumbers, is_fetched: bool
) -> _Found | None:
    stored, moved, first = list(floats_in(content)), bytearray(content), None
    for offset, form, value in stored:
        digits = task_numbers.digits(value)
        if digits > 2 and (is_fetched or _is_unlikely(len(stored), digits)):
            struct.pack_into(form, moved, offset, value * NUDGE)
            first = first or f"{value:.6g}, at byte {offset},"
    return (first, None, False, bytes(moved)) if first else None
