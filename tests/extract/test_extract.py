import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rra.extract import NoValue, hidden_crash, read_task, with_seed
from rra.extract.numbers import parse_number
from tests.support.studies import write

ANY = r"acc: (\S+)"


def read(tmp_path, text, selector, **options):
    """The value, or the reason's code."""
    name = f"files/{selector['file']}" if "file" in selector else "stdout.log"
    write(tmp_path, {"stderr.log": b"", name: text if isinstance(text, bytes) else text.encode()})
    try:
        return read_task(tmp_path, selector, **options).value
    except NoValue as error:
        return error.code


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        ("acc: -3.2e-06", ANY, -3.2e-06),
        ("acc: 412", ANY, 412),
        ("acc: −0.5", ANY, -0.5),
        ("acc: 1.5D+02", ANY, 150),
        ("acc: 91.2%,", ANY, 91.2),
        ("(acc: 0.91).", ANY, 0.91),
        ("acc: 1,234.5", ANY, 1234.5),
        ("acc: 0,91", ANY, "not-a-number"),
        ("acc: 1,234", ANY, "not-a-number"),
        ("acc: 12s", ANY, "not-a-number"),
        ("acc: 9/10", ANY, "not-a-number"),
        # A pattern that takes part of a number
        ("acc: -3.2e-06", r"acc: (-?[\d.]+)", "not-a-number"),
        ("acc: 412", r"acc: (\d)", "not-a-number"),
        ("acc: 0.91", r"acc: (\d+)", "not-a-number"),
        ("acc: -0.5", r"acc:.*?(\d+\.\d+)", "not-a-number"),
        ("acc: 10.91", r"acc.*(\d\.\d+)", "not-a-number"),
        ("acc: 1,234", r"acc: (\d+)", "not-a-number"),
        ("acc: 0,91", r"acc: ([\d.]+)", "not-a-number"),
        ("acc: 5.5 x 10^4", r"acc: ([\d.]+)", "not-a-number"),
        ("acc: 1e-05", r"acc.*(-\d+)", "not-a-number"),
        ("acc: 25M", r"acc: (\d+)", "not-a-number"),
        ("acc: 3/4", r"acc: (\d+)", "not-a-number"),
        ("acc: 3/4", r"acc: (\d+)/", 3),
        ("row,3,4", r"row,(\d+),", 3),
        ("row,3,0.4", r"row,\d+,(\S+)", 0.4),
        ("top-1 acc-0.9", r"acc-(\S+)", 0.9),
        ("acc: 0.91.", r"acc: ([\d.]+)", 0.91),
        # Wrapped scalars
        ("acc: np.float64(0.91)", ANY, 0.91),
        ("acc: np.float64(0.91)", r"acc\D*(\d+)", "not-a-number"),
        ("{'acc': np.float32(0.91), 'n': 3}", r"'acc': (\S+)", 0.91),
        ("acc: tensor(0.9100, device='cuda:0')", ANY, 0.91),
        ("acc: tensor([0.91], grad_fn=<X>)", r"acc: (.+)", 0.91),
        ("acc: array([0.91])", ANY, 0.91),
        ("acc: array([0.91, 0.5])", ANY, "not-a-number"),
        ("acc: [0.91 0.5]", ANY, "not-a-number"),
        ("acc: (0.91, 0.5)", r"acc: (.+)", "not-a-number"),
        # Progress bars and colour
        ("loading 10%\racc: \x1b[32m0.9\x1b[0m\n", ANY, 0.9),
        ("acc: 0.9\r\n", ANY, 0.9),
        ("acc: 0.1\b9\n", ANY, 0.9),
        (b"pr\xe9cision acc: 0.9", "précision acc: (.+)", 0.9),
        # No number
        ("acc: nan", ANY, "non-finite"),
        ("acc: -inf", ANY, "non-finite"),
        ("acc: 1e999", ANY, "non-finite"),
        ("acc: ", r"acc: (.*)", "empty-value"),
        ("nothing", ANY, "no-match"),
        ("acc: 1\nacc: 1", ANY, "ambiguous-match"),
        ("acc: 1 acc: 2", ANY, "ambiguous-match"),
        ("Test\nacc: 0.9\nVal\nacc: 0.1", r"Test\nacc: (\S+)", 0.9),
    ],
)
def test_pattern(tmp_path, text, pattern, expected):
    assert read(tmp_path, text, {"pattern": pattern}) == expected


