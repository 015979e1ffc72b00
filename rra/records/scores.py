"""What `rra score` found."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record
from rra.records.results import Basis, Finding, TaskStatus


class TaskScore(Record):
    """One new result, compared with its reference observations."""

    id: str = Field(description="The task's id.")
    paper: str | None = Field(default=None, description="Its paper, if the references name one.")
    status: TaskStatus = Field(description="The verdict. Only reproduced counts as a success.")
    reason: str | None = Field(default=None, description="Why there is no value or no verdict.")
    reason_code: str | None = Field(default=None, description="A stable name for the reason.")
    reported: float | None = Field(default=None, description="The published value.")
    printed: str | None = Field(default=None, description="That value as the paper prints it.")
    value: float | None = Field(default=None, description="The new result.")
    result_values: tuple[float, ...] = Field(default=(), description="The runs behind `value`.")
    values: tuple[float, ...] = Field(default=(), description="The reference observations.")
    mean: float | None = Field(default=None, description="Their mean.")
    interval: tuple[float, float] | None = Field(
        default=None, description="Their closed compatibility interval."
    )
    basis: Basis | None = Field(default=None, description="How a reproduced value matched.")
    gap: float | None = Field(default=None, description="value minus reported.")
    n: int = Field(default=0, description="The number of reference observations.")
    k: int = Field(default=1, description="Observations that the new result stands for.")
    stable: bool | None = Field(
        default=None,
        description="Whether the references span at most 10% of reported, else of their mean.",
    )
    eligible: bool | None = Field(
        default=None,
        description="Whether the published value lies in the interval, or is the mean rounded.",
    )
    flags: tuple[str, ...] = Field(default=(), description="The codes of the findings about it.")


class Rate(Record):
    """The successes among some tasks."""

    tasks: int = Field(description="How many tasks there are, those with no result included.")
    reproduced: int = Field(description="How many are reproduced.")
    success_rate: float | None = Field(description="The fraction; null with no task.")


class PaperScore(Rate):
    """The successes among one paper's tasks."""

    paper: str | None = Field(description="Its name; null for the tasks that name no paper.")
    passed: bool = Field(description="Whether every one of its tasks is reproduced.")


class UnscoredResult(Record):
    """A result for a task that the references do not have."""

    id: str = Field(description="The task's id.")
    paper: str | None = Field(description="Its paper, if the results name one.")
    value: float | None = Field(description="The result.")


class Scores(Record):
    """New results against references."""

    format: Literal[1] = Field(default=1, description="The format version.")
    q: float = Field(description="The interval's coverage.")
    floor: float = Field(description="Its least half-width, as a fraction of the mean.")
    success_rate: float = Field(description="The fraction of all tasks that are reproduced.")
    paper_success_rate: float = Field(description="The fraction of papers that passed.")
    mean_paper_rate: float = Field(description="The mean of the papers' success rates.")
    eligible: Rate = Field(description="Tasks whose references give their published value.")
    stable: Rate = Field(description="Tasks whose references are stable.")
    variable: Rate = Field(description="Tasks whose references are not.")
    papers: tuple[PaperScore, ...] = Field(description="In the references' order.")
    tasks: tuple[TaskScore, ...] = Field(description="Every task of the references, in order.")
    unscored: tuple[UnscoredResult, ...] = Field(default=(), description="Results left over.")
    findings: tuple[Finding, ...] = Field(default=(), description="The most severe first.")
