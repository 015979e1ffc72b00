"""Fetch a paper from arXiv or from another address, and keep it."""

import math
import os
import re
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rra.base.errors import RraError
from rra.base.files import replacing, sha256_bytes
from rra.base.layout import user_cache
from rra.base.limits import check_paper_size
from rra.base.rate_limit import RequestTurn, TooSoonError, retry_after, turn
from rra.execution.network import without_password

_ARXIV = "https://export.arxiv.org"  # the host that arXiv sets aside for programs
_ID = re.compile(
    r"(?:arxiv: ?|(?:https?://)?(?:(?:www|export)\.)?arxiv\.org/(?:abs|pdf|src|e-print|html)/"
    r"|(?:https?://(?:dx\.)?doi\.org/)?10\.48550/arxiv\.)?"
    r"(?:(?P<new>\d\d(?:0[1-9]|1[0-2])\.\d{4,5})|(?P<archive>[a-z-]+)(?:\.[a-z-]+)?(?P<old>/\d{7}))"
    r"(?P<version>v[1-9]\d*)?(?:\.pdf)?/?(?:[?#].*)?",
    re.IGNORECASE,
)
_FRESH_SECONDS = 24 * 3600  # for an address whose content can change
_TIMEOUT_SECONDS = 60
_PAUSE_SECONDS = 3.0  # arXiv's terms of use
_BY_HAND = "Download the paper yourself and give its file."


class UnreachableError(RraError):
    """The server failed, so the same request may do better later."""


class RefusedError(UnreachableError):
    """The server turned this client away, which says nothing about the paper."""


def arxiv_turn(url: str) -> AbstractContextManager[RequestTurn]:
    """A mirror may be asked more often than arXiv itself."""
    address, given = urlsplit(url), os.environ.get("RRA_ARXIV_PAUSE", "")
    pause = float(given) if re.fullmatch(r"\d+(?:\.\d+)?", given) else _PAUSE_SECONDS
    if f".{address.hostname}".endswith(".arxiv.org"):
        return turn("arxiv.org", max(pause, _PAUSE_SECONDS))
    return turn(address.netloc, pause)


def arxiv_id(given: str) -> str | None:
    """In arXiv's own spelling, which leaves out an old id's subject class."""
    found = _ID.fullmatch(given.strip())
    if not found:
        return None
    return ((found["new"] or found["archive"] + found["old"]) + (found["version"] or "")).lower()


def arxiv_ids_in(text: str) -> list[str]:
    """Those that a README links or cites. Its own BibTeX entry comes first."""
    cited = re.findall(r"(?i)\beprint\s*=\s*[{\"]\s*([\w./-]+)|\bpreprint (arxiv: ?[\w./-]+)", text)
    linked = re.findall(r"(?i)(?:arxiv\.org/\w+/|arxiv: ?|10\.48550/arxiv\.)[\w./-]+", text)
    found = (arxiv_id(each.rstrip(".")) for each in (*map("".join, cited), *linked))
    return list(dict.fromkeys(re.sub(r"v\d+$", "", each) for each in found if each))


def arxiv_source(identifier: str) -> Path | None:
    """The source as submitted: a gzipped tar, one gzipped file, or a PDF. None if not offered."""
    try:
        return _from_arxiv("src", identifier)
    except RefusedError:  # authors can withhold it, and the PDF tells whether that is why
        return None


def arxiv_pdf(identifier: str) -> Path:
    if path := _from_arxiv("pdf", identifier):
        return path
    raise RraError(
        f"arXiv has no paper {identifier}, or it has been withdrawn.",
        hint=f"Check the id and its version at https://arxiv.org/abs/{identifier}.",
    )


def download(url: str) -> tuple[Path, str]:
    """The file, and a name for it."""
    try:
        name = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]
    except ValueError as error:
        raise RraError(f"{url} is not an address: {error}.", hint=_BY_HAND) from None
    suffix = re.search(r"\.[A-Za-z]{2,4}$", name)
    path = _folder() / (sha256_bytes(url.encode())[:32] + (suffix[0] if suffix else ""))
    if not _fetch(url, path, is_fixed=False):
        raise RraError(f"There is no paper at {without_password(url)}.", hint=_BY_HAND)
    return path, name or "paper"


def _folder() -> Path:
    return user_cache() / "papers"


def _from_arxiv(form: str, identifier: str) -> Path | None:
    base = os.environ.get("RRA_ARXIV_URL", "").rstrip("/") or _ARXIV
    path = _folder() / f"arxiv-{identifier.replace('/', '-')}.{form}"
    is_fixed = bool(re.search(r"v\d+$", identifier))
    url = f"{base}/{form}/{identifier}"
    return path if _fetch(url, path, is_fixed=is_fixed, is_arxiv=True) else None


def _fetch(url: str, path: Path, *, is_fixed: bool, is_arxiv: bool = False) -> bool:
    """Whether the server has it. Only a whole download takes the file's place."""
    if path.is_file() and (is_fixed or time.time() - path.stat().st_mtime < _FRESH_SECONDS):
        return True
    from rra.base import http  # slow to import

    shown = without_password(url)
    try:
        with (
            arxiv_turn(url) if is_arxiv else nullcontext(RequestTurn(0)) as taken,
            http.Client(retry_pause=taken.rest) as client,
            client.get(url, timeout=_TIMEOUT_SECONDS) as reply,
        ):
            if reply.status_code in (404, 410):
                return False
            if reply.status_code in (401, 403, 406):
                raise RefusedError(
                    f"The server of {shown} refused the request (HTTP {reply.status_code}).",
                    hint=f"It may want a login, or turn programs away. {_BY_HAND}",
                )
            if reply.status_code >= 300:
                wait = retry_after(reply.headers.get("Retry-After"))
                later = f"in {math.ceil(wait)} seconds" if wait else "later"
                is_busy = reply.status_code in http.BUSY
                state = "is busy, or limits requests" if is_busy else "failed"
                raise UnreachableError(
                    f"The server of {shown} {state} (HTTP {reply.status_code}).",
                    hint=f"Try again {later}. Or: {_BY_HAND}",
                )
            if (promised := reply.headers.get("Content-Length", "")).isdecimal():
                check_paper_size(shown, int(promised))
            _save(http.blocks(reply), path, shown)
    except (OSError, ValueError, TooSoonError) as error:
        raise UnreachableError(
            f"Cannot fetch {shown}: {without_password(http.reason(error))}.",
            hint=f"Check the connection. Or: {_BY_HAND}",
        ) from None
    return True


def _save(blocks: Iterable[bytes], path: Path, shown: str) -> None:
    with replacing(path) as temporary, temporary.open("w+b") as file:
        for block in blocks:
            check_paper_size(shown, file.tell() + len(block))
            file.write(block)
        if not file.tell():
            raise UnreachableError(f"{shown} gave an empty file.", hint="Try again.")
        file.seek(0)
        if re.match(rb"(?i)\s*<(!doctype html|html|head|body)", file.read(2**20)):
            raise UnreachableError(
                f"{shown} gave a web page, not a paper.",
                hint=f"It may ask for a login or a check against robots. {_BY_HAND}",
            )
