"""A paper with no code, from its text to a verified artifact."""

import json
import signal
import subprocess
import sys
import threading

import pytest

import rra
from rra.cli.external_agent import call_tool, next_role
from tests.support.implementers import (
    ARMS,
    BLUEPRINT,
    PAPER,
    READING,
    RULES,
    RUN,
    Implementers,
    edited,
    routes,
    written,
)
from tests.support.model_server import call
from tests.support.reports import Page
from tests.support.scripted_roles import GIVE_UP, role_of, submit
from tests.support.studies import cli, codes, shell, write

QUIET = rra.Progress()
SWAPPED = "math.log(t) / (2 * pulls[a])", "2 * math.log(t) / pulls[a]"
OBJECTION = {
    "path": "rules.py",
    "message": "The bonus is doubled.",
    "quote": "root of ln(t) / (2n)",
}


def state(project):
    return json.loads((project.record / "writing.json").read_text())


def deep(files=(), check="python -c 'import arms'", **more):
    return submit(files=files, rationale="In order.", interfaces=[], checks=[check], **more)


def small(**changes):
    """One run for each experiment."""
    experiments = [each | {"runs": 1} for each in BLUEPRINT["experiments"]]
    return [submit(**BLUEPRINT | {"experiments": experiments} | changes)]


@pytest.mark.slow
def test_the_example_through_a_failed_round_and_repairs(project, isolated):
    repair = {"path": "arms.py", "fault": "A colon is missing."}
    with Implementers(
        Subplanner=[deep(["arms.py"]), deep(repair=repair), deep(["rules.py"]), deep(["run.py"])],
        Coder=[
            written("rules.py", RULES),
            written("arms.py", ARMS.replace("sample():", "sample()").replace("\\t", ",")),
            submit(),
            edited("arms.py", start=9, new="def sample():"),
            submit(),
            written("rules.py", RULES.replace(*SWAPPED)),
            submit(notes={"rules.py": "Rates are fractions."}),
            written("run.py", RUN),
            submit(
                choices=[{"id": "rng", "gap": "Seeds.", "resolution": "Shared.", "reason": "A"}]
            ),
        ],
        Debugger=[
            submit(),
            edited("arms.py", old='","', new='"\\t"'),
            call("milestone"),
            submit(),
            edited("rules.py", old=SWAPPED[1], new=SWAPPED[0]),
            submit(),
        ],
        Research=[submit(verdict="update", objections=[OBJECTION]), submit(verdict="submit")],
    ) as cast:
        results = cast.implement(project, mode="deepplan")
        asked = len(cast.requests)
        assert cast.implement(project, mode=None) == results and len(cast.requests) == asked

    assert [task.status for task in results.tasks] == ["reproduced"] * 2 + ["blocked"] * 2
    assert round(results.tasks[1].value, 2) == 20.66
    assert results.tasks[2].reason_code == "data-unavailable"
    assert [each["status"] for each in state(project)["rounds"]] == ["failed"] + ["passed"] * 3
    told = cast.briefs["Subplanner"]
    assert "syntax: arms.py:9" in told[1] and "tool: write_file: rules.py is not a file" in told[1]
    assert "def load(name)" in told[2] and "batch: list of 4" in told[2]
    assert "Rates are fractions." in told[3]
    assert (
        "IndexError" in cast.briefs["Debugger"][0] and "write_file" not in cast.offered["Debugger"]
    )
    assert "Nothing has changed" in cast.replies["Debugger"][0]
    assert cast.replies["Debugger"][2].startswith("It passes.")
    assert "The bonus is doubled." in cast.briefs["Debugger"][1]
    assert not {"edit", "write_file", "run"} & set(cast.offered["Research"])

    manifest, guide = project.manifest(), project.guide()
    made = manifest["implementation"]
    assert (made["failed_rounds"], made["repairs"], made["research"]) == (1, 2, "agreed")
    assert guide.startswith("# Reimplementation, not the authors' code")
    page = Page(project.out / "report.html")
    assert page["header"].startswith("Reimplementation, not the authors' code")
    assert "Models in all" in page["cost"] and "and 2 repairs" in page["changes"]
    assert "### ties" in guide and "### rng" in guide and "nothing replaces it" in guide
    assert not any("--dry-run" in run["command"] for run in project.ledger("scored"))
    assert {*manifest["source"]["files"]} == {"README.md", "arms.py", "rules.py", "run.py"}
    assert rra.validate(project.artifact).findings == ()
    verified = shell(project.artifact / "verify.sh", cwd="/", DATA_ROOT=project.root / "data")
    assert verified.returncode == 0, verified.stderr


