"""What reading the code tells about the environment that it needs."""

import datetime
from dataclasses import dataclass


@dataclass(frozen=True)
class Declaration:
    """One file's list of dependencies."""

    path: str
    requirements: tuple[str, ...]
    unusable: tuple[str, ...]  # lines that cannot be locked with a hash
    date: datetime.date | None = None  # when a person last changed the file


@dataclass(frozen=True)
class Needed:
    """A module that an experiment imports, and that is not beside it in the code."""

    module: str
    path: str
    line: int
    always: bool  # no run can start without it
    has_namesake: bool  # the code holds a module of that name somewhere else


@dataclass(frozen=True)
class Survey:
    declared: tuple[Declaration, ...]
    needed: tuple[Needed, ...]
    python: str | None
    python_bounds: str
    own_package: str | None
    date: datetime.date | None
