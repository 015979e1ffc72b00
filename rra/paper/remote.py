"""Fetch a paper from arXiv or from another address, and keep it."""

import http.client
import math
import os
import re
import time
import urllib.error
import urllib.request
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from rra.base.errors import RraError
from rra.base.files import replacing, sha256_bytes
from rra.base.layout import user_cache
from rra.base.limits import check_paper_size
from rra.execution.network import without_password
from rra.execution.pacing import LONGEST_WAIT, TooSoonError, Turn, retry_after, turn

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


def arxiv_turn(url: str) -> AbstractContextManager[Turn]:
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


def arxiv_source(identifier: str) -> Path | None:
    """The source as submitted: a gzipped tar, one gzipped file, or a PDF. None if not offered."""
    return _from_arxiv("src", identifier)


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
        raise RraError(f"There is no paper to be had at {without_password(url)}.", hint=_BY_HAND)
    return path, name or "paper"


def _folder() -> Path:
    return user_cache() / "papers"


def _from_arxiv(form: str, identifier: str) -> Path | None:
    base = os.environ.get("RRA_ARXIV_URL", "").rstrip("/") or _ARXIV
    path = _folder() / f"arxiv-{identifier.replace('/', '-')}.{form}"
    is_fixed = bool(re.search(r"v\d+$", identifier))
    url = f"{base}/{form}/{identifier}"
    return path if _fetch(url, path, is_fixed=is_fixed, is_arxiv=True) else None


def _fetch(
    url: str, path: Path, *, is_fixed: bool, is_arxiv: bool = False, may_retry: bool = True
) -> bool:
    """Whether the server has it. Only a whole download takes the file's place."""
    if path.is_file() and (is_fixed or time.time() - path.stat().st_mtime < _FRESH_SECONDS):
        return True
    shown = without_password(url)
    try:
        request = urllib.request.Request(
            quote(url, safe="%/:?#[]@!$&'()*+,;="), headers={"User-Agent": "rra (paper reader)"}
        )
        with (
            arxiv_turn(url) if is_arxiv else nullcontext(),
            urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply,
        ):
            _save(reply, path, shown)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code in (403, 404, 410):
            return False
        wait = retry_after(error.headers.get("Retry-After"))
        is_busy = error.code in (429, 503)
        if is_busy and may_retry and wait is not None and wait <= LONGEST_WAIT:
            time.sleep(wait)
            return _fetch(url, path, is_fixed=is_fixed, is_arxiv=is_arxiv, may_retry=False)
        later = f"in {math.ceil(wait)} seconds" if wait else "later"
        state = "is busy, or limits requests" if is_busy else "failed"
        raise UnreachableError(
            f"The server of {shown} {state} (HTTP {error.code}).",
            hint=f"Try again {later}. Or: {_BY_HAND}",
        ) from None
    except (OSError, http.client.HTTPException, ValueError, TooSoonError) as error:
        reason = without_password(str(getattr(error, "reason", error)))
        raise UnreachableError(
            f"Cannot fetch {shown}: {reason}.", hint=f"Check the connection. Or: {_BY_HAND}"
        ) from None
    return True


def _save(reply: http.client.HTTPResponse, path: Path, shown: str) -> None:
    promised = reply.headers.get("Content-Length", "")
    expected, size = int(promised) if promised.isdecimal() else 0, 0
    check_paper_size(shown, expected)
    with replacing(path) as temporary, temporary.open("wb") as file:
        while chunk := reply.read(1 << 20):
            if not size and re.match(rb"(?i)\s*<(!doctype html|html|head|body)", chunk):
                raise UnreachableError(
                    f"{shown} gave a web page, not a paper.",
                    hint=f"It may ask for a login or a check against robots. {_BY_HAND}",
                )
            size += len(chunk)
            check_paper_size(shown, size)
            file.write(chunk)
        if not size or size < expected:
            raise UnreachableError(
                f"The download of {shown} was cut short at {size:,} bytes.", hint="Try again."
            )
