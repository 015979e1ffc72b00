"""The scoring rule, and the command."""

import json
import math
import random
import subprocess
import sys

import jsonschema
import pytest

import rra
from rra.base import shipped
from rra.records.printed import parse_printed
from rra.verdict.intervals import interval
from rra.verdict.scoring.rule import Reference, score_values
from tests.support.studies import cli

NEAR_ONE = (0.98, 0.99, 1, 1.01, 1.02)
TOP1 = (71.8, 72.4, 72.9, 73.5, 72.1)


def scored(value, values, reported=None, **settings):
    reference = Reference("a", values, None, reported, reported and parse_printed(reported))
    return score_values({(None, "a"): value}, [reference], **settings).tasks[0]


@pytest.mark.parametrize(
    ("values", "q", "bounds"),
    [
        (NEAR_ONE, 0.95, (0.9519105601, 1.0480894399)),
        (TOP1, 0.95, (70.4929482814, 74.5870517186)),
        (TOP1, 0.80, (71.4095787529, 73.6704212471)),
        ((-200.0,), 0.95, (-202, -198)),
    ],
)
def test_the_interval_is_closed_and_two_sided(values, q, bounds):
    low, high = scored(0, values, q=q).interval
    assert (low, high) == pytest.approx(bounds, abs=1e-10)
    statuses = [scored(v, values, q=q).status for v in (low - 1e-9, low, high, high + 1e-9)]
    assert statuses == ["mismatch", "reproduced", "reproduced", "mismatch"]


def test_a_verdict_is_the_builds_whatever_the_order_unit_or_sign():
    draw = random.Random(6)
    seen = set()
    for _ in range(500):
        centre, spread = draw.uniform(-100, 100), draw.choice([0, 0.01, 1, 30])
        values = [draw.gauss(centre, spread) for _ in range(draw.randint(1, 30))]
        settings = {"q": draw.uniform(0.5, 0.999), "floor": draw.choice([0.001, 0.01, 0.2])}
        low, high = interval(values, **settings).bounds
        value = low + (high - low) * draw.uniform(-0.5, 1.5)
        task = scored(value, tuple(values), **settings)
        assert task.interval == pytest.approx((low, high))
        assert (task.status == "reproduced") == (low <= value <= high)
        factor = draw.choice([-1, 1]) * 10.0 ** draw.randint(-200, 100)
        moved = tuple(each * factor for each in draw.sample(values, len(values)))
        assert scored(value * factor, moved, **settings).status == task.status
        seen.add(task.status)
    assert seen == {"reproduced", "mismatch"}


def test_the_interval_covers_as_often_as_it_says():
    draw = random.Random(7)
    references = [
        Reference(str(at), tuple(draw.gauss(50, 3) for _ in range(2 + at % 5)))
        for at in range(4000)
    ]
    results = {(None, each.task): draw.gauss(50, 3) for each in references}
    assert score_values(results, references, floor=0).success_rate == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("value", [None, math.nan, math.inf, -math.inf, 1e200])
def test_what_is_no_number_never_passes(value):
    task = scored(value, (-1e9, 1e9))
    assert (task.status, task.value) == ("blocked", None)
    assert task.reason and task.reason_code


def test_a_match_says_how_it_matched():
    values = (99.9, 100.0, 100.1)
    bases = [scored(value, values, "100.1").basis for value in (100.14, 100.3, 100.9, 102)]
    assert bases == ["exact", "interval", "floor", None]
    assert scored(100.14, values, "100.1").gap == 0.04


def test_the_published_value_cannot_pass_a_result():
    task = scored(80, TOP1, "80")
    assert (task.status, task.eligible, task.flags) == ("mismatch", False, ("ineligible",))


@pytest.mark.parametrize(
    ("reported", "eligible"), [("0.3", True), ("0.322", True), ("0.30", False), ("0.4", False)]
)
def test_a_published_value_is_eligible_at_its_own_precision(reported, eligible):
    task = scored(0.3, (0.32, 0.32), reported)
    assert (task.eligible, "ineligible" not in task.flags) == (eligible, eligible)
    assert task.status == "mismatch"  # the rounding widens no interval


@pytest.mark.parametrize(
    ("values", "reported", "stable"),
    [
        ((0.95, 1.05), "1", True),
        ((0.95, 1.06), "1", False),
        ((95, 105), None, True),
        ((0, 0), "0", False),
        ((1,), "1", None),
    ],
)
def test_stable(values, reported, stable):
    assert scored(1, values, reported).stable is stable


