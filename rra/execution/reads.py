"""What a run read beyond its ledger entry: outside files, absent files, and its footprint."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import Field, ValidationError

from rra.base.files import digest, remove, sha256_bytes, to_json, write_file
from rra.base.record import Record
from rra.base.tree import Hasher
from rra.base.untrusted import UntrustedFolder
from rra.execution.sandboxes.job import MAC_SYSTEM, SYSTEM
from rra.execution.trace import Opened
from rra.records.footprint import Footprint
from rra.records.ledger import RunEntry

READS = "reads.json"
_PROGRAMS = "/opt/"  # every sandbox shows it, and people keep data there too
_OF_THE_SYSTEM = (
    *(folder for folder in (*SYSTEM, *MAC_SYSTEM) if f"{folder}/" != _PROGRAMS),
    *("/proc", "/dev", "/run", "/var/cache", "/var/lib", "/snap", "/libx32"),
)


class Reads(Record):
    """Kept in the run's folder, and so covered by its ledger entry."""

    outside: dict[str, str] = {}  # by absolute path, the hash of a file or of a folder's names
    missing: tuple[str, ...] = ()  # paths in the run's copy of the code
    footprint: Footprint | None = None  # only where it is certain
    answers: tuple[str, ...] = Field(default=(), exclude_if=lambda paths: not paths)

    def save(self, folder: Path) -> None:
        remove(folder / READS)  # the run could have left one
        if self != Reads():
            write_file(folder / READS, to_json(self))

    @classmethod
    def of(cls, folder: Path) -> "Reads":
        try:
            return cls.model_validate_json((folder / READS).read_bytes())
        except (OSError, ValidationError):
            return cls()

    @staticmethod
    def of_run(root: Path, run: RunEntry) -> "Reads | None":
        """As the ledger's entry hashed it. None if it is absent, edited or damaged."""
        if READS not in run.outputs:
            return None
        content = UntrustedFolder(root).read(f"{run.folder}/{READS}", 2**30)
        return _parsed(content) if content and sha256_bytes(content) == run.outputs[READS] else None

    def still_hold(self, hasher: Hasher) -> bool:
        return all(_state(path, hasher) == state for path, state in self.outside.items())


@lru_cache(maxsize=8)  # the runs of one experiment mostly read the same
def _parsed(content: bytes) -> Reads | None:
    with suppress(ValueError):
        return Reads.model_validate_json(content)
    return None


def _state(path: str, hasher: Hasher) -> str | None:
    with suppress(OSError):
        if os.path.isdir(path):
            return digest(sorted(os.listdir(path)))
        if os.path.isfile(path):
            return hasher.file(path)
    return None


def _is_installed(path: str) -> bool:
    """A program, its libraries and its modules, as opposed to data."""
    folders = {"bin", "sbin", "lib", "lib64", "libexec", "include", "share", "etc", "Cellar"}
    return path.startswith(_PROGRAMS) and not folders.isdisjoint(path.split("/"))


def answers_among(opened: Opened, artifact: str, record: str, needs: Sequence[str]) -> list[str]:
    """The files that hold the paper's values or earlier results, and are no part of the code."""
    theirs = re.compile(
        rf"{re.escape(artifact)}/([^/]+\.(?:json|md|sh)|outputs/.+)"
        rf"|{re.escape(record)}/((?!raw/).+)"
    )
    given = tuple(f"{folder}/" for folder in needs)
    found = (theirs.fullmatch(path) for path in opened.read if not path.startswith(given))
    names = (f"artifact/{each[1]}" if each[1] else f"record/{each[2]}" for each in found if each)
    return sorted(name for name in names if name.isprintable())


def outside_files(opened: Opened, own: Sequence[str], *, is_isolated: bool) -> dict[str, str]:
    """`own` are the folders and files of the job. Those above them are only passed through."""
    folders = tuple(f"{folder}/" for folder in (*own, *_OF_THE_SYSTEM))
    listed = [
        p for p in opened.listed if not any(f.startswith(f"{p.rstrip('/')}/") for f in folders)
    ]
    paths = (
        path
        for path in (*opened.read, *listed)
        if path.startswith(_PROGRAMS if is_isolated else "/")
        if not f"{path}/".startswith(folders) and not _is_installed(path) and path.isprintable()
    )
    hasher = Hasher()
    return {path: state for path in sorted(paths) if (state := _state(path, hasher))}
