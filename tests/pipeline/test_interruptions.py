"""Faults of the machine: a kill, a full disk, too little memory, a registry that fails halfway."""

import os
import resource
import shutil
import subprocess
import sys
import time

import psutil
import pytest

import rra
from rra.artifact import writer
from rra.base.files import write_file
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.tree import Hasher
from rra.execution.ledger import Ledger
from rra.execution.workspace import claim
from rra.records.ledger import GENESIS, PlanEntry
from tests.support import ROOT
from tests.support.package_index import reply
from tests.support.studies import faults, plan_for, write

USES_TINY = {
    "run.py": "import tiny\nprint('value:', tiny.VALUE)",
    "requirements.txt": "tiny==1.0",
    "rra.toml": plan_for("python run.py"),
}
FAILURES = {
    "503": lambda request, body: reply(request, 503),
    "429": lambda request, body: reply(request, 429),
    "hung-up": lambda request, body: None,
    "cut": lambda request, body: reply(
        request, 200, body[:40], "application/vnd.pypi.simple.v1+json", length=len(body)
    ),
}


@pytest.fixture
def flaky(index, project, monkeypatch):
    """Requests fail as `index.failing` says, by number. Another rung would give the value 2."""
    monkeypatch.setenv("RRA_CACHE_DIR", str(project.root / "cache"))
    index.publish("tiny", "1.0", "2020-01-01", body="VALUE = 1")
    index.publish("tiny", "2.0", "2020-02-01", body="VALUE = 2")
    index.failing, index.requests, answer = {}, [], index._respond

    def respond(request):
        index.requests.append(request.path)
        if failure := index.failing.get(len(index.requests)):
            FAILURES[failure](request, index.files.get(request.path[7:], b" " * 99))
        else:
            answer(request)

    index._respond = respond
    project.write(USES_TINY)
    return index


