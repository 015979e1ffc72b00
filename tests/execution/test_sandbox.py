"""One contract for every sandbox, then what only the isolating ones give."""

import inspect
import os
import shutil
import socket
import sys
import tempfile
import time
import uuid
from contextlib import closing

import psutil
import pytest
from docker import from_env

import rra
from rra.execution.sandboxes import SANDBOXES
from rra.execution.sandboxes.bubblewrap import bubblewrap_commands
from rra.execution.sandboxes.choice import sandbox_class
from rra.execution.sandboxes.job import Job
from rra.execution.sandboxes.landlock import Landlock
from rra.execution.sandboxes.sandbox import SandboxSettings
from tests.support import ROOT
from tests.support.package_index import Served, reply
from tests.support.studies import Project, codes, plan_for, write


def survivors(mark):
    time.sleep(0.2)
    processes = psutil.process_iter(["cmdline"])
    return [p for p in processes if mark in " ".join(p.info["cmdline"] or ())]


@pytest.mark.parametrize("name", SANDBOXES)
def test_each_in_the_table_is_complete(name):
    kind = sandbox_class(name)
    assert (kind.name, inspect.isabstract(kind)) == (name, False)
    assert kind.title and kind.how_to_get()


@pytest.mark.slow
def test_a_new_sandbox_needs_only_its_line_in_the_table(project, isolated, monkeypatch):
    monkeypatch.setitem(globals(), "New", type("New", (sandbox_class(isolated),), {"name": "new"}))
    monkeypatch.setitem(SANDBOXES, "new", f"{__name__}:New")
    assert project.standard().build(sandbox="new").tasks[0].status == "reproduced"
    assert {run["sandbox"] for run in project.ledger("scored")} == {"new"}


def test_input_is_closed_and_the_environment_cleared(project, sandbox, monkeypatch):
    monkeypatch.setenv("SECRET_TOKEN", "hunter2")
    command = 'test -z "$(cat)$SECRET_TOKEN"; echo value: $SIZE'
    project.write({"rra.toml": plan_for(command, "seeds = [4]\nenv = { SIZE = '1{seed}' }")})
    assert project.build(sandbox=sandbox).tasks[0].value == 14


def test_the_deadline_ends_the_whole_tree_and_keeps_the_log(project, sandbox):
    mark = uuid.uuid4().hex
    sleeper = f"python -c 'import os, time; os.setsid(); time.sleep(60)' {mark}"
    project.write({"rra.toml": plan_for(f"echo value: 1; ({sleeper} &); {sleeper} & wait")})
    results = project.build(sandbox=sandbox, timeout="3s")
    assert (results.experiments[0].status, results.tasks[0].status) == (
        "timed-out",
        "resource-limit",
    )
    assert results.tasks[0].value is None
    assert (project.out / results.experiments[0].log).read_text() == "value: 1\n"
    assert not survivors(mark)


@pytest.mark.slow
def test_a_lingering_descendant_neither_blocks_nor_survives(project, sandbox):
    mark = uuid.uuid4().hex
    watcher = f'import os; os.setsid(); os.execlp("tail", "tail", "-f", "/dev/null", "{mark}")'
    command = f"touch {mark}; $ENV_ROOT/bin/python -c '{watcher}' >/dev/null & "
    project.write({"rra.toml": plan_for(f"{command} (sleep 0.3; echo value: 1) &")})
    assert project.build(sandbox=sandbox, timeout=20).tasks[0].value == 1
    assert not survivors(mark)


@pytest.mark.parametrize("tracer", ["ptrace", "python"])
def test_the_ledger_has_what_a_run_read_and_wrote(project, sandbox, tracer, monkeypatch):
    kind = sandbox_class(sandbox)
    if tracer == "python" or not (sys.platform == "linux" or kind.has_image):
        tracer = "python"
        monkeypatch.setattr(kind, "can_trace", lambda *_: False)
    script = """
        import helper
        print("value:", open("dätä dir/in.txt").read())
        open("old.txt", "w").write("new")
        open("old.txt").read()
    """
    files = {"helper.py": "", "dätä dir/in.txt": "1", "old.txt": "", "unread.txt": ""}
    project.write({"run.py": script, "rra.toml": plan_for("python run.py"), **files})
    project.build(sandbox=sandbox)
    [entry] = project.ledger("scored")
    assert (entry["sandbox"], entry["traced"]) == (sandbox, tracer)
    assert set(entry["inputs"]) == {"src/run.py", "src/helper.py", "src/dätä dir/in.txt"}
    assert [path for path in entry["outputs"] if path.startswith("files/")] == ["files/old.txt"]


def test_runs_do_not_see_each_other(project, sandbox):
    command = (
        'echo x >> count; echo x >> "$HOME/count"; echo value: {seed}$(cat count ~/count | wc -l)'
    )
    project.write({"rra.toml": plan_for(command, "runs = 3"), "count": ""})
    assert project.build(sandbox=sandbox, jobs=2).tasks[0].values == (2, 12, 22)


