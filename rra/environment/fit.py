"""Which Pythons the pinned releases install on, by the files that the index lists."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from rra.environment.names import curated
from rra.execution.indexes.pages import File, name_and_version

FilesOf = Callable[[str], list[File]]
Releases = dict[str, list[File]]


def pinned_releases(lines: Iterable[str], files_of: FilesOf) -> Releases:
    """A pin with a marker is for some Pythons only, so it rules out none."""
    pins = {
        str(canonicalize_name(each.name)): each.specifier
        for each in map(Requirement, lines)
        if not each.marker
        and any(pin.operator in ("==", "~=", "<", "<=") for pin in each.specifier)
    }
    with ThreadPoolExecutor(8) as pool:
        pages = dict(zip(pins, pool.map(files_of, pins), strict=True))
    found = {name: [f for f in pages[name] if _is_allowed(f, pins[name])] for name in pins}
    return {name: files for name, files in found.items() if files}


def _is_allowed(file: File, pin: SpecifierSet) -> bool:
    with suppress(InvalidVersion):
        return pin.contains(name_and_version(file["filename"])[1] or "0", prereleases=True)
    return False


def misfits(releases: Releases, python: str) -> tuple[int, int]:
    """How many cannot be installed on it, and how many would have to be built."""
    impossible = built = 0
    for name, files in releases.items():
        names = [file["filename"] for file in files if _supports(file, python)]
        if any(_is_wheel_for(each, python) for each in names):
            continue
        if name in curated("wheels_only") or all(each.endswith(".whl") for each in names):
            impossible += 1
        else:
            built += 1
    return impossible, built


def _supports(file: File, python: str) -> bool:
    try:
        bounds = SpecifierSet(file.get("requires-python") or "")
    except InvalidSpecifier:
        return True
    return f"{python}.0" in bounds or f"{python}.99" in bounds


def _is_wheel_for(filename: str, python: str) -> bool:
    if not filename.endswith(".whl"):
        return False
    major, minor = python.split(".")[:2]
    tags, abi = filename.split("-")[-3:-1]
    earlier = range(int(minor) + 1)
    fitting = {f"cp{major}{minor}", f"py{major}", *(f"py{major}{each}" for each in earlier)}
    if abi == "abi3":
        fitting |= {f"cp{major}{each}" for each in earlier}
    return not fitting.isdisjoint(tags.split("."))
