"""Results in words."""

import pytest

from rra.cli.terminal import print_results
from rra.records.display import show_interval, show_measured, show_value
from rra.records.results import Evidence, Results, TaskResult
from rra.records.table_display import ShownCell


@pytest.mark.parametrize(
    ("printed", "interval", "shown"),
    [
        ("68", (60.95096, 67.04904), "[61.0, 67.0]"),
        ("170", (1.683, 1.717), "[1.68, 1.72]"),
        ("0.38", (0.02574, 0.02626), "[0.0257, 0.0263]"),
        ("68", (60.0, 67.9996), "[60, 67.9996]"),
        ("12000", (1234.51, 1234.54), "[1234.51, 1234.54]"),
        ("0", (0.0, 0.0), "[0.0, 0.0]"),
    ],
)
def test_an_interval_shows_its_width_and_what_lies_outside(printed, interval, shown):
    task = TaskResult(
        id="a", status="mismatch", printed=printed, reported=float(printed), interval=interval
    )
    assert show_interval(task) == shown


def test_a_paper_with_all_of_a_floats_digits_brings_out_no_invented_ones():
    assert show_value(0.261261261261261, "0.25825825825825827") == "0.261261261261261"
    assert show_value(-19.6199484239281, "-19.250157835095894") == "-19.6199484239281"
    assert show_value(0.00123, "0.0012345678901234") == "0.00123000000000000"


@pytest.mark.parametrize(
    ("printed", "tokens", "scale", "shown"),
    [
        ("48%", ["48%"], 1, "48"),
        ("50", ["50"], 1, "50"),
        ("0.85", ["0.85"], 1, "0.85"),
        ("0.85", ["0.850"], 1, "0.850"),
        ("0.85", ["0.85004"], 1, "0.850"),
        ("85.3", ["0.85", "0.85"], 100, "85"),
        ("0.014", ["-1.40e-02"], 1, "-0.0140"),
        ("0.014", ["1.4e-02"], 1, "0.014"),
        ("0.85", ["0.84", "0.86"], 1, "0.850 ± 0.014"),
    ],
)
def test_a_value_gains_no_zero_that_the_code_did_not_write(printed, tokens, scale, shown):
    values = tuple(float(token.rstrip("%")) * scale for token in tokens)
    place = {"run": "r", "seed": 0, "path": "p", "sha256": "0" * 64, "locator": "", "quote": ""}
    task = TaskResult(
        id="a",
        status="measured",
        printed=printed,
        value=sum(values) / len(values),
        values=values,
        n=len(set(values)),
        evidence=tuple(Evidence(token=token, **place) for token in tokens),
    )
    assert show_measured(task) == shown


def test_the_table_shows_the_reason_where_there_is_no_basis(capsys, tmp_path):
    tasks = (
        TaskResult(id="a", status="reproduced", value=1, basis="exact"),
        TaskResult(id="b", status="inconclusive", value=2, reason_code="shipped-result"),
        TaskResult(id="c", status="blocked", reason_code="no-match"),
    )
    print_results(Results(experiments=(), tasks=tasks), tmp_path)
    assert [line.split()[-2:] for line in capsys.readouterr().out.splitlines()[2:5]] == [
        ["reproduced", "exact"],
        ["inconclusive", "shipped-result"],
        ["blocked", "no-match"],
    ]


@pytest.mark.parametrize(
    ("printed", "remarks"), [("500 ± 6", ["our standard error: 2.0"]), ("500 ± 38", [])]
)
def test_a_cell_gives_the_standard_error_where_the_papers_spread_is_far_smaller(printed, remarks):
    measured = {"value": 500.0, "values": (500.0,), "spreads": (40.0,), "n": 400}
    task = TaskResult(id="t", status="reproduced", printed=printed, **measured)
    assert ShownCell(task).values == f"500.0 ± 40.0 ({printed})"
    assert ShownCell(task).remarks == remarks
