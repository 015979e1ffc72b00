"""Student's t, against scipy and against the forms that are known exactly."""

import math

import pytest
from scipy.special import stdtrit

from rra.verdict.student import t_quantile


@pytest.mark.parametrize("q", [0.1, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999999, 1 - 2**-52])
def test_it_agrees_with_scipy(q):
    for degrees in (*range(1, 41), 199, 1000, 10_001):
        assert t_quantile(degrees, q) == pytest.approx(stdtrit(degrees, (1 + q) / 2), rel=1e-13)


def test_it_is_exact_where_a_formula_is_known():
    assert t_quantile(1, 0.5) == 1
    assert t_quantile(2, 0.5) == math.sqrt(2 / 3)
    assert t_quantile(3, 1e-30) == 0


def test_the_usual_values_keep_the_last_bits_that_core_bench_grades_with():
    assert [t_quantile(degrees, 0.95) for degrees in (2, 3)] == [
        4.302652729749462,
        3.1824463052837078,
    ]
