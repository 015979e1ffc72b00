"""Tell whether an environment's files are still those that its lock installed."""

import hashlib
import os
from pathlib import Path

from rra.base.files import write_file
from rra.base.tree import is_litter, status_hash

_FILES = "rra-files"


def _now(folder: Path) -> str:
    return status_hash(folder, lambda path: path.startswith("rra-") or is_litter(path))


def note_files(folder: Path) -> None:
    """For a build's own environment, which may be moved with it, and in which Python may cache."""
    write_file(folder / _FILES, _now(folder))


def is_intact(folder: Path) -> bool:
    return (folder / _FILES).is_file() and (folder / _FILES).read_text() == _now(folder)


def listing_of(folder: Path) -> str | None:
    """For a shared environment: a hash of the status of every entry. None if one cannot be read.

    No program can set the time of a status change, so even an edit that was undone shows.
    """
    total, pending = hashlib.sha256(), [str(folder)]
    try:
        while pending:
            with os.scandir(pending.pop()) as entries:
                for entry in sorted(entries, key=lambda entry: entry.name):
                    status = entry.stat(follow_symlinks=False)
                    facts = status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                    total.update(os.fsencode(f"{entry.path}\0{facts}\0"))
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
    except OSError:
        return None
    return total.hexdigest()
