"""Lists of packages: pip's and conda's, told apart by content and not by name."""

import re
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement

from rra.codebase.dependencies.entries import entries, included
from rra.codebase.remote import GitSource
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_CONDA_PIN = re.compile(r"(?:[\w-]+::)?([\w.-]+)=(\d[\w.*+!]*)(?:=([\w.*]+))?")
_COLUMNS = re.compile(r"([\w.-]+)\s+(\d[\w.+!]*)(?:\s+(\S+))?(?:\s+(\S+))?")
_CONDA_FILE = re.compile(r"https?://\S+/([\w.-]+)-([^-]+)-([^-]+)\.(?:tar\.bz2|conda)(?:#\S+)?")
_HEADING = re.compile(r"(?i)[-\s]+|package\s+version.*|@explicit")
_OWN_CODE = re.compile(r"(?:(?:-e|--editable)[\s=]*(?!\S*://|git\+)\S+|\.\.?(?:/\S*)?(?:\[.*\])?)")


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
    if unnamed := re.fullmatch(r"(?:(?:-e|--editable)[\s=]*)?(git[+:]\S+)(\s*;.*)?", line):
        egg = re.search(r"[#&]egg=([\w.-]+(?:\[.*?\])?)", line)
        address = "git+" + unnamed[1].removeprefix("git+")
        line = f"{egg[1] if egg else GitSource.parse(address).name} @ {address} {unnamed[2] or ''}"
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return None
    if requirement.url and requirement.url.startswith("file:"):
        return requirement.name  # a freeze names folders of the machine that it was taken on
    is_lockable = not requirement.url or re.match(r"https?://|git\+", requirement.url)
    return str(requirement) if is_lockable else None


def listing_row(line: str) -> re.Match[str] | None:
    """Name, version and build, in a line that `conda list` or `pip list` printed."""
    return _CONDA_PIN.fullmatch(line) or _COLUMNS.fullmatch(line) or _CONDA_FILE.fullmatch(line)


def read_list(code: Revision, path: str) -> Declaration:
    is_yaml = bool(re.search(r"(?m)^dependencies:", code.text(path)))
    if not is_yaml and path.endswith((".yml", ".yaml")):
        return Declaration(path)
    listed = entries(code, path, is_yaml=is_yaml)
    lines = [
        each.text
        for each in listed
        if not each.for_conda and included(each) not in code.tree
        if not _HEADING.fullmatch(each.text) and not _OWN_CODE.fullmatch(each.text)
    ]
    if is_yaml:
        return declare(path, lines, (conda_spec(each.text) for each in listed if each.for_conda))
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


def conda_spec(line: str) -> str:
    """Without its channel and build, which are those of the authors' machine."""
    from rattler import MatchSpec  # slow to load
    from rattler.exceptions import InvalidMatchSpecError

    try:
        spec = MatchSpec(line)
    except InvalidMatchSpecError:
        return line
    version = spec.version or "*"
    if pin := re.fullmatch(r"(?:==)?(\d[^,|*]*?)(?:\.\*)?", version):
        version = f"={pin[1]}"
    elif version[0].isdigit():
        version = f" {version}"
    return f"{spec.name.normalized}{'' if version == '*' else version}"
