"""`rra bench`: what each trial is handed, and how the trials are summed up."""

import json
import re
import shutil

import pytest

import rra
from rra.bench.main import bench as run_bench
from rra.bench.trials import Trials
from rra.cli.external_agent import call_tool, next_role
from rra.execution.options import ExecutionOptions
from rra.pipeline.context import Options
from rra.pipeline.invocation import Agents
from rra.records.usage import RoleUsage, note_usage
from tests.support import ROOT
from tests.support.model_server import call, status
from tests.support.reports import Page
from tests.support.scripted_roles import ENTRY, Cast, submit
from tests.support.studies import PLAN, SCRIPT, Project, cli, plan_for, write

pytestmark = pytest.mark.slow

MEND = '[[file]]\npath = "run.py"\nfind = "/ 0"\nreplace = "/ 8"\nreason = "A slip."\n'
ROTTEN = {
    "run.py": "print(7 / 0)\n",
    "README.md": "`python run.py`\n",
    "rra.toml": plan_for("python run.py", task="reported = 0.88", extract=r"pattern = '(\S+)'")
    + MEND,
}
ROUTE = plan_for("python run.py", task='experiment = "main"', extract=r"pattern = '(\S+)'")


def bench(suite, output, **options):
    return run_bench(suite, output, progress=rra.Progress(), jobs=2, **options)


def rates(result):
    return {each.name: each.scores.success_rate for each in result.conditions}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """One paper that rules cannot repair, with its artifact and its references."""
    project = Project(tmp_path_factory.mktemp("suite")).write(ROTTEN)
    project.build()
    entry = 'id = "a"\ncode = "code"\nartifact = "out"\nreferences = "references.csv"'
    files = {"suite.toml": f"[[paper]]\n{entry}", "references.csv": "task,value\nvalue,0.875\n"}
    write(project.root, files)
    return project.root / "suite.toml"


def test_each_ablation_takes_away_one_component_and_a_rerun_repeats_nothing(suite, tmp_path):
    result = bench(suite, tmp_path / "out", conditions=["all"])
    failing = {name for name, rate in rates(result).items() if not rate}
    assert failing == {"raw", "no-code", "no-launchers"}
    assert [each.recoveries for each in result.conditions[:2]] == [(), ("a/value",)]
    assert bench(suite, tmp_path / "out", conditions=["all"]) == result
    assert json.loads((tmp_path / "out/bench.json").read_text())["player"] == "rules"
    page = Page(tmp_path / "out/report.html")
    assert "raw 0% 0 of 1 task" in page["header"] and "1 gained, 0 lost" in page["header"]
    assert re.search("value 0.88 .* ∅ blocked .* ✓ reproduced, exact 0.875", page["paper-1"])


@pytest.mark.usefixtures("isolated")
def test_a_fresh_model_gets_no_answer_and_its_cost_is_counted(suite, tmp_path):
    write(tmp_path, {"prices.toml": '["anthropic:any"]\ninput = 1\noutput = 1\n'})
    planner = [call("list_files"), submit(toml=ROUTE), call("read_guide"), submit(toml=ROUTE)]
    repair = [status(401), call("edit", path="run.py", old="/ 0", new="/ 4", **ENTRY), submit()]
    with Cast(Planner=planner, Reproducer=repair) as cast:
        options = {
            "model": "anthropic:any",
            "base_url": cast.url,
            "prices": tmp_path / "prices.toml",
        }
        options["conditions"] = ["raw", "refined", "no-launchers"]
        with pytest.raises(rra.RraError, match="401"):
            bench(suite, tmp_path / "out", **options)
        result = bench(suite, tmp_path / "out", **options)
    assert rates(result) == {"raw": 0, "refined": 1, "no-launchers": 1}
    assert result.trials[0].values == {"value": 1.75}
    raw, refined, _ = result.conditions
    assert raw.tokens > 0 and raw.cost == pytest.approx(raw.tokens / 1e6) and refined.tokens == 0
    assert {*cast.briefs} == {"Planner", "Reproducer"}
    listing, guide = cast.replies["Planner"]
    assert "rra.toml" not in listing and "Reproduction guide" in guide
    assert "0.875" not in json.dumps([each.body for each in cast.requests])
    with pytest.raises(rra.RraError, match="were made by anthropic:any"):
        bench(suite, tmp_path / "out")


def test_an_outside_agent_plays_each_paused_trial(suite, tmp_path):
    options, quiet = {"agent": "external", "conditions": ["no-launchers"]}, rra.Progress()
    paused = bench(suite, tmp_path / "out", **options)
    assert (paused.stopped, paused.conditions) == ("waiting-for-agent", ())
    folder = tmp_path / "out" / paused.trials[0].folder
    assert next_role(folder, quiet).role == "planner"
    assert not call_tool(folder, "submit", {"summary": "One line.", "toml": ROUTE}, quiet).failed
    [ended] = bench(suite, tmp_path / "out", **options).conditions
    assert (ended.scores.success_rate, ended.cost, ended.seconds) == (1, None, None)


