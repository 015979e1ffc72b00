"""What is done for speed gives what the plain way gives."""

import ast
import copy
import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import DictLoader, Environment

import rra
from benchmarks.speed.crowds import crowd
from rra.artifact.compiled import Compiled
from rra.artifact.validate import _as_written, _schema, validate_folder
from rra.base import files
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
    assert "schema" in {each.code for each in validate_folder(tmp_path, Hasher())[1]}


def places_in(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in list(keys)[: 1 if isinstance(node, list) or len(keys) > 40 else None]:
        yield node, key
        yield from places_in(node[key])


@pytest.mark.slow
def test_the_schema_is_spared_only_a_manifest_that_it_would_accept(many):
    document, spared = json.loads((many / "out/artifact/rra.json").read_bytes()), 0
    for tasks in (document["plan"]["task"], document["observations"]["tasks"]):
        del tasks[1:]
    for node, key in list(places_in(copied := copy.deepcopy(document))):
        before = node[key]
        for node[key] in (None, True, -1, 0.5, " ", "1", [], {}):
            if node[key] != before and _as_written(copied):
                spared += 1
                assert not list(_schema(copied)), key
        node[key] = before
    assert spared > 100


PLAIN = "\t\n\r" + "".join(map(chr, range(32, 127)))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(["", "# coding: gbk\n", "%PDF-"]), st.text(PLAIN))
def test_plain_ascii_reads_as_it_would_after_detection(head, text):
    data = (head + text).encode()
    detected = data.decode(files.encoding_of(data) or "utf-8")
    assert detected == head + text
    assert files.decode(data) == detected.replace("\r\n", "\n").replace("\r", "\n")


def test_an_audit_reads_each_log_once_for_all_its_tasks(many):
    with patch.object(Path, "read_bytes", autospec=True, side_effect=Path.read_bytes) as read:
        rra.audit(many / "out")
    logs = Counter(c.args[0] for c in read.call_args_list if c.args[0].name == "stdout.log")
    assert list(logs.values()) == [1] * 9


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
