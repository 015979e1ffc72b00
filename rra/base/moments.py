"""Exact means and deviations. They are slow, and each task's are asked for several times."""

import statistics
from functools import lru_cache

_REMEMBERED = 2**15


@lru_cache(maxsize=_REMEMBERED)
def mean(*values: float) -> float:
    return float(statistics.mean(values))


@lru_cache(maxsize=_REMEMBERED)
def stdev(*values: float) -> float:
    return statistics.stdev(values)
