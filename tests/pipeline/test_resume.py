"""Building again: what is reused, what is adopted, and what is refused."""

import json
import shutil
import signal
import subprocess
import sys
import time
from threading import current_thread, get_ident, main_thread

import pytest

import rra
from rra.base.tree import Hasher
from tests.support.studies import PLAN, SCRIPT, VALUES, cli, codes, plan_for


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_nothing_changed_means_nothing_is_run_or_rewritten(project):
    first = project.standard().build()
    ledger, files = project.ledger(), Hasher().tree(project.artifact)
    assert project.build() == first
    shutil.rmtree(project.out / ".work")
    assert project.build() == first
    assert (project.ledger(), Hasher().tree(project.artifact)) == (ledger, files)


def test_a_change_of_code_runs_everything_again(project):
    project.standard().build()
    edit(project.code / "train.py", "0.9", "0.8")
    assert project.build().tasks[0].value == pytest.approx(80.64, abs=0.01)
    assert (len(project.ledger("scored")), project.manifest()["changes"]) == (6, [])
    assert "The code was changed after main had given results" in project.guide()


@pytest.mark.slow
def test_an_amendment_names_a_plans_first_task(project):
    project.write({"rra.toml": '[[experiment]]\nid = "main"\ncommand = "echo value: 1"\n'}).build()
    with (project.record / "plan.toml").open("a") as plan:
        plan.write('\n[[task]]\nid = "late"\nextract = { pattern = "value: (.*)" }\n')
    project.build()
    assert project.manifest()["amendments"][0]["reason"].endswith("Changed: task late added.")


def test_an_edited_plan_is_an_amendment_and_keeps_finished_runs(project):
    project.standard().build()
    edit(project.record / "plan.toml", "\nruns = 3", "\nruns = 4")
    results = project.build(reason="A reviewer asked")
    assert results.tasks[0].values[:3] == VALUES and results.tasks[0].n == 4
    assert len(project.ledger("scored")) == 4
    [amendment] = project.manifest()["amendments"]
    assert amendment["reason"] == "A reviewer asked. Changed: experiment main runs from 3 to 4."
    assert amendment["after_results"] and "plan-amended" in codes(results)

    edit(project.code / "rra.toml", "90.6", "90.7")
    with pytest.raises(rra.RraError, match="has your edits"):
        project.build()
    assert "runs = 4" in (project.record / "plan.toml").read_text()


@pytest.mark.slow
def test_edits_to_src_are_adopted_and_survive_a_change_of_code(project):
    project.write(
        {"train.py": "# title\n\n\n\n" + SCRIPT.replace("    ", ""), "rra.toml": PLAN, "old": "x"}
    ).build()
    src = project.artifact / "src"
    edit(src / "train.py", "0.9", "0.7")
    (src / "old").unlink()
    (src / "notes.txt").write_text("mine")
    assert project.build().tasks[0].values[0] == 70.84
    changes = project.manifest()["changes"]
    assert [(file["path"], c["maker"]) for c in changes for file in c["files"]] == [
        (p, "person") for p in ("notes.txt", "old", "train.py")
    ]

    edit(project.code / "train.py", "# title", "# new title")
    assert project.build().tasks[0].values[0] == 70.84
    assert "# new title" in (src / "train.py").read_text()
    assert rra.validate(project.artifact).findings == ()

    edit(project.code / "train.py", "0.9", "0.6")
    with pytest.raises(rra.RraError, match="same lines"):
        project.build()
    assert "0.7" in (src / "train.py").read_text()
    edit(src / "train.py", "0.7", "0.6")
    assert project.build().tasks[0].values[0] == 60.84
    assert [len(each["files"]) for each in project.manifest()["changes"]] == [2]


@pytest.mark.slow
def test_an_edited_generated_file_is_set_aside(project):
    project.standard().build()
    edit(project.artifact / "experiments/run_main.sh", "python train.py", "echo accuracy: 1 #")
    edit(project.artifact / "reproduction_guideline.md", "## Hardware", "My words\n## Hardware")
    results = project.build()
    assert results.tasks[0].values == VALUES and "generated-file-edited" in codes(results)
    [kept] = project.record.glob("replaced/*/reproduction_guideline.md")
    assert "My words" in kept.read_text()


def test_edited_evidence_is_not_believed(project):
    first = project.standard().build()
    edit(project.out / first.tasks[0].evidence[0].path, "0.9084", "0.9999")
    results = project.build()
    assert results.tasks[0].values == VALUES and "run-repeated" in codes(results)


@pytest.mark.slow
@pytest.mark.parametrize("tamper", ["alter", "drop", "cut"])
def test_an_edited_ledger_is_refused(project, tamper):
    project.standard().build()
    path = project.record / "ledger.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    altered = [lines[0], lines[1].replace('"exit": 0', '"exit": 1'), *lines[2:]]
    path.write_text(
        "".join({"alter": altered, "drop": lines[:1] + lines[2:], "cut": lines[:-1]}[tamper])
    )
    with pytest.raises(rra.RraError, match="has been edited"):
        project.build()


@pytest.mark.slow
def test_a_line_torn_by_a_crash_is_dropped(project):
    first = project.standard().build()
    with (project.record / "ledger.jsonl").open("a") as ledger:
        ledger.write('{"format": 1, "prev')
    assert project.build() == first


@pytest.mark.slow
def test_failures_are_kept_until_a_retry_and_a_time_out_until_a_longer_limit(project):
    project.write({"rra.toml": plan_for("sleep 1; exit 3")})
    statuses = [project.build(timeout=limit).experiments[0].status for limit in (0.5, 0.5, 9, 9)]
    assert (statuses, len(project.ledger("scored"))) == (["timed-out"] * 2 + ["failed"] * 2, 2)
    assert "run-repeated" in codes(project.build(retry=True))
    assert len(project.ledger("scored")) == 3


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_build_resumes_and_a_second_one_is_refused(project, ending):
    project.write({"rra.toml": plan_for("sleep 0.7; echo value: {seed}", "runs = 6")})
    command = [sys.executable, "-m", "rra", "build", project.code, "-o", project.out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if "run 0: done" in line)
        with pytest.raises(rra.RraError, match="Another build"):
            project.build()
        first.send_signal(ending)
        assert "Traceback" not in first.stderr.read()
    time.sleep(0.2)
    assert 0 < len(project.ledger("scored")) < 6
    done = cli("build", project.code, "-o", project.out, "--json", "-j", "3")
    assert json.loads(done.stdout)["tasks"][0]["values"] == [0, 1, 2, 3, 4, 5]
    assert len(project.ledger("scored")) == 6


def test_an_interrupt_that_reaches_another_thread_ends_the_runs(project):
    class Interrupting(rra.Progress):
        def activity(self, text):
            if text.startswith("main run 0") and current_thread() is not main_thread():
                time.sleep(0.1)  # until the main thread waits
                signal.pthread_kill(get_ident(), signal.SIGINT)

    project.write({"rra.toml": plan_for("sleep 3; echo value: 1")})
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            rra.build(project.code, project.out, progress=Interrupting())
    finally:
        signal.signal(signal.SIGINT, before)
    assert project.ledger("scored") == []


def test_a_budget_that_ends_as_a_run_starts_still_limits_it(project):
    class Slow(rra.Progress):
        def activity(self, text):
            time.sleep(0.3 if text.startswith("main run 0") else 0)

    project.write({"rra.toml": plan_for("sleep 1; echo value: 1")})
    [task] = rra.build(project.code, project.out, budget=0.2, progress=Slow()).tasks
    assert (task.value, task.reason_code) == (None, "over-budget")
