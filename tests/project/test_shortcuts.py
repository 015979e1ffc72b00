"""What is done for speed gives what the plain way gives."""

import ast
import json
import shutil
import subprocess
import sys

import pytest
from jinja2 import DictLoader, Environment

import rra
from benchmarks.speed.crowds import crowd
from rra.artifact.compiled import Compiled
from rra.artifact.validate import validate_folder
from rra.base.tree import Hasher
from rra.codebase.python import nodes

SYNTAX = """
import a
def f(x, /, y=-1, *z: int, k=lambda q: q < 1 < 2, **more):
    global g
    try:
        async with a as b: import c
    except E as e: del x[1:2]
    else: x += {None: 1, **y}
    finally: print(f"{x!r:>{y}}", *[n for n in z if n], k=3)
    match x:
        case [1, *rest] | {"a": None} | P(b=2) if x or y: from d import e
"""


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    crowd(folder := tmp_path_factory.mktemp("crowd"), tasks=8, experiments=3)
    return folder


def test_the_benchmarks_build_is_sound(many):
    assert rra.validate(many / "out").findings == ()
    assert [task.verdict for task in rra.audit(many / "out").tasks] == ["valid"] * 8


def test_a_forged_value_names_its_task_and_spoils_no_other(many, tmp_path):
    artifact = shutil.copytree(many / "out/artifact", tmp_path / "artifact")
    manifest = json.loads((artifact / "rra.json").read_text())
    forged = manifest["observations"]["tasks"][2]
    forged["value"] += 1
    (artifact / "rra.json").write_text(json.dumps(manifest))
    assert {each.task for each in rra.validate(artifact).findings} == {forged["id"]}
    assert [t.id for t in rra.audit(artifact).tasks if t.verdict == "invalid"] == [forged["id"]]


def test_an_audit_leaves_the_page_that_a_report_would_write(many, tmp_path):
    rra.audit(many / "out")
    done = [sys.executable, "-m", "rra", "report", many / "out", "-o", tmp_path / "r.html"]
    subprocess.run(done, check=True, capture_output=True)
    pages = (many / "out/report.html", tmp_path / "r.html")
    assert len({page.read_bytes().partition(b"-->")[2] for page in pages}) == 1


def test_a_plain_rebuild_loads_nothing_that_it_does_not_use(many):
    code = "import rra, sys; rra.build('code', 'out', progress=rra.Progress()); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=many, text=True).split()
    unused = {"scipy", "jsonschema", "anthropic", "rra.pipeline.tools", "rra.agents.models"}
    assert not {*unused, "rra.drafting.drafter", "rra.checks.alignment"} & set(loaded)


def test_a_quick_validation_takes_no_lax_value(many, tmp_path):
    text = (many / "out/artifact/rra.json").read_text()
    (tmp_path / "rra.json").write_text(text.replace('"seed_ignored": false', '"seed_ignored": 0'))
    assert "schema" in {each.code for each in validate_folder(tmp_path, Hasher(), quick=True)[1]}


def test_walking_misses_only_operators_and_contexts():
    tree = ast.parse(SYNTAX)
    left_out = (ast.expr_context, ast.operator, ast.unaryop, ast.cmpop, ast.boolop)
    assert nodes.walk(tree) == [each for each in ast.walk(tree) if not isinstance(each, left_out)]
    for node in (each for each in ast.walk(tree) if not isinstance(each, ast.expr)):
        inner = (ast.stmt, ast.excepthandler, ast.match_case)
        assert nodes.blocks(node) == [n for n in ast.iter_child_nodes(node) if isinstance(n, inner)]


def test_a_compiled_template_is_used_only_while_it_is_current_and_whole(tmp_path, monkeypatch):
    def rendered(source):
        pages = Environment(loader=DictLoader({"a": source}), bytecode_cache=Compiled(__file__))
        return pages.get_template("a").render()

    monkeypatch.setenv("RRA_CACHE_DIR", str(tmp_path))
    assert (rendered("{{ 1 + 1 }}"), rendered("{{ 1 + 2 }}")) == ("2", "3")
    (kept,) = (tmp_path / "templates").iterdir()
    whole, written = kept.read_bytes(), kept.stat().st_ino
    assert rendered("{{ 1 + 2 }}") == "3" and kept.stat().st_ino == written
    for size in (0, 20, len(whole) // 2):
        kept.write_bytes(whole[:size])
        assert rendered("{{ 1 + 2 }}") == "3"
    monkeypatch.setenv("RRA_CACHE_DIR", str(kept))  # a file, so nothing can be kept
    assert rendered("{{ 1 + 3 }}") == "4"
