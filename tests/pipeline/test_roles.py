"""Whole builds with a scripted model behind the real SDKs: who is called, and what comes of it."""

import json
import sys

import pytest

import rra
from tests.support.model_server import call, cut, raw_call, say, status
from tests.support.scripted_roles import ENTRY, GIVE_UP, ROUTE, Cast, submit, unlabelled
from tests.support.studies import cli, codes, plan_for, write

pytestmark = pytest.mark.usefixtures("isolated")

BROKEN = {"run.py": "print('value:', 1 / 0)\n", "rra.toml": plan_for("python run.py")}
REPAIR = call("edit", path="run.py", old="/ 0", new="/ 4", **ENTRY)


def objection(role="planner", **more):
    finding = {"severity": "error", "role": role, "task": "deep-accuracy", "message": "Wrong line."}
    return submit(findings=[finding | more])


def test_what_rules_finish_is_only_reviewed_and_a_rebuild_is_free(project):
    with Cast() as cast:
        results = cast.build(project.standard())
        assert [*cast.briefs] == ["plan", "execution"] and len(cast.requests) == 2
        assert cast.build(project).tasks == results.tasks and len(cast.requests) == 2
    assert [(each.role, each.requests, each.cost) for each in results.usage] == [
        ("reviewer", 2, None)
    ]
    assert not {"edit", "write_file", "run"} & {t for each in cast.offered.values() for t in each}


def test_a_key_in_the_environment_turns_nothing_on(project, monkeypatch):
    with Cast() as cast:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-a-test")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", cast.url)
        assert project.write(BROKEN).build().tasks[0].status == "blocked"
    assert cast.requests == []


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_planner_links_what_rules_cannot_and_sees_no_value(project, provider):
    options = unlabelled(project)
    steps = [call("run", command="python score.py"), submit(), submit(toml=ROUTE)]
    with Cast(Planner=steps) as cast:
        [task] = cast.build(project, provider, **options).tasks
    assert (task.status, task.value) == ("reproduced", 81.25)
    assert [*cast.briefs] == ["Intake", "Aligner", "Planner", "plan", "execution"]
    ran, refused = cast.replies["Planner"]
    assert (
        "0.####" in ran and "8125" not in ran + cast.briefs["Planner"][0] + cast.briefs["plan"][0]
    )
    assert "neither a route nor a reason" in refused
    assert [entry["maker"] for entry in project.ledger("plan")] == ["model"]
    assert rra.validate(project.artifact).findings == ()
    assert "a model tied each" in project.guide()
    # With no model, the agent's plan stands, and nothing is run again.
    assert project.build().tasks[0].value == 81.25 and len(project.ledger("scored")) == 1


@pytest.mark.slow
def test_a_persons_edit_of_an_agents_plan_wins(project):
    options = unlabelled(project)
    with Cast(Planner=[submit(toml=ROUTE)]) as cast:
        cast.build(project, plan_only=True, **options)
    plan = project.record / "plan.toml"
    plan.write_text(plan.read_text().replace("pick = 1", "pick = 2"))
    assert project.build().tasks[0].value == 56.25


@pytest.mark.slow
def test_with_nothing_to_run_the_planner_finds_the_command(project):
    options = unlabelled(project)
    (project.code / "README.md").unlink()
    project.write({"helper.py": "import score\n"})
    with pytest.raises(rra.RraError, match="no command"), Cast() as cast:
        cast.build(project, **options)
    with Cast(Planner=[submit(toml=ROUTE)]) as cast:
        results = cast.build(project, retry=True, **options)
    assert ([e.id for e in results.experiments], results.tasks[0].value) == (["main"], 81.25)


def test_a_repair_is_gated_recorded_and_kept_when_the_plan_changes(project):
    steps = [call("edit", path="run.py", old="/ 0", new="/ 4"), submit(), REPAIR, submit()]
    with Cast(Reproducer=steps) as cast:
        assert cast.build(project.write(BROKEN)).tasks[0].value == 0.25
    unexplained, failing, _ = cast.replies["Reproducer"]
    assert "reason" in unexplained and "ZeroDivisionError" in failing
    assert [change["maker"] for change in project.manifest()["changes"]] == ["model"]
    assert rra.validate(project.artifact).findings == ()
    project.write({"rra.toml": plan_for("python run.py", task="reported = 0.25")})
    assert project.build().tasks[0].status == "reproduced"


