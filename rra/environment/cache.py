"""List what the user's cache holds, and remove what has not been used for some time."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rra.base import locks
from rra.base.cache import open_cache_lock
from rra.base.files import UNFINISHED, remove
from rra.base.layout import user_cache
from rra.base.tree import size_of, walk
from rra.environment import shared
from rra.environment.shared import Entry
from rra.records.cache import Cache, CachedEnvironment, CachedFiles

_HASH, _SHORT, _LEFT = "[0-9a-f]{64}", "[0-9a-f]{32}", rf"{re.escape(UNFINISHED)}\w{{8}}"
_IN_USE = "another rra command is using the cache"


@dataclass(frozen=True)
class _Kind:
    """The cache may be a folder that has other things too, so only these names are ours."""

    folder: str
    purpose: str
    names: str  # of files
    folders: str | None = None  # each of which counts as one item
    stays: str | None = None  # why it is never pruned


_KINDS = (
    _Kind("downloads", "Downloaded packages", f"{_HASH}|{_LEFT}"),
    _Kind("index-pages", "Pages of package indexes", f"(anonymous/)?({_HASH}|{_LEFT})"),
    _Kind(
        "conda-index",
        "The index of conda-forge",
        rf"[0-9a-f]{{8}}\.(json|info\.json|lock|shards-cache-v1)|shards-v1/{_HASH}\.msgpack",
    ),
    _Kind("compiled", "Compiled Python code", f"bytecode/[0-9a-f]{{2}}/({_HASH}|[0-9a-f]{{16}})"),
    _Kind("templates", "Compiled templates", f"{_SHORT}|{_LEFT}"),
    _Kind(
        "papers",
        "Downloaded papers",
        rf"{_SHORT}(\.[A-Za-z]{{2,4}})?|{_LEFT}"
        r"|arxiv-([a-z.-]+-\d{7}|\d{4}\.\d{4,5})(v\d+)?\.(src|pdf)",
    ),
    _Kind("lineage", "Cited works", rf"replies/({_SHORT}\.json|{_LEFT})", f"clones/{_SHORT}"),
    _Kind(
        "python",
        "Pythons that uv downloaded",
        "",
        r"cpython-[^/]+",
        "a build would repeat its runs with a later release of its Python",
    ),
    _Kind(
        "environments",
        "Environments of builds and artifacts with a space in their path",
        "",
        r"[0-9a-f]{16}|\d+-\d+",
        "it cannot be seen whether they are in use",
    ),
)


def look_at_cache(*, prune_after: float | None = None) -> Cache:
    """What it holds, after removing what has not been used for `prune_after` seconds."""
    cutoff = None if prune_after is None else time.time() - prune_after
    environments = [each for key in shared.all_keys() for each in _environments(key, cutoff)]
    with ExitStack() as stack:
        is_free = True
        if cutoff and user_cache().is_dir():
            is_free = locks.try_lock(stack.enter_context(open_cache_lock()))
        others = [each for kind in _KINDS if (each := _files(kind, cutoff, is_free))]
    everything: list[CachedEnvironment | CachedFiles] = [*environments, *others]
    return Cache(
        folder=str(user_cache()),
        size=sum(each.size for each in everything),
        freed=sum(each.freed for each in everything),
        environments=sorted(environments, key=lambda each: each.last_used, reverse=True),
        others=others,
    )


def _environments(key: str, cutoff: float | None) -> Iterator[CachedEnvironment]:
    with ExitStack() as stack:
        try:
            stack.enter_context(shared.locked(key))
            is_busy = False
        except shared.Busy:
            is_busy = True
        for entry in shared.entries(key):
            with suppress(FileNotFoundError):  # a build that has the lock may remove it
                yield _environment(entry, cutoff, is_busy or entry.is_in_use)


def _environment(entry: Entry, cutoff: float | None, is_in_use: bool) -> CachedEnvironment:
    about, uses = entry.about, entry.uses
    size = about.size if about else size_of(entry.path)
    last = max(path.stat().st_mtime for path in uses or [entry.path])
    links = (Path(os.fsdecode(use.read_bytes())) for use in uses)
    builds = sorted({str(link.parents[2]) for link in links if Entry.linked_by(link) == entry})
    is_whole = bool(about) and not entry.has_changed
    is_pruned = cutoff is not None and not is_in_use and (last <= cutoff or not is_whole)
    if is_pruned:
        entry.discard()
    return CachedEnvironment(
        path=str(entry.folder),
        summary=about.summary if about else "Not complete",
        size=0 if is_pruned else size,
        freed=size if is_pruned else 0,
        last_used=_moment(last),
        builds=builds,
        state="removed"
        if is_pruned
        else "in use"
        if is_in_use
        else "ready"
        if is_whole
        else "broken",
    )


def _files(kind: _Kind, cutoff: float | None, is_free: bool) -> CachedFiles | None:
    stays = kind.stays or (None if is_free else _IN_USE)
    size, freed, times = 0, 0, []
    for path in _items(kind):
        with suppress(FileNotFoundError):  # a build renames its unfinished files
            found = [each.lstat() for each in [path / name for name in walk(path)] or [path]]
            times.append(max(max(each.st_atime, each.st_mtime) for each in found))
            if cutoff and not stays and times[-1] <= cutoff:
                remove(path)
                freed += sum(each.st_size for each in found)
            else:
                size += sum(each.st_size for each in found)
    if not times:
        return None
    return CachedFiles(
        path=str(user_cache() / kind.folder),
        summary=kind.purpose,
        size=size,
        freed=freed,
        last_used=_moment(max(times)),
        kept_because=stays,
    )


def _items(kind: _Kind) -> list[Path]:
    """No link inside the folder is followed, or taken for ours."""
    top, whole = user_cache() / kind.folder, list[str]()

    def is_whole(name: str) -> bool:
        if is_one := bool(kind.folders and re.fullmatch(kind.folders, name)):
            whole.append(name)
        return is_one

    files = [name for name in walk(top, is_whole) if re.fullmatch(kind.names, name)]
    return [top / name for name in (*files, *whole) if not (top / name).is_symlink()]


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
