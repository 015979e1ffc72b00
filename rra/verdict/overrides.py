"""What can take a verdict away after the numbers were compared: saved results, paper, audit."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

from rra.base.units import listed
from rra.records.plan import Experiment, Plan
from rra.records.results import NOT_IN_PAPER, SHIPPED_RESULT, TaskResult


def unlisted(plan: Plan, experiment: Experiment, paths: Iterable[str]) -> list[str]:
    """Those that `shipped` does not name, in this experiment or in one that it needs."""
    chain = [experiment, *(plan.experiments[name] for name in plan.ancestors(experiment))]
    allowed = {
        posixpath.normpath(posixpath.join(start, entry))
        for each in chain
        for entry in each.shipped
        for start in (".", each.workdir)
    }
    return [
        path
        for path in paths
        if path not in allowed
        if not any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in allowed)
    ]


def resting_on(plan: Plan, result: TaskResult, products: Iterable[str]) -> TaskResult:
    """The result of runs that read these saved products of the authors."""
    paths = tuple(sorted(products))
    if not paths:
        return result
    result = result.model_copy(update={"rests_on": paths})
    experiment = plan.experiments[plan.experiment_id(plan.tasks[result.id])]
    if not (others := unlisted(plan, experiment, paths)):
        return result
    reason = (
        f"The value rests on {listed(others, 3)}, which came with the code and which these runs "
        "did not compute. — To compute it, run the step that makes it, and list it under outputs. "
        f"To start from it, list it under shipped in the experiment {experiment.id}."
    )
    return overruled(result, "inconclusive", SHIPPED_RESULT, reason)


def not_in_paper(result: TaskResult) -> TaskResult:
    """The result of a task whose `reported` the paper does not print."""
    if (result.paper_status or result.status) != "reproduced":
        return result
    reason = (
        f"It matches the plan's {result.printed}, which the paper does not print. — Correct the "
        "paper, or the task's reported. For a number that is only in a plot, leave reported out."
    )
    return overruled(result, "inconclusive", NOT_IN_PAPER, reason)


def invalidated(result: TaskResult, code: str, reason: str) -> TaskResult:
    return overruled(result, "invalid", code, reason)


def overruled(result: TaskResult, status: str, code: str, reason: str) -> TaskResult:
    update = {"status": status, "reason_code": code, "reason": reason}
    update |= {"paper_status": status} if result.paper_status else {}
    return result.model_copy(update=update | dict.fromkeys(("basis", "more_runs")))
