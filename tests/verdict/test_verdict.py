import pytest

from benchmarks.verdict_rules import SCENARIOS, shares
from rra.records.plan import Task
from rra.records.printed import parse_printed
from rra.records.results import Evidence
from rra.verdict.intervals import interval
from rra.verdict.judge import Judge
from rra.verdict.reported import fits_spread


def verdict(reported, values, rule=2, same_seeds=False, seed_ignored=False, repeats=None, **keys):
    task = Task(id="t", reported=reported, extract={"key": "x"}, **keys)
    printed = reported and parse_printed(reported)
    judge = Judge(rule, same_seeds)
    return judge.against_paper(task, printed, values, seed_ignored=seed_ignored, repeats=repeats)


def outcome(result):
    return result.basis or result.reason_code or result.status


@pytest.mark.parametrize(
    ("values", "options", "bounds"),
    [
        ((0.98, 0.99, 1, 1.01, 1.02), {}, (0.9519105601, 1.0480894399)),
        ((71.8, 72.4, 72.9, 73.5, 72.1), {}, (70.4929482814, 74.5870517186)),
        ((71.8, 72.4, 72.9, 73.5, 72.1), {"q": 0.8}, (71.4095787529, 73.6704212471)),
        ((65.2, 64.3, 62.7, 61.8, 66.0), {"k": 5}, (60.9509626452, 67.0490373548)),
        ((-50,), {}, (-50.5, -49.5)),
        ((50, 50), {"tolerance": 0.1}, (49.9, 50.1)),
    ],
)
def test_interval(values, options, bounds):
    assert interval(values, **options).bounds == pytest.approx(bounds, abs=1e-9)


def test_every_field_of_a_result():
    result = verdict("97.2 ± 0.4", (97.1, 97.6, 96.9, 97.4, 97.2), statistic="mean")
    assert (result.status, result.basis, result.value, result.gap) == (
        "reproduced",
        "exact",
        97.24,
        0.04,
    )
    assert (result.n, result.k, result.k_assumed, result.stable) == (5, 5, True, True)
    assert result.interval == pytest.approx((96.27, 98.21), abs=0.005)


NOISY = (65.2, 64.3, 62.7, 61.8, 66.0)
MEAN = {"statistic": "mean"}


@pytest.mark.parametrize(
    ("reported", "values", "settings", "expected"),
    [
        ("68", NOISY, MEAN, "mismatch"),
        ("68", NOISY, {}, "interval"),
        ("66.5", NOISY, MEAN, "interval"),
        ("66.5", NOISY, {**MEAN, "paper_runs": 100}, "mismatch"),
        ("60", NOISY, MEAN, "mismatch"),  # a better result fails too
        ("81.5", (81.55,), {}, "exact"),
        ("81.50", (81.55,), {}, "floor"),
        ("0.03", (0.034,), {}, "exact"),
        ("101", (100,), {}, "floor"),
        ("101.1", (100,), {}, "mismatch"),
        ("100.5", (100,), {"tolerance": 0.1}, "mismatch"),
        ("103", (100,), {"tolerance": 3}, "floor"),
        ("0.0", (0.0, 0.0), {}, "exact"),
        (None, (1, 2), {}, "measured"),
        ("55", (40, 60), {}, "wide-interval"),
        ("50", (40, 60), {}, "exact"),
        ("55", (40, 60, 40, 60, 50), {}, "interval"),
        ("100", (96,), MEAN, "lone-observation"),
        ("100", (94,), MEAN, "mismatch"),
        ("100", (96,), {}, "mismatch"),
        ("100 ± 3", (92,), MEAN, "lone-observation"),
        ("100 ± 1", (96,), MEAN, "mismatch"),
        ("2", (1, 2, 9), {"statistic": "median"}, "exact"),
        ("3", (1, 2, 9), {"statistic": "median"}, "mismatch"),
        ("1", (1, 2, 9), {"statistic": "min"}, "exact"),
        ("9", (1, 2, 9), {"statistic": "max"}, "exact"),
        ("1.00", (1, 2, 3), {"statistic": "std"}, "exact"),
        ("0.82", (1, 2, 3), {"statistic": "std", "ddof": 0}, "exact"),
        ("0.82", (1, 2, 3), {"statistic": "std"}, "mismatch"),
        ("5.0 ± 0.1", (5, 5, 5), {"seed_ignored": True}, "seed-ignored"),
        ("5.0 ± 0.0", (5, 5, 5), {"seed_ignored": True}, "exact"),
    ],
)
def test_rule_1(reported, values, settings, expected):
    result = verdict(reported, values, rule=1, **settings)
    assert outcome(result) == expected
    if result.status == "inconclusive":
        assert f"{result.more_runs} more run" in result.reason


FIVE = {"statistic": "mean", "paper_runs": 5}
TIGHT = (99.1, 99.11, 99.09, 99.1, 99.12)