@pytest.mark.parametrize(
    ("last", "expected"),
    [("nan", "non-finite"), ("-0.5", -0.5), ("1e-05", 1e-05), ("1", 1), ("", "empty-value")],
)
def test_a_narrow_pattern_never_falls_back_on_an_earlier_line(tmp_path, last, expected):
    selector = {"pattern": r"acc: (\d+\.\d+)", "pick": "last"}
    assert read(tmp_path, f"acc: 0.5\nacc: {last}\n", selector) == expected


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"pick": "first"}, 1),
        ({"pick": "last"}, 3),
        ({"pick": 2}, 2),
        ({"pick": 4}, "no-match"),
        ({"after": "Test (final)"}, 3),
        ({"after": "^Te.t"}, 3),
        ({"after": "absent"}, "no-match"),
    ],
)
def test_choosing_among_matches(tmp_path, more, expected):
    text = "acc: 1\nacc: 2\nTest (final)\nacc: 3\n"
    assert read(tmp_path, text, {"pattern": ANY, **more}) == expected


@pytest.mark.parametrize(
    ("last", "pattern"),
    [
        ("loss 0.3 acc:  nan", ANY),
        ("loss 0.3 acc:  9.5", ANY),
        ("loss 0.3 acc:", ANY),
        ("loss 0.3 acc: tensor(nan)", r"acc: ([0-9.]+)"),
        ("loss 0.3 acc: np.float64(0.5)", r"acc: ([0-9.]+)"),
        ("loss nan acc: 0.1", r"loss [0-9.]+ acc: (\S+)"),
    ],
)
def test_a_line_that_nearly_matches_is_not_skipped(tmp_path, last, pattern):
    found = read(tmp_path, f"loss 0.3 acc: 0.95\n{last}\n", {"pattern": pattern, "pick": "last"})
    assert found == "not-a-number"


def test_an_empty_last_file_does_not_give_way_to_an_earlier_one(tmp_path):
    write(tmp_path, {"files/e1": "acc: 1", "files/e2": ""})
    with pytest.raises(NoValue, match="e2"):
        read_task(tmp_path, {"file": "e*", "pattern": ANY, "pick": "last"})


def test_locator_counts_the_raw_lines_and_scaling_is_exact(tmp_path):
    write(tmp_path, {"stdout.log": b"a\rb\rc\n\n\x1b[1macc: 0.816\x1b[0m\n"})
    reading = read_task(tmp_path, {"pattern": ANY}, scale=100)
    assert (reading.value, reading.locator, reading.quote) == (81.6, "line 3", "acc: 0.816")


def test_output_after_the_stop_line_is_ignored(tmp_path):
    text = "epoch 1 acc: 1\nepoch 2 acc: 2\nepoch 3 acc: 3\n"
    assert read(tmp_path, text, {"pattern": ANY, "pick": "last"}, stop="epoch 2 ") == 2
    assert (
        read(tmp_path, "acc: 3", {"pattern": ANY, "file": "x"}, stop="epoch 2 ") == "stop-overrun"
    )
    assert read(tmp_path, "acc: 3", {"pattern": ANY, "file": "x"}, stop="epoch 3 ") == 3


@pytest.mark.parametrize(
    ("text", "more", "expected"),
    [
        ('{"a": {"b": 0.5}}', {}, 0.5),
        ('{"a.b": 0.5}', {}, 0.5),
        ('{"a": {"b": "0.5"}}', {}, 0.5),
        ('{"a": {"b": NaN}}', {}, "non-finite"),
        ('{"a": {"b": null}}', {}, "non-finite"),
        ('{"a": {"b": true}}', {}, "not-a-number"),
        ('{"a": {"b": {"c": 1}}}', {}, "not-a-number"),
        ('{"a": {"b": 1, "b": 2}}', {}, "ambiguous-match"),
        ('{"a": {"b": [1, 2]}}', {}, "ambiguous-match"),
        ('{"a": {"b": [1, 2]}}', {"key": "a.b.-1"}, 2),
        ('{"a": [{"b": 1}, {"b": 2}]}', {"key": "a.0.b"}, 1),
        ('{"a": {"b": 1}}\n{"a": {"b": 2}}\n', {"pick": "last"}, 2),
        ('{"a": {"b": 1}}\n{"a": {"b": 2', {"pick": "last"}, "not-a-number"),
        ('[INFO] start\n{\n "a": {"b": 1}\n}\nend', {}, 1),
        ('{"c": 1}', {}, "no-match"),
    ],
)
def test_json(tmp_path, text, more, expected):
    assert read(tmp_path, text, {"file": "m.json", "key": "a.b", **more}) == expected


TABLE = "model,lr,acc\nours,0.10,0.91\nbase,0.10,0.5\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TABLE, 0.91),
        (TABLE.encode("utf-16"), 0.91),
        (TABLE.replace("\n", "\r\n").encode("utf-8-sig"), 0.91),
        (TABLE.replace("\n", "\r"), 0.91),
        (TABLE.replace(",", "\t"), 0.91),
        (TABLE.replace(",", ", "), 0.91),
        (TABLE.replace(",", ";").replace(".", ","), 0.91),
        ("Results\n\n" + TABLE + "\n\n", 0.91),
        (TABLE.replace("acc", "Acc"), 0.91),
        (TABLE + "model,lr,f1\nours,0.1,0.3\n", 0.91),
        (TABLE + TABLE, "ambiguous-match"),
        (TABLE.replace("0.91", ""), "empty-value"),
        (TABLE.replace("0.91", "0,91"), "not-a-number"),
        (TABLE.replace("acc", "acc,acc"), "ambiguous-match"),
        (TABLE.replace("acc", "loss"), "no-match"),
    ],
)
def test_csv(tmp_path, text, expected):
    selector = {"file": "t.csv", "column": "acc", "where": {"model": "ours", "lr": "0.1"}}
    assert read(tmp_path, text, selector) == expected


