"""The datasets, methods and parts of a model that a sentence speaks of."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rra.checks.alignment.settings.stated import Groups
from rra.records.paper import Paper

PARTS = re.compile(
    r"(?i)\b(?:generator|discriminator|critic|actor|encoder|decoder|teacher|student|backbone"
    r"|fine-?tun(?:ing|ed?)|pre-?train(?:ing)?|linear (?:prob|eval)\w+|(?:inner|outer)[- ]loop"
    r"|(?:first|second|third) (?:stage|phase)|(?:stage|phase) \d)\b"
)
_NAME = r"(?:[A-Z]|[a-z0-9]+[A-Z])[\w+]*(?:[-.][\w+]+)*(?: (?:[A-Z][a-z]+\b|\d\b(?![.,]\d)))?"
_KIND = r"(?:data ?sets?|tasks?|benchmarks?|corpus|environments?|problems?|experiments?|data)\b"
_AND = r"(?:,? (?:and|or|&) |, ?|/)(?:the )?"
_INTRODUCED = re.compile(
    rf"\b(?:[Ff]or|[Oo]n) (?:the |both )?(?P<names>{_NAME}(?:{_AND}{_NAME})*)"
    rf"|\b(?:[Ff]or|[Oo]n|[Ii]n) the (?P<plain>[\w-]+(?: [\w-]+)?) {_KIND}"
)
_NOT_A_LABEL = re.compile(
    r"(?i)(?:tables?|tab|figures?|fig|sections?|sec|appendix|eq|equation|algorithm|[gct]pus?|nvidia"
    r"|[avhpk]\d+|rtx|gtx|tesla|intel|google|colab|github|pytorch|tensorflow|python|adamw?|sgd|relu"
    r"|rmsprop|all|each|every|both|same|other|remaining|main|full|whole|entire|following|our|ours"
    r"|train(?:ing)?|test(?:ing)?|val(?:idation)?|dev|values?|settings?|default|none|true|false"
    r"|models?|methods?|data(?:sets?)?|mean|std|average|avg|total|best|final|accuracy|acc"
    r"|error|loss"
    r"|f1|auc|mse|time|score|results?|yes|no|the|we|a|an|in|on|for|of|and|with|original|used"
    r"|chosen|selected|(?:hyper-?)?parameters?|random|linear|standard|base|baselines?|paper|log"
    r"|different|various|reproducibility|labell?ed|unlabell?ed|cpu|cuda|auto|max|min|sum"
    r"|l[12]|first|last|two"
    r"|three|name|symbol|description)\b.*|[\W\d]*|._?"
)


@dataclass(frozen=True)
class Group:
    labels: tuple[str, ...]
    start: int
    end: int


def is_label(text: str) -> bool:
    return not _NOT_A_LABEL.fullmatch(text)


class Labels:
    def __init__(self, paper: Paper, known: Iterable[str]) -> None:
        """A name in a table's margin counts as it is cased there, and `known` in any case."""
        margins = {
            label
            for table in paper.tables
            for cell in table.cells
            for label in (*cell.row, *cell.column)
            if re.fullmatch(_NAME, label) and not re.fullmatch(r"[A-Z][a-z]+ \w+", label)
        }
        spellings = {re.escape(label) for label in margins if is_label(label)}
        for label in filter(is_label, known):
            if len(parts := re.findall(r"[^\W\d_]+|\d+", label)) <= 5 and parts:
                spellings.add(f"(?i:{'[-_ .]?'.join(parts)})")
        either = "|".join(sorted(spellings, key=lambda each: (-len(each), each))) or "(?!)"
        longer = r"(?:-\w+|\++)*(?: [A-Z][a-z]+\b)?"  # "Reef-Large" is not "Reef"
        self._known = re.compile(rf"(?<![\w-])(?:{either}){longer}(?!\w)")

    def groups(self, text: str) -> list[Group]:
        """Labels that are listed together make one group."""
        spans = [found.span() for found in self._known.finditer(text)]
        more = [found.span() for found in PARTS.finditer(text)]
        for found in _INTRODUCED.finditer(text):
            if found["plain"]:
                more.append(found.span("plain"))
            else:
                names = re.compile(_NAME).finditer(text, *found.span("names"))
                more += [name.span() for name in names]
        for start, end in more:
            is_new = all(end <= first or last <= start for first, last in spans)
            if is_new and (is_label(text[start:end]) or PARTS.fullmatch(text[start:end])):
                spans.append((start, end))
        groups: list[Group] = []
        for start, end in sorted(spans):
            if groups and re.fullmatch(_AND, text[groups[-1].end : start]):
                last = groups.pop()
                groups.append(Group((*last.labels, text[start:end]), last.start, end))
            else:
                groups.append(Group((text[start:end],), start, end))
        return groups

    def context(self, titles: Iterable[str], earlier: tuple[str, ...]) -> Groups:
        """A paragraph that turns to "For Cora, …" stays there; else its heading or section's."""
        for number, sentence in reversed(list(enumerate(earlier))):
            groups = self.groups(sentence)
            is_heading = number == 0 and len(sentence) < 40
            turns = re.match(r"(?:For|On|In) ", sentence) and groups and groups[0].start < 12
            if groups and (is_heading or turns):
                return (groups[0].labels,)
        return tuple(group.labels for title in titles for group in self.groups(title))