def campaign(*options):
    command = [sys.executable, "-m", "benchmarks.interruptions", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_sample_of_the_seeded_kills(isolated):
    assert "2 builds" in campaign("--count", "2", "--sandbox", isolated)


def is_running(word):
    return any(word in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_what_a_killed_caller_had_started_ends_even_in_another_session(tmp_path):
    seconds = f"40.{os.getpid()}"
    script = f"""
import os, pathlib
from rra.execution import process
argv = ["bash", "-c", "setsid sleep {seconds} & env -i sleep {seconds}"]
process.run(argv, env=os.environ, limit=60, stdout=pathlib.Path("log"))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as caller:
        assert soon(lambda: is_running(seconds))
        caller.kill()
    assert soon(lambda: not is_running(seconds))


def test_a_file_written_just_before_a_kill_is_not_taken_for_an_edit(tmp_path, monkeypatch):
    layout = Layout(tmp_path)
    layout.temporary.mkdir(parents=True)
    keeper = Keeper(layout, Hasher(), rra.Progress())
    writer.ArtifactWriter(layout, keeper).put("documents", {"guide": b"first"})

    def write_and_die(path, *content, **options):
        write_file(path, *content, **options)
        if path.name == "guide":
            raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("rra.base.keeper.write_file", write_and_die)
        writer.ArtifactWriter(layout, keeper).put("documents", {"guide": b"second"})
    resumed = writer.ArtifactWriter(layout, keeper)
    resumed.put("documents", {"guide": b"third"})
    assert ((layout.artifact / "guide").read_text(), resumed.findings) == ("third", [])


def test_half_written_files_of_a_killed_call_are_removed(tmp_path):
    names = (".writing-a", "record/steps/.writing-b", "record/runs/main/files/.writing-c")
    with claim(tmp_path, None):
        write(tmp_path, dict.fromkeys(names, ""))
    with claim(tmp_path, None):
        assert [(tmp_path / name).exists() for name in names] == [False, False, True]


def test_an_entry_that_does_not_fit_leaves_no_half_line(tmp_path):
    path = tmp_path / "ledger.jsonl"
    entry = PlanEntry(started="", plan_sha256=GENESIS, maker="rule", reason="", after_results=False)
    ledger, usual = Ledger(path), resource.getrlimit(resource.RLIMIT_FSIZE)
    ledger.append(entry)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 20, usual[1]))
    try:
        with pytest.raises(OSError):
            ledger.append(entry)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    ledger.append(entry)
    assert len(Ledger(path).plans) == 2


@pytest.fixture
def small_disk(project):
    """A tmpfs for the build. Calling it gives more room."""
    project.out.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "rra", project.out]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a tmpfs")
    yield lambda: subprocess.run(["mount", "-o", "remount,size=64m", project.out], check=True)
    subprocess.run(["umount", "--lazy", project.out], check=True)


@pytest.mark.slow
def test_a_log_cut_by_a_full_disk_gives_no_number_and_the_run_is_made_again(project, small_disk):
    """The run ignores its failed writes, and takes its large file away before it ends."""
    script = """
        echo "value: 1"
        head -c 20000000 /dev/zero >"$OUTPUT_ROOT/large"
        printf '%9000s\\n' ''
        echo "value: 2"
        sleep 0.15
        rm "$OUTPUT_ROOT/large"
    """
    plan = plan_for("sh run.sh", extract=r"pattern = 'value: (\S+)', pick = 'last'")
    project.write({"run.sh": script, "rra.toml": plan})
    with pytest.raises(rra.RraError, match="No space left on device"):
        project.build()
    assert project.ledger("scored") == []
    small_disk()
    results = project.build()
    assert (results.tasks[0].value, faults(results)) == (2, set())


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("kill -KILL $$", "killed"),
        pytest.param(
            "(ulimit -v 200000; python -c 'bytearray(10**9)')",
            "out-of-memory",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_run_that_lacks_memory_gives_no_number_until_a_retry(project, ending, code):
    """It has no sandbox, so that it can see whether the machine has room by now."""
    roomy = project.root / "roomy"
    command = f"echo value: 1; test -e {roomy} || {ending}"
    [task] = project.write({"rra.toml": plan_for(command)}).build(sandbox="none").tasks
    assert (task.status, task.reason_code, task.value) == ("resource-limit", code, None)
    assert "--retry" in task.reason
    roomy.touch()
    assert project.build(sandbox="none", retry=True).tasks[0].value == 1


@pytest.mark.parametrize(
    ("number", "failure"), [(1, "429"), pytest.param(3, "cut", marks=pytest.mark.slow)]
)
def test_one_failed_request_does_not_choose_the_environment(project, flaky, number, failure):
    flaky.failing = {number: failure}
    assert project.build().tasks[0].reason_code == "no-environment"
    assert (project.build().tasks[0].value, project.manifest()["attempts"]) == (1, [])


@pytest.mark.slow
def test_an_outage_while_installing_again_keeps_the_environment_and_the_runs(project, flaky):
    first = project.build()
    for folder in (project.out / ".work", project.root / "cache"):
        shutil.rmtree(folder)
    flaky.failing = {len(flaky.requests) + 1: "503"}
    assert project.build().tasks[0].reason_code == "no-environment"
    assert (project.build().tasks, project.manifest()["attempts"]) == (first.tasks, [])


@pytest.mark.slow
def test_an_import_killed_for_memory_does_not_choose_the_environment(project, index):
    roomy = project.root / "roomy"
    body = f"import os\nVALUE = 1 if os.path.exists({str(roomy)!r}) else os.kill(os.getpid(), 9)"
    index.publish("tiny", "1.0", "2020-01-01", body=body)
    index.publish("tiny", "2.0", "2020-02-01", body="VALUE = 2")
    assert project.write(USES_TINY).build(sandbox="none").tasks[0].value is None
    roomy.touch()
    assert project.build(sandbox="none", retry=True).tasks[0].value == 1
