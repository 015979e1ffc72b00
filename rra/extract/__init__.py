"""Read one number from a run's output, or say why there is none.

Standard library only, for Python 3.8 and newer: this package is copied into every artifact, so
that the engine and a later reader get their values from the same code.
"""

from .health import hidden_crash, mentions_traceback, require_room
from .kept import Kept
from .lines import clean, decode, last_lines, read_lines
from .listed_keys import listed_keys
from .numbers import NoValue
from .task import Reading, find_paths, read_task, reads_to_the_end, with_seed

__all__ = [
    "Kept",
    "NoValue",
    "Reading",
    "clean",
    "decode",
    "find_paths",
    "hidden_crash",
    "last_lines",
    "listed_keys",
    "mentions_traceback",
    "read_lines",
    "read_task",
    "reads_to_the_end",
    "require_room",
    "with_seed",
]