@pytest.mark.parametrize("seeds", ["runs = 2", "seeds = [1, 3]"])
def test_references_are_whole_protocols_with_fresh_seeds(project, seeds):
    project.write({"train.py": SCRIPT, "rra.toml": PLAN.replace("    runs = 3", seeds)})
    entries = '[[paper]]\nid = "a"\ncode = "code"\n[[paper]]\nid = "b"\ncode = "empty"'
    write(project.root, {"suite.toml": entries, "empty/notes.txt": "Nothing to run."})
    result = bench(project.root / "suite.toml", project.out, conditions="refined", observations=2)
    first, second = result.conditions[0].scores.tasks
    assert (first.status, first.n, second.status) == ("reproduced", 2, "blocked")
    assert rates(result) == {"refined": 0.5}
    ledger = (project.out / "papers/a/references/record/ledger.jsonl").read_text().splitlines()
    used = sorted(entry["seed"] for entry in map(json.loads, ledger) if "seed" in entry)
    assert used == ([2, 3, 4, 5] if "runs" in seeds else [0, 2, 4, 5])
    scored = rra.score(project.out / "papers/a/refined", project.out / "references.csv")
    assert scored.tasks[0].interval == first.interval
    project.write({"train.py": "print('accuracy: 0.2')"})
    with pytest.raises(rra.RraError, match="inputs of a have changed"):
        bench(project.root / "suite.toml", project.out, retry=True)


@pytest.mark.usefixtures("isolated")
def test_core_bench_tasks_end_in_their_reports(tmp_path):
    runs = [
        {"Report the error.": error, "Which model is best?": "Forest"} for error in (0.24, 0.26)
    ]
    tasks = [
        {"capsule_id": name, "task_prompt": "Run run.py.", "results": runs}
        for name in ("capsule-1", "capsule-2")
    ]
    write(tmp_path, {"tasks.json": json.dumps(tasks)})
    files = {"code/run.py": "print('best: forest'); print('error', 1 / 4)", "results/log": "0.24"}
    write(tmp_path / "capsules/capsule-1", files)
    route = plan_for(
        "python code/run.py", task='experiment = "main"', extract=r"pattern = 'r (\S+)'"
    )

    class Answering(Cast):
        def _next(self, request):
            if "role: Reporter" in request.brief and not self.briefs["Reporter"]:
                run = request.brief.partition("`read_output`:\n\n- ")[2].partition(":")[0]
                cited = (
                    {"question": 1, "answer": a, "run": run, "lines": [1]}
                    for a in ("tree", "forest")
                )
                self.steps["Reporter"] = [submit(answers=[each]) for each in cited]
            return super()._next(request)

    with Answering(Planner=[submit(toml=route.replace('"value"', '"q1"'))]) as cast:
        options = {"model": "openai:any", "base_url": cast.url, "capsules": tmp_path / "capsules"}
        result = bench(tmp_path / "tasks.json", tmp_path / "out", **options)
    report = json.loads((tmp_path / "out/reports/capsule-1/report.json").read_text())
    assert report == {"Report the error.": 0.25, "Which model is best?": "forest"}
    assert [paper.passed for paper in result.conditions[0].scores.papers] == [True, False]
    assert "do not have 'tree'" in cast.replies["Reporter"][0]
    assert (
        "Run run.py." in cast.briefs["Planner"][0]
        and "results/log" not in cast.briefs["Planner"][0]
    )


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ('[[paper]]\nid = "a"\ncode = "."\nartefact = "x"', {}, "did you mean 'artifact'"),
        ('[[paper]]\nid = "a"\ncode = "absent"', {}, "there is nothing at"),
        ('[[paper]]\nid = "a"\ncode = "."\n' * 2, {}, "used twice"),
        ('[[paper]]\nid = "a"\ncode = "."', {"only": ["b"]}, "has no 'b'"),
        ('[[paper]]\nid = "a"\ncode = "."', {"conditions": ["refind"]}, "did you mean 'refined'"),
        ("", {}, "paper"),
    ],
)
def test_a_bad_suite_is_refused_before_any_trial(tmp_path, text, options, said):
    write(tmp_path, {"suite.toml": text})
    with pytest.raises(rra.RraError, match=said):
        bench(tmp_path / "suite.toml", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_shipped_suite(tmp_path):
    # Outside git the code has no date, so it needs no other Python.
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    options = ("-j", 2, "--only", "bandits", "--observations", 2)
    done = cli("bench", examples / "suite.toml", "-o", tmp_path / "out", *options)
    assert done.returncode == 0 and "2/2 (100%)" in done.stdout, done.stderr
    raw, refined = json.loads((tmp_path / "out/bench.json").read_text())["conditions"]
    assert (raw["scores"]["success_rate"], refined["scores"]["success_rate"]) == (0, 1)
    assert refined["recoveries"] == ["bandits/ucb-close", "bandits/greedy-close"]


def test_a_request_with_no_price_does_not_make_the_others_free(tmp_path):
    for name, cost in (("raw", None), ("refined", 3.0), ("no-code", 5.0)):
        turn = tmp_path / "papers/a" / name / "record/transcripts/001"
        note_usage(turn, RoleUsage(role="planner", model="openai:m", requests=1, cost=cost))
    trials = Trials(
        tmp_path, ExecutionOptions(), Agents(max_cost=10), Options(), None, rra.Progress()
    )
    assert trials._within_cost(trials.folder("a", "no-code")).max_cost == 7
