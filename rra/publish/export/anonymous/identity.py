"""Who the authors are: what an anonymous export must not say."""

import re
from dataclasses import dataclass, field

from rra.publish.export.anonymous.folding import fold

EMAIL = r"(?:(?<![\w.+\\-])|(?<=\\[nrt]))(?!git@)[\w.+-]{1,64}@"
EMAIL += r"(?!\d\d?x?\.)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?![\w(-])"
ORCID = r"(?<![\d-])0(?!000-0000)\d{3}-\d{4}-\d{4}-\d{3}[\dX](?![\d-])"
URL = r"""(?:(?:git\+)?(?:https?|ssh|ftp|git)://|git@|www\.)(?:\\/|[^\s<>"'`()\[\]{}\\|])+"""
HOME = r"(?:(?<![\w.})])|(?<=\\[nrt]))(?:\\?/(?:home\d?|Users)\\?/|[A-Za-z]:[\\/]+Users[\\/]+)"
GIVEN = "--author"
CODE_HOSTS = r"(?:github|githubusercontent|gitlab|bitbucket|codeberg|huggingface|wandb|gitee)"

# Accounts and names that many machines have, and that so name nobody.
_NOBODY = re.compile(
    r"(?i)(?:anonymous|unknown|your|example)(?:[ _-].*|name|user\w*|\d*)|my(?:name|user)|root"
    r"|(?:user|author)(?:[ _-]?name|s|\d*)|admin(?:istrator)?|ubuntu|runner|jovyan|rstudio|docker"
    r"|ec2-user|vscode|git(?:hub)?|localhost|shared|public|me|name|none|linuxbrew|conda|others"
    r"|contact|support|info|no-?reply|student|developer|research"
)
_LEGAL_FORM = r"(?i),? \b(?:inc|ltd|limited|llc|gmbh|corp|corporation|co|ag|plc)\b\.?$"
_ORGANISATION = re.compile(
    r"(?i)\b(?:univ\w*|institut\w*|labs?|laborator\w+|college|school|department|cent(?:er|re)|group"
    r"|team|foundation|research|technolog\w+|project|academy|authors|contributors|developers)\b|"
    + _LEGAL_FORM[4:]
)
_MAIL_SERVICES = re.compile(
    r"(?:^|\.)(?:gmail|googlemail|outlook|hotmail|live|yahoo|icloud|me|qq|163|126|foxmail|gmx|web"
    r"|proton(?:mail)?|mail|github|gitlab|example)\.[a-z]+(?:\.[a-z]{2})?$"
)
_TITLES = r"(?i)\b(?:prof|dr|mr|mrs|ms|jr|phd|et al)\b\.?"


@dataclass(frozen=True)
class Person:
    """In plain letters. A name of one word has no `given`."""

    given: tuple[str, ...]
    family: str

    def __str__(self) -> str:
        return " ".join((*self.given, self.family))


