"""Builds on a real Slurm: the private one of .ci/slurm, with 4 cores, 4 GiB and two mock GPUs."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

import rra
from rra.bench.main import bench
from tests.support import ROOT
from tests.support.scripted_roles import Cast, submit
from tests.support.studies import plan_for, write

pytestmark = pytest.mark.server

# Run 0 ends at once. The others say that they have begun, and wait for the test.
GATED = (
    "echo begun | tee -a log.txt; trap 'echo value: -1; exit 0' TERM; "
    "until [ {seed} = 0 -o -e $DATA_ROOT/go ]; do sleep 0.2; done; "
    "echo value: $(wc -l <log.txt){seed}"
)


def ask(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def shown(job):
    return dict(pair.partition("=")[::2] for pair in ask("scontrol", "show", "job", job).split())


class Gated:
    def __init__(self, project):
        self.project, self.data, self.started = project, project.root / "data", []
        self.runs = project.out / ".work/slurm/runs"
        self.data.mkdir()

    def start(self, *options, runs=2):
        self.project.write({"rra.toml": plan_for(GATED, f"runs = {runs}")})
        argv = [sys.executable, "-m", "rra", "build", self.project.code, "-o", self.project.out]
        argv += ["--executor", "slurm", "--data", self.data, "--json", *options]
        self.log = self.project.root / f"log{len(self.started)}"
        with self.log.open("w") as log:
            self.started.append(subprocess.Popen(argv, stdout=log, stderr=log))
        return self.started[-1]

    def await_run(self, index):
        """Its job, once it is running."""
        logs = f"main-run{index}-scored-*/attempt-*/out/main/*/stdout.log"
        build = self.started[-1]
        until(lambda: build.poll() or any(path.stat().st_size for path in self.runs.glob(logs)))
        assert build.poll() is None, self.log.read_text()
        name = json.loads(next(self.runs.glob(f"main-run{index}-*/submission.json")).read_text())
        array = ask("squeue", "-h", "-t", "running", "-n", name["name"], "-o", "%F").split()[0]
        return f"{array}_{name['index']}"

    def finish(self):
        (self.data / "go").touch()
        assert self.started[-1].wait(120) == 0, self.log.read_text()
        assert rra.validate(self.project.artifact).valid
        results = json.loads((self.project.record / "results.json").read_text())
        runs = sorted(self.project.ledger("scored"), key=lambda run: run["index"])
        assert [run["exit"] for run in runs] == [0] * len(runs)
        assert results["tasks"][0]["values"] == list(range(10, 10 + len(runs)))
        return runs


@pytest.fixture
def gated(project, slurm):
    yield (made := Gated(project))
    for process in made.started:
        process.kill()
        process.wait()


def test_the_example_gives_the_same_values_as_here(tmp_path, slurm):
    example = ROOT / "examples/digits"
    there = rra.build(example, tmp_path / "there", executor=slurm, jobs=2)
    here = rra.build(example, tmp_path / "here", jobs=2)
    assert [task.status for task in there.tasks] == ["reproduced"] * 2
    assert [task.values for task in there.tasks] == [task.values for task in here.tasks]


def test_jobs_have_the_plans_resources_and_the_sandbox(project, slurm, bwrap, gpus):
    write(project.root, {"private": "x"})
    plan = f"""
        [[experiment]]
        id = "train"
        command = "echo $(cat start.txt){{seed}} >model; head -c1 $LD_LIBRARY_PATH/libcuda.so.1"
        runs = 2
        timeout = "90s"
        resources = {{ cpus = 2, gpus = 1, memory = "300MiB" }}
        [[experiment]]
        id = "test"
        command = "! cat {project.root}/private && echo value: $(cat model)$OMP_NUM_THREADS"
        runs = 2
        needs = ["train"]
        [[experiment]]
        id = "large"
        command = "echo value: 1"
        resources = {{ memory = "5GiB" }}
    """
    for name in ("test", "large"):
        plan += f"[[task]]\nid = '{name}'\nexperiment = '{name}'\n"
        plan += "extract = { pattern = 'value: (\\S+)' }\n"
    project.write({"rra.toml": plan, "start.txt": "7"})
    results = project.build(executor=slurm, sandbox=bwrap, jobs=2, slurm=["comment=a b"])
    assert results.tasks[0].values == (701, 711)
    assert results.tasks[1].status == "resource-limit" and "no node" in results.tasks[1].reason

    runs = {(run["experiment"], run["index"]): run for run in project.ledger("scored")}
    first, second = runs["train", 0], runs["train", 1]
    assert second["job"] == first["job"].replace("_0", "_1")
    job = shown(first["job"])
    asked = [job[key] for key in ("CPUs/Task", "MinMemoryNode", "TimeLimit", "Comment")]
    assert asked == ["2", "300M", "00:07:00", "a"] and job["TresPerNode"].endswith("gpu:1")
    assert {(run["executor"], run["sandbox"]) for run in runs.values()} == {("slurm", "bwrap")}
    assert "src/start.txt" in first["inputs"] and "needs/train/model" in runs["test", 1]["inputs"]
    assert len(first["machine"]["gpus"]) == len(project.manifest()["machine"]["gpus"]) == 1

    ledger = project.ledger()
    assert project.build(sandbox=bwrap).tasks[0] == results.tasks[0]
    assert project.ledger("scored")[:4] == [run for run in ledger if run["kind"] == "scored"]


@pytest.mark.parametrize("partition", ["main", "spot"], ids=["requeued", "ended"])
def test_a_pre_empted_attempt_leaves_nothing(gated, partition):
    gated.start("--slurm", f"partition={partition}", "--sandbox", "none", "--budget", "1h")
    job = gated.await_run(1)
    urgent = ["sbatch", "--parsable", "-p", "urgent", "-c", "4", "-o", "/dev/null"]
    urgent = ask(*urgent, "--wrap", "sleep 600")
    until(lambda: shown(urgent)["JobState"] == "RUNNING")
    ask("scancel", urgent)
    if partition == "main":  # Slurm would hold it for two minutes, and refuses it at once
        until(lambda: shown(job)["JobState"] == "PENDING")
        ask("scontrol", "update", f"JobId={job}", "StartTime=now+3")
    _, again = gated.finish()
    assert (again["job"] == job, again["interruptions"]) == (partition == "main", 1)


def test_a_killed_build_takes_up_its_jobs_again(gated):
    build = gated.start(runs=3)
    array = gated.await_run(1).partition("_")[0]
    build.kill()
    build.wait()
    build = gated.start(runs=3)  # while one run is running, and another waits
    until(lambda: "reattached to" in gated.log.read_text())
    build.kill()
    build.wait()
    (gated.data / "go").touch()
    until(lambda: list(gated.runs.glob("main-run1-*/report.json")))
    gated.start(runs=3)
    assert [run["job"] for run in gated.finish()] == [f"{array}_{index}" for index in range(3)]
    assert "reattached to" in gated.log.read_text()


def test_jobs_that_an_earlier_release_queued_are_submitted_again(gated):
    build = gated.start("--slurm", "hold")
    until(lambda: "submitted as" in gated.log.read_text())
    build.kill()
    build.wait()
    for path in gated.runs.glob("*/submission.json"):
        submission = json.loads(path.read_text())
        del submission["job_format"]
        path.write_text(json.dumps(submission))
    for path in gated.runs.parent.glob("jobs/*/*_submitted.pkl"):
        path.write_bytes(b"crra.execution.node\nwork\n.")
    failed, waiting = ask("squeue", "-h", "--array", "-o", "%i").split()
    ask("scontrol", "release", failed)
    until(lambda: shown(failed)["JobState"] == "FAILED")

    gated.start()
    assert {run["job"] for run in gated.finish()}.isdisjoint({failed, waiting})
    said = " ".join(gated.log.read_text().split())
    assert "Another version of rra queued 2 Slurm jobs" in said and "Traceback" not in said
    assert shown(waiting)["JobState"] == "CANCELLED"


def test_an_interrupt_cancels_the_jobs_and_a_cancelled_job_stops_the_build(gated):
    build = gated.start(runs=3)
    gated.await_run(1)
    build.send_signal(signal.SIGTERM)
    assert build.wait(60) == 130
    until(lambda: not ask("squeue", "-h"))

    build = gated.start(runs=3)
    ask("scancel", gated.await_run(1))
    assert build.wait(60) == 2
    assert "was cancelled, and not by rra" in gated.log.read_text()
    assert [run["index"] for run in gated.project.ledger("scored")] == [0]
    gated.start(runs=3)
    assert len(gated.finish()) == 3


def test_the_wait_in_the_queue_is_not_run_time(project, slurm):
    project.write({"rra.toml": plan_for("echo value: {seed}", "runs = 2")})
    blocker = ["sbatch", "-p", "urgent", "-c", "4", "-o", "/dev/null", "--wrap"]
    submitted = f"ls {project.out}/.work/slurm/runs/*/submission.json"
    ask(*blocker, f"until {submitted}; do sleep 0.2; done; sleep 7")
    results = project.build(executor=slurm, timeout=6, budget=6)
    assert results.tasks[0].values == (0, 1)


def test_a_failing_run_is_a_result_and_its_like_are_withdrawn(project, slurm):
    command = "[ {seed} -lt 3 ] || sleep 600; python -c 'import os; os.nothing'"
    project.write({"rra.toml": plan_for(command, "runs = 6")})
    [experiment] = project.build(executor=slurm).experiments
    assert experiment.status == "failed" and "AttributeError" in experiment.reason
    assert [run["exit"] for run in project.ledger("scored")] == [1, 1, 1]
    until(lambda: not ask("squeue", "-h"))


def test_what_slurm_will_not_run_is_explained(project, slurm, bwrap):
    project.standard()
    for option, said in (
        ("partition=none", "no node in the partition none"),
        ("constraint=none", "sbatch refused .*--constraint=none.*Invalid feature"),
        ("time=9-0", "can never start: Partition"),
        ("export=ALL,PATH=/nowhere", "on its node bubblewrap is not installed"),
    ):
        with pytest.raises(rra.RraError, match=said):
            project.build(executor=slurm, slurm=[option])
        until(lambda: not ask("squeue", "-h"))
    assert project.ledger("scored") == []


@pytest.mark.parametrize(
    ("reason", "options", "hint"),
    [
        ("QOSMaxGRESPerJob", [], "the plan's resources"),
        ("InvalidAccount", ["account=lab"], "--slurm account"),
        ("InvalidAccount", [], None),  # this cluster requires none
        ("QOSMaxGRESPerUser", [], None),
    ],
)
def test_only_a_final_reason_ends_the_wait(project, slurm, monkeypatch, reason, options, hint):
    """This cluster has no accounting, so a held job's reason is rewritten. Then it is released."""
    squeue = shutil.which("squeue")
    script = f"""\
        #!/bin/sh
        {squeue} "$@" | sed s/JobHeldUser/{reason}/
        {squeue} -h -t pending -o %i | xargs -r scontrol release
    """
    write(project.root, {"bin/squeue": script})
    (project.root / "bin/squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=":")
    project.write({"rra.toml": plan_for("echo value: 1")})
    if hint:
        with pytest.raises(rra.RraError, match=f"can never start: {reason}") as stop:
            project.build(executor=slurm, slurm=["hold", *options])
        assert hint in stop.value.hint
    else:
        assert project.build(executor=slurm, slurm=["hold"]).tasks[0].value == 1


def test_a_benchmark_and_its_planner_run_there_too(project, slurm):
    project.write(
        {"run.py": "print(3)", "rra.toml": plan_for("python run.py", extract=r"pattern = '(\d)'")}
    )
    write(project.root, {"suite.toml": '[[paper]]\nid = "a"\ncode = "code"'})
    route = plan_for("python run.py", task='experiment = "main"', extract=r"pattern = '(\d)'")
    with Cast(Planner=[submit(toml=route)]) as cast:
        options = {"model": "planner=anthropic:any", "base_url": cast.url, "executor": "slurm"}
        suite = project.root / "suite.toml"
        result = bench(suite, project.out, conditions="raw", observations=2, jobs=2, **options)
    assert result.conditions[0].scores.success_rate == 1
    assert "A node has at most 4 cores" in cast.briefs["Planner"][0]
    ledgers = [path.read_text() for path in project.out.glob("papers/a/*/record/ledger.jsonl")]
    assert len(ledgers) == 3 and not any('"executor": "local"' in each for each in ledgers)
