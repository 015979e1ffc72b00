"""One extract for many cells, with variables for the words that their rows or columns change."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from rra.drafting.grid_writer import Keys

Labels = tuple[str, ...]
Spot = tuple[Labels, Labels]  # a cell's row and column
Lines = tuple[dict[Labels, Keys], dict[Labels, Keys]]  # the settings of the rows, and the columns'

AXES = ("row", "column")

_PIECE = re.compile(r"\\.|\{\w+\}|[A-Za-z0-9]+|.")
_PLAIN = re.compile(r"\w[\w.+-]*")  # it becomes a part of a task's id


def with_variables(extracts: Mapping[Spot, Keys], lines: Lines, *, adds: bool) -> dict[Spot, Keys]:
    """`adds`: the lines get new variables, where those that they have do not do."""
    done = {spot: dict(each) for spot, each in extracts.items()}
    for key in ("file", "key", "column", "pattern", "after", "where"):
        found = {spot: each[key] for spot, each in done.items() if key in each}
        if key == "where":
            wheres = {spot: dict(each) for spot, each in found.items()}
            for name in {name: 0 for each in found.values() for name in each}:
                texts = {spot: each[name] for spot, each in found.items() if name in each}
                for spot, text in _shared(texts, lines, adds, is_pattern=False).items():
                    wheres[spot][name] = text
        changed: Mapping[Spot, Any] = (
            wheres if key == "where" else _shared(found, lines, adds, is_pattern=key == "pattern")
        )
        for spot, value in changed.items():
            done[spot][key] = value
    return done


def _shared(
    texts: dict[Spot, str], lines: Lines, adds: bool, *, is_pattern: bool
) -> dict[Spot, str]:
    for axis, settings in enumerate(lines):
        names = [*{name: 0 for each in settings.values() for name in each if name != "experiment"}]
        for name in names:
            values = {line: each[name] for line, each in settings.items() if name in each}
            texts = _replaced(texts, axis, name, values, is_pattern)
        name = AXES[axis] + (str(len(names)) if AXES[axis] in names else "")
        values = _differing(texts, axis, is_pattern) if adds else {}
        if (fewer := _replaced(texts, axis, name, values, is_pattern)) != texts:
            texts = fewer
            for line, value in values.items():
                settings[line][name] = value
    return texts


def _replaced(
    texts: dict[Spot, str], axis: int, name: str, values: dict[Labels, str], is_pattern: bool
) -> dict[Spot, str]:
    """Unchanged, unless the variable makes some of them the same."""
    done = dict(texts)
    for spot in (spot for spot in texts if spot[axis] in values):
        value = (
            re.sub(r"[.+]", r"\\\g<0>", values[spot[axis]]) if is_pattern else values[spot[axis]]
        )
        word = rf"(?:(?<=\\b)|(?<![A-Za-z0-9\\{{$])){re.escape(value)}(?![A-Za-z0-9}}])"
        done[spot] = re.sub(word, f"{{{name}}}", texts[spot])
    return done if len({*done.values()}) < len({*texts.values()}) else texts


def _agreeing(texts: list[list[str]]) -> int:
    """The number of pieces that they all start with."""
    return len([*takewhile(lambda pieces: len({*pieces}) == 1, zip(*texts, strict=False))])


def _differing(texts: dict[Spot, str], axis: int, is_pattern: bool) -> dict[Labels, str]:
    """For each line, what its texts have between the start and the end that all lines share."""
    across: dict[Labels, dict[Labels, list[str]]] = {}
    for spot, text in texts.items():
        across.setdefault(spot[1 - axis], {})[spot[axis]] = _PIECE.findall(text)
    values: dict[Labels, str] = {}
    for group in (each for each in across.values() if len({*map(tuple, each.values())}) > 1):
        start = _agreeing([each[:-1] for each in group.values()])
        end = _agreeing([each[:start:-1] for each in group.values()])
        if not all(each[start:] and each[start][0].isalnum() for each in group.values()):
            start = max(start - 1, 0)
        for line, pieces in group.items():
            middle = "".join(pieces[start : len(pieces) - end])
            middle = re.sub(r"\\([.+])", r"\1", middle) if is_pattern else middle
            if not _PLAIN.fullmatch(middle) or values.setdefault(line, middle) != middle:
                return {}
    return values
