"""Authors, licence and DOI: from the command line, else from files that state them, else open."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import yaml
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from rra.artifact.rendering import one_line
from rra.base.errors import RraError
from rra.base.files import decode
from rra.publish.export.output import OPEN, Open

CITATION, ZENODO = "CITATION.cff", ".zenodo.json"

NO_AUTHORS = Open(what="the authors", how="Give --author 'Family, Given' for each.")
NO_DOI = Open(what="the archive's DOI", how="Reserve one where you deposit it, and give --doi.")

_DOI = re.compile(
    r"(?i)(?:doi: ?|https?://(?:dx\.)?doi\.org/)?(10\.\d{4,9}/[\w:/;.()\[\]-]+)", re.A
)
_ORCID = r"(?:(?:https?://)?orcid\.org/)?(\d{4}-\d{4}-\d{4}-\d{3}[\dX])"
_EMAIL = r"[^\s<>@]+@[^\s<>@]+\.[^\s<>@]{2,}"


@dataclass(frozen=True)
class Author:
    """Without given names it may be an organisation. No name is split by guessing."""

    family: str
    given: str = ""
    affiliation: str = ""
    orcid: str = ""
    email: str = ""

    @property
    def name(self) -> str:
        return f"{self.given} {self.family}".strip()


@dataclass(frozen=True)
class Stated:
    """What one source says of a work."""

    title: str = ""
    authors: tuple[Author, ...] = ()
    licences: tuple[str, ...] = ()  # SPDX ids, of which a user may choose any
    doi: str = ""
    url: str = ""

    def filled_from(self, other: "Stated") -> "Stated":
        return replace(other, **{name: value for name, value in vars(self).items() if value})


@dataclass(frozen=True)
class Credits:
    own: Stated  # the artifact's
    code: Stated  # the raw code's, whose DOI and address are not the artifact's
    paper: Stated
    licences: tuple[str, ...]
    no_licence: Open  # what to say without any
    notes: tuple[str, ...]

    @property
    def authors(self) -> tuple[Author, ...]:
        return self.own.authors or self.code.authors

    @property
    def open(self) -> tuple[Open, ...]:
        known = {NO_AUTHORS: self.authors, self.no_licence: self.licences, NO_DOI: self.own.doi}
        return tuple(item for item, value in known.items() if not value)


def given(authors: Sequence[str], doi: str | None, licence: str | None) -> Stated:
    if doi is not None and not _doi(doi):
        raise RraError(f"--doi {doi!r} is not a DOI.", hint="Write it like 10.5281/zenodo.1234.")
    if licence is not None and not spdx_ids(licence):
        raise RraError(
            f"--license {licence!r} is not an SPDX identifier.",
            hint="Write it like MIT, GPL-3.0-only or 'MIT OR Apache-2.0'.",
        )
    return Stated(
        authors=tuple(dict.fromkeys(map(_given_author, authors))),
        doi=_doi(doi),
        licences=spdx_ids(licence),
    )


def _given_author(text: str) -> Author:
    found = re.fullmatch(rf"([^<>]+?)(?: ?<({_EMAIL})>)?(?: {_ORCID})?", one_line(text))
    author = _named(found[1]) if found else None
    if not (found and author):
        raise RraError(
            f"--author {text!r} cannot be read.",
            hint="Write 'Family, Given', then optionally <address> and an ORCID.",
        )
    return replace(author, email=found[2] or "", orcid=found[3] or "")


def gather(
    flags: Stated,
    read: Callable[[str], bytes | None],
    by_file: str | None,
    source_url: str | None,
    *,
    is_written: bool,
) -> Credits:
    """`by_file` is what the code's licence file is, or its name. Agents' files credit nobody."""
    notes: list[str] = []
    own, own_paper = _in_folder("", read, notes)
    code, paper = (Stated(), Stated()) if is_written else _in_folder("src/", read, notes)
    own = flags.filled_from(own)
    code = Stated(url=_url(source_url)).filled_from(code)
    if code.authors and not own.authors:
        notes.append("The authors are those that the code names. --author names others.")
    of_file, licences = spdx_ids(by_file), code.licences
    why = f"src/{by_file} is not a text that rra knows" if by_file else "None was found in the code"
    if of_file and licences and not _agree(of_file, licences):
        why = f"The code's licence file is {by_file}, and its metadata says {licences[0]}"
        licences = ()
    else:
        licences = licences or of_file
    if own.licences and licences and not _agree(licences, own.licences):
        notes.append(f"The code stays under {' OR '.join(licences)}, whatever the artifact's is.")
    no_licence = Open(what="the licence", how=f"{why}. Give --license with an SPDX identifier.")
    return Credits(
        own=own,
        code=replace(code, licences=licences),
        paper=own_paper.filled_from(paper),
        licences=own.licences or licences,
        no_licence=no_licence,
        notes=tuple(notes),
    )


def _agree(some: Sequence[str], others: Sequence[str]) -> bool:
    """A GNU licence's text does not say whether later versions may be used."""
    one, other = ({re.sub("-only|-or-later", "", n) for n in ids} for ids in (some, others))
    return bool(one & other)


