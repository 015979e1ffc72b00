"""A package's page on an index, in the two forms of the simple API: JSON and HTML."""

import html
import json
import re
from collections.abc import Iterable
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from packaging.utils import canonicalize_name

JSON_PAGE = "application/vnd.pypi.simple.v1+json"

File = dict[str, Any]  # as the JSON form has it, with an absolute `url`


def name_and_version(filename: str) -> tuple[str, str]:
    found = re.match(r"(.+?)-(\d[^-]*?)(?:-.*\.whl|\.tar\.\w+|\.zip|\.tgz)$", filename)
    return (canonicalize_name(found[1]), found[2]) if found else ("", "")


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: list[File] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag != "a" or not given.get("href"):
            return
        url, fragment = urldefrag(given["href"])
        metadata = given.get("data-core-metadata") or given.get("data-dist-info-metadata")
        self.files.append(
            {
                "filename": unquote(urlsplit(url).path.rpartition("/")[2]),
                "url": url,
                "hashes": _hashes(fragment),
                "requires-python": given.get("data-requires-python"),
                "upload-time": given.get("data-upload-time"),
                "yanked": "data-yanked" in given,
                "core-metadata": _hashes(metadata or "") or bool(metadata),
            }
        )


def _hashes(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(sha\d+|md5)=(\w+)$", text))


def parse_page(text: str, address: str, *, is_json: bool) -> list[File]:
    """Raises ValueError, KeyError or TypeError if it is no such page."""
    if is_json:
        files = json.loads(text)["files"]
    else:
        links = _Links()
        links.feed(text)
        files = links.files
    for file in files:
        if "://" not in file["url"]:
            file["url"] = urljoin(address, file["url"])
        file["url"] = file["url"].partition("#")[0]
    return list(files)


def as_json(name: str, files: Iterable[File]) -> bytes:
    listed = [{key: value for key, value in file.items() if value is not None} for file in files]
    return json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": listed}).encode()


def as_html(files: Iterable[File]) -> bytes:
    """For a pip that is too old for JSON."""
    lines = ["<!DOCTYPE html>"]
    for file in files:
        sha256 = file["hashes"].get("sha256")
        attributes = {
            "href": file["url"] + (f"#sha256={sha256}" if sha256 else ""),
            "data-requires-python": file.get("requires-python"),
            "data-yanked": file.get("yanked"),
        }
        said = " ".join(f'{k}="{html.escape(str(v))}"' for k, v in attributes.items() if v)
        lines.append(f"<a {said}>{html.escape(file['filename'])}</a>")
    return "\n".join(lines).encode()
