"""Tell whether an environment's files are still those that its lock installed."""

from pathlib import Path

from rra.base.files import write_file
from rra.base.tree import is_litter, status_hash

CHECKED = "rra-checked-"  # begins the name of a file in an environment whose imports worked
_FILES = "rra-files"


def _now(folder: Path) -> str:
    return status_hash(folder, lambda path: path.startswith("rra-") or is_litter(path))


def note_files(folder: Path) -> None:
    write_file(folder / _FILES, _now(folder))


def is_intact(folder: Path) -> bool:
    return (folder / _FILES).is_file() and (folder / _FILES).read_text() == _now(folder)
