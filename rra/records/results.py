"""What a build found."""

from collections.abc import Iterable
from typing import Literal, TypeVar

from pydantic import Field

from rra.base.record import Record, Sha256
from rra.records.conclusions import ClaimResult, FigureResult
from rra.records.matches import Matches, Original
from rra.records.shapes import TableShape
from rra.records.usage import RoleUsage

Severity = Literal["error", "warning", "note"]
ExperimentStatus = Literal["completed", "failed", "timed-out", "blocked"]
TaskStatus = Literal[
    "reproduced", "mismatch", "inconclusive", "measured", "blocked", "resource-limit", "invalid"
]
Basis = Literal["exact", "interval", "floor"]
RuleVersion = Literal[1, 2]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

RUN_BIT_CHANGED = "run-bit-changed"
SHIPPED_RESULT = "shipped-result"
NOT_IN_PAPER = "value-not-in-paper"


def _is_none(value: object) -> bool:
    return value is None


def _is_empty(value: object) -> bool:
    return not value


class Finding(Record):
    """Something that a person should know, with its place."""

    code: str = Field(description="A stable name for the kind of finding.")
    severity: Severity = Field(description="How much it matters.")
    message: str = Field(description="What was found, and the fix.")
    path: str | None = Field(
        default=None, description="The file, relative to the code or artifact."
    )
    line: int | None = Field(default=None, description="The line, counted from 1.")
    mend: str | None = Field(default=None, description="What to do, unless the message says.")
    quote: str | None = Field(default=None, description="The paper's words that it rests on.")
    paper_place: str | None = Field(default=None, description="Where the paper has those words.")
    category: str | None = Field(default=None, description="For the Aligner's: what kind of thing.")
    code_line: str | None = Field(
        default=None, description="For the Aligner's, in a build: the text of `line` at that time."
    )
    # These two are written only where they are set, so that no stored hash moves.
    task: str | None = Field(
        default=None, exclude_if=_is_none, description="For `unsupported-value`: the task's id."
    )
    option: str | None = Field(
        default=None, exclude_if=_is_none, description="An option to add to the next `rra build`."
    )

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path or ""


F = TypeVar("F", bound=Finding)


def by_severity(findings: Iterable[F]) -> tuple[F, ...]:
    return tuple(sorted(findings, key=lambda each: SEVERITIES.index(each.severity)))


class Printed(Record):
    """A value as a paper prints it."""

    value: float = Field(description="The point value, or a range's midpoint.")
    precision: float = Field(description="Half a unit of its last printed digit.")
    spread: float | None = Field(default=None, description="What follows ±, if anything.")


class Evidence(Record):
    """Where one run's value came from."""

    run: str = Field(description="The run's id in the ledger.")
    seed: int = Field(description="The run's seed.")
    path: str = Field(description="The output file, relative to the build's folder.")
    sha256: Sha256 = Field(description="That file's hash when the run ended.")
    locator: str = Field(description="The place in the file.")
    token: str = Field(description="The number as the code wrote it, before scaling.")
    quote: str = Field(description="The output around it.")
    among: tuple[Matches, ...] = Field(
        default=(), exclude_if=lambda files: not files, description="For `best` and `reduce`."
    )
    originals: tuple[Original, ...] = Field(
        default=(),
        exclude_if=lambda files: not files,
        description="Where the value is from a listing: the files that were listed.",
    )

    @property
    def paths(self) -> set[str]:
        """Every file that the value rests on."""
        return {self.path, *(x.path for x in self.among), *(x.path for x in self.originals)}


class VariantResult(Record):
    """A task's value under another command or commit. It has no verdict."""

    id: str = Field(description="The variant's name.")
    post_hoc: bool = Field(description="Whether it was chosen after a result was seen.")
    value: float | None = Field(description="The task's statistic over the variant's runs.")
    values: tuple[float, ...] = Field(description="The value of each run that gave one.")
    reason: str | None = Field(description="Why there is no value.")
    evidence: tuple[Evidence, ...] = Field(description="The source of each of `values`.")


