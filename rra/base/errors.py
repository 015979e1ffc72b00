"""The one error that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class RraError(Exception):
    """Bad input: the message says what and where, and `hint` what to do next."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.halts = False


@contextmanager
def halting() -> Iterator[None]:
    """An error in here would meet every study alike, so a benchmark stops and does not count it."""
    try:
        yield
    except RraError as error:
        error.halts = True
        raise