@pytest.mark.slow
def test_missing_data_waits_and_is_taken_when_it_comes(project):
    (empty := project.root / "empty").mkdir()
    with Implementers(Architect=small(), Planner=[submit(toml=routes())] * 2) as cast:
        results = cast.implement(project, data=empty)
        assert {task.reason_code for task in results.tasks} == {"data-unavailable"}
        assert "milestone-unmet" in codes(results) and not project.ledger("scored")
        assert (project.artifact / "src" / "run.py").is_file() and rra.validate(
            project.artifact
        ).valid
        cast.steps["Planner"] = [
            submit(toml=routes() + "\n" + routes("clinic")),
            submit(toml=routes()),
        ]
        results = cast.implement(project)
    assert "its data is missing, so it stays blocked" in cast.replies["Planner"][-1]
    assert [task.value is None for task in results.tasks] == [False, False, True, True]
    assert "milestone-unmet" not in codes(results) and len(cast.briefs["Coder"]) == 3
    assert rra.audit(project.out).tasks[0].verdict == "valid"
    again = rra.run(
        project.artifact, project.root / "again", data=project.root / "data", progress=QUIET
    )
    assert again.tasks[0].status == "reproduced"


@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        (('"--dry-run" in sys.argv', "True"), "dry-run"),
        (("load(sys.argv[1])", "[0.5, 0.4]"), "data-unread"),
    ],
)
@pytest.mark.slow
def test_a_dry_run_or_a_run_without_its_data_is_no_result(project, isolated, slip, reason):
    files = {"arms.py": ARMS, "rules.py": RULES, "run.py": RUN.replace(*slip).replace("100", "2")}
    dry = '[[experiment]]\nid = "close"\ncommand = "python run.py close 0 --dry-run"\n'
    with Implementers(
        Architect=small(),
        Subplanner=[submit(files=[*files])],
        Coder=[*(written(*each) for each in files.items()), submit()],
        Planner=[submit(toml=dry + routes()), submit(toml=routes())],
    ) as cast:
        results = cast.implement(project)
    assert "a dry run is never a result" in cast.replies["Planner"][0]
    assert [(task.value, task.reason_code) for task in results.tasks[:2]] == [(None, reason)] * 2


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        ("arms.py", 'return load("close")', "return [0.5, 0.4]", "read none of close.tsv"),
        ("arms.py", 'return load("close")', 'return load("close")[:0]', "gave nothing"),
        ("rules.py", "rule, rates, random.Random(0)", "rule, [0.5], random.Random(0)", "the batch"),
        ("rules.py", "return regret", "return regret * math.nan", "NaN"),
        ("run.py", '"DRY RUN"', '"Quick"', "must print the line DRY RUN"),
    ],
)
def test_a_milestone_is_judged_by_what_ran(project, isolated, path, old, new, said):
    files = {"arms.py": ARMS, "rules.py": RULES, "run.py": RUN}
    files[path] = files[path].replace(old, new)
    coder = [*(written(*each) for each in files.items()), submit()]
    with Implementers(Subplanner=[submit(files=[*files])], Coder=coder) as cast:
        [finding] = cast.implement(project).findings
    assert finding.code == "nothing-built" and said in finding.message
    assert state(project)["ended"] == "milestone-failed"
    assert not (project.artifact / "rra.json").exists() and not project.ledger("scored")


