"""The verdict on a task's runs, by any version of the rule: see docs/explanation/verdicts.md."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from rra.base import moments
from rra.base.record import NEWEST_RULE
from rra.records.observations import observations_of, stand_ins
from rra.records.plan import Task
from rra.records.results import Printed, RuleVersion, TaskResult
from rra.verdict import rule_1, rule_2
from rra.verdict.intervals import WIDE, difference, interval, within
from rra.verdict.rule import Comparison, Decision, Reason, VerdictRule

_RULES: dict[RuleVersion, VerdictRule] = {1: rule_1, 2: rule_2}
_STRETCHED = Reason(
    "wide-interval",
    "The code's own deviation is over 10% of the value, and the paper prints none. One failed "
    "inner run could cause that, so it cannot confirm a match. — To see each value, make the "
    "inner runs separate ones, with runs and {seed}.",
)


def is_stretched(observations: Sequence[float]) -> bool:
    """For inner runs, of which only the deviation is known: it may come from one that failed."""
    return statistics.stdev(observations) > WIDE * abs(statistics.fmean(observations))


def is_pooled(statistic: str, seed_ignored: bool) -> bool:
    """Whether each run is an observation. If not, their statistic is the only one."""
    return statistic in ("single", "mean") and not seed_ignored


def summarise(task: Task, values: Sequence[float]) -> float:
    match task.statistic:
        case "median":
            value = statistics.median(values)
        case "min":
            value = min(values)
        case "max":
            value = max(values)
        case "std":
            value = statistics.stdev(values) if task.ddof else statistics.pstdev(values)
        case _:
            value = moments.mean(values)
    return _tidy(value)


def _tidy(value: float) -> float:
    """Without the last binary digits, which would show 97.24 as 97.24000000000001."""
    return float(f"{value:.15g}")


@dataclass(frozen=True)
class Judge:
    rule: RuleVersion = NEWEST_RULE
    same_seeds: bool = False  # as the plan says

    def against_paper(
        self,
        task: Task,
        printed: Printed | None,
        values: Sequence[float],
        *,
        seed_ignored: bool = False,
        repeats: bool | None = None,
        spreads: Sequence[float] = (),
    ) -> TaskResult:
        """The verdict on a task all of whose runs gave a value, and with `inner_runs` a spread."""
        value = summarise(task, values)
        observations = tuple(values) if is_pooled(task.statistic, seed_ignored) else (value,)
        k = 1
        if spreads and task.inner_runs:
            observations = stand_ins(observations, spreads, task.inner_runs)
            k = task.paper_runs or task.inner_runs
        n, reported = len(observations), printed.value if printed else value
        runs = Comparison(
            task,
            printed,
            observations,
            k=(task.paper_runs or n) if task.statistic == "mean" else k,
            gap=value - reported,
            size=max(abs(reported), abs(value)),
            runs=max(n, len(values)),
            seed_ignored=seed_ignored and not spreads,
            must_be_exact=self.same_seeds and repeats is not False,
        )
        result = TaskResult(
            id=task.id,
            status="measured",
            printed=task.reported,
            value=value,
            values=tuple(values),
            spreads=tuple(spreads),
            interval=runs.around.bounds,
            n=n,
            k=runs.k,
            k_assumed=(task.statistic == "mean" or bool(spreads)) and not task.paper_runs,
            statistic=task.statistic,
            ddof=task.ddof if task.statistic == "std" else None,
            seed_ignored=seed_ignored,
            repeats=repeats,
        )
        if printed is None:
            return result
        stable = None
        if len(values) > 1 and not seed_ignored:
            span = max(values) - min(values)
            stable = bool(reported) and within(span, WIDE * abs(reported), runs.size)
        decision = _RULES[self.rule].against_paper(runs, printed)
        is_uncapped = task.spread and decision.basis == "interval" and printed.spread is None
        if is_uncapped and n > 1 and is_stretched(observations):
            decision = Decision("inconclusive", decision.half, reason=_STRETCHED)
        update = decision.fields(runs.around.mean)
        update |= {"reported": reported, "gap": difference(value, reported), "stable": stable}
        return result.model_copy(update=update)

    def against_artifact(
        self, task: Task, printed: Printed | None, result: TaskResult, observed: TaskResult | None
    ) -> TaskResult:
        """`result` is a later run's against the paper. It stands if the artifact has no value."""
        if observed is None or observed.value is None or result.value is None:
            return result
        pooled = is_pooled(task.statistic, observed.seed_ignored) or bool(observed.spreads)
        observations = observations_of(observed)
        gap, size = result.value - observed.value, max(abs(result.value), abs(observed.value))
        recorded = Comparison(
            task,
            printed,
            observations if pooled else (observed.value,),
            k=result.n if pooled else 1,
            gap=gap,
            size=size,
            runs=len(observations),
        )
        update = _RULES[self.rule].against_artifact(recorded).fields(recorded.around.mean)
        update |= {
            "k": recorded.k,
            "k_assumed": False,
            "gap": float(f"{gap:.12g}") if abs(gap) > 1e-13 * size else 0.0,
            "recorded": observed.value,
            "paper_status": result.status if printed else None,
        }
        return result.model_copy(update=update)

    def again(
        self,
        task: Task,
        printed: Printed | None,
        stated: TaskResult,
        observed: TaskResult | None = None,
    ) -> TaskResult:
        """What a stated result's own values give, whatever has since overruled that."""
        result = self.against_paper(
            task,
            printed,
            stated.values,
            seed_ignored=stated.seed_ignored,
            repeats=stated.repeats,
            spreads=stated.spreads,
        )
        cited = {"evidence": stated.evidence, "spread_evidence": stated.spread_evidence}
        result = result.model_copy(update=cited)
        return self.against_artifact(task, printed, result, observed)

    def rerun_range(self, task: Task, result: TaskResult) -> tuple[float, float] | None:
        """What verify.sh accepts of the first run."""
        span = _RULES[self.rule].rerun_range(task, result)
        if not (span and result.spreads and task.inner_runs):
            return span
        own = stand_ins(result.values[:1], result.spreads, task.inner_runs)
        low, high = interval(own, k=task.inner_runs, floor=0).bounds
        return span if is_stretched(own) else (min(span[0], low), max(span[1], high))
