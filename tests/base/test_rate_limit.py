"""How long a service asks to be left alone."""

import time
from email.utils import formatdate

import pytest

from rra.base.rate_limit import retry_after


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), (" 0.5 ", 0.5), ("Sun, 06 Nov 1994 08:49:37 GMT", 0)]
    + [(odd, None) for odd in (None, "", "soon", "-1", "nan", "9" * 400)],
)
def test_seconds_are_read(header, seconds):
    assert retry_after(header) == seconds


def test_a_date_is_in_utc_however_it_is_spelt(monkeypatch):
    then = time.time() + 600
    dates = [formatdate(then, usegmt=True), formatdate(then), time.asctime(time.gmtime(then))]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        waits = list(map(retry_after, dates))
    time.tzset()
    assert waits == pytest.approx([600] * 3, abs=60)
