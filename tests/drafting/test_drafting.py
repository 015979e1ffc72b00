"""Builds with no plan: from the paper, through a trial, to verdicts."""

import json
import re

import pytest

import rra
from rra.measure.budget import Budget
from rra.records.draft import Forecast
from rra.records.planfile import parse_plan
from tests.support import ROOT
from tests.support.studies import cli, codes, plan_for, write

TRAIN = """
    import argparse, random
    parser = argparse.ArgumentParser()
    parser.add_argument("--dataset", choices=["cora", "pubmed"], default="cora")
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=42)
    args = parser.parse_args()
    score = {"cora": 0.8, "pubmed": 0.7}[args.dataset] + args.lr
    print("val acc: 0.81")
    print(f"test acc: {score + random.Random(args.seed).random() / 1000:.4f}")
"""
PAPER = r"""
    \documentclass{article}\title{FooNet}\begin{document}
    \section{Experiments}
    We train with a learning rate of $10^{-2}$.
    \begin{table}\caption{Test accuracy (\%), the mean of two runs.}
    \begin{tabular}{lc}
    Method & Cora \\ \hline
    GCN & $70.0 \pm 0.3$ \\
    FooNet & $81.0 \pm 0.1$ \\
    \end{tabular}\end{table}
    \end{document}
"""
TABLE = "## Results\n\n| Method | Accuracy |\n|---|---|\n| Ours | 81.0 |\n"


def plan_of(project):
    return parse_plan((project.record / "plan.toml").read_text(), "plan")


def test_a_paper_and_its_code_give_an_artifact_that_follows_the_paper(project):
    write(project.root, {"paper.tex": PAPER})
    project.write({"train.py": TRAIN, "README.md": "`python train.py`"})
    results = project.build(paper=project.root / "paper.tex")

    [task], [experiment] = results.tasks, plan_of(project).experiment
    assert (task.status, task.reported, task.values) == ("reproduced", 81.0, (81.08, 81.01))
    assert "--lr 0.01" in experiment.command and "--seed {seed}" in experiment.command
    assert [(v.id, round(v.value)) for v in task.variants] == [("code-settings", 90)]
    [finding] = [f for f in results.findings if f.code == "contradiction"]
    assert (finding.path, finding.line, finding.severity) == ("train.py", 5, "warning")
    assert "learning rate" in finding.quote and finding.paper_place == "paper.tex:4"
    assert [a["follows"] for a in project.manifest()["ambiguities"] if a["follows"]] == ["paper"]
    kinds = [entry["kind"] for entry in project.ledger()]
    assert kinds.index("diagnostic") < kinds.index("plan") < kinds.index("scored")
    assert rra.validate(project.artifact).findings == ()
    assert "Rules chose the tasks" in project.guide()

    assert project.build().tasks == results.tasks  # the paper is remembered
    assert [entry["kind"] for entry in project.ledger()] == kinds


def test_a_changed_paper_is_read_again(project):
    write(project.root, {"paper.md": TABLE})
    project.write({"main.py": "print('accuracy: 0.81')"})
    assert project.build(paper=project.root / "paper.md", plan_only=True).tasks[0].reported == 81
    write(project.root, {"paper.md": TABLE.replace("81.0", "85.0")})
    assert project.build(plan_only=True).tasks[0].reported == 85


def test_a_script_that_prints_a_shipped_result_is_not_the_experiment(project):
    prints = "import json\nprint('accuracy:', json.load(open('results/paper.json'))['acc'])"
    readme = f"For the paper's table: `python make_table.py`\n\n{TABLE}"
    project.write({"make_table.py": prints, "results/paper.json": '{"acc": 0.81}'})
    [task] = project.write({"README.md": readme}).build().tasks
    assert task.status == "blocked" and "results/paper.json" in task.reason


@pytest.mark.slow
def test_the_example_builds_from_its_paper_alone(project):
    example = ROOT / "examples" / "digits"
    results = project.build(example, draft=True, jobs=2)
    assert [(t.reported, t.status) for t in results.tasks] == [
        (95.2, "reproduced"),
        (98.4, "reproduced"),
    ]


def test_an_unsure_link_is_blocked_with_lines_that_can_be_pasted(project):
    script = "for n, a in enumerate([0.81, 0.75]):\n    print(f'epoch {n} test acc {a}')\n"
    project.write({"main.py": script, "README.md": TABLE})
    done = cli("build", project.code, "-o", project.out, "--plan-only")
    assert done.returncode == 0 and "0 linked, 1 left open" in done.stdout
    assert [entry["kind"] for entry in project.ledger()] == ["diagnostic"]

    path = project.record / "plan.toml"
    text = path.read_text()
    assert "0.75" not in text + done.stdout  # nobody is to choose by the value
    lines = "\n".join(re.findall(r"(?m)^#   (.*)", text))
    assert 'pick = "last"' in lines and all(line in done.stdout for line in lines.split("\n"))
    path.write_text(re.sub(r"(?m)^blocked = .*", lambda _: lines, text))
    results = project.build()
    assert (results.tasks[0].status, results.tasks[0].value) == ("mismatch", 75)
    assert "plan-amended" not in codes(results)


