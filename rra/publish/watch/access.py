"""The token in the page's address, which is new each time that the server starts.

A token that lasted could be taken: while the server is away, another user can listen on its port,
and an open page sends its token there. So the page gets a `renewal` key, which it never sends.
From that and a later server's public `salt` it works out that server's token.
"""

import hmac
import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from rra.base.layout import user_cache

_SIZE = 32  # bytes of the user's secret


class Access:
    def __init__(self, folder: Path, port: int) -> None:
        # With the port in it, a page cannot be fed the salt of a server that listens elsewhere.
        self.renewal = _signed(_own_secret(), b"%d:%b" % (port, os.fsencode(folder)))
        self.salt = secrets.token_hex(16)
        self.token = _signed(self.renewal.encode(), self.salt.encode())  # as ask.js does

    def admits(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(errors="replace"), self.token.encode())


def _signed(key: bytes, message: bytes) -> str:
    return hmac.new(key, message, "sha256").hexdigest()[:32]


def _own_secret() -> bytes:
    """Kept where only this user can read it. Failing that it is new, and no page reconnects."""
    new, path = secrets.token_bytes(_SIZE), user_cache() / f"watch-secret-{os.getuid()}"
    flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, flags, 0o600), "r+b", buffering=0) as file:
            status = os.fstat(file.fileno())
            is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
            if is_private and stat.S_ISREG(status.st_mode):
                if len(kept := file.read(_SIZE)) == _SIZE:
                    return kept
                os.pwrite(file.fileno(), new, 0)
    return new
