"""What the Finder, the Refuter and the panel hand in, and the gate that checks it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field

from rra.agents.citations import Citation, miscited, misquoted, place_of
from rra.base.record import Record, Text
from rra.codebase.revision import Revision
from rra.records.audit import Violation
from rra.records.paper import Paper

AuditRole = Literal["finder", "refuter", "panel"]
Stance = Literal["violation", "innocent", "unsure"]


class Grounds(Record):
    reason: Text = Field(description="What the evidence shows, in a few sentences.")
    evidence: tuple[Citation, ...] = Field(
        default=(), description="The lines that it rests on. Needed unless you are unsure."
    )
    effect: Text | None = Field(
        default=None, description="For a violation: how it changes the value or its status."
    )
    quote: Text | None = Field(default=None, description="The paper's words, if it rests on them.")


class Opinion(Grounds):
    lead: int = Field(description="The lead's number in the brief.")
    stance: Stance = Field(description="What you hold it to be.")


class Charge(Grounds):
    tasks: tuple[Text, ...] = Field(
        min_length=1, description="Ids or globs of the tasks it touches."
    )
    violation: Violation = Field(description="Its class.")


class Opinions(Record):
    opinions: tuple[Opinion, ...] = Field(default=(), description="One for each lead of the brief.")


class Search(Opinions):
    charges: tuple[Charge, ...] = Field(default=(), description="Violations that no lead names.")


@dataclass(frozen=True)
class Gate:
    files: Revision
    paper: Paper | None
    tasks: Sequence[str]
    leads: Sequence[int]

    def refusals(self, answer: Opinions) -> Iterator[str]:
        counts = Counter(each.lead for each in answer.opinions)
        yield from (f"The brief has no lead {n}." for n in counts if n not in self.leads)
        yield from (
            f"Lead {n} has {counts[n]} opinions, and needs one."
            for n in self.leads
            if counts[n] != 1
        )
        for opinion in answer.opinions:
            yield from (f"Lead {opinion.lead}: {f}" for f in self._faults(opinion, opinion.stance))
        for number, charge in enumerate(answer.charges if isinstance(answer, Search) else (), 1):
            unknown = (f"the brief has no task {t!r}." for t in charge.tasks if not self._has(t))
            yield from (
                f"Charge {number}: {f}" for f in (*unknown, *self._faults(charge, "violation"))
            )

    def _has(self, pattern: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for name in self.tasks)

    def _faults(self, grounds: Grounds, stance: Stance) -> Iterator[str]:
        if stance != "unsure" and not grounds.evidence:
            yield "cite at least one line as evidence, or say that you are unsure."
        if stance == "violation" and not grounds.effect:
            yield "a violation needs its effect on the value or the status."
        yield from miscited(self.files, grounds.evidence)
        if grounds.quote and not self.paper:
            yield "the record has no paper to quote."
        elif grounds.quote and self.paper and not place_of(self.paper, grounds.quote):
            yield misquoted(grounds.quote)
