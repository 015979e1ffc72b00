"""What a Python loads from outside its own installation, as one from `module load` does."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rra.execution.process import capture

SEARCH = "LD_LIBRARY_PATH"
_LOAD = """
import sys
print(sys.version)
for name in '''_bz2 _ctypes _curses _dbm _decimal _gdbm _hashlib _lzma _sqlite3 _ssl _tkinter _uuid
               _zstd pyexpat readline zlib'''.split():
    try:
        __import__(name)
    except ImportError:
        print("no", name)
"""


class Libraries(NamedTuple):
    files: tuple[Path, ...] = ()  # a sandbox must show them
    folders: tuple[
        str, ...
    ] = ()  # the part of the user's LD_LIBRARY_PATH that it cannot do without


NO_LIBRARIES = Libraries()


def search_path(*folders: str) -> dict[str, str]:
    """The variable, unless it would be empty."""
    joined = ":".join(dict.fromkeys(filter(None, folders)))
    return {SEARCH: joined} if joined else {}


def libraries_of(python: Path, prefix: Path) -> Libraries | None:
    """None if it does not start. It is run with no sandbox, so it must be the machine's own."""
    given = [f for f in os.environ.get(SEARCH, "").split(":") if os.path.isabs(f)]
    answer, loaded = _load(python)
    if given and (with_given := _load(python, *given))[0] not in (answer, None):
        answer, loaded = with_given
    else:  # the user's folders would only go before the environment's own libraries
        given = []
    if answer is None:
        return None
    used = (os.path.realpath(f) for f in given if any(path.is_relative_to(f) for path in loaded))
    files = dict.fromkeys(name for path in (python, *loaded) for name in _names(path))
    return Libraries(tuple(path for path in files if not path.is_relative_to(prefix)), tuple(used))


def _names(path: Path) -> Iterable[Path]:
    """Both a library and its folder are often links."""
    return Path(os.path.normpath(path)), path.parent.resolve() / path.name, path.resolve()


@cache
def _load(python: Path, *folders: str) -> tuple[str | None, list[Path]]:
    """Its version and the modules that it lacks, and the libraries that the loader names."""
    env = {"LD_DEBUG": "libs", **search_path(*folders)}
    said = capture([str(python), "-I", "-S", "-B", "-c", _LOAD], env=env)
    loaded = re.findall(r"calling init: (/.+)", said.errors)
    return said.text if said.ok else None, [*map(Path, loaded)]
