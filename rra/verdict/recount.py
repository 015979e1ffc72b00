"""Recompute a stated result from the values that its evidence gives.

`validate` takes the values from the manifest's quotes, and the audit from the runs' own files.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rra.records.plan import Plan, Task
from rra.records.printed import parse_printed
from rra.records.results import NOT_IN_PAPER, Printed, TaskResult
from rra.verdict.judge import Judge
from rra.verdict.overrides import invalidated, not_in_paper, resting_on

JUDGED = ("reproduced", "mismatch", "inconclusive", "measured")  # the statuses that need a value

COMPUTED = (
    *("value", "status", "basis", "n", "k", "gap", "stable", "interval", "statistic"),
    *("reported", "printed", "recorded", "paper_status"),
)


@dataclass(frozen=True)
class Difference:
    field: str
    stated: object
    computed: object


@dataclass(frozen=True)
class Recount:
    plan: Plan
    result: TaskResult  # by the numbers alone, before a shipped result or the audit overrules it

    def differences(self, stated: TaskResult) -> list[Difference]:
        """The fields of `stated` that do not follow from the values."""
        due = resting_on(self.plan, self.result, stated.rests_on)
        if stated.reason_code == NOT_IN_PAPER:
            due = not_in_paper(due)
        if stated.status == "invalid":
            due = invalidated(due, "", "")
        fields = (Difference(name, getattr(stated, name), getattr(due, name)) for name in COMPUTED)
        return [each for each in fields if not agree(each.stated, each.computed)]


def recount(
    plan: Plan,
    judge: Judge,
    stated: TaskResult,
    values: Sequence[float],
    observed: TaskResult | None,
) -> Recount:
    """`observed` is the artifact's own result, where `stated` is that of a later run."""
    task, measured = plan.tasks[stated.id], stated.model_copy(update={"values": tuple(values)})
    return Recount(plan, judge.again(task, printed_of(task), measured, observed))


def printed_of(task: Task) -> Printed | None:
    with suppress(ValueError):
        return None if task.reported is None else parse_printed(task.reported)
    return None


def agree(stated: object, computed: object) -> bool:
    if isinstance(stated, tuple) and isinstance(computed, tuple):
        return all(map(agree, stated, computed))
    if isinstance(stated, float) and isinstance(computed, float):
        return math.isclose(stated, computed, rel_tol=1e-9)
    return stated == computed
