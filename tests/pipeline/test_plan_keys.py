"""The plan's keys at work in real builds."""

import hashlib
import io
import json
import tarfile

import pytest

import rra
from tests.support.package_index import Served, reply
from tests.support.studies import faults, plan_for, shell, write

CHAIN = r"""
    [[experiment]]
    id = "evaluate"
    command = "echo value: $(cat models/m.txt)$(cat tuned)"
    needs = ["tune"]
    runs = 2

    [[experiment]]
    id = "tune"
    command = "echo .5 > tuned"
    needs = ["train"]
    runs = 2

    [[experiment]]
    id = "train"
    command = "test {seed} != 9; echo {seed} > models/m.txt"
    outputs = ["models/m.txt"]
    seeds = [3, 4]

    [[task]]
    id = "value"
    experiment = "evaluate"
    extract = { pattern = 'value: (\S+)' }
"""


@pytest.mark.slow
def test_needs_start_from_the_same_run(project, sandbox):
    results = project.write({"rra.toml": CHAIN}).build(sandbox=sandbox, jobs=2)
    assert (results.tasks[0].values, faults(results)) == ((3.5, 4.5), set())
    assert shell(project.artifact / "experiments/run_evaluate.sh", "1", cwd="/").returncode == 0
    metrics = project.artifact / "outputs/evaluate/run1/metrics.json"
    assert json.loads(metrics.read_text()) == {"value": 4.5}


@pytest.mark.slow
def test_a_launcher_does_not_start_from_a_need_that_made_nothing(project):
    plan = CHAIN.replace("test {seed} != 9;", '[ -z \\"${SKIP:-}\\" ] || exit 0;')
    project.write({"rra.toml": plan, "models/m.txt": "7"}).build()
    assert shell(project.artifact / "verify.sh", cwd="/").returncode == 0
    assert shell(project.artifact / "verify.sh", cwd="/", SKIP=1).returncode == 1


def test_a_failed_need_blocks_and_a_committed_model_does_not_stand_in(project):
    results = project.write({"rra.toml": CHAIN.replace("4]", "9]"), "models/m.txt": "7"}).build()
    assert [each.status for each in results.experiments] == ["blocked", "blocked", "failed"]
    assert (results.tasks[0].reason_code, results.tasks[0].values) == ("needs-failed", (3.5,))


def test_an_output_that_is_not_made_fails_the_run(project):
    results = project.write(
        {"m": "", "rra.toml": plan_for("echo value: 1", 'outputs = ["m"]')}
    ).build()
    assert (results.experiments[0].status, results.tasks[0].value) == ("failed", None)


@pytest.mark.slow
def test_code_in_a_subfolder_imports_its_own_package(project):
    files = {
        "pkg/__init__.py": "",
        "pkg/core.py": "X = 3",
        "pkg/run.py": "from pkg.core import X\nprint('value:', X)",
    }
    results = project.write(
        {**files, "rra.toml": plan_for("python run.py", 'workdir = "pkg"')}
    ).build()
    assert (results.tasks[0].value, faults(results)) == (3, set())


@pytest.mark.slow
def test_a_smoke_command_does_not_change_what_the_real_one_can_import(project):
    plan = plan_for("python tools/run.py", "smoke = \"python -c 'import os; print(1)'\"")
    files = {"core.py": "X = 3", "tools/run.py": "import core\nprint('value:', core.X)"}
    assert project.write({**files, "rra.toml": plan}).build().tasks[0].value == 3


def test_smoke_and_variants_are_run_and_not_scored(project):
    old = project.commit({"run.sh": "echo value: $(cat n); ls | wc -l", "n": "1\n"})
    project.commit({"n": "2\n", "added": ""})
    more = f"""
smoke = "echo value: 0"
variants = ["echo value: 3", {{ id = "old", ref = "{old[:7]}", post_hoc = true }}]"""
    write(project.root, {"plan.toml": plan_for("sh run.sh", more, 'reported = "1"')})
    [task] = project.build(plan=project.root / "plan.toml").tasks
    assert (task.status, task.value) == ("mismatch", 2)
    assert [(v.id, v.value, v.post_hoc) for v in task.variants] == [
        ("variant1", 3, False),
        ("old", 1, True),
    ]
    assert "chosen after a result had been seen" in project.guide()
    assert (len(project.ledger("smoke")), len(project.ledger("scored"))) == (1, 1)
    launcher, outputs = (
        project.artifact / "experiments/run_main.sh",
        project.artifact / "outputs/main",
    )
    assert shell(launcher, "0", "--variant", "old", cwd="/").stdout.split() == ["value:", "1", "2"]
    assert shell(launcher, "--smoke", cwd="/").returncode == 0
    assert json.loads((outputs / "run0.smoke/metrics.json").read_text()) == {"value": 0}
    assert rra.validate(project.artifact).valid


@pytest.mark.parametrize("resources", ["gpus = 99", 'memory = "9TB"'])
def test_a_machine_that_is_too_small_runs_nothing(project, resources):
    results = project.write(
        {"rra.toml": plan_for("echo value: 1", f"resources = {{ {resources} }}")}
    ).build()
    assert (results.experiments[0].status, results.tasks[0].status) == ("blocked", "resource-limit")
    assert project.ledger("scored") == []


