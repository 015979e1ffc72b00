"""A run is kept over a change to the code only if it could not have noticed that change."""

import json
import re
import subprocess
import sys

import pytest

import rra
from rra.base import shipped
from rra.base.tree import Hasher
from rra.execution.footprint import footprint_of, links_in
from rra.execution.trace import read_trace
from rra.execution.version import Version
from tests.support.studies import codes, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the tracer needs Linux")

FILES = {"data/a.txt": "1", "paper/main.tex": "A sentence.", "paper/parts/end.tex": "The end."}
EDIT = {"paper/main.tex": "A better sentence."}
NEW = {"paper/new.tex": "More."}
LAUNCHER = """
import subprocess, sys, tracer
open(sys.argv[2], "w")
subprocess.run(["bash", "-c", sys.argv[3]], cwd=sys.argv[1], preexec_fn=tracer.watch_names)
"""


def traced(tmp_path, command, links=(), launch=LAUNCHER):
    """The command's footprint, from a run in a copy of the code."""
    for name in ("code", "copy"):
        write(tmp_path / name, FILES)
        for link, target in links:
            (tmp_path / name / link).symlink_to(target)
    tracer, start = shipped.templates() / "tools/tracer.py", tmp_path / "start"
    launcher = [sys.executable, "-SBc", launch, tmp_path / "copy", start, command]
    argv = [sys.executable, "-SB", tracer, tmp_path / "trace", start, *launcher]
    subprocess.run(argv, cwd=tracer.parent, check=True)
    top = re.compile(re.escape(str(tmp_path / "copy")))
    return footprint_of(read_trace(tmp_path / "trace"), top, dict(links_in(tmp_path / "code")))


def notices(tmp_path, footprint, change):
    def state():
        code = tmp_path / "code"
        return Version(Hasher().tree(code), code, tmp_path).hash_at(footprint)

    before = state()
    write(tmp_path / "code", change)
    return state() != before


@pytest.mark.parametrize(
    ("command", "change"),
    [
        ("cat paper/main.tex", EDIT),
        ("stat paper/main.tex", EDIT),
        ("test -s data/../paper/main.tex", EDIT),
        ("echo more >>paper/main.tex", EDIT),
        ("ln -s ../paper data/p; test -s data/p/main.tex", EDIT),
        ("mv paper moved; test -s moved/main.tex", EDIT),
        ("ln paper/main.tex hard; test -s hard", EDIT),
        ("cd paper/parts; test -s ../main.tex", EDIT),
        ("echo paper/*", NEW),
        ("test -e paper/new.tex", NEW),
        ("test -r paper/new.tex", NEW),
        ("cat paper/new.tex", NEW),
        ("mkdir paper/new.tex", NEW),
        ("rm paper/main.tex; rmdir paper", NEW),
        ("for n in {1..1001}; do test -e paper/$n; done", {"paper/7": ""}),
        ("cd figures", {"figures/a.png": ""}),
        ("echo 1 >figures/b.txt", {"figures/a.png": ""}),
        ("cat figures/../data/a.txt", {"figures/a.png": ""}),
    ],
)
def test_a_file_can_matter_without_being_read(tmp_path, command, change):
    assert notices(tmp_path, traced(tmp_path, command), change)


@pytest.mark.parametrize(
    ("command", "change"),
    [
        ("cat data/*; echo 1 >out.txt; mv out.txt data/b.txt", EDIT | NEW),
        ("echo * paper/*", EDIT),
        ("cat paper/parts/end.tex", EDIT | NEW),
    ],
)
def test_a_file_that_was_not_looked_at_does_not_matter(tmp_path, command, change):
    assert not notices(tmp_path, traced(tmp_path, command), change)


def test_a_link_of_the_code_counts_with_its_target(tmp_path):
    footprint = traced(tmp_path, "test -s data/p/end.tex", [("data/p", "../paper/parts")])
    assert not notices(tmp_path, footprint, EDIT)
    assert notices(tmp_path, footprint, {"paper/parts/end.tex": ""})


@pytest.mark.parametrize(
    "command",
    [
        "ln -s paper/parts p; test -s p/../main.tex",
        "test -s /proc/self/cwd/paper/main.tex",
        "ln -s .. up; test -s up/copy/paper/main.tex",
    ],
)
def test_a_path_that_may_lead_anywhere_leaves_no_footprint(tmp_path, command):
    assert traced(tmp_path, command) is None


def test_a_trace_that_did_not_end_leaves_no_footprint(tmp_path):
    assert traced(tmp_path, "cat data/a.txt")
    (trace := tmp_path / "trace").write_bytes(trace.read_bytes().removesuffix(b"E\0"))
    assert footprint_of(read_trace(trace), re.compile(".*/copy"), {}) is None


def test_a_launcher_of_an_earlier_release_leaves_no_footprint(tmp_path):
    unwatched = LAUNCHER.replace("tracer.watch_names", "None")
    assert traced(tmp_path, "cat data/a.txt", launch=unwatched) is None


STUDY = {
    "prepare.py": "import os\nopen('size.txt', 'w').write(str(os.path.getsize('data/a.txt')))\n",
    "train.py": """
        import random, sys
        print("value:", int(open("size.txt").read()) + random.Random(sys.argv[1]).random())
    """,
    "rra.toml": r"""
        [[experiment]]
        id = "prepare"
        command = "python prepare.py"
        outputs = ["size.txt"]
        runs = 2

        [[experiment]]
        id = "main"
        command = "python train.py {seed}"
        needs = ["prepare"]
        runs = 2

        [[task]]
        id = "value"
        experiment = "main"
        statistic = "mean"
        extract = { pattern = 'value: (\S+)' }
    """,
}


@pytest.mark.slow
def test_an_edit_of_the_paper_repeats_no_run_and_a_file_s_size_does(project, isolated):
    first = project.write(FILES | STUDY).build(sandbox=isolated).tasks[0]
    ledger = project.ledger()
    assert "earlier_runs" not in project.manifest()

    results = project.write(EDIT | NEW).build(sandbox=isolated)
    assert project.ledger() == ledger
    assert results.tasks[0] == first
    assert "code-amended" not in codes(results)
    assert "An earlier version of `src/` gave 4 scored runs" in project.guide()
    assert rra.validate(project.artifact).valid
    assert rra.audit(project.out, rerun=False).tasks[0].verdict != "invalid"

    manifest, path = project.manifest(), project.artifact / "rra.json"
    kept = path.read_bytes()
    manifest["earlier_runs"]["footprint"]["named"].append("paper/main.tex")
    path.write_text(json.dumps(manifest))
    assert "unsupported-value" in codes(rra.validate(project.artifact))
    path.write_bytes(kept)
    reads = project.record / "runs" / first.evidence[0].run / "reads.json"
    reads.write_text(reads.read_text().replace("train.py", "other.py"))
    assert rra.audit(project.out, rerun=False).tasks[0].verdict == "invalid"

    results = project.write({"data/a.txt": "123"}).build(sandbox=isolated)
    assert results.tasks[0].value == pytest.approx(first.value + 2)
    assert "code-amended" in codes(results)
    assert "earlier_runs" not in project.manifest()
