"""What is written in any of its usual forms is read back the same. Every draw is seeded."""

import csv
import io
import json
import tempfile
from decimal import Decimal
from pathlib import Path

import pytest
import tomli_w
import yaml
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from rra.base.tree import Hasher, walk
from rra.codebase.dependencies import declarations
from rra.codebase.revision import Revision
from rra.execution.process import capture
from rra.extract import NoValue, read_task
from rra.extract.numbers import parse_number
from rra.paper.reader import read_paper
from rra.records.diffs import undo
from rra.records.printed import parse_printed
from tests.support.studies import write


def seeded(examples):
    return settings(
        derandomize=True,
        phases=[Phase.generate],  # shrinking a failure over real files takes minutes
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=[HealthCheck.too_slow],
    )


def decimals(least, most):
    """With 0 to 4 places, trailing zeros and all."""
    return st.builds(
        lambda n, p: Decimal(n).scaleb(-p), st.integers(least, most), st.integers(0, 4)
    )


NUMBERS = decimals(-(10**8), 10**8)
SAVED = st.tuples(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), st.sampled_from(["\n", "\r\n"])
)


def saved(text, how):
    return text.replace("\n", how[1]).encode(how[0])


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    home = tmp_path_factory.mktemp("drawn")

    def folder_of(files):
        write(folder := Path(tempfile.mkdtemp(dir=home)), files)
        return folder

    return folder_of


@seeded(50)
@given(
    NUMBERS, decimals(0, 999), st.sampled_from(["{} ± {}", "{}+/-{}", r"${} \pm {}$", "{} ({})%"])
)
def test_a_printed_value_keeps_its_spread_and_precision(value, spread, form):
    printed = parse_printed(form.format(f"{value:,f}", f"{spread:f}"))
    half_a_unit = float(Decimal(5).scaleb(value.as_tuple().exponent - 1))
    assert (printed.value, printed.spread) == (float(value), float(spread))
    assert printed.precision == half_a_unit


@seeded(50)
@given(NUMBERS, NUMBERS, st.sampled_from([" ", "/", ":", "±", " - ", "_", "x", ", ", "; "]))
def test_two_numbers_are_never_read_as_one(first, second, between):
    with pytest.raises(NoValue):
        parse_number(f"{first:f}{between}{second:f}")


def as_log(values):
    lines = (f"\x1b[32m 50%\rétape {n} acc: {value:f}\x1b[0m\n" for n, value in enumerate(values))
    return "".join(lines), {"pattern": r"étape \d+ acc: (\S+)"}


def as_json_lines(values):
    return "".join(f'{{"é": {{"acc": {value:f}}}}}\n' for value in values), {"key": "é.acc"}


def as_csv(values, delimiter=",", mark="."):
    rows = [["net", "acc"]]
    for value in values:
        rows += [["a, b", "1"], ["é", f"{value:f}".replace(".", mark)]]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue(), {"column": "acc", "where": {"net": "é"}}


def as_german_csv(values):
    return as_csv(values, ";", ",")


@pytest.mark.parametrize("form", [as_log, as_json_lines, as_csv, as_german_csv])
@seeded(15)
@given(values=st.lists(NUMBERS, min_size=2, max_size=4), how=SAVED)
def test_the_extractor_picks_the_value_asked_for(folder_of, form, values, how):
    text, selector = form(values)
    run, selector = folder_of({"files/out": saved(text, how)}), {**selector, "file": "out"}
    for pick, value in (*enumerate(values, 1), ("last", values[-1])):
        assert read_task(run, {**selector, "pick": pick}, scale=100).value == float(value * 100)
    with pytest.raises(NoValue, match=f"matches {len(values)} times"):
        read_task(run, selector)


@st.composite
def tables(draw):
    """{row: {column: (value, spread, bold)}}"""
    rows = st.sampled_from(["Ours", "GCN", "ResNet-50", "Naïve Bayes", "BERT (large)", "k-NN"])
    columns = st.sampled_from(["Accuracy", "F1", "CIFAR-10", "Précision", "Top-5 error", "BLEU"])
    cell = st.tuples(decimals(-999, 99999), st.none() | decimals(1, 99), st.booleans())
    names = draw(st.lists(columns, min_size=1, max_size=4, unique=True))
    row = st.tuples(*[cell] * len(names)).map(lambda cells: dict(zip(names, cells, strict=True)))
    return {name: draw(row) for name in draw(st.lists(rows, min_size=1, max_size=4, unique=True))}


def grid(table, between, bold):
    yield ["Method", *next(iter(table.values()))]
    for name, cells in table.items():
        yield [name] + [
            (bold if is_bold else "%s") % f"{value:f}" + (f"{between}{spread:f}" if spread else "")
            for value, spread, is_bold in cells.values()
        ]


