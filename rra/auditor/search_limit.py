"""A time limit for an untrusted pattern, which could backtrack for ever."""

import os
import re
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rra.base.errors import RraError
from rra.base.limits import limit
from rra.records.plan import Task

_BYTES_A_SECOND = 10**6  # an ordinary pattern is several times as fast


@contextmanager
def searching(task: Task, files: Iterable[Path] = ()) -> Iterator[None]:
    """Large `files` get more time. Only a signal stops `re`, so other threads have no limit."""
    least, start = max(1, limit("RRA_MAX_SEARCH_SECONDS")), time.thread_time()
    most, unsized = float(least), iter(files)

    def stop(*_: object) -> None:
        nonlocal most
        most += sum(map(os.path.getsize, unsized)) / _BYTES_A_SECOND
        if time.thread_time() - start >= most:
            raise RraError(
                f"The pattern of the task {task.id!r} has not ended after {most:.0f} s.",
                hint="It may backtrack for ever. Set RRA_MAX_SEARCH_SECONDS to raise this limit.",
            )

    is_timed = threading.current_thread() is threading.main_thread()
    if is_timed:
        before = signal.signal(signal.SIGVTALRM, stop)
        signal.setitimer(signal.ITIMER_VIRTUAL, least, 0.1)
    try:
        yield
    except re.error as error:  # it can be one with {seed}, and none with a number there
        message = f"The pattern of the task {task.id!r} is not a regular expression: {error}."
        raise RraError(message) from None
    finally:
        if is_timed:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, before or signal.SIG_DFL)
