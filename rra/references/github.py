"""Find a repository through the GitHub API."""

import os
import re
import time
from contextlib import AbstractContextManager
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

from pydantic import BaseModel, ValidationError

from rra.base.rate_limit import RequestTurn, turn
from rra.references.arxiv import ArxivEntry
from rra.references.entries import letters, words
from rra.references.links import is_named
from rra.references.web import Reply, Service

_API = "https://api.github.com"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
PAGE = 30
_MOST_PAGES = 2
_SECONDARY_REST = 60  # what GitHub asks for when it names no time
_NOT_AUTHORS = re.compile(
    r"(?i)unofficial|non-official|not (?:\w+ )?official|re-?implement|replicat"
)


class _Licence(BaseModel):
    spdx_id: str | None = None


class Listing(BaseModel):
    """What is needed of a repository's description. The rest is dropped."""

    full_name: str
    html_url: str
    clone_url: str
    description: str | None = None
    homepage: str | None = None
    size: int = 0  # kilobytes
    fork: bool = False
    private: bool = False
    license: _Licence | None = None

    @property
    def spdx(self) -> str | None:
        spdx = self.license.spdx_id if self.license else None
        return None if spdx == "NOASSERTION" else spdx


class _Page(BaseModel):
    items: list[Listing]


M = TypeVar("M", bound=BaseModel)


class GitHub:
    def __init__(self) -> None:
        self.base = os.environ.get("RRA_GITHUB_API_URL", "").rstrip("/") or _API
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if token := os.environ.get("RRA_GITHUB_TOKEN", "").strip():
            headers["Authorization"] = f"Bearer {token}"

        def service(resource: str) -> Service:
            """Each resource has a limit of its own, and so has a token."""

            def taking(_: str) -> AbstractContextManager[RequestTurn]:
                return turn(f"{self.base} {resource} {bool(token)}")

            return Service("The GitHub API", self.base, taking, _limit, headers)

        self._core, self._search = service("core"), service("search")

    def repository(self, name: str) -> Listing | None:
        """None if it is gone or not public. A renamed one is followed."""

        def ask() -> list[Listing]:
            reply = self._core.get(f"{self.base}/repos/{name}")
            found = [] if reply.status in (403, 404, 410, 451) else [self._read(reply, Listing)]
            return [each for each in found if not each.private]

        return next(iter(self._core.remembered(name.lower(), list[Listing], ask)), None)

    def search(self, entry: ArxivEntry) -> Listing | None:
        """Among those that mention the paper, one that is plainly its authors'."""
        phrase = " ".join(words(entry.title))[:240]  # a query has at most 256 characters

        def ask() -> list[Listing]:
            query = {"q": f'"{phrase}" in:description,readme', "per_page": PAGE}
            url = f"{self.base}/search/repositories?{urlencode(query)}"
            for _ in range(_MOST_PAGES):
                if (reply := self._search.get(url)).status == 422:
                    break
                if found := [e for e in self._read(reply, _Page).items if _is_authors(e, entry)]:
                    return found[:1]
                link = re.search(r'<([^>]+)>; *rel="next"', reply.headers.get("Link", ""))
                if not link:
                    break
                url = link[1]
            return []

        return next(iter(self._search.remembered(["search", entry.id], list[Listing], ask)), None)

    def may_clone(self, url: str) -> bool:
        """Only over https from the API's own site, unless the API is on this machine."""
        try:
            there, api = urlsplit(url), urlsplit(self.base)
        except ValueError:
            return False
        if not re.fullmatch(r"[\w./:%~+-]+", url):
            return False
        if api.hostname in _LOOPBACK:
            is_served = there.scheme in ("http", "https") and there.hostname in _LOOPBACK
            return is_served or url.startswith(("/", "file:///"))
        return there.scheme == "https" and there.netloc == api.netloc.removeprefix("api.")

    def _read(self, reply: Reply, kind: type[M]) -> M:
        if reply.status == 401:
            raise self._core.failure("refused RRA_GITHUB_TOKEN (HTTP 401)")
        try:
            return kind.model_validate_json(reply.body)
        except ValidationError:
            raise self._core.failure(f"gave no usable answer (HTTP {reply.status})") from None


def _limit(reply: Reply) -> tuple[bool, float]:
    reset = reply.headers.get("x-ratelimit-reset", "")
    is_spent = reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
    rests = [max(float(reset) - time.time(), 0)] if is_spent else []
    rests += [] if reply.retry_after is None else [reply.retry_after]
    is_said = bool(rests) or b"rate limit" in reply.body.lower()
    is_refused = reply.status == 429 or (reply.status == 403 and is_said)
    return is_refused, max(rests, default=_SECONDARY_REST if is_refused else 0)


def _is_authors(listing: Listing, entry: ArxivEntry) -> bool:
    """It must be about this paper alone, and be an author's or call itself official."""
    about = f"{listing.description or ''} {listing.homepage or ''}"
    if listing.fork or listing.private or _NOT_AUTHORS.search(about):
        return False
    is_cited = entry.id.rpartition("v")[0] in about or (
        len(words(entry.title)) > 3 and letters(entry.title) in letters(about)
    )
    owner = letters(listing.full_name.partition("/")[0]).rstrip("0123456789")
    names = [parts for each in entry.authors if len(parts := words(each)) > 1]
    if any(owner in (n[0] + n[-1], n[-1] + n[0], n[0][0] + n[-1], "".join(n)) for n in names):
        return is_cited or is_named(listing.full_name, entry.title)
    return is_cited and bool(re.search(r"(?i)\bofficial\b", about))
