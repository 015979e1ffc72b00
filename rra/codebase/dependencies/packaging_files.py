"""The packaging files of Python. They are read, never run."""

import ast
import configparser
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from rra.base.requirements import name_of
from rra.codebase.dependencies.lists import conda_spec, declare
from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

PROJECTS = ("Pipfile", "pyproject.toml", "setup.cfg", "setup.py")
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError)
_HEADER = re.compile(r"(?m)^# /// script\s*\n((?:#.*\n)+?)# ///\s*$")


def _strings(value: Any) -> list[str]:
    items = value.split("\n") if isinstance(value, str) else value
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def from_git(name: str, address: str, commit: str | None, folder: str | None) -> str:
    address = re.sub(r"^git@([^:/]+):", r"ssh://git@\1/", address.removeprefix("git+"))
    line = f"{name} @ git+{address}" + (f"@{commit}" if commit else "")
    return line + (f"#subdirectory={folder}" if folder else "")


def _from_table(name: str, value: Any) -> str:
    """An entry of Poetry, Pipenv or pixi, or a source of uv's, as a requirement."""
    if isinstance(value, list):
        value = "*"
    elif isinstance(value, dict):
        name += f"[{','.join(value['extras'])}]" if value.get("extras") else ""
        if "git" in value:
            commit = next(
                (value[key] for key in ("rev", "ref", "tag", "branch") if key in value), ""
            )
            return from_git(name, value["git"], commit, value.get("subdirectory"))
        if "url" in value:
            return f"{name} @ {value['url']}"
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


def table_requirements(entries: dict[str, Any], *, optional: bool = False) -> list[str]:
    tables = {name: value if isinstance(value, dict) else {} for name, value in entries.items()}
    return [
        _from_table(name, entries[name])
        for name, table in tables.items()
        if name != "python" and "path" not in table and table.get("optional", False) == optional
    ]


def _with_sources(lines: Any, document: dict[str, Any]) -> list[str]:
    """`[tool.uv.sources]` says that a name means a repository, an address or a folder."""
    sources = document.get("tool", {}).get("uv", {}).get("sources", {})
    by_name = {name_of(name): x[0] if isinstance(x, list) else x for name, x in sources.items()}
    found = []
    for line in _strings(lines):
        source, marker = by_name.get(name_of(line), {}), line.partition(";")[2]
        if {"git", "url"} & source.keys():
            name = re.split(r"[^\w.,\[\]-]", line)[0]
            found.append(_from_table(name, source) + (f" ;{marker}" if marker else ""))
        elif not {"path", "workspace"} & source.keys():
            found.append(line)
    return found


def _with_extras(found: Declaration, extras: dict[str, Any]) -> Declaration:
    optional = [
        (name_of(group), line)
        for group, lines in extras.items()
        for line in declare(found.path, _strings(lines)).requirements
    ]
    return replace(found, optional=tuple(optional))


def _of_pixi(manifest: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Its packages from the Python index, and those from conda."""
    conda = [
        conda_spec(f"{name} {value.get('version', '*') if isinstance(value, dict) else value}")
        for name, value in manifest.get("dependencies", {}).items()
    ]
    return table_requirements(manifest.get("pypi-dependencies", {})), conda


def read_pixi(code: Revision, path: str) -> Declaration:
    return declare(path, *_of_pixi(tomllib.loads(code.text(path))))


def read_pyproject(code: Revision, path: str) -> Declaration:
    document = tomllib.loads(code.text(path))
    project, tools = document.get("project", {}), document.get("tool", {})
    poetry = tools.get("poetry", {})
    pip, conda = _of_pixi(tools.get("pixi", {}))
    pip += _with_sources(project.get("dependencies", ()), document)
    pip += table_requirements(poetry.get("dependencies", {}))
    groups = document.get("dependency-groups", {}) | project.get("optional-dependencies", {})
    extras = {name: _with_sources(lines, document) for name, lines in groups.items()}
    for name, group in poetry.get("group", {}).items():
        extras[name] = table_requirements(group.get("dependencies", {}))
    optional = table_requirements(poetry.get("dependencies", {}), optional=True)
    for name, members in poetry.get("extras", {}).items():
        extras[name] = [line for line in optional if name_of(line) in map(name_of, members)]
    limits = declare(path, _strings(tools.get("uv", {}).get("constraint-dependencies", ())))
    return _with_extras(replace(declare(path, pip, conda), constraints=limits.requirements), extras)


def _header(code: Revision, path: str) -> str:
    found = _HEADER.search(code.text(path))
    return re.sub(r"(?m)^# ?", "", found[1]) if found else ""


def read_script_header(code: Revision, path: str) -> Declaration:
    """The inline metadata of PEP 723."""
    try:
        document = tomllib.loads(_header(code, path))
        return declare(path, _with_sources(document.get("dependencies", ()), document))
    except MALFORMED:
        return Declaration(path, unusable=("(its script header)",))


def read_pipfile(code: Revision, path: str) -> Declaration:
    document = tomllib.loads(code.text(path))
    python = document.get("requires", {}).get("python_version", "")
    return declare(path, [*table_requirements(document.get("packages", {})), f"python=={python}"])


def read_setup_cfg(code: Revision, path: str) -> Declaration:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=["#"])
    with suppress(configparser.Error):
        parser.read_string(code.text(path))
    found = declare(path, _strings(parser.get("options", "install_requires", fallback="")))
    section = "options.extras_require"
    return _with_extras(found, dict(parser[section]) if section in parser else {})


def read_setup_py(code: Revision, path: str) -> Declaration:
    """A literal, or a name that is bound to one. Anything else reads another file."""
    tree = parse(code.text(path))
    nodes = list(ast.walk(tree)) if tree else []
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}

    def literal(keyword: str) -> Any:
        value = given[keyword]
        bound = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
        return ast.literal_eval(bound.get(ast.unparse(value), value))

    found = Declaration(path)
    with suppress(*MALFORMED):
        found = declare(path, _strings(literal("install_requires")))
    with suppress(*MALFORMED):
        found = _with_extras(found, literal("extras_require"))
    return found


def python_bounds(code: Revision, scripts: Sequence[str] = ()) -> str:
    """What the scripts' headers or the packaging files require, as a version specifier."""
    pattern = r"""(?:requires-python|python_requires|^python)\s*=\s*["']?([<>=!~^][^"'\n]*)"""
    texts = [*(_header(code, path) for path in scripts), *map(code.text, (*PROJECTS, "pixi.toml"))]
    for text in texts:
        if found := re.search(pattern, text, re.MULTILINE):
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
