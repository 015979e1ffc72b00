"""Whether a comparison holds, beyond the noise of the tasks that it compares."""

import math
import statistics
from collections.abc import Iterable, Mapping
from decimal import Decimal

from rra.base.units import listed
from rra.extract import NoValue
from rra.extract.formula import Comparison, references
from rra.records.conclusions import ClaimResult, ClaimStatus
from rra.records.observations import observations_of
from rra.records.plan import Claim, Plan
from rra.records.results import TaskResult
from rra.verdict.estimates import Estimates, Names, Scenario
from rra.verdict.formulas import OPERAND_INVALID, inherited, lacking, unsound
from rra.verdict.intervals import CONFIDENCE
from rra.verdict.recount import printed_of
from rra.verdict.rule import Reason
from rra.verdict.student import t_quantile

_NORMAL = statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
_MEDIAN = math.sqrt(math.pi / 2)  # its standard error, in those of the mean


def claims_of(plan: Plan, tasks: Iterable[TaskResult]) -> tuple[ClaimResult, ...]:
    """A later run may have chosen some tasks. It then has only the claims about those."""
    if not plan.claim:
        return ()
    results = {each.id: each for each in tasks}
    estimates = Estimates(plan, results)
    return tuple(
        _result(plan, claim, results, estimates)
        for claim in plan.claim
        if all(name in results for name in plan.formulas.claims[claim.id].operands)
    )


def _result(
    plan: Plan, claim: Claim, results: Mapping[str, TaskResult], estimates: Estimates
) -> ClaimResult:
    condition = plan.formulas.claims[claim.id]
    operands = [results[name] for name in condition.operands]

    def result(
        status: ClaimStatus, reason: Reason | None, measured: str | None = None
    ) -> ClaimResult:
        return ClaimResult(
            id=claim.id,
            status=status,
            quote=claim.quote,
            measured=measured,
            reason=reason.text if reason else None,
            reason_code=reason.code if reason else None,
            operands=condition.operands,
            rests_on=inherited(operands, "rests_on"),
            doubts=inherited(operands, "doubts"),
        )

    if reason := lacking(plan.formulas.behind(condition.operands), results):
        return result("blocked", reason)
    if invalid := [each.id for each in operands if each.status == "invalid"]:
        said = f"It compares {listed(invalid, 3)}, which is invalid."
        return result("blocked", Reason(OPERAND_INVALID, said))
    try:
        tests = [
            _Test(plan, each, condition.names, results, estimates) for each in condition.comparisons
        ]
    except NoValue as error:
        return result("blocked", Reason(error.code, f"A side has no value: {error}."))
    measured = " and ".join(each.shown for each in tests)
    if reason := unsound(operands):
        return result("inconclusive", reason, measured)
    if failed := next((each for each in tests if each.status == "fails"), None):
        said = f"The runs contradict it: {failed.shown} is false."
        return result("fails", Reason("claim-false", said), measured)
    if unsure := next((each for each in tests if each.status == "inconclusive"), None):
        said = (
            f"The difference in {unsure.shown} is within the noise of the runs: it may lie from "
            f"{unsure.low:.3g} to {unsure.high:.3g}. — More runs would narrow that."
        )
        return result("inconclusive", Reason("wide-interval", said), measured)
    return result("holds", None, measured)


class _Test:
    """One comparison. `low` and `high` bound its left side minus its right."""

    def __init__(
        self,
        plan: Plan,
        comparison: Comparison,
        names: Names,
        results: Mapping[str, TaskResult],
        estimates: Estimates,
    ) -> None:
        self._sign, *sides = comparison
        own = {text: names[text] for side in sides for text, _ in references(side)}

        def difference(scenario: Scenario) -> Decimal:
            return scenario.of(sides[0], own) - scenario.of(sides[1], own)

        left, right = (float(estimates.measured.of(side, own)) for side in sides)
        digits = 6 if f"{left:.6g}" != f"{right:.6g}" else 15
        self.shown = f"{left:.{digits}g} {self._sign} {right:.{digits}g}"
        centre = difference(estimates.measured)
        behind = plan.formulas.behind(name for named in own.values() for name in named)
        measured = [name for name in behind if name not in plan.formulas.tasks]

        # A shared seed need not make runs alike, so the wider of the two reckonings counts.
        sources = dict.fromkeys(each for name in measured for each in estimates.sources(name))
        noise = estimates.noise(difference, sources, steady=False)
        paired = t_quantile(noise.n - 1, CONFIDENCE) * noise.error if noise.n > 1 else 0
        down, up = [], []
        for name in measured:
            if half := _half_width(plan, results[name]):
                try:
                    moves = [difference(estimates.moved(name, by)) - centre for by in (-half, half)]
                except NoValue:
                    moves = [Decimal("-inf"), Decimal("inf")]
                down.append(float(min(*moves, Decimal(0))))
                up.append(float(max(*moves, Decimal(0))))
        self.low = float(centre) - max(paired, math.hypot(*down))
        self.high = float(centre) + max(paired, math.hypot(*up))

    @property
    def status(self) -> ClaimStatus:
        low, high = self.low, self.high
        holds, fails = {
            ">": (low > 0, high <= 0),
            ">=": (low >= 0, high < 0),
            "<": (high < 0, low >= 0),
            "<=": (high <= 0, low > 0),
            "==": (low == high == 0, low > 0 or high < 0),
            "!=": (low > 0 or high < 0, low == high == 0),
        }[self._sign]
        return "holds" if holds else "fails" if fails else "inconclusive"


def _half_width(plan: Plan, result: TaskResult) -> float:
    """Of its statistic's confidence interval. For a lone run, the paper's spread is all we know."""
    observations, printed = observations_of(result), printed_of(plan.tasks[result.id])
    if (n := len(observations)) < 2:
        return _NORMAL * (printed.spread or 0) if printed else 0
    errors = {"median": _MEDIAN, "min": math.sqrt(n), "max": math.sqrt(n)}
    error = statistics.stdev(observations) / math.sqrt(n) * errors.get(result.statistic, 1)
    return t_quantile(n - 1, CONFIDENCE) * error
