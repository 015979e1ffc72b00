"""`zip`: the artifact with a CITATION.cff and Zenodo's metadata, for a deposit."""

import html
import json
from typing import Any

import yaml

from rra.artifact import wording
from rra.artifact.rendering import one_line
from rra.publish.export.credits import CITATION, NO_AUTHORS, NO_DOI, ZENODO, Author
from rra.publish.export.output import Entry, ExportOutput, File
from rra.publish.export.source import ExportSource


def make(subject: ExportSource) -> ExportOutput:
    metadata: dict[str, Entry] = {CITATION: File(_cff(subject)), ZENODO: File(_zenodo(subject))}
    return ExportOutput(
        metadata | subject.tree,
        next="deposit it; a reader can give the zip itself to rra run",
        open=subject.credits.open,
        notes=subject.credits.notes,
    )


def known(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value}


def _cff_authors(authors: tuple[Author, ...]) -> list[dict[str, str]]:
    return [
        known(
            {"family-names": each.family, "given-names": each.given}
            if each.given or each.affiliation
            else {"name": each.family}
        )
        | known({"affiliation": each.affiliation, "email": each.email})
        | known({"orcid": each.orcid and f"https://orcid.org/{each.orcid}"})
        for each in authors
    ] or [{"name": NO_AUTHORS.marker}]


def _cff(subject: ExportSource) -> bytes:
    manifest, credits = subject.manifest, subject.credits
    code, paper, licences = credits.code, credits.paper, credits.licences
    references = []
    if code.authors:
        original = {
            "type": "software",
            "title": code.title or manifest.source.name,
            "authors": _cff_authors(code.authors),
            "doi": code.doi,
            "repository-code": code.url,
            "commit": manifest.source.commit,
        }
        references.append(known(original))
    if paper.title and paper.authors:
        cited = {"type": "article", "title": paper.title, "authors": _cff_authors(paper.authors)}
        references.append(cited | known({"doi": paper.doi, "url": paper.url}))
    source = f" It derives from {code.url}" if code.url else ""
    document = {
        "cff-version": "1.2.0",
        "message": "If you use this artifact, please cite it and the paper that it is about.",
        "type": "software",
        "title": one_line(wording.name(manifest)),
        "abstract": one_line(wording.abstract(manifest)) + source,
        "authors": _cff_authors(credits.authors),
        "license": licences[0] if len(licences) == 1 else list(licences),
        "doi": credits.own.doi,
        "references": references,
    }
    comments = "".join(f"# {each.marker}\n" for each in credits.open)
    return (
        comments + yaml.safe_dump(known(document), sort_keys=False, allow_unicode=True)
    ).encode()


def _zenodo(subject: ExportSource) -> bytes:
    manifest, credits = subject.manifest, subject.credits
    creators = [
        {"name": f"{each.family}, {each.given}" if each.given else each.family}
        | known({"affiliation": each.affiliation, "orcid": each.orcid})
        for each in credits.authors
    ]
    related = (
        ("isDerivedFrom", credits.code.doi),
        ("isDerivedFrom", credits.code.url),
        ("references", credits.paper.doi),
    )
    document = {
        "title": one_line(wording.name(manifest)),
        "upload_type": "software",
        "description": f"<p>{html.escape(one_line(wording.abstract(manifest)), quote=False)}</p>",
        "creators": creators or [{"name": NO_AUTHORS.marker}],
        # Zenodo would give an open deposit a licence of its own choosing.
        "access_right": "open" if credits.licences else "closed",
        "license": credits.licences and credits.licences[0],
        "doi": credits.own.doi,
        "related_identifiers": [{"relation": how, "identifier": to} for how, to in related if to],
        "notes": " ".join(f"{each.marker}." for each in credits.open if each != NO_DOI),
    }
    return json.dumps(known(document), indent=2, ensure_ascii=False).encode() + b"\n"
