"""The page, its three questions and the report, on loopback and behind a token."""

import errno
import json
import os
import re
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, unquote

from rra.base.errors import RraError
from rra.base.keys import mask_json, mask_keys
from rra.base.layout import REPORT
from rra.base.shipped import templates
from rra.base.untrusted import UntrustedFolder
from rra.publish.report.page import policy
from rra.publish.watch.access import Access
from rra.publish.watch.feed import Feed
from rra.publish.watch.logs import tails
from rra.publish.watch.outcome import Outcome
from rra.publish.watch.subject import kind_of, trial_in, trials

ADDRESS = "127.0.0.1"
# Any port, since ssh may forward another. A page elsewhere can point its own name here.
_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::[0-9]{1,5})?", re.IGNORECASE | re.ASCII)
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_REPORT = re.compile(rf"/(?:papers/(?P<trial>[^/]+/[^/]+)/)?{re.escape(REPORT)}")
_OWN_PORTS = range(20000, 30000)  # below those that the system hands out
_POLICY = "Content-Security-Policy"
_HEADERS = {
    _POLICY: "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

Query = dict[str, str]


class Server(ThreadingTCPServer):
    """Listens from the moment it is made. Port 0 takes a free one.

    That is the same each time for one folder if it can be, so that an open page finds it again.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, folder: UntrustedFolder, port: int = 0) -> None:
        own = templates() / "watch"
        files = {f"/{path.name}": path for path in own.iterdir() if path.suffix[1:] in _TYPES}
        files |= {"/": own / "index.html", "/base.css": templates() / "pages" / "base.css"}
        self.files = {at: (_TYPES[p.suffix[1:]], p.read_bytes()) for at, p in files.items()}
        self._folder, self._lock = folder, threading.Lock()
        self._outcomes = {"": Outcome(Feed(folder))}
        self.questions: dict[str, Callable[[Outcome, Query], object]] = {
            "/api/events": self._events,
            "/api/log": _log,
            "/api/verdicts": lambda outcome, _: outcome.verdicts(),
        }
        try:
            super().__init__((ADDRESS, port), _Handler)
        except OSError as error:
            why = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise RraError(
                f"Cannot listen on port {port} of {ADDRESS}: {why}.",
                hint="Give another --port, or leave it out for a free one.",
            ) from None
        self.access = Access(folder.root, self.server_address[1])

    def server_bind(self) -> None:
        if not self.server_address[1]:
            own = _OWN_PORTS[zlib.crc32(os.fsencode(self._folder.root)) % len(_OWN_PORTS)]
            self.server_address = ADDRESS, own
            with suppress(OSError):
                return super().server_bind()
            self.server_address = ADDRESS, 0
        return super().server_bind()

    @property
    def url(self) -> str:
        return f"http://{ADDRESS}:{self.server_address[1]}/{self.access.token}/"

    def outcome(self, trial: str) -> Outcome | None:
        with self._lock:
            if trial not in self._outcomes and (folder := trial_in(self._folder, trial)):
                self._outcomes[trial] = Outcome(Feed(folder))
            return self._outcomes.get(trial)

    def report(self, path: str) -> bytes | None:
        """A trial's is where the benchmark's own report links to it."""
        outcome = (found := _REPORT.fullmatch(path)) and self.outcome(found["trial"] or "")
        if not outcome or not outcome.has_report():
            return None
        content = outcome.feed.folder.read(REPORT) or b""
        return mask_keys(content.decode(errors="replace")).encode()

    def _events(self, outcome: Outcome, query: Query) -> object:
        feed = outcome.feed
        kind, after = kind_of(feed.folder), query.get("after", "")
        about: dict[str, object] = {"folder": str(self._folder.root), "kind": kind}
        if kind == "bench" and feed.folder is self._folder:
            about["trials"] = trials(self._folder)
        start = int(after) if re.fullmatch("[0-9]{1,12}", after) else 0
        about |= feed.since(query.get("edition", ""), start)
        return about | {"verdicts": outcome.stamp(), "report": outcome.has_report()}

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a page was closed
            super().handle_error(request, client_address)


def _log(outcome: Outcome, query: Query) -> object:
    place = outcome.feed.logs_of(query.get("run", ""))
    return tails(outcome.feed.folder, *place) if place else []


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30
    default_request_version = "HTTP/1.0"  # so that even a refusal has the headers
    is_admitted = False

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        hosts = self.headers.get_all("Host", [])
        is_local = len(hosts) == 1 and bool(_HOST.fullmatch(hosts[0].strip()))
        token = re.split("[/?]", self.path.removeprefix("/"))[0]
        self.is_admitted = is_local and self.server.access.admits(token)
        if not is_local:
            self.send_error(HTTPStatus.FORBIDDEN, f"Open this page as {ADDRESS} or localhost.")
        elif not self.is_admitted:
            self.send_error(HTTPStatus.FORBIDDEN, "Open the whole address that rra watch printed.")
        elif self.command not in ("GET", "HEAD"):
            self.send_error(HTTPStatus.METHOD_NOT_ALLOWED, "This page only reads.")
        else:
            return True
        return False

    def do_GET(self) -> None:
        server, top = self.server, f"/{self.server.access.token}"
        path, _, rest = self.path.removeprefix(top).partition("?")
        query = dict(parse_qsl(rest))
        if not path:  # the page names its parts relative to the last slash
            self._answer(HTTPStatus.TEMPORARY_REDIRECT, "text/plain", b"", Location=f"{top}/")
        elif path in server.files:
            self._answer(HTTPStatus.OK, *server.files[path])
        elif path in server.questions and (outcome := server.outcome(query.get("trial", ""))):
            answer = json.dumps(server.questions[path](outcome, query), separators=(",", ":"))
            self._answer(HTTPStatus.OK, "application/json", mask_json(answer).encode())
        elif report := server.report(unquote(path)):
            # The folder may be a stranger's, so no script may run but that of rra's own reports.
            rules = {_POLICY: f"{policy()}; frame-ancestors 'none'"}
            self._answer(HTTPStatus.OK, "text/html", report, **rules)
        else:
            self.send_error(HTTPStatus.NOT_FOUND, "There is no such page.")

    do_HEAD = do_GET

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self._answer(code, "text/plain", f"{message or HTTPStatus(code).phrase}\n".encode())

    def _answer(self, status: int, kind: str, body: bytes, **more: str) -> None:
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        access = self.server.access
        own |= {"Rra-Renewal": access.renewal} if self.is_admitted else {"Rra-Salt": access.salt}
        self.send_response_only(status)
        for name, value in (own | _HEADERS | more | {"Allow": "GET, HEAD"}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The page asks every second."""