@pytest.mark.slow
def test_cpus_sets_the_threads(project):
    project.write(
        {"rra.toml": plan_for("echo value: $OMP_NUM_THREADS", "resources = { cpus = 3 }")}
    )
    assert project.build().tasks[0].value == 3


def test_a_task_with_no_route_stays_in_the_total(project):
    plan = plan_for("echo value: 1") + '[[task]]\nid = "t2"\nblocked = "Never released."'
    tasks = project.write({"rra.toml": plan}).build().tasks
    assert [(t.status, t.reason) for t in tasks] == [
        ("measured", None),
        ("blocked", "Never released."),
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_files_and_patches_enter_the_change_record(project, ending):
    project.write({"lib.py": f"A = 1{ending}B = 1{ending}".encode()})
    more = """
[[file]]
source = "driver.py"
reason = "The code has no entry point."
section = "convenience"
[[file]]
patch = "fix.patch"
reason = "The paper has 2."
[[file]]
path = "lib.py"
find = "B = 1"
replace = "B = 30"
reason = "The paper has 30."
"""
    beside = {
        "driver.py": "import lib\nprint('value:', lib.A + lib.B)",
        "fix.patch": b"--- a/lib.py\n+++ b/lib.py\n@@ -1,2 +1,2 @@\n-A = 1\n+A = 2\n B = 1\n",
        "plan.toml": plan_for("python driver.py") + more,
    }
    write(project.root / "plans", beside)
    assert project.build(plan=project.root / "plans/plan.toml").tasks[0].value == 32
    changes = project.manifest()["changes"]
    assert [(c["maker"], c["files"][0]["path"]) for c in changes] == [
        ("person", p) for p in ("driver.py", "lib.py", "lib.py")
    ]
    assert "+B = 30" in (project.artifact / "change_log.md").read_text()
    assert rra.validate(project.artifact).findings == ()
    assert project.build().tasks[0].value == 32  # from the record alone


def data_plan(content, more, path="data/x.txt"):
    sha256 = hashlib.sha256(content).hexdigest()
    other = '[[experiment]]\nid = "other"\ncommand = "echo fine"\n'
    entry = f'[[data]]\npath = "{path}"\nsha256 = "{sha256}"\nexperiments = ["main"]\n{more}\n'
    return plan_for("head -1 data/x.txt", task='experiment = "main"') + other + entry


def test_data_is_downloaded_resumed_and_recorded(project, sandbox):
    content, ranges = b"value: 5\n" + b"x" * 1000, []

    def respond(request):
        ranges.append(request.headers["Range"])
        if len(ranges) == 1:
            reply(request, 200, content[:100], length=len(content))
        else:
            reply(request, 206, content[100:])

    with Served(respond) as server:
        project.write({"rra.toml": data_plan(content, f'url = "{server.address}/x"')})
        assert project.build(sandbox=sandbox).tasks[0].value == 5
    assert ranges == [None, "bytes=100-"]
    assert project.build(sandbox=sandbox).tasks[0].value == 5
    assert not (project.artifact / "src/data").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (404, b"", "is dead"),
        (403, b"", "login"),
        (200, b"<html>", "web page"),
        (200, b"x", "SHA-256"),
    ],
)
def test_bad_data_blocks_only_the_experiments_that_need_it(project, status, body, said):
    with Served(lambda request: reply(request, status, body)) as server:
        project.write({"rra.toml": data_plan(b"value: 5", f'url = "{server.address}/x"')})
        results = project.build()
    assert [each.status for each in results.experiments] == ["blocked", "completed"]
    assert said in results.tasks[0].reason


def test_data_that_the_user_supplies_is_unpacked(project):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        info = tarfile.TarInfo("x.txt")
        info.size = 8
        tar.addfile(info, io.BytesIO(b"value: 6"))
    project.write({"rra.toml": data_plan(buffer.getvalue(), "unpack = true", "data/a.tar")})
    assert project.build().tasks[0].reason_code == "data-unavailable"
    write(project.root / "mine", {"data/a.tar": buffer.getvalue()})
    assert project.build(data=project.root / "mine").tasks[0].value == 6
    assert project.build().tasks[0].value == 6  # the folder is remembered


@pytest.mark.slow
def test_a_run_cannot_spoil_the_users_data_and_a_launcher_checks_it(project):
    plan = data_plan(b"value: 6", "").replace(
        'data/x.txt"\n\n', 'data/x.txt; : > data/x.txt"\n\n', 1
    )
    assert ": > data" in plan
    write(project.root / "mine", {"data/x.txt": b"value: 6"})
    results = project.write({"rra.toml": plan}).build(data=project.root / "mine", sandbox="none")
    assert (results.tasks[0].value, (project.root / "mine/data/x.txt").read_text()) == (
        6,
        "value: 6",
    )
    write(project.root / "mine", {"data/x.txt": b"value: 7"})
    done = shell(
        project.artifact / "experiments/run_main.sh", cwd="/", DATA_ROOT=project.root / "mine"
    )
    assert done.returncode != 0 and "SHA-256" in done.stderr
