"""Formulas, claims and the code's own spread, without a build."""

import time
from decimal import Decimal

import pytest

from benchmarks.derived_verdicts import SCENARIOS, judged, shares
from rra.base.errors import RraError
from rra.extract import NoValue
from rra.extract.formula import evaluate, parse_formula
from rra.paper.reader import read_paper
from rra.records.display import show_measured
from rra.records.plan import Task
from rra.records.planfile import parse_plan
from rra.records.printed import parse_printed
from rra.verdict.claims import claims_of
from rra.verdict.judge import Judge
from tests.support import grids

STEADY = {"a": [83.4], "b": [81.0]}
NOISY = {"a": [83.0, 83.9, 83.2, 82.8, 84.1], "b": [81.4, 80.5, 81.1, 81.6, 80.4]}


def plan_of(more, runs=STEADY, each=""):
    count = len(next(iter(runs.values())))
    tasks = (f"[[task]]\nid = '{name}'\nextract = {{ key = 'k' }}\n{each}\n" for name in runs)
    text = f"[[experiment]]\nid = 'e'\ncommand = 'run'\nruns = {count}\n{''.join(tasks)}{more}"
    return parse_plan(text, "plan")


def formula(text, reported=None, name="f"):
    said = f"reported = '{reported}'\n" if reported else ""
    return f"[[task]]\nid = '{name}'\nformula = '{text}'\n{said}"


def result(text, reported=None, runs=STEADY, each="", **changes):
    return judged(plan_of(formula(text, reported), runs, each), runs, **changes)[-1]


def claim(text, runs=STEADY, each="", **changes):
    plan = plan_of(f"[[claim]]\nid = 'c'\nholds = '{text}'\n", runs, each)
    return claims_of(plan, judged(plan, runs, **changes))[0]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{x} - 1 - 1", 2),
        ("{x} / 2 / 2 * 3", 3),
        ("2 + 3 * {x}", 14),
        ("-{x} ** 2", -16),
        ("2 ^ -{x} ^ 0.5", 0.25),
        ("sqrt({x}) + abs(1 - {x}) + log(exp({x} - 4))", 5),
        ("median({many}, 10) + mean({many}) + sum({many}) + min({many}) * max({many}, {x})", 14.5),
        (" + ".join(["{x}"] * 5000), 20000),
        ("(" * 100 + "{x}" + ")" * 100, 4),
    ],
    ids=lambda each: str(each)[:30],
)
def test_arithmetic(text, value):
    values = {"x": [Decimal(4)], "many": [Decimal(1), Decimal(2), Decimal(3)]}
    assert evaluate(parse_formula(text), values.get) == value


@pytest.mark.parametrize(
    "text", ["1 / 0", "0 / 0", "log(0)", "sqrt(-1)", "9 ** 9 ** 9", "exp(1e9)"]
)
def test_undefined_arithmetic_has_no_value(text):
    with pytest.raises(NoValue):
        evaluate(parse_formula(text), {}.get)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (formula("2.4"), "task 'f', formula: it names no {task}"),
        (formula("{aa}"), "there is no task 'aa'; did you mean 'a'"),
        (formula("mean({z*})"), "there is no task 'z*'; known: a, b"),
        (formula("{*} + 1"), "put it directly inside mean"),
        (formula("{f} + {a}"), "circular: f → f"),
        (formula("{g}") + formula("{f}", name="g"), "circular"),
        (formula('__import__("os").system("true")'), "found '__import__' at character 1"),
        (formula("{a}.real"), "at character 4"),
        (formula("{a} > {b}"), "expected an operator"),
        (formula("sqrt({a}, {b})"), "expected ')'"),
        (formula("{a} +"), "found the end"),
        (formula("(" * 5000 + "{a}" + ")" * 5000), "nested more than 100"),
        (formula("-" * 5000 + "{a}"), "nested more than 100"),
        (
            "".join(formula(f"{{f{n + 1}}}", name=f"f{n}") for n in range(150))
            + formula("{a}", name="f150"),
            "nested in more than 100",
        ),
        (formula("{a}") + "extract = { key = 'k' }", "so it has no extract"),
        (formula("{a}") + "statistic = 'max'", "cannot be max"),
        ("spread = { key = 's' }", "go together"),
        (
            "[[claim]]\nid = 'c'\nholds = '{a} - {b}'",
            "claim 'c', holds: found the end, and expected a comp",
        ),
        ("[[claim]]\nid = 'c'\nholds = '2 > 1'", "it names no {task}"),
        ("[[figure]]\nid = 'p'\nfile = '../p.png'", "must be a path inside the code"),
        ("[[figure]]\nid = 'p'\nfile = 'p.png'\nexperiment = 'x'", "there is no experiment 'x'"),
    ],
    ids=lambda each: each[-30:],
)
def test_a_bad_entry_is_refused_with_its_place(more, said):
    with pytest.raises(RraError) as error:
        plan_of(more)
    assert said in error.value.message


