"""The exact mean and deviation of `statistics`, which are slow, computed once for each task."""

import statistics
from collections.abc import Sequence
from functools import lru_cache

_mean = lru_cache(maxsize=2**15)(statistics.mean)
_stdev = lru_cache(maxsize=2**15)(statistics.stdev)


def mean(values: Sequence[float]) -> float:
    return float(_mean(tuple(values)))


def stdev(values: Sequence[float]) -> float:
    return float(_stdev(tuple(values)))
