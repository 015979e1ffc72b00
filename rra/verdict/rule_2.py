"""Verdict rule 2, whose limit bad runs cannot stretch. See docs/explanation/verdicts.md."""

import math
import statistics
from collections.abc import Sequence

from rra.base import moments
from rra.base.units import counted
from rra.extract.numbers import parse_number
from rra.records.plan import Task
from rra.records.printed import half_range
from rra.records.results import Basis, Printed, TaskResult
from rra.verdict.intervals import FLOOR, interval
from rra.verdict.rule import Comparison, Decision, Reason
from rra.verdict.rule_1 import ENOUGH_RUNS, finest_gap, too_little_evidence

_SPREADS = 3
_OUTLIER = 20  # deviations of the runs that agree. Ordinary noise is rarely that far out
_SAME_SEEDS = Reason(
    "same-seeds",
    "The plan says that these runs made the paper's numbers, and they repeat, so only an exact "
    "value matches. — Update the paper; or, if other runs made it, remove same_seeds.",
)


def against_paper(runs: Comparison, printed: Printed) -> Decision:
    unit, spread = 2 * printed.precision, printed.spread
    half = half_range(runs.task.reported or "") + printed.precision
    if runs.is_within(half) and not runs.is_within(printed.precision):  # inside a reported range
        return Decision("reproduced", half, "interval")
    if runs.must_be_exact and not runs.is_within(printed.precision):
        return Decision("mismatch", printed.precision, reason=_SAME_SEEDS)
    deviation = _deviation(runs.observations, unit) if spread is None else spread
    halves = _halves(
        runs,
        exact=printed.precision,
        interval=max(unit, _SPREADS * deviation),
        floor=max(unit, _SPREADS * (spread or 0)),
    )
    if runs.must_be_exact:
        halves = {"exact": printed.precision}
    decision = _decide(runs, halves, has_spreads=spread is not None and runs.runs > 1)
    reason = too_little_evidence(runs, printed, runs.bases(halves))
    if reason and reason.code == "seed-ignored":
        # Runs that count as one still show a gap that no single run of the paper's would have.
        is_open = runs.is_within(max(unit, _SPREADS * (spread or 0))) or bool(decision.basis)
    else:
        is_open = reason is not None and decision.status != "inconclusive"
    return Decision("inconclusive", decision.half, reason=reason) if is_open else decision


def against_artifact(recorded: Comparison) -> Decision:
    """The artifact's own deviation stands where a paper's spread would."""
    unit = 2 * recorded.printed.precision if recorded.printed else 0.0
    limit = max(unit, _SPREADS * _deviation(recorded.observations, unit))
    halves = _halves(recorded, exact=finest_gap(recorded), interval=limit, floor=limit or math.inf)
    return _decide(recorded, halves, has_spreads=len(recorded.observations) > 1)


def _halves(runs: Comparison, *, exact: float, interval: float, floor: float) -> dict[Basis, float]:
    """How far each kind of match reaches: as under rule 1, but no further than these limits."""
    around, has_tolerance = runs.around, runs.task.tolerance is not None
    return {
        "exact": exact,
        "interval": min(around.noise, interval),
        "floor": around.floor if has_tolerance else min(around.floor, floor),
    }


def _decide(runs: Comparison, halves: dict[Basis, float], *, has_spreads: bool) -> Decision:
    half, n = max(halves.values()), len(runs.observations)
    if bases := runs.bases(halves):
        return Decision("reproduced", half, bases[0])
    more = max(ENOUGH_RUNS - n, n)
    gap = f"The gap of {abs(runs.gap):.3g} is"
    if runs.is_within(runs.around.noise):
        text = (
            f"{gap} within the noise of the runs (± {runs.around.noise:.3g}), but too large for a "
            f"match. — See whether a run failed. If none did, {counted(more, 'more run')} would "
            "narrow the interval."
        )
        return Decision("inconclusive", half, reason=Reason("wide-interval", text, more))
    if runs.is_within(FLOOR * abs(runs.around.mean)) and not has_spreads:
        text = f"{gap} under 1%, but no measured variation between runs accounts for it. — "
        if n > 1 or runs.runs > 1:
            text += "If such a gap does not matter, give the task a tolerance."
            return Decision("inconclusive", half, reason=Reason("close", text))
        text += f"{counted(more, 'more run')}, with other seeds, would measure it."
        return Decision("inconclusive", half, reason=Reason("close", text, more))
    return Decision("mismatch", half)


def _nearest_first(values: Sequence[float]) -> list[float]:
    median = statistics.median(values)
    return sorted(values, key=lambda value: (abs(value - median), value))


def without_outliers(values: Sequence[float], unit: float) -> list[float]:
    """If most of the runs agree and the rest lie far off, as failed seeds do, only the former."""
    ordered, median = _nearest_first(values), statistics.median(values)
    total = squares = 0.0
    for count, value in enumerate(ordered):
        if count >= max(3, len(ordered) // 2 + 1):
            deviation = math.sqrt(max(0, squares - total * total / count) / (count - 1))
            if 0 < _OUTLIER * max(deviation, unit) < abs(value - median):
                return ordered[:count]
        total, squares = total + (value - median), squares + (value - median) * (value - median)
    return ordered


def _deviation(values: Sequence[float], unit: float) -> float:
    """From four runs on, without the farthest from their median, and without any other outlier."""
    if len(values) > 3:
        values = without_outliers(values, unit)[: len(values) - 1]
    return moments.stdev(values) if len(values) > 1 else 0.0


def rerun_range(task: Task, result: TaskResult) -> tuple[float, float] | None:
    """Other hardware can move a value as far as a seed does, or across a rounding boundary."""
    first, step = result.values[0], _last_digit(result.evidence[0].token) * abs(task.scale)
    usual = without_outliers(result.values, step)
    noise, low, high = interval(usual).noise, first, first
    if result.repeats is False:
        if len(result.values) == 1:
            return None
        low, high = min(usual), max(usual)
    elif len(usual) < 3 or not noise:  # two runs say too little of the noise
        noise = FLOOR * abs(first) if task.tolerance is None else 0
    half = max(noise, step, task.tolerance or 0) * (1 + 1e-9)
    return low - half, high + half


def _last_digit(token: str) -> float:
    """One unit of it. A small whole number is a count, which nothing has rounded."""
    number = parse_number(token)
    exponent = int(number.as_tuple().exponent)
    return 0.0 if exponent == 0 and abs(number) < 10 else 10.0 ** min(exponent, 300)
