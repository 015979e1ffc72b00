"""Dependency files line by line, as they were written, for findings that name a line."""

import ast
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rra.codebase.dependencies.lists import bare, included
from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision

_PIP_LIST = re.compile(
    r"(?i)(?:^|[/_.-])(?:requ?ire?ments?|reqs|constraints)(?:[/_.-][^/]*)?\.(?:txt|in)$"
)
_INSTALL = re.compile(
    r"\b(?:pip[\d.]*|conda|(?:micro)?mamba|uv|poetry|mim)\s+(?:-\S+\s+)*(?:install|add|create)\b([^\n`]*)"
)


@dataclass(frozen=True)
class Entry:
    path: str
    line: int
    text: str
    for_conda: bool = False


class Unreadable(ValueError):
    def __init__(self, why: str, line: int | None) -> None:
        super().__init__(why)
        self.line = line


def is_conda_yaml(code: Revision, path: str) -> bool:
    """Helm charts, CI set-ups and others have `dependencies` too, but not with these."""
    text = code.text(path) if path.endswith((".yml", ".yaml")) else ""
    is_named = re.search(r"(?i)env|conda", path) or re.search(
        r"(?m)^channels:|- *(?:python|pip)\b", text
    )
    return bool(is_named and re.search(r"(?m)^dependencies:", text))


def is_pip_list(path: str) -> bool:
    return bool(_PIP_LIST.search(path))


def entries(code: Revision, path: str, seen: tuple[str, ...] = ()) -> list[Entry]:
    """With those of the files that it includes. Raises Unreadable."""
    own = _of_yaml(code, path) if is_conda_yaml(code, path) else _of_list(code.text(path), path)
    found = []
    for entry in own:
        found.append(entry)
        other = included(path, entry.text)
        if other and other in code.tree and other not in (path, *seen) and len(seen) < 5:
            found += entries(code, other, (*seen, path))
    return found


def _of_list(text: str, path: str) -> Iterator[Entry]:
    number = 1
    for joined in re.split(r"(?<!\\)\n", text):
        if line := bare(joined.replace("\\\n", " ")):
            yield Entry(path, number, line)
        number += joined.count("\n") + 1


def _of_yaml(code: Revision, path: str) -> Iterator[Entry]:
    import yaml

    def items(node: Any, key: str) -> list[Any]:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        lists = (v for k, v in pairs if k.value == key and isinstance(v, yaml.SequenceNode))
        return [item for each in lists for item in each.value]

    try:
        document = yaml.compose(code.text(path), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        why = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deep")
        raise Unreadable(str(why), mark.line + 1 if mark else None) from None
    for item in items(document, "dependencies"):
        for node in (item, *items(item, "pip")):
            if isinstance(node, yaml.ScalarNode) and bare(node.value):
                yield Entry(path, node.start_mark.line + 1, bare(node.value), node is item)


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
            yield from [key] * inside
            yield from _strings(
                inner, inside=inside or bool(re.search("dependenc|requires$|-packages", key))
            )
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, inside=inside)
    elif inside and isinstance(value, str):
        yield value