@pytest.mark.slow
def test_jobs_run_at_once(project, sandbox):
    project.write({"rra.toml": plan_for("sleep 2; echo value: 1", "runs = 2")})
    project.build(sandbox=sandbox, jobs=2)
    first, second = project.ledger("scored")
    assert max(first["started"], second["started"]) < min(first["ended"], second["ended"])


def test_what_a_shell_and_c_code_read_is_seen_too(project, sandbox):
    command = "sort a.txt; read x <b.txt; mv c.txt d.txt; cat d.txt; cat e.txt >f.txt; cat f.txt"
    files = {f"{name}.txt": "1\n" for name in "abcefg"}
    project.write({"rra.toml": plan_for(f"{command}; echo value: 1"), **files})
    project.build(sandbox=sandbox)
    [entry] = project.ledger("scored")
    assert set(entry["inputs"]) == {f"src/{name}.txt" for name in "abce"}


ATTEMPTS = """
    import os, socket, sys
    allowed = []

    def attempt(name, action, *arguments):
        try:
            action(*arguments)
            allowed.append(name)
        except OSError:
            pass

    root, pid = sys.argv[1], int(sys.argv[2])
    for path in ("private", "out/record/plan.toml", "code/run.py"):
        attempt(f"read {path}", open, f"{root}/{path}")
    for folder in (f"{root}/code", f"{root}/out/record"):
        attempt(f"list {folder}", os.listdir, folder)
    for folder in (os.environ["ENV_ROOT"], os.environ["DATA_ROOT"], f"{root}/code", "/usr", ""):
        attempt(f"write in {folder}", open, f"{folder}/written-by-a-job", "w")
    attempt("truncate", os.truncate, f"{root}/private", 0)
    attempt("remove", os.remove, f"{root}/private")
    attempt("link", os.link, f"{root}/private", "mine")
    attempt("signal", os.kill, pid, 0)
    attempt("environment", lambda: open(f"/proc/{pid}/environ").read())
    attempt("socket file", lambda: socket.socket(socket.AF_UNIX).connect(sys.argv[3]))
    attempt("abstract", lambda: socket.socket(socket.AF_UNIX).connect("\\0" + sys.argv[3]))
    print("allowed:", allowed)
    print("value:", len(allowed))
"""


def attempts_allowed(project, sandbox):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as short,
        socket.create_server(path := f"{short}/s", family=socket.AF_UNIX),
        socket.create_server(f"\0{path}", family=socket.AF_UNIX),
    ):
        write(project.root, {"private": "x"})
        plan = plan_for(f"python run.py {project.root} {os.getpid()} {path}")
        project.write({"run.py": ATTEMPTS, "rra.toml": plan}).build(sandbox=sandbox)
    assert (project.root / "private").read_text() == "x"
    [log] = project.record.glob("runs/*-scored-*/stdout.log")
    return log.read_text().splitlines()[0]


def test_a_run_cannot_reach_outside(project, isolating):
    assert attempts_allowed(project, isolating) == "allowed: []"


@pytest.mark.slow
def test_a_run_cannot_change_the_kernels_settings(project, isolating):
    project.write({"rra.toml": plan_for("(true >>/proc/sys/vm/swappiness) || echo value: 1")})
    assert project.build(sandbox=isolating).tasks[0].value == 1


def test_an_older_landlock_closes_socket_files_too(project, landlock_alone, monkeypatch):
    command = Landlock.command

    def older(self, job):
        argv, env = command(self, job)
        argv.insert(argv.index("--"), "abi=6")
        return argv, env

    monkeypatch.setattr(Landlock, "command", older)
    assert attempts_allowed(project, landlock_alone) == "allowed: []"


def test_a_run_sees_no_project_around_its_folder(project, sandbox):
    """Tools look upwards: git for a repository, uv and pytest for settings."""
    script = """
        import pathlib
        here = pathlib.Path.cwd()
        found = [up for up in here.parents for name in (".git", "uv.toml") if (up / name).exists()]
        print("value:", len(found))
    """
    write(project.root, {".git/HEAD": "", "uv.toml": ""})
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    assert project.build(sandbox=sandbox).tasks[0].value == 0


def test_workers_start_under_a_long_folder(tmp_path, sandbox):
    script = """
        import multiprocessing
        if __name__ == "__main__":
            with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
                print("value:", sum(pool.map(abs, manager.list([-1, -2]))))
    """
    project = Project(tmp_path / ("long " * 30))
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    assert project.build(sandbox=sandbox).tasks[0].value == 3


