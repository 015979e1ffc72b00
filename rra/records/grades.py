"""How `rra bench` graded implementations: by a rubric, by a judge's marks, and from their runs."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record
from rra.records.results import Finding
from rra.records.usage import RoleUsage

Measure = Literal[
    "rubric", "paper-level", "code-level", "mixed-level", "execution-rate", "performance-gap"
]
Category = Literal["Code Development", "Code Execution", "Result Analysis"]
Outcome = Literal["passed", "failed", "partial", "unjudged", "unrun"]

# How each measure is written.
FORMS: dict[Measure, str] = {
    "rubric": ".2%",
    "paper-level": ".1f",
    "code-level": ".1f",
    "mixed-level": ".1f",
    "execution-rate": ".0%",
    "performance-gap": ".2%",
}


class CitedLine(Record):
    """A line that the judge rests on. The gate has found it there."""

    path: str = Field(description="Under submission/, launchers/, reference/ or runs/.")
    line: int = Field(description="Counted from 1.")
    text: str = Field(description="That line, or a part of it.")


class LeafGrade(Record):
    """One requirement of a rubric."""

    id: str = Field(description="Its id in the rubric.")
    requirements: str = Field(description="What it asks for.")
    category: str | None = Field(description="Its task_category.")
    share: float = Field(description="What a pass adds to the rubric's score.")
    outcome: Outcome = Field(description="unrun: it needs a run, and the record has none.")
    score: float = Field(description="What it counts, from 0 to 1.")
    reason: str = Field(description="The judge's, or why there is no judgement.")
    evidence: tuple[CitedLine, ...] = Field(default=(), description="A pass by our judge has some.")


class Mark(Record):
    """One key point of the paper, or one aspect of the code."""

    subject: str = Field(description="What was marked.")
    points: int = Field(description="What it got.")
    most: int = Field(description="What it could have got.")
    reason: str = Field(description="The judge's.")
    evidence: tuple[CitedLine, ...] = Field(default=(), description="Any point needs some.")


class TaskGap(Record):
    """One reference value, and what the submission's runs gave for it."""

    task: str = Field(description="As the references name it.")
    reference: float = Field(description="The mean of its reference values.")
    value: float | None = Field(description="Null if the record has no sound one.")
    gap: float = Field(description="From 0 to 2; 1 where there is no value.")


class Measures(Record):
    """Each is null where it was not taken."""

    rubric: float | None = Field(default=None, description="From 0 to 1.")
    paper_level: float | None = Field(default=None, description="From 0 to 100.")
    code_level: float | None = Field(default=None, description="From 0 to 100.")
    mixed_level: float | None = Field(default=None, description="From 0 to 100.")
    execution_rate: float | None = Field(default=None, description="For one paper, 0 or 1.")
    performance_gap: float | None = Field(default=None, description="From 0 to 2; 0 is best.")

    def of(self, measure: Measure) -> float | None:
        value: float | None = getattr(self, measure.replace("-", "_"))
        return value


class PaperGrades(Record):
    """One implementation of one paper."""

    id: str = Field(description="Its id in the suite, or the name of the graded tree's file.")
    measures: Measures = Field(description="Its figures.")
    leaves: tuple[LeafGrade, ...] = Field(default=(), description="Behind the rubric's score.")
    marks: dict[Measure, tuple[Mark, ...]] = Field(default={}, description="Behind each level.")
    gaps: tuple[TaskGap, ...] = Field(default=(), description="Behind the performance gap.")
    gaps_against: Literal["references", "paper"] | None = Field(
        default=None, description="paper: the reported values of the submission's own tasks."
    )
    folder: str | None = Field(
        default=None, description="If it was implemented here: relative to the benchmark's folder."
    )


class Grades(Record):
    """What `rra bench` prints for implementations or a graded tree, and keeps as grades.json."""

    format: Literal[1] = Field(default=1, description="The format version.")
    judge: str | None = Field(default=None, description="The model or agent; null if none judged.")
    code_dev: bool = Field(description="Whether only Code Development leaves count.")
    means: Measures = Field(description="Each over the papers that have it. Null during a pause.")
    papers: tuple[PaperGrades, ...] = Field(description="Those that are graded, in order.")
    findings: tuple[Finding, ...] = Field(default=(), description="The most severe first.")
    usage: tuple[RoleUsage, ...] = Field(default=(), description="Tokens and cost, by role.")
    stopped: str | None = Field(default=None, description="Why it has paused; null if it ended.")