def test_each_bound_says_why_and_can_be_passed(project, isolated):
    stub = "def sample():\n    pass\n"
    repair = submit(repair={"path": "arms.py", "fault": "A stub."})
    with Implementers(
        Reader=[GIVE_UP, submit(**READING)],
        Subplanner=[submit(files=["arms.py"]), *[repair] * 3],
        Coder=[written("arms.py", stub), submit()],
    ) as cast:

        def ending(**options):
            [finding] = cast.implement(project, **options).findings
            return state(project)["ended"], finding.message

        assert ending() == ending() == ("gave-up", "The role reader did not finish: I cannot.")
        why, message = ending(retry=True, max_rounds=1)
        assert why == "round-limit" and "sample does nothing" in message
        assert ending()[0] == "stalled" and len(state(project)["rounds"]) == 3
        assert ending(retry=True, max_rounds=4)[0] == "round-limit"

        write(project.artifact / "src", {"arms.py": ARMS})
        cast.steps["Subplanner"] = [submit()]
        assert ending()[0] == "gave-up"
    assert state(project)["milestones"]["data"]["status"] == "passed"
    assert state(project)["by_hand"] == ["arms.py"]


@pytest.mark.slow
def test_an_objection_that_stands_is_an_error_in_the_guide(project):
    objecting = submit(verdict="update", objections=[OBJECTION])
    with Implementers(Architect=small(), Research=[objecting] * 5, Debugger=[submit()]) as cast:
        results = cast.implement(project, review_rounds=1)
    assert len(cast.briefs["Research"]) == 2
    assert (results.findings[0].code, results.findings[0].severity) == ("method-disputed", "error")
    assert "The bonus is doubled." in project.guide().partition("## What this is")[0]


def test_the_blueprints_gate(project, isolated):
    def changed(name, **keys):
        return BLUEPRINT | {name: [BLUEPRINT[name][0] | keys, *BLUEPRINT[name][1:]]}

    shadow = {"path": "random.py", "stage": "data", "purpose": "Draws."}
    refused = {
        "cannot stand in for a real dataset": changed("data", origin="generated", paths=[]),
        "would hide the module random": BLUEPRINT | {"files": [*BLUEPRINT["files"], shadow]},
        "no choice under their id: ties": BLUEPRINT | {"choices": []},
        "then only flags": changed("experiments", command="python run.py {seed}; echo 1"),
        "No dataset is named for these tasks: close-greedy": changed("data", tasks=[]),
    }
    with Implementers(Architect=[submit(**each) for each in refused.values()]) as cast:
        message = cast.implement(project).findings[0].message
    for said, reply in zip(refused, [*cast.replies["Architect"], message], strict=True):
        assert said in reply


def test_a_long_paper_is_read_in_segments_with_its_cited_work(project, isolated):
    filler = "".join(f"\n## {n} More\n\n{f'Part {n} goes on. ' * 2500}\n" for n in (3, 4))
    write(project.root, {"long.md": PAPER.read_text() + filler, "cited/arms.py": ARMS})
    write(project.root, {"cited/LICENSE": "MIT License\n\nPermission is hereby granted, free of"})
    later = READING | {"settings": [], "assumptions": [{"id": "more", "gap": "The rest."}]}
    false = READING | {"settings": [{"name": "a", "value": "1", "quote": "never said at all"}]}
    with Implementers(
        Reader=[submit(**false), submit(**READING), submit(**later)],
        Librarian=[submit(works=[{"key": "cited", "summary": "It reads tabs."}])],
        Architect=[GIVE_UP],
    ) as cast:
        options = {"references": [project.root / "cited"], "requirements": "No NumPy."}
        cast.implement(project, project.root / "long.md", **options)
        with pytest.raises(rra.RraError, match="other requirements"):
            cast.implement(project, project.root / "long.md", requirements="With NumPy.")
    first, second = cast.briefs["Reader"]
    assert "18.3 ± 1.6 | 14.9" in first and "Part 4" not in first
    assert "Part 4" in second and "Two bandit rules" in second and "Part 3" not in second
    assert "does not say" in cast.replies["Reader"][0]
    [brief] = cast.briefs["Architect"]
    for words in ("epsilon: 0.1", "- ties:", "- more:", "It reads tabs.", "No NumPy.", "a\t0.50"):
        assert words in brief
    assert {"read_reference", "view_figure"} <= set(cast.offered["Architect"])


