"""Packaging and lock files of Python. They are read, never run."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rra.codebase.dependencies.lists import declare
from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

Reader = Callable[[Revision, str], Declaration]

_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError)


def _lenient(read: Reader) -> Reader:
    """A file that cannot be understood is reported, and the others are used."""

    def reader(code: Revision, path: str) -> Declaration:
        try:
            return read(code, path)
        except _MALFORMED:
            return Declaration(path, unusable=("(the whole file)",))

    return reader


def _strings(value: Any) -> list[str]:
    items = value.split("\n") if isinstance(value, str) else value
    return [item.strip() for item in items if item.strip()]


def _from_table(name: str, value: Any) -> str:
    """An entry of Poetry or Pipenv, as a requirement."""
    if isinstance(value, list):
        value = "*"
    elif isinstance(value, dict):
        if remote := value.get("git") or value.get("url"):
            return f"{name} @ {'git+' * ('git' in value)}{remote}"
        value = value.get("version", "*")
    if caret := re.fullmatch(r"\^\s*((?:0\.)*\d+)((?:\.\d+)*)", value):
        return f"{name}>={caret[1]}{caret[2]},=={caret[1]}.*"
    if tilde := re.fullmatch(r"~\s*(\d+(?:\.\d+)?)((?:\.\d+)*)", value):
        return f"{name}>={tilde[1]}{tilde[2]},=={tilde[1]}.*"
    return name + ("" if value == "*" else f"=={value}" if value[0].isdigit() else value)


def _table(entries: dict[str, Any]) -> list[str]:
    return [
        _from_table(name, value)
        for name, value in entries.items()
        if name != "python" and not (isinstance(value, dict) and {"path", "optional"} & set(value))
    ]


def _pyproject(code: Revision, path: str) -> Declaration:
    document = tomllib.loads(code.text(path))
    poetry = document.get("tool", {}).get("poetry", {}).get("dependencies", {})
    return declare(
        path, _strings(document.get("project", {}).get("dependencies", ())) + _table(poetry)
    )


def _pipfile(code: Revision, path: str) -> Declaration:
    document = tomllib.loads(code.text(path))
    python = document.get("requires", {}).get("python_version", "")
    return declare(path, [*_table(document.get("packages", {})), f"python=={python}"])


def _setup_cfg(code: Revision, path: str) -> Declaration:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=["#"])
    with suppress(configparser.Error):
        parser.read_string(code.text(path))
    return declare(path, _strings(parser.get("options", "install_requires", fallback="")))


def _setup_py(code: Revision, path: str) -> Declaration:
    """A literal list, or a name that is bound to one. Anything else reads another file."""
    tree = parse(code.text(path))
    nodes = list(ast.walk(tree)) if tree else []
    for keyword in nodes:
        if isinstance(keyword, ast.keyword) and keyword.arg == "install_requires":
            bound = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
            with suppress(*_MALFORMED):
                value = bound.get(ast.unparse(keyword.value), keyword.value)
                return declare(path, _strings(ast.literal_eval(value)))
    return Declaration(path)


def _as_constraints(found: Declaration) -> Declaration:
    """A lock also holds development tools and other platforms' packages, so it only pins."""
    return replace(found, requirements=(), constraints=found.requirements)


def _toml_lock(code: Revision, path: str) -> Declaration:
    versions: dict[str, list[str]] = {}
    for package in tomllib.loads(code.text(path)).get("package", ()):
        source = package.get("source", {})
        if "version" in package and (not source or "registry" in source):
            versions.setdefault(package["name"], []).append(package["version"])
    # A universal lock may hold one version for each Python; then the date decides.
    pins = (f"{name}=={seen[0]}" if len(seen) == 1 else name for name, seen in versions.items())
    return _as_constraints(declare(path, pins))


def _pipfile_lock(code: Revision, path: str) -> Declaration:
    document = json.loads(code.text(path))
    python = document.get("_meta", {}).get("requires", {}).get("python_version", "")
    return _as_constraints(declare(path, [*_table(document["default"]), f"python=={python}"]))


LOCKS = {
    "uv.lock": _lenient(_toml_lock),
    "poetry.lock": _lenient(_toml_lock),
    "Pipfile.lock": _lenient(_pipfile_lock),
}
PROJECTS = {
    "Pipfile": _lenient(_pipfile),
    "pyproject.toml": _lenient(_pyproject),
    "setup.cfg": _lenient(_setup_cfg),
    "setup.py": _lenient(_setup_py),
}


def python_bounds(code: Revision) -> str:
    """What the packaging files require, as a version specifier."""
    pattern = r"""(?:requires-python|python_requires|^python)\s*=\s*["']?([<>=!~^][^"'\n]*)"""
    for path in PROJECTS:
        if found := re.search(pattern, code.text(path), re.MULTILINE):
            return _from_table("", found[1])
    return ""


def package_names(code: Revision) -> list[str]:
    """The packages that the code itself holds, at its top or vendored further down."""
    paths = [path for path in code.tree if path.rpartition("/")[2] in PROJECTS]
    found = (re.search(r"""\bname\s*=\s*["']?([\w.-]+)""", code.text(path)) for path in paths[:50])
    return sorted(
        {
            name[1]
            for name, path in zip(found, paths, strict=False)
            if name and "Pipfile" not in path
        }
    )


def console_scripts(code: Revision) -> dict[str, str]:
    """The programs that the code installs, each with its `module:function`."""
    text = "\n".join(map(code.text, ("setup.py", "setup.cfg", "pyproject.toml")))
    return dict(re.findall(r"""(?<![\w.-])([\w.-]+)["']?\s*=\s*["']?([\w.]+:[\w.]+)""", text))