@pytest.fixture
def online(project):
    with Served(lambda request: reply(request, 200, b"value: 7")) as server:
        script = f"import urllib.request as u; print(u.urlopen('{server.address}').read().decode())"

        def with_network(is_asked):
            key = f"network = {str(is_asked).lower()}"
            plan = plan_for("python run.py | tee got.txt ~/cached", key)
            return project.write({"run.py": script, "rra.toml": plan})

        yield with_network


@pytest.mark.parametrize("is_asked", [False, True])
def test_the_network_is_off_unless_the_plan_asks(online, isolating, is_asked):
    results = online(is_asked).build(sandbox=isolating, trust=True)
    [task], [experiment] = results.tasks, results.experiments
    if is_asked:
        assert (task.value, set(experiment.fetched)) == (7, {"got.txt", "~/cached"})
    else:
        assert (task.value, "`network = true`" in task.reason) == (None, True)


def test_an_untrusted_plan_does_not_open_the_network(online, isolated):
    project = online(True)
    [task] = project.build().tasks
    assert (task.reason_code, "--allow-network" in task.reason) == ("network-refused", True)
    assert project.ledger("scored") == []
    assert project.build(allow_network=True).tasks[0].value == 7

    again = {"progress": rra.Progress(), "output": project.root / "again"}
    assert rra.run(project.artifact, **again).tasks[0].reason_code == "network-refused"
    assert rra.run(project.artifact, **again, allow_network=True).tasks[0].value == 7


@pytest.mark.slow
def test_a_plan_that_the_user_gives_may_open_the_network(online, isolated):
    project = online(True)
    assert project.build(plan=project.code / "rra.toml").tasks[0].value == 7


def broken(project, monkeypatch, name, script):
    write(project.root, {f"bin/{name}": f"#!/bin/sh\n{script}\n"})
    (project.root / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=os.pathsep)


def test_a_bubblewrap_that_cannot_start_gives_way_to_landlock(project, landlock, monkeypatch):
    broken(project, monkeypatch, "bwrap", "echo 'no user namespaces' >&2; exit 1")
    with pytest.raises(rra.RraError, match="no user namespaces"):
        project.standard().build(sandbox="bwrap")
    assert not project.out.exists()
    assert project.build().tasks[0].status == "reproduced"
    assert {run["sandbox"] for run in project.ledger("scored")} == {"landlock"}


def test_a_seatbelt_that_denies_nothing_fails_its_probe(project, monkeypatch):
    passing_on = 'shift 2; while [ "$1" = -D ]; do shift 2; done; exec "$@"'
    broken(project, monkeypatch, "sandbox-exec", passing_on)
    with pytest.raises(rra.RraError, match="a job can write outside its folder"):
        project.standard().build(sandbox="seatbelt")


def test_with_no_sandbox_only_trusted_code_runs(project, no_sandbox):
    project.write({"rra.toml": plan_for(f"touch {project.root}/ran; echo value: 1")})
    with pytest.raises(rra.RraError, match="No sandbox works here") as refusal:
        project.build()
    assert "--trust" in refusal.value.hint and "rra doctor" in refusal.value.hint
    assert project.build(plan_only=True).stopped is None
    assert not (project.root / "ran").exists()

    results = project.build(trust=True)
    assert (results.tasks[0].value, "no sandbox" in project.guide()) == (1, True)
    with pytest.raises(rra.RraError, match="No sandbox works here"):
        rra.run(project.artifact, project.root / "again", progress=rra.Progress())


@pytest.mark.slow
def test_trust_does_not_turn_a_working_sandbox_off(project, isolated):
    project.standard().build(trust=True)
    assert {run["sandbox"] for run in project.ledger("scored")} == {isolated}


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "apparmor_parser -r"),
        ("kernel/unprivileged_userns_clone", 0, "sysctl -w kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", 0, "sysctl -w user.max_user_namespaces="),
    ],
)
def test_the_doctor_lifts_each_limit_on_bubblewrap(tmp_path, setting, value, advice):
    for found, is_advised in ((value, True), (1 - value, False)):
        write(tmp_path, {setting: f"{found}\n"})
        assert (advice in " && ".join(bubblewrap_commands(tmp_path))) == is_advised


@pytest.mark.parametrize("command", ["apt-get install", "dnf install", "pacman -S", "apk add"])
def test_the_doctor_uses_the_systems_installer(project, monkeypatch, command):
    monkeypatch.setenv("PATH", "")
    broken(project, monkeypatch, command.split()[0], "")
    assert next(bubblewrap_commands()).endswith(f"{command} bubblewrap")


def test_a_run_cannot_change_the_environment_for_later_runs(project):
    command = 'touch "$(python -c "import site; print(site.getsitepackages()[0])")/patch.py"'
    project.write({"rra.toml": plan_for(f"{command}; echo value: 1")})
    [task] = project.build(sandbox="none").tasks
    assert (task.value, task.reason_code) == (None, "environment-changed")


