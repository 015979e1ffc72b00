"""How a working copy differs from the code, and which of those differences are taken."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from rra.base.inputs import read_bounded
from rra.base.tree import Hasher, executables, folders_above, walk
from rra.codebase.archive import check_size
from rra.codebase.filenames import is_code, join
from rra.codebase.git import ignored_paths
from rra.codebase.products import Products, is_among_outputs, rewritten
from rra.codebase.revision import EditError
from rra.codebase.selection import Selection
from rra.pipeline.hand_in.kinds import (
    AuthorsInputs,
    Kind,
    is_made_by_a_tool,
    kind_of,
    without_new_outputs,
)
from rra.pipeline.stage_results import CodeAndPaper
from rra.records.plan import Plan
from rra.records.written import PlanChange

PLAN = "rra.toml"


@dataclass(frozen=True)
class Difference:
    path: str
    content: bytes | None  # None: the file is removed
    executable: bool  # and in the raw code it is not
    kind: Kind
    change: int | None  # the first [[change]] that lists it


@dataclass
class Differences:
    taken: list[Difference] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    unproven: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # that a [[change]] names


def covers(entries: Iterable[str], path: str) -> bool:
    """Whether one is that file, a folder above it, or a glob of either."""
    patterns = {
        form for e in map(posixpath.normpath, entries) for form in (e, e.replace("**/", ""))
    }
    return any(
        each in (".", path)
        or path.startswith(f"{each}/")
        or fnmatchcase(path, each)
        or fnmatchcase(path, f"{each}/*")
        for each in patterns
    )


def made_by_runs(plan: Plan | None) -> set[str]:
    """Globs of all that the plan says its runs write."""
    return {
        join(experiment.workdir, path.replace("{seed}", "*"))
        for experiment in (plan.experiment if plan else ())
        for path in (plan.made_by(experiment) if plan else ())
    }


class WorkingCopy:
    """It is only read."""

    def __init__(
        self,
        top: Path,
        source: CodeAndPaper,
        plan: Plan | None,
        changes: Sequence[PlanChange],
        hasher: Hasher,
    ) -> None:
        self._top, self._source, self._changes, self._hasher = top, source, changes, hasher
        self._raw, self._made = source.raw_code(), made_by_runs(plan)
        self._asked_for = AuthorsInputs(self._raw)
        self._data = [each.path for each in plan.data] if plan else []
        self._named = {posixpath.normpath(path) for each in changes for path in each.paths}
        self._folders = {folder for path in self._raw.tree for folder in folders_above(path)}
        self._ignored = {*source.pinned.ignored}
        self._ignored |= ignored_paths(top) if os.path.lexists(top / ".git") else set()

    def differences(self) -> Differences:
        """Source first: what it writes tells which other files are products."""
        found, code = Differences(), self._raw.copy()
        kinds: dict[str, Kind] = {}
        for path in self._differing(found.left_out):
            if (self._top / path).is_symlink() or (self._raw.raw / path).is_symlink():
                (found.links if path in self._named else found.left_out).append(path)
            else:
                kinds[path] = kind_of(self._top if self._has(path) else self._raw.raw, path)
        for path in [path for path in kinds if is_code(path) and kinds[path] == "source"]:
            is_meant = path in self._raw.tree or not self._is_set_aside(path)
            if self._take(found, path, kinds.pop(path), is_meant or self._is_listed(path)):
                with suppress(EditError):  # it is reported when the change is made
                    contents = {path: found.taken[-1].content}
                    code.apply(contents, section="run", reason="", trigger="", maker="user")
        written = set(rewritten(code, code.tree, kinds)) if kinds else set()
        data = [path for path, kind in kinds.items() if kind == "data"]
        products = (
            set(Products(code).among([*filter(is_code, code.tree), *data])) if data else set()
        )
        for path, kind in kinds.items():
            is_product = path in products or path in written or kind == "residue"
            is_input = not is_product and kind == "data" and path in self._asked_for
            is_taken = self._take(found, path, kind, self._wants(path, kind, is_product, is_input))
            is_new = is_taken and (content := found.taken[-1].content) is not None
            is_new = is_new and content != self._raw.read(path)
            if is_new and (is_product or (kind != "source" and not is_input)):
                found.unproven += [] if self._is_moved_input(path) else [path]
        found.taken.sort(key=lambda each: each.path)
        found.left_out.sort()
        return found

    def _wants(self, path: str, kind: Kind, is_product: bool, is_input: bool) -> bool:
        is_listed, is_authors = self._is_listed(path), path in self._raw.tree
        if not self._has(path):
            return is_listed or not (is_product or covers(self._made, path))
        if covers(self._made, path) or (not is_authors and covers(self._data, path)):
            return False
        if path in self._named or (is_listed and self._is_moved_input(path)):
            return True
        if is_product:
            return False
        if is_authors or (is_listed and (kind != "data" or is_input)):
            return True
        return kind == "source" and not self._is_set_aside(path)

    def _take(self, found: Differences, path: str, kind: Kind, is_wanted: bool) -> bool:
        if not is_wanted:
            found.left_out += [path] if self._has(path) else []
            return False
        before = self._raw.read(path)
        content = read_bounded(self._top / path) if self._has(path) else None
        if content and path.endswith(".ipynb"):
            content = without_new_outputs(before, content)
        is_executable = self._gains_bit(path)
        if content == before and not is_executable:
            found.left_out.append(path)
            return False
        numbers = [n for n, each in enumerate(self._changes) if covers(each.paths, path)]
        # A change that names the file itself comes before one that has its folder.
        numbers.sort(key=lambda n: path not in map(posixpath.normpath, self._changes[n].paths))
        found.taken.append(
            Difference(path, content, is_executable, kind, next(iter(numbers), None))
        )
        return True

    def _differing(self, left_out: list[str]) -> Iterator[str]:
        top, tree, selection = self._top, self._raw.tree, Selection(self._top)

        def skip(path: str) -> bool:
            if path in tree or path in self._folders:
                return False
            if (top / path).is_dir() and is_made_by_a_tool(top, path):
                left_out.append(f"{path}/")
                return True
            return selection.skip(path)

        paths = set[str]()
        for path in walk(top, skip):
            paths.add(path)
            check_size(str(top), len(paths), 0)
        left_out += [path + "/" * (top / path).is_dir() for path in selection.left_out]
        modules = self._source.pinned.source.submodules
        unfetched = [at for at in modules if not any(p.startswith(f"{at}/") for p in paths)]
        for path in sorted((paths | tree.keys()) - {PLAN}):
            if path not in paths:
                yield from () if covers(unfetched, path) else [path]
            elif path not in tree or self._is_altered(path):
                yield path

    def _is_altered(self, path: str) -> bool:
        return self._hasher.file(self._top / path) != self._raw.tree[path] or self._gains_bit(path)

    def _has(self, path: str) -> bool:
        return (self._top / path).is_file()

    def _gains_bit(self, path: str) -> bool:
        """Some file systems show every file as executable, so only a script counts."""
        if not executables(self._top, [path]) or executables(self._raw.raw, [path]):
            return False
        with (self._top / path).open("rb") as file:
            return path.endswith(".sh") or file.read(4).startswith((b"#!", b"\x7fELF"))

    def _is_listed(self, path: str) -> bool:
        return any(covers(each.paths, path) for each in self._changes)

    def _is_set_aside(self, path: str) -> bool:
        """A new file that git ignores, or that lies in a new folder of outputs."""
        folder = posixpath.dirname(path)
        return (
            not self._ignored.isdisjoint([path, *folders_above(path)])
            or covers(self._made, path)
            or (folder not in self._folders and is_among_outputs(folder))
        )

    @cached_property
    def _inputs(self) -> set[str]:
        products = set(Products(self._raw).among(self._raw.tree))
        return {sha256 for path, sha256 in self._raw.tree.items() if path not in products}

    def _is_moved_input(self, path: str) -> bool:
        """Under another name, it is still the authors' file."""
        return self._hasher.file(self._top / path) in self._inputs
