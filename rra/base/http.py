"""The one HTTP client. It is slow to import, so import it where a request is made.

Every failure is an OSError, and a timeout is a TimeoutError.
"""

import ssl
import time
import warnings
from collections.abc import Iterator
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import get_netrc_auth

from rra.base.rate_limit import LONGEST_WAIT, retry_after

Response = requests.Response
BUSY = (429, 503)
_CONNECTIONS = 64  # uv makes up to 50 downloads at once


class CutShort(OSError):
    """The server ended a body before its end."""


class Client(requests.Session):
    """No body is read until the caller asks, so that the caller can cap its size.

    `netrc`: the user's logins are sent to their hosts. `retry_pause`: ask once more, after at least
    so many seconds, if a busy server names a short wait.
    """

    def __init__(
        self, *, netrc: bool = False, redirects: bool = True, retry_pause: float | None = None
    ) -> None:
        super().__init__()
        self._netrc, self._redirects, self.stream = netrc, redirects, True
        self.headers.update({"User-Agent": "rra", "Accept-Encoding": "identity"})
        system = ssl.get_default_verify_paths()  # requests alone would ignore SSL_CERT_FILE
        self.verify = system.cafile or system.capath or True
        if not netrc:
            self.auth = lambda request: request
        retry = 0 if retry_pause is None else _once_if_busy(retry_pause)
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS, max_retries=retry))

    def send(self, request: requests.PreparedRequest, **options: Any) -> Response:
        if options.get("verify") is False:  # the user's own choice
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
        try:
            return super().send(request, **options)
        except requests.Timeout:
            raise TimeoutError("timed out") from None
        except (ValueError, urllib3.exceptions.HTTPError) as error:  # a redirect to no address
            raise OSError(type(error).__name__) from None

    def get_redirect_target(self, resp: Response) -> str | None:
        target = super().get_redirect_target(resp) if self._redirects else None
        if target:
            resp.close()  # requests would read its body into memory, however long
        return target

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: Response) -> None:
        """After a redirect, where requests looks into .netrc again."""
        if self._netrc:
            super().rebuild_auth(prepared_request, response)  # type: ignore[no-untyped-call]
        else:
            prepared_request.headers.pop("Authorization", None)


def _once_if_busy(pause: float) -> urllib3.Retry:
    class IfBusy(urllib3.Retry):
        def increment(self, *given: Any, **named: Any) -> "IfBusy":
            if response := named.get("response"):
                wait = retry_after(response.headers.get("Retry-After"))
                if wait is None or wait > LONGEST_WAIT:  # the caller then gets this response
                    raise urllib3.exceptions.MaxRetryError(named["_pool"], "")
            following = super().increment(*given, **named)
            if response:
                response.close()  # or its body would be read to the end
            return following

        def sleep(self, response: urllib3.BaseHTTPResponse | None = None) -> None:
            wait = retry_after(response.headers.get("Retry-After")) if response else None
            time.sleep(max(wait or 0, pause))

    return IfBusy(1, connect=0, read=False, other=0, status_forcelist=BUSY, raise_on_status=False)


def blocks(response: Response) -> Iterator[bytes]:
    """The body as it was sent, in pieces as they come."""
    size = 0
    try:
        while block := response.raw.read1(2**18, decode_content=False):
            size += len(block)
            yield block
    except urllib3.exceptions.TimeoutError:
        raise TimeoutError("timed out") from None
    except urllib3.exceptions.HTTPError:
        raise CutShort(f"the download was cut short at {size:,} bytes") from None


def reason(error: BaseException) -> str:
    """The first cause, without the layers that requests and urllib3 put around it."""
    while cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = cause
    return str(error)


def has_netrc_login(url: str) -> bool:
    return bool(get_netrc_auth(url))
