"""Tasks that share what was read get what each gets when it searches the whole file by itself."""

import json
import re
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rra.extract import Kept, NoValue, csv_columns, json_keys, patterns, read_task
from rra.extract.sieve import Sieve, folded, needed_words

pick = st.sampled_from
drawn = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def joined(pieces, most, glue=""):
    return st.lists(pieces, max_size=most).map(glue.join)


LABELS = pick(
    ["", "m1 ", "M1  ", "m17 ", "[m1] ", "lr 0.5 ", "lr 1e-3 ", "teſt ", "\x1b[1mm1\x1b[0m "]
)
VALUES = pick(["0.5", "5", "0.25", "nan", "-3", "1e-3", "tensor(0.7)", "", "0.5 x10^3", "1,5"])
LINES = st.tuples(
    pick(["", "", "step 1 ", "m1 acc: 0.1\r", "10%|#| 1/9 [00:01<00:09] ", "Final "]),
    LABELS,
    pick(["acc: ", "acc:  ", "acc=", "ax\bcc: ", "ACC: "]),
    VALUES,
    pick(["", "", " end", "  end", " val: 0.3", " val: 0.4"]),
).map("".join)
PATTERNS = st.tuples(
    pick(["", "", "", "^", "(?i)", "(?x)", r"\b", r"step \d+ ", "z|", "(?:Final )?", "(?s)"]),
    pick(["", "m1 ", r"m1\s+", r"\[m1\] ", "m17? ", r"lr 0\.5 ", "test ", "(?i:m1) ", "(?<=m1 )"]),
    pick(["acc: ", "acc: ", "acc[:=] ?", r"acc:\s*", "acc="]),
    pick([r"(\S+)", "([0-9.]+)", r"(\d+\.\d+)", r"(?=([0-9.]+))0\.5"]),
    pick(["", "", "$", " end", r"\n"]),
).map("".join)
NAMES = pick(["a", "b", "a.b", "0", "*", "é"])
DOCUMENTS = st.recursive(
    pick([1, 2.5, "3", None, json_keys.LEFT_OUT + ")"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)
RECORDS = st.dictionaries(NAMES, DOCUMENTS, max_size=3).map(json.dumps) | pick(
    ["Final", '{"a": ', '[{"a": 4}]', '{"a": 1, "a": 2}', '{"b":\n {"a": 7}}']
)
CELLS = ["m1", "1", "1.0", "1,0", "True", "true", "é", "e\u0301", "", "0.25", "(1)"]
HEADERS = pick([["model", "acc"], ["acc", "model"], ["Model", '"ac"c', "val"], ["model", "val"]])
ROWS = st.lists(pick([*CELLS, '"m1"', " m1 ", '"', "Final"]), min_size=1, max_size=3)
TABLES = st.tuples(
    pick(",;\t"), HEADERS, st.lists(st.one_of(ROWS, ROWS, ROWS, HEADERS), max_size=9)
).map(lambda table: "\n".join(map(table[0].join, [["Final"], table[1], *table[2]])))


def selectors(kind, wanted, other, **more):
    how = [{}, {"pick": "last"}, {"pick": "first"}, {"pick": 2}, {"reduce": "mean"}]
    optional = {"after": pick(["Final", "F.nal", "[m1", "m1"]), "file": st.just("out"), **more}
    return st.builds(
        dict.__or__,
        st.fixed_dictionaries({kind: wanted}, optional=optional),
        pick([*how, {"best": {"max": other}}]),
    )


FORMATS = {
    "pattern": (joined(LINES, 8, "\n"), selectors("pattern", PATTERNS, r"val: (\S+)")),
    "key": (
        joined(RECORDS, 6, "\n"),
        selectors("key", st.lists(NAMES, min_size=1, max_size=3).map(".".join), "b"),
    ),
    "column": (
        TABLES,
        selectors(
            "column",
            pick(["acc", "acc", "val"]),
            "val",
            where=st.dictionaries(pick(["model", "model", "val"]), pick(CELLS), min_size=1),
        ),
    ),
}


def write(run, text):
    (run / "files").mkdir()
    for name in ("stdout.log", "files/out"):
        (run / name).write_bytes(text.encode())
    (run / "stderr.log").touch()


def outcome(run, selector, **more):
    try:
        return read_task(run, selector, **more)
    except NoValue as error:
        return error.code, str(error)


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
@drawn
@given(data=st.data(), end=pick(["\n", "\n", "\r\n", "\r"]), stop=pick([None, None, "end$|Final"]))
def test_sharing_changes_no_value_evidence_or_error(name, data, end, stop):
    texts, selector = FORMATS[name]
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("rra.extract.sieve.FEW", 0),  # so that even these few lines are sorted out
        patch("rra.extract.source.FEW", 0),
        patch("rra.extract.json_keys.FEW", 0),
    ):
        write(run := Path(folder), data.draw(texts).replace("\n", end))
        kept = Kept()
        for each in data.draw(st.lists(selector, min_size=6, max_size=6)):
            assert outcome(run, each, stop=stop, kept=kept) == outcome(run, each, stop=stop)


@pytest.mark.slow
@drawn
@given(st.lists(st.text("ab \n", max_size=5), max_size=9), st.lists(st.text("ab \n", max_size=4)))
def test_a_sieve_finds_the_lines_with_all_the_words(lines, words):
    lines *= 30
    plain = [at for at, line in enumerate(lines) if all(word in line for word in words[:3])]
    assert list(Sieve(lines).holding(words[:3])) == plain


@pytest.mark.slow
def test_no_letter_of_any_script_slips_through():
    every = "".join(map(chr, range(sys.maxunicode + 1)))
    for letter in re.findall("(?i)[a-z]", every):
        assert folded(letter).isascii() and re.fullmatch(f"(?i){folded(letter)}", letter)
    assert every.lower().casefold() == every.casefold()


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\[Test\] m1\s+acc: (\S+)%", ("[test] m1", "acc: ", "%")),
        (r"runs? (a|b) x{2}", ("run", " ", " ")),
        (r"a: (\S+)|b: (\S+)", ()),
        (r"(?x) a c c  # note", ("acc",)),
        (r"(?=(\S+))0\.5", ()),
        ("[", ()),
    ],
)
def test_only_what_every_match_holds_is_needed(pattern, words):
    assert needed_words(pattern) == words


