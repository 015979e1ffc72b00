"""Locks between processes. Each lasts until its file is closed, or its process ends."""

import fcntl
from typing import IO, Any

OpenFile = IO[Any] | int


def lock(file: OpenFile) -> None:
    """Wait until no other process has the file locked, and lock it."""
    fcntl.flock(file, fcntl.LOCK_EX)


def share(file: OpenFile) -> None:
    """As `lock`, but others may share it too."""
    fcntl.flock(file, fcntl.LOCK_SH)


def try_lock(file: OpenFile) -> bool:
    """Lock it, unless another process has."""
    return _at_once(file, fcntl.LOCK_EX)


def is_locked(file: OpenFile) -> bool:
    """If it is not, others' `try_lock` fails until this file is closed, so close it soon."""
    return not _at_once(file, fcntl.LOCK_SH)


def _at_once(file: OpenFile, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
