"""Whether a run still stands when the plan reads more, or fewer, of the files that it wrote."""

import posixpath
import re
from functools import cache
from pathlib import Path

from rra.base.layout import Layout
from rra.base.saved import read_saved
from rra.execution.request import Request
from rra.extract import find_paths, with_seed
from rra.extract.listings import listing_of, source_of
from rra.records.ledger import RunEntry
from rra.records.plan import Plan

_LISTED_IN_FULL = 20_000  # bytes; it has no more values than that


class EarlierOutputs:
    """Before a run, its outputs are removed and their folders made. That is all they change."""

    def __init__(self, layout: Layout, plan: Plan) -> None:
        self._layout, self._plan, self._plan_of = layout, plan, cache(self._read)

    def _read(self, sha256: str) -> Plan | None:
        return read_saved(self._layout.record / "plans" / f"{sha256}.json", Plan)

    def of(self, run: RunEntry, request: Request) -> list[str]:
        """Those that the run had, if it would start from the same files now; else today's."""
        experiment, now = request.experiment, self._plan.made_by(request.experiment)
        is_other = run.plan_sha256 != self._plan.sha256 and run.exit == 0 and run.kind != "verify"
        plan = self._plan_of(run.plan_sha256) if is_other else None
        if not plan or experiment.id not in plan.experiments:
            return now
        then = plan.made_by(plan.experiments[experiment.id])
        before, after = (
            {posixpath.join(experiment.workdir, with_seed(each, run.seed)) for each in outputs}
            for outputs in (then, now)
        )
        root, src = self._layout.root, self._layout.src
        starts = [src, *(root / need.folder / "files" for need in request.needs)]
        folders = [set(map(_folder, each)) for each in (before, after)]
        is_same = (
            not any(find_paths(start, each) for start in starts for each in before ^ after)
            and not any(self._may_be_data(request, each) for each in before ^ after)
            and all(_can_read(root / run.folder, each) for each in after - before)
            and all((src / folder).is_dir() for folder in folders[0] ^ folders[1])
        )
        return then if is_same and not request.overlaid else now

    def _may_be_data(self, request: Request, pattern: str) -> bool:
        start = re.split(r"[*?[]", posixpath.normpath(pattern))[0]
        data = self._plan.data_of(request.experiment)
        places = (posixpath.dirname(each.path) if each.unpack else each.path for each in data)
        return any(place.startswith(start) or start.startswith(place) for place in places)


def _can_read(run: Path, pattern: str) -> bool:
    """Of the arrays and pickles that no task named, only small ones were listed in full."""

    def is_text(path: Path) -> bool:
        name = path.relative_to(run / "files").as_posix()
        if source_of(name):
            return listing_of(run, name).is_file() and path.stat().st_size < _LISTED_IN_FULL
        with path.open("rb") as file:
            return (head := file.read(16)).isascii() and b"\0" not in head

    found = find_paths(run / "files", posixpath.normpath(pattern))
    return bool(found) and all(path.is_file() and is_text(path) for path in found)


def _folder(pattern: str) -> str:
    """The one that the launcher makes for it."""
    return posixpath.normpath(posixpath.dirname(re.split(r"[*?[]", pattern)[0]))