def test_with_no_paper_the_labelled_numbers_are_measured_in_one_run(project):
    script = "print('epoch 1 loss 0.9\\nepoch 2 loss 0.8\\ntest acc: 0.5 f1: 0.25 time: 1.5s')"
    results = project.write({"main.py": script}).build()
    assert [(t.id, t.status, t.value) for t in results.tasks] == [
        ("test-acc", "measured", 0.5),
        ("test-f1", "measured", 0.25),
    ]
    assert [e["kind"] for e in project.ledger() if "exit" in e] == ["scored", "verify"]
    assert codes(results) == set()


@pytest.mark.slow
def test_a_task_is_linked_once_its_trial_runs(project):
    script = "import os\nprint('accuracy:', os.environ['SCORE'])\n"
    [task] = project.write({"main.py": script, "README.md": TABLE}).build().tasks
    assert (task.status, task.reason_code) == ("blocked", "run-failed") and "SCORE" in task.reason

    project.write({"main.py": "print('accuracy:', 81 / 100)"})
    assert project.build().tasks[0].value == 81


@pytest.mark.slow
def test_a_new_choice_does_not_overwrite_an_edited_plan_and_is_disclosed(project):
    write(project.root, {"paper.tex": PAPER})
    project.write({"train.py": TRAIN}).build(paper=project.root / "paper.tex")
    results = project.build(rows="all")
    assert [task.status for task in results.tasks] == ["blocked", "reproduced"]
    assert "plan-amended" in codes(results)

    path = project.record / "plan.toml"
    path.write_text(edited := path.read_text() + "# mine\n")
    with pytest.raises(rra.RraError, match="has your edits"):
        project.build(rows="FooNet")
    assert path.read_text() == edited


@pytest.mark.slow
def test_a_persons_plan_follows_the_paper_only_where_it_is_silent(project):
    write(project.root, {"paper.tex": PAPER})
    pattern = r"pattern = 'test acc: (\S+)'"
    plan = plan_for("python train.py", task='reported = "81.7"\nscale = 100', extract=pattern)
    project.write({"train.py": TRAIN, "rra.toml": plan})
    results = project.build(paper=project.root / "paper.tex")
    assert (round(results.tasks[0].value), round(results.tasks[0].variants[0].value)) == (81, 90)
    assert codes(results) >= {"contradiction", "value-not-in-paper"}
    assert (project.record / "plan.toml").read_text() == plan
    entries = len(project.ledger())
    project.build()
    assert len(project.ledger()) == entries

    project.write({"rra.toml": plan.replace("train.py", "train.py --lr 0.2")})
    results = project.build()
    assert (round(results.tasks[0].value), results.tasks[0].variants) == (100, ())
    assert "contradiction" in codes(results)


@pytest.mark.slow
def test_scoring_starts_from_the_training_that_the_readme_puts_before_it(project):
    files = {
        "train.py": "open('model.txt', 'w').write('0.81')",
        "evaluate.py": "print('test accuracy', open('model.txt').read())",
        "model.txt": "0.5",
        "README.md": f"```\npython train.py\npython evaluate.py\n```\n{TABLE}",
    }
    assert project.write(files).build().tasks[0].value == 81
    assert [each.needs for each in plan_of(project).experiment] == [(), ("train",)]


SLOW = """
    import argparse, time
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=100000)
    time.sleep(parser.parse_args().epochs / 2)
    print("test accuracy: 0.81")
"""


@pytest.mark.slow
def test_a_budget_that_cannot_be_met_runs_no_smaller_protocol(project):
    project.write({"train.py": SLOW, "README.md": TABLE})
    done = cli("build", project.code, "-o", project.out, "--budget", "5s", "--json")
    [task] = json.loads(done.stdout)["tasks"]
    assert (task["status"], task["reason_code"]) == ("resource-limit", "over-budget")
    assert task["value"] is None and done.returncode == 1
    assert plan_of(project).experiment[0].command == "python train.py"


