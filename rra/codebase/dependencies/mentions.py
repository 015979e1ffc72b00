"""Where a file or a script names a package, even if it is not declared as a requirement."""

import ast
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision

_INSTALL = re.compile(
    r"\b(?:pip[\d.]*|conda|(?:micro)?mamba|uv|poetry|mim)\s+(?:-\S+\s+)*(?:install|add|create)\b([^\n`]*)"
)


def line_of(code: Revision, path: str, name: str) -> int | None:
    """Where a file of any form first names a package."""
    spelling = "[-_.]".join(map(re.escape, re.split("[-_.]", name)))
    text = code.text(path)
    found = re.search(rf"(?im)^[^#\n]*?(?<![\w.-]){spelling}(?![\w.-])", text)
    return text.count("\n", 0, found.end()) + 1 if found else None


def installed_by(script: str) -> set[str]:
    """Every word after an install command, and each part of an address there."""
    lines = _INSTALL.findall(script.replace("\\\n", " "))
    return {word for line in lines for word in re.findall(r"[A-Za-z][\w-]*(?:\.yaml)?", line)}


def also_named(code: Revision, path: str) -> Iterator[str]:
    """Extras, groups and build needs, and lists that setup.py puts together as it runs."""
    text = code.text(path)
    if path.endswith(".py"):
        for node in ast.walk(parse(text) or ast.Pass()):
            if isinstance(node, ast.keyword | ast.Assign) and re.search(
                "(?i)req|dep|extra",
                str(node.arg) if isinstance(node, ast.keyword) else ast.dump(node.targets[0]),
            ):
                constants = (n.value for n in ast.walk(node.value) if isinstance(n, ast.Constant))
                yield from (line for each in constants for line in str(each).split("\n"))
    elif path.endswith(".cfg"):
        yield from re.split("[\n=]", text.partition("extras_require]")[2].partition("\n[")[0])
    else:
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            yield from _strings(tomllib.loads(text), inside=False)


def _strings(value: Any, *, inside: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if inside:
                yield key
            yield from _strings(
                inner, inside=inside or bool(re.search("dependenc|requires$|-packages", key))
            )
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, inside=inside)
    elif inside and isinstance(value, str):
        yield value
