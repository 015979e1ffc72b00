"""One contract for every sandbox, then what only bubblewrap gives."""

import os
import shutil
import time
import uuid

import psutil
import pytest
from package_index import Served, reply
from studies import cli, codes, plan_for, write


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
    started = time.monotonic()
    results = project.build(sandbox=sandbox, timeout="1.5s")
    assert time.monotonic() - started < 30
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
    if tracer == "strace":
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
    project.write({"rra.toml": plan_for("sleep 1; echo value: 1", "runs = 2")})
    project.build(sandbox=sandbox, jobs=2)
    first, second = project.ledger("scored")
    assert max(first["started"], second["started"]) < min(first["ended"], second["ended"])


def test_a_run_cannot_reach_outside(project, bwrap):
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
    assert project.build(sandbox=bwrap).tasks[0].value == 1


@pytest.mark.parametrize("allowed", [False, True])
def test_the_network_is_off_unless_the_plan_asks(project, bwrap, allowed):
    with Served(lambda request: reply(request, 200, b"value: 7")) as server:
        script = f"import urllib.request as u; print(u.urlopen('{server.address}').read().decode())"
        plan = plan_for("python run.py", f"network = {str(allowed).lower()}")
        results = project.write({"run.py": script, "rra.toml": plan}).build(sandbox=bwrap)
    assert results.tasks[0].value == (7 if allowed else None)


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
