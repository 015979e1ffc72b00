"""A full disk is the machine's fault. What ran on one is no result, since its logs may be cut."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rra.base.errors import RraError, halting
from rra.base.layout import user_cache
from rra.extract import last_lines

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def require_launcher_had_room(log: Path, folder: Path) -> None:
    """It also meets a quota, and a disk that was full only while the run lasted."""
    for line in last_lines(log):
        for number in _NO_ROOM:
            if line.startswith("launcher error: ") and f"[Errno {number}]" in line:
                raise OSError(number, os.strerror(number), str(folder))


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        other = "give -o a folder on a larger disk"
        if str(error.filename).startswith(f"{user_cache().resolve()}/"):
            other = "run `rra cache prune`, or set RRA_CACHE_DIR to a larger disk"
        with halting():
            raise RraError(
                f"{error.filename or folder}: {error.strerror}.",
                hint=f"Make room there, or {other}. Finished runs are "
                "kept, those that met the full disk are not, and the same command resumes.",
            ) from None
