"""Take a run's output into the record. The run could have left anything there."""

import json
import os
from pathlib import Path
from typing import Any

from rra.base.files import remove, unlock


def keep(out: Path, log: Path, kept: Path, *, within: Path) -> None:
    """Gather a run's output in `kept`, without links, which could point anywhere."""
    remove(kept)
    unlock(within)
    if out.is_dir() and out.resolve() == out:
        out.rename(kept)
    kept.mkdir(exist_ok=True)
    for folder, folders, names in os.walk(kept):
        for path in (Path(folder, name) for name in folders + names):
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                path.unlink()
    remove(kept / "launcher.log")
    log.rename(kept / "launcher.log")
    for name in ("stdout.log", "stderr.log"):
        if not (kept / name).is_file():
            remove(kept / name)
            (kept / name).touch()


def move(gathered: Path, kept: Path) -> None:
    remove(kept)
    kept.parent.mkdir(parents=True, exist_ok=True)
    gathered.rename(kept)


def launcher_summary(path: Path) -> dict[str, Any]:
    """The launcher's status.json, as far as it has the expected form."""
    shape = {"cpu_seconds": float, "peak_memory": int, "removed": list}
    try:
        found = json.loads(path.read_bytes())
        return {key: found[key] for key, kind in shape.items() if isinstance(found[key], kind)}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
