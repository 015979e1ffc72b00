"""Take turns at a service with every other process that shares the cache."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import sleep, time

from rra.base import locks
from rra.base.files import digest
from rra.base.layout import user_cache

LONGEST_WAIT = 10.0  # seconds that a service may ask for, and be waited for
_LONGEST_REST = 3600.0


class TooSoonError(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"it asks for no request in the next {math.ceil(seconds)} seconds")


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    given = (header or "").strip()
    if re.fullmatch(r"\d{1,30}(\.\d+)?", given):
        return float(given)
    with suppress(ValueError, OverflowError):
        until = parsedate_to_datetime(given)
        return max(until.replace(tzinfo=until.tzinfo or UTC).timestamp() - time(), 0)
    return None


@dataclass
class RequestTurn:
    rest: float  # seconds from its end to the next one

    def postpone(self, seconds: float) -> None:
        self.rest = max(self.rest, min(seconds, _LONGEST_REST))


@contextmanager
def turn(service: str, pause: float = 0) -> Iterator[RequestTurn]:
    """One request at a time, `pause` seconds after the last. A long wait raises instead."""
    path = user_cache() / "turns" / digest(service)[:16]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        locks.lock(file)
        file.seek(0)
        try:
            ended, rest = map(float, file.read().split())
        except ValueError:
            ended = rest = 0
        wait = min(ended + rest - time(), rest)  # the clock may have been set back
        if wait > max(LONGEST_WAIT, pause):
            raise TooSoonError(wait)
        sleep(max(wait, 0))
        taken = RequestTurn(pause)
        try:
            yield taken
        finally:
            file.truncate(0)
            file.write(f"{time()} {taken.rest}")
