"""The R packages of an environment, from the DESCRIPTION of each."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import read_text
from rra.base.layout import Layout
from rra.base.tree import walk
from rra.codebase.dependencies.r_sources import field, r_source, r_sources
from rra.codebase.remote import GitSource
from rra.codebase.revision import Revision
from rra.environment.existing.clones import Clone, local_folder, public_origin
from rra.environment.existing.conda_records import CondaRecords
from rra.environment.existing.places import Folder
from rra.environment.existing.snapshot import Package
from rra.environment.git_packages import Pin

_DEEPEST = 3
_MOST_FOLDERS = 3000  # that are looked into for clones, below each start


def _value(description: str, name: str) -> str:
    return "".join(field(description, name)[:1])


def _release(description: str) -> tuple[str, str]:
    return _value(description, "Package"), _value(description, "Version")


class RLibraries:
    """`own` are the study's folders. Raises OSError."""

    def __init__(
        self, libraries: Sequence[Folder], conda: CondaRecords, own: Sequence[Path], layout: Layout
    ) -> None:
        self._conda, self._own, self._layout = conda, own, layout
        self._installed: dict[str, tuple[Folder, Path, str]] = {}
        for library in libraries:
            for mark in sorted(library.path.resolve().glob("*/Meta/package.rds")):
                if (path := mark.parents[1] / "DESCRIPTION").is_file():
                    found = (library, path, read_text(path))
                    self._installed.setdefault(path.parent.name.lower(), found)

    @property
    def version(self) -> str | None:
        """R's own, or else that of the newest R which built a package."""
        if "base" in self._installed:
            return _value(self._installed["base"][2], "Version")
        texts = "\n".join(text for _, _, text in self._installed.values())
        built = re.findall(r"(?m)^Built: R (\d+(?:\.\d+)+)", texts)
        return max(built, key=lambda each: [*map(int, each.split("."))], default=None)

    def read(self) -> dict[str, Package]:
        return {
            key: self._package(library, path, text)
            for key, (library, path, text) in self._installed.items()
            if _value(text, "Priority") != "base" and key != "translations"
        }

    def _package(self, library: Folder, path: Path, text: str) -> Package:
        items = (item for key in ("Depends", "Imports", "LinkingTo") for item in field(text, key))
        package = Package(
            name=path.parent.name,
            version=_value(text, "Version"),
            needs=tuple(sorted({re.split(r"[\s(]", item)[0].lower() for item in items})),
            is_spare=library.is_shared,
            is_given=self._conda.is_unchanged(path),
        )
        if package.is_given:
            return package
        try:
            return package.model_copy(update=self._origin(text))
        except RraError as error:
            return package.model_copy(update={"fault": f"{error.message} {error.hint}"})

    def _origin(self, text: str) -> dict[str, object]:
        name, kind, commit = (_value(text, key) for key in ("Package", "RemoteType", "RemoteSha"))
        url, inner = _value(text, "RemoteUrl"), _value(text, "RemoteSubdir")
        if kind in ("github", "gitlab", "bitbucket"):
            short = f"{_value(text, 'RemoteUsername')}/{_value(text, 'RemoteRepo')}"
            if source := r_source(short, kind):
                return {"address": str(GitSource(source.url, commit, inner))}
        if kind != "local" and re.fullmatch("[0-9a-f]{40,}", commit) and (at := public_origin(url)):
            return {"address": str(GitSource(at, commit, inner))}
        if kind in ("", "standard", "cran") and _value(text, "Repository"):
            return {}
        if name in self._in_the_code:
            return {"is_given": True, "is_own": True, "folder": self._in_the_code[name]}
        named = local_folder(url or _value(text, "RemotePkgRef").removeprefix("local::"))
        folders = [named] if named and named.is_dir() else []
        if not folders:
            folders = self._sources.get(_release(text), [])
        return self._from_clones(name, folders) or self._from_the_code(text)

    def _from_clones(self, name: str, folders: list[Path]) -> dict[str, object]:
        clones = [clone for clone in map(Clone.at, folders) if clone and clone.source]
        if len({each.commit for each in clones}) > 1:
            where = " and ".join(str(each.folder) for each in clones)
            message = f"The R package {name} records no commit, and the clones {where} differ."
            raise RraError(message, hint=_NAME_IT)
        for clone in clones:
            if edits := clone.edits():
                raise RraError(
                    f"The clone of the R package {name} differs from its commit in {edits}.",
                    hint="Copy the changed package, without its .git, into the study's code: it is "
                    "then installed from there. Or to take the commit as it is, put "
                    f'r = ["{clone.source}"] under [environment].',
                )
        note = f"{name} records no commit, so that of a clone with its version is taken"
        return {"address": str(clones[0].source), "note": note} if clones else {}

    def _from_the_code(self, text: str) -> dict[str, object]:
        name, version = _release(text)
        for source in (each for each in self._named if each.name.lower() == name.lower()):
            with suppress(RraError):
                pin = Pin.of(str(source), self._layout)
                if _release(pin.text("DESCRIPTION")) == (name, version):
                    note = f"{name} records no commit, so it comes from the repository that the "
                    note += "code names, which has its version"
                    return {"address": str(pin.source), "note": note}
        message = f"The R package {name} {version} does not record where it came from."
        raise RraError(message, hint=_NAME_IT)

    @cached_property
    def _in_the_code(self) -> dict[str, str]:
        """The folder of each package, but for an unchanged clone of another repository."""
        found: dict[str, str] = {}
        for top in self._own:
            for folder in _package_folders(top):
                clone = Clone.at(folder) if folder != top and (folder / ".git").is_dir() else None
                if not (clone and clone.source and not clone.edits()):
                    name = _release(read_text(folder / "DESCRIPTION"))[0]
                    found.setdefault(name, folder.relative_to(top).as_posix())
        return found

    @cached_property
    def _named(self) -> list[GitSource]:
        found: list[str] = []
        for top in self._own:
            files = walk(top, lambda path: path.count("/") > 1 or path.startswith("."))
            found += r_sources(Revision(top, dict.fromkeys(files, "")), ())
        return [GitSource.parse(each) for each in dict.fromkeys(found)]

    @cached_property
    def _sources(self) -> dict[tuple[str, str], list[Path]]:
        """`R CMD INSTALL` notes no folder, so those near the study and the library are read."""
        libraries = {library.path for library, _, _ in self._installed.values()}
        tops = [each.parents[2] if each.match("lib/R/library") else each for each in libraries]
        starts = [*self._own, *(each.parent for each in (*sorted(tops), *self._own))]
        wanted = {_release(text) for _, _, text in self._installed.values()}
        found: dict[tuple[str, str], list[Path]] = {}
        for start in dict.fromkeys([*starts, Path(tempfile.gettempdir())]):
            nearer = set(found)
            for folder in _package_folders(start) if start != start.parent else ():
                with suppress(OSError):
                    release = _release(read_text(folder / "DESCRIPTION"))
                    if release in wanted and release not in nearer and Clone.at(folder):
                        found.setdefault(release, []).append(folder)
        return found


_NAME_IT = 'Name its commit under [environment], as r = ["OWNER/REPO@COMMIT"].'


def _package_folders(start: Path) -> Iterator[Path]:
    pending = deque([(start, 0)])
    for _ in range(_MOST_FOLDERS):
        if not pending:
            return
        folder, depth = pending.popleft()
        with suppress(OSError), os.scandir(folder) as listing:
            entries = {each.name: each.is_dir(follow_symlinks=False) for each in listing}
            if "DESCRIPTION" in entries and "Meta" in entries:  # it is an installed one
                continue
            if (folder / "DESCRIPTION").is_file():
                yield folder
            if depth < _DEEPEST and entries.keys().isdisjoint(["conda-meta", "pyvenv.cfg"]):
                inner = sorted(name for name in entries if entries[name] and name[0] != ".")
                pending += ((folder / name, depth + 1) for name in inner)
