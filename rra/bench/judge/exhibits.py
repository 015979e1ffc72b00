"""The files that the Judge can be shown, under one root, and which of them each turn sees."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rra.artifact.scripts import grid_name, launcher_name
from rra.auditor.stored_build import StoredBuild
from rra.base.files import remove, sha256_bytes
from rra.base.tree import Hasher, Tree
from rra.bench.judge.runs import Ran, intact_files
from rra.codebase.revision import Revision
from rra.codebase.selection import reason_to_leave

SUBMISSION, LAUNCHERS, REFERENCE, RUNS = "submission/", "launchers/", "reference/", "runs/"
CODE = (SUBMISSION, LAUNCHERS)
SUMMARY = f"{RUNS}results.txt"

_LARGEST = 4 * 2**20  # that the tools read
_END = 2**18  # bytes that are shown of a larger log


@dataclass(frozen=True)
class Submission:
    code: Revision
    stored: StoredBuild | None = None  # of an artifact, or a folder that has one
    ran: Ran | None = None  # None if the engine never tried it


class Exhibits:
    """`shelf` gets a link to each folder. Only the files that are listed here can be opened."""

    def __init__(
        self, shelf: Path, submission: Submission, reference: Revision | None, hasher: Hasher
    ) -> None:
        remove(shelf)
        shelf.mkdir(parents=True)
        self._files, self._hasher = Revision(shelf, {}), hasher
        self._add(SUBMISSION, submission.code.raw, list(submission.code.tree))
        if reference:
            self._add(REFERENCE, reference.raw, list(reference.tree))
        if stored := submission.stored:
            paths = [
                stored.top + named(name)
                for name in stored.plan.points
                for named in (launcher_name, grid_name)
            ]
            names = [Path(path).name for path in paths if stored.folder.is_file(path)]
            self._add(LAUNCHERS, stored.root / stored.top / "experiments", names)
        if stored and (ran := submission.ran) and ran.runs:
            self._add_runs(stored, ran)

    def _add(self, top: str, folder: Path, paths: Sequence[str]) -> None:
        (self._files.raw / top).symlink_to(folder)
        for path in (path for path in paths if not reason_to_leave(folder, path)):
            self._files.tree[top + path] = self._hasher.file(self._files.raw / top / path)

    def _add_runs(self, stored: StoredBuild, ran: Ran) -> None:
        folder = stored.root / "record" / "runs"
        paths = [f"{run.id}/{name}" for run in ran.runs for name in intact_files(stored, run)]
        self._add(RUNS, folder, paths)
        self._hold(SUMMARY, ran.summary().encode())
        for path in paths:
            if path.endswith(".log") and (folder / path).lstat().st_size > _LARGEST:
                with (folder / path).open("rb") as file:
                    file.seek(-_END, os.SEEK_END)
                    self._hold(f"{RUNS}{path}.end", file.read().partition(b"\n")[2])

    def _hold(self, path: str, content: bytes) -> None:
        self._files.altered[path], self._files.tree[path] = content, sha256_bytes(content)

    def showing(self, *tops: str) -> Revision:
        shown = self._files.copy()
        shown.tree = {path: sha256 for path, sha256 in shown.tree.items() if path.startswith(tops)}
        shown.altered = {path: held for path, held in shown.altered.items() if path in shown.tree}
        return shown

    def changed(self) -> str | None:
        """A file that is no longer as it was listed."""
        on_disk: Tree = {p: h for p, h in self._files.tree.items() if p not in self._files.altered}
        for path, sha256 in on_disk.items():
            full = self._files.raw / path
            if not os.path.lexists(full) or self._hasher.file(full) != sha256:
                return path
        return None