@pytest.mark.parametrize(
    ("reported", "values", "settings", "expected"),
    [
        ("81.5", (81.55,), {}, "exact"),
        ("66.5", NOISY, FIVE, "interval"),
        ("66.5 ± 1.0", NOISY, FIVE, "interval"),
        ("66.5 ± 0.5", NOISY, FIVE, "wide-interval"),
        ("68", NOISY, FIVE, "mismatch"),
        ("99.5 ± 0.1", (91, 90, 9.8, 91, 90), FIVE, "wide-interval"),
        ("99.5", (91, 90, 9.8, 91, 90), FIVE, "wide-interval"),
        ("99.5", (91, 10, 9.8, 91, 90), FIVE, "wide-interval"),
        ("94.5", (90.0, 90.6), FIVE, "wide-interval"),
        ("55", (40, 60), {}, "wide-interval"),
        ("55", (40, 60, 40, 60, 50), {}, "interval"),
        ("99.90 ± 0.02", TIGHT, FIVE, "mismatch"),
        ("99.90 ± 0.30", TIGHT, FIVE, "floor"),
        ("99.90", TIGHT, FIVE, "close"),
        ("99.9", (99.1,), {}, "close"),
        ("99.9 ± 0.1", (99.1,), FIVE, "close"),
        ("99.2", (99.1,), {}, "floor"),
        ("81.0 ± 0.0", (81.1, 81.1, 81.1), {"seed_ignored": True}, "floor"),
        ("0.12", (0.13,), {}, "mismatch"),  # one unit of the last digit, but 8%
        ("103", (100,), {"tolerance": 3}, "floor"),
        ("100.5", (100,), {"tolerance": 0.1}, "close"),
        ("100", (96,), MEAN, "lone-observation"),
        ("5.0 ± 0.1", (5, 5, 5), {"seed_ignored": True}, "seed-ignored"),
        ("71.9 ± 0.1", (71.2,) * 5, {"seed_ignored": True, **FIVE}, "mismatch"),
        ("64.0", NOISY, {"same_seeds": True, "repeats": True}, "exact"),
        ("64.1", NOISY, {"same_seeds": True, "repeats": True}, "same-seeds"),
        ("64.1", NOISY, {"same_seeds": True, "repeats": False}, "interval"),
    ],
)
def test_rule_2(reported, values, settings, expected):
    result = verdict(reported, values, **settings)
    assert outcome(result) == expected
    low, high = result.interval
    if result.status == "mismatch":
        assert not low <= result.reported <= high
    if result.status == "reproduced":
        assert low - 1e-9 <= result.reported <= high + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_rule_2_meets_its_goals_in_simulation(scenario):
    found = shares(scenario, 2, studies=1000)
    if scenario.shift:
        assert found["reproduced"] <= 5
    else:
        assert found["reproduced"] >= (95 if scenario.prints_spread else 80)
        assert found["mismatch"] <= 5 and found["spread-differs"] <= 2


def test_an_artifacts_failed_seed_lets_no_rerun_pass():
    task, judge = Task(id="t", blocked=".", **FIVE), Judge()
    observed = judge.against_paper(task, None, (91, 90, 9.8, 91, 90))
    for values, status in (((50, 51, 52, 51, 50), "inconclusive"), (observed.values, "reproduced")):
        later = judge.against_paper(task, None, values)
        assert judge.against_artifact(task, None, later, observed).status == status


@pytest.mark.parametrize(
    ("spread", "fits"), [("4.7", True), ("2.1", True), ("5.9", True), ("0.1", False), ("40", False)]
)
def test_a_spread_may_be_a_deviation_an_error_or_an_interval(spread, fits):
    assert fits_spread(parse_printed(f"80.0 ± {spread}"), (74, 77, 80, 83, 86), 5, 5) == fits


@pytest.mark.parametrize(
    ("tokens", "repeats", "passes", "fails"),
    [
        (("90.1", "90.8", "90.4", "90.2", "90.9"), False, 91.2, 9.0),
        (("90.1", "90.8", "9.8", "90.2", "90.9"), False, 90.5, 50),
        (("0.12",), None, 0.13, 0.14),  # across a rounding boundary
        (("3",), None, 3, 4),
        (("0.8123",), True, 0.815, 0.83),
    ],
)
def test_what_verify_accepts(tokens, repeats, passes, fails):
    result = verdict(None, [*map(float, tokens)], repeats=repeats)
    cited = [Evidence.model_construct(token=token) for token in tokens]
    task = Task(id="t", blocked=".")
    low, high = Judge().rerun_range(task, result.model_copy(update={"evidence": cited}))
    assert low <= passes <= high and not low <= fails <= high


@pytest.mark.parametrize(
    ("reported", "values", "stable"),
    [
        ("10", (9.5, 10.5), True),
        ("10", (9.4, 10.5), False),
        ("0", (0, 0), False),
        ("1", (1,), None),
    ],
)
def test_stable(reported, values, stable):
    assert verdict(reported, values).stable is stable


@pytest.mark.parametrize(
    ("text", "value", "precision", "spread"),
    [
        ("97.2 ± 0.4", 97.2, 0.05, 0.4),
        (r"$97.20 \pm 0.4$\%", 97.2, 0.005, 0.4),
        ("97.2+/-0.4%", 97.2, 0.05, 0.4),
        ("97.2 (0.4)", 97.2, 0.05, 0.4),
        ("1.234(5)", 1.234, 0.0005, 0.005),
        ("**81.5**", 81.5, 0.05, None),
        ("−3", -3, 0.5, None),
        ("1,234", 1234, 0.5, None),
        ("5.5·10⁴", 55000, 500, None),
        (r"5.5 \times 10^{-4}", 0.00055, 5e-6, None),
        ("(5.5 ± 0.2)e3", 5500, 50, 200),
        ("0.61–0.65", 0.63, 0.005, None),
        ("[1, 3]", 2, 0.5, None),
        ("0.7 [0.6, 0.9]", 0.7, 0.05, None),
    ],
)
def test_printed(text, value, precision, spread):
    assert tuple(parse_printed(text).model_dump().values()) == (value, precision, spread)


@pytest.mark.parametrize(
    "text", ["", "high", "<0.01", "97,2", "0,972", "1 2", "3-1", "210^2", "1e999", "nan"]
)
def test_unclear_printed_values_are_refused(text):
    with pytest.raises(ValueError, match="not a value"):
        parse_printed(text)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0.63, "exact"), (0.612, "interval"), (0.654, "interval"), (0.66, "mismatch")],
)
def test_any_value_inside_a_reported_range_matches(value, expected):
    assert outcome(verdict("0.61–0.65", (value,))) == expected
