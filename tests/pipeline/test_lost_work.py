"""Whatever rra replaces, and did not write itself, it first keeps."""

import hashlib
import itertools
import os
import random
import signal
from contextlib import suppress

import pytest

import rra
from rra.cli.external_agent import call_tool, next_role
from tests.support.studies import cli, codes, plan_for, write

QUIET = rra.Progress()
STUDY = {"run.py": "print('value:', 1)\n", "plot.py": "x = 1\n"}
STUDY["rra.toml"] = plan_for("python run.py")


def is_somewhere(project, text):
    """In a file with a name that a person could find, so not merely as a blob."""
    paths = (path for top in (project.code, project.out) for path in top.rglob("*"))
    named = (path for path in paths if not {"blobs", "work"} & set(path.parts) and path.is_file())
    return any(text.encode() in path.read_bytes() for path in named)


def answer(project):
    role = next_role(project.out, QUIET).role
    agreed = {"summary": "Fine."} | ({"findings": []} if role in ("reviewer", "aligner") else {})
    return role and call_tool(project.out, "submit", agreed, QUIET)


@pytest.mark.slow
def test_edits_that_a_build_adopted_outlive_an_agents_turns(project):
    project.write(STUDY).build()
    write(project.artifact, {"src/plot.py": "x = 2  # mine\n", "src/new/notes.md": "my notes\n"})
    project.build()
    project.build(agent="external")
    while answer(project):
        assert (project.artifact / "src/plot.py").read_text() == "x = 2  # mine\n"
    assert (project.artifact / "src/new/notes.md").read_text() == "my notes\n"


@pytest.mark.slow
def test_an_edit_during_set_up_is_kept_and_named(project, index):
    index.publish("tiny", "1.0", "2020-01-01")
    project.write(STUDY).build()
    respond, edits = index._respond, [{"src/plot.py": "x = 2  # mine\n", "src/a.md": "my notes"}]
    index._respond = lambda r: (edits and write(project.artifact, edits.pop()), respond(r))
    project.write({"run.py": "import tiny\n" + STUDY["run.py"], "requirements.txt": "tiny"})
    assert "edit-replaced" in codes(project.build())
    assert is_somewhere(project, "# mine") and is_somewhere(project, "my notes")


def test_code_that_rewrites_large_data_leaves_the_original(project, sandbox):
    content = b"1\n" * 9 * 2**20
    write(data := project.root / "data", {"x.txt": content})
    entry = f"[[data]]\npath = 'x.txt'\nsha256 = '{hashlib.sha256(content).hexdigest()}'\n"
    project.write({"rra.toml": plan_for("echo cleaned >x.txt; echo value: 1") + entry})
    [task] = project.build(sandbox=sandbox, data=data).tasks
    assert (data / "x.txt").read_bytes() == content
    assert task.value == 1 or "RRA_COPY_LIMIT" in task.reason


def test_an_absolute_output_path_does_not_reach_the_code(project, isolating):
    script = f"open({str(project.code / 'final.csv')!r}, 'w').write('x')\nprint('value: 1')"
    project.write(STUDY | {"run.py": script, "final.csv": "weeks of work"}).build(sandbox=isolating)
    assert (project.code / "final.csv").read_text() == "weeks of work"


@pytest.mark.slow
def test_a_launcher_of_the_users_own_is_kept_when_ours_takes_its_name(project):
    project.write(STUDY).build()
    write(project.artifact, {"experiments/run_more.sh": "echo my launcher"})
    more = "[[experiment]]\nid = 'more'\ncommand = 'true'\n"
    plan = more + plan_for("python run.py", task="experiment = 'main'")
    results = project.write({"rra.toml": plan}).build()
    [kept] = project.record.glob("replaced/*/experiments/run_more.sh")
    assert kept.read_text() == "echo my launcher"
    assert any(str(kept.relative_to(project.out)) in each.message for each in results.findings)


@pytest.mark.slow
def test_only_an_edited_report_is_kept(project):
    project.write(STUDY).build()
    project.write({"run.py": "print('value:', 2)"}).build()
    assert not list(project.out.glob("*.kept-*"))
    page = project.out / "report.html"
    page.write_text(edited := page.read_text().replace("</h1>", "</h1>My remark", 1))
    assert "report.html.kept-1" in cli("report", project.out).stderr
    assert (project.out / "report.html.kept-1").read_text() == edited != page.read_text()


def test_every_edited_skill_is_kept(tmp_path):
    for text in ("first", "second"):
        write(tmp_path, {"rra/SKILL.md": text})
        assert cli("skill", tmp_path).returncode == 0
    assert sorted(path.read_text() for path in tmp_path.glob("rra/*.kept-*")) == ["first", "second"]


def killed_at(number, action):
    """In a child that dies, with no clean-up, as it is about to make its nth change on disk."""
    if pid := os.fork():
        os.waitpid(pid, 0)
        return
    counter = itertools.count()

    def fatal(function):
        def call(*arguments, **options):
            if next(counter) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **options)

        return call

    try:
        os.replace, os.rename, os.unlink = map(fatal, (os.replace, os.rename, os.unlink))
        action()
    finally:
        os._exit(0)


EDITED = (
    *("out/artifact/src/" + name for name in ("run.py", "plot.py", "new.py", "notes/a.md")),
    *("out/artifact/" + name for name in ("experiments/run_main.sh", "README.md", "verify.sh")),
    *("out/artifact/" + name for name in ("experiments/mine.sh", "rra.json")),
    *("out/report.html", "out/record/plan.toml", "out/record/raw/plot.py"),
    *("code/plot.py", "code/new.py"),
)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_no_sequence_of_edits_calls_and_kills_loses_a_byte(project, seed):
    chance, written, story = random.Random(seed), [], []
    project.write(STUDY).build()
    calls = {
        "build": project.build,
        "build for an agent": lambda: project.build(agent="external"),
        "next": lambda: next_role(project.out, QUIET),
        "submit": lambda: answer(project),
    }
    for step in range(14):
        for name in chance.sample(EDITED, chance.randrange(3)):
            path = project.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            written.append(line := f"# line {len(written)} of mine, before step {step}\n")
            with path.open("a") as file:
                file.write("\n" + line)
            story.append(f"{line.strip()} in {name}")
        name, death = chance.choice([*calls]), chance.choice([None, chance.randrange(25)])
        story.append(f"{name}, killed at {death}")
        with suppress(rra.RraError):
            calls[name]() if death is None else killed_at(death, calls[name])
        assert [line for line in written if not is_somewhere(project, line)] == [], story
