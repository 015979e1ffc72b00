"""Get one cited work from arXiv and GitHub: as much of it as is available."""

import re
from collections.abc import Iterator

from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.units import show_size
from rra.paper.packed import Packed
from rra.paper.reader import read_paper
from rra.paper.remote import UnreachableError, arxiv_source
from rra.records.lineage import CitedWork
from rra.records.paper import Paper
from rra.references.arxiv import Arxiv, ArxivEntry, RefusedError
from rra.references.clones import cloned
from rra.references.entries import title_of
from rra.references.essentials import Code
from rra.references.github import GitHub, Listing
from rra.references.links import hidden_links, linked
from rra.references.ranking import Ranked
from rra.references.shelf import Lookup, Material, Shelf
from rra.references.summary import shortened, summary_of
from rra.references.web import OutageError

_MOST_LINKS = 3
_LARGEST_REPOSITORY = 2**30


class _AbsentError(Exception):
    """A part of a work does not exist, and trying again would not change that."""


class Fetcher:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._arxiv, self._github = shelf, Arxiv(), GitHub()
        self._has_eprints = True

    def fetch(self, ranked: Ranked) -> Lookup:
        """What it gets is put on the shelf. A failing service gives a note."""
        key = ranked.reference.key
        name = f"“{shortened(title_of(ranked.reference) or ranked.reference.text or key, 120)}”"
        try:
            entry = self._arxiv.resolve(ranked.reference)
        except RefusedError as error:
            return Lookup(key=key, notes=(f"arXiv refused the search for {name}: {error}.",))
        except (OutageError, OSError) as error:
            return Lookup(key=key, notes=(f"{name} was left out: {_why(error)}.",), outage=True)
        if not entry:
            return Lookup(key=key, notes=(f"{name} was not found on arXiv.",))
        paper, code, why = None, None, ranked.why
        lacking: dict[str, Exception] = {}
        try:
            paper = self._paper(entry)
        except (_AbsentError, OutageError) as error:
            lacking[f"Only the abstract of {name} is kept"] = error
        try:
            listing, is_linked = self._listing(entry, paper)
            code = self._code(listing, entry)
            why += "" if is_linked else " Its paper links no code; this was found by a search."
        except (_AbsentError, OutageError, OSError) as error:
            lacking[f"{name} is kept without code"] = error
        work = CitedWork(
            key=key,
            title=entry.title,
            why=why,
            arxiv=entry.id,
            summary=summary_of(paper, entry.abstract),
            repository=code.name if code else None,
            commit=code.commit if code else None,
            licence=code.licence if code else None,
            files=tuple(code.texts) if code else (),
        )
        self._shelf.keep(Material(work, paper, code.texts if code else {}))
        return Lookup(
            key=key,
            work=work,
            notes=tuple(f"{what}: {_why(error)}." for what, error in lacking.items()),
            outage=not all(isinstance(error, _AbsentError) for error in lacking.values()),
        )

    def _paper(self, entry: ArxivEntry) -> Paper:
        try:
            if self._has_eprints:
                return read_paper(f"arXiv:{entry.id}")
        except UnreachableError:
            self._has_eprints = False
        except RraError:
            raise _AbsentError("arXiv has no text of it that can be read") from None
        raise OutageError("arXiv did not send the paper")

    def _listing(self, entry: ArxivEntry, paper: Paper | None) -> tuple[Listing, bool]:
        """The repository, and whether the paper itself links it."""
        body = (
            [*(each.text for _, each in paper.passages()), *_hidden(entry, paper)] if paper else []
        )
        names = linked(entry.title, [entry.abstract, entry.comment], body)[:_MOST_LINKS]
        for name in names:
            if listing := self._github.repository(name):
                return listing, True
        if listing := self._github.search(entry):
            return listing, False
        if names:
            raise _AbsentError(f"the repository that it links, {names[0]}, is gone or not public")
        raise _AbsentError("it links no GitHub repository, and a search found none of its authors")

    def _code(self, listing: Listing, entry: ArxivEntry) -> Code:
        name, size = listing.full_name, listing.size * 1024
        is_public = re.fullmatch(r"https?://[\w./:~+-]+", listing.html_url)
        if not is_public or not self._github.may_clone(listing.clone_url):
            raise _AbsentError(f"the address that GitHub gave for {name} is not one to clone from")
        if size > _LARGEST_REPOSITORY:
            raise _AbsentError(
                f"{name} has {show_size(size)}; clone it, and give it as --reference"
            )
        if not (code := cloned(listing, entry.title)):
            raise _AbsentError(f"{name} holds no source files")
        return code


def _hidden(entry: ArxivEntry, paper: Paper) -> Iterator[str]:
    """The source is in the cache by now."""
    try:
        source = arxiv_source(entry.id) if paper.kind == "latex" else None
        packed = Packed(source, entry.id) if source else None
    except RraError:
        return
    if packed:
        for name in (each for each in packed.names if each.endswith(".tex")):
            yield from hidden_links(decode(packed.data(name)))


def _why(error: Exception) -> str:
    """An OSError's own text has a path of this machine."""
    if isinstance(error, OSError):
        return f"the cache could not be used ({error.strerror})"
    return re.sub("^The ", "the ", str(error))
