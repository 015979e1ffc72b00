"""Find citations in a paper's text: by key, by number, or by author and year."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rra.records.paper import Paper, Reference
from rra.references.entries import first_author, plain, words

_BRACKETS = re.compile(r"\[([^\[\]]{1,600})\]|(?<![\w.])(@[\w:/-]*\w)")
_RAISED = re.compile(r"(?:(?<=[A-Za-z]{3})|(?<=[a-z)][.,]))\^\{([\d,–\- ]+)\}")
_INTERVAL = re.compile(r"(?:[∈=×∼~]|\b(?:range|interval|shape|sizes?)(?: of)?) ?$|\b\w$")
_NAME = r"[A-Z][^\W\d_]+(?:[-'’][^\W\d_]+)*"
_YEAR = r"(?:19|20)\d\d[a-z]?\b"
_AUTHORS = re.compile(
    rf"\b(?P<first>{_NAME})(?:(?P<many> et al\b\.?)|(?:, {_NAME},?)? (?:and|&) (?P<last>{_NAME}))?"
    rf"(?:(?:['’]s)?,? ?[(\[]?(?P<years>{_YEAR}(?:[,;] ?{_YEAR})*)[)\]]?)?"
)


@dataclass(frozen=True)
class Mark:
    start: int
    end: int
    keys: tuple[str, ...]


def flat(text: str) -> str:
    return " ".join(plain(text).split())


class Citations:
    """A paper cites in one style, so `[1, 2]` is no citation where the others name authors."""

    def __init__(self, paper: Paper) -> None:
        self._keys = {flat(each.key): each.key for each in paper.references}
        self._by_author: dict[str, list[Reference]] = {}
        for reference in paper.references:
            for word in set(first_author(reference)):
                self._by_author.setdefault(word, []).append(reference)
        self._is_latex = paper.kind == "latex"
        texts = [flat(passage.text) for _, passage in paper.passages() if not passage.listing]
        counts = {
            style: len({key for text in texts for mark in style(text) for key in mark.keys})
            for style in (self._bracketed, self._dated, self._raised)
        }
        self._is_bracketed = 2 * counts[self._bracketed] >= counts[self._dated]
        self._is_raised = counts[self._raised] > 2 * max(
            counts[self._bracketed], counts[self._dated]
        )

    def marks(self, text: str) -> list[Mark]:
        """Of a text made `flat`, in order. "Lee et al. [3]" is one."""
        found = [*self._named(text)]
        found += self._bracketed(text) if self._is_bracketed or self._is_latex else ()
        found += self._raised(text) if self._is_raised else ()
        kept: list[Mark] = []
        for mark in sorted(found, key=lambda each: each.start):
            if kept and mark.start - kept[-1].end <= 1 and set(mark.keys) & set(kept[-1].keys):
                mark = Mark(kept.pop().start, mark.end, mark.keys)
            kept.append(mark)
        return kept

    def _bracketed(self, text: str) -> Iterator[Mark]:
        for found in _BRACKETS.finditer(text):
            inside = found[1] or found[2]
            is_numbers = re.fullmatch(r"[\d,;.–\- ]+", inside)
            if is_numbers and _INTERVAL.search(text[max(found.start() - 12, 0) : found.start()]):
                continue
            keys = self._listed(inside)
            if any(keys) and (all(keys) or not is_numbers):
                yield Mark(found.start(), found.end(), tuple(filter(None, keys)))

    def _raised(self, text: str) -> Iterator[Mark]:
        for found in _RAISED.finditer(text):
            if all(keys := self._listed(found[1])):
                yield Mark(found.start(), found.end(), tuple(keys))

    def _listed(self, inside: str) -> list[str]:
        """An item that is no key gives an empty string."""
        names: list[str] = []
        for part in re.split(r" ?[,;] ?", inside.strip()):
            if span := re.fullmatch(r"(\d{1,3}) ?[–-]+ ?(\d{1,3})", part):
                names += map(str, range(int(span[1]), int(span[2]) + 1))
            else:
                names.append(part if part in self._keys else re.sub(r"^(?:.*@|\^)", "", part))
        return [self._keys.get(name, "") for name in names] or [""]

    def _dated(self, text: str) -> Iterator[Mark]:
        return (m for m in self._named(text) if re.search(_YEAR, text[m.start : m.end]))

    def _named(self, text: str) -> Iterator[Mark]:
        at = 0
        while found := _AUTHORS.search(text, at):
            years = re.findall(_YEAR, found["years"] or "") or ([""] if found["many"] else [])
            keys = [key for year in years if (key := self._meant(found, year))]
            at = found.end() if keys else found.end("first")
            if keys:
                yield Mark(found.start(), found.end(), tuple(keys))

    def _meant(self, found: re.Match[str], year: str) -> str | None:
        fitting = [
            each
            for each in self._by_author.get(words(found["first"])[-1], ())
            if year[:4] in each.text and set(words(found["last"] or "")) <= set(words(each.text))
        ]
        if len(fitting) > 1 and year[4:]:
            lettered = [each for each in fitting if year in each.text]
            fitting = lettered or fitting[ord(year[4]) - ord("a") :][:1]
        if len(fitting) > 1 and year:  # "et al." is the one with more authors
            fitting.sort(key=lambda each: each.text.partition(each.title or year)[0].count(","))
            return fitting[-1 if found["many"] else 0].key
        return fitting[0].key if len(fitting) == 1 else None
