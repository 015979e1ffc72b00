"""What formulas give for the measured values, and how far the noise of those moves them."""

import math
import statistics
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from rra.extract import NoValue
from rra.extract.formula import Node, evaluate
from rra.records.observations import observations_of
from rra.records.plan import Plan
from rra.records.results import TaskResult
from rra.verdict.judge import is_pooled, is_stretched
from rra.verdict.recount import printed_of
from rra.verdict.rule_2 import without_outliers

Names = Mapping[str, tuple[str, ...]]


def decimal(number: float) -> Decimal:
    return Decimal(repr(number))


class Scenario:
    """Every task's value, if the measured ones were as `measured` says."""

    def __init__(self, plan: Plan, measured: Callable[[str], Decimal]) -> None:
        self._plan, self._measured, self._known = plan, measured, dict[str, Decimal]()

    def task(self, name: str) -> Decimal:
        """Raises NoValue, as `of` does."""
        if not (formula := self._plan.formulas.tasks.get(name)):
            return self._measured(name)
        if name not in self._known:
            scale = decimal(self._plan.tasks[name].scale)
            self._known[name] = self.of(formula.tree, formula.names) * scale
        return self._known[name]

    def of(self, tree: Node, names: Names) -> Decimal:
        values = {text: [self.task(name) for name in named] for text, named in names.items()}
        return evaluate(tree, values.__getitem__)


@dataclass(frozen=True)
class Noise:
    """A standard error, in parts whose squares add up to its square."""

    parts: tuple[float, ...]
    n: int  # the observations behind it
    is_by_seed: bool  # then there is one part for each of those

    @property
    def error(self) -> float:
        return math.hypot(*self.parts)


class Estimates:
    """Runs with the same seed move together. Any others, and the code's inner runs, move apart."""

    def __init__(self, plan: Plan, results: Mapping[str, TaskResult]) -> None:
        self._plan, self._results = plan, results
        self._values = {name: decimal(each.value or 0.0) for name, each in results.items()}
        self._shifts: dict[tuple[str, bool], dict[Hashable, Decimal]] = {}
        self._shifted: dict[tuple[Hashable, bool], Scenario] = {}
        self.measured = Scenario(plan, self._values.__getitem__)
        self.rounded = Scenario(plan, self._rounded)  # as the paper's tables would show them
        self.scrambled = Scenario(plan, self._scrambled)  # far off, and each by another amount

    def moved(self, task: str, by: float) -> Scenario:
        value = self._values[task] + decimal(by)
        return Scenario(self._plan, lambda name: value if name == task else self._values[name])

    def sources(self, name: str) -> dict[Hashable, Decimal]:
        """The seeds, and the tasks with inner runs, by which a measured task varies."""
        return self._shifts_of(name, False)

    def noise(
        self, value_in: Callable[[Scenario], Decimal], sources: Iterable[Hashable], *, steady: bool
    ) -> Noise:
        """`steady`: without the runs that lie far from all others, as failed seeds do."""
        centre, parts, seeds, inner = value_in(self.measured), [], 0, 0
        for source in sources:
            if isinstance(source, str):
                inner = max(inner, self._results[source].n)
            else:
                seeds += 1
            parts.append(0.0)
            with suppress(NoValue):
                parts[-1] = float(value_in(self._scenario(source, steady)) - centre)
        return Noise(tuple(parts), max(seeds, inner, 1), not inner)

    def _scenario(self, source: Hashable, steady: bool) -> Scenario:
        def value(name: str) -> Decimal:
            return self._values[name] + self._shifts_of(name, steady).get(source, 0)

        if isinstance(source, str):  # few formulas share it, so it is not worth keeping
            return Scenario(self._plan, value)
        return self._shifted.setdefault((source, steady), Scenario(self._plan, value))

    def _shifts_of(self, name: str, steady: bool) -> dict[Hashable, Decimal]:
        if (name, steady) not in self._shifts:
            self._shifts[name, steady] = self._parts_of_error(self._results[name], steady)
        return self._shifts[name, steady]

    def _parts_of_error(self, result: TaskResult, steady: bool) -> dict[Hashable, Decimal]:
        if result.spreads:
            observations = observations_of(result)
            if len(set(observations)) < 2 or (steady and is_stretched(observations)):
                return {}
            return {result.id: decimal(statistics.stdev(observations) / math.sqrt(result.n))}
        if not is_pooled(result.statistic, result.seed_ignored) or len(set(result.values)) < 2:
            return {}
        kept = set(without_outliers(result.values, 0) if steady else result.values)
        runs = zip(result.evidence, result.values, strict=False)
        values: dict[Hashable, Decimal] = {e.seed: decimal(v) for e, v in runs if v in kept}
        if (n := len(values)) < 2:
            return {}
        mean, root = sum(values.values()) / Decimal(n), Decimal(n * (n - 1)).sqrt()
        return {seed: (value - mean) / root for seed, value in values.items()}

    def _rounded(self, name: str) -> Decimal:
        value, printed = self._values[name], printed_of(self._plan.tasks[name])
        unit = decimal(2 * printed.precision) if printed else 0
        return (value / unit).to_integral_value("ROUND_HALF_UP") * unit if unit else value

    def _scrambled(self, name: str) -> Decimal:
        share = Decimal(zlib.crc32(name.encode(errors="replace"))) / 2**32
        return (self._values[name] or 1) * (Decimal("0.3") + share / 2)