@pytest.mark.slow
def test_a_reproducer_may_leave_a_run_unrepaired_or_refer_it(project):
    project.write({"run.py": "print('value:', 3)", "rra.toml": plan_for("python gone.py")})
    left = {"experiment": "main", "reason": "It is run.py.", "refer_to": "planner"}
    mended = submit(toml='[[experiment]]\nid = "main"\ncommand = "python run.py"')
    with Cast(Reproducer=[submit(unrepaired=[left])], Planner=[mended]) as cast:
        assert cast.build(project).tasks[0].value == 3
    assert "It is run.py." in cast.briefs["Planner"][0]
    assert [entry["maker"] for entry in project.ledger("plan")] == ["person", "model"]


@pytest.mark.slow
def test_an_extractor_that_misses_goes_back_to_the_planner(project):
    options, wrong = unlabelled(project), ROUTE.replace(", pick = 1", "")
    with Cast(Planner=[submit(toml=wrong), submit(toml=ROUTE)]) as cast:
        results = cast.build(project, **options)
    assert (
        "matches 2 times" in cast.briefs["Planner"][1] and "8125" not in cast.briefs["Planner"][1]
    )
    assert results.tasks[0].value == 81.25 and "plan-amended" in codes(results)


@pytest.mark.slow
def test_findings_go_back_for_bounded_rounds_and_the_open_ones_reach_the_guide(project):
    options = unlabelled(project)
    misplaced = objection(path="score.py", line=2, code="print(score(model))")
    steps = {"Planner": [submit(toml=ROUTE), submit(), submit()]}
    with Cast(plan=[misplaced, *[objection()] * 3], **steps) as cast:
        results = cast.build(project, **options)
    assert "Line 6 has it" in cast.replies["plan"][0]
    assert (len(cast.briefs["Planner"]), len(cast.briefs["plan"])) == (3, 3)
    assert "Wrong line." in cast.briefs["Planner"][1] and "No role will" in cast.briefs["plan"][2]
    assert [f.severity for f in results.findings if f.code == "review"] == ["error"]
    assert "Wrong line." in project.guide().partition("## What this is")[0]


@pytest.mark.slow
def test_a_remark_from_before_a_repair_stands_only_if_it_is_made_again(project):
    remark = objection(task="value", role=None, message="It divides by zero.")
    with Cast(plan=[remark], Reproducer=[REPAIR, submit()]) as cast:
        assert cast.build(project.write(BROKEN)).tasks[0].value == 0.25
    assert "It divides by zero." in cast.briefs["execution"][0]
    assert "It divides by zero." not in project.guide()


@pytest.mark.slow
def test_a_remark_from_before_a_repair_stands_if_nobody_has_looked_again(project):
    remark = objection(task="value", role=None, message="It reads the wrong line.")
    with Cast(plan=[remark], Reproducer=[REPAIR, submit()], execution=[GIVE_UP]) as cast:
        assert cast.build(project.write(BROKEN)).tasks[0].value == 0.25
    assert "It reads the wrong line." in project.guide()


def test_intake_takes_only_what_the_paper_prints(project):
    options = unlabelled(project)
    task = {"id": "wide", "location": "Table 1", "metric": "accuracy", "table": "1"}
    quoted = task | {"table": None, "quote": "Wide reaches 56.3", "reported": "56.3"}
    drop = [{"tasks": ["deep-*"], "reason": "The user wants the wide model."}]
    steps = [submit(tasks=[task | {"reported": "81"}]), submit(tasks=[quoted]), submit(drop=drop)]
    with Cast(Intake=steps) as cast:
        results = cast.build(project, plan_only=True, **options)
    assert "no cell of table 1" in cast.replies["Intake"][0]
    assert "does not say" in cast.replies["Intake"][1]
    assert results.tasks == () and "tasks-dropped" in codes(results)
    assert not {"read_file", "run"} & set(cast.offered["Intake"])


