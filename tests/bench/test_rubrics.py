"""PaperBench trees that are already graded, and the arithmetic of the performance gap."""

import json

import pytest

import rra
from rra.bench.gaps import gap, task_gaps
from rra.bench.main import bench
from rra.records.plan import Task
from tests.support.judges import EXECUTION, RESULT, leaf, parent
from tests.support.studies import cli, write

# (3 * (1 * 1 + 3 * 0) / 4 + 1 * (1 + 1) / 2 + 4 * 0) / 8 = 7 / 32. Code alone: (3 * 1 + 4 * 0) / 7.
GRADED = parent(
    "root",
    parent("a", leaf("a1", score=1), leaf("a2", EXECUTION, 3, score=0), weight=3, score=0.9),
    parent("b", leaf("b1", EXECUTION, score=1), leaf("b2", RESULT, score=1.0)),
    leaf("c", weight=4, score=0, valid_score=True),
)


@pytest.fixture
def recomputed(tmp_path):
    def run(tree, **options):
        write(tmp_path, {"tree.json": tree if isinstance(tree, bytes) else json.dumps(tree)})
        return bench(tmp_path / "tree.json", tmp_path / "out", **options)

    return run


def chain(depth):
    node = json.dumps(parent("{}", "…"))
    before, after = node.split(json.dumps("…"))
    opening = "".join(before.replace('"{}"', f'"n{n}"') for n in range(depth - 1))
    return (opening + json.dumps(leaf("end", score=1)) + after * (depth - 1)).encode()


def test_a_parent_is_the_weighted_mean_of_its_children(recomputed):
    [paper] = recomputed(GRADED).papers
    assert paper.measures.rubric == 7 / 32
    assert [each.share * 32 for each in paper.leaves] == [3, 9, 2, 2, 16]
    assert paper.measures.paper_level is None


def test_code_dev_drops_other_leaves_and_parents_that_are_left_empty(recomputed):
    [paper] = recomputed(GRADED, code_dev=True).papers
    assert (paper.measures.rubric, [each.id for each in paper.leaves]) == (3 / 7, ["a1", "c"])


@pytest.mark.parametrize(
    ("tree", "score"),
    [
        (parent("r", parent("p", leaf("a", weight=0, score=1)), leaf("b", score=1)), 0.5),
        (parent("r", leaf("a", weight=1e308, score=1), leaf("b", weight=1e308, score=0)), 0.5),
        (parent("r", *(leaf(str(n), weight=0.1, score=1) for n in range(49))), 1),
        (parent("r", leaf("a", "Subtree", score=0.5), leaf("b", None, score=0)), 0.25),
        (parent("r", leaf("a", score=0)), 0),
        ({"paperbench_result": {"judge_output": {"graded_task_tree": GRADED}}}, 7 / 32),
        (json.dumps(GRADED).encode("utf-16"), 7 / 32),
        (json.dumps(GRADED, indent=1).replace("\n", "\r\n").encode("utf-8-sig"), 7 / 32),
        (chain(100), 1),
    ],
    ids=range(9),
)
def test_unusual_trees(recomputed, tree, score):
    assert recomputed(tree).means.rubric == score


def test_unjudged_leaves_and_a_false_total_are_reported(recomputed):
    leaves = leaf("a", score=1), leaf("b", score=1, valid_score=False), leaf("c", weight=2)
    result = recomputed(parent("r", *leaves, score=0.5))
    assert result.means.rubric == 0.25
    left, differs = result.findings
    assert "2 of 3 leaves, worth 75.0%" in left.message and differs.code == "score-differs"


@pytest.mark.parametrize(
    ("tree", "said"),
    [
        (parent("r", leaf("a")), "has no score"),
        (parent("r", leaf("a", score=0, valid_score=False), score=0), "has no score"),
        (parent("r", leaf("a"), leaf("a")), "'a' is used twice"),
        (parent("r", parent("a", leaf("r"))), "'r' lies below itself"),
        (parent("r", "r"), "sub-task 1 of the node 'r' is not a node"),
        (parent("r", leaf("a", weight=-1)), "'a' needs a weight of 0 or more, and has -1"),
        (parent("r", leaf("a", weight=None)), "weight of 0 or more, and has none"),
        (parent("r", leaf("a", weight=True)), "and has True"),
        (parent("r", leaf("a", weight=float("nan"))), "and has nan"),
        (parent("r", leaf("a", weight=0, score=1)), "no leaf can add"),
        (parent("r", leaf("a", score=80)), "score from 0 to 1"),
        (parent("r", leaf("a", score=1, valid_score="false")), "true or false"),
        (parent("r", leaf("a", "Code development")), "did you mean 'Code Development'"),
        (parent("r", {"id": "a", "requirements": "", "weight": 1, "subtasks": []}), "sub_tasks"),
        ({"graded_task_tree": None}, "the root is not a node"),
        (chain(101), "nested more than 100 deep"),
        (chain(50_000), "too deep a nesting"),
    ],
    ids=range(17),
)
def test_a_bad_tree_is_refused(recomputed, tmp_path, tree, said):
    with pytest.raises(rra.RraError, match=said):
        recomputed(tree)
    assert not (tmp_path / "out").exists()


def test_options_that_would_do_nothing_are_refused(recomputed):
    with pytest.raises(rra.RraError, match="no Code Development leaf"):
        recomputed(parent("r", leaf("a", RESULT, score=1)), code_dev=True)
    with pytest.raises(rra.RraError, match="--model has no use"):
        recomputed(GRADED, model="anthropic:any")


def test_the_command_prints_and_keeps_the_score(tmp_path):
    write(tmp_path, {"tree.json": json.dumps(GRADED)})
    done = cli("bench", tmp_path / "tree.json", "-o", tmp_path / "out")
    assert done.returncode == 0 and "rubric score 0.21875; leaves: 3 passed" in done.stdout
    assert json.loads((tmp_path / "out/grades.json").read_text())["means"]["rubric"] == 7 / 32


@pytest.mark.parametrize(
    ("reference", "value", "expected"),
    [(80, 60, 0.25), (60, 80, 0.25), (0, 0, 0), (0, 3, 1), (5, None, 1), (1e308, -1e308, 2)],
)
def test_the_gap(reference, value, expected):
    assert gap(reference, value) == expected


def test_a_reference_finds_its_task_by_id_or_by_a_location_that_only_one_has():
    places = {"a": "Table 1, Ours (a.md:9)", "b": "Table 2 (a.pdf, page 3)", "c": "Table 2"}
    tasks = [Task(id=name, location=place, blocked="No data.") for name, place in places.items()]
    references = {"table 1,ours": 2, "b": 2, "Table 2": 2, "d": 2}
    found = task_gaps(references, tasks, dict.fromkeys(places, 1.0))
    assert [each.gap for each in found] == [0.5, 0.5, 1, 1]
