"""A secret reaches only the runs that ask for it and are allowed it, and stays in no file."""

import json
import subprocess
import sys
from urllib.parse import quote

import pytest

import rra
from rra.base.errors import RraError
from rra.extract.masking import MaskedLog, mask_files
from tests.support.launcher import launch
from tests.support.studies import plan_for, write
from tests.support.watch import until

VALUE = 'kelp/"9 tide'
CARELESS = 'echo "with $LAB_LOGIN" | tee saved.txt >&2; echo value: ${#LAB_LOGIN}'


def holding(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if b"9 tide" in path.read_bytes()]


def test_each_form_is_masked_and_nothing_else(tmp_path):
    forms = [VALUE, json.dumps(VALUE)[1:-1], quote(VALUE, safe="")]
    write(tmp_path, {"a/log": " 0.5 ".join(forms * 2), "empty": "", "other": "0.1234"})
    mask_files(tmp_path, [VALUE, "123"])
    assert (tmp_path / "a/log").read_text() == " 0.5 ".join("*" * len(f) for f in forms * 2)
    assert (tmp_path / "other").read_text() == "0.1234"


def test_a_log_is_masked_as_it_is_read_also_across_two_reads(tmp_path):
    log = tmp_path / "log"
    log.write_text(f"0.5 {VALUE}s 0.25")
    with log.open("r+b", 0) as file:
        masked = MaskedLog(file, [VALUE, f"{VALUE}s"])
        while masked.read(5):
            pass
    assert log.read_text() == "0.5 " + "*" * 13 + " 0.25"


@pytest.mark.slow
def test_a_killed_build_leaves_it_nowhere(project, isolated, monkeypatch):
    monkeypatch.setenv("LAB_LOGIN", VALUE)
    command = f"echo $LAB_LOGIN >~/token; {CARELESS}; sleep 60"
    project.write({"rra.toml": plan_for(command, "secrets = ['LAB_LOGIN']")})
    argv = ["build", project.code, "-o", project.out, "--pass-env", "LAB_LOGIN"]
    work = project.out / ".work/tmp"

    def has_printed():
        return any(b"with ****" in log.read_bytes() for log in work.glob("*/out/*/*/stderr.log"))

    with subprocess.Popen([sys.executable, "-m", "rra", *argv]) as build:
        try:
            until(has_printed)
            [folder] = (out.parent for out in work.glob("*/out"))
            assert {path.name for path in holding(work)} == {"saved.txt", "token"}
        finally:
            build.kill()
    until(lambda: not any(folder.iterdir()), 20)
    assert holding(project.out) == []


@pytest.mark.parametrize(
    ("given", "said"),
    [("ABSENT", "no variable"), ("A=hunter22", "no variable"), ("PIN", "under 8")],
)
def test_a_bad_name_is_refused_and_no_value_is_shown(project, monkeypatch, given, said):
    monkeypatch.setenv("PIN", "1234")
    with pytest.raises(RraError, match=said) as raised:
        project.standard().build(pass_env=[given])
    assert "hunter22" not in raised.value.message


def test_the_launcher_asks_for_it_and_masks_it(tmp_path):
    options = ["--secret=LAB_LOGIN"]
    assert "set LAB_LOGIN" in launch(tmp_path, CARELESS, options=options).said
    ran = launch(tmp_path, CARELESS, options=options, LAB_LOGIN=VALUE)
    assert (ran.lines, holding(tmp_path)) == (["value: 12"], [])


@pytest.mark.slow
def test_it_needs_both_the_plan_and_the_option(project, isolated, monkeypatch):
    monkeypatch.setenv("LAB_LOGIN", VALUE)
    other = "[[experiment]]\nid = 'other'\ncommand = 'test -z \"$LAB_LOGIN\"; echo none'\n"
    plan = plan_for(CARELESS, "secrets = ['LAB_LOGIN']", "experiment = 'main'") + other
    project.write({"rra.toml": plan})
    assert project.build(trust=True).tasks[0].reason_code == "secret-needed"
    (project.code / "new.txt").write_text("so that the other runs again")
    results = project.build(pass_env=["LAB_LOGIN"])
    assert [each.status for each in results.experiments] == ["completed"] * 2
    assert (results.tasks[0].value, project.ledger("verify")[-1]["exit"]) == (12, 0)
    assert (holding(project.out), "`LAB_LOGIN`" in project.guide()) == ([], True)
    assert project.build().tasks[0].value == 12  # finished runs do not need it
    again = rra.run(project.artifact, project.root / "again", pass_env="LAB_LOGIN")
    assert (again.tasks[0].value, holding(project.root / "again")) == (12, [])


@pytest.mark.slow
def test_a_draft_gets_it_and_a_failure_does_not_show_it(project, monkeypatch):
    monkeypatch.setenv("LAB_LOGIN", VALUE)
    project.write({"run.py": "import os; raise ValueError(os.environ['LAB_LOGIN'])"})
    results = project.build(command="python run.py", pass_env=["LAB_LOGIN"])
    assert results.experiments[0].error_line == "ValueError: " + "*" * 12
    assert holding(project.out) == []
