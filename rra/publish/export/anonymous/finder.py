"""Find an identity in text, in the forms that people write it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal

from rra.publish.export.anonymous.folding import Places, fold
from rra.publish.export.anonymous.identity import (
    CODE_HOSTS,
    EMAIL,
    GIVEN,
    HOME,
    ORCID,
    URL,
    Identity,
    Person,
    is_somebody,
)

Kind = Literal["name", "affiliation", "address", "link", "commit", "user", "host"]

_BEFORE, _AFTER = r"(?:(?<![A-Za-z])|(?<=\\[nrt]))", r"(?![A-Za-z])"
_GAP = r"(?:[ \t~._+-]{0,3}|[ \t]*\r?\n[ \t#%*>/]*|\\n)"
_SPACE = r"(?:[ \t~]{1,3}|[ \t]*\r?\n[ \t#%*>/]*)"
_DISKS = r"(?:scratch|work|mnt|media|data|nfs|gpfs|lustre|cluster|net|afs|projects?|storage|tmp|u)"
_HOSTED = rf"(?:{CODE_HOSTS}(?:\.\w+)?|/gh|shields\.io(?:/[\w-]+){{1,4}})[/:\\]+"
_HOSTED += "(?:datasets/|spaces/|repos/)?"
_COMMIT = r"(?:(?<![^\W_]|\.)|(?<=\\[nrt]))g?([0-9a-f]{7,64})(?![^\W_])"
_NO_LINK = "https://example.org/anonymous"
_NO_ORCID = "0000-0000-0000-0000"
LONG_WORD = 7  # letters from which a surname is seldom an ordinary word
_LONG_NAME = 9  # the same for a whole name that is joined, as `max_long` is


class Sureness(IntEnum):
    FAINT = 0  # as likely another word: a name of two letters, or one that the code uses
    LIKELY = 1  # a surname alone; an address that nothing states to be the authors'
    SURE = 2


@dataclass(frozen=True)
class Hit:
    start: int
    end: int
    text: str
    kind: Kind
    sureness: Sureness
    stand_in: str


@dataclass(frozen=True)
class _Form:
    key: str  # in lower case; the pattern is tried only on a text that has it
    pattern: str  # whose group `it`, if it has one, is what is replaced
    kind: Kind
    sureness: Sureness
    stand_in: str
    is_word: bool = True  # no letter may touch it

    @cached_property
    def in_text(self) -> re.Pattern[str]:
        edged = f"{_BEFORE}(?:{self.pattern}){_AFTER}" if self.is_word else self.pattern
        return re.compile(edged, re.IGNORECASE)

    @cached_property
    def in_binary(self) -> re.Pattern[str]:
        """There a length stands before a text and a code after it, and both can be letters."""
        if len(self.key) < 5 and self.is_word:  # in a pickle, that code is q or r
            return re.compile(f"(?:{self.pattern})(?-i:(?![a-ps-z]))", re.IGNORECASE)
        return re.compile(self.pattern.replace(r"(?<![\w.})])", ""), re.IGNORECASE)


_ANYONE = (
    _Form(
        "@",
        rf"(?![\w.+-]+@example\.){EMAIL}",
        "address",
        Sureness.LIKELY,
        "anonymous@example.org",
        False,
    ),
    _Form("-000", ORCID, "address", Sureness.LIKELY, _NO_ORCID, False),
    _Form(
        "@",
        r"(?<![\w.-])(?!git@|anonymous@)[\w.-]{1,64}@[\w.-]+(?=:[/~])",
        "host",
        Sureness.SURE,
        "anonymous@host",
        False,
    ),
    *(
        _Form(key, rf"(?-i:{HOME})(?P<it>[\w.-]*\w)", "user", Sureness.SURE, "anonymous", False)
        for key in ("/home", "users")
    ),
)


def _lone(word: str, kind: Kind, stand_in: str, *, is_word: bool = False) -> Iterator[_Form]:
    """A word that may be a name here, and something else there."""
    key, exact = word.lower(), re.escape(word)
    capital = f"(?-i:{re.escape(word[0].upper() + word[1:])}|{re.escape(word.title())})"
    is_login = len(word) > 4 and re.search(r"[a-z].*\d|\d.*[a-z]", key)
    if is_login or (len(word) > 1 and not word.isascii()):
        yield _Form(key, rf"(?<!\d){exact}(?!\d)", kind, Sureness.SURE, stand_in)
    elif len(word) >= LONG_WORD:
        yield _Form(key, exact, kind, Sureness.LIKELY, stand_in, is_word)
    elif len(word) > 1:
        is_short = len(word) < 3
        yield _Form(key, capital, kind, Sureness.FAINT if is_short else Sureness.LIKELY, stand_in)
        yield _Form(key, exact, kind, Sureness.FAINT, stand_in)
        joined = rf"{exact}(?=\d\d)|(?<=[@~]){exact}|(?<=TODO\(){exact}"
        joined += rf"|{exact}(?=_)|(?<=_){exact}" if len(word) > 4 else ""
        yield _Form(key, joined, kind, Sureness.FAINT if is_short else Sureness.LIKELY, stand_in)


def _of_person(person: Person, stand_in: str) -> Iterator[_Form]:
    key, family = person.family.lower(), re.escape(person.family)
    for word in (person.family, *person.given[:1], *(w for w in person.given[1:] if len(w) > 3)):
        yield from _lone(word, "name", stand_in, is_word=word != person.family)
        signed = rf"(?-i:(?:[A-Z]\.[ ~-]?){{1,3}}[ ~]{re.escape(word)})"
        yield _Form(word.lower(), signed, "name", Sureness.LIKELY, stand_in)
    cited = (
        rf"(?-i:{family})(?=,? et al|,? \((?:19|20)\d\d)|(?<=Dr\. ){family}|(?<=Prof\. ){family}"
    )
    yield _Form(key, cited, "name", Sureness.SURE if len(key) > 4 else Sureness.LIKELY, stand_in)
    if not person.given:
        return
    first, others = re.escape(person.given[0]), [re.escape(word) for word in person.given[1:]]
    first = first.replace(r"\-", "[ -]?")
    middle = "|".join([r"(?-i:[A-Z])\.?", *others])

    def whole(gap: str) -> str:
        forwards = rf"{first}(?:{gap}(?:{middle})){{0,4}}{gap}{family}"
        return rf"{forwards}|{family},?{gap}{first}(?:{gap}(?:{middle}){_AFTER}){{0,3}}"

    is_long = len(person.given[0] + key) >= _LONG_NAME or not key.isascii()
    if len(person.given[0]) > 1 or not key.isascii():
        yield _Form(
            key, rf"(?=.{{0,9}}?(?-i:[A-Z]))(?:{whole(_SPACE)})", "name", Sureness.SURE, stand_in
        )
        sureness = Sureness.SURE if is_long else Sureness.LIKELY
        yield _Form(key, whole(_GAP), "name", sureness, stand_in, is_word=not is_long)
    initial, more = re.escape(person.given[0][0].upper()), r"(?:[ ~-]?[A-Z]\.){0,2}"
    short = rf"{initial}\.{more}(?:{_SPACE}(?:{middle})){{0,2}}{_SPACE}{family}"
    short = rf"(?-i:{short}|{family}, {initial}\.{more})"
    yield _Form(key, short, "name", Sureness.SURE, stand_in)
    if len(key) > 4:
        yield _Form(key, rf"{initial}[._]?{family}", "name", Sureness.LIKELY, stand_in)


def _forms(identity: Identity, folders: Collection[str]) -> Iterator[_Form]:
    families = list(dict.fromkeys(person.family for person in identity.people))
    for person in identity.people:  # two names stay two, since code may count or compare them
        yield from _of_person(person, f"Anonymous{families.index(person.family) or ''}")
    asked = (p.family for p, source in identity.people.items() if source == GIVEN and not p.given)
    for word in (*asked, *identity.accounts):  # a login is written in lower case
        yield _Form(word.lower(), f"(?-i:{re.escape(word)})", "name", Sureness.LIKELY, "anonymous")
    for name in identity.organisations:
        words = name.split()
        if words[1:]:
            phrase = rf"(?:{_GAP}|, )".join(map(re.escape, words))
            yield _Form(
                max(words, key=len).lower(), phrase, "affiliation", Sureness.SURE, "Anonymous"
            )
        for word in (w for w in words if not words[1:] or re.search("[a-z][A-Z]", w)):
            yield from _lone(word, "affiliation", "Anonymous")
    for address in identity.addresses:
        key = max(re.split("[/@]", address), key=len).lower()
        pattern = re.escape(address).replace("/", r"(?:\\?/|:)")
        pattern = pattern.replace("@", r"(?:@|\W{1,2}at\W{1,2})") + r"(?!\d)"
        if "@" in address or re.fullmatch(ORCID, address):
            stand_in = "anonymous@example.org" if "@" in address else _NO_ORCID
            yield _Form(key, pattern, "address", Sureness.SURE, stand_in)
        else:
            yield _Form(key, pattern, "link", Sureness.SURE, "anonymous")
    for account in identity.accounts:
        key, name = account.lower(), re.escape(account)
        linked = rf"{_HOSTED}(?P<it>{name})(?![\w-])|(?<![\w-]){name}(?=\.{CODE_HOSTS}\.io)"
        yield _Form(key, linked, "link", Sureness.SURE, "anonymous", is_word=False)
        if key not in folders:
            yield _Form(key, rf"(?<![\w/.-]){name}(?=/\w)", "link", Sureness.LIKELY, "anonymous")
        yield from _lone(account, "name", "anonymous")
    initials = (f"{p.given[0][0]}{p.family}" for p in identity.people if p.given)
    for user in {*identity.users, *identity.accounts, *families, *initials} - {*folders}:
        key, name = user.lower(), re.escape(user)
        if key not in folders:
            path = rf"(?<![\w.}})])/{_DISKS}\d*/(?:[\w.-]+/){{0,3}}(?P<it>{name})(?![\w.-])"
            yield _Form(key, path, "user", Sureness.SURE, "anonymous", is_word=False)
        if user in identity.users:
            yield _Form(
                key,
                rf"(?<![\w.-]){name}@[\w-]{{2,}}(?:\.[\w-]+)*",
                "host",
                Sureness.LIKELY,
                "anonymous@host",
            )
            if len(user) >= LONG_WORD or not user.isalpha():
                yield from _lone(user, "user", "anonymous")
    for host in identity.hosts:
        if not host.isalpha() or len(host) >= LONG_WORD:
            pattern = rf"(?<![\w-])(?:[\w-]+\.){{0,3}}{re.escape(host)}(?![\w-])"
            yield _Form(host.lower(), pattern, "host", Sureness.LIKELY, "example.org")


class Finder:
    """`folders` are names in the code's paths, which are no user's. `keep` are texts that stay."""

    def __init__(self, identity: Identity, folders: Collection[str], keep: Sequence[str]) -> None:
        self._forms: dict[str, list[_Form]] = {}
        for form in dict.fromkeys((*_forms(identity, {f.lower() for f in folders}), *_ANYONE)):
            self._forms.setdefault(form.key, []).append(form)
        self._commits: dict[str, list[str]] = {}
        for commit in identity.commits:
            self._commits.setdefault(commit[:7], []).append(commit)
        self._keep = [re.compile(re.escape(fold(text)), re.IGNORECASE) for text in keep if text]
        self.accented = identity.accented
        self.words_of_code: set[str] = set()  # as the code spells them

    def find(self, text: str, *, is_binary: bool = False) -> list[Hit]:
        """In order, and none within another. A link that has one counts as a whole."""
        plain = fold(text) if not is_binary else text
        hits = list(self._each(plain, is_binary=is_binary))
        if not hits:
            return []
        kept = [found.span() for each in self._keep for found in each.finditer(plain)]
        hits = [h for h in hits if not any(a < h.end and h.start < b for a, b in kept)]
        hits = apart([*hits, *_links(plain, hits)])
        if plain == text:
            return hits
        places = Places(text)
        spans = ((places[hit.start], places[hit.end]) for hit in hits)
        return [
            replace(hit, start=start, end=end, text=text[start:end])
            for hit, (start, end) in zip(hits, spans, strict=True)
        ]

    def _each(self, plain: str, *, is_binary: bool) -> Iterator[Hit]:
        lower = plain.lower()
        for form in (f for key, forms in self._forms.items() if key in lower for f in forms):
            if is_binary and form.sureness < Sureness.SURE and len(form.key) < LONG_WORD:
                continue  # which random bytes would spell
            pattern = form.in_binary if is_binary else form.in_text
            for start, end in _around(form.key, lower, len(plain)):
                for found in pattern.finditer(plain, start, end):
                    part = "it" if found.groupdict().get("it") else 0
                    if form.kind != "user" or is_somebody(found[part]):
                        is_word = (
                            form.sureness < Sureness.SURE and found[part] in self.words_of_code
                        )
                        sureness = Sureness.FAINT if is_word else form.sureness
                        yield Hit(
                            *found.span(part), found[part], form.kind, sureness, form.stand_in
                        )
        has_commit = self._commits and (
            len(self._commits) > 50 or any(k in plain for k in self._commits)
        )
        for found in re.finditer(_COMMIT, plain) if has_commit else ():
            is_id = any(each.startswith(found[1]) for each in self._commits.get(found[1][:7], ()))
            if is_id and len(found[1]) > (11 if is_binary or found[1].isdigit() else 0):
                yield Hit(*found.span(1), found[1], "commit", Sureness.SURE, "0" * len(found[1]))


def _around(key: str, lower: str, length: int) -> Iterator[tuple[int, int]]:
    """The stretches that have the key. A pattern is far slower than a search for plain text."""
    if len(lower) != length:  # a letter is longer in lower case
        yield 0, length
        return
    at = lower.find(key)
    while at >= 0:
        start = max(at - 200, 0)
        while (later := lower.rfind(key, at + 1, at + 600)) >= 0:
            at = later
        yield start, at + 400
        at = lower.find(key, at + 1)


def _links(plain: str, hits: Sequence[Hit]) -> Iterator[Hit]:
    for hit in (each for each in hits if each.sureness > Sureness.FAINT):
        for found in re.compile(URL).finditer(plain, max(hit.start - 300, 0), hit.end + 2000):
            url = found[0].rstrip(".,;:")
            if found.start() <= hit.start < found.start() + len(url):
                yield link(found.start(), url, hit.sureness)


def link(start: int, url: str, sureness: Sureness) -> Hit:
    return Hit(start, start + len(url), url, "link", sureness, _NO_LINK)


def apart(hits: Iterable[Hit]) -> list[Hit]:
    """Of those that overlap, the first and longest stands for all."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda each: (each.start, -each.end, -each.sureness)):
        if not kept or hit.start >= kept[-1].end:
            kept.append(hit)
        elif hit.end > (last := kept[-1]).end or hit.sureness > last.sureness:
            text = last.text + hit.text[last.end - hit.start :]
            sureness = max(last.sureness, hit.sureness)
            kept[-1] = replace(last, end=max(last.end, hit.end), text=text, sureness=sureness)
    return kept


def without(text: str, hits: Iterable[Hit]) -> str:
    """With each one's stand-in. A name that is broken over two lines leaves two lines."""
    pieces, done = [], 0
    for hit in hits:
        breaks = re.findall(r"\r?\n[ \t#%*>/]*", hit.text)
        pieces += [text[done : hit.start], hit.stand_in, *breaks]
        done = hit.end
    return "".join([*pieces, text[done:]])