def test_a_glob_is_read_in_natural_order(tmp_path):
    write(tmp_path, {f"files/w/s7/e{n}.txt": f"acc: {n}" for n in (9, 10)})
    selector = {"file": "s{seed}/e*.txt", "pattern": ANY, "pick": "last"}
    assert read_task(tmp_path, selector, seed=7, workdir="w").value == 10


def test_only_the_literal_seed_is_replaced():
    assert with_seed("{seed} ${seed} {x} {0..3}", 4) == "4 ${seed} {x} {0..3}"


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    x\nValueError: bad\n'


@pytest.mark.parametrize(
    ("stderr", "expected"),
    [
        (TRACEBACK, "ValueError: bad"),
        ("run.sh: line 3:   41 Killed                  python a.py\n", "Killed"),
        ("Exception ignored in: <function>\n" + TRACEBACK, None),
        ("Exception in thread (raised during interpreter shutdown):\n" + TRACEBACK, None),
        (TRACEBACK + "retrying\nacc: 0.9\n", None),
    ],
)
def test_hidden_crash(tmp_path, stderr, expected):
    write(tmp_path, {"stderr.log": stderr.encode()})
    found = hidden_crash(tmp_path)
    assert expected in found if expected else found is None


FINITE = st.floats(-1e150, 1e150)


@settings(derandomize=True, database=None)
@given(FINITE, st.sampled_from(["{!r}", "np.float64({!r})", "tensor({!r})", "[{!r}],", "{:.17e}"]))
def test_every_printed_float_is_read_back(number, form):
    assert float(parse_number(form.format(number))) == number


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(FINITE, st.sampled_from([r"(\d+)", r"([\d.]+)", r"(-?\d+\.\d+)", r".*?(\d+)", r".*(\d)"]))
def test_a_careless_pattern_gives_the_right_number_or_none(tmp_path_factory, number, group):
    folder = tmp_path_factory.getbasetemp() / "careless"
    found = read(folder, f"err={json.dumps(number)}\n", {"pattern": f"err={group}"})
    assert isinstance(found, str) or Decimal(found) == Decimal(number)


@pytest.mark.parametrize(
    ("log", "is_bar"),
    [
        ("\rbatch 9/10 acc: 0.1\rbatch 10/10 acc: 0.9\n", True),
        ("acc: 0.1\b\b\b\b\b\b\b\bacc: 0.9", True),
        ("\r  0%|  | 0/5 [00:00<?, ?it/s]\r100%|██| 5/5 [00:01<00:00, 4it/s, acc: 0.9 ]\n", True),
        ("313/313 [==============================] - 1s 2ms/step - acc: 0.9\r\n", True),
        ("\x1b[1m313/313\x1b[0m \x1b[32m━━━━━━━━━━\x1b[0m 1s - acc: 0.9\n", True),
        ("\r100%|██| 5/5 [00:01<00:00, 4it/s]acc: 0.9\n", False),
        ("\rbatch 9/10\rbatch 10/10\racc: 0.9\r\n", False),
        ("313/313 - 1s - acc: 0.9\n", False),
    ],
)
def test_a_progress_bar_gives_a_value_only_on_purpose(tmp_path, log, is_bar):
    write(tmp_path, {"stdout.log": ("step\n" * 20_000 + log).encode()})
    selector = {"pattern": r"acc: (\S+)"}
    assert read_task(tmp_path, selector | {"pick": "last"}).value == 0.9
    if is_bar:
        with pytest.raises(NoValue) as refused:
            read_task(tmp_path, selector)
        assert refused.value.code == "progress-bar"
        write(tmp_path, {"status.json": '{"completed": true}'})  # as in a stored build
    assert read_task(tmp_path, selector).value == 0.9


def test_a_pattern_that_fits_only_across_lines_is_told_how_to_span_them(tmp_path):
    log = "cora\n  size: 7\n  acc: 0.81\n"
    assert read(tmp_path, log, {"pattern": r"cora\n\s+size: \S+\s+acc: (\S+)"}) == 0.81
    with pytest.raises(NoValue, match=r"only across lines, up to stdout.log line 3; write \\n"):
        read_task(tmp_path, {"pattern": r"cora\s+size: \S+\s+acc: (\S+)"})
    with pytest.raises(NoValue, match="matches nothing"):
        read_task(tmp_path, {"pattern": r"pubmed\s+acc: (\S+)"})
