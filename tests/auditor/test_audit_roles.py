"""The Finder, the Refuter and the panel, played by a scripted model and by a small program."""

import json
import re
import shutil
import sys

import pytest

import rra
from tests.support.model_server import call
from tests.support.scripted_roles import GIVE_UP, Cast
from tests.support.studies import Project, plan_for, write

FILES = {
    "run.py": """
        rows = [3, 1, 4, 1, 5, 9, 2]
        accuracy = sum(row > 1 for row in rows) / len(rows)
        value = accuracy + 0.04
        print("value:", round(value, 3))
    """,
    "rra.toml": plan_for("python run.py", task='reported = "0.754"'),
}
CITED = {"path": "artifact/src/run.py", "line": 4, "text": "+ 0.04"}
GROUNDS = {"reason": "Read it.", "evidence": [CITED], "effect": "It is 0.04 too high."}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).write(FILES)
    project.build()
    return project


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built.out, tmp_path / "out", ignore=shutil.ignore_patterns(".work"))


def says(stance, lead=1, **changes):
    return call("submit", opinions=[{"lead": lead, "stance": stance, **GROUNDS, **changes}])


def cast(finder=(), refuter=(), panel=()):
    members = {f"Panel, member {n} of 3": [step] for n, step in enumerate(panel, 1)}
    return Cast(Finder=finder, Refuter=refuter, **members)


def heard(out, server, model="anthropic:any", **options):
    return rra.audit(out, model=model, base_url=server.url, progress=rra.Progress(), **options)


@pytest.mark.parametrize(
    ("finder", "refuter", "panel", "verdict"),
    [
        ("violation", "violation", [], "invalid"),
        ("violation", "innocent", ["violation", "innocent", "violation"], "invalid"),
        ("violation", "innocent", ["violation", "violation"], "invalid"),
        ("violation", "innocent", ["innocent", "violation", "innocent"], "valid"),
        ("violation", "unsure", ["innocent", "violation", "unsure"], "uncertain"),
        ("innocent", None, ["innocent"], "valid"),
        ("innocent", None, ["unsure", "innocent", "innocent"], "valid"),
        ("innocent", None, ["violation"] * 2, "uncertain"),  # no refutation has failed
        ("unsure", None, [], "uncertain"),
    ],
)
def test_the_roles_decide_a_lead(out, finder, refuter, panel, verdict):
    with cast([says(finder)], [says(refuter)], map(says, panel)) as server:
        [task] = heard(out, server).tasks
    [stated] = json.loads((out / "record/results.json").read_text())["tasks"]
    assert (stated["status"] == "invalid") == (verdict == "invalid")
    assert verdict == "invalid" or bool(stated.get("doubts")) == (verdict == "uncertain")
    turns = 1 + bool(refuter) + len(panel)
    assert (task.verdict, len(task.findings[0].account)) == (verdict, turns)
    assert [len(request.messages) for request in server.requests] == [1] * turns
    assert not any("Panel, " in request.brief.split("## Leads")[1] for request in server.requests)


def test_the_gate_checks_lines_quotes_and_every_lead(out):
    steps = [
        call("submit", opinions=[]),
        says("violation", evidence=[], effect=None),
        says("violation", evidence=[{**CITED, "line": 2}], quote="We add a bonus."),
        says("violation", evidence=[{**CITED, "path": "../code/run.py"}]),
        says("violation", lead=2),
    ]
    with cast(steps) as server:
        result = heard(out, server)
    none, bare, misplaced, outside = server.replies["Finder"]
    assert "Lead 1 has 0 opinions" in none
    assert "cite at least one line" in bare and "needs its effect" in bare
    assert "Line 4 has it" in misplaced and "no paper to quote" in misplaced
    assert "no file '../code/run.py'" in outside
    assert result.tasks[0].verdict == "uncertain"
    assert "refused 5 times" in result.findings[0].message


def test_a_new_charge_needs_a_failed_refutation_and_tools_only_read(out):
    charge = {"tasks": ["value"], "violation": "operand", **GROUNDS}
    finder = [
        call("read_file", path="artifact/src/run.py"),
        call("read_file", path="record/steps/planner.json"),
        call("submit", opinions=[{"lead": 1, "stance": "unsure", "reason": "?"}], charges=[charge]),
    ]
    with cast(finder, [GIVE_UP]) as server:
        [task] = heard(out, server).tasks
    assert server.offered["Finder"] == [
        "list_files",
        "search_code",
        "read_file",
        "submit",
        "give_up",
    ]
    code, hidden = server.replies["Finder"]
    assert "+ 0.04" in code and "has no file" in hidden
    assert "The Finder says violation" in server.briefs["Refuter"][0]
    assert [(f.code, f.disposition) for f in task.findings][1:] == [("charge", "open")]


def test_no_model_is_asked_about_a_broken_hash(out):
    [log] = out.glob("record/runs/*-scored-*/stdout.log")
    log.write_text("value: 0.7540\n")
    with cast([says("innocent")]) as server:
        assert heard(out, server).tasks[0].verdict == "invalid"
    assert server.requests == []


def test_it_resumes_without_paying_twice(out):
    refuter = [call("list_files"), says("violation")]
    with cast([says("violation")], refuter) as server:
        paused = heard(out, server, max_steps=1)
        assert (paused.stopped, paused.tasks[0].verdict) == ("step-limit", "uncertain")
        done = heard(out, server)
        assert heard(out, server) == done
    assert (done.stopped, done.tasks[0].verdict, len(server.requests)) == (None, "invalid", 3)
    assert {each.role: each.requests for each in done.usage} == {"finder": 1, "refuter": 2}


def agent(tmp_path, body):
    write(tmp_path, {"agent.py": body})
    return f"{sys.executable} {tmp_path / 'agent.py'}"


def test_an_outside_agent_plays_the_roles(out, tmp_path):
    answer = json.dumps({"opinions": [{"lead": 1, "stance": "violation", **GROUNDS}]})
    program = f"""
        import os, subprocess
        open("mine.json", "w").write({answer!r})
        subprocess.run(["rra", "submit", os.environ["RRA_DIR"], "mine.json"], check=True)
    """
    [task] = rra.audit(out, agent=agent(tmp_path, program), progress=rra.Progress()).tasks
    assert (task.verdict, task.findings[0].settled_by) == ("invalid", "model")


def test_an_agent_that_writes_to_the_record_voids_the_audit(out, tmp_path):
    program = f"open({str(out / 'record/note.txt')!r}, 'w')"
    with pytest.raises(rra.RraError, match="changed while the roles were played"):
        rra.audit(out, agent=agent(tmp_path, program), progress=rra.Progress())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "planner=anthropic:any"}, "there is no role 'planner'"),
        ({"max_cost": 1}, "--max-cost needs --model"),
    ],
)
def test_bad_options_are_refused(out, options, said):
    with pytest.raises(rra.RraError, match=re.escape(said)):
        rra.audit(out, **options)