def _in_folder(
    folder: str, read: Callable[[str], bytes | None], notes: list[str]
) -> tuple[Stated, Stated]:
    """What the files there say of the software, and of its paper."""

    def loaded(name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        content = read(folder + name)
        try:
            document = {} if content is None else parse(decode(content))
        except (ValueError, RecursionError, yaml.YAMLError):
            document = None
        if not isinstance(document, dict):
            notes.append(f"{folder}{name} cannot be read, so nothing was taken from it.")
        return document if isinstance(document, dict) else {}

    cff = loaded(CITATION, lambda text: yaml.load(text, yaml.BaseLoader))  # every value is text
    zenodo = loaded(ZENODO, json.loads)
    zenodo = _table(zenodo.get("metadata")) or zenodo
    licence = _table(zenodo.get("license")).get("id", zenodo.get("license"))
    for name, stated in ((CITATION, cff.get("license")), (ZENODO, licence)):
        for odd in (each for each in _list(stated) if _text(each) and not spdx_ids(each)):
            notes.append(f"The licence {_text(odd)!r} in {folder}{name} is no SPDX identifier.")
    deposit = Stated(
        title=_text(zenodo.get("title")),
        authors=tuple(_authors(zenodo.get("creators"))),
        licences=spdx_ids(licence),
        doi=_doi(zenodo.get("doi")),
    )
    return _cited(cff).filled_from(deposit), _cited(_table(cff.get("preferred-citation")))


def _cited(cff: dict[str, Any]) -> Stated:
    dois = [cff.get("doi"), *(_table(each).get("value") for each in _list(cff.get("identifiers")))]
    licences = (spdx_ids(each) for each in _list(cff.get("license")))
    return Stated(
        title=_text(cff.get("title")),
        authors=tuple(_authors(cff.get("authors"))),
        licences=tuple(dict.fromkeys(name for ids in licences for name in ids)),
        doi=next(filter(None, map(_doi, dois)), ""),
        url=_url(cff.get("repository-code")) or _url(cff.get("url")),
    )


def _authors(listed: Any) -> Iterator[Author]:
    found: dict[Author, None] = {}
    for each in _list(listed):
        entry = _table(each) or {"name": each}
        parts = ("name-particle", "family-names", "name-suffix")
        family = " ".join(filter(None, (_text(entry.get(part)) for part in parts)))
        first = _text(entry.get("given-names"))
        whole = _text(entry.get("name")) or first or _text(entry.get("alias"))
        if author := Author(family, first) if family else _named(whole):
            orcid = re.fullmatch(_ORCID, _text(entry.get("orcid")))
            affiliation = _text(entry.get("affiliation"))
            found[replace(author, affiliation=affiliation, orcid=orcid[1] if orcid else "")] = None
    yield from found


def _named(name: str) -> Author | None:
    family, _, first = (part.strip() for part in name.partition(","))
    return Author(family, first) if family else None


def spdx_ids(value: Any) -> tuple[str, ...]:
    """Empty unless it is an identifier, or several with OR between them."""
    try:
        ids = canonicalize_license_expression(_text(value)).split(" OR ")
    except InvalidLicenseExpression:
        return ()
    is_plain = all(re.fullmatch(r"(?!LicenseRef)[\w.-]+", name) for name in ids)
    return tuple(dict.fromkeys(ids)) if is_plain else ()


def _doi(value: Any) -> str:
    found = _DOI.fullmatch(_text(value))
    return found[1] if found else ""


def _url(value: Any) -> str:
    return text if re.fullmatch(r"https?://[^\s<>\"]+", text := _text(value)) else ""


def _text(value: Any) -> str:
    """A marker of an earlier export is not a name."""
    text = one_line(value).encode(errors="replace").decode() if isinstance(value, str) else ""
    return "" if text.startswith(OPEN) else text


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