def test_no_round_waits_for_a_summary(project, isolated):
    class Slow(Implementers):
        planned = threading.Event()

        def _next(self, request):
            if role_of(request.brief) == "Summariser":
                assert self.planned.wait(30)
                return call("submit", files={"arms.py": "Rates, as a list."})
            if role_of(request.brief) == "Subplanner" and self.briefs["Subplanner"]:
                self.planned.set()
            return super()._next(request)

    with Slow(Subplanner=[submit(files=["arms.py"])]) as cast:
        results = cast.implement(project)
        cast.implement(project, retry=True)
    assert "summariser" in {each.role for each in results.usage}
    assert ["Rates, as a list." in brief for brief in cast.briefs["Subplanner"][1:]] == [
        False,
        True,
    ]


@pytest.mark.slow
def test_killed_in_each_part_it_resumes_and_repeats_no_finished_turn(project):
    """The process dies while it waits for a reply, which for the Coder is after its write."""
    deaths = [("Architect", 1), ("Coder", 3), ("Research", 1), ("Planner", 1)]

    class Killing(Implementers):
        def _next(self, request):
            if deaths[:1] == [(role_of(request.brief), len(request.messages))]:
                deaths.pop(0)
                running.kill()
                running.wait()
                return GIVE_UP
            return super()._next(request)

    with Killing(Architect=small()) as cast:
        command = [sys.executable, "-m", "rra", "implement", PAPER, "-o", project.out, "--json"]
        for name, value in cast.options(project.root).items():
            command += [f"--{name.replace('_', '-')}", str(value)]
        ends = []
        for _ in range(len(deaths) + 1):
            with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
                printed, _ = running.communicate(timeout=240)
            ends.append(running.returncode)
    assert ends == [-signal.SIGKILL] * 4 + [1]  # the clinic's data is missing
    assert json.loads(printed)["tasks"][0]["value"] == 20.79
    assert [len(cast.briefs[role]) for role in ("Reader", "Subplanner", "Coder")] == [1, 3, 3]
    assert [each["status"] for each in state(project)["rounds"]] == ["passed"] * 3
    assert rra.validate(project.artifact).valid


def test_with_nobody_to_write_it_the_status_is_2(project):
    done = cli("implement", PAPER, "-o", project.out)
    assert done.returncode == 2 and "no model or agent" in done.stderr and not project.out.exists()
    with pytest.raises(rra.RraError, match="nobody for reader"):
        rra.implement(PAPER, project.out, model="coder=openai:a", base_url="http://127.0.0.1:9/v1")


@pytest.mark.slow
def test_an_agent_drives_it_in_each_sandbox(project, isolating):
    with Implementers(Architect=small()) as cast:  # only for its steps
        steps, data = cast.steps, cast.options(project.root)["data"]
    options = {"data": data, "mode": "fast", "lineage": 0, "sandbox": isolating}
    assert rra.implement(PAPER, project.out, agent="external", progress=QUIET, **options).stopped
    while (found := next_role(project.out, QUIET)).role:
        [(_, name, arguments)] = cast.step(role_of(found.brief)).parts
        assert not call_tool(project.out, name, arguments, QUIET).failed
    assert not any(steps.values()) and found.results.tasks[0].value == 20.79
    assert {run["sandbox"] for run in project.ledger("diagnostic")} == {isolating}
    assert rra.validate(project.artifact).valid


AGENT = """
    import json, os, pathlib, sys
    script = pathlib.Path(sys.argv[1])
    answers = json.loads(script.read_text())
    answer = (answers.get(os.environ["RRA_ROLE"]) or [None]).pop(0)
    script.write_text(json.dumps(answers))
    if answer:
        pathlib.Path("answer.json").write_text(json.dumps(answer | {"summary": "Done."}))
"""


@pytest.mark.slow
def test_an_agent_that_rra_starts_and_the_status_with_nothing_built(project):
    write(project.root, {"agent.py": AGENT, "answers.json": json.dumps({"reader": [READING]})})
    agent = f"{sys.executable} {project.root / 'agent.py'} {project.root / 'answers.json'}"
    done = cli("implement", PAPER, "-o", project.out, "--agent", agent, "--lineage", 0)
    assert done.returncode == 1 and "Nothing was built: The role architect" in done.stdout
    assert "Nothing was built No number was measured" in Page(project.out / "report.html")["body"]
    assert state(project)["reading"]["overview"] == READING["overview"]
    assert "rra implement" in cli("build", PAPER.parent / "code", "-o", project.out).stderr
