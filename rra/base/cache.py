"""Keep `rra cache prune` from what a running command needs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rra.base import locks
from rra.base.layout import user_cache


def shared_environments() -> Path:
    return (user_cache() / "shared-environments").resolve()


def open_cache_lock() -> BinaryIO:
    user_cache().mkdir(parents=True, exist_ok=True)
    return open(os.open(user_cache() / "rra-in-use", os.O_RDWR | os.O_CREAT, 0o666), "r+b")


@contextmanager
def using_the_cache() -> Iterator[None]:
    """A command also works with a cache that it cannot write to."""
    with ExitStack() as stack:
        with suppress(OSError):
            locks.share(stack.enter_context(open_cache_lock()))
        yield
