"""Fetch the submodules that a clone left empty, at the commits that the code records."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rra.base.errors import RraError
from rra.codebase.git import SUBMODULE, Repository, git
from rra.codebase.remote import GitSource, fetch, public_address
from rra.codebase.selection import Selection

_MOST = 200  # with nested ones


@dataclass
class Submodules:
    store: Path  # for the repositories
    staging: Path  # for their files
    sources: dict[str, str] = field(default_factory=dict)  # by path, like the next two
    parts: dict[str, Selection] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # with the reason

    def take(
        self,
        repository: Repository,
        commit: str,
        url: str | None,
        is_wanted: Callable[[str], bool] = lambda _: True,
        prefix: str = "",
    ) -> None:
        links = {p: c for p, (mode, c) in repository.blobs(commit).items() if mode == "160000"}
        addresses = _addresses(repository, commit) if links else {}
        for inner in filter(is_wanted, links):
            path = prefix + inner
            self.absent[path] = SUBMODULE
            if inner not in addresses or len(self.sources) >= _MOST:
                continue
            source = GitSource(_absolute(addresses[inner], url), links[inner])
            is_public = source.url.startswith("http")
            # A path of the authors' machine is not published.
            self.sources[path] = str(source if is_public else GitSource(source.name, source.ref))
            try:
                module, _ = fetch(source, self.store)
            except RraError as error:
                why = error.message.rstrip(".") if is_public else "it has no public address"
                self.absent[path] += f" that could not be fetched ({why})"
                continue
            folder = self.staging / str(len(self.parts))
            lacking = module.export(source.ref, folder)
            self.parts[path] = Selection(folder)
            del self.absent[path]
            self.absent |= {f"{path}/{p}": why for p, why in lacking.items() if why != SUBMODULE}
            self.take(module, source.ref, source.url, prefix=f"{path}/")


def is_empty(folder: Path) -> bool:
    return not os.path.lexists(folder) or (folder.is_dir() and not os.listdir(folder))


def _addresses(repository: Repository, commit: str) -> dict[str, str]:
    """By path. .gitmodules lies at the top, and the code may be a folder below."""
    options = ("--no-includes", "-z", "--list", "--blob", f"{commit}:.gitmodules")
    listed = os.fsdecode(git(repository.folder, "config", *options).output)
    settings = dict(row.partition("\n")[::2] for row in listed.split("\0"))
    below = git(repository.folder, "rev-parse", "--show-prefix").text
    return {
        path.removeprefix(below): settings[name]
        for key, path in settings.items()
        if key.endswith(".path") and (name := key.removesuffix("path") + "url") in settings
    }


def _absolute(address: str, parent: str | None) -> str:
    if not (parent and address.startswith(("./", "../"))):
        return public_address(address)
    scheme, _, rest = public_address(parent).partition("://")
    return f"{scheme}://{posixpath.normpath(f'{rest}/{address}')}"
