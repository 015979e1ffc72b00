"""From a complete trace to the run's footprint. Whatever is in doubt gives none."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rra.execution.trace import Opened
from rra.records.footprint import Footprint

_MOST_NAMED = 1000
_ALIAS = re.compile(r"/(?:proc/.*/(?:cwd|root|fd/\d+)|dev/fd/\d+)/")  # another name for any folder


class _Unknown(Exception):
    """Where a path leads cannot be told from its text."""


def _passed(path: str, links: set[str]) -> Iterator[str]:
    """Each place on the way along an absolute path, with the path itself last."""
    place, is_linked = "", False
    yield place
    for part in (part for part in path.split("/") if part not in ("", ".")):
        if part == ".." and is_linked:
            raise _Unknown
        place = place.rpartition("/")[0] if part == ".." else f"{place}/{part}"
        is_linked = is_linked or place in links
        yield place


def footprint_of(
    opened: Opened, top: re.Pattern[str], links: Mapping[str, str]
) -> Footprint | None:
    """`top` matches the folder of a copy of the code. `links` are those of the code."""
    paths = [*opened.named, *opened.read, *opened.listed, *opened.whole]
    if not opened.is_complete or any(map(_ALIAS.match, paths)):
        return None
    known: set[str] = set()
    try:
        named = {place for path in paths for place in _passed(path, known)}
        tops = set(filter(top.fullmatch, named))
        shipped = {f"{each}/{path}": to for each in tops for path, to in links.items()}
        for link in opened.links:
            known.add([*_passed(link, known)][-1])
        known |= shipped.keys()
        targets = [posixpath.join(posixpath.dirname(link), to) for link, to in shipped.items()]
        whole = {[*_passed(path, known)][-1] for path in (*opened.whole, *targets)}
        doubtful = (path for path in paths if ".." in path)
        named |= {place for path in (*doubtful, *targets) for place in _passed(path, known)}
    except _Unknown:
        return None
    if any(each.startswith(f"{place}/") for each in tops for place in whole):
        return None

    def inside(places: Iterable[str]) -> set[str]:
        found = (
            place[len(each) + 1 :] or "."
            for place in places
            for each in tops
            if f"{place}/".startswith(f"{each}/")
        )
        return {path for path in found if "__pycache__" not in path.split("/")}

    return _shortened(inside(named), inside(opened.listed), inside(whole))


def _shortened(named: set[str], listed: set[str], whole: set[str]) -> Footprint | None:
    """A top folder in which very many paths were named counts as a whole."""
    counts = Counter(path.partition("/")[0] for path in named)
    busy = {folder for folder, count in counts.items() if count > _MOST_NAMED}

    def kept(paths: set[str], more: set[str]) -> tuple[str, ...]:
        return tuple(sorted({path for path in paths if path.partition("/")[0] not in busy} | more))

    if not all(path.isprintable() for path in named):
        return None
    return Footprint(named=kept(named, busy), listed=kept(listed, set()), whole=kept(whole, busy))


def links_in(root: Path) -> Iterator[tuple[str, str]]:
    """Each link under `root`, and its target."""
    pending = [""] if root.is_dir() else []
    while pending:
        prefix = pending.pop()
        with os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield prefix + entry.name, os.readlink(entry)
                elif entry.is_dir():
                    pending.append(f"{prefix}{entry.name}/")
