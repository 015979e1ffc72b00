"""The value and the verdict of each formula, from the results of its operands alone."""

import math
import statistics
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from rra.base.units import listed
from rra.extract import NoValue
from rra.extract.numbers import LARGEST_VALUE
from rra.records.plan import Plan, Task
from rra.records.results import NOT_IN_PAPER, SHIPPED_RESULT, Printed, TaskResult
from rra.verdict.estimates import Estimates, Noise, Scenario
from rra.verdict.intervals import difference, within
from rra.verdict.judge import Judge, is_pooled
from rra.verdict.overrides import invalidated, not_in_paper, overruled
from rra.verdict.recount import printed_of
from rra.verdict.rule import Reason
from rra.verdict.typed_numbers import typed_numbers

OPERAND_INVALID = "operand-invalid"
_MOST_CITED = 100  # `operands` leads to the rest


@dataclass(frozen=True)
class Origin:
    """What the measured tasks behind a value have in common."""

    sources: tuple[Hashable, ...]  # of its noise
    share: float = 0  # the most runs of the paper's for one of ours
    is_mean: bool = False  # the paper's value stands for several runs
    is_lone: bool = False  # a median, say, which is one observation however many runs it has
    typed: tuple[float, ...] = ()


def with_formulas(
    plan: Plan,
    judge: Judge,
    stated: Sequence[TaskResult],
    observed: Mapping[str, TaskResult] | None = None,
) -> list[TaskResult]:
    """The same results, with each formula's made anew. It keeps its `doubts`, and `invalid`.

    `observed` has the artifact's own, where `stated` are those of a later run.
    """
    if not plan.formulas.tasks:
        return list(stated)
    derivation = _Derivation(plan, judge, {each.id: each for each in stated})
    for name in (name for name in plan.formulas.tasks if name in derivation.results):
        derivation.add(plan.tasks[name], (observed or {}).get(name))
    return [derivation.results[each.id] for each in stated]


def inherited(operands: Iterable[TaskResult], name: str) -> tuple[str, ...]:
    return tuple(sorted({each for result in operands for each in getattr(result, name)}))


def unsound(operands: Sequence[TaskResult]) -> Reason | None:
    """Why these values can carry no verdict, whatever is computed from them."""
    for code, said in (
        (SHIPPED_RESULT, "rests on a saved product that came with the code"),
        ("seed-ignored", "has unknown noise, since the seed had no effect"),
    ):
        if names := [each.id for each in operands if each.reason_code == code]:
            return Reason(code, f"It is computed from {listed(names, 3)}, which {said}.")
    return None


def lacking(names: Sequence[str], results: Mapping[str, TaskResult]) -> Reason | None:
    names = [name for name in names if name not in results or results[name].value is None]
    said = f"It is computed from {listed(names, 3)}, for which there is no value."
    return Reason("operand-missing", said) if names else None