@dataclass
class Identity:
    """Each with the place that first stated it."""

    people: dict[Person, str] = field(default_factory=dict)
    organisations: dict[str, str] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)  # e-mail, ORCID, DOI, URL less scheme
    accounts: dict[str, str] = field(default_factory=dict)  # at a host of code
    users: dict[str, str] = field(default_factory=dict)  # of machines
    hosts: dict[str, str] = field(default_factory=dict)  # machines, and domains of addresses
    commits: set[str] = field(default_factory=set)
    accented: set[str] = field(default_factory=set)  # words as they were written

    def add_names(self, text: str, source: str) -> None:
        """Any list of names with their addresses, as metadata and bylines have them."""
        text = self.add_addresses(text, source)
        text = re.sub(r"\([^()]*\)|\[[^\]]*\]", ";", re.sub(_TITLES, "", text))
        for part in re.split(r"\s(?:and|AND|&)\s|[;<>\n]", text):
            pieces = [piece.strip() for piece in part.split(",") if piece.strip()]
            is_one = len(pieces) == 2 and (
                any(" " not in piece for piece in pieces) or pieces[0][0].islower()
            )
            for name in [", ".join(pieces)] if is_one else pieces:
                self.add_name(name, source)

    def add_name(self, name: str, source: str) -> None:
        """One, as `Given Family` or `Family, Given`."""
        if _ORGANISATION.search(name):
            self.add_organisation(name, source)
            return
        family, _, given = name.partition(",")
        self._note_accents(name)
        for spelt in {f"{given} {family}", _without_umlauts(f"{given} {family}")}:
            words = re.findall(r"[^\W_](?:[\w'-]*[^\W_])?", fold(spelt))
            said = " ".join(words)
            if 0 < len(words) < 7 and len(said) > 1 and not said.isdigit() and is_somebody(said):
                self.people.setdefault(Person(tuple(words[:-1]), words[-1]), source)

    def add_organisation(self, name: str, source: str) -> None:
        self._note_accents(name)
        for part in re.split("[,;\n]", fold(self.add_addresses(name, source))):
            said = " ".join(re.findall(r"[\w&'-]+", re.sub(_LEGAL_FORM, "", part.strip(" ."))))
            said = re.sub("(?i)^the ", "", said)
            is_crowd = re.search(r"(?i)\b(authors|contributors|developers)$", said)
            is_place = part != name and not (_ORGANISATION.search(part) or said.isupper())
            if len(said) > 2 and not is_crowd and not (is_place and "," in name):
                self.organisations.setdefault(said, source)

    def add_addresses(self, text: str, source: str) -> str:
        """Returns the text without them."""
        for url in re.findall(URL, text):
            self.add_url(url, source)
        text = re.sub(URL, ";", text)
        for address in re.findall(EMAIL, text):
            local, _, domain = address.lower().partition("@")
            if domain.startswith("users.noreply."):
                self.add_account(address.partition("@")[0].rpartition("+")[2], source)
            elif not _MAIL_SERVICES.search(domain):
                self.hosts.setdefault(domain, source)
            self.addresses.setdefault(address, source)
            self.add_user(local, source)
        for orcid in re.findall(ORCID, text):
            self.addresses.setdefault(orcid, source)
        return re.sub(rf"{EMAIL}|{ORCID}|\bORCID\b", ";", text)

    def add_url(self, url: str, source: str) -> None:
        """A home page, or the repository in any of its forms."""
        bare = re.sub(r"^(?:[\w+]+://)?(?:[^/@]+@)?(?:www\.)?|(?:\.git)?[/.,;]*$", "", url.strip())
        host, *path = re.split(r":\d+/|[:/]+", bare)
        if "." not in host.strip(".") or not re.fullmatch(r"[\w.-]+", host):
            return  # a folder
        if path and re.search(CODE_HOSTS, host):
            self.add_account(path[0], source)
        elif found := re.fullmatch(rf"([\w-]+)\.{CODE_HOSTS}\.io", host):
            self.add_account(found[1], source)
        elif path and host in ("doi.org", "dx.doi.org", "arxiv.org", "orcid.org"):
            name = path[-1] if host == "arxiv.org" else "/".join(path)
            self.addresses.setdefault(re.sub(r"(v\d+)?(\.pdf)?$", "", name), source)
        elif not _MAIL_SERVICES.search(host):
            self.addresses.setdefault("/".join((host, *path)), source)

    def add_remote(self, url: str, source: str) -> None:
        """On a server of the authors' own, its name tells as much as the account's."""
        self.add_url(url, source)
        found = re.match(r"(?:[\w+]+://)?(?:[^/@]+@)?([\w.-]+)(?::\d+/|[:/]+)~?([\w.-]+)/", url)
        if found and "." in found[1].strip(".") and not re.search(CODE_HOSTS + r"\.\w+$", found[1]):
            self.addresses.setdefault(found[1], source)
            self.add_account(found[2], source)

    def add_account(self, name: str, source: str) -> None:
        if is_somebody(name):
            self.accounts.setdefault(name, source)

    def add_user(self, name: str, source: str) -> None:
        if is_somebody(name):
            self.users.setdefault(name, source)

    def _note_accents(self, name: str) -> None:
        self.accented |= {word for word in re.split(r"[\s,]+", name) if not word.isascii()}


def is_somebody(name: str) -> bool:
    return bool(name) and not _NOBODY.fullmatch(name)


def _without_umlauts(name: str) -> str:
    """As people write them where they have none."""
    pairs = zip(
        "äöüÄÖÜøØåÅ", ("ae", "oe", "ue", "Ae", "Oe", "Ue", "oe", "Oe", "aa", "Aa"), strict=True
    )
    return name.translate({ord(letter): plain for letter, plain in pairs})
