"""The figures that scored runs made, to be carried inside the page."""

import base64
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rra.auditor.stored_build import StoredBuild
from rra.base.files import sha256_bytes
from rra.records.ledger import RunEntry

if TYPE_CHECKING:
    from rra.paper.pictures import Picture

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".svg", ".pdf")
_MOST_SHOWN = 24
_MOST_BYTES = 6 * 2**20  # of all that are shown
_LARGEST_FILE = 50 * 2**20
_LARGEST_SVG = 2**20


@dataclass(frozen=True)
class Figure:
    run: RunEntry
    name: str
    is_shipped: bool  # the code comes with this very file
    address: str | None = None  # a data: URL
    why_not: str | None = None


def _made(stored: StoredBuild) -> Iterator[tuple[RunEntry, str]]:
    """Those of each experiment's first run. Every experiment has one before any has two."""
    ended = stored.results.experiments if stored.results else ()
    firsts = (stored.runs.get(each.runs[0]) for each in ended if each.runs)
    planned = (
        {path for each in stored.results.figures for path in each.files} if stored.results else ()
    )
    found = [
        (rank, run, name)
        for run in filter(None, firsts)
        for rank, name in enumerate(_pictures(run))
        if f"{run.folder}/{name}" not in planned  # those stand beside the paper's
    ]
    return ((run, name) for _, run, name in sorted(found, key=lambda each: each[0]))


def _pictures(run: RunEntry) -> list[str]:
    """A figure that was saved in several formats counts once."""
    by_stem: dict[str, str] = {}
    for suffix in _SUFFIXES:
        for name in (name for name in run.outputs if name.lower().endswith(suffix)):
            by_stem.setdefault(posixpath.splitext(name)[0], name)
    return sorted(by_stem.values())


def figures(stored: StoredBuild) -> list[Figure]:
    found, room, left = [], _MOST_BYTES, _MOST_SHOWN
    for run, name in _made(stored):
        path = name.removeprefix("files/")
        address, why_not = (
            address_of(stored, run, name) if room > 0 and left else (None, "the page is full")
        )
        room, left = room - len(address or ""), max(0, left - 1)
        is_shipped = stored.code.tree.get(path) == run.outputs[name]
        found.append(Figure(run, path, is_shipped, address, why_not))
    order = {name: number for number, name in enumerate(stored.plan.experiments)}
    return sorted(found, key=lambda each: order.get(each.run.experiment, 0))


def address_of(stored: StoredBuild, run: RunEntry, name: str) -> tuple[str | None, str | None]:
    from rra.paper.pictures import NoPicture, from_file

    is_svg = name.lower().endswith(".svg")
    data = stored.read(f"{run.folder}/{name}", _LARGEST_SVG if is_svg else _LARGEST_FILE)
    if data is None:
        return None, "it is too large, or no longer a file"
    if sha256_bytes(data) != run.outputs[name]:
        return None, "it has been edited since the run ended"
    if is_svg:  # which as an <img> runs no script and loads nothing
        return _data_url("svg+xml", data), None
    try:
        return as_address(from_file(data)), None
    except NoPicture as error:
        return None, str(error)


def as_address(picture: "Picture") -> str:
    return _data_url("png" if picture.suffix == ".png" else "jpeg", picture.data)


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