def as_latex(table):
    head, *rows = grid(table, r" $\pm$ ", r"\textbf{%s}")
    body = "".join(" & ".join(row) + " \\\\ % a & b\n" for row in rows)
    return "paper.tex", (
        "\\documentclass{article}\n\\begin{document}\n\\begin{table}\\caption{Results}\n"
        f"\\begin{{tabular}}{{{'l' * len(head)}}}\n{' & '.join(head)} \\\\ \\midrule\n{body}"
        "\\end{tabular}\n\\end{table}\n\\end{document}\n"
    )


def as_markdown(table):
    head, *rows = grid(table, " ± ", "**%s**")
    return "paper.md", "".join(f"| {' | '.join(r)} |\n" for r in (head, ["--:"] * len(head), *rows))


def as_html(table):
    head, *rows = grid(table, " &plusmn; ", "<b>%s</b>")
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>\n" for row in rows)
    return "paper.md", f"<table>\n<tr><th>{'</th><th>'.join(head)}</th></tr>\n{body}</table>\n"


SAME_F1 = {"F1": (Decimal("0.2"), None, False), "BLEU": (Decimal("0"), None, False)}


@pytest.mark.parametrize("form", [as_latex, as_markdown, as_html])
@seeded(20)
@given(table=tables(), how=SAVED)
@example(table=dict.fromkeys(["GCN", "Ours"], SAME_F1), how=("utf-8", "\n"))
def test_a_written_table_is_read_back(folder_of, form, table, how):
    name, text = form(table)
    [read] = read_paper(folder_of({name: saved(text, how)}) / name).tables
    assert [(c.row, c.column, c.value, c.spread) for c in read.cells] == [
        ((row,), (column,), float(value), spread and float(spread))
        for row, cells in table.items()
        for column, (value, spread, _) in cells.items()
    ]


DEPENDENCY_FILES = {
    "requirements.txt": lambda lines: "".join(f"{line}  # née\n" for line in lines),
    "environment.yml": lambda lines: yaml.safe_dump({"dependencies": [{"pip": lines}]}),
    "pyproject.toml": lambda lines: tomli_w.dumps({"project": {"dependencies": lines}}),
    "setup.cfg": lambda lines: "\n  ".join(["[options]\ninstall_requires =", *lines]),
    "setup.py": lambda lines: f"NEEDS = {json.dumps(lines)}\nsetup(install_requires=NEEDS)\n",
}
REQUIREMENTS = st.builds(
    "{}{}{}{}{}".format,
    st.sampled_from(["numpy", "scikit-learn", "ruamel.yaml", "python-dateutil", "Pillow", "h5py"]),
    st.sampled_from(["", "[all]"]),
    st.sampled_from(["==", " == ", ">=", "~=", "!=9,<"]),
    st.sampled_from(["1.10", "0.24.2", "2.0rc1", "2021.4.post1"]),
    st.sampled_from(["", '; python_version < "3.9"']),
)


@pytest.mark.parametrize("name", DEPENDENCY_FILES)
@seeded(10)
@given(lines=st.lists(REQUIREMENTS, min_size=1, max_size=4), how=SAVED)
def test_declared_requirements_are_read_back(folder_of, name, lines, how):
    folder = folder_of({name: saved(DEPENDENCY_FILES[name](lines), how)})
    [found] = declarations(Revision(folder, Hasher().tree(folder)), ["."], [])
    assert list(map(Requirement, found.requirements)) == list(map(Requirement, lines))
    assert not found.unusable


PATHS = st.sampled_from(["a.py", "lib/b.txt", "données.csv"])
CONTENTS = st.lists(
    st.sampled_from([b"a\n", b"b\n", b"c", b"\r\n", b"\r", b"\xe9", b"\xc3\xa9", b"-- ", b"@@ "]),
    min_size=1,
    max_size=30,
).map(b"".join)
STEPS = st.lists(st.dictionaries(PATHS, st.none() | CONTENTS, min_size=1), min_size=1, max_size=4)


@seeded(12)
@given(raw=st.dictionaries(PATHS, CONTENTS, min_size=1), steps=STEPS)
def test_the_raw_code_and_the_recorded_diffs_make_src(folder_of, raw, steps):
    """Forwards by git, which shares no code with us; backwards as `validate` does it."""
    folder, wanted = folder_of(raw), dict(raw)
    revision = Revision(folder, Hasher().tree(folder))
    for step in steps:
        if any(wanted.get(path) != content for path, content in step.items()):
            revision.apply(step, section="run", reason="A step.", trigger="None.", maker="rule")
        wanted = {path: content for path, content in (wanted | step).items() if content}
    assert {path: revision.read(path) for path in revision.tree} == wanted
    files = [file for change in revision.changes for file in change.files]
    for file in files:
        header, _, hunks = file.diff.partition("\n@@")
        patch = folder_of({"patch": f"{header}\n@@".encode() + hunks.encode(file.encoding)})
        argv = ["git", "-C", str(folder), "apply", "--whitespace=nowarn", str(patch / "patch")]
        assert capture(argv, limit=20).ok
    assert {path: (folder / path).read_bytes() for path in walk(folder)} == wanted
    for file in reversed(files):
        wanted[file.path] = undo(file, wanted.get(file.path, b""))
    assert {path: content for path, content in wanted.items() if content} == raw
