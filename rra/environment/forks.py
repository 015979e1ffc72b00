"""Packages that the authors take from an address. No recipe may put a namesake in their place."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from packaging.requirements import Requirement

from rra.base.requirements import name_of
from rra.codebase.remote import GitSource
from rra.environment.names import is_known
from rra.execution.indexes.declared import has_public_releases
from rra.execution.network import without_password
from rra.records.plan import Overrides
from rra.records.survey import Survey


def forks_of(
    survey: Survey, chosen: Iterable[str], overrides: Overrides, python: str
) -> dict[str, str]:
    """By name, as `name @ address`. A file's address counts whichever lines were `chosen`."""
    found: dict[str, str] = {}
    others = [(*d.requirements, *d.constraints, *d.unusable) for d in survey.declared]
    named = {name_of(line) for lines in others for line in lines}
    absent = [line for line in survey.absent if name_of(line) in named or is_known(name_of(line))]
    told = [line for d in survey.declared for extra, line in d.optional if not extra]
    for lines in (chosen, *others, told, absent):
        for line in _addressed(lines, python):
            # A line that names a commit says more than one that leaves it open.
            earlier = found.get(name_of(line))
            if not earlier or (not _is_exact(earlier) and _is_exact(line)):
                found[name_of(line)] = line
    for name in map(name_of, (*survey.own_packages, *overrides.packages, *overrides.conda)):
        found.pop(name, None)
    return found | {name_of(line): line for line in _addressed(overrides.packages, python)}


def _is_exact(line: str) -> bool:
    return " @ git+" not in line or bool(re.search(r"@[0-9a-f]{7,}(#|$)", line))


def _addressed(lines: Iterable[str], python: str) -> Iterator[str]:
    versions = {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python}
    for line in lines:
        if egg := re.search(r"(\w+\+\S+[#&]egg=([\w.-]+)\S*)", line):  # as no reader could use it
            line = line if " @ " in line else f"{egg[2]} @ {egg[1]}"
        with suppress(ValueError, KeyError):
            asked = Requirement(line)
            if not asked.url or has_public_releases(asked.url):
                continue
            if asked.marker is None or asked.marker.evaluate(versions):
                is_git = asked.url.startswith(("git+", "git:"))
                url = str(GitSource.parse(asked.url)) if is_git else without_password(asked.url)
                extras = f"[{','.join(sorted(asked.extras))}]" if asked.extras else ""
                yield f"{name_of(line)}{extras} @ {url}"


def by_name(line: str, forks: dict[str, str]) -> str:
    """A fork is asked for by its name alone. The recipe's `forks` say where that leads."""
    return name_of(line) if name_of(line) in forks else line
