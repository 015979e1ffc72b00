"""Text that stands for a result file which only its own library can read.

The launcher makes it, in the run's sandbox, so nothing here opens such a file. A listing is
`listings/PATH.listing`: a comment with the hashes of what was read, and then JSON Lines.
"""

from __future__ import annotations

import json
import os
import re
from itertools import groupby
from pathlib import Path
from typing import Callable

from .numbers import NoValue

FOLDER, SUFFIX = "listings", ".listing"

_TRACKER = re.compile(r"(?:^|/)(?:[^/]*tfevents[^/]*|[^/]+\.wandb|ml(?:flow|runs)[^/]*\.db)$")
_MLFLOW_METRIC = re.compile(r"(.+?)/[0-9a-f]{32}/metrics/.+")
_YAML = re.compile(r"(?i)\.ya?ml$")
_BINARY = re.compile(
    r"(?i)\.(?:np[yz]|(?:pkl|pickle|pck|joblib)(?:\.(?:gz|bz2|xz))?|pth?(?:\.tar)?|ckpt"
    r"|parquet|pq|h5|hdf5?|mat|rds|rda|rdata)$"
)


def source_of(name: str) -> str | None:
    """What is listed for a file of this name: itself, or the folder of its MLflow experiment."""
    if metric := _MLFLOW_METRIC.fullmatch(name):
        return metric[1]
    return name if any(kind.search(name) for kind in (_TRACKER, _YAML, _BINARY)) else None


def listing_of(run: Path, source: str) -> Path:
    return run / FOLDER / (source + SUFFIX)


def listings_in(run: Path) -> dict[str, Path]:
    """By what each stands for, as a path under `files/`."""
    found = sorted(path for path in (run / FOLDER).rglob(f"*{SUFFIX}") if path.is_file())
    return {path.relative_to(run / FOLDER).as_posix()[: -len(SUFFIX)]: path for path in found}


def is_tracker(run: Path, source: str) -> bool:
    return bool(_TRACKER.search(source)) or (run / "files" / source).is_dir()


def originals_of(listing: Path) -> dict[str, str]:
    """The hash of each file that was read, by its path in the run's folder."""
    try:
        with listing.open("rb") as file:
            head = json.loads(file.readline(2**24)[1:])
        files, fault = {str(k): str(v) for k, v in head["files"].items()}, head.get("fault")
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        files, fault = {}, "its listing is broken"
    if fault:
        name = listing.name[: -len(SUFFIX)]
        raise NoValue("unreadable-output", f"{name} cannot be read: {fault}")
    return files


def is_listing(path: Path, run: Path) -> bool:
    return FOLDER in str(path) and run / FOLDER in path.parents


def as_listed(run: Path, found: list[Path], has_match: Callable[[Path], bool]) -> list[Path]:
    """The texts in which to look for a key or a column, given what a task's `file` names."""
    names = {path: path.relative_to(run / "files").as_posix() for path in found}
    files = [path for path in found if path.is_file()]
    if files:
        texts = dict.fromkeys(_text_for(run, names[path]) for path in files)
        # TensorBoard spreads one run over several files of a folder.
        by_run = groupby(texts, lambda path: path.parent if "tfevents" in path.name else path)
        groups = [list(group) for _, group in by_run]
    else:
        groups = [_trackers_at(run, names[path]) for path in found]
    paths: dict[object, Path] = {}
    for group in groups:
        for path in group:
            if is_listing(path, run):
                originals_of(path)
        if group[1:]:
            group = list(filter(has_match, group)) or group[:1]
        runs = {path.parent if "tfevents" in path.name else _identity(path) for path in group}
        if len(runs) > 1:
            shown = ", ".join(str(p.relative_to(run / FOLDER))[: -len(SUFFIX)] for p in group[:3])
            raise NoValue(
                "ambiguous-match",
                f"several runs in the folder have it ({shown}); name one, or all with a glob",
            )
        paths.update((_identity(path), path) for path in group if _identity(path) not in paths)
    return list(paths.values())


def _identity(path: Path) -> object:
    """W&B's `latest-run` shows one of its runs a second time."""
    return path.name if path.name.endswith(f".wandb{SUFFIX}") else path


def _around(run: Path, name: str) -> list[Path]:
    """The listing of this path, or of the MLflow experiment that it is a part of."""
    above = () if "/artifacts/" in name else map(str, Path(name).parents)
    listings = (listing_of(run, each) for each in (*above, name))
    return [path for path in listings if os.path.isfile(path)][:1]


def _text_for(run: Path, name: str) -> Path:
    listed = _around(run, name)
    if not listed and (_BINARY.search(name) or _TRACKER.search(name)):
        raise NoValue(
            "unreadable-output",
            f"{name} was not listed as text, since no task named it when this run was made",
        )
    return listed[0] if listed else run / "files" / name


def _trackers_at(run: Path, folder: str) -> list[Path]:
    inside = ((s, path) for s, path in listings_in(run).items() if s.startswith(f"{folder}/"))
    return _around(run, folder) or [path for source, path in inside if is_tracker(run, source)]