@pytest.mark.slow
def test_the_user_can_give_a_value_in_words_and_no_trial_is_wasted(project):
    options = unlabelled(project) | {"requirements": "Only Wide, which is 56.3 in a plot."}
    task = {"id": "wide", "location": "A plot", "metric": "accuracy", "reported": "56.3"}
    drop = [{"tasks": ["*"], "reason": "Not wanted."}]
    route = ROUTE.replace("deep-accuracy", "wide").replace("pick = 1", "pick = 2")
    intake = submit(tasks=[task | {"quote": "Wide, which is 56.3"}], drop=drop)
    remark = objection(task="wide", role=None, severity="note")
    with Cast(Intake=[intake], Planner=[submit(toml=route)], plan=[remark]) as cast:
        results = cast.build(project, **options)
    assert [(task.id, task.value) for task in results.tasks] == [("wide", 56.25)]
    assert "value-not-in-paper" in codes(results) and project.ledger("diagnostic") == []
    assert "Wrong line." in project.guide()


def test_a_conflict_needs_true_quotes_and_then_a_side(project):
    options = unlabelled(project)
    found = {"id": "bonus", "kind": "contradiction", "category": "metric", "message": "A bonus."}
    found |= {"quote": "add no bonus", "path": "score.py", "line": 3, "code": "+ 0.0625"}
    side = '[[ambiguity]]\nid = "bonus"\nfollows = "code"\ngap = "a"\nresolution = "b"'
    aligner = [submit(findings=[found | {"quote": "subtract a bonus"}]), submit(findings=[found])]
    with Cast(Aligner=aligner, Planner=[submit(toml=ROUTE), submit(toml=ROUTE + side)]) as cast:
        results = cast.build(project, plan_only=True, **options)
    assert (
        "does not say" in cast.replies["Aligner"][0] and "not settled" in cast.replies["Planner"][0]
    )
    [finding] = [f for f in results.findings if f.code == "contradiction"]
    assert (finding.place, finding.paper_place) == ("score.py:3", "paper.md:4")


@pytest.mark.slow
def test_a_note_holds_no_number_without_a_source(project):
    project.write({"run.py": "print('value:', 0.5)"})
    project.write({"rra.toml": plan_for("python run.py", task="reported = 0.75")})
    notes = ({"text": f"It gives {n}.", "sources": ["task:value"]} for n in ("0.74", "0.5"))
    with Cast(Distiller=[submit(notes=[note]) for note in notes]) as cast:
        assert cast.build(project).tasks[0].status == "mismatch"
    assert "0.74 is in none" in cast.replies["Distiller"][0] and "It gives 0.5." in project.guide()
    assert "Reproducer" not in cast.briefs
    assert [*cast.briefs][-2:] == ["Distiller", "handoff"]


@pytest.mark.slow
def test_a_builder_names_a_package_that_rules_would_not_guess(project, index):
    index.publish("oddly-named", "1.0", "2020-01-01", module="odd", body="VALUE = 7")
    project.write({"run.py": "import odd\nprint('value:', odd.VALUE)"})
    project.write({"rra.toml": plan_for("python run.py")})
    recipe = {"python": "{}.{}".format(*sys.version_info), "date": None}
    tries = ([f"odd @ {index.address}/odd.whl"], ["absent"], ["oddly-named"])
    with Cast(Builder=[submit(requirements=each, **recipe) for each in tries]) as cast:
        assert cast.build(project).tasks[0].value == 7
    assert (
        "Addresses are not" in cast.replies["Builder"][0] and "absent" in cast.replies["Builder"][1]
    )
    assert project.build().tasks[0].value == 7 and len(project.ledger("scored")) == 2


@pytest.mark.slow
def test_a_packager_cannot_talk_a_failing_check_away(project):
    script = (
        "import os\nmark = os.environ['CACHE_ROOT'] + '/seen'\nos.mkdir(mark)\nprint('value:', 1)"
    )
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    with Cast(Packager=[submit(experiment="main")]) as cast:
        results = cast.build(project)
    assert "verify.sh fails" in cast.briefs["Packager"][0] + cast.replies["Packager"][0]
    assert {"verify-failed", "agent-gave-up"} <= codes(results)


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [
        [say("Done! The value is 0.25.")] * 9,
        [raw_call("edit", "{"), call("finish")] * 5,
        [call("submit", summary=f"Try {number}.") for number in range(9)],
        [REPAIR, GIVE_UP],
    ],
    ids=["says done", "malformed", "refused", "gives up"],
)
def test_a_model_that_achieves_nothing_ends_in_a_bounded_block(project, steps):
    with Cast(Reproducer=steps) as cast:
        results = cast.build(project.write(BROKEN))
        assert (results.tasks[0].status, results.tasks[0].value) == ("blocked", None)
        assert "agent-gave-up" in codes(results) and project.manifest()["changes"] == []
        assert len(cast.replies["Reproducer"]) < 6
        asked = len(cast.requests)
        assert cast.build(project).tasks == results.tasks and len(cast.requests) == asked


