"""A folder from a stranger is only read. benchmarks/strangers.py alters a build in every place."""

import os
import shutil
import subprocess
import sys

import pytest

import rra
from rra.publish.export.main import export
from rra.publish.report.main import report
from rra.records.planfile import parse_plan
from tests.support import ROOT
from tests.support.studies import Project, plan_for, write

BACKTRACKS = r"(?:v+)+: (\S+)"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Its pattern is quick on its own output, and would take years on a longer word."""
    project = Project(tmp_path_factory.mktemp("built"))
    plan = plan_for("echo v: $((6 * 7))", extract=f"pattern = '{BACKTRACKS}'")
    project.write({"rra.toml": plan}).build()
    return project


@pytest.fixture
def given(built, tmp_path):
    return shutil.copytree(built.out, tmp_path / "given", ignore=shutil.ignore_patterns(".work"))


def test_a_pattern_that_backtracks_for_ever_is_stopped(given, monkeypatch):
    monkeypatch.setenv("RRA_MAX_SEARCH_SECONDS", "1")
    for name in ("artifact/rra.json", "record/results.json"):
        text = (given / name).read_text()
        (given / name).write_text(text.replace('"v: 42"', f'"{"v" * 80} 42 v: 42"'))
    with pytest.raises(rra.RraError, match="pattern of the task 'value' has not ended after 1 s"):
        report(given)


def test_a_linked_artifact_is_not_followed(given, tmp_path):
    (given / "artifact").symlink_to((given / "artifact").rename(tmp_path / "outside"))
    for read in (rra.validate, rra.audit, report, lambda at: export(at, "zip", tmp_path / "a.zip")):
        with pytest.raises(rra.RraError, match="artifact is a link"):
            read(given)


@pytest.mark.slow
def test_nothing_in_the_folder_runs_when_a_command_starts_there(given, tmp_path):
    mark = tmp_path / "ran"
    script = f"#!/bin/sh\n: >'{mark}'\n"
    subprocess.run(["git", "init", "-q", given], check=True)
    with (given / ".git/config").open("a") as config:
        config.write(f"[core]\nfsmonitor = {given}/git\n[diff]\nexternal = {given}/git\n")
    modules = ("click", "json", "pydantic", "jinja2", "sitecustomize", "rra/__init__")
    write(given, {f"{name}.py": f"open({str(mark)!r}, 'w')" for name in modules})
    for name in ("git", ".git/hooks/post-index-change"):
        write(given, {name: script})
        (given / name).chmod(0o755)
    program = shutil.which("rra", path=os.path.dirname(sys.executable))
    for command in (["validate"], ["audit"], ["export", "--to", "patch", "-o", tmp_path]):
        done = subprocess.run([program, *command, "."], cwd=given, capture_output=True, timeout=240)
        assert (done.returncode, mark.exists()) == (0, False), done.stderr


def test_a_plan_cannot_ask_for_endless_work_of_its_reader():
    with pytest.raises(rra.RraError, match="runs: must be less than or equal to 100000"):
        parse_plan(plan_for("true", "runs = 1_000_000_000_000"), "plan")
    names = [f"e{number}" for number in range(1500)]
    ladder = "".join(
        f"[[experiment]]\nid = '{name}'\ncommand = 'true'\nneeds = {names[max(0, n - 2) : n]}\n"
        for n, name in enumerate(names)
    )
    plan = parse_plan(ladder, "plan")
    assert plan.ancestors(plan.experiment[-1]) == names[:-1]


@pytest.mark.slow
def test_a_sample_of_all_alterations():
    command = [sys.executable, "-m", "benchmarks.strangers", "--sample", "15"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.stdout == "15 alterations, each given to five readers: 0 failures\n", done.stderr
