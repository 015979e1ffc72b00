"""Earlier runs in OUTPUT_ROOT: whether one is of this code, and making room for a new one."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import sys
from functools import lru_cache
from pathlib import Path

from points import settings_of
from scratch import plain_files

ARTIFACT = Path(__file__).resolve().parent.parent
_OWN = (
    *("stdout.log", "stderr.log", "failures.log", "background.log"),
    *("status.json", "metrics.json", "downloads.json"),
)


@lru_cache(maxsize=None)
def _content(name: str) -> str:
    """A hash of a file or folder of the artifact, as it is now."""
    import hashlib  # slow to import, and a run that rra makes has no need of it

    top, total = ARTIFACT / name, hashlib.sha256()
    for path in [top] if top.is_file() else [top / each for each in sorted(plain_files(top))]:
        total.update(os.fsencode(f"{path.relative_to(top)} {path.stat().st_size}\0"))
        with path.open("rb") as file:
            for block in iter(lambda: file.read(2**20), b""):
                total.update(block)
    return total.hexdigest()


def made_from(experiments: list[str]) -> dict[str, str]:
    """What can move the result of a run, given its experiment and all that it needs."""
    locks = [f"setup/{path.name}" for path in sorted(ARTIFACT.glob("setup/*.lock"))]
    launchers = [settings_of(name) for name in experiments]
    return {name: _content(name) for name in ("src", "setup/02_data.sh", *locks, *launchers)}


def _status(run: Path) -> dict[str, object]:
    try:
        return dict(json.loads((run / "status.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def is_current(run: Path) -> bool:
    """Whether a run completed, and with the code, data and packages that the artifact has now."""
    status = _status(run)
    sources = status.get("made_from")
    if not status.get("completed") or not isinstance(sources, dict) or not sources:
        return False
    return all(_content(name) == sha256 for name, sha256 in sources.items())


def written(run: Path) -> dict[str, list[int]]:
    """The size and time of each file that a run wrote, to tell them from a person's later."""
    stats = ((name, (run / name).stat()) for name in plain_files(run) if name not in _OWN)
    return {name: [status.st_size, status.st_mtime_ns] for name, status in stats}


def make_room(run: Path) -> None:
    """Remove an earlier run. A folder that holds anything else is renamed, and stays."""
    ours = _status(run).get("written")
    found = written(run).items()
    if all(isinstance(ours, dict) and ours.get(name) == state for name, state in found):
        shutil.rmtree(run, ignore_errors=True)
    else:
        names = (run.with_name(f"{run.name}.kept-{number}") for number in itertools.count(1))
        kept = run.rename(next(name for name in names if not os.path.lexists(name)))
        print(f"{run} held files that no run wrote; it is now {kept.name}", file=sys.stderr)
    run.mkdir(parents=True)