@pytest.mark.slow
def test_faults_and_limits_stop_cleanly_and_resume_with_nothing_lost(project, monkeypatch):
    key = "dummy-key-0123456789"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    write(project.root, {"prices.toml": '["anthropic:any"]\ninput = 1\noutput = 1\n'})
    dear = REPAIR.but(usage=(2_000_000, 10, 0, 0))
    steps = [status(429), status(529), cut(), dear, status(401, f"bad key {key}"), submit()]
    options = {"prices": project.root / "prices.toml"}
    with Cast(Reproducer=steps) as cast:
        paused = cast.build(project.write(BROKEN), max_cost=1, **options)
        assert (paused.stopped, paused.tasks[0].value) == ("cost-limit", None)
        with pytest.raises(rra.RraError, match="401"):
            cast.build(project, max_cost=5, **options)
        model = ["--model", "anthropic:any", "--base-url", cast.url, "--prices", options["prices"]]
        done = cli("build", project.code, "-o", project.out, *model)
    assert done.returncode == 0 and "reproducer, anthropic:any" in done.stdout
    results = json.loads((project.record / "results.json").read_text())
    assert results["tasks"][0]["value"] == 0.25
    assert 2 < sum(each["cost"] for each in results["usage"]) < 2.1
    files = (path for path in project.out.rglob("*") if path.is_file())
    assert not [path for path in files if key.encode() in path.read_bytes()]


@pytest.mark.slow
def test_retry_makes_a_failed_run_once_more_however_many_turns_follow(project):
    script = "import time\nraise SystemExit(f'Error at {time.time_ns()}')"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")}).build()
    with Cast() as cast:
        cast.build(project, retry=True)
    assert len(project.ledger("scored")) == 2
    assert {len(briefs) for briefs in cast.briefs.values()} == {1}


@pytest.mark.slow
def test_a_model_for_one_role_leaves_the_others_to_rules(project):
    with Cast(Reproducer=[REPAIR, submit()]) as cast:
        results = project.write(BROKEN).build(model="reproducer=openai:small", base_url=cast.url)
    assert results.tasks[0].value == 0.25 and {each.model for each in cast.requests} == {"small"}
    assert [*cast.briefs] == ["Reproducer"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "anthropic:a", "agent": "external"}, "both"),
        ({"max_cost": 3}, "needs --model"),
        ({"agent": "no-such-agent-program"}, "no program"),
        ({"agent": "external", "review_rounds": -1}, "at least 0"),
        ({"agent": "external", "requirements": "absent.md"}, "no file"),
        ({"model": "planer=anthropic:a"}, "planner"),
    ],
)
def test_bad_options_leave_nothing_behind(project, options, said):
    with pytest.raises(rra.RraError, match=said):
        project.standard().build(**options)
    assert not project.out.exists()


def test_a_model_gets_no_plain_process_unless_the_user_says_so(project, no_sandbox):
    with Cast() as cast:
        with pytest.raises(rra.RraError, match="need a sandbox"):
            cast.build(project.standard(), trust=True)
        assert cast.build(project, sandbox="none").tasks[0].status == "reproduced"


@pytest.mark.slow
def test_a_match_that_no_run_reached_is_said_so(project):
    project.write({"run.py": "import sys\nprint('value:', 60 + int(sys.argv[1]))"})
    project.write({"rra.toml": plan_for("python run.py {seed}", "runs = 5", "reported = 65")})
    results = project.build(jobs=2)
    assert results.tasks[0].basis == "interval" and "beyond-every-run" in codes(results)
