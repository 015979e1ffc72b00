"""Learn who the authors are from the files that state it. No name is guessed from a sentence."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import yaml

from rra.codebase.filenames import is_code
from rra.paper.latex.bibliography import bibtex_entries
from rra.paper.latex.main_document import without_comments
from rra.publish.export.anonymous.folding import fold
from rra.publish.export.anonymous.identity import CODE_HOSTS, HOME, URL, Identity
from rra.references.licences import LICENCE_FILE

PEOPLE_FILE = re.compile(
    r"(?i)(?:authors|contributors|maintainers|codeowners|\.mailmap|funding)(?:\.(?:md|txt|rst|yml))?"
    r"|citation(?:\.\w+)?|\.zenodo\.json|codemeta\.json|\.all-contributorsrc|\.gitmodules"
)

_PEOPLE = re.compile(r"(?i)(?:author|maintainer|creator|contributor|contact|copyrightHolder)s?")
_LINKS = re.compile(
    r"(?i)urls?|home-?page|repository(?:-code|-artifact)?|codeRepository|issueTracker|website"
)
_HEADER = re.compile(
    r"(?im)^[ \t]*(?:[#%*/!;'-]+[ \t]*)?(?:[@:]?(?:authors?|maintainers?|e-?mail|contact)[ \t]*:"
    r"|[@\\]author\b|(?:written|created) by\b)[ \t]*(.+)"
)
_ASSIGNED = re.compile(
    r"""(?s)\b__(?:authors?|maintainer|email|credits|contact)__\s*=\s*(\[.*?\]|(["']).*?\2)"""
)
_COPYRIGHT = re.compile(
    r"(?im)^\W*(?:copyright\b(?: ?(?:\(c\)|©))?|©|\(c\)(?= ?\d))[ :]*"
    r"(?:\d{4}(?:\s*[-\u2013,]\s*(?:\d{2,4}|present))*"
    r"|(?<=[)©] )|(?<=holder: ))[ ,]*(?:by )?(?-i:(?![a-z]+ [a-z]+ ))([^\W\d].*)"
)
_BYLINE = re.compile(
    r"\\(author|icmlauthor|IEEEauthorblockN|name|icmlcorrespondingauthor|email|orcid"
    r"|affil|affiliation|institute|institution|address|icmlaffiliation)\*?\s*(?:\[[^\]]*\])?\s*(?=\{)"
)
_CAPITALISED = r"(?:[A-Z][\w'-]*\.? ?(?:(?:van|von|de|der|den|da|di|la|le) )*){2,5}"


def holders(text: str) -> Iterator[str]:
    """Of each copyright line, but for that of a GNU licence's own text."""
    for found in _COPYRIGHT.finditer(text):
        if "Free Software Foundation" not in found[1]:
            yield re.sub(r"(?i)[.,]? *all rights reserved.*", "", found[1]).strip()


class Readers:
    """`titles` are the paper's. `paths` are the code's, by which a link to itself is known."""

    def __init__(self, identity: Identity, titles: Collection[str], paths: Collection[str]) -> None:
        self.identity, self._paths = identity, paths
        self._titles = {_letters(title) for title in titles} - {""}

    def reader(self, path: str) -> Callable[[str, str], None] | None:
        """For a file of the authors' own, relative to the code."""
        name = posixpath.basename(path)
        if name.lower() in ("citation.cff", ".zenodo.json", "codemeta.json") or name in (
            *("pyproject.toml", "Project.toml", "Cargo.toml", "package.json"),
        ):
            return self._metadata
        if name in ("DESCRIPTION", "setup.cfg", "setup.py", "PKG-INFO"):
            return self._package
        if re.match(r"(?i)readme|citation|citing", name):
            return self._readme
        if LICENCE_FILE.fullmatch(name):
            return self._licence
        if re.match(r"(?i)(authors|contributors|maintainers|\.mailmap)(\.(md|txt|rst))?$", name):
            return self._list
        if name.endswith(".tex"):
            return self.latex
        if name.endswith(".bib"):
            return self._bibtex
        is_read = is_code(path) or name.endswith((".md", ".yml", ".yaml", ".sbatch", ".slurm"))
        return self.source if is_read else None

    def _metadata(self, text: str, source: str) -> None:
        parse: Callable[[str], Any] = tomllib.loads if source.endswith(".toml") else json.loads
        try:
            is_yaml = source.lower().endswith(".cff")
            self._walk(yaml.load(text, yaml.BaseLoader) if is_yaml else parse(text), source)
        except (ValueError, RecursionError, yaml.YAMLError):
            self._package(text, source)

    def _walk(self, value: Any, source: str, key: str = "") -> None:
        if isinstance(value, list):
            for each in value:
                self._walk(each, source, key)
        elif _PEOPLE.fullmatch(key):
            self._person(value, source)
        elif isinstance(value, dict):
            for name, each in value.items():
                if not re.search("(?i)references|dependenc|requirements|sources?$|^uv$", str(name)):
                    self._walk(each, source, key if key == "urls" else str(name))
        elif isinstance(value, str) and _LINKS.fullmatch(key):
            self.identity.add_url(value, source)
        elif isinstance(value, str) and key == "doi":
            self.identity.add_url(f"doi.org/{value.rpartition('doi.org/')[2]}", source)

    def _person(self, value: Any, source: str) -> None:
        if not isinstance(value, dict):
            self.identity.add_names(str(value), source)
            return

        def said(*keys: str) -> str:
            values = (value.get(key) for key in keys)
            named = (each.get("name") if isinstance(each, dict) else each for each in values)
            return " ".join(each for each in named if isinstance(each, str))

        parts = ("given-names", "givenName", "name-particle", "family-names", "familyName")
        self.identity.add_names(said(*parts) or said("name"), source)
        self.identity.add_organisation(said("affiliation"), source)
        self.identity.add_account(said("alias"), source)
        self.identity.add_addresses(said("email", "orcid", "@id", "website", "url"), source)

    def _package(self, text: str, source: str) -> None:
        """Keys and values, in a file that need not parse."""
        pair = r"""(?im)(?:^[ \t-]*|[(,{]\s*)["']?([\w@-]+)["']?[^\S\n]*[:=][^\S\n]*(?=(.*))"""
        name: dict[str, str] = {}
        for key, value in re.findall(pair, text):
            quoted = re.match(r"""[ur]?(["'])(.*?)\1""", value)
            if source.endswith(".py") and not quoted:
                continue
            inner = (found[1] for found in re.findall(r"""(["'])(.+?)\1""", value))
            said = quoted[2] if quoted else ";".join(inner) if value[:1] == "[" else value
            if re.fullmatch(r"(?i)(authors?|maintainers?)([_-]email)?|email|orcid", key):
                self.identity.add_names(said, source)
            elif key in ("given-names", "family-names"):
                name[key] = said
                if len(name) == 2:
                    whole = f"{name.pop('family-names')}, {name.pop('given-names')}"
                    self.identity.add_name(whole, source)
            elif _LINKS.fullmatch(key) or key == "BugReports":
                self.identity.add_addresses(said, source)
        for call in re.split(r"\bperson\(", text)[1:]:
            named = dict(re.findall(r"""(given|family)\s*=\s*(?:c\()?["'](.*?)["']""", call))
            placed = re.findall(r"""["'](.*?)["']""", call.partition("=")[0])[:2]
            words = [*placed, named.get("given", ""), named.get("family", "")]
            self.identity.add_names(" ".join(words), source)
            self.identity.add_addresses(call.partition("\n\n")[0][:300].partition("://")[0], source)
        self._assigned(text, source)

    def _licence(self, text: str, source: str) -> None:
        for holder in holders(text):
            self.identity.add_names(holder, source)

    def _list(self, text: str, source: str) -> None:
        for line in text.splitlines():
            if not line.startswith("#"):
                self._named_first(self.identity.add_addresses(line, source), source)

    def _named_first(self, text: str, source: str) -> None:
        """The name that a line begins with, where other words may follow."""
        if found := re.match(rf"\W*({_CAPITALISED})", fold(text)):
            self.identity.add_name(found[1], source)

    def _readme(self, text: str, source: str) -> None:
        self._licence(text, source)
        self._bibtex(text, source, is_citation=True)
        self.source(text, source)
        if source.count("/") > 1:
            return
        for title, url, label in re.findall(r"\[([^\[\]]+)\](?:\((\S+?)[ )]|\[([^\[\]]+)\])", text):
            if _letters(title) in self._titles:
                defined = re.search(rf"(?m)^\[{re.escape(label)}\]: *(\S+)", text)
                self.identity.add_url(url or (defined[1] if defined else ""), source)
        cloned = set(re.findall(rf"git clone (?:-\S+ )*({URL})", text))
        for url in re.findall(URL, text):
            inner = re.search(r"/(?:blob|raw)/[^/]+/([^?#]+/[^?#]+?)[.,]?(?:[?#].*)?$", url)
            owner = re.search(rf"{CODE_HOSTS}(?:\.\w+)?/([\w.-]+)/", url)
            if owner and inner and inner[1] in self._paths:
                self.identity.add_account(owner[1], source)
            elif cloned == {url}:
                self.identity.add_remote(url, source)

    def _bibtex(self, text: str, source: str, *, is_citation: bool = False) -> None:
        """Of the paper itself: by its title, or as all that a README asks to be cited."""
        entries = [fields for _, fields in bibtex_entries(text)]
        for fields in entries:
            authors = _letters(fields.get("author", ""))
            is_shared = any(
                _letters(one.family) in authors and _letters(one.given[0]) in authors
                for one in self.identity.people
                if one.given
            )
            is_asked = is_citation and (len(entries) == 1 or is_shared)
            if is_asked or _letters(fields.get("title", "")) in self._titles:
                names = re.sub(
                    r"[{}~]|\s+",
                    lambda at: " " * (at[0] not in "{}"),
                    _unescaped(fields.get("author", "")),
                )
                self.identity.add_names(names, source)
                self._walk({key: fields.get(key) for key in ("url", "doi")}, source)
                if fields.get("eprint"):
                    self.identity.add_url(f"arxiv.org/{fields['eprint']}", source)

    def source(self, text: str, source: str) -> None:
        """A header's `Author:` line, `__author__`, a document's front matter, and home folders."""
        if front := re.match(r"(?s)---\n(.*?)\n---", text):
            with suppress(yaml.YAMLError, RecursionError):
                self._walk(yaml.load(front[1], yaml.BaseLoader), source)
        for said in _HEADER.findall(text[:3000]):
            rest = self.identity.add_addresses(said, source)
            if re.fullmatch(r"""\s*["']?\w+["']?[\s<(;)>]*""", rest):
                self.identity.add_user(re.sub(r"\W", "", rest), source)
            for piece in re.split(r",| and ", rest):
                self._named_first(piece, source)
        self._assigned(text, source)
        for user in re.findall(rf"{HOME}([\w.-]*\w)", text):
            self.identity.add_user(user, source)

    def _assigned(self, text: str, source: str) -> None:
        for value, _ in _ASSIGNED.findall(text) if "__" in text else ():
            for _, said in re.findall(r"""(["'])(.*?)\1""", value):
                self.identity.add_names(said, source)

    def latex(self, text: str, source: str) -> None:
        text = _unescaped(without_comments(text))
        for command in _BYLINE.finditer(text):
            first = _group(text, command.end())
            second = _group(text, command.end() + len(first) + 2)
            said = second if command[1] in ("icmlaffiliation", "icmlcorrespondingauthor") else first
            said = self.identity.add_addresses(said.replace("\\_", "_"), source)
            while note := re.search(r"\\(?:thanks|footnote\w*|textsuperscript|inst)\b", said):
                said = said[: note.start()] + said[note.end() + len(_group(said, note.end())) + 2 :]
            for block in re.split(r"\\(?:and|And|AND)\b", said):
                lines = re.split(r"\\\\|\\addr\b", re.sub(r"\$.*?\$", ",", block))
                plain = [re.sub(r"\\\w+|[{}~\s]+", " ", re.sub(r"\\q?quad", ",", x)) for x in lines]
                plain = [line.strip() for line in plain if line.strip(" ;,")]
                if re.search("(?i)author|name", command[1]):
                    self.identity.add_names(plain.pop(0) if plain else "", source)
                for line in plain:
                    self.identity.add_organisation(line, source)

    def first_page(self, text: str, source: str) -> None:
        """What stands above a PDF's first heading. A name there has the mark of an affiliation."""
        for name in re.findall(rf"({_CAPITALISED})(?:\^\{{|[*\u2217†‡])", fold(text)):
            self.identity.add_name(name, source)
        for affiliation in re.findall(r"(?m)(?:^|\s)\^\{\w+\} ?([^^\n]+)", text):
            self.identity.add_organisation(affiliation, source)
        self.identity.add_addresses(re.sub(URL, "", text), source)


def _unescaped(latex: str) -> str:
    """A letter that is typed with its accent keeps it."""
    return re.sub(r"[\x00-\x7f]+", lambda found: fold(found[0]), latex)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text).lower())


def _group(text: str, start: int) -> str:
    """What stands in the braces that open at `start`; nothing if none do."""
    depth = 0
    for brace in (
        re.finditer("[{}]", text[start : start + 10_000]) if text[start : start + 1] == "{" else ()
    ):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[start + 1 : start + brace.start()]
    return ""
