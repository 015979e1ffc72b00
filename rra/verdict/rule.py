"""What every version of the verdict rule is given, and what it answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from rra.records.plan import Task
from rra.records.results import Basis, Printed, TaskResult, TaskStatus
from rra.verdict.intervals import Interval, interval, within


@dataclass(frozen=True)
class Comparison:
    """Some runs of a task, and a value that may have come from the same process."""

    task: Task
    printed: Printed | None
    observations: tuple[float, ...]  # each run's value, or their one statistic
    k: int  # the runs that the other value stands for
    gap: float
    size: float  # of the larger value
    runs: int = 1
    seed_ignored: bool = False
    must_be_exact: bool = False  # the runs repeat, and the plan says that they made the paper

    @cached_property
    def around(self) -> Interval:
        return interval(self.observations, k=self.k, tolerance=self.task.tolerance)

    def is_within(self, half: float) -> bool:
        return within(self.gap, half, self.size)

    def bases(self, halves: dict[Basis, float]) -> list[Basis]:
        return [basis for basis, half in halves.items() if self.is_within(half)]


@dataclass(frozen=True)
class Reason:
    code: str
    text: str
    more_runs: int | None = None  # that would give a verdict


@dataclass(frozen=True)
class Decision:
    status: TaskStatus
    half: float  # of the interval that is shown
    basis: Basis | None = None
    reason: Reason | None = None

    def fields(self, centre: float) -> dict[str, object]:
        """As a TaskResult has them."""
        return {
            "status": self.status,
            "basis": self.basis,
            "interval": (centre - self.half, centre + self.half),
            "reason_code": self.reason and self.reason.code,
            "reason": self.reason and self.reason.text,
            "more_runs": self.reason and self.reason.more_runs,
        }


class VerdictRule(Protocol):
    """Stored results are checked by the rule that judged them, so a released one never changes."""

    def against_paper(self, runs: Comparison, printed: Printed) -> Decision: ...

    def against_artifact(self, recorded: Comparison) -> Decision:
        """The observations are the artifact's, and the gap is a later run's."""

    def rerun_range(self, task: Task, result: TaskResult) -> tuple[float, float] | None:
        """What verify.sh accepts of the first run. None where no noise is known to go by."""