@pytest.mark.slow
def test_a_drafted_run_that_the_budget_ended_is_not_called_unbegun(project):
    project.write({"train.py": "import time\ntime.sleep(2)\nprint('test accuracy: 0.81')"})
    [experiment] = project.build(budget="1s").experiments
    assert experiment.reason_code == "over-budget" and "not begun" not in experiment.reason
    assert project.build(budget="5m").tasks[0].value == 0.81


@pytest.mark.slow
def test_a_run_ends_with_the_budget_and_a_larger_one_resumes(project):
    project.write({"rra.toml": plan_for("sleep 2; echo value: {seed}", "runs = 2")})
    [task] = project.build(budget="1s").tasks
    assert (task.status, task.reason_code, task.value) == ("resource-limit", "over-budget", None)
    assert project.build(budget="5m").tasks[0].values == (0, 1)


def test_a_trial_that_timed_out_is_not_repeated_where_no_task_waits_for_it(project):
    readme = f"`python train.py`\n\n{TABLE}"
    project.write({"train.py": "import time\ntime.sleep(60)", "README.md": readme})
    results = project.build(timeout="1s")
    assert results.tasks[0].reason.startswith("No known command")
    assert results.experiments[0].reason_code == "timed-out"
    assert (len(project.ledger("diagnostic")), project.ledger("scored")) == (1, [])


def test_a_link_that_a_person_made_is_not_credited_to_rules(project):
    script = "print('score:', 3 * 27)  # the accuracy"
    project.write({"main.py": script, "README.md": TABLE}).build(plan_only=True)
    path = project.record / "plan.toml"
    link = "extract = { pattern = 'score: (.+)' }"
    path.write_text(re.sub("(?m)^blocked = .*", link, path.read_text()))
    assert project.build().tasks[0].value == 81
    said = "Rules drafted 1 task, and the plan was then edited: 1 added or changed, 0 removed."
    assert said in project.guide() and "Rules chose the tasks" not in project.guide()


def test_a_draft_with_no_task_says_why_and_how_to_add_one(project):
    project.write({"README.md": TABLE}).build(command="echo done", plan_only=True)
    said = (project.record / "plan.toml").read_text().replace("\n# ", " ")
    assert "No paper was read" in said and "add a [[task]]" in said


def test_a_smoke_run_is_no_forecast(project):
    project.write({"rra.toml": plan_for("echo value: 1", 'smoke = "true"')})
    done = cli("build", project.code, "-o", project.out)
    assert done.returncode == 0 and "(smoke)" in done.stderr and "Forecast" not in done.stderr
    assert not re.search(r"\d", Forecast(least=1.7).describe(5))


def test_runs_that_cannot_all_fit_are_refused():
    assert Budget(400).refusal(100, 6, 1).code == "over-budget"
    assert Budget(400).refusal(100, 6, 2) is None


@pytest.mark.slow
def test_a_mismatch_names_the_papers_commit_and_how_to_try_it(project):
    project.commit({"main.py": "print('accuracy: 0.1')", "README.md": "181.0 or 81.05"})
    then = project.commit({"main.py": "print('accuracy: 0.81')", "README.md": TABLE})
    project.commit({"main.py": "print('accuracy: 0.7')", "README.md": f"# Foo\n{TABLE}"})
    done = cli("build", project.code, "-o", project.out)
    [option] = re.findall(rf"(?m)^Next: .* (--variant \S+={then[:7]})$", done.stdout)

    cli("build", project.code, "-o", project.out, *option.split())
    results = project.build()  # the attempt stays, without the option
    [task] = results.tasks
    assert (task.status, task.value) == ("mismatch", 70)
    assert [(variant.value, variant.post_hoc) for variant in task.variants] == [(81, True)]
    assert "paper-commit" not in codes(results)


@pytest.mark.slow
def test_a_commit_that_lacks_the_script_is_named_and_not_offered(project):
    project.commit({"old.py": "print('accuracy:', 9 * 0.09)", "README.md": "We reach 0.81."})
    plan = plan_for("python new.py", task="reported = '0.81'")
    project.commit({"new.py": "print('value:', 7 / 10)", "rra.toml": plan})
    [finding] = [each for each in project.build().findings if each.code == "paper-commit"]
    assert finding.message.endswith("had no new.py then.") and not finding.option


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"paper": "absent.pdf"}, "absent.pdf"),
        ({"tables": [3]}, "no table 3"),
        ({"budget": "soon"}, "--budget"),
        ({"plan": "rra.toml", "rows": "Ours"}, "--plan gives one"),
    ],
)
def test_bad_input_leaves_nothing_behind(project, options, said):
    project.write({"main.py": "print('accuracy: 0.8')", "README.md": TABLE})
    with pytest.raises(rra.RraError, match=said):
        project.build(**options)
    assert not project.out.exists()
