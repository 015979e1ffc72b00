"""Ask the user's indexes, with the user's logins, what files a package has."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rra.base import http
from rra.base.files import digest, read_text, write_file
from rra.execution.indexes.pages import JSON_PAGE, File, name_and_version, parse_page
from rra.execution.indexes.settings import Index, IndexSettings
from rra.execution.network import without_password

_Result = TypeVar("_Result")
_RETRIES = 3  # as uv's own


class Unreachable(Exception):
    def __init__(self, url: str, why: str, status: int = 502) -> None:
        parts = urlsplit(without_password(url))  # a path can hold a token
        super().__init__(f"{parts.scheme}://{parts.netloc} {why}")
        self.status = status


def with_retries(fetch: Callable[[], _Result]) -> _Result:
    """For requests that uv does not make, and so does not repeat. A body can fail too."""
    given = os.environ.get("UV_HTTP_RETRIES", "")
    for attempt in range(int(given) if given.isdecimal() else _RETRIES):
        try:
            return fetch()
        except Unreachable as error:
            if error.status < 500 and error.status not in (408, 429):
                raise
        time.sleep(2**attempt)
    return fetch()


def local_file(url: str) -> Path | None:
    return Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None


class IndexClient:
    """Its methods raise Unreachable. Pages are kept in `cache` for as long as the index allows."""

    def __init__(self, settings: IndexSettings, default: str, cache: Path, timeout: float) -> None:
        self._settings, self._cache, self._timeout = settings, cache, timeout
        self.indexes = [replace(each, url=each.url or default) for each in settings.indexes]
        self.session = http.Client(netrc=True)
        self.session.cert = settings.client_certificate
        self._pages: dict[str, list[File]] = {}

    def anonymous(self, *indexes: Index) -> "IndexClient":
        """For other indexes, without the user's logins or the pages that they opened."""
        settings = replace(self._settings, indexes=indexes, client_certificate=None)
        other = IndexClient(settings, "", self._cache / "anonymous", self._timeout)
        other.session = http.Client()
        return other

    def request(
        self, url: str, headers: dict[str, str], method: str = "GET", known: Index | None = None
    ) -> http.Response:
        """A login goes only to the server of its own index. The caller closes the response."""
        if self._settings.offline:
            raise Unreachable(url, "is needed, and uv's settings say offline")
        parts = urlsplit(url)
        same = [i for i in (known, *self.indexes) if i and urlsplit(i.url)[:2] == parts[:2]]
        same.sort(key=lambda index: not url.startswith(index.url))
        is_insecure = {parts.netloc, parts.hostname} & set(self._settings.insecure_hosts)
        try:
            response = self.session.request(
                method,
                url,
                headers=headers,
                auth=next((index.login for index in same if index.login), None),
                verify=False if is_insecure else self._settings.certificates or True,
                timeout=self._timeout,
            )
        except OSError as error:
            raise Unreachable(url, f"cannot be reached ({type(error).__name__})") from None
        if (status := response.status_code) >= 400:
            response.close()
            login = ": check your login for it" if status in (401, 403) else ""
            raise Unreachable(url, f"answers HTTP {status}{login}", status)
        return response

    def files(self, name: str) -> list[File]:
        """One list for all the indexes. Of two files with one name, the one with a date is kept."""
        found: dict[str, File] = {}
        is_settled = False
        for index in self.indexes:
            if index.is_flat:
                files = [
                    f for f in self._page(index.url) if name_and_version(f["filename"])[0] == name
                ]
            elif is_settled:
                continue
            else:
                files = self._page(f"{index.url.rstrip('/')}/{name}/", is_extra=index.is_extra)
                is_settled = bool(files) and not self._settings.merges
            for file in files:
                other = found.get(file["filename"])
                if not other or (file.get("upload-time") and not other.get("upload-time")):
                    found[file["filename"]] = file
        return list(found.values())

    def _page(self, url: str, *, is_extra: bool = False) -> list[File]:
        if url not in self._pages:
            try:
                path = local_file(url)
                self._pages[url] = _local_page(path) if path else self._remote_page(url)
            except Unreachable as error:
                # An index that is a storage bucket, as PyTorch's is, says 403 for what it lacks.
                if error.status != 404 and not (error.status == 403 and is_extra):
                    raise
                self._pages[url] = []
        return self._pages[url]

    def _remote_page(self, url: str) -> list[File]:
        kept = self._cache / digest(url)
        with suppress(OSError, ValueError, KeyError):
            saved = json.loads(kept.read_bytes())
            if self._settings.offline or time.time() < saved["until"]:
                return list(saved["files"])
        asked = {"Accept": f"{JSON_PAGE}, text/html;q=0.1", "Accept-Encoding": "gzip"}
        with self.request(url, asked) as response:
            try:
                is_json = "json" in response.headers.get("Content-Type", "")
                files = parse_page(response.content.decode(), response.url, is_json=is_json)
            except (OSError, ValueError, KeyError, TypeError):
                raise Unreachable(url, "gives a page that is cut short, or is no index") from None
        # Only a page on this machine may name files on this machine.
        files = [file for file in files if file["url"].startswith(("http:", "https:"))]
        age = re.search(r"max-age=(\d+)", response.headers.get("Cache-Control", ""))
        with suppress(OSError):
            until = time.time() + (int(age[1]) if age else 0)
            write_file(kept, json.dumps({"until": until, "files": files}))
        return files


def _local_page(path: Path) -> list[File]:
    page = path / "index.html" if path.is_dir() else path
    if page.is_file():
        return parse_page(read_text(page), page.as_uri(), is_json=False)
    files = sorted(path.iterdir()) if path.is_dir() else []
    return [{"filename": each.name, "url": each.as_uri(), "hashes": {}} for each in files]
