"""Candidates at a key in JSON."""

from __future__ import annotations

import json
import re
from functools import cached_property, lru_cache
from typing import Any, Iterable, Iterator, Mapping

from .numbers import Candidate, NoValue
from .sieve import FEW
from .source import SearchedFile

LEFT_OUT = "(too large to list"  # how a listing begins what stands for a long list
_LARGEST_KEPT = 2**18  # characters of a text that stays parsed for the next task
_BROKEN = object()
_POSITION = re.compile(r"-?[0-9]+")


class _Object(list):  # type: ignore[type-arg]
    """A JSON object as its pairs, so that a key given twice is two matches."""

    @cached_property
    def places(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for place, (name, _) in enumerate(self):
            found.setdefault(name, []).append(place)
        return found


_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object, parse_float=str, parse_int=str, parse_constant=str
)


def by_key(source: SearchedFile, spec: Mapping[str, Any]) -> Iterator[Candidate]:
    """Values at a dotted key, in each JSON document that starts a line."""
    first, text = source.joined()
    documents: Iterable[tuple[int, Any]]
    if source.may_stay_parsed and not source.after:
        documents = source.once("documents", lambda: _Index(text)).for_key(spec["key"])
    else:
        documents = _kept(text) if len(text) <= _LARGEST_KEPT else _documents(text)
    for offset, document in documents:
        number = first + offset
        if document is _BROKEN:
            yield Candidate("", f"line {number}", "", "the JSON is broken or cut short")
            continue
        for path, value, row in _descend(document, spec["key"], "", (number,)):
            token = value if isinstance(value, str) else json.dumps(value)[:80]
            scalar = not isinstance(value, list)
            fault = "" if scalar else "the key holds an object or a list, not a number"
            yield Candidate(token, f"line {number}, key {path}", f"{path}: {token}", fault, row)


class _Index:
    """A text's documents, by the parts between the dots of the names in them, at any depth."""

    def __init__(self, text: str) -> None:
        self._documents = list(_documents(text))
        self._with: dict[str, list[int]] = {}
        self._faulty: list[int] = []  # these can answer to any key
        for place, (_, document) in enumerate(self._documents if self._documents[1:] else ()):
            names = _names_in(document)
            for part in {part for name in names or () for part in name.split(".")}:
                self._with.setdefault(part, []).append(place)
            self._faulty += [place] if names is None else []

    def for_key(self, key: str) -> list[tuple[int, Any]]:
        """Without those that lack a name which the key needs."""
        parts = [part for part in key.split(".") if part != "*" and not _POSITION.fullmatch(part)]
        if not parts or len(self._documents) < 2:
            return self._documents
        rarest, *others = sorted((self._with.get(part, []) for part in parts), key=len)
        places = set(rarest).intersection(*others[:1]) if len(rarest) > FEW else rarest
        return [self._documents[place] for place in sorted([*places, *self._faulty])]


def _names_in(document: Any) -> set[str] | None:
    """None if it is broken, or a part of it is left out."""
    names, pending = set(), [document]
    for node in pending:
        if isinstance(node, str):
            if node.startswith(LEFT_OUT):
                return None
        elif isinstance(node, _Object):
            for name, child in node:
                names.add(name)
                pending.append(child)
        elif isinstance(node, list):
            pending += node
    return None if document is _BROKEN else names


@lru_cache(maxsize=16)
def _kept(text: str) -> list[tuple[int, Any]]:
    return list(_documents(text))


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Each with the number of lines above it."""
    number = position = 0
    for opening in re.finditer(r"^[ \t]*([{\[])", text, re.MULTILINE):
        start = opening.start(1)
        if start < position:
            continue
        number += text.count("\n", position, start)
        try:
            document, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # What was read before the error is skipped: its inner objects are not documents.
            position = max(start + 1, getattr(error, "pos", len(text)))
            if re.match(r'\{\s*"', text[start : start + 200]):
                yield number, _BROKEN
        else:
            yield number, document
        number += text.count("\n", start, position)


@lru_cache(maxsize=256)
def _beginnings(key: str) -> list[str]:
    """A name may itself hold dots."""
    return [key, *(key[: dot.start()] for dot in re.finditer(r"\.", key))]


def _descend(
    node: Any, rest: str | None, path: str, row: tuple[object, ...]
) -> Iterator[tuple[str, Any, tuple[object, ...]]]:
    """`row` gains each step that the key leaves open. A position comes with its list's length."""
    head, dot, tail = (rest or "").partition(".")
    deeper = tail if dot else None
    if isinstance(node, _Object) and head == "*" and head not in node.places:
        for name, child in node:
            yield from _descend(child, deeper, f"{path}{name}.", (*row, name))
    elif isinstance(node, _Object) and rest is not None:
        names = _beginnings(rest)
        for place in sorted(place for name in names for place in node.places.get(name, ())):
            name, child = node[place]
            deeper = None if rest == name else rest[len(name) + 1 :]
            yield from _descend(child, deeper, f"{path}{name}.", row)
    elif isinstance(node, list) and not isinstance(node, _Object):
        if not _POSITION.fullmatch(head):
            deeper = deeper if head == "*" else rest
            for index, child in enumerate(node):
                yield from _descend(child, deeper, f"{path}{index}.", (*row, index, len(node)))
        elif -len(node) <= int(head) < len(node):
            yield from _descend(node[int(head)], deeper, f"{path}{head}.", row)
    elif isinstance(node, str) and node.startswith(LEFT_OUT):
        raise NoValue("too-large", f"{path[:-1] or 'the array'} is {node[1:-1]}")
    elif rest is None:
        yield path[:-1], node, row
