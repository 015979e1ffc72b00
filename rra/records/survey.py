"""What reading the code tells about the environment that it needs."""

import datetime
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Declaration:
    """One file's account of the dependencies."""

    path: str
    requirements: tuple[str, ...] = ()  # to be installed from the Python index
    constraints: tuple[str, ...] = ()  # versions to use for whatever turns out to be needed
    conda: tuple[str, ...] = ()  # conda packages, whose names may mean something else elsewhere
    unusable: tuple[str, ...] = ()  # lines that cannot be locked with a hash
    python: str | None = None
    hearsay: tuple[str, ...] = ()  # words of a README that look like a package and its version
    date: datetime.date | None = None  # when a person last changed the file
    # Installed if an import needs them: each line with its extra, or with "" if a command names it.
    optional: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # a key holds the repr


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
    declared: tuple[Declaration, ...] = ()
    needed: tuple[Needed, ...] = ()
    python: str | None = None  # named by the authors, or evident from the code
    python_bounds: str = ""
    own_packages: tuple[str, ...] = ()  # the repository's own, and vendored ones
    date: datetime.date | None = None
    tools: tuple[str, ...] = ()  # packages that running it takes, such as a notebook's kernel
    indexes: tuple[str, ...] = ()  # for Python packages, besides the public one
    absent: tuple[str, ...] = ()  # submodules that could not be fetched, as `name @ address`
    r_sources: tuple[str, ...] = ()  # git repositories of R packages
    r_packages: tuple[tuple[str, str | None], ...] = ()  # with declared versions; "base" is R
