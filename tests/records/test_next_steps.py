"""Every task that fell short has a next step, and no other has one."""

import pytest

from rra.records.codes import code_table
from rra.records.fault import Fault
from rra.records.next_steps import _BY_CODE, next_step
from rra.records.results import ExperimentResult, TaskResult


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"status": "mismatch"}, "report the mismatch"),
        ({"status": "reproduced", "paper_status": "mismatch"}, "report the mismatch"),
        ({"status": "mismatch", "reason_code": "differs-from-artifact"}, "--contribute"),
        ({"status": "inconclusive", "reason_code": "close", "more_runs": 4}, "Add 4 runs"),
        ({"status": "inconclusive", "reason_code": "wide-interval"}, "Report it as inconclusive"),
        ({"status": "invalid", "reason_code": "no-match"}, "Do not quote"),
        ({"status": "blocked", "reason_code": "no-match"}, "rra extract"),
        ({"status": "resource-limit", "reason_code": "machine-too-small"}, "larger machine"),
        ({"status": "blocked", "reason_code": "of-a-later-release"}, "what the message names"),
    ],
)
def test_a_task_that_fell_short_has_a_step(fields, words):
    assert words in next_step(TaskResult(id="a", **fields))


def test_what_came_out_has_none():
    assert next_step(TaskResult(id="a", status="reproduced", paper_status="reproduced")) is None
    assert next_step(TaskResult(id="a", status="measured")) is None
    assert next_step(ExperimentResult(id="a", status="completed")) is None


def test_the_steps_are_for_codes_that_exist():
    assert _BY_CODE.keys() <= code_table()["reasons"].keys()


def test_a_dash_in_an_error_does_not_end_its_cause():
    line = "OSError: no file — see the README"
    assert Fault("x", f"Run 0 failed: {line} — Add it.", line).cause == f"Run 0 failed: {line}"
    assert Fault("x", f"Run 0 failed: {line}", line).cause == f"Run 0 failed: {line}"
    assert Fault("x", "Run 0 was ended. — Raise it.").cause == "Run 0 was ended."
