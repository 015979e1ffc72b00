"""The observations behind a result, also where the code prints only their mean and deviation."""

import math
from collections.abc import Sequence

from rra.records.results import TaskResult

_MOST = 100_000  # as a plan's inner_runs. A stored result may say anything


def stand_ins(means: Sequence[float], spreads: Sequence[float], each: int) -> tuple[float, ...]:
    """For every mean, `each` numbers that have this mean and this sample deviation."""
    half, found = min(each, _MOST) // 2, list[float]()
    for mean, spread in zip(means, spreads, strict=False):
        step = spread * math.sqrt((each - 1) / (2 * half)) if half else 0.0
        found += [*[mean - step, mean + step] * half, *[mean] * (each % 2)]
    return tuple(found)


def observations_of(result: TaskResult) -> tuple[float, ...]:
    """Each run's value, or stand-ins for the runs that the code made itself."""
    if not (result.spreads and result.values):
        return result.values
    means = result.values[:1] if result.seed_ignored else result.values
    return stand_ins(means, result.spreads, result.n // len(means))