def test_intervals_that_say_too_little_or_too_much_are_flagged():
    assert scored(0, (0, 0)).flags == ("zero-width",)
    assert scored(0.1, (0.1, 0.1, 0.1), floor=0).interval == (0.1, 0.1)
    assert scored(1, (1, 2)).flags == ("wide-interval",)
    assert scored(1, NEAR_ONE).flags == ()


def test_rates_count_missing_results_and_keep_papers_apart():
    references = [
        Reference("a", NEAR_ONE, "P", "1", parse_printed("1")),
        Reference("a", TOP1, "Q"),
        Reference("b", (1, 2, 3), "Q"),
        Reference("c", (), "Q"),
    ]
    results = {("P", "a"): 1, ("Q", "a"): 72, ("Q", "c"): 1, ("R", "a"): 5}
    scores = score_values(results, references)
    assert [t.reason_code for t in scores.tasks] == [None, None, "missing-result", "no-observation"]
    assert (scores.success_rate, scores.paper_success_rate) == (0.5, 0.5)
    assert scores.mean_paper_rate == pytest.approx(2 / 3)
    assert [(p.paper, p.reproduced, p.tasks) for p in scores.papers] == [("P", 1, 1), ("Q", 1, 3)]
    groups = (scores.eligible, scores.stable, scores.variable)
    assert [(rate.reproduced, rate.tasks) for rate in groups] == [(1, 1), (2, 2), (0, 1)]
    assert scores.unscored == (rra.UnscoredResult(id="a", paper="R", value=5),)
    assert "R/a" in scores.findings[0].message


@pytest.mark.parametrize(
    "references", [[], [Reference("a", (1,))] * 2, [Reference("a", (1, math.nan))]]
)
def test_unusable_references_are_refused(references):
    with pytest.raises(rra.RraError, match="reference"):
        score_values({}, references)


@pytest.mark.parametrize(
    "settings", [{"q": 95}, {"q": 0}, {"q": 1}, {"q": math.nan}, {"floor": -1}, {"floor": math.inf}]
)
def test_unusable_settings_are_refused(settings):
    with pytest.raises(rra.RraError, match="must"):
        scored(1, NEAR_ONE, **settings)


@pytest.fixture
def command(tmp_path):
    def run(rows, *options):
        (tmp_path / "new.csv").write_text(f"task,value\n{rows}\n")
        (tmp_path / "old.csv").write_text("task,value\n" + "".join(f"a,{v}\n" for v in TOP1))
        return cli("score", "new.csv", "--references", "old.csv", *options, cwd=tmp_path)

    return run


def test_the_command_prints_json_by_its_schema(command):
    done = command("a,74", "--json")
    document = json.loads(done.stdout)
    jsonschema.validate(
        document, json.loads((shipped.schemas() / "scores.schema.json").read_text())
    )
    assert (done.returncode, document["success_rate"]) == (0, 1)
    expected = {"id": "a", "status": "reproduced", "value": 74, "n": 5, "k": 1, "stable": True}
    assert document["tasks"][0].items() >= expected.items()


@pytest.mark.parametrize(
    ("rows", "options", "status", "words"),
    [
        ("a,74", ["--q", "0.8"], 1, "0 of 1 task reproduced"),
        ("a,74.58706", [], 1, "74.58706  [70.49295, 74.58705]"),
        ("a,75", ["--floor", "0.05"], 0, "(1 floor)"),
        ("a,75", ["--fail-on", "never"], 0, "mismatch"),
        ("a,74\nb,1", [], 0, "no-reference"),
        ("a,74\nb,1", ["--fail-on", "warning"], 1, "no-reference"),
        ('a,"1,234"', ["--json"], 2, '"error": "new.csv, line 2'),
    ],
)
def test_exit_status(command, rows, options, status, words):
    done = command(rows, *options)
    assert done.returncode == status
    assert words in done.stdout


def test_a_files_text_cannot_drive_the_terminal(tmp_path):
    name = "a\x1b]0;title\x07\x9b2J"
    for rows in (f"{name},1,{name}", f"{name},{name},"):
        (tmp_path / "f.csv").write_text(f"task,value,paper\n{rows}\n")
        for options in ([], ["--json"]):
            done = cli("score", "f.csv", "--references", "f.csv", *options, cwd=tmp_path)
            assert "title" in done.stdout + done.stderr
            assert not set("\x1b\x07\x9b") & set(done.stdout + done.stderr)


def test_a_usual_interval_does_not_wait_for_scipy(tmp_path):
    (tmp_path / "f.csv").write_text("task,value\na,1\na,2\n")
    code = (
        "import rra, sys; print(rra.score('f.csv', 'f.csv').success_rate, 'scipy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"1.0 False\n"
