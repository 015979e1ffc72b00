"""The dependencies and the Python that the authors declared."""

import ast
import configparser
import posixpath
import re
import tomllib
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_ORDER = ("requirements.txt", "pyproject.toml", "setup.cfg", "setup.py")


def declarations(code: Revision, folders: list[str]) -> list[Declaration]:
    """Those in the given folders, nearest and most exact first."""
    found = []
    for folder in folders:
        for name in _ORDER:
            path = posixpath.normpath(posixpath.join(folder, name))
            if path in code.tree:
                lines = list(_READERS[name](code, path))
                usable = [parsed for line in lines if (parsed := _requirement(line))]
                unusable = [line for line in lines if not _requirement(line)]
                if lines:
                    found.append(Declaration(path, tuple(usable), tuple(unusable)))
    return found


def _requirement(line: str) -> str | None:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return None
    if requirement.url and requirement.url.startswith("file:"):
        return requirement.name  # a freeze names folders of the machine that it was taken on
    return None if requirement.url else str(requirement)


def _requirements_txt(code: Revision, path: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    for raw in code.text(path).replace("\\\n", " ").split("\n"):
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", raw).replace("\xa0", " ").strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(?:file:)?(.+)", line):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1]))
            if other not in code.tree:
                yield line
            elif other not in (path, *seen):
                yield from _requirements_txt(code, other, (path, *seen))
        elif line and not re.fullmatch(r"(?:-e\s*)?\./?(?:\[.*\])?", line):  # the code itself
            yield line


def _strings(value: Any) -> list[str]:
    items = value.split("\n") if isinstance(value, str) else value
    is_list = isinstance(items, list | tuple)
    return (
        [item.strip() for item in items if isinstance(item, str) and item.strip()]
        if is_list
        else []
    )


def _pyproject(code: Revision, path: str) -> list[str]:
    try:
        return _strings(tomllib.loads(code.text(path))["project"]["dependencies"])
    except (tomllib.TOMLDecodeError, KeyError, TypeError):
        return []


def _setup_cfg(code: Revision, path: str) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=["#"])
    with suppress(configparser.Error):
        parser.read_string(code.text(path))
    return _strings(parser.get("options", "install_requires", fallback=""))


def _setup_py(code: Revision, path: str) -> list[str]:
    """Read, never run: a literal list, or a name that is bound to one."""
    with suppress(SyntaxError, ValueError, StopIteration), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nodes = list(ast.walk(ast.parse(code.text(path))))
        keywords = (node for node in nodes if isinstance(node, ast.keyword))
        value = next(node.value for node in keywords if node.arg == "install_requires")
        for node in nodes:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == ast.unparse(value):
                value = node.value
        return _strings(ast.literal_eval(value))
    return []


_READERS: dict[str, Any] = {
    "requirements.txt": _requirements_txt,
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
}


def named_python(code: Revision) -> str | None:
    """The version that the authors say they used. A mere lower bound does not count."""
    for path in (".python-version", "runtime.txt"):
        if found := re.search(r"\b([23]\.\d+)", code.text(path)):
            return found[1]
    prose = (
        r"(?i)\bpython[\s*`]*(?:version|v|==?|:|\()?[\s*`]*([23]\.\d\d?)(?:\.\d+)?+(?!\d)(.{0,12})"
    )
    for path in code.tree:
        if path.lower().startswith("readme"):
            for version, after in re.findall(prose, code.text(path)):
                if not re.match(r"\s*\)?(\+|or\b|and (above|later|newer|up))", after):
                    return str(version)
    return None


def python_bounds(code: Revision) -> str:
    """What the packaging files require, as a version specifier."""
    for path in _ORDER[1:]:
        pattern = r"""(?:requires-python|python_requires)\s*=\s*["']?([<>=!~][^"'\n]*)"""
        if found := re.search(pattern, code.text(path)):
            return found[1]
    return ""