class _Derivation:
    def __init__(self, plan: Plan, judge: Judge, results: dict[str, TaskResult]) -> None:
        self._plan, self._judge, self.results = plan, judge, results
        self._estimates, self._origins = Estimates(plan, results), dict[str, Origin]()

    def add(self, task: Task, observed: TaskResult | None) -> None:
        names, stated = self._plan.formulas.tasks[task.id].operands, self.results[task.id]
        printed, reason = printed_of(task), lacking(names, self.results)
        reason = reason or self._undefined(task)
        if reason:
            self.results[task.id] = TaskResult(
                id=task.id,
                status="blocked",
                reason=reason.text,
                reason_code=reason.code,
                reported=printed.value if printed else None,
                printed=task.reported,
                operands=names,
            )
            return
        operands = [self.results[name] for name in names]
        origin = self._origins[task.id] = self._origin(task, operands)
        result = self._against_paper(task, printed, origin, operands)
        result = self._judge.against_artifact(task, printed, result, observed)
        if "reproduced" in (result.status, result.paper_status) and printed:
            reason = self._not_measured(task, printed, origin)
        if reason := unsound(operands) or reason:
            result = overruled(result, "inconclusive", reason.code, reason.text)
        if (observed or stated).reason_code == NOT_IN_PAPER:
            result = not_in_paper(result)
        if invalid := [each.id for each in operands if each.status == "invalid"]:
            said = f"It is computed from {listed(invalid, 3)}, which is invalid."
            result = invalidated(result, OPERAND_INVALID, said)
        elif stated.status == "invalid":
            result = invalidated(result, stated.reason_code or "invalid", stated.reason or "")
        cited = chain.from_iterable(each.evidence for each in operands)
        update = {
            "operands": names,
            "evidence": tuple(islice(cited, _MOST_CITED)),
            "rests_on": inherited(operands, "rests_on"),
            "doubts": inherited([stated, *operands], "doubts"),
            "seed_ignored": result.n == 1 and any(each.seed_ignored for each in operands),
            "k_assumed": observed is None
            and not task.paper_runs
            and any(each.k_assumed for each in operands),
        }
        self.results[task.id] = result.model_copy(update=update)

    def _undefined(self, task: Task) -> Reason | None:
        try:
            is_large = abs(self._estimates.measured.task(task.id)) > LARGEST_VALUE
        except NoValue as error:
            return Reason(error.code, f"The formula has no value: {error}.")
        return Reason("non-finite", "The scaled value is too large.") if is_large else None

    def _origin(self, task: Task, operands: list[TaskResult]) -> Origin:
        origins = [self._origins.get(each.id) or self._measured(each) for each in operands]
        runs = {len(each.values) for each in operands}
        own = typed_numbers(self._plan.formulas.tasks[task.id], task.scale, runs)
        return Origin(
            tuple(dict.fromkeys(source for each in origins for source in each.sources)),
            max(each.share for each in origins),
            any(each.is_mean for each in origins),
            any(each.is_lone for each in origins),
            tuple(dict.fromkeys([*own, *(number for each in origins for number in each.typed)])),
        )

    def _measured(self, result: TaskResult) -> Origin:
        task, sources = self._plan.tasks[result.id], self._estimates.sources(result.id)
        usual = result.n if task.statistic == "mean" else task.inner_runs or 1
        k = (task.paper_runs or usual) if task.statistic == "mean" or task.spread else 1
        return Origin(
            tuple(sources),
            k / max(result.n, 1) if sources else 0,
            k > 1 or task.statistic != "single" or (task.paper_runs or 1) > 1,
            not is_pooled(task.statistic, False) and len(set(result.values)) > 1,
        )

    def _against_paper(
        self, task: Task, printed: Printed | None, origin: Origin, operands: list[TaskResult]
    ) -> TaskResult:
        value = float(f"{self._estimates.measured.task(task.id):.15g}")
        repeats = None if None in (seen := {each.repeats for each in operands}) else True

        def judged(*, steady: bool) -> TaskResult:
            sources = () if origin.is_lone else origin.sources
            noise = self._estimates.noise(lambda each: each.task(task.id), sources, steady=steady)
            is_mean = origin.is_mean or task.statistic == "mean"
            like = {
                "statistic": "mean" if is_mean else "single",
                "paper_runs": task.paper_runs or max(1, round(noise.n * origin.share)),
                "inner_runs": None if noise.is_by_seed else noise.n,
            }
            values, spreads = _as_runs(value, noise)
            return self._judge.against_paper(
                task.model_copy(update=like),
                printed,
                values,
                spreads=spreads,
                repeats=False if False in seen else repeats,
            )

        result = judged(steady=False)
        result = result.model_copy(
            update={"value": value, "gap": printed and difference(value, printed.value)}
        )
        if printed and result.basis == "interval" and result.n > 1:
            if value * printed.value < 0:
                said = "It is within the noise of the paper's value, but has the other sign."
                return overruled(result, "inconclusive", "wide-interval", said)
            if judged(steady=True).status != "reproduced":
                said = "It matches only through a few far-off runs. — See whether one failed."
                return overruled(result, "inconclusive", "wide-interval", said)
        if printed and result.status != "reproduced" and result.reason_code != "same-seeds":
            return self._from_rounded(result, printed)
        return result

    def _from_rounded(self, result: TaskResult, printed: Printed) -> TaskResult:
        """Authors often compute a gain from the cells of their table."""
        if not self._gives(self._estimates.rounded, result.id, printed.value, printed.precision):
            return result
        value, unit = result.value or 0, 2 * printed.precision
        if within(value - printed.value, unit, abs(value)) and value * printed.value >= 0:
            cleared = dict.fromkeys(("reason", "reason_code", "more_runs"))
            match = {"status": "reproduced", "basis": "floor"}
            span = {"interval": (value - unit, value + unit)}
            return result.model_copy(update=cleared | match | span)
        said = (
            "The paper's value comes out only if the operands are first rounded as it prints them."
        )
        return overruled(result, "inconclusive", "operands-rounded", said)

    def _not_measured(self, task: Task, printed: Printed, origin: Origin) -> Reason | None:
        value = float(self._estimates.measured.task(task.id))
        if origin.typed:
            numbers = listed([f"{each:g}" for each in origin.typed], 3)
            said = (
                f"It rests on {numbers}, which is typed and not measured. — Only a change "
                "of unit, a count, 100 - x and a / b - 1 are neutral. Make any other number a task."
            )
        elif self._gives(self._estimates.scrambled, task.id, value, printed.precision / 1000):
            said = "The formula gives this value whatever its operands are."
        else:
            return None
        return Reason("formula-constant", said)

    @staticmethod
    def _gives(scenario: Scenario, name: str, value: float, half: float) -> bool:
        with suppress(NoValue):
            return within(float(scenario.task(name)) - value, half, abs(value))
        return False


def _as_runs(value: float, noise: Noise) -> tuple[list[float], list[float]]:
    """Values and spreads with this mean and noise. For a sum, each seed's very value."""
    if not 0 < noise.error < LARGEST_VALUE:
        return [value] * (noise.n if noise.is_by_seed else 1), [] if noise.is_by_seed else [0.0]
    if not noise.is_by_seed:
        return [value], [float(f"{noise.error * math.sqrt(noise.n):.12g}")]
    mean, root = statistics.fmean(noise.parts), math.sqrt(noise.n * (noise.n - 1))
    return [float(f"{value + (each - mean) * root:.14g}") for each in noise.parts], []
