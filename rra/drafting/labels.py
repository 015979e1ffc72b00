"""Whether some words name a table's label, one of its rivals, or neither."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from rra.base.words import Words, is_number
from rra.drafting.vocabulary import core


@dataclass(frozen=True, eq=False)
class Layer:
    """Words from one place: a number's own label, its line, a heading, or the command."""

    phrases: tuple[Words, ...]

    @classmethod
    @lru_cache(maxsize=2**14)
    def of(cls, *texts: str) -> "Layer":
        return cls(tuple(filter(None, map(core, texts))))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for phrase in self.phrases for word in phrase)

    @cached_property
    def runs(self) -> dict[str, Words]:
        """Neighbouring words written as one, since `ResNet` is also spelt `resnet`."""
        spans = [
            phrase[start:end]
            for phrase in self.phrases
            for start in range(len(phrase))
            for end in range(start + 1, min(len(phrase), start + 6) + 1)
        ]
        return {joined(span): span for span in spans}


def joined(form: Iterable[str]) -> str:
    return "".join(f"<{word}>" if is_number(word) else word for word in form)


@dataclass(frozen=True)
class Name:
    """One label, in each of the forms that it may be met in."""

    forms: tuple[Words, ...]

    @classmethod
    def of(cls, *forms: Words) -> "Name":
        return cls(tuple(dict.fromkeys(filter(None, forms))))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for form in self.forms for word in form)

    def found(self, layer: Layer) -> Words:
        """The layer's words that name it, all of it."""
        spans = (
            layer.runs.get(joined(form))
            or (form if layer.words.issuperset(form) and _is_loose(form) else ())
            for form in self.forms
        )
        return max(spans, key=lambda span: len(joined(span)), default=())


def _is_loose(form: Words) -> bool:
    """Whether its words mean the same in any order, and with others between them."""
    return len(set(form)) == len(form) and not any(
        is_number(word) or len(word) == 1 or word == "without" for word in form
    )


@dataclass(frozen=True, eq=False)
class Label:
    """A row's or column's label among its rivals, or a condition that holds for a whole table."""

    text: str
    name: Name
    rivals: tuple[Name, ...] = ()
    implied: bool = False  # it need not be named, so long as no rival is
    heading: str = ""  # what the level is called, such as Dataset
    setting: tuple[Words, str] | None = None  # for `k = 3`: the setting's name and its value
    is_own: bool = False  # it is the authors' method
    is_condition: bool = False
    _decided: dict[Layer, Words | None] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def rival_words(self) -> frozenset[str]:
        return frozenset(word for rival in self.rivals for word in rival.words)

    def decide(self, layer: Layer) -> Words | None:
        """The words that name it; empty if they name a rival; None if they do not settle it."""
        if layer not in self._decided:
            said, others = self.name.found(layer), self.contenders(layer)
            is_rivals = others and (not said or any(set(said) < set(span) for span in others))
            self._decided[layer] = () if is_rivals else said if said and not others else None
        return self._decided[layer]

    def contenders(self, layer: Layer) -> list[Words]:
        """The rivals that it names, other than as a part of this label."""
        said = set(self.name.found(layer))
        return [span for r in self.rivals if (span := r.found(layer)) and not set(span) < said]


def without_citations(text: str) -> str:
    year = r"(?:et al|[A-Za-z,] ?(?:19|20)\d\d)"
    return re.sub(
        rf"\[[\d,;?\s–-]+\]|\[[^\]]*{year}[^\]]*\]|\([^()]*{year}[^()]*\)|et al\.?,?", " ", text
    )