@pytest.mark.parametrize(
    ("line", "selector"),
    [
        ("step {n} m{m} acc: 0.{n}", lambda m: {"pattern": rf"step \d+ m{m} acc: (\S+)"}),
        ("{n} M{m} acc: 0.{n}", lambda m: {"pattern": rf"(?i)\d+ m{m} acc: (\S+)"}),
        ('{{"step": {n}, "m{m}": 0.{n}}}', lambda m: {"key": f"m{m}"}),
        ("m{m},0.{n}", lambda m: {"column": "acc", "where": {"model": f"m{m}"}}),
    ],
)
def test_many_tasks_open_a_log_once_and_try_only_their_own_lines(tmp_path, line, selector):
    lines = [line.format(n=n, m=n % 50) for n in range(1000)]
    write(tmp_path, "\n".join(["model,acc", *lines]))
    kept = Kept()
    with (
        patch.object(Path, "open", autospec=True, side_effect=Path.open) as opened,
        patch.object(patterns, "_passed_over", wraps=patterns._passed_over) as by_pattern,
        patch.object(json_keys, "_beginnings", wraps=json_keys._beginnings) as by_key,
        patch.object(csv_columns, "is_same_cell", wraps=csv_columns.is_same_cell) as by_column,
    ):
        read = [read_task(tmp_path, selector(m) | {"pick": "last"}, kept=kept) for m in range(50)]
    assert [each.token for each in read] == [f"0.{950 + m}" for m in range(50)]
    assert [call.args[0].name for call in opened.call_args_list].count("stdout.log") == 1
    assert by_pattern.call_count + by_key.call_count + by_column.call_count == len(lines)


@pytest.mark.parametrize("text", ["x" * 2000, "\n" * 20], ids=["bytes", "lines"])
def test_a_file_that_is_too_large_is_searched_and_not_kept(tmp_path, text):
    write(tmp_path, f"{text}\nacc: 0.5\n")
    kept = Kept(room=1000)
    assert read_task(tmp_path, {"pattern": r"acc: (\S+)"}, kept=kept).value == 0.5
    assert kept.content(tmp_path / "stdout.log") is None
