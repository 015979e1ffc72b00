"""One contract for every sandbox, then what only the isolating ones give."""

import os
import shutil
import time
import uuid
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from docker import from_env
from package_index import Served, reply
from studies import cli, codes, plan_for, write

import rra


def survivors(mark):
    time.sleep(0.2)
    processes = psutil.process_iter(["cmdline"])
    return [p for p in processes if mark in " ".join(p.info["cmdline"] or ())]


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


def test_a_lingering_descendant_neither_blocks_nor_survives(project, sandbox):
    mark = uuid.uuid4().hex
    sleeper = f"python -c 'import os, time; os.setsid(); time.sleep(100)' {mark}"
    project.write({"rra.toml": plan_for(f"{sleeper} & sleep 0.3; echo value: 1")})
    assert project.build(sandbox=sandbox, timeout=20).tasks[0].value == 1
    assert not survivors(mark)


@pytest.mark.parametrize("tracer", ["strace", "python"])
def test_the_ledger_has_what_a_run_read_and_wrote(project, sandbox, tracer, program, monkeypatch):
    if tracer == "strace" and sandbox == "docker":
        tracer = "python"  # strace cannot see into a container
    elif tracer == "strace":
        program("strace")
    else:
        which = shutil.which
        monkeypatch.setattr(shutil, "which", lambda name: None if name == "strace" else which(name))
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
    assert entry["traced"] == tracer
    assert set(entry["inputs"]) == {"src/run.py", "src/helper.py", "src/dätä dir/in.txt"}
    assert [path for path in entry["outputs"] if path.startswith("files/")] == ["files/old.txt"]


def test_runs_do_not_see_each_other(project, sandbox):
    command = (
        'echo x >> count; echo x >> "$HOME/count"; echo value: {seed}$(cat count ~/count | wc -l)'
    )
    project.write({"rra.toml": plan_for(command, "runs = 3"), "count": ""})
    assert project.build(sandbox=sandbox, jobs=2).tasks[0].values == (2, 12, 22)


def test_jobs_run_at_once(project, sandbox):
    project.write({"rra.toml": plan_for("sleep 2; echo value: 1", "runs = 2")})
    project.build(sandbox=sandbox, jobs=2)
    first, second = project.ledger("scored")
    assert max(first["started"], second["started"]) < min(first["ended"], second["ended"])


def test_a_run_cannot_reach_outside(project, isolating):
    write(project.root, {"private": "x"})
    hidden = [
        project.root / "private",
        project.record,
        project.code,
        os.path.expanduser("~/.cache"),
    ]
    command = "".join(f"test ! -e {path}; " for path in hidden)
    command += 'if touch "$ENV_ROOT/x" || touch /usr/x || touch /x; then exit 1; fi; echo value: 1'
    project.write({"rra.toml": plan_for(command)})
    assert project.build(sandbox=isolating).tasks[0].value == 1


@pytest.mark.parametrize("allowed", [False, True])
def test_the_network_is_off_unless_the_plan_asks(project, isolating, allowed):
    with Served(lambda request: reply(request, 200, b"value: 7")) as server:
        script = f"import urllib.request as u; print(u.urlopen('{server.address}').read().decode())"
        plan = plan_for("python run.py | tee got.txt ~/cached", f"network = {str(allowed).lower()}")
        results = project.write({"run.py": script, "rra.toml": plan}).build(sandbox=isolating)
    [task], [experiment] = results.tasks, results.experiments
    if allowed:
        assert (task.value, set(experiment.fetched)) == (7, {"got.txt", "~/cached"})
    else:
        assert (task.value, "`network = true`" in task.reason) == (None, True)


def test_a_bubblewrap_that_cannot_start_gives_a_visible_fallback(project):
    write(project.root, {"bin/bwrap": "#!/bin/sh\necho 'no user namespaces' >&2\nexit 1\n"})
    (project.root / "bin/bwrap").chmod(0o755)
    env = {**os.environ, "PATH": f"{project.root}/bin:{os.environ['PATH']}"}
    project.standard()
    refused = cli("build", project.code, "-o", project.out, "--sandbox", "bwrap", env=env)
    assert (refused.returncode, project.out.exists()) == (2, False)
    done = cli("build", project.code, "-o", project.out, env=env)
    assert done.returncode == 0
    assert "WARNING: No sandbox" in done.stderr and "no user namespaces" in done.stderr
    assert "no sandbox" in project.guide()


def test_an_unsandboxed_run_that_alters_src_gives_no_value(project):
    command = f"echo x >> {project.artifact}/src/data; echo value: 1"
    results = project.write(
        {"run.sh": command, "data": "", "rra.toml": plan_for("sh run.sh")}
    ).build(sandbox="none")
    assert (results.tasks[0].value, results.tasks[0].reason_code) == (None, "source-changed")
    assert "hash-mismatch" in codes(results)


def test_an_edit_of_src_during_a_build_gives_no_value_then_or_later(project, bwrap):
    class Meddler(rra.Progress):
        def activity(self, text):
            (project.artifact / "src/run.sh").write_text("echo value: 0.95")

    project.write({"run.sh": "echo value: 0.5", "rra.toml": plan_for("sh run.sh")})
    results = rra.build(project.code, project.out, progress=Meddler())
    assert (results.tasks[0].value, results.tasks[0].reason_code) == (None, "source-changed")
    (project.artifact / "src/run.sh").write_text("echo value: 0.5")
    assert project.build().tasks[0].value == 0.5


@pytest.mark.extended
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


@pytest.mark.extended
def test_the_example_gives_the_same_values_in_docker_and_in_bubblewrap(tmp_path, docker, bwrap):
    example = Path(__file__).parent.parent / "examples/digits"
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
