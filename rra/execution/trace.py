"""Which files a run opened: by our own tracer on Linux, else by a Python audit hook."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Opened:
    """Paths as the job knew them."""

    read: list[str] = field(default_factory=list)  # before the run had replaced them
    listed: list[str] = field(default_factory=list)  # folders
    missing: list[str] = field(default_factory=list)  # were to be read, and did not exist
    # Only our own tracer gives the rest, with each path as it was written.
    named: list[str] = field(default_factory=list)  # in any call
    whole: list[str] = field(default_factory=list)  # linked to, moved or removed
    links: list[str] = field(default_factory=list)  # that the run made
    is_complete: bool = False


def _entries(trace: Path) -> Iterator[tuple[str, str]]:
    rest = b""
    with trace.open("rb") as file:
        while block := file.read(2**20):
            *entries, rest = (rest + block).split(b"\0")
            yield from ((chr(each[0]), os.fsdecode(each[1:])) for each in entries if each)


def read_trace(trace: Path) -> Opened:
    """A file that was renamed or linked counts under the name that it had first."""
    origins: dict[str, str | None] = {}  # None: the run made it

    def origin(path: str) -> str | None:
        part = path
        while origins and part:
            if part in origins:
                first = origins[part]
                return first and first + path[len(part) :]
            part = part.rpartition("/")[0]
        return path

    found: dict[str, dict[str, None]] = {"R": {}, "D": {}, "M": {}}
    plain: dict[str, dict[str, None]] = {kind: {} for kind in "NAS?E"}
    moved = None
    for kind, path in _entries(trace):
        if kind == "F":
            moved = origin(path)
        elif kind in "WT":
            origins[path] = moved if kind == "T" else None
        elif kind in plain:
            plain[kind][path] = None
        elif kind in found and (first := origin(path)):
            found[kind][first] = None
    return Opened(
        read=[*found["R"]],
        listed=[*found["D"]],
        missing=[*found["M"]],
        named=[*plain["N"], *plain["S"]],
        whole=[*plain["A"]],
        links=[*plain["S"]],
        is_complete=bool(plain["E"]) and not plain["?"],
    )
