"""The lock files of uv, Poetry, PDM, Pipenv and pixi, and the standard one."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, urlsplit

from packaging.version import Version

from rra.base.files import decode
from rra.codebase.dependencies.lists import declare, listing_row
from rra.codebase.dependencies.packaging_files import from_git, table_requirements
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

Package = dict[str, Any]
_LOCAL = {"editable", "virtual", "directory", "path", "file"}


def as_constraints(found: Declaration) -> Declaration:
    """A lock also holds development tools and other platforms' packages, so it only pins."""
    return replace(found, requirements=(), constraints=found.requirements)


def _text(code: Revision, path: str) -> str:
    """With a hash for each wheel, a lock can be larger than any code."""
    return decode(code.read(path) or b"")


def read_toml_lock(code: Revision, path: str) -> Declaration:
    document = tomllib.loads(_text(code, path))
    by_name: dict[str, list[Package]] = {}
    for package in document.get("package") or document.get("packages", ()):
        if _pin(package):
            by_name.setdefault(package["name"], []).append(package)
    return as_constraints(declare(path, (x for each in by_name.values() for x in _pins(each))))


def _pin(package: Package) -> str | None:
    """None for a folder of the authors'. Whichever index they used, the version is the same."""
    name = package["name"]
    source = package.get("source") or package.get("vcs") or package.get("archive") or package
    kind = source.get("type")
    if kind == "git" or "git" in source:
        commits = (source.get(key) for key in ("resolved_reference", "commit-id", "revision"))
        address = source.get("git") or source["url"]
        return _locked_git(
            name, address, next(filter(None, commits), ""), source.get("subdirectory")
        )
    if kind in _LOCAL or _LOCAL & source.keys():
        return None
    if "url" in source and kind != "legacy":
        return f"{name} @ {source['url']}"
    return f"{name}=={package['version']}" if "version" in package else None


def _locked_git(name: str, address: str, commit: str = "", folder: str | None = None) -> str:
    """uv and pixi write URL?subdirectory=FOLDER#COMMIT."""
    parts = urlsplit(address)
    folder = folder or parse_qs(parts.query).get("subdirectory", [""])[0]
    return from_git(name, re.split("[?#]", address)[0], commit or parts.fragment, folder)


def _pins(packages: list[Package]) -> Iterable[str]:
    """A universal lock may hold one version for each Python or system."""
    pins = [str(_pin(each)) for each in packages]
    if len(set(pins)) == 1:
        return pins[:1]
    if len(public := {re.sub(r"(==[^+]+)\+.*", r"\1", pin) for pin in pins}) == 1:
        return public  # builds of one release, for the CPU and for GPUs
    markers = list(map(_marker, packages))
    if not all(markers):
        return _by_oldest_python(packages)
    return [f"{pin} ; {marker}" for marker, pin in dict(zip(markers, pins, strict=True)).items()]


def _marker(package: Package) -> str:
    said = package.get("resolution-markers") or package.get("markers") or package.get("marker", "")
    if isinstance(said, dict):  # Poetry's, by group
        said = list(said.values())
    return said if isinstance(said, str) else " or ".join(f"({each})" for each in said)


def _by_oldest_python(packages: list[Package]) -> Iterator[str]:
    """With no markers, each Python has the newest of the versions that support it."""
    below = Version("4")
    for package in sorted(packages, key=lambda each: Version(each["version"]), reverse=True):
        needs = package.get("python-versions") or package.get("requires_python", "")
        oldest = Version(found[1] if (found := re.search(r">=?\s*(\d+\.\d+)", needs)) else "2")
        if oldest < below:
            yield f"{_pin(package)} ; python_version >= '{oldest}' and python_version < '{below}'"
            below = oldest


def read_pipfile_lock(code: Revision, path: str) -> Declaration:
    document = json.loads(_text(code, path))
    python = document.get("_meta", {}).get("requires", {}).get("python_version", "")
    return as_constraints(
        declare(path, [*table_requirements(document["default"]), f"python=={python}"])
    )


def read_pixi_lock(code: Revision, path: str) -> Declaration:
    """Its default environment, for Linux if it has that."""
    import yaml

    try:
        document = yaml.safe_load(_text(code, path))
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    environments = document["environments"]
    systems = environments[min(environments, key=lambda name: name != "default")]["packages"]
    used: list[Package] = systems.get("linux-64") or next(iter(systems.values()), [])
    rows = (listing_row(each.get("conda", "")) for each in used)
    addresses = {each.get("pypi") for each in used}
    pip = []
    for package in document["packages"]:
        address = package.get("pypi") or package.get("url", "")
        if address in addresses and address.startswith("git+"):
            pip.append(_locked_git(package["name"], address))
        elif address in addresses and "://" in address:
            pip.append(f"{package['name']}=={package['version']}")
    return as_constraints(declare(path, pip, (f"{row[1]}={row[2]}" for row in rows if row)))
