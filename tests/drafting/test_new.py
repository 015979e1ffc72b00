"""`rra new`: the starter, the two files for existing code, and where the workflow gets rra."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

import rra
from rra.base.tree import Hasher
from rra.drafting.new import PLAN, WORKFLOW, new
from rra.drafting.own_address import installed_from
from rra.records.planfile import parse_plan
from tests.support.studies import cli, shell, write

HOSTILE = "-<script> {{ 7*7 }} ${{ x }} $(touch hit) =SUM(1) 'é\""
TRAIN = """
    import argparse, pathlib, random
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", default="cora")
    args = parser.parse_args()
    pathlib.Path("ran").touch()
    print("accuracy:", random.Random(args.seed).random())
"""


def plan_of(folder):
    return parse_plan((folder / PLAN).read_text(), PLAN)


def workflow_of(folder):
    return yaml.safe_load((folder / WORKFLOW).read_text())


def readme(*commands):
    return "# Ours\n\n```sh\n" + "\n".join(commands) + "\n```\n"


@pytest.mark.slow
def test_the_starter_builds_and_verifies_by_the_commands_that_are_printed(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    write(tmp_path, {"script-7-7-x-touch-hit-SUM-1-é-build/mine": "taken"})
    done = cli("new", "--", HOSTILE, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    study = tmp_path / HOSTILE
    assert plan_of(study).title == HOSTILE
    [heading] = MarkdownIt().parse((study / "README.md").read_text())[1].children
    assert (heading.type, heading.content) == ("text", HOSTILE)

    write(tmp_path, {"next.sh": "set -e" + done.stdout.partition("Next:")[2]})
    ran = shell(tmp_path / "next.sh", cwd=tmp_path, RRA_CACHE_DIR=os.environ["RRA_CACHE_DIR"])
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "No findings" in ran.stdout and "PASSED" in ran.stdout
    assert not list(tmp_path.rglob("hit"))

    [out] = tmp_path.glob("*-build-2")
    [task] = json.loads((out / "record/results.json").read_text())["tasks"]
    assert (task["status"], task["reported"]) == ("measured", None)
    assert len(set(task["values"])) > 1 and 85 < task["value"] < 95
    assert not rra.validate(out / "artifact").findings
    assert [each.verdict for each in rra.audit(out).tasks] == ["valid"]


def test_a_fresh_repository_gets_the_starter_and_a_second_call_changes_nothing(project):
    write(project.code, {".venv/pyvenv.cfg": ""})
    project.git("init", "-q")
    first = json.loads(cli("new", "--json", cwd=project.code).stdout)
    assert first["kind"] == "starter" and {".gitignore", WORKFLOW, PLAN} < set(first["added"])
    assert first["next"][1].endswith("rra build . -o ../code-build")
    assert "if" not in workflow_of(project.code)["jobs"]["rra"]["steps"][-2]
    schema = (project.code / PLAN).read_text().split("\n")[0].removeprefix("#:schema ")
    assert "experiment" in json.loads((project.code / schema).read_text())["properties"]
    assert not rra.check(project.code).findings
    before = Hasher().tree(project.code)
    second = new(str(project.code), rra_source="git+https://example.org/rra.git")
    assert (second.added, second.kept, second.rra_source) == ((), (PLAN, WORKFLOW), None)
    assert "was not used" in second.notes[0]
    assert Hasher().tree(project.code) == before


def test_existing_code_gets_two_files_and_none_of_it_runs(project):
    odd = "python train.py --data '{{7*7}} =SUM(1) \"\\'"
    blank = "python train.py --data '{{ x }} <script>' $(touch hit)"
    table = "\n| Method | Accuracy |\n|---|---|\n| Ours | 81.0 ± 0.5 |\n"
    lines = ("python prepare_data.py", odd, blank, "python gone.py")
    project.commit(
        {"train.py": TRAIN, "prepare_data.py": "print(1)", "README.md": readme(*lines) + table}
    )
    started = new(str(project.code))
    assert project.git("status", "--porcelain", "-uall").split() == ["??", WORKFLOW, "??", PLAN]
    assert (started.kind, started.added) == ("existing", (WORKFLOW, PLAN))
    plan, text = plan_of(project.code), (project.code / PLAN).read_text()
    prepare, train = plan.experiment
    assert (train.command, train.needs, plan.task) == (odd, (prepare.id,), ())
    assert plan.same_seeds
    assert f"# README.md, line 6: {blank}" in text
    assert "# README.md, line 7: python gone.py" in text
    assert not [each for each in rra.check(project.code).findings if each.path == PLAN]
    assert "workflow_dispatch" in workflow_of(project.code)["jobs"]["rra"]["steps"][-2]["if"]

    # The task that is offered is the README's, and is refused until its blanks are filled.
    head, _, offered = text.partition("# [[task]]")
    taken = head + "[[task]]" + re.sub("(?m)^# ", "", offered)
    with pytest.raises(rra.RraError, match="pattern"):
        parse_plan(taken, PLAN)
    taken = taken.replace('pattern = ""', r"pattern = 'accuracy: (\S+)'")
    [task] = parse_plan(taken.replace('experiment = ""', f'experiment = "{train.id}"'), PLAN).task
    assert (task.reported, task.statistic) == ("81.0 ± 0.5", "mean")


def test_the_authors_seeds_are_kept_and_other_commands_are_offered(project):
    loop = "for s in 3 5 7; do python train.py --seed $s; done"
    many = [f"python train.py --set{n}" for n in range(30)]
    new(str(project.write({"train.py": TRAIN, "README.md": readme(loop, *many)}).code))
    plan, text = plan_of(project.code), (project.code / PLAN).read_text()
    assert plan.experiment[0].command == "python train.py --seed {seed}"
    assert (plan.experiment[0].seeds, len(plan.experiment)) == ((3, 5, 7), 5)
    assert "Not listed: 14 more commands." in text
    taken = re.sub(r"(?m)^# (\[\[experiment\]\]\n)# (id.*\n)# ", r"\1\2", text)
    assert len(parse_plan(taken, PLAN).experiment) == 17


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"train.py": TRAIN, "demo.py": TRAIN}, "python train.py"),
        ({"main.py": TRAIN, "train.py": TRAIN}, "echo"),
        ({"data/.env": "KEY=1"}, "echo"),
    ],
)
def test_a_command_is_guessed_only_where_one_stands_out(project, files, command):
    started = new(str(project.write(files).code))
    [experiment] = plan_of(project.code).experiment
    assert experiment.command.startswith(command)
    assert any("build" in words for words in started.next) == (command != "echo")


def test_an_optional_blank_is_left_out_and_marked(project):
    files = {"train.py": TRAIN, "README.md": readme("python train.py [--data NAME]")}
    new(str(project.write(files).code))
    assert [each.command for each in plan_of(project.code).experiment] == ["python train.py"]
    assert "OPEN: it has blanks" in (project.code / PLAN).read_text()


def test_a_plan_with_no_command_fails_and_says_why(project):
    new(str(project.write({"README.md": "# Ours"}).code))
    [result] = project.build().experiments
    assert result.status == "failed" and "rra.toml has no command yet" in result.reason


def test_nothing_is_written_through_a_link(project):
    outside = project.root / "outside"
    outside.mkdir()
    project.write({"train.py": TRAIN})
    (project.code / ".github").symlink_to(outside)
    with pytest.raises(rra.RraError, match=r"\.github is a link"):
        new(str(project.code))
    assert not (project.code / PLAN).exists()
    (project.code / ".github").unlink()
    (project.code / PLAN).symlink_to(outside / "absent")
    started = new(str(project.code))
    assert (started.added, started.kept) == ((WORKFLOW,), (PLAN,))
    assert not list(outside.iterdir())


def test_a_write_that_fails_leaves_nothing(tmp_path):
    limited = ["bash", "-c", 'ulimit -f 8; exec "$@"', "-", sys.executable, "-B", "-m", "rra"]
    done = subprocess.run([*limited, "new", "a/b"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "Nothing was added" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("folder", "source", "said"),
    [
        ("file", None, "not a folder"),
        ("file/below", None, "Not a directory"),
        ("", None, "must be a folder"),
        ("https://example.org/code.git", None, "must be a folder"),
        ("two\nlines", None, "not one line"),
        ("x" * 300, None, "too long"),
        (".git/new", None, "git's own"),
        ("built/artifact/src", None, "belongs to a build"),
        ("new", "rra", "not an address"),
        ("new", "/home/me/rra", "not an address"),
        ("new", "git+https://example.org/a' }}${{ github.token", "not an address"),
        ("new", "git+https://me:hunter2@example.org/rra.git", "password"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(tmp_path, monkeypatch, folder, source, said):
    write(tmp_path, {"file": "mine", "built/.rra-build": ""})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rra.RraError, match=said) as refused:
        new(folder, rra_source=source)
    assert refused.value.hint and "hunter2" not in refused.value.message
    assert sorted(os.listdir()) == ["built", "file"]


def test_what_would_keep_the_workflow_from_running_is_said(project):
    project.commit({"study/train.py": TRAIN, ".gitignore": "*.toml"})
    notes = " ".join(new(str(project.code / "study")).notes)
    assert "CODE to study" in notes and "git ignores rra.toml" in notes


def git_at(url, **more):
    return {"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc123"}, **more}


@pytest.mark.parametrize(
    ("noted", "address"),
    [
        (git_at("https://me:p@ss@example.org/rra?token=1"), "git+https://example.org/rra@abc123"),
        (git_at("ssh://git@example.org/a/rra.git"), "git+ssh://git@example.org/a/rra.git@abc123"),
        (
            git_at("https://example.org/it's", subdirectory="tool"),
            "git+https://example.org/it%27s@abc123#subdirectory=tool",
        ),
        (git_at("file:///home/me/rra"), None),
        (git_at("file://localhost/home/me/rra"), None),
        ({"url": "file:///home/me/rra", "dir_info": {}}, None),
        ([], None),
    ],
)
def test_the_workflow_gets_rra_where_this_one_came_from(tmp_path, monkeypatch, noted, address):
    files = {"METADATA": "Name: rra\nVersion: 1\n", "direct_url.json": json.dumps(noted)}
    write(tmp_path / "site" / "rra-1.dist-info", files)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert installed_from() == address
    started = new(str(tmp_path / "study"))
    default = f"|| '{address}' " if address else ""
    variable = workflow_of(tmp_path / "study")["env"]["RRA_SOURCE"]
    assert variable == "${{ vars.RRA_SOURCE " + default + "}}"
    assert any("does not know" in note for note in started.notes) == (address is None)


def test_the_workflow_stops_at_once_without_an_address(tmp_path):
    new(str(tmp_path / "study"))
    write(tmp_path, {"step.sh": workflow_of(tmp_path / "study")["jobs"]["rra"]["steps"][0]["run"]})
    for source in ("", "rra", "rra==0.1.0"):
        done = shell("step.sh", cwd=tmp_path, RRA_SOURCE=source)
        assert done.returncode == 1 and done.stdout.startswith("::error title=Set RRA_SOURCE::")
    assert shell("step.sh", cwd=tmp_path, RRA_SOURCE="git+https://example.org/a@1").returncode == 0
