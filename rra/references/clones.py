"""Clone a cited work's repository into the cache, and take its essential files."""

import tempfile
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import digest
from rra.base.layout import user_cache
from rra.base.rate_limit import turn
from rra.base.tree import walk
from rra.codebase.git import Repository, git
from rra.codebase.revision import Revision
from rra.references.essentials import Code, essential_files, has_code, is_candidate
from rra.references.github import Listing
from rra.references.licences import licence_of
from rra.references.web import OutageError

# None of the user's credentials, no protocol that runs a command, and no waiting on a stall.
_SETTINGS = (
    "credential.helper=",
    "protocol.ext.allow=never",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=20",
)
_LIMIT = 300  # seconds


def cloned(listing: Listing, title: str) -> Code | None:
    """None if it holds no source file. Nothing is checked out, so none of its filters runs."""
    repository = _clone(listing.clone_url)
    if not (commit := repository.find("HEAD")):
        return None
    with tempfile.TemporaryDirectory(prefix="rra-lineage-") as folder:
        top = Path(folder, "code")
        try:
            repository.export(commit, top, is_candidate)
        except RraError:
            raise OutageError("its clone could not be read") from None
        code = Revision(top, dict.fromkeys(walk(top), ""))
        if not has_code(code):
            return None
        texts = essential_files(code, f"{title} {listing.full_name.partition('/')[2]}")
        return Code(listing.html_url, commit, listing.spdx or licence_of(code), texts)


def _clone(url: str) -> Repository:
    target = user_cache() / "lineage" / "clones" / digest(url)[:32]
    target.parent.mkdir(parents=True, exist_ok=True)
    with turn(f"clone {url}"), tempfile.TemporaryDirectory(dir=target.parent) as folder:
        if not target.is_dir():
            settings = (word for each in _SETTINGS for word in ("-c", each))
            options = ("--quiet", "--bare", "--depth=1", "--no-local", "--no-tags")
            arguments = (*settings, "clone", *options, "--", url, "clone")
            if not git(Path(folder), *arguments, alone=True, limit=_LIMIT).ok:
                raise OutageError("git could not clone its repository")
            Path(folder, "clone").rename(target)
    return Repository(target)
