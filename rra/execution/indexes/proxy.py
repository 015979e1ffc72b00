"""The one index that set-up jobs see, on loopback, for as long as a command lasts.

A package's build script is untrusted code. So it gets no password, and cannot write the cache
that builds share: only this server does, and it checks each file's hash whenever it hands it out.
"""

import hashlib
import os
import re
import secrets
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

from packaging.utils import canonicalize_name

from rra.base import http
from rra.base.files import replacing, sha256_bytes, sha256_file
from rra.base.layout import user_cache
from rra.execution.indexes.client import IndexClient, Unreachable, local_file, with_retries
from rra.execution.indexes.pages import JSON_PAGE, File, as_html, as_json
from rra.execution.indexes.settings import Index, conda_channel, index_at, read_settings
from rra.execution.interpreter import own_libraries
from rra.execution.libraries import search_path
from rra.execution.process import capture

_TIMEOUT = 30  # seconds without an answer, as uv's own
_CONDA_DOWNLOADS = 8  # at once. The installer asks for all its packages together
_PASSED_BACK = ("Content-Length", "Content-Range", "Accept-Ranges")
_UNCHANGING = {"Cache-Control": "max-age=86400, immutable"}


class _Damaged(Exception):
    """A download does not have the hash that its index gives."""


class IndexProxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, client: IndexClient, store: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.client, self.store = client, store
        self.token = secrets.token_hex(16)  # other users of the machine can reach the port
        self.address = f"http://127.0.0.1:{self.server_port}/{self.token}"
        self.offered: dict[str, File] = {}  # nothing else is ever fetched with a login
        self.failures: dict[str, str] = {}  # by path, those that no later try has fixed
        self.is_dated = False
        self.files_of: Callable[[str], list[File]] = client.files  # for the job at hand
        self.anonymous = client.anonymous()
        self._downloads = threading.Semaphore(_CONDA_DOWNLOADS)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.client.session.close()
        self.anonymous.session.close()

    @property
    def for_images(self) -> str:
        """The index for a Docker build. An argument stays in the image, and a new one rebuilds it.

        So it is ours only where the user's indexes need a login, or are more than one.
        """
        first, *others = self.client.indexes or [Index("", is_flat=True)]
        is_open = not (first.login or http.has_netrc_login(first.url))
        is_simple = first.url.startswith("http") and not first.is_flat and not others
        return first.url if is_open and is_simple else f"{self.address}/simple"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client hangs up when it has what it needs, and reports any other fault itself."""

    def page(self, name: str) -> list[File]:
        files = self.files_of(name)
        # A folder of wheels beside a real index must not make that look as if it had no dates.
        dated = [file for file in files if file.get("upload-time")] if self.is_dated else []
        listed = []
        for file in dated or files:
            key = sha256_bytes(f"{file.get('declared', '')}{file['url']}".encode())[:24]
            self.offered[key] = file
            listed.append(file | {"url": f"{self.address}/files/{key}/{quote(file['filename'])}"})
        return listed

    def kept(self, sha256: str) -> Path | None:
        """Where a file with this hash is kept, or would be."""
        return self.store / sha256 if re.fullmatch("[0-9a-f]{64}", sha256) else None

    def download(self, url: str, kept: Path, index: Index) -> None:
        """Keep the whole file before any of it is passed on, so that a failure can be retried."""
        try:
            with (
                self._downloads,
                self.client.request(url, {}, known=index) as response,
                replacing(kept) as unfinished,
            ):
                with unfinished.open("wb") as file:
                    file.writelines(http.blocks(response))
                if sha256_file(unfinished) != kept.name:
                    raise _Damaged
        except _Damaged:
            pass  # it is then passed on as it comes, and the installer names the fault
        except (http.CutShort, TimeoutError):
            raise Unreachable(url, "cut a download short") from None


def open_proxy(uv: Path) -> IndexProxy:
    settings, default = read_settings(), ""
    if not all(index.url for index in settings.indexes):
        asking = ["--no-config", "--no-cache", "pip", "compile", "-", "--emit-index-url"]
        env = {"NO_COLOR": "1", **search_path(*own_libraries().folders)}
        said = capture([str(uv), *asking, "--python", sys.executable], env=env)
        default = "".join(re.findall(r"^--index-url (\S+)", said.text, re.MULTILINE))
    given = os.environ.get("UV_HTTP_TIMEOUT", "")
    timeout = int(given) if given.isdecimal() else _TIMEOUT
    client = IndexClient(settings, default, user_cache() / "index-pages", timeout)
    return IndexProxy(client, user_cache() / "downloads")


class _Handler(BaseHTTPRequestHandler):
    server: IndexProxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        token, *route = self.path.strip("/").split("/")
        try:
            self._route(route if secrets.compare_digest(token, self.server.token) else [])
        except Unreachable as error:
            if self.command == "GET" and "Range" not in self.headers:  # those two are only tries
                self.server.failures[self.path] = str(error)
            self._answer(error.status)

    do_HEAD = do_GET

    def _route(self, route: list[str]) -> None:
        self.server.failures.pop(self.path, None)
        match route:
            case ["simple", name] if re.fullmatch(r"[A-Za-z0-9][\w.-]*", name):
                self._send_page(canonicalize_name(name))
            case ["files", key, filename] if file := self.server.offered.get(key):
                suffix = ".metadata" if filename.endswith(".metadata") else ""
                hashes = file.get("core-metadata") if suffix else file["hashes"]
                sha256 = hashes.get("sha256", "") if isinstance(hashes, dict) else ""
                client = self.server.anonymous if file.get("declared") else self.server.client
                self._send_file(file["url"] + suffix, sha256, client)
            case ["conda", sha256, folder, filename]:
                self._send_conda_package(f"{unquote(folder)}/{filename}", sha256)
            case _:
                self._answer(404)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        self.close_connection |= "Content-Length" not in headers
        for name, value in headers.items():
            self.send_header(name, value)
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()

    def _answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self._begin(status, {"Content-Length": str(len(body)), "Cache-Control": "no-store"} | named)
        if self.command == "GET":
            self.wfile.write(body)

    def _send_page(self, name: str) -> None:
        if not (files := self.server.page(name)):
            self._answer(404)
        elif JSON_PAGE in self.headers.get("Accept", ""):
            self._answer(200, as_json(name, files), Content_Type=JSON_PAGE)
        else:
            self._answer(200, as_html(files), Content_Type="text/html")

    def _send_conda_package(self, url: str, sha256: str) -> None:
        """An untrusted lock can name any address, and the job may fetch that for itself."""
        from rattler import Channel

        channel = index_at(Channel(conda_channel()).base_url)
        name = r"\w[\w-]*/\w[\w.+!%-]*\.(conda|tar\.bz2)"
        if not re.fullmatch(re.escape(channel.url) + name, url):
            self._answer(302, Location=url)
            return
        kept = self.server.kept(sha256)
        if kept and not kept.is_file() and not local_file(url) and _can_keep(kept.parent):
            with_retries(lambda: self.server.download(url, kept, channel))
        self._send_file(url, sha256, self.server.client, channel)

    def _send_file(
        self, url: str, sha256: str, client: IndexClient, index: Index | None = None
    ) -> None:
        kept = self.server.kept(sha256)
        is_kept = kept and kept.is_file() and sha256_file(kept) == sha256
        if not (path := kept if is_kept else local_file(url)):
            self._relay(url, kept, client, index)
        elif not path.is_file():
            self._answer(404)
        else:
            self._send_local(path)

    def _send_local(self, path: Path) -> None:
        """Once one file comes without ranges, uv downloads every wheel to read its metadata."""
        size = path.stat().st_size
        start, end, headers = 0, size, {"Accept-Ranges": "bytes"} | _UNCHANGING
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if asked and int(asked[1]) <= min(int(asked[2]), size - 1):
            start, end = int(asked[1]), min(int(asked[2]) + 1, size)
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        status = 206 if "Content-Range" in headers else 200
        self._begin(status, headers | {"Content-Length": str(end - start)})
        if self.command == "GET" and size:
            with path.open("rb") as file:
                self.connection.sendfile(file, start, end - start)

    def _relay(self, url: str, kept: Path | None, client: IndexClient, index: Index | None) -> None:
        asked = {"Range": self.headers["Range"]} if "Range" in self.headers else {}
        with client.request(url, asked, self.command, index) as response:
            told = {k: response.headers[k] for k in _PASSED_BACK if k in response.headers}
            self._begin(response.status_code, told | _UNCHANGING)
            if self.command == "HEAD":
                return
            try:
                if kept and response.status_code == 200 and _can_keep(kept.parent):
                    with replacing(kept) as unfinished, unfinished.open("wb") as file:
                        if self._pass_on(response, file) != kept.name:
                            raise _Damaged
                else:
                    self._pass_on(response, None)
            except _Damaged:
                pass  # the job's own tool checks the hash too, and says so
            except (http.CutShort, TimeoutError):
                self.server.failures[self.path] = str(Unreachable(url, "cut a download short"))
                self.close_connection = True

    def _pass_on(self, response: http.Response, copy: BinaryIO | None) -> str:
        total = hashlib.sha256()
        for block in http.blocks(response):
            if copy:
                total.update(block)
                copy.write(block)
            self.wfile.write(block)
        return total.hexdigest()


def _can_keep(store: Path) -> bool:
    with suppress(OSError):
        store.mkdir(parents=True, exist_ok=True)
    return os.access(store, os.W_OK)
