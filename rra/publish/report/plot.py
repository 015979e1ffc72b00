"""Where each run, the interval and the paper's value lie on one axis."""

import math
from dataclasses import dataclass

from rra.base.units import counted
from rra.records.display import show_statistic, show_value
from rra.records.results import TaskResult

_ROW = 36  # pixels, as in report.css
_LEVELS = (0, -6, 6, -12, 12)  # for dots that would hide each other
_NEAR = 1.6  # per cent of the axis


@dataclass(frozen=True)
class Row:
    """Places are percentages of the width, so that the text keeps its size on any screen."""

    kind: str
    label: str
    y: int
    mark: float | None = None
    span: tuple[float, float] | None = None
    dots: tuple[tuple[float, int], ...] = ()


@dataclass(frozen=True)
class Plot:
    rows: tuple[Row, ...]
    ticks: tuple[tuple[float, str], ...]
    band: tuple[float, float] | None  # its start and width
    axis: int


class _Axis:
    def __init__(self, values: list[float]) -> None:
        low, high = min(values), max(values)
        size = max(abs(low), abs(high))
        margin = (high - low) * 0.08 if high - low > max(size * 1e-9, 1e-280) else size / 20
        margin = margin if margin > 1e-290 else 1.0
        self.low, self.high = low - margin, high + margin

    def at(self, value: float) -> float:
        return round((value - self.low) / (self.high - self.low) * 100, 2)

    def around(self, low: float, high: float) -> tuple[float, float]:
        return self.at(low), self.at(high)

    def dots(self, values: tuple[float, ...]) -> tuple[tuple[float, int], ...]:
        dots, start, level = [], -_NEAR * 2, 0
        for x in sorted(map(self.at, values)):
            start, level = (start, level + 1) if x - start < _NEAR else (x, 0)
            dots.append((x, _LEVELS[level % len(_LEVELS)]))
        return tuple(dots)

    def ticks(self) -> tuple[tuple[float, str], ...]:
        least = (self.high - self.low) / 6
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        size = max(abs(self.low), abs(self.high))
        digits = max(6, 1 + math.ceil(math.log10(size / step)))
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ticks = [(self.at(n * step), f"{n * step:.{digits}g}") for n in counts]
        ticks = [tick for tick in ticks if 3 < tick[0] < 97]
        return tuple(ticks[::2] if any(len(text) > 7 for _, text in ticks) else ticks)


def plot_of(result: TaskResult, spread: float | None) -> Plot | None:
    """`spread` is what the paper prints after ±. None without a run's value."""
    is_std, paper = result.statistic == "std", result.reported
    if not result.values:
        return None
    whisker = (paper - spread, paper + spread) if paper is not None and spread else None
    variants = [each for each in result.variants if each.value is not None]
    # A deviation is on another scale than its runs, so they are drawn by their distance.
    runs = _distances(result.values) if is_std else result.values
    every = [*runs, *(result.interval or ()), *(whisker or ())]
    every += [each for each in (paper, result.recorded, result.value) if each is not None]
    every += [value for each in variants for value in (() if is_std else each.values)]
    every += [each.value for each in variants if each.value is not None]
    if max(map(abs, every)) > 1e300:
        return None
    axis = _Axis(every)
    rows: list[Row] = []

    def add(
        kind: str,
        label: str,
        value: float | None,
        dots: tuple[float, ...] = (),
        span: tuple[float, float] | None = None,
    ) -> None:
        mark, y = None if value is None else axis.at(value), len(rows) * _ROW + _ROW // 2
        rows.append(Row(kind, label, y, mark, span and axis.around(*span), axis.dots(dots)))

    if paper is not None:
        add("paper", f"Paper: {result.printed}", paper, span=whisker)
    if result.recorded is not None:
        add("recorded", f"Artifact: {show_value(result.recorded, result.printed)}", result.recorded)
    add("runs", _runs_label(result), result.value, runs)
    for each in variants:
        label = f"Not scored: {show_value(each.value or 0, result.printed)}, {each.id}"
        add("variant", label, each.value, () if is_std else each.values)
    start, end = axis.around(*result.interval) if result.interval else (0, 0)
    band = (start, max(round(end - start, 2), 0.3)) if result.interval else None
    return Plot(tuple(rows), axis.ticks(), band, len(rows) * _ROW)


def _distances(values: tuple[float, ...]) -> tuple[float, ...]:
    mean = sum(value / len(values) for value in values)
    return tuple(abs(value - mean) for value in values)


def _runs_label(result: TaskResult) -> str:
    count = len(result.values)
    if result.value is None:
        return f"{counted(count, 'value')}, not averaged"
    value = show_statistic(result)
    if result.statistic == "std":
        return f"{count} distances from the mean, std {value}"
    if result.operands:
        return f"The formula: {value}"
    name = "mean" if result.statistic == "single" else result.statistic
    return f"1 run: {value}" if count == 1 else f"{count} runs, {name} {value}"
