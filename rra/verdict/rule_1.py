"""Verdict rule 1, by which stored results without a `verdict_rule` are checked. Never edit it."""

from rra.base.units import counted
from rra.records.plan import Task
from rra.records.results import Basis, Printed, TaskResult
from rra.verdict.intervals import WIDE, interval
from rra.verdict.rule import Comparison, Decision, Reason

ENOUGH_RUNS = 5
_NEAR_MISS = 0.05  # of the paper's value, where it prints no spread
_DIGITS = 1e-9  # of a value: without a paper's precision, equal means equal


def against_paper(runs: Comparison, printed: Printed) -> Decision:
    around = runs.around
    bases = runs.bases(
        {"exact": printed.precision, "interval": around.noise, "floor": around.floor}
    )
    if reason := too_little_evidence(runs, printed, bases):
        return Decision("inconclusive", around.half, reason=reason)
    return Decision("reproduced" if bases else "mismatch", around.half, next(iter(bases), None))


def against_artifact(recorded: Comparison) -> Decision:
    around = recorded.around
    bases = recorded.bases(
        {"exact": finest_gap(recorded), "interval": around.noise, "floor": around.floor}
    )
    return Decision("reproduced" if bases else "mismatch", around.half, next(iter(bases), None))


def finest_gap(recorded: Comparison) -> float:
    """A paper's `68` is a coarse ruler, and two runs of one artifact are held to a finer one."""
    if recorded.printed:
        return min(recorded.printed.precision, recorded.around.floor)
    return _DIGITS * recorded.size


def rerun_range(task: Task, result: TaskResult) -> tuple[float, float]:
    values = result.values
    noise = interval(values).noise if len(values) > 2 else 0
    half = max(noise, interval(values[:1], tolerance=task.tolerance).floor)
    return values[0] - half, values[0] + half


def too_little_evidence(runs: Comparison, printed: Printed, bases: list[Basis]) -> Reason | None:
    """Why the runs cannot carry a verdict, and how many more would."""
    task, size, n = runs.task, abs(printed.value), len(runs.observations)
    if runs.seed_ignored and printed.spread:
        more = ENOUGH_RUNS - 1
        text = (
            f"The seed had no effect, so the {runs.runs} runs count as one, and the paper prints a "
            f"spread. Make the seed work; then {more} more runs would give a verdict."
        )
        return Reason("seed-ignored", text, more)
    if bases == ["interval"] and runs.around.noise > WIDE * size and n < ENOUGH_RUNS:
        more = ENOUGH_RUNS - n
        text = (
            f"With {n} runs the interval is too wide (± {runs.around.noise:.3g}) for a match to "
            f"mean anything. {counted(more, 'more run')} would give a verdict."
        )
        return Reason("wide-interval", text, more)
    of_several = task.statistic != "single" or (task.paper_runs or 1) > 1 or bool(printed.spread)
    reach = 3 * printed.spread if printed.spread else _NEAR_MISS * size
    if not bases and n == 1 and of_several and abs(runs.gap) < reach:
        text = "One observation narrowly misses a statistic of several runs. "
        if task.statistic in ("single", "mean"):
            more = ENOUGH_RUNS - 1
            return Reason("lone-observation", f"{text}{more} more runs would give a verdict.", more)
        more = max((task.paper_runs or 0) - runs.runs, runs.runs, ENOUGH_RUNS - runs.runs)
        text += (
            f"A {task.statistic} is one observation however many runs it has; "
            f"{counted(more, 'more run')} would steady it, or a tolerance can settle it."
        )
        return Reason("lone-observation", text, more)
    return None
