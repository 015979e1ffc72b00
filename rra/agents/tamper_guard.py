"""An outside agent has the user's rights. What it must leave alone is checked around its work."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import digest, remove, to_json, write_file
from rra.base.keeper import Keeper
from rra.base.layout import MADE_BY_USE, Layout, is_output
from rra.base.record import Record
from rra.base.tree import Hasher, Tree, differing, is_litter, walk
from rra.base.units import listed
from rra.environment.shared import Entry
from rra.records.results import Finding
from rra.records.turns import TURN_FILE
from rra.records.usage import append_line, whole_lines

# Too large to copy. Each is checked against its own hashes when it is used, and then made again.
_REMADE = ("record/raw/", "record/runs/", "artifact/")
_INSTALLED = ("environments", "caches", "slurm")


class _Snapshot(Record):
    files: Tree  # of the build's folder
    given: Tree  # the user's code, plan and paper, by absolute path
    installed: str
    is_cache_changed: bool = False  # the shared environment that the build uses


class TamperGuard:
    def __init__(
        self, layout: Layout, hasher: Hasher, keeper: Keeper, given: Sequence[Path]
    ) -> None:
        self._layout, self._hasher, self._keeper, self._given = layout, hasher, keeper, given
        self._folder = layout.work / "seal"
        self._store = self._folder / "sealed.json"

    def _now(self) -> _Snapshot:
        layout, hasher = self._layout, self._hasher

        def is_free(path: str) -> bool:
            top, _, rest = path.partition("/")
            is_log = path.startswith("record/transcripts/") and path.count("/") == 3
            is_told = path == "record/events.jsonl"  # rra appends to it during a turn
            is_own = is_told or (top == "artifact" and rest in ("src", *MADE_BY_USE))
            is_kept = top in ("record", "artifact") or path in (".work", ".work/invocation.json")
            return is_litter(path) or is_own or not is_kept or (is_log and TURN_FILE not in path)

        given: Tree = {}
        for path in self._given:
            if path.is_file() and not path.is_relative_to(layout.root):
                given[str(path)] = hasher.file(path)
            is_foreign = partial(_is_no_input, path)
            given |= {str(path / name): sha for name, sha in hasher.tree(path, is_foreign).items()}
        stamps = [
            [name, (status := os.lstat(top / name)).st_size, status.st_mtime_ns]
            for top in (layout.work / each for each in _INSTALLED)
            for name in sorted(walk(top, is_litter))
        ]
        linked = filter(None, map(Entry.linked_by, layout.environments.glob("*")))
        return _Snapshot(
            files=hasher.tree(layout.root, is_free),
            given=given,
            installed=digest(stamps),
            is_cache_changed=any(entry.has_changed for entry in linked),
        )

    def close(self) -> None:
        """rra has finished writing, and the agent has the folder."""
        snapshot = self._now()
        self._folder.mkdir(parents=True, exist_ok=True)
        kept = {sha: path for path, sha in snapshot.files.items() if not path.startswith(_REMADE)}
        there = {path.name for path in self._folder.iterdir()}
        for sha in kept.keys() - there:
            shutil.copyfile(self._layout.root / kept[sha], self._folder / sha)
        for name in there - kept.keys():
            remove(self._folder / name)
        write_file(self._store, to_json(snapshot))
        self._hasher.save()

    @property
    def is_closed(self) -> bool:
        return self._store.is_file()

    def discard(self) -> None:
        self._store.unlink(missing_ok=True)

    def check(self, *, is_users: bool = False) -> None:
        """Put back what was touched, and raise. `is_users`: the inputs may rightly be new."""
        if not self._store.is_file():
            return
        snapshot, now = _Snapshot.model_validate_json(self._store.read_bytes()), self._now()
        touched, kept = differing(snapshot.files, now.files), list[str]()
        for path in (path for path in touched if not path.startswith(_REMADE)):
            was = snapshot.files.get(path)
            content = (self._folder / was).read_bytes() if was else None
            kept += self._keeper.put(self._layout.root / path, content)
        if now.installed != snapshot.installed or now.is_cache_changed > snapshot.is_cache_changed:
            touched.append("the installed environment")
            for name in _INSTALLED:
                remove(self._layout.work / name)
        if touched:
            self.discard()
            append_line(_incidents(self._layout), {"touched": touched[:20]})
            raise RraError(
                f"Only rra may write the record, and this changed while an agent had its turn: "
                f"{listed(touched, 5)}. It is put back, or will be made again, and the guide "
                "will say so." + (f" What it held is kept as {listed(kept, 5)}." if kept else ""),
                hint="Give the same command again. The plan changes through the Planner's answer; "
                "to edit it yourself, first run rra build without --agent.",
            )
        if not is_users and (changed := differing(snapshot.given, now.given)):
            raise RraError(
                f"The user's own files changed while an agent had its turn: {listed(changed, 5)}. "
                "A change there would have no entry in the change record.",
                hint="Put them back, and use the tool edit. If you are the user and meant it, run "
                "rra build again.",
            )
        self.discard()


def _is_no_input(code: Path, path: str) -> bool:
    return is_litter(path) or is_output(code, path)


def _incidents(layout: Layout) -> Path:
    return layout.record / "incidents.jsonl"


def incidents(layout: Layout) -> Iterator[Finding]:
    for each in whole_lines(_incidents(layout)):
        names = listed(each["touched"], 5) if isinstance(each, dict) else json.dumps(each)
        message = (
            f"While an outside agent had its turn, something other than rra changed {names}. "
            "That was undone, or made again."
        )
        yield Finding(code="record-touched", severity="warning", message=message)
