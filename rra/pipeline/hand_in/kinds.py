"""Tell what a person writes from what a run leaves behind."""

import json
import posixpath
import re
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from rra.base.files import decode, encoding_of
from rra.codebase.filenames import COMPILED_SUFFIXES, is_code
from rra.codebase.products import is_setting
from rra.codebase.revision import Revision

# residue: no run should need it. data: a run may read it, and a run may have made it.
Kind = Literal["source", "prose", "data", "residue"]


def _suffixes(text: str) -> tuple[str, ...]:
    return tuple(f".{each}" for each in text.split())


_RESIDUE = _suffixes(
    "png jpg jpeg gif svg eps ps pdf html mp4 log out err rout aux bbl blg toc pyc pyo o a so "
    "dylib dll mod whl orig rej bak swp tmp pid prof coverage rhistory patch diff"
)
_DATA = _suffixes("csv tsv json jsonl ndjson txt dat data tex xml arff")
_PROSE = _suffixes("md rst")
_DECLARES = re.compile(r"(?i)(?:.*(?:requirements|constraints).*|cmakelists)\.txt|.*\.lock")
_OF_TOOLS = re.compile(
    r"(?:^|/)(?:[^/]+\.(?:egg-info|dist-info|Rcheck)|\.eggs|\.tox|\.cache|\.Rproj\.user|CMakeFiles"
    r"|node_modules|renv/library|build/(?:lib|temp|bdist)[^/]*)$"
)
_CLEARED: dict[str, Any] = {"outputs": [], "execution_count": None, "metadata": {}}
_HEAD = 2**16
_LEAST_NUMBERS = 0.2  # of its words, for a text of an unknown kind to be data


def is_made_by_a_tool(top: Path, folder: str) -> bool:
    """Installed packages, and what builds and editors keep."""
    return bool(_OF_TOOLS.search(folder)) or (top / folder / "Meta" / "package.rds").is_file()


def kind_of(top: Path, path: str) -> Kind:
    name, stem = posixpath.basename(path).lower(), posixpath.splitext(path)[0]
    if name.endswith((*_RESIDUE, "~")):
        return "residue"
    if name.endswith((".c", ".cpp")) and (top / f"{stem}.pyx").is_file():
        return "residue"
    if is_code(path) or name.endswith(COMPILED_SUFFIXES) or _DECLARES.fullmatch(name):
        return "source"
    if name.endswith(_PROSE):
        return "prose"
    if name.endswith(_DATA) and not is_setting(path):
        return "data"
    with (top / path).open("rb") as file:
        head = file.read(_HEAD)
    if head and (b"\0" in head or not encoding_of(head)):
        return "data"
    if is_setting(path) or head.startswith(b"#!"):
        return "source"
    words = re.findall(r"""[^\s,;:=()\[\]{}"']+""", decode(head))
    numbers = sum(bool(re.fullmatch(r"[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?%?", w)) for w in words)
    return "data" if numbers >= _LEAST_NUMBERS * len(words) else "source"


class AuthorsInputs:
    """A file that the authors ask for is input. One that only later work names may be a result."""

    def __init__(self, raw: Revision) -> None:
        self._raw = raw

    @cached_property
    def _text(self) -> str:
        told = (p for p in self._raw.tree if is_code(p) or is_setting(p) or p.endswith(_PROSE))
        return "\n".join(map(self._raw.text, told))

    def __contains__(self, path: str) -> bool:
        name = re.escape(posixpath.basename(path))
        return bool(re.search(rf"(?<![\w.-]){name}(?!\.?\w)", self._text))


def without_new_outputs(before: bytes | None, after: bytes) -> bytes:
    """A notebook with its edits, and with no output but the authors' own."""

    def written(cell: dict[str, Any]) -> tuple[str, str]:
        return cell["cell_type"], "".join(cell["source"])

    try:
        new = json.loads(after)
        old = json.loads(before) if before else new | {"cells": []}
        if before and [*map(written, old["cells"])] == [*map(written, new["cells"])]:
            return before
        theirs = {written(cell): cell for cell in reversed(old["cells"])}
        cells = [
            theirs.pop(written(cell), None)
            or cell | {key: value for key, value in _CLEARED.items() if key in cell}
            for cell in new["cells"]
        ]
        whole = old | {key: new[key] for key in ("nbformat", "nbformat_minor") if key in new}
        return (json.dumps(whole | {"cells": cells}, indent=1, ensure_ascii=False) + "\n").encode()
    except (ValueError, KeyError, TypeError, RecursionError):  # it is taken as it is
        return after
