"""Large grids, copied libraries and very large code cost little, and their faults are found."""

import ast
import gc

import pytest

from rra.cli.findings import opening
from rra.codebase import copies
from rra.codebase.commands import find_commands
from rra.codebase.python import imports
from rra.codebase.python.module import Module
from rra.codebase.view import open_view
from rra.drafting.routes import Routes
from rra.drafting.starter_plan import sketch
from tests.support.checks import checked, found
from tests.support.studies import write

BAD = "open('/home/ann/x.csv')\n"
RUN = """
import argparse, torch
p = argparse.ArgumentParser()
p.add_argument("--dataset", choices=["cora", "wiki", "arxiv"])
p.add_argument("--tag")
p.add_argument("--config")
p.add_argument("--lr", type=float, default=0.1)
p.add_argument("--epochs", type=int, default=5)
args = p.parse_args()
for epoch in range(args.epochs):
    torch.optim.SGD([], lr=args.lr)
"""
STUDY = {"run.py": RUN, "requirements.txt": "torch==2.2.2"}
NUMBERS = dict.fromkeys("abcdefgh", "1 2 3 4")
NAMES = dict.fromkeys("abcdefgh", "w x y z")
TAG = "--tag $a$b$c$d$e$f$g$h"


def nest(loops, *lines):
    heads = [f"for {name} in {values}; do" for name, values in loops.items()]
    return "\n".join([*heads, *lines, *["done"] * len(loops), ""])


def commands(folder, files):
    write(folder, files)
    with open_view(str(folder)) as view:
        return [each for each in find_commands(view.code) if each.origin == "script"]


@pytest.fixture
def parsed(monkeypatch):
    """The texts that Python's parser is given."""
    texts, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda x, *a, **k: texts.append(x) or parse(x, *a, **k))
    return texts


@pytest.mark.parametrize(("loops", "most", "values"), [(NUMBERS, 9, "14"), (NAMES, 130, "wxyz")])
def test_a_large_grid_gives_a_sample_and_runs_whole(tmp_path, loops, most, values):
    given = commands(tmp_path, STUDY | {"grid.sh": nest(loops, f"python run.py {TAG}")})
    assert len(given) <= most  # of 65,536
    assert [{each.line[at] for each in given} for at in range(-8, 0)] == [set(values)] * 8
    assert {each.whole.line for each in given} == {"bash grid.sh"}


def test_a_small_grid_gives_each_point(tmp_path):
    script = nest(dict.fromkeys("abc", "1 2 3 4"), "python run.py --tag $a$b$c")
    given = commands(tmp_path, STUDY | {"grid.sh": script})
    assert (len({each.line for each in given}), {each.whole for each in given}) == (64, {None})


@pytest.mark.parametrize("inner", [NUMBERS, NAMES])
@pytest.mark.parametrize("is_outer", [True, False])
@pytest.mark.parametrize(("last", "expected"), [("arxiv", 0), ("arxvi", 1)])
def test_a_wrong_value_is_found_in_any_loop(tmp_path, inner, is_outer, last, expected):
    sets = {"set": '"${sets[@]}"'}
    loops = nest(sets | inner if is_outer else inner | sets, f"python run.py --dataset $set {TAG}")
    script = f"sets=(cora wiki {last})\nsweep() {{\n{loops}}}\nsweep\n"
    faults = found(tmp_path, STUDY | {"grid.sh": script})
    assert faults == ["warning stale-command grid.sh:12"] * expected


def test_names_are_still_combined(tmp_path):
    loops = {"set": "cora wiki arxiv", "net": "gcn gat"} | NUMBERS
    files = {f"c/{x}_{y}.yaml": "" for x in ("cora", "wiki", "arxiv") for y in ("gcn", "gat")}
    files |= STUDY | {"grid.sh": nest(loops, "python run.py --config c/${set}_${net}.yaml")}
    assert found(tmp_path / "whole", files) == []
    del files["c/arxiv_gat.yaml"]
    assert found(tmp_path / "less", files) == ["warning stale-command grid.sh:11"]


def test_a_point_outside_the_sample_does_not_contradict_the_paper(tmp_path):
    paper = "## Experiments\n\nWe train for 9 epochs. For wiki we use a learning rate of 0.01.\n"
    loops = {"set": "cora wiki", "lr": " ".join(f"0.{n}" for n in range(11, 30)) + " 0.01 0.5"}
    line = f"python run.py --dataset $set --lr $lr --epochs 7 {TAG}"
    files = STUDY | {"grid.sh": nest(loops | NUMBERS, line), "paper.md": paper}
    result = checked(tmp_path, files, paper=tmp_path / "paper.md")
    [only] = [each.message for each in result.findings if each.code == "contradiction"]
    assert "epochs as 9" in only


