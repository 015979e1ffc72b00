"""`rra run`: a later reproduction, and what a reproducer adds to the artifact."""

import json
import shutil

import pytest

import rra
from rra.records.plan import Task
from rra.records.printed import parse_printed
from rra.verdict.judge import Judge
from tests.support.studies import PLAN, SCRIPT, VALUES, Project, cli, codes, plan_for

OTHER = plan_for("echo value: 3", task='experiment = "other"\nreported = 4').replace(
    "main", "other"
)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("published"))
    plan = PLAN.replace('id = "accuracy"', 'id = "accuracy"\nexperiment = "main"') + OTHER
    project.write({"train.py": SCRIPT, "rra.toml": plan}).build(jobs=2)
    return project.artifact


def run(artifact, output, **options):
    return rra.run(artifact, output, progress=rra.Progress(), jobs=2, **options)


def ledger(folder):
    return (folder / "record" / "ledger.jsonl").read_text().splitlines()


def test_the_status_is_against_the_artifact_and_the_paper_stands_beside(published, tmp_path):
    before = (published / "rra.json").read_bytes()
    done = cli("run", published, "-o", tmp_path / "again", "-j", 2)
    assert done.returncode == 1
    assert "Against the paper: 1 reproduced, 1 mismatch." in done.stdout
    assert "not-the-papers" in done.stdout
    first, second = json.loads((tmp_path / "again/record/results.json").read_text())["tasks"]
    assert (first["status"], first["basis"], tuple(first["values"])) == (
        "reproduced",
        "exact",
        VALUES,
    )
    assert (second["status"], second["recorded"], second["reported"]) == ("reproduced", 3, 4)
    assert (tmp_path / "again" / first["evidence"][0]["path"]).is_file()
    entries = ledger(tmp_path / "again")
    run(published, tmp_path / "again")
    assert ledger(tmp_path / "again") == entries
    assert before == (published / "rra.json").read_bytes()
    assert before == (tmp_path / "again/artifact/rra.json").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["zip", "git"])
def test_one_task_of_an_archive_or_a_repository(published, tmp_path, form):
    project = Project(tmp_path)
    shutil.copytree(published, project.code / "artifact")
    given = shutil.make_archive(tmp_path / "study", "zip", project.code)
    if form == "git":
        project.commit({})
        given = f"file://{project.code}"
    results = run(given, project.out, tasks=["val*"])
    assert [(task.id, task.value) for task in results.tasks] == [("value", 3)]
    assert [entry["experiment"] for entry in project.ledger("scored")] == ["other"]


@pytest.mark.slow
def test_changes_and_observations_improve_the_artifact_in_turn(published, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    run(published, first, tasks=["accuracy"])
    script = first / "artifact/src/train.py"
    script.write_text(script.read_text().replace("0.9 +", "0.8 +"))
    with pytest.raises(rra.RraError, match="needs to know why"):
        run(published, first, tasks=["accuracy"])
    results = run(published, first, tasks=["accuracy"], reason="Another offset.", by="A lab")
    [task] = results.tasks
    assert task.status == "mismatch" and "your change to train.py" in task.reason
    assert {"code-amended", "may-move-results"} <= codes(results)
    assert rra.validate(first).findings == ()

    later = run(first / "artifact", second, tasks=["accuracy"], contribute=True)
    assert "C1 of an earlier reproducer" in later.tasks[0].reason
    assert "may-move-results" in codes(later)
    with (second / "artifact/reproduction_guideline.md").open("a") as page:
        page.write("My remark.")
    assert len(run(first / "artifact", second, tasks=["value"]).tasks) == 2
    assert "My remark." in next(second.glob("record/replaced/*/*.md")).read_text()
    assert rra.validate(second).findings == ()
    manifest = json.loads((second / "artifact/rra.json").read_text())
    assert [each["changes"] for each in manifest["reproductions"]] == [["C1"], []]
    assert manifest["observations"]["tasks"][0]["values"] == list(VALUES)
    guide = (second / "artifact/reproduction_guideline.md").read_text()
    assert "by A lab, with C1, which the values above were measured without" in guide

    manifest["reproductions"][0]["observations"]["tasks"][0]["status"] = "reproduced"
    (second / "artifact/rra.json").write_text(json.dumps(manifest))
    assert "unsupported-value" in codes(rra.validate(second))


@pytest.mark.slow
def test_a_stale_value_does_not_become_one_by_running_it_again(project):
    script = """
        import os
        if not os.path.exists("cache.txt"):
            open("cache.txt", "w").write("1")
        print("value:", open("cache.txt").read())
    """
    files = {"run.py": script, "cache.txt": "7"}
    project.write(files | {"rra.toml": plan_for("python run.py", task="reported = 7")}).build()
    [task] = run(project.out, project.root / "again").tasks
    assert (task.value, task.reason_code) == (None, "stale-output")


@pytest.mark.slow
def test_the_environment_comes_from_the_lock_and_an_outage_is_a_reason(project, index):
    index.publish("tiny", "1.0", "2020-01-01", body="VALUE = 1")
    files = {"run.py": "import tiny\nprint('value:', tiny.VALUE)", "requirements.txt": "tiny"}
    project.write(files | {"rra.toml": plan_for("python run.py")}).build()
    index.publish("tiny", "2.0", "2020-02-01", body="VALUE = 2")
    assert run(project.artifact, project.root / "again").tasks[0].value == 1
    index.down = True
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RRA_CACHE_DIR", str(project.root / "cold"))
        [task] = run(project.artifact, project.root / "cut-off").tasks
    assert (task.status, task.reason_code) == ("blocked", "no-environment")


def test_bad_input_runs_nothing_and_leaves_nothing(published, tmp_path):
    broken = shutil.copytree(published, tmp_path / "broken")
    (broken / "src/train.py").write_text("print('accuracy: 0.906')")
    for given, options, said in [
        (broken, {}, "src/train.py"),
        (tmp_path / "absent", {}, "does not exist"),
        (published / "src", {}, "no rra.json"),
        (published, {"tasks": ["acuracy"]}, "did you mean 'accuracy'"),
    ]:
        with pytest.raises(rra.RraError, match=said):
            run(given, tmp_path / "out", **options)
        assert not (tmp_path / "out").exists()
    with pytest.raises(rra.RraError, match="made by rra build"):
        run(broken, published.parent)


@pytest.mark.parametrize(
    ("statistic", "values", "status", "basis"),
    [
        ("mean", [65.2, 64.3, 62.7, 61.8, 66.0], "reproduced", "exact"),
        ("mean", [67.0] * 4 + [67.2], "reproduced", "interval"),
        ("mean", [67.0] * 4 + [67.3], "mismatch", None),
        ("median", [64.9] * 4 + [1], "reproduced", "floor"),
        ("median", [65.0] * 4 + [1], "mismatch", None),
    ],
)
def test_new_runs_against_recorded_ones(statistic, values, status, basis):
    task, printed = Task(id="a", statistic=statistic, blocked="."), parse_printed("68")
    judge = Judge()
    observed = judge.against_paper(task, printed, [65.2, 64.3, 62.7, 61.8, 66.0])
    later = judge.against_paper(task, printed, values)
    result = judge.against_artifact(task, printed, later, observed)
    assert (result.status, result.basis) == (status, basis)
