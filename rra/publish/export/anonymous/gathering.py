"""The authors' identity, from all that a build states: flags, git, the code's files, the paper."""

import getpass
import os
import posixpath
import re
import socket
from collections.abc import Sequence
from contextlib import suppress

from rra.auditor.stored_build import StoredBuild
from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.layout import PAPER_SOURCE
from rra.paper.source import find_source
from rra.publish.export.anonymous.identity import GIVEN, HOME, Identity
from rra.publish.export.anonymous.readers import Readers
from rra.publish.export.credits import CITATION, ZENODO, Author
from rra.records.history import HISTORY, History
from rra.records.paper import Paper
from rra.references.licences import LICENCE_FILE

_LARGEST = 2**22
_VENDORED = re.compile(r"(?i)(?:^|/)(?:third[_-]?party|3rd[_-]?party|_?vendor(?:ed)?|node_modules)")


def foreign_parts(stored: StoredBuild) -> tuple[str, ...]:
    """The starts of paths that are third parties': by name, or by a licence below the top one."""
    paths = list(stored.manifest.code)
    licences = sorted(
        (path for path in paths if LICENCE_FILE.fullmatch(posixpath.basename(path))),
        key=lambda path: (path.count("/"), len(path)),
    )
    named = {path[: found.end()] for path in paths if (found := _VENDORED.search(path))}
    is_whole = not any("/" not in path and path.endswith((".py", ".R", ".sh")) for path in paths)
    others = licences[1:] if is_whole or "/" not in "".join(licences[:1]) else licences
    folders = {f"{posixpath.dirname(path)}/" for path in others if "/" in path}
    notices = {path for path in licences if re.search("(?i)third|3rd", path)}
    return tuple({*named, *folders, *notices})


def gather(stored: StoredBuild, authors: Sequence[Author], foreign: tuple[str, ...]) -> Identity:
    identity, manifest = Identity(), stored.manifest
    for author in authors:
        identity.add_names(author.name, GIVEN)
        identity.add_addresses(f"{author.email} {author.orcid}", GIVEN)
    _from_git(stored, identity)
    titles = (manifest.plan.title, manifest.paper and manifest.paper.title)
    readers = Readers(identity, [title for title in titles if title], manifest.code)
    _from_paper(stored, readers)
    beside = [
        CITATION,
        ZENODO,
        *filter(LICENCE_FILE.fullmatch, os.listdir(stored.root / stored.top)),
    ]
    own = (f"src/{path}" for path in manifest.code if not path.startswith(foreign))
    # A README's BibTeX is the paper's if it has a known author, so it comes last.
    for path in sorted((*beside, *own), key=lambda path: "readme" in path.lower()):
        read = readers.reader(path.removeprefix("src/"))
        if read and (content := stored.read(stored.top + path, _LARGEST)):
            read(decode(content), path)
    for later in manifest.reproductions:
        identity.add_names(later.by or "", "a later reproduction")
    with suppress(OSError, KeyError):
        identity.add_user(getpass.getuser(), "this machine")
    for user in re.findall(rf"{HOME}([\w.-]*\w)", f"{stored.root} {os.path.expanduser('~')}"):
        identity.add_user(user, "this machine")
    if (host := socket.gethostname()) != "localhost":
        identity.hosts.setdefault(host, "this machine")
    return identity


def history_of(stored: StoredBuild) -> History | None:
    with suppress(ValueError):
        return History.model_validate_json(stored.read(f"record/{HISTORY}") or b"")
    return None


def _from_git(stored: StoredBuild, identity: Identity) -> None:
    source, history = stored.manifest.source, history_of(stored) or History()
    for name, address in history.people:
        identity.add_name(name, "git")
        identity.add_addresses(address, "git")
    for remote in filter(None, (source.url, *history.remotes)):
        identity.add_remote(remote, "git")
    variants = (
        path for path in stored.manifest.files if re.match(r"variants/.*/commit\.txt", path)
    )
    others = (decode(stored.read(stored.top + path) or b"").strip() for path in variants)
    identity.commits |= {*filter(None, (source.commit, *history.commits, *others))}


def _from_paper(stored: StoredBuild, readers: Readers) -> None:
    """The record has a PDF's first page. Of other papers, the build has only the path."""
    with suppress(ValueError):
        paper = Paper.model_validate_json(stored.read("record/paper.json") or b"")
        if paper.name.startswith("arXiv:"):
            readers.identity.add_url(f"arxiv.org/{paper.name.removeprefix('arXiv:')}", "the paper")
        if paper.kind == "pdf" and paper.sections and not paper.sections[0].title:
            readers.first_page(
                "\n".join(p.text for p in paper.sections[0].passages[:8]), paper.name
            )
    with suppress(RraError, OSError, ValueError):
        if given := stored.read(f".work/{PAPER_SOURCE}"):
            found = find_source(os.fsdecode(given), None)
            text = "" if found.kind == "pdf" else decode(found.data())
            if found.kind == "latex":
                names = re.findall(r"\\(?:input|include)\{([^}]+?)(?:\.tex)?\}", text)
                parts = (found.files.read(f"{name}.tex") or "" for name in names)
                readers.latex("\n".join([text, *parts]), found.name)
            else:
                readers.source(text, found.name)