class TaskResult(Record):
    """One number, measured and judged."""

    id: str = Field(description="The task's id in the plan.")
    status: TaskStatus = Field(description="The verdict.")
    reason: str | None = Field(default=None, description="Why there is no value or no verdict.")
    reason_code: str | None = Field(default=None, description="A stable name for the reason.")
    reported: float | None = Field(default=None, description="The paper's value.")
    printed: str | None = Field(default=None, description="That value as the paper prints it.")
    value: float | None = Field(default=None, description="The statistic over all planned runs.")
    values: tuple[float, ...] = Field(default=(), description="Each run's scaled value, in order.")
    interval: tuple[float, float] | None = Field(
        default=None, description="The closed interval in which a value matches."
    )
    basis: Basis | None = Field(default=None, description="How a reproduced value matched.")
    gap: float | None = Field(default=None, description="value minus reported.")
    n: int = Field(default=0, description="Independent observations behind the interval.")
    k: int | None = Field(default=None, description="Runs that the paper's value stands for.")
    k_assumed: bool = Field(default=False, description="Whether k is n, as paper_runs is unset.")
    stable: bool | None = Field(
        default=None, description="Whether the runs span at most 10% of the paper's value."
    )
    statistic: str = Field(default="single", description="What was computed over the runs.")
    ddof: int | None = Field(default=None, description="The degrees of freedom removed for std.")
    seed_ignored: bool = Field(default=False, description="Whether the runs count as one.")
    repeats: bool | None = Field(
        default=None, description="Whether a run made again gave the same value; null if untried."
    )
    rests_on: tuple[str, ...] = Field(
        default=(), description="Saved products of the authors that its runs read, under src/."
    )
    doubts: tuple[str, ...] = Field(
        default=(), description="The codes of the findings that put its value or verdict in doubt."
    )
    more_runs: int | None = Field(default=None, description="Runs to add, when inconclusive.")
    recorded: float | None = Field(
        default=None, description="From `rra run`: the artifact's value, which `status` is against."
    )
    paper_status: TaskStatus | None = Field(
        default=None, description="With `recorded`: the verdict of the new runs against the paper."
    )
    evidence: tuple[Evidence, ...] = Field(default=(), description="The source of each value.")
    variants: tuple[VariantResult, ...] = Field(default=(), description="Unscored variants.")
    operands: tuple[str, ...] = Field(
        default=(), exclude_if=_is_empty, description="For a formula: the tasks that it names."
    )
    spreads: tuple[float, ...] = Field(
        default=(), exclude_if=_is_empty, description="The deviation that each run printed, scaled."
    )
    spread_evidence: tuple[Evidence, ...] = Field(
        default=(), exclude_if=_is_empty, description="The source of each of `spreads`."
    )


class ExperimentResult(Record):
    """How one experiment's scored runs ended."""

    id: str = Field(description="The experiment's id in the plan.")
    status: ExperimentStatus = Field(description="completed only when every run was.")
    reason: str | None = Field(default=None, description="Why it did not complete.")
    reason_code: str | None = Field(default=None, description="A stable name for the reason.")
    error_line: str | None = Field(default=None, description="The decisive line of the log.")
    log: str | None = Field(default=None, description="That log, relative to the build's folder.")
    runs: tuple[str, ...] = Field(default=(), description="The ledger ids of its scored runs.")
    seconds: float | None = Field(default=None, description="The longest completed run's time.")
    threads: int | None = Field(default=None, description="That its first run was allowed.")
    peak_memory: int | None = Field(default=None, description="The largest process, in bytes.")
    fetched: dict[str, Sha256] = Field(
        default={},
        description="With the network on: each file that run 0 left, downloads among them.",
    )
    remade: tuple[str, ...] = Field(
        default=(), description="Shipped files that a probe computed again, with the same values."
    )


class Results(Record):
    """The outcome of every experiment and task of a plan."""

    format: Literal[1] = Field(default=1, description="The format version.")
    verdict_rule: RuleVersion = Field(default=1, description="The rule that gave the verdicts.")
    experiments: tuple[ExperimentResult, ...] = Field(description="In the plan's order.")
    tasks: tuple[TaskResult, ...] = Field(description="In the plan's order; all but `not_tried`.")
    not_tried: tuple[str, ...] = Field(
        default=(), exclude_if=_is_empty, description="The tasks that `rra run --task` left out."
    )
    claims: tuple[ClaimResult, ...] = Field(
        default=(), exclude_if=_is_empty, description="In the plan's order."
    )
    figures: tuple[FigureResult, ...] = Field(
        default=(), exclude_if=_is_empty, description="In the plan's order."
    )
    tables: tuple[TableShape, ...] = Field(
        default=(), exclude_if=_is_empty, description="Where the tasks of each [[table]] stand."
    )
    findings: tuple[Finding, ...] = Field(default=(), description="The most severe first.")
    usage: tuple[RoleUsage, ...] = Field(default=(), description="Tokens and cost, by role.")
    stopped: str | None = Field(
        default=None, description="Why the build has paused, as a finding's code; null if it ended."
    )


class Validation(Record):
    """The faults of an artifact."""

    format: Literal[1] = Field(default=1, description="The format version.")
    valid: bool = Field(description="True when no finding is an error.")
    findings: tuple[Finding, ...] = Field(description="Every fault, each with its place.")
