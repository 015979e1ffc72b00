"""The formats that a value is read from. A new one is a `Selector` and a line in `SELECTORS`."""

from __future__ import annotations

from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any, Iterator, Mapping, Protocol

from .csv_columns import by_column
from .json_keys import by_key
from .listed_keys import by_listed_column, by_listed_key
from .listings import SUFFIX
from .numbers import Candidate
from .patterns import by_pattern
from .source import SearchedFile


class Selector(Protocol):
    def __call__(self, source: SearchedFile, spec: Mapping[str, Any]) -> Iterator[Candidate]:
        """Every match in order, each with a line of text as its quote. May raise NoValue.

        `spec` is the plan's `extract`. Picking a match and reading its number is the caller's job.
        """


# By the key of `extract` and a glob for the file's name. The first that fits is used, so a line
# such as ("key", "*.toml") belongs above ("key", "*").
SELECTORS: dict[tuple[str, str], Selector] = {
    ("pattern", "*"): by_pattern,
    ("key", f"*{SUFFIX}"): by_listed_key,
    ("column", f"*{SUFFIX}"): by_listed_column,
    ("key", "*"): by_key,
    ("column", "*"): by_column,
}


def kind_of(spec: Mapping[str, Any]) -> str:
    return next(kind for kind, _ in SELECTORS if spec.get(kind))


def selector_for(path: Path, spec: Mapping[str, Any]) -> Selector:
    return _selector(path.name, kind_of(spec))


@lru_cache(maxsize=256)
def _selector(name: str, wanted: str) -> Selector:
    return next(
        selector
        for (kind, files), selector in SELECTORS.items()
        if kind == wanted and fnmatch(name, files)
    )
