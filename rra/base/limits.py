"""Limits on what is read. Each has a variable that moves it."""

import os
from collections.abc import Sized
from pathlib import Path

from rra.base.errors import RraError

_DEFAULTS = {
    "RRA_MAX_FILES": 1_000_000,
    "RRA_MAX_BYTES": 100 * 10**9,
    "RRA_MAX_PAPER_BYTES": 200 * 10**6,
    "RRA_MAX_INPUT_BYTES": 100 * 10**6,
    "RRA_MAX_UNPACKED_BYTES": 200 * 10**6,
    "RRA_MAX_PAGES": 2_000,
    "RRA_MAX_NESTING": 100,
    "RRA_MAX_EXPANSION": 1_000_000,
    "RRA_MAX_CELLS": 200_000,
    "RRA_MAX_TASKS": 100_000,
    "RRA_MAX_SEARCH_SECONDS": 5,
}


def limit(variable: str) -> int:
    if not (chosen := os.environ.get(variable, "").strip()):
        return _DEFAULTS[variable]
    if not chosen.isdecimal() or len(chosen) > 18:
        raise RraError(
            f"{variable} is {chosen!r}, which is not a limit.",
            hint=f"Give a whole number with no unit, like its default, {_DEFAULTS[variable]}.",
        )
    return int(chosen)


def check_task_count(name: object, tasks: object) -> None:
    """`tasks` is as it was read, so that too many are refused before any is checked."""
    if isinstance(tasks, Sized) and len(tasks) > (most := limit("RRA_MAX_TASKS")):
        raise RraError(
            f"{name} has more than {most:,} tasks.", hint="Set RRA_MAX_TASKS to raise this limit."
        )


def stated_entries(archive: Path) -> int:
    """How many entries a large zip says that it has, else 0. To open it is to load them all."""
    with archive.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2**17))
        before = file.read().rpartition(b"PK\x05\x06")[0]
    record = before[-76:]  # the Zip64 end record, and its locator
    return int.from_bytes(record[32:40], "little") if record.startswith(b"PK\x06\x06") else 0


def check_paper_size(name: str, size: int) -> None:
    _check_size(name, size, "RRA_MAX_PAPER_BYTES", "a paper")


def check_input_size(name: object, size: int) -> None:
    _check_size(name, size, "RRA_MAX_INPUT_BYTES", "a plan, a score file or another input")


def _check_size(name: object, size: int, variable: str, what: str) -> None:
    if size > (most := limit(variable)):
        shown = f"{most // 10**6:,} MB" if most % 10**6 == 0 else f"{most:,} bytes"
        raise RraError(
            f"{name} is larger than {shown}, the limit for {what}.",
            hint=f"Set {variable} to raise this limit.",
        )
