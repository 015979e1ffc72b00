"""The labelled numbers in text, each under the headings that were printed above it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from rra.base.words import STEPS
from rra.drafting.labelled.frames import (
    frame_of,
    is_chatter,
    logger_in,
    wandb_summaries,
    without_log_prefix,
)
from rra.drafting.labelled.line import Value, counts, literal, values_in
from rra.drafting.labelled.number import NUMBER, Labelled
from rra.drafting.labelled.printed_tables import TableReader
from rra.records.plan import Extract

_LONGEST_LINE = 1000
_MOST_HEADINGS = 12
_MOST_BLOCKS = 400
# A dump of settings names things that are switched off, and a warning names anything.
_NO_HEADING = re.compile(
    r"Warning\b|Namespace\(|(?:\w\W?[=:][^=:]+){4}|^\s*(?:File \"|warn)|it/s|\d%\|"
    r"|^\s+\w+=.*[,)]\s*$"  # a further line of a printed object
)
_DIAGNOSTIC = re.compile(r"\.(?:py|cc|cpp|h):\d+:?\]? .*(?:Warning|deprecated)|^WARNING|\.cc:\d")
_REMARK = re.compile(r"(?i)\s*(?:[(^]|note\b|(?:this|that|the above)\b)")
_AFTERWORD = re.compile(r"(?i)\b(?:done|finished|completed?|saved|wrote|written)\b")


@dataclass
class _Seen:
    value: Value
    number: int
    line: str
    headings: tuple[tuple[int, str], ...]  # nearest first, with their line numbers
    is_progress: bool
    afterword: str = ""


def in_text(lines: Iterable[tuple[int, str]], source: str, **place: Any) -> Iterator[Labelled]:
    """`place` has the keys of an Extract that name the stream or the file."""
    shapes: dict[str, list[_Seen]] = {}
    headings: tuple[tuple[int, str], ...] = ()
    tables = TableReader()
    previous: list[_Seen] = []
    of_wandb: list[tuple[int, str]] = []
    for number, line in lines:
        if len(line) > _LONGEST_LINE or _DIAGNOSTIC.search(line) or is_chatter(line):
            continue
        if line.startswith("wandb:"):
            of_wandb.append((number, line))
            continue
        for seen in previous if _REMARK.match(line) else ():
            seen.afterword = line
        previous = []
        values = tables.row(line)
        if values is None:
            values = values_in(line)
        else:  # a header names every column, and says nothing of one value
            headings = tuple(each for each in headings if each[1] != tables.header.strip())
        if all(value.is_setting for value in values):
            text = without_log_prefix(line)[0]
            is_dump = _NO_HEADING.search(line.removeprefix(frame_of(line)))
            if re.search(r"[^\W\d_]", text) and not is_dump:
                headings = ((number, text), *headings[: _MOST_HEADINGS - 1])
        for value in values:
            said = f"{value.context} {value.label}"
            is_progress = counts(said, STEPS) and not re.search("(?i)best|final", said)
            seen = _Seen(value, number, line.strip(), headings, is_progress)
            shapes.setdefault(value.full, []).append(seen)
            previous.append(seen)
    for seen in _summarised(of_wandb):
        shapes.setdefault(seen.value.full, []).append(seen)
    for like in shapes.values():
        for group in _by_logger(like):
            yield from _told_apart(group, source, place)


def _summarised(lines: list[tuple[int, str]]) -> Iterator[_Seen]:
    for number, key, token, is_once in wandb_summaries(lines):
        if re.fullmatch(NUMBER, token) and not key.startswith("_"):
            pattern = rf"^wandb:\s+{literal(key)} ([-+]?\d\S*)\s*$"
            value = Value(key, "", token, "", False, pattern, pattern)
            yield _Seen(value, number, f"wandb: {key} {token}", (), not is_once)


def _by_logger(like: list[_Seen]) -> Iterable[list[_Seen]]:
    """Where like lines come from several loggers, each one's name is a part of its label."""
    groups: dict[str, list[_Seen]] = {}
    for seen in like:
        groups.setdefault(logger_in(frame_of(seen.line)), []).append(seen)
    if len(groups) == 1 or "" in groups:
        return [like]
    for name, group in groups.items():
        for seen in group:
            value = seen.value
            full = rf"(?<![\w.]){re.escape(name)}(?![\w.]).*?\b{value.full}"
            seen.value = replace(value, context=f"{name} {value.context}", short=full, full=full)
    return groups.values()


def _told_apart(like: list[_Seen], source: str, place: dict[str, Any]) -> Iterator[Labelled]:
    value = like[0].value
    patterns = list(dict.fromkeys([value.short, value.full]))
    if len(like) == 1:
        yield _labelled(like[0], source, [Extract(pattern=p, **place) for p in patterns])
        return
    starts = [0, *(seen.number for seen in like[:-1])]
    own = [
        [text for number, text in seen.headings if number > start]
        for seen, start in zip(like, starts, strict=True)
    ]
    names = [tuple(text for _, text in seen.headings) for seen in like]
    is_headed = all(
        any(not counts(text) and not _AFTERWORD.search(text) for text in texts) for texts in own
    ) and not any(counts(texts[0]) for texts in own)
    if is_headed and len({*map(tuple, own)}) > 1 and len(like) <= _MOST_BLOCKS:
        for position, (seen, texts) in enumerate(zip(like, own, strict=True), 1):
            anchors = [rf"(?<!\S){literal(text)}\s*$" for text in texts[:3]]
            selectors = [
                *(Extract(pattern=value.full, after=a, pick="first", **place) for a in anchors),
                Extract(pattern=value.full, pick=position, **place),
            ]
            yield _labelled(seen, source, selectors, first_context=names[0])
    else:
        selectors = [Extract(pattern=value.full, pick="last", **place)]
        yield _labelled(like[-1], source, selectors, repeats=len(like))


def _labelled(seen: _Seen, source: str, selectors: list[Extract], **more: Any) -> Labelled:
    value = seen.value
    return Labelled(
        label=value.label,
        context=(value.context, *(text for _, text in seen.headings)),
        token=value.token,
        source=source,
        quote=seen.line[:160],
        locator=f"line {seen.number}",
        selectors=tuple(selectors),
        lead=value.lead,
        afterword=f"{value.tail} {seen.afterword}".strip(),
        frame=frame_of(seen.line),
        unit=value.unit,
        has_spread=value.has_spread,
        is_progress=seen.is_progress,
        **more,
    )
