"""The labelled numbers in JSON and CSV files."""

import csv
import json
import re
from collections.abc import Iterator
from typing import Any

from rra.base.words import COSTS, COUNTERS, names_metric, words
from rra.drafting.labelled.number import NUMBER, Labelled
from rra.records.plan import Extract

_NUMBER = re.compile(rf"({NUMBER})(%?)")
_MOST_ROWS = 400


def in_json(text: str, source: str, file: str) -> list[Labelled] | None:
    """None unless the text is one JSON document."""
    try:
        document = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
        return list(_leaves(document, (), (), source, file))
    except (ValueError, RecursionError):
        return None


def _leaves(
    node: Any, path: tuple[str | int, ...], context: tuple[str, ...], source: str, file: str
) -> Iterator[Labelled]:
    if isinstance(node, dict):
        texts = {key: value for key, value in node.items() if isinstance(value, str)}
        said = " ".join(_naming(key, value) for key, value in texts.items())
        for key, child in node.items():
            yield from _leaves(child, (*path, key), (said, *context), source, file)
    elif isinstance(node, list):  # a list of bare numbers is a history, and has no labels
        for index, child in enumerate(node[:_MOST_ROWS]):
            if isinstance(child, dict):
                yield from _leaves(child, (*path, index), context, source, file)
    elif isinstance(node, str) and path and (found := _NUMBER.fullmatch(node)):
        key = ".".join(map(str, path))
        label = " ".join(step for step in path if isinstance(step, str))
        is_listed = any(isinstance(step, int) for step in path)
        yield Labelled(
            label=label,
            context=(*context, source),
            token=found[1],
            source=source,
            quote=f"{key}: {node}",
            locator=f"key {key}",
            selectors=(Extract(file=file, key=key),),
            unit=found[2],
            is_progress=is_listed and not COUNTERS.isdisjoint(words(context[0])),
        )


def _naming(key: str, value: str) -> str:
    """What a field says about which case its record is."""
    if not _NUMBER.fullmatch(value):
        return value[:80]
    return f"{key} = {value}" if _is_key(key, [value]) else ""


def _is_key(name: str, values: list[str]) -> bool:
    if names_metric(name) or not COSTS.isdisjoint(words(name)):
        return False
    return all(len(value.lstrip("-0.").replace(".", "").rstrip("0")) <= 2 for value in values)


def in_csv(text: str, source: str, file: str) -> Iterator[Labelled]:
    lines = text.split("\n")
    try:
        table = list(csv.reader(lines, delimiter=max(",;\t", key=lines[0].count)))
    except csv.Error:
        return
    header = [name.strip() for name in table[0]]
    rows = [
        (number, [cell.strip() for cell in row])
        for number, row in enumerate(table[1:], 2)
        if len(row) == len(header)
    ]
    if not rows or all(_NUMBER.fullmatch(name) for name in header):
        return
    columns = {name: [row[n] for _, row in rows] for n, name in enumerate(header)}
    numeric = [name for name, cells in columns.items() if any(map(_NUMBER.fullmatch, cells))]
    counters = [name for name in numeric if words(name) and set(words(name)) <= COUNTERS]
    keys = [name for name in header if name not in numeric]
    if len({tuple(columns[key][n] for key in keys) for n in range(len(rows))}) < len(rows):
        keys += [n for n in numeric if n and n not in counters and _is_key(n, columns[n])]
    groups: dict[tuple[str, ...], list[tuple[int, dict[str, str]]]] = {}
    for number, row in rows:
        cells = dict(zip(header, row, strict=True))
        groups.setdefault(tuple(cells[key] for key in keys), []).append((number, cells))
    for alike in list(groups.values())[:_MOST_ROWS]:
        number, cells = alike[-1]
        where = {key: cells[key] for key in keys if len(set(columns[key])) > 1}
        named = " ".join(_naming(key, value) for key, value in where.items())
        fixed = [_naming(key, cells[key]) for key in keys if key not in where]
        fixed += [f"{key} {cells[key]}" for key in counters]
        for name in (name for name in numeric if name and name not in (*keys, *counters)):
            if found := _NUMBER.fullmatch(cells[name]):
                pick = {"pick": "last"} if len(alike) > 1 else {}
                selector = {"file": file, "column": name, "where": where, **pick}
                yield Labelled(
                    label=f"{named} {name}".strip(),
                    context=(" ".join(fixed), source),
                    token=found[1],
                    source=source,
                    quote=f"{name}: {cells[name]} in {lines[number - 1][:120]}",
                    locator=f"line {number}, column {name}",
                    selectors=(Extract.model_validate(selector),),
                    unit=found[2],
                    repeats=len(alike),
                )
