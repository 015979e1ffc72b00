"""The indexes that the code names. A stranger chose them, so they are asked with no login."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from rra.base.requirements import name_of
from rra.execution.indexes.pages import File, name_and_version
from rra.execution.indexes.settings import Index

if TYPE_CHECKING:
    from rra.execution.indexes.client import IndexClient

FLAT = "--find-links "  # begins the address of a plain list of files
# Where packages' own makers keep builds of their public releases, and no fork.
_MAKERS = re.compile(
    r"download\.pytorch\.org|data\.pyg\.org|pytorch-geometric\.com|data\.dgl\.ai"
    r"|download\.openmmlab\.com|pypi\.(ngc\.)?nvidia\.com|files\.pythonhosted\.org"
    r"|storage\.googleapis\.com/(jax-releases|libtpu-releases|tensorflow)"
)
_LONG_AGO = "2000-01-01T00:00:00Z"


def has_public_releases(address: str) -> bool:
    return bool(re.match(f"(?:{_MAKERS.pattern})/", address.partition("://")[2] + "/"))


def version_of(file: File) -> str:
    return name_and_version(file["filename"])[1]


class DeclaredIndexes:
    """Each package's files, from the user's indexes and the code's. Raises Unreachable."""

    def __init__(
        self, users: "IndexClient", addresses: Iterable[str], asked: Iterable[str]
    ) -> None:
        self._users = users
        self._asked: dict[str, SpecifierSet] = {}
        for line in asked:
            earlier = self._asked.get(name_of(line), SpecifierSet())
            with suppress(ValueError):
                self._asked[name_of(line)] = earlier & Requirement(line).specifier
        own = {index.url.rstrip("/") for index in users.indexes}
        named = (
            Index(each.removeprefix(FLAT), is_flat=each.startswith(FLAT)) for each in addresses
        )
        self._clients = {
            index.url: users.anonymous(replace(index, is_extra=True))
            for index in named
            if urlsplit(index.url).scheme in ("http", "https") and index.url.rstrip("/") not in own
        }

    def files(self, name: str) -> list[File]:
        """Those from the code's indexes have `declared` set."""
        from rra.execution.indexes.client import Unreachable  # slow to import

        public = self._users.files(name)
        if public and name not in self._asked:
            return public
        builds: list[File] = []
        for url, client in list(self._clients.items()):
            if has_public_releases(url):
                try:
                    builds += client.files(name)
                except Unreachable:  # the same releases are public, in other builds
                    self._clients.pop(url, None)
            elif own := [file for file in client.files(name) if self._fits(name, file)]:
                return [_marked(file, file.get("upload-time") or _LONG_AGO) for file in own]
        if not builds:
            return public
        if not public:
            return [_marked(file, file.get("upload-time") or _LONG_AGO) for file in builds]
        # 2.1.0+cu121 is as old as 2.1.0.
        newest_first = sorted(public, key=lambda f: f.get("upload-time") or "", reverse=True)
        dates = {version_of(file): file.get("upload-time") for file in newest_first}
        known = {file["filename"] for file in public}
        others = (
            (f, version_of(f).partition("+")[0]) for f in builds if f["filename"] not in known
        )
        return public + [
            _marked(file, dates[release]) for file, release in others if release in dates
        ]

    def _fits(self, name: str, file: File) -> bool:
        with suppress(ValueError):
            wanted = self._asked.get(name, SpecifierSet())
            return wanted.contains(version_of(file), prereleases=True)
        return False


def _marked(file: File, time: str | None) -> File:
    return file | {"declared": True, "upload-time": time}