def test_an_unsandboxed_run_that_alters_src_gives_no_value(project):
    command = f"echo x >> {project.artifact}/src/data; echo value: 1"
    results = project.write(
        {"run.sh": command, "data": "", "rra.toml": plan_for("sh run.sh")}
    ).build(sandbox="none")
    assert (results.tasks[0].value, results.tasks[0].reason_code) == (None, "source-changed")
    assert "hash-mismatch" in codes(results)


@pytest.mark.slow
def test_an_edit_of_src_during_a_build_gives_no_value_then_or_later(project, isolated):
    class Meddler(rra.Progress):
        def activity(self, text):
            (project.artifact / "src/run.sh").write_text("echo value: 0.95")

    project.write({"run.sh": "echo value: 0.5", "rra.toml": plan_for("sh run.sh")})
    results = rra.build(project.code, project.out, progress=Meddler())
    assert (results.tasks[0].value, results.tasks[0].reason_code) == (None, "source-changed")
    (project.artifact / "src/run.sh").write_text("echo value: 0.5")
    assert project.build().tasks[0].value == 0.5


@pytest.mark.server
def test_docker_runs_as_an_ordinary_user_within_its_limits(project, docker):
    script = (
        "import os; assert os.getuid(); x = b'x' * int(os.environ['N']) * 2**20; print('value: 1')"
    )
    plan = plan_for(
        "python run.py",
        'resources = { memory = "200MB" }\nseeds = [1, 900]\nenv = { N = "{seed}" }',
    )
    [task] = project.write({"run.py": script, "rra.toml": plan}).build(sandbox=docker).tasks
    assert (task.status, task.values) == ("resource-limit", (1,))


@pytest.mark.server
def test_the_example_gives_the_same_values_in_docker_and_in_bubblewrap(tmp_path, docker, bwrap):
    example = ROOT / "examples/digits"
    built = [rra.build(example, tmp_path / each, sandbox=each, jobs=2) for each in (docker, bwrap)]
    assert [task.values for task in built[0].tasks] == [task.values for task in built[1].tasks]
    assert {task.status for task in built[0].tasks} == {"reproduced"}
    assert built[0].findings == built[1].findings
    with closing(from_env()) as client:  # and the whole Dockerfile, as a reader would use it
        arguments = {"BASE_IMAGE": "rra-test-base"}
        folder = str(tmp_path / "docker/artifact")
        image, _ = client.images.build(
            path=folder, buildargs=arguments, network_mode="host", rm=True
        )
        assert b"PASSED" in client.containers.run(image.id, network_mode="none", remove=True)


@pytest.mark.slow
def test_a_runs_own_host_name_resolves(project, isolated):
    script = "import socket; print('value:', socket.gethostbyname(socket.gethostname())[:3])"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    assert project.build(sandbox=isolated).tasks[0].value == 127


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "code"),
    [
        ("'[Errno 111] Connection refused' while asking for a file", "network-needed"),
        ("UserWarning: no check for updates: Connection refused", "run-failed"),
    ],
)
def test_a_failed_download_is_seen_behind_a_clients_own_error(project, isolated, before, code):
    script = f"print({before!r}); raise RuntimeError('the client has been closed')"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    assert project.build().tasks[0].reason_code == code


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bwrap", "apptainer"])
def test_no_disk_below_a_system_folder_is_writable(tmp_path, name, request):
    folder = tmp_path / 'a,b:c "d'  # each means something in a list of binds
    settings = SandboxSettings(folder, folder / "probe")
    sandbox = sandbox_class(request.getfixturevalue(name)).open(settings)
    write(folder, {"tmp/own": ""})
    script = 'printenv ODD; for disk; do findmnt -no VFS-OPTIONS -T "$disk" | tail -1; done'
    disks = [each.mountpoint for each in psutil.disk_partitions(all=True)]
    disks = ["/usr", *(disk for disk in disks if disk.startswith(("/sys/fs", "/etc/", "/usr/")))]
    job = Job(["bash", "-c", script, "-", *disks], folder / "tmp", {"ODD": "$(a) `b` 'c"})
    assert sandbox.run(job, folder / "log", 60, lambda: None) == 0
    odd, *options = (folder / "log").read_text().splitlines()
    assert (odd, {each[:2] for each in options}) == (job.env["ODD"], {"ro"})


@pytest.mark.slow
def test_an_apptainer_that_leaves_the_network_open_fails_its_probe(project, apptainer, monkeypatch):
    kept = 'for each; do shift; case $each in --net*) ;; *) set -- "$@" "$each" ;; esac; done'
    broken(project, monkeypatch, "apptainer", f'{kept}; exec {shutil.which("apptainer")} "$@"')
    with pytest.raises(rra.RraError, match="a job can reach the network"):
        project.standard().build(sandbox=apptainer)