def test_a_glob_leaves_out_its_own_task_and_order_does_not_matter():
    plan = plan_of(formula("{mean} - {b}", "1.2") + formula("mean({[abm]*})", "82.2", "mean"))
    *_, gain, mean = judged(plan, STEADY)
    assert (mean.value, mean.operands, mean.basis) == (82.2, ("a", "b"), "exact")
    assert (gain.value, gain.basis, len(gain.evidence)) == (1.2, "exact", 3)


def test_no_operand_no_value():
    plan = plan_of(formula("mean({*})", "83.4"))
    lacking = judged(plan, {"a": [83.4]})[-1]
    assert (lacking.status, lacking.value, lacking.reason_code) == (
        "blocked",
        None,
        "operand-missing",
    )
    assert "divides by zero" in result("{a} / ({b} - {b})").reason


@pytest.mark.parametrize(
    ("text", "reported"),
    [
        ("{a} - {a} + 2.4", "2.4"),
        ("0 * {a}", "0.0"),
        ("{a} + 8", "91.4"),
        ("{a} + 1", "84.4"),
        ("{a} - 1", "82.4"),
        ("{a} * 1.096", "91.4"),
        ("{a} * (1 + 0.096)", "91.4"),
        ("max({a}, 91.4)", "91.4"),
        ("100 * {a} / {a}", "100.0"),
        ("{b} / 1e9 + 100 * {a} / {a}", "100.0"),
    ],
)
def test_a_typed_number_is_never_reproduced(text, reported):
    assert result(text, reported).reason_code == "formula-constant"
    through = plan_of(formula(text, name="hidden") + formula("{hidden}", reported))
    assert judged(through, STEADY)[-1].status == "inconclusive"


@pytest.mark.parametrize(
    ("text", "reported"),
    [
        ("100 - {a}", "16.6"),
        ("({a} + {b}) / 2", "82.2"),
        ("100 * ({a} / {b} - 1)", "3.0"),
        ("100 * (1 - {b} / {a})", "2.9"),
        ("2 * {a} * {b} / ({a} + {b})", "82.2"),
        ("sqrt({a} ** 2 + {b} ** 2) / 60", "1.94"),
    ],
)
def test_units_and_counts_are_no_typed_numbers(text, reported):
    assert result(text, reported).basis == "exact"


def test_noise_is_that_of_each_seeds_value():
    gain = result("{a} - {b}", "3.1", NOISY, "statistic = 'mean'")
    assert gain.values == pytest.approx([1.6, 3.4, 2.1, 1.2, 3.7])
    assert (gain.value, gain.n, gain.k, gain.basis) == (2.4, 5, 5, "interval")
    assert result("{a} - {b}", "4.5", NOISY, "statistic = 'mean'").status == "mismatch"
    assert result("{a} - {b}", "3.1").status == "mismatch"


def test_a_loss_does_not_reproduce_a_gain():
    runs = {"a": [v - 2.5 for v in NOISY["a"]], "b": NOISY["b"]}
    assert result("{a} - {b}", "0.3", runs).reason_code == "wide-interval"
    assert result("{a} - {b}", "-0.3", runs).status == "reproduced"


