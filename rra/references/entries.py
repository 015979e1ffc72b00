"""What an entry in a list of references says, and whether two titles are the same."""

import re
import unicodedata

from rra.records.paper import Reference

_STOP = re.compile(r"(?<!\b[A-Z])(?<!\bet al)\. |(?<=[?!]) |\(\d{4}[a-z]?\)[.:,]? |(?<=et al\.) ")
_QUOTED = re.compile(r"[“\"](.{10,}?)[,.]?[”\"]")
_AFTER_INITIALS = re.compile(r"^.*, (?:[A-Z]\.[ -]?)+:? (?!and |& |et al)(?=[^\s.]+ )")
_VENUE = re.compile(r"(?i)in:? |arxiv|url |http|proc\.|proceedings|doi")


def plain(text: str) -> str:
    """Without accents, which a PDF may give as letters of their own."""
    letters = unicodedata.normalize("NFKD", re.sub("[´¨ˆ˜`ˇ˘¸]", "", text))
    return "".join(each for each in letters if not unicodedata.combining(each))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain(text).casefold())


def letters(text: str) -> str:
    """What is left of a title after any typesetting."""
    return "".join(words(text))


def title_of(reference: Reference) -> str | None:
    """The reader's, else what is quoted, else the sentence after the authors and the year."""
    if reference.title:
        return reference.title
    if quoted := _QUOTED.search(reference.text):
        return quoted[1]
    first, *rest = _STOP.split(reference.text)
    after = _AFTER_INITIALS.match(first)
    for part in [first[after.end() :], *rest] if after else rest:
        if len(part.split()) > 1 and not _VENUE.match(part.strip()):
            return re.sub(r",? \(?\d{4}[a-z]?\)?$", "", part.strip(" ."))
    return None


def has_title(reference: Reference, title: str) -> bool:
    """Whether this is the entry's whole title, and not a part of it or one like it."""
    own = title_of(reference) or ""
    if own.endswith(("?", "!")):  # which may or may not have ended it
        whole = re.search(rf"{re.escape(own)} [^.]+", reference.text)
        if whole and letters(title) == letters(whole[0]):
            return True
    return bool(letters(title)) and letters(title) == letters(own)


def first_author(reference: Reference) -> list[str]:
    """The words of that name, which may come in either order."""
    return words(re.split(r"[,;(“\"]| and | & | et al|(?<=\w\w)\. ", plain(reference.text))[0])
