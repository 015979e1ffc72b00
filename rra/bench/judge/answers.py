"""What the Judge hands in, and the gates that check it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from rra.agents.citations import Citation, line_at, miscited, misquoted, place_of
from rra.base.record import Record, Text
from rra.bench.judge.exhibits import CODE, REFERENCE, RUNS
from rra.codebase.revision import Revision
from rra.records.grades import CitedLine
from rra.records.paper import Paper

KEY_POINTS = 5

_PROSE = re.compile(r"(?i)\.(?:md|markdown|rst|tex|html?|log)$|(?:^|/)readme[^/]*$")
_COMMENT = re.compile(r"\s*(?:#(?!include|define|pragma|SBATCH)|//|%\s|\"\"\"|''')")


class Grounded(Record):
    number: int = Field(description="Its number in the brief.")
    reason: Text = Field(description="What you found, in a sentence or two.")
    evidence: tuple[Citation, ...] = Field(default=(), description="The lines that show it.")

    @property
    def cited(self) -> tuple[CitedLine, ...]:
        return tuple(CitedLine(**each.model_dump()) for each in self.evidence)


class Ruling(Grounded):
    verdict: Literal["pass", "fail", "unsure"] = Field(description="Only pass earns anything.")


class Rulings(Record):
    rulings: tuple[Ruling, ...] = Field(description="One for each requirement of the brief.")


class Award(Grounded):
    points: int = Field(ge=0, description="A whole number, up to the most that the brief gives.")


class Awards(Record):
    marks: tuple[Award, ...] = Field(description="One for each item of the brief.")


class KeyPoint(Record):
    point: Text = Field(description="What a faithful implementation must do, with its details.")
    quote: Text = Field(description="The paper's words that say so.")


class KeyPoints(Record):
    points: tuple[KeyPoint, ...] = Field(description=f"Exactly {KEY_POINTS}.")


@dataclass(frozen=True)
class KeyPointGate:
    paper: Paper

    def refusals(self, answer: KeyPoints) -> Iterator[str]:
        different = {" ".join(each.point.casefold().split()) for each in answer.points}
        if not len(answer.points) == len(different) == KEY_POINTS:
            yield f"Give exactly {KEY_POINTS} points, all different."
        yield from (misquoted(p.quote) for p in answer.points if not place_of(self.paper, p.quote))


@dataclass(frozen=True)
class RulingGate:
    files: Revision
    count: int
    needs_run: bool

    def refusals(self, answer: Rulings) -> Iterator[str]:
        yield from _miscounted(answer.rulings, self.count)
        for each in answer.rulings:
            faults = list(miscited(self.files, each.evidence))
            if each.verdict == "pass" and self.needs_run and not _cites(each, RUNS):
                faults.append(f"a pass needs a line under {RUNS}, where the engine's runs are.")
            elif (
                each.verdict == "pass" and not self.needs_run and not _cites_code(self.files, each)
            ):
                faults.append(
                    "a pass needs a line of the submission's code, not prose or a comment."
                )
            yield from (f"Number {each.number}: {fault}" for fault in faults)


@dataclass(frozen=True)
class AwardGate:
    files: Revision
    count: int
    most: int
    needs_reference: bool

    def refusals(self, answer: Awards) -> Iterator[str]:
        yield from _miscounted(answer.marks, self.count)
        for each in answer.marks:
            faults = list(miscited(self.files, each.evidence))
            if each.points > self.most:
                faults.append(f"the most is {self.most} points.")
            if each.points and not _cites_code(self.files, each):
                faults.append(
                    "points need a line of the submission's code, not prose or a comment."
                )
            if each.points and self.needs_reference and not _cites(each, REFERENCE):
                faults.append(f"points need the line under {REFERENCE} that you compared it with.")
            yield from (f"Number {each.number}: {fault}" for fault in faults)


def _miscounted(given: Sequence[Grounded], count: int) -> Iterator[str]:
    counts, wanted = Counter(each.number for each in given), range(1, count + 1)
    yield from (f"The brief has no number {n}." for n in counts if n not in wanted)
    yield from (
        f"Number {n} has {counts[n]} answers, and needs one." for n in wanted if counts[n] != 1
    )


def _cites(given: Grounded, top: str) -> bool:
    return any(each.path.startswith(top) for each in given.evidence)


def _cites_code(files: Revision, given: Grounded) -> bool:
    return any(
        each.path.startswith(CODE)
        and not _PROSE.search(each.path)
        and not _COMMENT.match(line_at(files, each))
        for each in given.evidence
    )
