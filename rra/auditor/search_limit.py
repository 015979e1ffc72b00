"""A time limit for an untrusted pattern, which could backtrack for ever."""

import os
import re
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from rra.base.errors import RraError
from rra.base.limits import limit
from rra.records.plan import Task

_BYTES_A_SECOND = 10**6  # an ordinary pattern is several times as fast
_stops: list[Callable[[], None]] = []  # of the searches that the main thread is in
_handlers: list[Any] = []  # those that ours has replaced


def _on_signal(*_: object) -> None:
    for stop in _stops:
        stop()


@contextmanager
def many_searches() -> Iterator[None]:
    """Sets the signal's handler once for them all, since that takes as long as a short search."""
    if not _is_main_thread():
        yield
        return
    _handlers.append(signal.signal(signal.SIGVTALRM, _on_signal))
    try:
        yield
    finally:
        signal.signal(signal.SIGVTALRM, _handlers.pop() or signal.SIG_DFL)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def searching(task: Task, files: Iterable[Path] = ()) -> Iterator[None]:
    """Large `files` get more time. Only a signal stops `re`, so other threads have no limit."""
    least, start = max(1, limit("RRA_MAX_SEARCH_SECONDS")), time.thread_time()
    most, unsized = float(least), iter(files)

    def stop() -> None:
        nonlocal most
        most += sum(map(os.path.getsize, unsized)) / _BYTES_A_SECOND
        if time.thread_time() - start >= most:
            raise RraError(
                f"The pattern of the task {task.id!r} has not ended after {most:.0f} s.",
                hint="It may backtrack for ever. Set RRA_MAX_SEARCH_SECONDS to raise this limit.",
            )

    is_timed = _is_main_thread()
    with nullcontext() if _handlers else many_searches():
        if is_timed:
            _stops.append(stop)
            signal.setitimer(signal.ITIMER_VIRTUAL, least, 0.1)
        try:
            yield
        except re.error as error:  # it can be one with {seed}, and none with a number there
            message = f"The pattern of the task {task.id!r} is not a regular expression: {error}."
            raise RraError(message) from None
        finally:
            if is_timed:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                _stops.pop()
