"""Temporary folders that lie outside every project, with short paths.

Tools look upwards from where they start: git for a repository, uv and pytest for settings, a coding
agent for its instructions. And a socket's path may have only about 100 bytes.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rra.base import locks
from rra.base.errors import RraError
from rra.base.files import remove

PREFIX = "rra-job-"
_LONGEST = 30  # bytes of the parent's path
_SETTLED_SECONDS = 60  # by then a folder's maker has locked it
_LOOKED_FOR = (
    *(".git", ".hg", "pyproject.toml", "uv.toml", "setup.cfg", "tox.ini", "pytest.ini"),
    *(".env", ".gemini/.env", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
)


def _parent() -> Path:
    """/var/tmp comes before /tmp, which is often in memory and small."""
    for name in filter(None, (os.environ.get("TMPDIR"), "/var/tmp", "/tmp")):
        folder = Path(name).resolve()
        above = (up / each for up in (folder, *folder.parents) for each in _LOOKED_FOR)
        if (
            len(os.fsencode(folder)) <= _LONGEST
            and " " not in str(folder)
            and os.access(folder, os.W_OK | os.X_OK)
            and not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)
            and not any(map(os.path.exists, above))
        ):
            return folder
    raise RraError(
        "There is no temporary folder that lies outside every project and may hold programs.",
        hint=f"Set TMPDIR to one whose path has at most {_LONGEST} characters and no space.",
    )


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield handle
    finally:
        os.close(handle)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """First removes those that a killed call has left."""
    parent = _parent()
    for left in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            status = left.lstat()
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _SETTLED_SECONDS:
                with _opened(left) as handle:
                    if locks.try_lock(handle):
                        remove(left)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    with _opened(folder) as handle:
        locks.lock(handle)
        try:
            yield folder
        finally:
            remove(folder)
