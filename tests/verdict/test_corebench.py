"""CORE-Bench's rule, on capsules made up for the purpose."""

import json

import pytest

import rra
from rra.verdict.scoring.corebench import Capsule, grade, read_capsules
from tests.support.studies import cli

RUNS = [
    {"score": score, "best": "Forest", "note": None} for score in (71.8, 72.4, 72.9, 73.5, 72.1)
]
TASKS = [
    {"capsule_id": "one", "capsule_title": "Trees", "task_prompt": "Run it.", "results": RUNS},
    {"capsule_id": "two", "results": [{"count": 100}] * 3, "field": "Biology"},
]
RIGHT = {"score": "74.5%", "best": "FOREST"}


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


@pytest.fixture
def tasks(tmp_path):
    return save(tmp_path / "tasks.json", TASKS)


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (100, [100.0, "100 %", "1e2", [100]], [100.001, "nan", "many", None, [100, 100], 10**400]),
        (0.1, [0.1], [0.1001]),
        ("Up", ["uP", "up%"], ["up ", "up.", ["Up"]]),
        ("5", [5], ["5", 5.0]),
        (["a", 1], [["a", 1.0]], [[1, "a"], ["A", 1], ["a", "1"], "['a', 1]"]),
    ],
)
def test_each_kind_of_answer(expected, right, wrong):
    capsule = Capsule("c", "", "", ({"q": expected},) * 3)
    assert [each for each in right + wrong if grade(capsule, {"q": each}).passed] == right


def test_a_capsule_needs_every_answer(tasks):
    capsule = read_capsules(tasks)[0]
    assert (capsule.title, capsule.prompt) == ("Trees", "Run it.")
    assert capsule.questions == ("score", "best")
    graded = grade(capsule, RIGHT)
    assert graded.passed
    assert graded.answers[0].interval == pytest.approx((70.4929482814, 74.5870517186), abs=1e-10)
    for report in ({"best": "forest"}, RIGHT | {"score": 74.6}, RIGHT | {"score": "high"}):
        graded = grade(capsule, report)
        assert ([each.right for each in graded.answers], graded.passed) == ([False, True], False)


def test_an_absent_answer_is_not_the_text_none():
    assert not grade(Capsule("c", "", "", ({"q": "None"},)), {}).passed


def test_one_report(tmp_path, tasks):
    report = save(tmp_path / "report.json", RIGHT)
    done = cli("score", report, "--references", tasks, "--capsule", "one")
    assert (done.returncode, "2 of 2 tasks reproduced" in done.stdout) == (0, True)
    for options, words in [
        ({}, "2 capsules"),
        ({"capsules": ["on"]}, "no capsule 'on'"),
        ({"capsules": ["one"], "floor": 0.01}, "no floor"),
    ]:
        with pytest.raises(rra.RraError, match=words):
            rra.score(report, tasks, **options)


def test_a_folder_counts_absent_and_broken_reports(tmp_path, tasks):
    save(tmp_path / "reports/one/report.json", RIGHT | {"extra": 1})
    save(tmp_path / "reports/three/report.json", {})
    scores = rra.score(tmp_path / "reports", tasks)
    assert (scores.paper_success_rate, scores.tasks[2].reason_code) == (0.5, "missing-result")
    assert {each.paper for each in scores.unscored} == {"one", "three"}
    save(tmp_path / "reports/two/report.json", [100])
    assert "is not a report" in rra.score(tmp_path / "reports", tasks).tasks[2].reason


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ([], "no capsule"),
        ({"a": 1}, "not a CORE-Bench task file"),
        (TASKS * 2, "twice"),
        ([{"capsule_id": "../a", "results": RUNS}], "cannot name a folder"),
        ([{"capsule_id": "a", "results": []}], "no reference answer"),
        ([{"capsule_id": "a", "results": [{"q": 1}, {}]}], "no finite number for 'q'"),
    ],
)
def test_a_bad_task_file_is_explained(tmp_path, document, words):
    with pytest.raises(rra.RraError, match=words):
        read_capsules(save(tmp_path / "tasks.json", document))
