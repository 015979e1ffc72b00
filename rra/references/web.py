"""Ask a service, and remember its answers."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

from pydantic import TypeAdapter

from rra.base.files import digest, write_file
from rra.base.layout import user_cache
from rra.base.rate_limit import RequestTurn, TooSoonError, retry_after

T = TypeVar("T")

TIMEOUT_SECONDS = 20.0
_LARGEST_REPLY = 8 * 2**20
_MOST_REDIRECTS = 3
_FRESH_SECONDS = 7 * 24 * 3600
_FRESH_IF_EMPTY = 3600  # a search sometimes finds nothing by a fault of its own


class OutageError(Exception):
    """A service gave no answer. The words are published, so they name no address."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # in any case of letters
    body: bytes

    @property
    def retry_after(self) -> float | None:
        return retry_after(self.headers.get("Retry-After"))


@dataclass
class Service:
    """After one outage it is left alone, and only what is remembered is given."""

    name: str
    base: str
    turn: Callable[[str], AbstractContextManager[RequestTurn]]
    # Whether a reply refuses because of a rate limit, and the seconds to wait after it.
    limit: Callable[[Reply], tuple[bool, float]]
    headers: Mapping[str, str]
    _outage: OutageError | None = None

    def remembered(self, question: object, kind: type[T], ask: Callable[[], T]) -> T:
        """Only what `ask` makes of the replies is stored. A stale answer is better than none."""
        path = user_cache() / "lineage" / "replies" / f"{digest([self.base, question])[:32]}.json"
        adapter, known = TypeAdapter(kind), []
        with suppress(OSError, ValueError):
            known = [adapter.validate_json(path.read_bytes())]
            fresh = _FRESH_SECONDS if known[0] else _FRESH_IF_EMPTY
            if time.time() - path.stat().st_mtime < fresh:
                return known[0]
        try:
            if self._outage:
                raise self._outage
            answer = ask()
        except OutageError as outage:
            self._outage = outage
            if known:
                return known[0]
            raise
        write_file(path, adapter.dump_json(answer))
        return answer

    def get(self, url: str) -> Reply:
        """It goes to the service's own host only, whatever a redirect or a link says.

        Redirects and retries are made here, since each must wait for its own turn.
        """
        retries, redirects = 1, _MOST_REDIRECTS
        while True:
            try:
                if not _is_within(url, self.base):
                    raise self.failure("pointed to another host, or its address is not http(s)")
                with self.turn(url) as turn:
                    reply = _get(url, self.headers)
                    is_refused, rest = self.limit(reply)
                    turn.postpone(rest)
            except TooSoonError as error:
                raise self.failure(f"limits requests: {error}") from None
            except TimeoutError:
                raise self.failure("did not answer in time") from None
            except (OSError, ValueError):  # the text may hold a token
                raise self.failure("could not be reached") from None
            if reply.status in (301, 302, 307, 308) and redirects:
                url, redirects = _joined(url, reply.headers.get("Location", "")), redirects - 1
            elif is_refused and retries:
                retries -= 1
            elif is_refused:
                raise self.failure(f"is busy, or limits requests (HTTP {reply.status})")
            else:
                return reply

    def failure(self, what: str) -> OutageError:
        return OutageError(f"{self.name} {what}")


def _joined(url: str, location: str) -> str:
    try:
        return urljoin(url, location)
    except ValueError:
        return ""


def _is_within(url: str, base: str) -> bool:
    there, here = urlsplit(url), urlsplit(base)
    is_web = here.scheme in ("http", "https")
    return is_web and there.netloc == here.netloc and there.scheme in (here.scheme, "https")


def _get(url: str, headers: Mapping[str, str]) -> Reply:
    from rra.base import http  # slow to import

    deadline, body = time.monotonic() + 2 * TIMEOUT_SECONDS, b""
    with (
        http.Client(redirects=False) as client,
        client.get(url, headers=headers, timeout=TIMEOUT_SECONDS) as reply,
    ):
        for block in http.blocks(reply):
            body += block
            if time.monotonic() > deadline or len(body) > _LARGEST_REPLY:
                raise TimeoutError
        return Reply(reply.status_code, reply.headers, body)