def test_failed_seeds_of_several_operands_stretch_nothing():
    runs = {name: [81.0, 81.2, 80.9, 81.1, 80.8] for name in "abc"}
    assert result("mean({*})", "81.1", runs).status == "reproduced"
    for seed, values in enumerate(runs.values()):
        values[seed] = 10.0 * seed
    assert result("mean({*})", "81.1", runs).status == "inconclusive"


def test_a_paper_may_compute_from_its_rounded_cells():
    runs, each = {"a": [83.44], "b": [80.96]}, "reported = '80.0'"
    assert result("{a} - {b}", "2.4", runs, each).basis == "floor"
    assert result("{a} - {b}", "2.3", runs, each).status == "mismatch"
    assert result("100 * ({a} / {b} - 1)", "2.96", runs, each).reason_code == "operands-rounded"


@pytest.mark.parametrize(
    ("trouble", "status", "code", "claimed"),
    [
        ({"status": "invalid"}, "invalid", "operand-invalid", "blocked"),
        ({"reason_code": "shipped-result"}, "inconclusive", "shipped-result", "inconclusive"),
        ({"reason_code": "seed-ignored"}, "inconclusive", "seed-ignored", "inconclusive"),
        ({}, "reproduced", None, "holds"),
    ],
)
def test_an_operands_troubles_are_inherited(trouble, status, code, claimed):
    trouble = {"rests_on": ("model.pt",), "doubts": ("test-selection",), **trouble}
    plan = plan_of(formula("{a} - {b}", name="gain") + formula("{gain} * 10", "24"))
    last, compared = judged(plan, STEADY, b=trouble)[-1], claim("{a} > {b}", b=trouble)
    assert (last.value, last.status, last.reason_code) == (24, status, code)
    assert compared.status == claimed
    for each in (last, compared):
        assert (each.rests_on, each.doubts) == (("model.pt",), ("test-selection",))


@pytest.mark.parametrize(
    ("text", "steady", "noisy"),
    [
        ("{a} > {b}", "holds", "holds"),
        ("{a} < {b}", "fails", "fails"),
        ("{a} > {b} + 2", "holds", "inconclusive"),
        ("{a} - {b} > 2.4", "fails", "inconclusive"),
        ("{a} - {b} >= 2.4", "holds", "inconclusive"),
        ("{a} - {b} == 2.4", "holds", "inconclusive"),
        ("{a} >= max({*})", "holds", "holds"),
        ("{a} >= max({a}, {b} + 2.3)", "holds", "inconclusive"),
        ("90 > {a} > {b} and {b} > 70", "holds", "holds"),
        ("{a} > 83.3 and {b} > 90", "fails", "fails"),
        ("{a} / ({b} - {b}) > 1", "blocked", "blocked"),
    ],
)
def test_a_claim_needs_more_than_the_noise(text, steady, noisy):
    assert (claim(text).status, claim(text, NOISY).status) == (steady, noisy)


@pytest.mark.parametrize("statistic", ["mean", "median", "max"])
def test_a_small_lead_is_within_the_noise_of_any_statistic(statistic):
    runs = {"a": [v + 0.1 for v in NOISY["b"]], "b": NOISY["b"]}
    assert claim("{a} > {b}", runs, f"statistic = '{statistic}'").status == "inconclusive"


def test_a_lone_run_has_the_papers_spread():
    assert claim("{a} > {b}", each="reported = '82 ± 2'").status == "inconclusive"
    assert claim("{a} > {b}", each="reported = '82 ± 0.2'").status == "holds"


