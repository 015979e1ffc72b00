"""Check a finished lock against its cut-off date, by the index's own upload dates."""

import datetime
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from rra.environment.interpreters import OLDEST_FOR_UV
from rra.environment.lock import locked_packages, own_dates
from rra.environment.names import curated
from rra.execution.indexes.declared import version_of
from rra.execution.indexes.pages import File
from rra.records.manifest import Recipe

ALLOWED = "# Allowed to be later: "  # begins the line of a lock that lists them


@cache  # a page has thousands of files, of far fewer versions
def _is_same(one: str, other: str) -> bool:
    with suppress(InvalidVersion):
        return Version(one) == Version(other)
    return False


def _released(files: list[File], version: str) -> datetime.date | None:
    """A release counts from its first file, since wheels are often added later."""
    times = [
        file["upload-time"]
        for file in files
        if file.get("upload-time") and _is_same(version_of(file), version)
    ]
    moments = (datetime.datetime.fromisoformat(time) for time in times)
    return min(
        ((m.astimezone(datetime.UTC) if m.tzinfo else m).date() for m in moments), default=None
    )


def later_releases(lock: str) -> tuple[str, ...]:
    """Those that a lock lists as allowed."""
    line = lock.partition(f"\n{ALLOWED}")[2].partition(".\n")[0]
    return tuple(filter(None, line.split(", ")))


def late_releases(
    recipe: Recipe, lock: str, files_of: Callable[[str], list[File]]
) -> tuple[list[str], list[str]]:
    """The locked releases from after the recipe's date: those that it allows, and the others."""
    packages = {canonicalize_name(name): version for name, version in locked_packages(lock).items()}
    allowed: list[str] = []
    refused: list[str] = []
    if not recipe.date:
        return allowed, refused
    limits = own_dates(recipe)
    if Version(recipe.python) < OLDEST_FOR_UV:  # there the next release with a wheel beats a build
        limits |= dict.fromkeys(curated("wheels_only"), datetime.date.max)
    with ThreadPoolExecutor(8) as pool:
        pages = list(pool.map(files_of, packages))
    for (name, version), files in zip(packages.items(), pages, strict=True):
        if (day := _released(files, version)) and day > recipe.date:
            is_allowed = day <= limits.get(name, recipe.date)
            (allowed if is_allowed else refused).append(f"{name} {version} of {day}")
    return allowed, refused
