"""The prediction interval of some observations, and comparisons that binary noise cannot tip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rra.base import moments
from rra.verdict.student import t_quantile

CONFIDENCE = 0.95
FLOOR = 0.01
WIDE = 0.10  # of the paper's value


@dataclass(frozen=True)
class Interval:
    mean: float
    noise: float  # the half-width that run-to-run variation gives
    floor: float

    @property
    def half(self) -> float:
        return max(self.noise, self.floor)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.mean - self.half, self.mean + self.half


def interval(
    observations: Sequence[float],
    *,
    k: int = 1,
    q: float = CONFIDENCE,
    floor: float = FLOOR,
    tolerance: float | None = None,
) -> Interval:
    """Where the mean of k further observations is expected."""
    n, mean, noise = len(observations), moments.mean(observations), 0.0
    if n > 1 and (deviation := moments.stdev(observations)):
        noise = t_quantile(n - 1, q) * deviation * math.sqrt(1 / k + 1 / n)
    return Interval(mean, noise, floor * abs(mean) if tolerance is None else tolerance)


def within(gap: float, half: float, size: float) -> bool:
    """Intervals are closed, so rounding must not push an end point out."""
    return abs(gap) <= half + 1e-13 * size


def difference(value: float, reported: float) -> float:
    """Without the binary noise that would show 0.04 as 0.039999999999992."""
    size = max(abs(value), abs(reported))
    return round(value - reported, 14 - math.floor(math.log10(size))) if size else 0.0
