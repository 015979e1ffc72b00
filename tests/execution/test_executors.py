"""One contract for every executor; then sharing this machine, and what is asked of Slurm."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import rra
from rra.execution.executors import EXECUTORS
from rra.execution.executors.sbatch import parameters, parse_options
from rra.execution.executors.shares import Shares
from rra.execution.gpus import names as gpu_names
from rra.execution.machine import describe_machine
from rra.execution.request import Demand
from tests.support.studies import plan_for, write

SERVERS = {"slurm": pytest.mark.server}  # each has a fixture of its name
CONTRACT = """
    [[experiment]]
    id = "train"
    command = "echo $(cat start.txt){seed}$((OMP_NUM_THREADS * {n})) >model"
    grid = { n = [1] }
    seeds = [4]
    resources = { cpus = 1 }
    [[experiment]]
    id = "test"
    command = "echo value: $(cat model)"
    seeds = [4]
    needs = ["train"]
    [[experiment]]
    id = "fails"
    command = "echo value: 1; exit 5"
    [[experiment]]
    id = "large"
    command = "echo value: 1"
    resources = { gpus = 99 }
"""


@pytest.mark.parametrize("executor", [pytest.param(n, marks=SERVERS.get(n, ())) for n in EXECUTORS])
def test_each_executor_makes_records_and_reuses_runs(project, executor, request):
    if executor in SERVERS:
        request.getfixturevalue(executor)
    plan = CONTRACT
    for name in ("test", "fails", "large"):
        plan += f"[[task]]\nid = '{name}'\nexperiment = '{name}'\n"
        plan += "extract = { pattern = 'value: (\\S+)' }\n"
    results = project.write({"rra.toml": plan, "start.txt": "7"}).build(executor=executor)
    assert [task.value for task in results.tasks] == [741, None, None]
    assert results.tasks[2].status == "resource-limit" and "99 GPUs" in results.tasks[2].reason

    runs = {run["experiment"]: run for run in project.ledger("scored")}
    assert {name: run["exit"] for name, run in runs.items()} == {
        "train-1": 0,
        "test": 0,
        "fails": 5,
    }
    assert {run["executor"] for run in runs.values()} == {executor}
    assert "src/start.txt" in runs["train-1"]["inputs"]
    assert "needs/train-1/model" in runs["test"]["inputs"]

    assert project.build(executor=executor).tasks == results.tasks
    assert project.ledger("scored") == list(runs.values())


class Waits(Exception):
    pass


def fits(shares, demand):
    ticks = iter([None])

    def tick():
        if next(ticks, Waits):
            raise Waits

    try:
        with shares.taken(demand, tick):
            return True
    except Waits:
        return False


@pytest.mark.parametrize(
    "more", [Demand(2), Demand(99), Demand(1, gpus=2), Demand(1, memory=5)], ids=str
)
def test_a_run_waits_for_what_others_hold(more):
    shares = Shares(cores=4, memory=10, gpus="ab")
    with shares.taken(Demand(3, gpus=1, memory=6), lambda: None) as first:
        with shares.taken(Demand(1, gpus=1, memory=4), lambda: None) as second:
            assert (first, second) == (("a",), ("b",))
        assert not fits(shares, more)
    assert fits(shares, more)


def test_a_small_run_does_not_pass_a_large_one():
    shares, waiting = Shares(cores=2, memory=0, gpus=()), threading.Event()

    def large():
        with shares.taken(Demand(2), waiting.set):
            return True

    with ThreadPoolExecutor() as pool:
        with shares.taken(Demand(1), lambda: None):
            done = pool.submit(large)
            waiting.wait()
            assert not fits(shares, Demand(1))
        assert done.result()


@pytest.mark.parametrize(
    ("chosen", "models", "names"),
    [
        ("1", ["Model B"], ["1"]),
        ("", [], []),
        ("1,-1,0", ["Model B"], ["1"]),
        ("0,7,1", ["Model A"], ["0"]),
        ("GPU-4f2a", ["Model A or Model B"], ["GPU-4f2a"]),
    ],
)
def test_only_the_gpus_that_the_user_chose_count(gpus, monkeypatch, chosen, models, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    machine = describe_machine()
    assert (list(machine.gpus), gpu_names(len(machine.gpus))) == (models, names)


def test_runs_at_once_never_have_the_same_gpu_or_more_threads_than_cores(project, gpus):
    command = "sleep 0.3; echo value: $OMP_NUM_THREADS$CUDA_VISIBLE_DEVICES"
    project.write({"rra.toml": plan_for(command, "runs = 3\nresources = { gpus = 1 }")})
    values = project.build(jobs=999).tasks[0].values
    assert set(values) <= {10, 11}
    runs = project.ledger("scored")
    for run in runs:
        beside = [values[r["index"]] for r in runs if r["started"] <= run["started"] < r["ended"]]
        assert len(set(beside)) == len(beside) <= describe_machine().cores
        assert run["resources"]["threads"] == 1
        assert (run["executor"], run["job"], run["machine"]) == ("local", None, None)


def test_the_plan_decides_cores_and_memory_and_the_user_the_rest():
    options = parse_options(["--partition=a", "mem_per_cpu=1G", "gres=tmp:5", "exclusive"])
    assert parameters(Demand(4, gpus=2, memory=2**30 + 1), 61, options) == {
        "partition": "a",
        "exclusive": "",
        "time": "7",
        "cpus-per-task": "4",
        "mem": "1025M",
        "gres": "tmp:5,gpu:2",
    }
    options = {"gres": "gpu:a100:1", "time": "2:00:00", "mem": "8G"}
    assert parameters(Demand(1, gpus=1), 61, options) == options | {"cpus-per-task": "1"}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"executor": "pbs"}, "must be one of local, slurm"),
        ({"executor": "local", "slurm": ["qos=a"]}, "runs are local"),
        ({"sandbox": "docker"}, "cannot go with"),
        ({"slurm": ["qos="]}, "is not KEY=VALUE"),
        ({"slurm": ["comment=a\nb"]}, "is not KEY=VALUE"),
        ({"slurm": ["job_name=a"]}, "rra sets it itself"),
        ({"slurm": ["cpus-per-task=0"]}, "whole number"),
    ],
)
def test_bad_options_are_refused(project, options, said):
    with pytest.raises(rra.RraError, match=said):
        project.standard().build(**{"executor": "slurm", **options})
    assert not project.out.exists()


def test_whatever_a_cluster_lacks_is_named(project, monkeypatch):
    def refusal():
        with pytest.raises(rra.RraError) as raised:
            project.standard().build(executor="slurm")
        assert not project.out.exists()
        return raised.value.message

    folder = project.root / "bin"
    monkeypatch.setenv("PATH", str(folder))
    assert "sbatch is not on the PATH" in refusal()
    for name in ("sbatch", "squeue", "scancel", "sinfo", "srun"):
        write(folder, {name: "#!/bin/sh\necho no controller >&2; exit 1"})
        (folder / name).chmod(0o755)
    assert refusal() == "Slurm does not answer: no controller"
    monkeypatch.setenv("SBATCH_JOB_NAME", "mine")
    assert "SBATCH_JOB_NAME" in refusal()
    monkeypatch.setitem(sys.modules, "submitit", None)
    assert "needs submitit" in refusal()
