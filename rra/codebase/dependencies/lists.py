"""Lists of packages: pip's and conda's, told apart by content and not by name."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from rra.codebase.filenames import join
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_CONDA_PIN = re.compile(r"(?:[\w-]+::)?([\w.-]+)=(\d[\w.*+!]*)(?:=([\w.*]+))?")
_COLUMNS = re.compile(r"([\w.-]+)\s+(\d[\w.+!]*)(?:\s+(\S+))?(?:\s+(\S+))?")
_CONDA_FILE = re.compile(r"https?://\S+/([\w.-]+)-([^-]+)-([^-]+)\.(?:tar\.bz2|conda)(?:#\S+)?")
_HEADING = re.compile(r"(?i)[-\s]+|package\s+version.*|@explicit")
_OWN_CODE = re.compile(r"(?:(?:-e|--editable)[\s=]*(?!\S*://)\S+|\.\.?(?:/\S*)?(?:\[.*\])?)")


def declare(path: str, pip: Iterable[str], conda: Iterable[str] = ()) -> Declaration:
    """Sort lines into requirements and those that are unusable, and pick out Python itself."""
    usable, unusable, packages, python = [], [], [], None
    for is_conda, lines in ((False, pip), (True, conda)):
        for line in lines:
            if re.match(r"(?i)python(?![\w.-])", line):
                named = re.search(r"(?<![<>])=\s*([23]\.\d+)", line.replace("==", "="))
                python = named[1] if named else python
            elif is_conda:
                packages.append(line)
            elif parsed := _requirement(line):
                usable.append(parsed)
            else:
                unusable.append(line)
    return Declaration(path, tuple(usable), (), tuple(packages), tuple(unusable), python)


def _requirement(line: str) -> str | None:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return None
    if requirement.url and requirement.url.startswith("file:"):
        return requirement.name  # a freeze names folders of the machine that it was taken on
    is_lockable = not requirement.url or re.match(r"https?://", requirement.url)
    return str(requirement) if is_lockable else None


def listing_row(line: str) -> re.Match[str] | None:
    """Name, version and build, in a line that `conda list` or `pip list` printed."""
    return _CONDA_PIN.fullmatch(line) or _COLUMNS.fullmatch(line) or _CONDA_FILE.fullmatch(line)


def bare(line: str) -> str:
    """Without its comment and hashes."""
    return re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).replace("\xa0", " ").strip()


def included(path: str, line: str) -> str | None:
    """The file that a line of the list at `path` includes."""
    found = re.fullmatch(r"(?:-r|--requirement)[\s=]*(?:file:)?(.+)", line)
    return join(posixpath.dirname(path), found[1]) if found else None


def read_list(code: Revision, path: str) -> Declaration:
    text = code.text(path)
    if re.search(r"^dependencies:", text, re.MULTILINE):
        return _conda_yaml(code, path)
    if path.endswith((".yml", ".yaml")):
        return Declaration(path)
    lines = list(_expand(code, path, text.replace("\\\n", " ").split("\n"), (path,)))
    rows = [listing_row(line) for line in lines]
    from_conda = any(row and row[3] for row in rows)  # only conda has build strings
    pip, conda = [], []
    for line, row in zip(lines, rows, strict=True):
        if not row:
            pip.append(line)
        elif from_conda and not re.search(r"\bpypi|<pip>", line):
            conda.append(f"{row[1]}={row[2]}")
        else:
            pip.append(f"{row[1]}=={row[2]}")
    found = declare(path, pip, conda)
    # A text file may only happen to have a name like packages.txt.
    is_list = "req" in path.lower() or any(rows) or any("=" in r for r in found.requirements)
    return found if is_list else Declaration(path)


def _expand(
    code: Revision, path: str, lines: Iterable[Any], seen: tuple[str, ...]
) -> Iterator[str]:
    """Without comments and hashes, and with included files in their place."""
    for raw in lines:
        line = bare(str(raw))
        if other := included(path, line):
            if other not in code.tree:
                yield line
            elif other not in seen:
                more = code.text(other).replace("\\\n", " ").split("\n")
                yield from _expand(code, other, more, (*seen, other))
        elif line and not _HEADING.fullmatch(line) and not _OWN_CODE.fullmatch(line):
            yield line


def _conda_yaml(code: Revision, path: str) -> Declaration:
    import yaml

    try:
        items = list(yaml.safe_load(code.text(path))["dependencies"] or ())
    except (yaml.YAMLError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return Declaration(path, unusable=("(the whole file)",))
    parts = (item.get("pip") for item in items if isinstance(item, dict))
    pip = [line for part in parts if isinstance(part, list) for line in part]
    conda = [
        f"{pin[1]}={pin[2]}" if (pin := _CONDA_PIN.fullmatch(line)) else line.rpartition("::")[2]
        for line in (item.replace("==", "=").strip() for item in items if isinstance(item, str))
    ]
    scalars = (line for line in pip if isinstance(line, str))
    return declare(path, _expand(code, path, scalars, (path,)), conda)
