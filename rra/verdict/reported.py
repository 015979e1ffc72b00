"""Faults of the paper's own numbers that the runs show: a wrong spread, two values for one."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from rra.records.observations import observations_of
from rra.records.plan import Plan
from rra.records.results import Finding, Printed, TaskResult
from rra.verdict.intervals import CONFIDENCE
from rra.verdict.recheck import places_of
from rra.verdict.student import t_quantile

About = tuple[tuple[str, ...], Finding]  # the tasks, and what was found

_LOG_RATIO = 3.2  # in standard errors. Two samples of one process pass about 99 times in 100


def reported_faults(
    plan: Plan, printed: Mapping[str, Printed], results: Sequence[TaskResult]
) -> Iterator[About]:
    judged = [each for each in results if each.value is not None and each.id in printed]
    judged = [each for each in judged if not each.operands]
    for result in judged:
        value, runs = printed[result.id], observations_of(result)
        is_own = plan.same_seeds and result.basis == "exact" and result.repeats is not False
        if not fits_spread(value, runs, result.n, result.k) or (
            is_own and not is_spread_of(value, runs)
        ):
            message = (
                f"{result.id}: the paper's spread ({result.printed}) fits the runs neither as a "
                "standard deviation, a standard error nor a confidence interval. Their standard "
                f"deviation is {statistics.stdev(runs):.3g}."
            )
            yield (result.id,), Finding(code="spread-differs", severity="warning", message=message)
    yield from _reported_twice(plan, printed, judged)


def fits_spread(printed: Printed, values: Sequence[float], n: int, k: int | None) -> bool:
    """True too where there is no spread to compare, or fewer than three runs."""
    if printed.spread is None or n < 3:
        return True
    k = k if k and k > 1 else n
    deviation = statistics.stdev(values)
    error = deviation / math.sqrt(k)
    widest = max(deviation, t_quantile(min(k - 1, 20), CONFIDENCE) * error)
    factor = math.exp(_LOG_RATIO * math.sqrt((1 / (n - 1) + 1 / (k - 1)) / 2))
    low, high = printed.spread - printed.precision, printed.spread + printed.precision
    return high >= error / factor and low <= widest * factor


def is_spread_of(printed: Printed, values: Sequence[float]) -> bool:
    """Whether the printed spread, if any, is a usual measure of these very runs, rounded."""
    if printed.spread is None or (n := len(values)) < 3:
        return True
    of_error = (1, 1.96, 2, t_quantile(n - 1, CONFIDENCE))
    factors = (1, 2, *(each / math.sqrt(n) for each in of_error))
    deviations = statistics.stdev(values), statistics.pstdev(values)
    # The spread may have fewer digits than the value, and the runs' values were rounded too.
    digits = len(f"{printed.spread:.12f}".rstrip("0").partition(".")[2]) or 1
    half = 1.2 * max(printed.precision, 10**-digits / 2)
    return any(abs(d * factor - printed.spread) <= half for d in deviations for factor in factors)


def _reported_twice(
    plan: Plan, printed: Mapping[str, Printed], judged: Sequence[TaskResult]
) -> Iterator[About]:
    by_measurement: dict[object, list[TaskResult]] = {}
    for result in judged:
        task = plan.tasks[result.id]
        places = tuple((each.path, each.locator, each.token) for each in result.evidence)
        # Two numbers of one line can be equal by chance. Then only one selector shows sameness.
        is_placed = any(len(places_of(each)) == 1 for each in result.evidence)
        selector = None if is_placed else repr(task.extract)
        statistic = task.statistic.replace("single", "mean"), result.ddof
        by_measurement.setdefault((places, selector, statistic), []).append(result)

    def span(result: TaskResult) -> tuple[float, float]:
        """What the printed value can have been rounded from, in the code's unit."""
        value, scale = printed[result.id], plan.tasks[result.id].scale
        half = value.precision / abs(scale) * (1 - 1e-6)
        return value.value / scale - half, value.value / scale + half

    for same in by_measurement.values():
        for one, other in pairwise(sorted(same, key=span)):
            if span(one)[1] < span(other)[0]:
                message = (
                    f"{one.id} and {other.id} are one measurement, and the paper gives both "
                    f"{one.printed} and {other.printed}. Correct the paper, or the task that "
                    "reads the wrong number."
                )
                finding = Finding(code="reported-twice", severity="error", message=message)
                yield (one.id, other.id), finding
