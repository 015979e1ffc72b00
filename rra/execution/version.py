"""One version of the code, and the runs that hold for it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from rra.base.files import digest
from rra.base.tree import Tree
from rra.execution.footprint import links_in
from rra.execution.reads import Reads
from rra.records.footprint import EarlierRuns, Footprint
from rra.records.ledger import RunEntry


class Version:
    """`src` is on disk, and tells which files are links. The runs' folders are under `root`."""

    def __init__(self, tree: Tree, src: Path, root: Path) -> None:
        self._tree, self._src, self._root = tree, src, root
        self._holds: dict[str, bool] = {}

    @cached_property
    def sha256(self) -> str:
        return digest(self._tree)

    @cached_property
    def _links(self) -> list[str]:
        return sorted(path for path, _ in links_in(self._src) if path in self._tree)

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        """The paths directly in each folder."""
        found: dict[str, set[str]] = {".": set()}
        for path in self._tree:
            while path != ".":
                parent = path.rpartition("/")[0] or "."
                found.setdefault(parent, set()).add(path)
                path = parent
        return found

    def _files_under(self, top: str) -> Iterator[str]:
        pending = [top]
        while pending:
            pending += self._folders.get(path := pending.pop(), ())
            if path in self._tree:
                yield path

    def hash_at(self, footprint: Footprint) -> str:
        """Of all that a run with this footprint can have learnt of the code."""
        tree, folders = self._tree, self._folders
        named = {path: tree.get(path, path in folders) for path in footprint.named}
        listed = {p: p in folders for each in footprint.listed for p in folders.get(each, ())}
        whole = {p: tree[p] for each in footprint.whole for p in self._files_under(each)}
        return digest([named, listed, whole, self._links])

    def _footprint(self, run: RunEntry) -> Footprint | None:
        reads = Reads.of_run(self._root, run)
        return reads.footprint if reads else None

    def holds(self, run: RunEntry) -> bool:
        """Whether the run is of this code, or of code that it could not have told from this."""
        if run.code_sha256 == self.sha256:
            return True
        if run.hash not in self._holds:
            footprint = self._footprint(run) if run.footprint_sha256 else None
            self._holds[run.hash] = bool(
                footprint and self.hash_at(footprint) == run.footprint_sha256
            )
        return self._holds[run.hash]

    def earlier(self, runs: Iterable[RunEntry]) -> EarlierRuns | None:
        """Those of these runs that hold, though they are of other code."""
        kept = [run for run in runs if run.code_sha256 != self.sha256 and self.holds(run)]
        if not kept:
            return None
        each = [footprint for run in kept if (footprint := self._footprint(run))]
        joined = Footprint(
            **{
                name: tuple(sorted({path for one in each for path in getattr(one, name)}))
                for name in Footprint.model_fields
            }
        )
        ids = tuple(run.id for run in kept)
        return EarlierRuns(runs=ids, footprint=joined, sha256=self.hash_at(joined))
