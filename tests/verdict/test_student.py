"""The table of Student's t is scipy's."""

import pytest
from scipy.special import stdtrit

from rra.verdict.student import t_quantile


@pytest.mark.parametrize("q", [0.8, 0.95])
def test_it_agrees_with_scipy(q):
    for degrees in range(1, 41):
        assert t_quantile(degrees, q) == pytest.approx(stdtrit(degrees, (1 + q) / 2), rel=1e-12)