def test_a_sample_is_never_planned_as_if_it_were_the_grid(tmp_path):
    script = nest(NUMBERS, f"python run.py {TAG} --lr $1")
    write(tmp_path, STUDY | {"grid.sh": script})
    with open_view(str(tmp_path)) as view:
        routes = Routes(view.code, find_commands(view.code))
    assert (routes.written, [x.line for x in routes.unusable]) == ([], ["bash grid.sh <arguments>"])


@pytest.fixture
def library(monkeypatch):
    monkeypatch.setattr(copies, "_LARGE_FILES", 20)
    return _library


def _library(folder, count=20):
    files = {f"{folder}/zoo/m{n}.py": f"ANIMAL = {n}\n{BAD}" for n in range(count)}
    names = ", ".join(f"m{n}" for n in range(count))
    return files | {f"{folder}/zoo/__init__.py": f"from . import {names}"}


USER = STUDY | {
    "run.py": f"import zoo{RUN}",
    "README.md": "We train with a learning rate of 0.1.\n\n    python run.py --rate 1\n",
}
PACKAGED = {"lib/LICENSE": "", "lib/setup.py": "", "lib/README.md": "    python zoo/m1.py"}


@pytest.mark.parametrize(
    ("folder", "more"),
    [
        ("lib", PACKAGED),
        ("third_party", {}),
        ("deps/site-packages", {}),
        ("deps", {"deps/zoo-1.0.dist-info/RECORD": ""}),
    ],
)
def test_a_copied_library_is_named_and_not_parsed(tmp_path, parsed, library, folder, more):
    result = checked(tmp_path, USER | library(folder) | more, find_paper=True)
    assert [(each.code, each.place) for each in result.findings] == [
        ("stale-command", "README.md:3")
    ]
    assert result.unread == (f"{folder}/",)
    assert not [text for text in parsed if "ANIMAL" in text]


def test_a_small_copy_still_gives_its_flags(tmp_path):
    files = STUDY | {"third_party/flags.py": RUN, "run.py": "import flags"}
    files["README.md"] = "    python run.py --lr 1\n    python run.py --rate 1"
    assert found(tmp_path, files) == ["error stale-command README.md:2"]


@pytest.mark.parametrize(
    ("name", "more"), [("lib", USER | PACKAGED), ("study", PACKAGED), ("study", USER)]
)
def test_the_studys_own_large_package_is_checked(tmp_path, library, name, more):
    result = checked(tmp_path / name, library("lib") | more)
    assert sum(each.code == "absolute-path" for each in result.findings) == 20
    assert result.unread == ()


def test_a_librarys_examples_are_not_the_studys_commands(tmp_path, library):
    write(tmp_path, USER | library("lib") | PACKAGED)
    with open_view(str(tmp_path)) as view:
        plans = [sketch(view.code, None, name).text for name in ("study", "lib")]
    assert ["zoo/m1.py" in text for text in plans] == [False, True]


@pytest.mark.slow
def test_code_too_large_for_memory_is_checked_file_by_file(tmp_path, monkeypatch):
    files = {f"own/m{n}.py": f"# {'-' * 2000}\nimport requests\nLARGE = {n}\n" for n in range(30)}
    files["own/m29.py"] += f"{BAD}input()\nimport random\nrandom.seed(1)\nopen('made.csv', 'w')\n"
    files["own/m28.py"] += "def broken(:\n"
    files["own/m27.py"] += "from own import lost\nimport yaml\n"
    main = "".join(f"import own.m{n}\n" for n in range(30)) + "import random\n"
    files |= {
        "run.py": f"{main}random.random()\nopen('made.csv')\n",
        "README.md": "    python run.py",
    }

    def held():
        gc.collect()
        return sum(type(x) is Module and "LARGE" in x.text for x in gc.get_objects())

    with monkeypatch.context() as patch:
        patch.setitem(imports._MOST_KEPT, "own", 10_000)
        small = checked(tmp_path, files)
    assert (held(), len(small.read_alone)) == (4, 26)
    assert "checked only one by one: own/m10.py" in opening(small, "")[-1]
    whole = checked(tmp_path, files)
    assert small.model_copy(update={"read_alone": ()}) == whole
    assert len({each.code for each in whole.findings}) == 5
