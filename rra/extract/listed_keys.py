"""Candidates in a listing, and the keys that a run's listings offer."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping

from .csv_columns import is_same_cell
from .json_keys import LEFT_OUT, by_key
from .listings import listings_in, originals_of
from .numbers import Candidate, NoValue
from .source import SearchedFile


def by_listed_key(source: SearchedFile, spec: Mapping[str, Any]) -> Iterator[Candidate]:
    """HDF5 writes a path with slashes, and in a tracker a slash is a part of the name."""
    key = spec["key"]
    found = list(by_key(source, spec))
    if not found and "/" in key:
        return by_key(source, {"key": key.strip("/").replace("/", ".")})
    return iter(found)


def by_listed_column(source: SearchedFile, spec: Mapping[str, Any]) -> Iterator[Candidate]:
    """A table is listed as lists of one length, and a tracker as a record for each step."""
    found = list(by_listed_key(source, {"key": spec["column"]}))
    for name, wanted in spec["where"].items():
        cells = by_listed_key(source, {"key": name})
        rows = {each.row for each in cells if is_same_cell(each.token, wanted)}
        found = [each for each in found if each.row in rows]
    return iter(found)


def listed_keys(run: Path) -> dict[str, dict[str, list[str]] | str]:
    """For each listed file, by its path under `files/`: `keys_in` it, or why it was not read."""
    found: dict[str, dict[str, list[str]] | str] = {}
    for source, listing in listings_in(run).items():
        try:
            found[source] = keys_in(listing)
        except NoValue as error:
            found[source] = str(error)
    return found


def keys_in(listing: Path) -> dict[str, list[str]]:
    originals_of(listing)
    try:
        return keys_of(map(json.loads, listing.read_bytes().splitlines()[1:]))
    except (ValueError, RecursionError):
        raise NoValue("unreadable-output", f"{listing.name} is broken") from None


def keys_of(documents: Iterable[Any]) -> dict[str, list[str]]:
    """Each key that holds numbers, with those numbers in order."""
    found: dict[str, list[str]] = {}

    def add(node: Any, key: str) -> None:
        if isinstance(node, dict):
            for name, child in node.items():
                add(child, f"{key}.{name}" if key else name)
        elif isinstance(node, list):
            for child in node:
                add(child, key)
        elif type(node) in (int, float) or str(node).startswith(LEFT_OUT):
            found.setdefault(key or "*", []).append(str(node))

    for document in documents:
        add(document, "")
    return found
