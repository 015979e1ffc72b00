"""The public commit that a package was installed from, if it came from a folder."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rra.base.units import listed
from rra.codebase.filenames import CODE_SUFFIXES
from rra.codebase.git import Repository, git
from rra.codebase.remote import GitSource, public_address

_OF_A_BUILD = ("pyproject.toml", "setup.cfg", "DESCRIPTION", "NAMESPACE", "Makevars")
_REWRITTEN = ("_version.py", "version.py")  # by the tools that take a version from git
_MOST_HOPS = 4


def local_folder(address: str) -> Path | None:
    if address.startswith("file:"):
        return Path(url2pathname(urlsplit(address).path))
    return Path(address) if address.startswith("/") else None


def public_origin(address: str) -> str | None:
    """Through clones of clones, and back through the user's `insteadOf`."""
    for _ in range(_MOST_HOPS):
        if not (folder := local_folder(address)):
            url = public_address(address)
            return url if url.startswith(("http://", "https://")) else None
        if not folder.is_dir():
            return None
        rules = git(folder, "config", "--get-regexp", r"^url\..*\.insteadof$").text
        for copy, original in re.findall(r"(?m)^url\.(.*)\.insteadof (\S+)$", rules):
            if (top := local_folder(copy)) and folder.is_relative_to(top):
                return public_address(original + str(folder).removeprefix(str(top)).lstrip("/"))
        address = git(folder, "config", "--get", "remote.origin.url").text
    return None


def _blob(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _is_among(path: Path, blobs: Iterable[str]) -> bool:
    content = path.read_bytes() if path.is_file() else b"\0"
    return not {_blob(content), _blob(content.replace(b"\r\n", b"\n"))}.isdisjoint(blobs)


@dataclass
class Clone:
    """A package's folder within a git repository."""

    folder: Path
    commit: str

    @classmethod
    def at(cls, folder: Path) -> "Clone | None":
        repository = Repository.at(folder) if folder.is_dir() else None
        commit = repository.find("HEAD") if repository else None
        return cls(folder, commit) if commit else None

    @cached_property
    def source(self) -> GitSource | None:
        url = public_origin(git(self.folder, "config", "--get", "remote.origin.url").text)
        inner = git(self.folder, "rev-parse", "--show-prefix").text.strip("/")
        return GitSource(url, self.commit, inner) if url else None

    @cached_property
    def _blobs(self) -> dict[str, str]:
        blobs = Repository(self.folder).blobs(self.commit).items()
        return {
            path: blob
            for path, (mode, blob) in blobs
            if mode.startswith("100") and path.endswith((*CODE_SUFFIXES, *_OF_A_BUILD))
        }

    def edits(self, installed: Iterable[tuple[str, Path]] = ()) -> str:
        """In words, the code that is not the commit's: here, or as it was installed."""
        changed = [
            str(self.folder / path)
            for path, blob in self._blobs.items()
            if not _is_among(self.folder / path, [blob]) and not self._is_made(path)
        ]
        flags = self.folder / "src/Makevars"  # a `configure` writes it; anyone else has a reason
        is_added = flags.is_file() and "src/Makevars" not in self._blobs
        changed += [str(flags)] if is_added and not (self.folder / "configure").is_file() else []
        for name, file in () if changed else installed:
            same = [blob for path, blob in self._blobs.items() if f"/{path}".endswith(f"/{name}")]
            if same and not _is_among(file, same) and not self._is_made(name):
                changed.append(str(file))
        return listed(changed, 3)

    def _is_made(self, path: str) -> bool:
        """A build writes it again."""
        stem, _, suffix = path.rpartition(".")
        is_cython = suffix in ("c", "cpp", "h") and (self.folder / f"{stem}.pyx").is_file()
        return is_cython or path.rpartition("/")[2] in _REWRITTEN
