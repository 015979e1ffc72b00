"""The packaging files of Python. They are read, never run."""

import ast
import configparser
import re
import tomllib
from contextlib import suppress
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from rra.codebase.dependencies.lists import declare
from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

PROJECTS = ("Pipfile", "pyproject.toml", "setup.cfg", "setup.py")
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError)


def _strings(value: Any) -> list[str]:
    items = value.split("\n") if isinstance(value, str) else value
    return [item.strip() for item in items if item.strip()]


def _from_table(name: str, value: Any) -> str:
    """An entry of Poetry or Pipenv, as a requirement."""
    if isinstance(value, list):
        value = "*"
    elif isinstance(value, dict):
        if remote := value.get("git") or value.get("url"):
            return f"{name} @ git+{remote}" if "git" in value else f"{name} @ {remote}"
        value = value.get("version", "*")
    return name + _specifier(value)


def _specifier(constraint: str) -> str:
    """One of Poetry's, as pip writes it. pip has no "or", so the newest alternative is taken."""
    with suppress(InvalidSpecifier):
        SpecifierSet(constraint)
        return constraint
    from poetry.core.constraints.version import parse_constraint

    try:
        newest = str(parse_constraint(constraint).flatten()[-1])
    except MALFORMED:
        return constraint
    return "" if newest == "*" else f"=={newest}" if newest[0].isdigit() else newest


def table_requirements(entries: dict[str, Any]) -> list[str]:
    return [
        _from_table(name, value)
        for name, value in entries.items()
        if name != "python" and not (isinstance(value, dict) and {"path", "optional"} & set(value))
    ]


def read_pyproject(code: Revision, path: str) -> Declaration:
    document = tomllib.loads(code.text(path))
    poetry = document.get("tool", {}).get("poetry", {}).get("dependencies", {})
    return declare(
        path,
        _strings(document.get("project", {}).get("dependencies", ())) + table_requirements(poetry),
    )


def read_pipfile(code: Revision, path: str) -> Declaration:
    document = tomllib.loads(code.text(path))
    python = document.get("requires", {}).get("python_version", "")
    return declare(path, [*table_requirements(document.get("packages", {})), f"python=={python}"])


def read_setup_cfg(code: Revision, path: str) -> Declaration:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=["#"])
    with suppress(configparser.Error):
        parser.read_string(code.text(path))
    return declare(path, _strings(parser.get("options", "install_requires", fallback="")))


def read_setup_py(code: Revision, path: str) -> Declaration:
    """A literal list, or a name that is bound to one. Anything else reads another file."""
    tree = parse(code.text(path))
    nodes = list(ast.walk(tree)) if tree else []
    for keyword in nodes:
        if isinstance(keyword, ast.keyword) and keyword.arg == "install_requires":
            bound = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
            with suppress(*MALFORMED):
                value = bound.get(ast.unparse(keyword.value), keyword.value)
                return declare(path, _strings(ast.literal_eval(value)))
    return Declaration(path)


def python_bounds(code: Revision) -> str:
    """What the packaging files require, as a version specifier."""
    pattern = r"""(?:requires-python|python_requires|^python)\s*=\s*["']?([<>=!~^][^"'\n]*)"""
    for path in PROJECTS:
        if found := re.search(pattern, code.text(path), re.MULTILINE):
            return _specifier(found[1])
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
