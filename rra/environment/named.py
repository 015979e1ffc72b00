"""The packages that an agent names. One from git is fetched as those that the code names are."""

import datetime
import re
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement

from rra.base.errors import RraError
from rra.base.layout import Layout
from rra.base.requirements import name_of
from rra.codebase.dependencies.r_sources import field, r_source
from rra.codebase.remote import GitSource
from rra.environment.git_packages import Pin

_ONLY_GIT = (
    "is not a package's name with versions, nor name @ git+URL@COMMIT. Addresses are not "
    "installed unless they are of a public git repository."
)


class NamedPackages:
    """Each from git is pinned to its commit here, so that the record has what was fetched."""

    def __init__(
        self, python: Iterable[str], r: Iterable[str], layout: Layout, date: datetime.date | None
    ) -> None:
        self._layout, self._date = layout, date
        self.requirements: list[str] = []
        self.forks: dict[str, str] = {}
        self.r_sources: list[str] = []
        self.conda: list[str] = []
        self.refusals: list[str] = []
        for line in python:
            self._add_python(line)
        for line in r:
            self._add_r(line)

    def _pin(self, source: GitSource) -> Pin | None:
        try:
            return Pin.of(str(source), self._layout, self._date)
        except RraError as error:
            self.refusals.append(error.message)
            return None

    def _add_python(self, line: str) -> None:
        try:
            asked = Requirement(line)
        except InvalidRequirement:
            asked = None
        if not asked or (asked.url and not asked.url.startswith("git+")):
            self.refusals.append(f"{line!r} {_ONLY_GIT}")
        elif not asked.url:
            self.requirements.append(line)
        elif pin := self._pin(GitSource.parse(asked.url)):
            name, extras = name_of(line), ",".join(sorted(asked.extras))
            self.requirements.append(name)
            self.forks[name] = f"{name}{f'[{extras}]' if extras else ''} @ {pin.source}"

    def _add_r(self, line: str) -> None:
        if not (source := r_source(line)):
            self.refusals.append(f"{line!r} is not OWNER/REPO@COMMIT. List any other under conda.")
        elif pin := self._pin(source):
            name = "".join(field(pin.text("DESCRIPTION"), "Package"))
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name):
                self.refusals.append(f"{pin.source} holds no R package. Name its folder too.")
            self.r_sources.append(str(pin.source))
            self.conda.append(f"r-{name.lower()}")
