"""Pin packages from git by commit and tree, in the lines that from_source.py fetches."""

import ast
import datetime
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from rra.base.errors import RraError
from rra.base.layout import Layout
from rra.base.requirements import name_of
from rra.codebase.filenames import join
from rra.codebase.git import Repository, git
from rra.codebase.python.syntax import parse
from rra.codebase.remote import GitSource, fetch
from rra.execution.sandboxes.job import Mount

_FROM_GIT = re.compile(r"^([\w.-]+) @ (git\+\S+).*\n", re.MULTILINE)


def copies(layout: Layout) -> Mount:
    """Jobs clone from these, so they need none of the user's git settings."""
    return Mount("git", layout.work / "git-packages")


@dataclass(frozen=True)
class Pin:
    repository: Repository
    source: GitSource

    @classmethod
    def of(cls, address: str, layout: Layout, date: datetime.date | None = None) -> "Pin":
        """Raises RraError."""
        return cls(*fetch(GitSource.parse(address), copies(layout).host, date))

    def line(self, name: str) -> str:
        tree = git(self.repository.folder, "rev-parse", f"{self.source.ref}^{{tree}}").text
        return f"{name} @ {self.source}  # tree {tree}\n"

    def text(self, name: str) -> str:
        path = f"{self.source.ref}:{join(self.source.folder, name)}"
        return git(self.repository.folder, "cat-file", "blob", path).output.decode(errors="replace")

    def python_name(self) -> str | None:
        """A repository is often called something else than its package."""
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            document = tomllib.loads(self.text("pyproject.toml"))
            return name_of((document.get("project") or document["tool"]["poetry"])["name"])
        for call in ast.walk(parse(self.text("setup.py")) or ast.Pass()):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("setup"):
                for each in call.keywords:
                    if each.arg == "name" and isinstance(each.value, ast.Constant):
                        return name_of(str(each.value.value))
        found = re.search(r"(?m)^name\s*=\s*([\w.-]+)\s*$", self.text("setup.cfg"))
        return name_of(found[1]) if found else None


def copy_locked(locks: Iterable[str], layout: Layout) -> None:
    """What cannot be copied is left to the set-up script, which says why it fails."""
    for lock in locks:
        for _, address in _FROM_GIT.findall(lock):
            with suppress(RraError):
                Pin.of(address, layout)


class GitPackages:
    """A recipe's packages from git, as the resolver needs them. Raises RraError."""

    def __init__(
        self, forks: Iterable[str], asked: Iterable[str], layout: Layout, date: datetime.date | None
    ) -> None:
        self._layout, self._asked = layout, set(map(name_of, asked))
        self._pins: dict[str, Pin] = {}
        self._names: dict[str, str] = {}  # each package's own, by the one that it was given
        self._absent: dict[str, RraError] = {}
        self.overrides: list[str] = []
        for line in forks:
            head, _, address = line.partition(" @ ")
            given = name_of(head)
            if not address.startswith("git+"):
                self.overrides.append(line)
                continue
            try:
                pin = Pin.of(address, layout, date)
            except RraError as error:
                self._absent[given] = error
                continue
            name = self._names[given] = pin.python_name() or given
            if name not in self._pins:
                self._pins[name] = pin
                extras = head.removeprefix(given)
                self.overrides.append(f"{name}{extras} @ file://${{PROJECT_ROOT}}/{self._at(name)}")
        self._require(self._asked)

    def _at(self, name: str) -> str:
        return join("sources", name, self._pins[name].source.folder)

    def _require(self, names: Iterable[str]) -> None:
        """One that cannot be fetched does no harm until something needs it."""
        for name in sorted(self._absent.keys() & set(names)):
            error = self._absent[name]
            why = f"The code takes {name} from git or a submodule, so no namesake is used. {error}"
            raise RraError(why, hint=error.hint)

    @property
    def to_fetch(self) -> str:
        return "".join(pin.line(name) for name, pin in self._pins.items())

    def without(self, lines: Iterable[str]) -> list[str]:
        """What is said of the index's namesake does not bind a fork."""
        return [line for line in lines if name_of(line) not in self._pins]

    def for_uv(self, line: str) -> str:
        return self._names.get(name_of(line), line)

    def for_pip(self, line: str) -> str:
        name = self._names.get(name_of(line))
        return f"./{self._at(name)}" if name else line

    def pinned(self, lock: str) -> str:
        """The resolver's lock, with a commit and a tree for each package from git."""
        lock = _FROM_GIT.sub(lambda found: Pin.of(found[2], self._layout).line(found[1]), lock)
        entries = re.findall(r"(?m)^\S.*\n(?:[ \t].*\n)*", lock)
        names = {*map(name_of, entries), *(self._names.get(name, name) for name in self._asked)}
        self._require(names)
        kept = [entry for entry in entries if name_of(entry) not in self._pins]
        return "".join(kept + [pin.line(name) for name, pin in self._pins.items() if name in names])
