"""Find the paper that an entry cites, through the arXiv API."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlencode
from xml.etree import ElementTree

from rra.paper.remote import arxiv_id, arxiv_turn
from rra.records.paper import Reference
from rra.references.entries import has_title, letters, title_of, words
from rra.references.web import Reply, Service

_API = "https://export.arxiv.org/api/query"
_SPACES = {
    "": "http://www.w3.org/2005/Atom",
    "arxiv": "http://arxiv.org/schemas/atom",
    "search": "http://a9.com/-/spec/opensearch/1.1/",
}
PAGE = 25
_MOST_PAGES = 2


@dataclass(frozen=True)
class ArxivEntry:
    id: str  # with its version
    title: str
    abstract: str
    comment: str
    authors: tuple[str, ...]


class RefusedError(Exception):
    """The API answered one question with an error feed."""


class Arxiv:
    def __init__(self) -> None:
        base = os.environ.get("RRA_ARXIV_API_URL", "").rstrip("/") or _API
        self._service = Service("The arXiv API", base, arxiv_turn, _limit, {})

    def resolve(self, reference: Reference) -> ArxivEntry | None:
        """By its id, else by its title. A paper that is only like it is not taken."""
        title = title_of(reference)
        if identifier := arxiv_id(reference.arxiv or ""):
            try:
                for entry in self._entries({"id_list": identifier}):
                    if not title or _may_be(entry, reference):
                        return entry
            except RefusedError:
                if not title:
                    raise
        # Without punctuation: the search takes a hyphen for NOT, and a colon for a field.
        if not (phrase := " ".join(words(title or ""))[:300]):
            return None
        for page in range(_MOST_PAGES):
            query = {"search_query": f'ti:"{phrase}"', "start": page * PAGE, "max_results": PAGE}
            entries = self._entries(query)
            found = next((each for each in entries if _is(each, reference)), None)
            if found or len(entries) < PAGE:
                return found
        return None

    def _entries(self, query: dict[str, object]) -> list[ArxivEntry]:
        return self._service.remembered(query, list[ArxivEntry], lambda: self._ask(query))

    def _ask(self, query: dict[str, object]) -> list[ArxivEntry]:
        reply = self._service.get(f"{self._service.base}?{urlencode(query)}")
        feed = _feed(reply.body)
        if feed is None or reply.status not in (200, 400):
            raise self._service.failure(f"gave no feed (HTTP {reply.status})")
        entries = []
        for each in feed.iterfind("entry", _SPACES):
            address = _text(each, "id")
            if "/api/errors" in address:
                raise RefusedError(_text(each, "summary")[:200])
            if identifier := arxiv_id(address):  # an id that does not exist may get an empty entry
                authors = tuple(_text(one, "name") for one in each.iterfind("author", _SPACES))
                texts = (_text(each, name) for name in ("title", "summary", "arxiv:comment"))
                title, abstract, comment = texts
                entries.append(ArxivEntry(identifier, title, abstract, comment, authors))
        total, start = _text(feed, "search:totalResults"), query.get("start")
        if not entries and isinstance(start, int) and total.isdecimal() and int(total) > start:
            raise self._service.failure("gave an empty page of a search that has results")
        return entries


def _limit(reply: Reply) -> tuple[bool, float]:
    is_refused = reply.status in (429, 503) or reply.body.strip() == b"Rate exceeded."
    return is_refused, (reply.retry_after or 0) if is_refused else 0


def _feed(body: bytes) -> ElementTree.Element | None:
    if b"<!DOCTYPE" in body[:2000]:  # a feed has none, and so no entities to expand
        return None
    try:
        feed = ElementTree.fromstring(body)
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    return feed if feed.tag == f"{{{_SPACES['']}}}feed" else None


def _text(element: ElementTree.Element, name: str) -> str:
    return " ".join(element.findtext(name, "", _SPACES).split())


def _shares_author(entry: ArxivEntry, reference: Reference) -> bool:
    cited = set(words(reference.text)) - set(words(entry.title))
    return any(surname in cited for each in entry.authors for surname in words(each)[-1:])


def _is(entry: ArxivEntry, reference: Reference) -> bool:
    """Two papers can have one title, so an author must be shared where the entry names any."""
    is_unsigned = letters(reference.text).startswith(letters(entry.title))
    return has_title(reference, entry.title) and (is_unsigned or _shares_author(entry, reference))


def _may_be(entry: ArxivEntry, reference: Reference) -> bool:
    """A paper may be renamed between versions, but an id may also be mistyped."""
    own = {word for word in words(re.sub(r"\$.*?\$", "", entry.title)) if len(word) > 3}
    shared = len(own & set(words(reference.text))) / max(len(own), 1)
    enough = 0.25 if _shares_author(entry, reference) else 0.8
    return has_title(reference, entry.title) or shared >= enough
