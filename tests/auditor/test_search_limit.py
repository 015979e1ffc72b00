"""The time limit holds for each of many searches, and leaves the process as it found it."""

import signal

import pytest

from rra.auditor.search_limit import many_searches, searching
from rra.base.errors import RraError
from rra.extract import Kept, read_task
from rra.records.plan import Task


@pytest.mark.slow
def test_a_pattern_that_backtracks_in_a_shared_log_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("RRA_MAX_SEARCH_SECONDS", "1")
    (tmp_path / "stdout.log").write_text("step\n" * 500 + f"acc: 0.5\nv: {'1' * 80}\n")
    before, kept = signal.getsignal(signal.SIGVTALRM), Kept()

    def read(name, pattern):
        with searching(task := Task(id=name, extract={"pattern": pattern})):
            return read_task(tmp_path, task.extract.model_dump(), kept=kept).value

    with many_searches():
        assert read("first", r"acc: (\S+)") == 0.5
        with pytest.raises(RraError, match="the task 'slow' has not ended after 1 s"):
            read("slow", r"v: ((?:1+)+)[xy]")
        assert read("last", r"acc: (\S+)") == 0.5
    assert signal.getsignal(signal.SIGVTALRM) == before
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)
