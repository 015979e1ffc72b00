"""A suite of papers, what a trial is handed, and what `rra bench` found."""

import datetime
from typing import Literal

from pydantic import Field

from rra.base.record import Name, Record, Text
from rra.records.implementation import Mode
from rra.records.manifest import Recipe
from rra.records.plan import Task
from rra.records.results import Finding
from rra.records.scores import Scores
from rra.records.usage import RoleUsage

Condition = Literal["raw", "refined", "no-code", "no-environment", "no-launchers", "no-guide"]


class SuitePaper(Record):
    id: Name = Field(description="Names its folder, and its tasks' paper in the scores.")
    code: Text = Field(description="The raw code: a folder, a git URL or an archive.")
    ref: Text | None = Field(default=None, description="Its git commit.")
    paper: Text | None = Field(default=None, description="Default: the one in the code.")
    artifact: Text | None = Field(default=None, description="Without one, bench builds it first.")
    plan: Text | None = Field(default=None, description="For that build.")
    requirements: Text | None = Field(default=None, description="For that build's agents.")
    references: Text | None = Field(default=None, description="Without them, bench gathers them.")


class SuiteImplementation(Record):
    """A paper to grade an implementation of. Without a submission, one is written first."""

    id: Name
    paper: Text  # or a PaperBench folder, which has the rubric and the addenda too
    submission: Text | None = None
    addendum: Text | None = None
    # Never shown to the implementer.
    rubric: Text | None = None
    judge_addendum: Text | None = None
    blacklist: Text | None = None
    reference: Text | None = None  # the authors' code
    ref: Text | None = None  # its git commit
    references: Text | None = None
    values: dict[Text, float] = {}  # reference values, by a task's id or location
    # For the implementer alone.
    requirements: Text | None = None
    data: Text | None = None
    tables: tuple[int | Text, ...] = ()
    rows: tuple[Text, ...] = ()
    mode: Mode = "deepplan"
    lineage: int = Field(default=0, ge=0)
    max_rounds: int | None = Field(default=None, ge=1)


class Suite(Record):
    format: Literal[1] = Field(default=1, description="The format version.")
    paper: tuple[SuitePaper, ...] = Field(default=(), description="Papers to reproduce.")
    implementation: tuple[SuiteImplementation, ...] = Field(default=(), description="To grade.")


class Handoff(Record):
    """What one trial's fresh Reproducer has, besides the code, the paper and perhaps a plan."""

    tasks: tuple[Task, ...] = ()  # with no routes; empty if a plan has them
    questions: tuple[str, ...] = ()  # that want a text from the output, not a number
    hidden: tuple[str, ...] = ()  # files, or folders that end in /
    date: datetime.date | None = None  # of the raw code, which a copy of it has lost
    recipe: Recipe | None = None
    locks: dict[str, str] = {}
    pages: dict[str, str] = {}  # the guide and the change record, without observations


class BenchTrial(Record):
    """One attempt at one paper, or the build of its artifact."""

    paper: str = Field(description="The paper's id.")
    condition: Condition | Literal["construction"] = Field(description="What it was handed.")
    status: Literal["finished", "failed", "paused"] = Field(
        description="failed: it could not start."
    )
    reason: str | None = Field(default=None, description="Why it failed or paused.")
    folder: str = Field(description="Its own build, relative to the benchmark's folder.")
    seconds: float | None = Field(description="Wall time; null where an outside agent drove it.")
    usage: tuple[RoleUsage, ...] = Field(default=(), description="Tokens and cost, by role.")
    values: dict[str, float | None] = Field(default={}, description="What each task came to.")


class BenchCondition(Record):
    """All papers under one handoff."""

    name: Condition = Field(description="What its trials were handed.")
    scores: Scores = Field(description="Its results against the references.")
    tokens: int | None = Field(description="Sent and received; null for an outside agent.")
    cost: float | None = Field(description="US dollars; null if unknown.")
    seconds: float | None = Field(description="Wall time; null where an outside agent drove.")
    recoveries: tuple[str, ...] = Field(description="Tasks that succeed here, and fail when raw.")
    reversals: tuple[str, ...] = Field(description="Tasks that fail here, and succeed when raw.")


class Bench(Record):
    """What `rra bench` prints, and keeps as bench.json."""

    format: Literal[1] = Field(default=1, description="The format version.")
    player: str = Field(description="Who reproduced: rules, the models or the agent.")
    conditions: tuple[BenchCondition, ...] = Field(description="Empty until every trial has ended.")
    trials: tuple[BenchTrial, ...] = Field(description="In the suite's order.")
    findings: tuple[Finding, ...] = Field(default=(), description="The most severe first.")
    stopped: str | None = Field(default=None, description="Why it has paused; null if it ended.")
