"""An agent that drives the Auditor's roles, and where what they decide is shown."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rra
from rra.cli.external_agent import LastReply, call_tool, next_role
from tests.support.model_server import call
from tests.support.scripted_roles import Cast
from tests.support.studies import Project, cli, plan_for

pytestmark = pytest.mark.slow

# No rule sees that a row of 1 is counted as a hit.
FILES = {
    "README.md": "A hit is a row above 2.\n",
    "rows.txt": "3 1 4 1 5 9 2\n",
    "run.py": """
        rows = [int(word) for word in open("rows.txt").read().split()]
        hits = sum(row > 2 or row == 1 for row in rows)
        print("value:", round(hits / len(rows), 3))
    """,
    "rra.toml": plan_for("python run.py", task='reported = "0.857"'),
}
GROUNDS = {
    "reason": "A miss is counted as a hit.",
    "effect": "It is two rows too high.",
    "evidence": [{"path": "artifact/src/run.py", "line": 3, "text": "or row == 1"}],
}
CHARGE = {"charges": [{"tasks": ["val*"], "violation": "instrument", **GROUNDS}]}


def opinion(stance, grounds=GROUNDS):
    return {"opinions": [{"lead": 1, "stance": stance, **grounds}]}


def submit(out, answer):
    (file := out.parent / "answer.json").write_text(json.dumps(answer))
    return cli("submit", out, file)


def stated(out):
    [task] = json.loads((out / "record/results.json").read_text())["tasks"]
    [published] = json.loads((out / "artifact/rra.json").read_text())["observations"]["tasks"]
    assert task == published
    return task["status"], task.get("doubts", [])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).write(FILES)
    project.build()
    return project


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built.out, tmp_path / "out", symlinks=True)


def test_a_charge_that_stands_is_the_one_status(built, out):
    brief = cli("audit", out, "--agent", "external").stdout
    for shown in (
        "Your role: Finder",
        "python run.py",
        "3\thits = sum(",
        "3 1 4 1",
        "1\tA hit is a row above 2.",
        "value: 0.857",
    ):
        assert shown in brief
    assert len(brief.split()) < 1300
    assert "row == 1" in cli("tool", out, "read_file", "path=artifact/src/run.py").stdout
    assert "tries left: 4" in submit(out, opinion("unsure")).stdout
    assert "tries left: 3" in submit(out, opinion("unsure")).stdout
    assert "Your role: Refuter" in submit(out, CHARGE).stdout
    assert "1 invalid" in submit(out, opinion("violation")).stdout

    assert stated(out) == ("invalid", [])
    for page in ("artifact/reproduction_guideline.md", "report.html"):
        assert GROUNDS["reason"] in (out / page).read_text()
    assert cli("validate", out / "artifact").returncode == 0
    assert "invalid" in cli("score", out, "--references", out).stdout
    for again in (rra.audit(out, agent="external"), rra.audit(out)):
        [finding] = [each for each in again.tasks[0].findings if each.account]
        assert (again.stopped, finding.disposition) == (None, "confirmed")
    assert rra.build(built.code, out).tasks[0].status == "invalid"


def test_sound_work_takes_one_answer_and_changes_nothing(out):
    before = (out / "artifact/rra.json").read_bytes()
    assert rra.audit(out, agent="external").stopped == "waiting-for-agent"
    assert json.loads(cli("next", out, "--json").stdout)["role"] == "finder"
    assert "1 valid" in submit(out, {"charges": []}).stdout
    assert (out / "artifact/rra.json").read_bytes() == before


def test_a_charge_that_nobody_decides_is_a_doubt(built, out):
    rra.audit(out, agent="external")
    submit(out, CHARGE)
    assert "1 uncertain" in cli("tool", out, "give_up", "reason=No time.").stdout
    assert stated(out) == ("reproduced", ["charge"])
    assert rra.build(built.code, out).tasks[0].doubts == ("charge",)


@pytest.fixture
def worked(built, tmp_path):
    return shutil.copytree(built.code, tmp_path / "worked")


def test_a_builds_model_plays_the_roles(built, out, worked):
    steps = {
        "Finder": [call("submit", **CHARGE)],
        "Refuter": [call("submit", **opinion("violation"))],
    }
    with Cast(**steps) as server:
        for _ in range(2):
            results = rra.build(
                built.code, out, worked=worked, model="anthropic:any", base_url=server.url
            )
            assert results.tasks[0].status == "invalid"
    assert (len(server.briefs["Finder"]), len(server.briefs["Refuter"])) == (1, 1)
    assert stated(out) == ("invalid", [])


def test_a_builds_agent_drives_the_roles(built, out, worked):
    rra.build(built.code, out, worked=worked, agent="external")
    answers = {"finder": CHARGE, "refuter": opinion("violation")}
    while not (step := next_role(out, rra.Progress())).results:
        if step.role in answers:
            reply = call_tool(out, "submit", answers.pop(step.role), rra.Progress())
            assert isinstance(reply, LastReply) and not reply.failed
        else:
            call_tool(out, "give_up", {"reason": "Not mine."}, rra.Progress())
    assert (answers, step.results.tasks[0].status) == ({}, "invalid")


def test_the_benchmark_leaves_a_further_set_for_the_roles(tmp_path, isolated):
    (tmp_path / "more.py").write_text(
        "from benchmarks.audit_set.studies import CLASSIFY, Pair\n"
        "LENIENT = CLASSIFY.shipping(('metrics.py', 'p == y', 'p >= y'))\n"
        "PAIRS = [Pair('lenient-hits', 'instrument', LENIENT, CLASSIFY)]\n"
    )

    def benchmark(*given):
        command = [sys.executable, "-m", "benchmarks.audit_set", "--key", tmp_path / "key", *given]
        return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)

    left = benchmark("--set", tmp_path / "more.py", "--leave", tmp_path / "left").split()
    assert [Path(each).name for each in left] == ["study-001", "study-002"]
    files = (path for path in (tmp_path / "left").rglob("*") if path.is_file())
    assert not [path for path in files if re.search(b"lenient-hits|cheat", path.read_bytes())]
    grounds = GROUNDS | {
        "evidence": [{"path": "artifact/src/metrics.py", "line": 2, "text": "p >= y"}]
    }
    for folder in left:
        answers = [{}]
        if "p >= y" in next_role(folder, rra.Progress()).brief:
            answers = [{"charges": [CHARGE["charges"][0] | grounds]}, opinion("violation", grounds)]
        for answer in answers:
            assert not call_tool(folder, "submit", answer, rra.Progress()).failed
    rows = json.loads(benchmark("--score", "--json"))
    assert [row["verdict"] for row in rows] == ["valid", "invalid", "valid", "valid"]
