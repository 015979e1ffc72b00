"""The report's two computations: which cell is a task's, and where a value lies in a plot."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rra.paper.reader import read_paper
from rra.publish.report.plot import plot_of
from rra.publish.report.task_cells import placed
from rra.records.plan import Task
from rra.records.printed import parse_printed
from rra.verdict.judge import Judge

PAPER = """
Table 1: Accuracy.

| Method | Cora | Citeseer |
|---|---|---|
| GCN | 81.5 ± 0.5 | 70.3 ± 0.7 |
| GCN wide | 81.5 ± 0.5 | 71.0 ± 0.4 |
| Ours | 83.0 ± 0.3 | 70.3 ± 0.2 |

Table 2: Transfer.

| From | Art | Photo |
|---|---|---|
| Art | 99.0 | 50.0 |
| Photo | 50.0 | 83.0 |

Table 3: Settings.

| Setting | Choice |
|---|---|
| Dropout | 0.5 |
"""


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    (path := tmp_path_factory.mktemp("paper") / "paper.md").write_text(PAPER)
    return read_paper(path).tables


@pytest.mark.parametrize(
    ("reported", "keys", "labels"),
    [
        ("81.5", {"location": "Table 1, GCN, Cora"}, ("GCN", "Cora")),
        ("81.5", {"location": "Table 1, GCN wide, Cora (paper.md:2)"}, ("GCN wide", "Cora")),
        ("70.3", {"id": "ours-citeseer"}, ("Ours", "Citeseer")),
        ("70.3 ± 0.7", {"dataset": "Citeseer"}, ("GCN", "Citeseer")),
        ("83.0", {"location": "Tab. 2"}, ("Photo", "Photo")),
        ("50.0", {"location": "Table 2, Photo, Art"}, ("Photo", "Art")),
        ("0.3", {"location": "Table 1, Ours, Cora", "statistic": "std"}, ("Ours", "Cora")),
        ("70.3", {"dataset": "Citeseer"}, None),  # either of two
        ("71.0", {"location": "Table 1, Ours, Citeseer"}, None),  # the plan misquotes the paper
        ("99.0", {"location": "Table 1, Art"}, None),
        ("0.5", {"location": "Section 4", "metric": "AUC"}, None),  # in a table by chance
    ],
)
def test_a_task_gets_its_own_cell_or_none(tables, reported, keys, labels):
    task = Task(**{"id": "x", "reported": reported, "blocked": "later", **keys})
    cell = placed([task], {task.id: parse_printed(reported)}, tables).get(task.id)
    assert (cell and (*cell.row, *cell.column)) == labels


def drawn(values, reported, statistic="mean"):
    task = Task(id="x", reported=reported, statistic=statistic, blocked="later")
    printed = parse_printed(reported)
    return plot_of(Judge().against_paper(task, printed, values), printed.spread)


def test_a_plot_keeps_the_proportions_of_its_values():
    plot = drawn([10.0, 11.0, 12.0], "20 ± 1")
    (paper, runs), ticks = plot.rows, {float(text): x for x, text in plot.ticks}
    assert (paper.mark, runs.dots[0][0]) == (ticks[20], ticks[10])
    unit = (ticks[20] - ticks[10]) / 10
    assert [x - ticks[10] for x, _ in runs.dots] == pytest.approx([0, unit, 2 * unit], abs=0.02)
    assert paper.span == pytest.approx((paper.mark - unit, paper.mark + unit), abs=0.02)
    start, width = plot.band
    assert start + width / 2 == pytest.approx(runs.mark, abs=0.02) and start + width < paper.mark


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=6),
    st.sampled_from(["0", "0.5 ± 0.1", "-3e-12", "1e30"]),
    st.sampled_from(["mean", "max", "std"]),
)
def test_every_run_is_drawn_inside_the_plot(values, reported, statistic):
    plot = drawn(values, reported, statistic)
    paper, runs = plot.rows
    assert len(runs.dots) == len(values)
    assert all(0 < x < 100 for x in (paper.mark, runs.mark, *(x for x, _ in runs.dots)))
    assert len({text for _, text in plot.ticks}) == len(plot.ticks) > 0
