"""Download CODE or an artifact that is given as the address of an archive."""

import datetime
import re
import tempfile
from pathlib import Path
from urllib.parse import unquote

from rra.base.errors import RraError
from rra.codebase.archive import check_size, unpack
from rra.execution.network import without_password

# Zenodo's API puts /content after the name, and GitHub's has a word in place of a suffix.
_ARCHIVE = re.compile(
    r"(?i)https?://[^/]+/.*(?:\.(?:zip|tgz|tar(?:\.(?:gz|bz2|xz))?)(?:/content)?"
    r"|/.+/(?:zipball|tarball)(?:/.*)?)"
)
_BY_HAND = "Download the archive yourself and give its file."
_TIMEOUT_SECONDS = 60


def public_address(url: str) -> str:
    """A query can hold a token."""
    return re.split("[?#]", without_password(url))[0]


def is_archive_address(given: str) -> bool:
    return bool(_ARCHIVE.fullmatch(public_address(given)))


def unpack_remote(url: str, ref: str | None, target: Path) -> tuple[Path, datetime.date | None]:
    """As `unpack` does for a file."""
    from rra.base import http  # slow to import

    shown = public_address(url)
    if ref:
        raise RraError(f"--ref needs a git repository, and {shown} is an archive.")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        path = Path(folder, "download")
        try:
            with (
                http.Client(netrc=True, retry_pause=1) as client,
                client.get(url, timeout=_TIMEOUT_SECONDS) as reply,
                path.open("wb") as file,
            ):
                if reply.status_code != 200:
                    raise RraError(f"{shown} answers HTTP {reply.status_code}.", hint=_BY_HAND)
                for block in http.blocks(reply):
                    check_size(shown, 1, file.tell() + len(block))
                    file.write(block)
        except OSError as error:
            why = without_password(http.reason(error))
            raise RraError(f"Cannot fetch {shown}: {why}.", hint=_BY_HAND) from None
        try:
            return unpack(path, target)
        except RraError as error:
            message = error.message.replace(str(path), unquote(shown))
            raise RraError(message, hint=_BY_HAND) from None
