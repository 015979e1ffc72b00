import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.studies import cli, plan_for, shell, write

REPOSITORY = ROOT


@pytest.mark.slow
def test_the_example_gives_what_the_readme_shows(tmp_path):
    done = cli("build", REPOSITORY / "examples/digits", "-o", tmp_path / "out", "--jobs", "2")
    assert done.returncode == 0, done.stdout + done.stderr
    shown = [line.split() for line in (REPOSITORY / "README.md").read_text().splitlines()]
    words = ("reproduced", "±", "holds")
    rows = [line.split() for line in done.stdout.splitlines() if any(w in line for w in words)]
    assert len(rows) == 6 and all(row in shown for row in rows)
    assert cli("validate", tmp_path / "out").returncode == 0
    moved = (tmp_path / "out/artifact").rename(tmp_path / "a b")
    verified = shell(
        moved / "verify.sh", cwd="/", UV_CACHE_DIR=os.environ["RRA_CACHE_DIR"] + "/packages/uv"
    )
    assert verified.returncode == 0, verified.stderr


@pytest.mark.slow
def test_json_is_one_document_and_progress_goes_to_standard_error(project):
    project.standard()
    done = cli("build", project.code, "-o", project.out, "--json")
    assert json.loads(done.stdout) == json.loads((project.record / "results.json").read_text())
    assert (done.returncode, "main run 2: done" in done.stderr, "\x1b" in done.stderr) == (
        0,
        True,
        False,
    )
    assert json.loads(cli("validate", project.artifact, "--json").stdout)["valid"] is True
    (project.artifact / "src/train.py").write_text("")
    done = cli("validate", project.artifact)
    assert (done.returncode, "src/train.py: error [hash-mismatch]" in done.stdout) == (1, True)


def test_a_failure_shows_the_decisive_line_and_the_log(project):
    project.write({"run.py": "print('x\\n' * 50)\n{}['key']"})
    done = cli("build", project.code, "-o", project.out, "--command", "python run.py")
    assert done.returncode == 1
    assert "KeyError: 'key'" in done.stdout and "Traceback" not in done.stdout
    assert "KeyError" in Path(done.stdout.split("log: ")[1].splitlines()[0]).read_text()


@pytest.mark.slow
def test_fail_on_moves_the_line(project):
    project.write({"rra.toml": plan_for("echo value: 1 # {seed}", "runs = 2")})
    build = ("build", project.code, "-o", project.out, "--fail-on")
    assert [cli(*build, level).returncode for level in ("error", "warning")] == [0, 1]
    project.write({"rra.toml": plan_for("echo value: 1", task='reported = "2"')})
    assert [cli(*build, level).returncode for level in ("error", "never")] == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("absent -o out", "does not exist"),
        ("code -o out --plan absent.toml", "absent.toml"),
        ("code -o out --plan code/rra.toml --command x", "both"),
        ("code -o out --timeout soon", "not a duration"),
        ("code -o out --jobs 0", "at least 1"),
        ("code -o out --ref main", "not a git repository"),
        ("code -o out --tiemout 1", "--timeout"),
        ("code -o mine", "not made by rra"),
        ("code -o mine/thesis.txt", "not made by rra"),
        ("code -o code", "not made by rra"),
        ("mine -o out", "There is no plan"),
        ("mine/thesis.txt -o out", "not a zip or tar"),
    ],
)
def test_bad_input_gives_status_2_and_changes_nothing(project, arguments, said):
    project.standard()
    write(project.root, {"mine/thesis.txt": "precious"})
    before = sorted(project.root.rglob("*"))
    done = cli("build", *arguments.split(), "--json", cwd=project.root)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert said in json.loads(done.stdout)["error"]
    assert sorted(project.root.rglob("*")) == before


@pytest.mark.slow
def test_a_terminal_shows_the_stage_and_the_runs_last_line(project):
    project.write({"rra.toml": plan_for("echo epoch $((6 * 7)); sleep 1.5; echo value: 1")})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "rra", "build", project.code, "-o", project.out]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    seen = b""
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        while b"Next:" not in seen:
            seen += screen.read(4096)
    assert any(
        b"Running the experiments" in line and b"epoch 42" in line for line in seen.split(b"\r")
    )


def test_doctor_names_what_is_missing_and_how_to_add_it(tmp_path):
    (tmp_path / "bash").symlink_to("/bin/bash")
    done = cli("doctor", "--offline", "--json", env={**os.environ, "PATH": str(tmp_path)})
    found = {each["name"]: each for each in json.loads(done.stdout)["abilities"]}
    assert (done.returncode, found["bash"]["works"], found["git"]["works"]) == (1, True, False)
    assert found["bubblewrap"]["mend"] == "install bubblewrap"