@pytest.mark.parametrize(
    ("reported", "mean", "spread", "status"),
    [
        ("81.0 ± 0.9", 81.7, 1.0, "reproduced"),
        ("81.0", 81.7, 1.0, "reproduced"),
        ("81.0 ± 0.9", 83.0, 1.0, "mismatch"),
        ("81.0 ± 0.9", 74.0, 22.0, "inconclusive"),
        ("81.0", 74.0, 22.0, "inconclusive"),
    ],
)
def test_the_codes_own_spread_gives_the_noise(reported, mean, spread, status):
    read = {"extract": {"key": "m"}, "spread": {"key": "s"}, "inner_runs": 9}
    task = Task(id="t", reported=reported, **read)
    found = Judge().against_paper(task, parse_printed(reported), [mean], spreads=[spread])
    assert (found.status, found.n, found.k) == (status, 9, 9)
    assert show_measured(found) == f"{mean:.2f} ± {spread:.2f}"


def test_verify_accepts_the_noise_of_inner_runs():
    plan = plan_of("", {"a": [80.25]}, "spread = { key = 's' }\ninner_runs = 9")
    plain, inner = (judged(plan, {"a": [80.25]}, a={"spreads": each})[0] for each in ((), (3.0,)))
    assert Judge().rerun_range(plan.task[0], plain)[1] == pytest.approx(81.05, abs=0.01)
    assert Judge().rerun_range(plan.task[0], inner)[1] == pytest.approx(83.51, abs=0.01)


def test_inner_runs_give_formulas_and_claims_their_noise():
    inner = {"spreads": (3.0,), "n": 9}
    each = "spread = { key = 's' }\ninner_runs = 9"
    gain = result("{a} - {b}", "3.1", each=each, a=inner, b=inner)
    assert (gain.basis, gain.n, gain.spreads) == ("interval", 9, (pytest.approx(18**0.5),))
    assert claim("{a} > {b}", each=each, a=inner, b=inner).status == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda each: each.name)
def test_true_gains_are_confirmed_and_false_ones_are_not(scenario):
    found = shares(scenario, 100)
    if scenario.shift:
        assert found["reproduced"] <= 3
    elif scenario.gain:
        assert found["reproduced"] >= 80 and found["mismatch"] <= 10 and found["holds"] == 100
    else:
        assert found["holds"] <= 5


@pytest.mark.slow
def test_averages_of_thousands_of_cells_take_seconds():
    runs = {f"t-{row}-{n}": [n + 1.0, n + 2.0] for row in range(300) for n in range(10)}
    rows = "".join(formula(f"mean({{t-{row}-*}})", "6.0", f"avg-{row}") for row in range(300))
    started = time.process_time()
    results = judged(plan_of(rows + formula("mean({t-*})", "6.0"), runs), runs)
    assert {each.basis for each in results[3000:]} == {"exact"}
    assert time.process_time() - started < 10


@pytest.mark.parametrize("named", ["", "experiment = 'main'"])
def test_a_table_of_formulas_is_an_average_column(named, tmp_path):
    (tmp_path / "paper.md").write_text(grids.PAPER.replace("OOM", "46.0").replace("Pubmed", "Avg"))
    average = f"""
        [[table]]
        id = "avg"
        {named}
        rows = {{ "GCN" = {{ model = "gcn" }}, "Kelp (ours)" = {{ model = "kelp" }} }}
        columns = {{ "Avg" = {{ dataset = "avg" }} }}
        formula = "mean({{t2-{{model}}-*}})"
    """
    plan = parse_plan(grids.PLAN + average, "plan", read_paper(tmp_path / "paper.md"))
    results = judged(plan, dict(zip(grids.IDS, ([34.0], [38.0], [44.0], [48.0]), strict=True)))
    assert [(each.value, each.basis) for each in results[4:]] == [(36, "exact"), (46, "exact")]
    assert len(plan.experiment) == 4


def test_a_tables_variables_reach_its_spread():
    spread = "inner_runs = 5\nspread = { pattern = '{model} (.*)', pick = '{place}' }\n"
    text = grids.PLAN.replace('"cora" }', '"cora", place = 1 }')
    plan = parse_plan(text.replace('"citeseer" }', '"citeseer", place = 2 }') + spread, "plan")
    assert (plan.task[1].spread.pattern, plan.task[1].spread.pick) == ("gcn (.*)", 2)
