"""An author's plan against a paper that has changed since."""

import pytest

import rra
from rra.records.printed import parse_printed
from rra.verdict.reported import is_spread_of
from tests.support.studies import cli, codes, plan_for, write

PAPER = r"""
    \documentclass{article}\begin{document}
    \begin{abstract}We gain GAIN points.\end{abstract}
    \section{Experiments}
    We train with a learning rate of 0.1. We gain 12.5 points, in $5.5 \cdot 10^4$ steps,
    with a loss of 0.61--0.65. The score is SCORE.
    \end{document}
"""
TRAIN = """
    import argparse
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, default=0.1)
    print("value:", sum(range(1, 73)) / 54 + parser.parse_args().lr * 25)
"""
PLAN = r"""
    same_seeds = true
    [[experiment]]
    id = "main"
    command = "python train.py --lr {lr}"
    grid = { lr = [0.1, 0.6] }
    [[task]]
    id = "slow"
    at = { lr = 0.1 }
    reported = "51.2"
    extract = { pattern = 'value: (\S+)' }
    [[task]]
    id = "fast"
    at = { lr = 0.6 }
    extract = { pattern = 'value: (\S+)' }
    [[task]]
    id = "gain"
    location = "Abstract"
    reported = "12.5"
    formula = "{fast} - {slow}"
"""


def paper(gain="12.5", score="51.2"):
    return {"paper/main.tex": PAPER.replace("GAIN", gain).replace("SCORE", score)}


@pytest.mark.parametrize(
    ("task", "is_absent"),
    [
        ("reported = '12.5'", False),
        ("reported = '12.6'", True),
        ("reported = '12.5'\nlocation = 'Abstract'", True),
        ("reported = '12.8'\nlocation = 'Abstract'", False),
        ("reported = '5.5·10^4'", False),
        ("reported = '0.61–0.65'", False),
    ],
)
def test_the_check_looks_for_each_typed_value(tmp_path, task, is_absent):
    plan = plan_for("python train.py", task=task)
    write(tmp_path, {"train.py": TRAIN, "rra.toml": plan, **paper(gain="12.8")})
    checked = rra.check(tmp_path, paper=tmp_path / "paper/main.tex")
    assert ("value-not-in-paper" in codes(checked)) == is_absent


@pytest.mark.slow
def test_a_value_that_left_the_paper_is_not_reproduced(project):
    given = {"paper": project.code / "paper/main.tex"}
    results = project.write({"train.py": TRAIN, "rra.toml": PLAN, **paper()}).build(**given)
    assert [task.status for task in results.tasks] == ["reproduced", "measured", "reproduced"]
    assert "contradiction" not in codes(results)  # the grid varies the rate on purpose
    tried = cli("extract", project.out, "--run", "main-0.6").stdout
    assert "fast in " in tried and "slow in " not in tried

    results = project.write(paper(gain="12.8", score="51.5")).build(**given)
    slow, _, gain = results.tasks
    assert {(t.status, t.reason_code) for t in (slow, gain)} == {
        ("inconclusive", "value-not-in-paper")
    }
    assert len(project.ledger("scored")) == 2 and rra.validate(project.artifact).valid
    again = cli("run", project.artifact, "-o", project.root / "again", "--trust")
    assert "Against the paper: 2 inconclusive" in again.stdout


@pytest.mark.parametrize(
    ("spread", "fits"),
    [("2.2", True), ("1.8", True), ("1.3", True), ("5.5", True), ("1.5", False), ("2.0", False)],
)
def test_an_authors_own_spread_is_a_measure_of_these_runs(spread, fits):
    assert is_spread_of(parse_printed(f"85.8 ± {spread}"), (84.93, 88.33, 84.12)) == fits
