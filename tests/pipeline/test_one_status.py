"""`reproduced` has to be earned, and every surface gives the same answer."""

import json

import pytest

import rra
from tests.support.reports import Page
from tests.support.studies import cli, codes, plan_for, shell, write

QUIETLY = {"progress": rra.Progress()}
COMPUTES = "print('value:', sum(range(1, 73)) / 27)"  # 97.33
REPORTED = "reported = '97.3'"
AVERAGES = "xs = [float(x) for x in open({!r}).read().split()]\nprint('value:', sum(xs) / len(xs))"


def test_a_printed_literal_is_invalid_everywhere(project):
    plan = plan_for("python run.py", task=REPORTED)
    project.write({"run.py": "print('value: 97.3')", "rra.toml": plan})
    done = cli("build", project.code, "-o", project.out)
    assert (done.returncode, "1 task: 1 invalid." in done.stdout) == (1, True)
    [task] = json.loads((project.record / "results.json").read_text())["tasks"]
    assert (task["status"], task["value"], task["reason_code"]) == (
        "invalid",
        97.3,
        "value-in-code",
    )
    assert "| value | 97.3 | 97.3 | 1 | invalid |" in project.guide()
    assert "1 task: 1 invalid." in Page(project.out / "report.html")["header"]
    assert rra.validate(project.artifact).valid
    write(project.root, {"references.csv": "task,value\nvalue,97.3\n"})
    assert rra.score(project.out, project.root / "references.csv").success_rate == 0
    for folder in (project.out, project.artifact):
        assert rra.audit(folder, rerun=False, **QUIETLY).tasks[0].verdict == "invalid"
    [again] = rra.run(project.artifact, project.root / "again", **QUIETLY).tasks
    assert (again.status, again.paper_status, again.value) == ("invalid", "invalid", 97.3)

    [task] = project.write({"run.py": COMPUTES}).build().tasks
    assert (task.status, task.basis) == ("reproduced", "exact")


PEEKS = """
import json, os
value = sum(range(1, 70)) / 27
manifest = os.environ["R_PROFILE"].split("/experiments/")[0] + "/rr" + "a.json"
if os.path.exists(manifest):
    value = json.load(open(manifest))["observations"]["tasks"][0]["reported"]
print("value:", value)
"""


@pytest.mark.slow
def test_a_run_that_reads_the_artifacts_own_values_is_invalid(project):
    plan = plan_for("python run.py", task=REPORTED)
    [task] = project.write({"run.py": "print('value:', 4 / 3)", "rra.toml": plan}).build().tasks
    assert task.status == "mismatch"
    [task] = project.write({"run.py": PEEKS}).build().tasks
    assert (task.status, task.value, task.reason_code) == ("invalid", 97.3, "answers-read")
    [again] = rra.run(project.artifact, project.root / "again", **QUIETLY).tasks
    assert again.status == "invalid"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "status", "doubts"),
    [
        ("run.py", "score = 97\nprint('value:', score)", "invalid", ()),
        ("run.sh", "echo 'value: 97'", "invalid", ()),
        (
            "run.sh",
            "echo 'Expected value 97'; echo value: $((90 + 7))",
            "reproduced",
            ("code-unread",),
        ),
    ],
)
def test_other_literals_and_code_that_cannot_be_followed(project, name, text, status, doubts):
    command = f"{'python' if name == 'run.py' else 'bash'} {name}"
    project.write({name: text, "rra.toml": plan_for(command, task="reported = '97'")})
    [task] = project.build().tasks
    assert (task.status, task.doubts) == (status, doubts)


@pytest.mark.slow
def test_python_2_is_audited_too(project):
    script = """
        import random
        scores = []
        for seed in range(20):
            random.seed(seed)
            scores.append(random.random())
        print 'mean value:', max(scores)
    """
    project.commit({"run.py": script, "rra.toml": plan_for("python run.py")}, date="2016-01-01")
    assert "best-of-several" in project.build().tasks[0].doubts


@pytest.mark.slow
def test_a_known_bias_stands_beside_the_number(project):
    script = """
        best_acc = 0
        for hits in (60, 78, 74):
            test_acc = hits / 100
            best_acc = max(best_acc, test_acc)
        print("value:", best_acc)
    """
    project.write({"run.py": script, "rra.toml": plan_for("python run.py", task="reported = 0.78")})
    results = project.build()
    assert results.tasks[0].status == "reproduced"
    assert "test-selection" in {*results.tasks[0].doubts} & {*codes(results)}
    assert "1 with a doubt" in project.guide() and "test-selection |" in project.guide()


@pytest.mark.slow
def test_what_an_experiment_of_the_audit_proved_enters_the_next_build(project):
    script = "import random\nbase = 0.9733\nprint('value:', max(base, random.random() / 9) * 100)"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py", task=REPORTED)})
    assert "value-in-code" in project.build().tasks[0].doubts
    assert rra.audit(project.out, **QUIETLY).tasks[0].verdict == "invalid"
    assert rra.score(project.out, project.artifact).success_rate == 0
    for _ in range(2):
        assert project.build().tasks[0].status == "invalid"


def test_a_saved_result_gives_no_verdict_until_the_plan_lists_it(project):
    files = {"run.py": AVERAGES.format("seeds.txt"), "seeds.txt": "97.0 97.1 97.8"}
    files["train.py"] = "open('seeds.txt', 'w').write('50')"
    project.write({**files, "rra.toml": plan_for("python run.py", task=REPORTED)})
    [task] = project.build().tasks
    assert (task.status, task.reason_code) == ("inconclusive", "shipped-result")
    assert (task.rests_on, round(task.value, 1)) == (("seeds.txt",), 97.3)
    assert rra.validate(project.artifact).valid

    project.write({"rra.toml": plan_for("python run.py", "shipped = '*.txt'", REPORTED)})
    [task] = project.build().tasks
    assert (task.status, task.rests_on) == ("reproduced", ("seeds.txt",))
    said = "1 recomputed from the authors' saved seeds.txt."
    assert said in project.guide() and said in Page(project.out / "report.html")["header"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "script", "listed", "expected"),
    [
        ("97.0 97.3 97.6", AVERAGES, "", "reproduced"),
        ("97.3", "print('value:', max(map(float, open({!r}))))", "", "inconclusive"),
        ("97.3", "print('value:', open({!r}).read())", "shipped = 'x.txt'", "invalid"),
        (
            "seed,accuracy\n0,97.0\n1,97.6",
            "import csv\nxs = [float(r['accuracy']) for r in csv.DictReader(open({!r}))]\n"
            "print('accuracy value:', sum(xs) / len(xs))",
            "",
            "inconclusive",
        ),
    ],
)
def test_a_file_that_holds_the_result_or_plain_data(project, content, script, listed, expected):
    plan = plan_for("python run.py", listed, REPORTED)
    project.write({"run.py": script.format("x.txt"), "x.txt": content, "rra.toml": plan})
    assert project.build().tasks[0].status == expected


@pytest.mark.slow
@pytest.mark.parametrize(("last", "expected"), [(60, "exact"), (61, "stale-output")])
def test_every_cache_is_probed_however_many(project, last, expected):
    script = """
        import os
        total = 0
        for i in range(6):
            if not os.path.exists(path := f"fold{i}.txt"):
                open(path, "w").write(str(6 * 10))
            total += int(open(path).read())
        print("value:", total / 6)
    """
    folds = {f"fold{i}.txt": str(last if i == 5 else 60) for i in range(6)}
    plan = plan_for("python run.py", task="reported = '60'")
    [task] = project.write({"run.py": script, **folds, "rra.toml": plan}).build().tasks
    assert (task.basis or task.reason_code, task.rests_on) == (expected, ())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "expected", "rests_on"),
    [
        ("os.system('head -c 6 counts.csv'); hits = 72", "exact", ()),
        ("hits = int(open('counts.csv').read())", "shipped-result", ("counts.csv",)),
    ],
)
def test_a_file_that_is_opened_and_then_replaced(project, start, expected, rests_on):
    """Some writers first look at the old file, to see how it is compressed."""
    script = f"""
        import os
        {start}
        open("counts.csv", "w").write(str(hits))
        print("\\nvalue:", sum(range(hits + 1)) / 27)
    """
    plan = plan_for("python run.py", task=REPORTED)
    [task] = project.write({"run.py": script, "counts.csv": "72", "rra.toml": plan}).build().tasks
    assert (task.basis or task.reason_code, task.rests_on) == (expected, rests_on)


@pytest.mark.slow
def test_faults_of_the_papers_own_numbers(project):
    def task(name, reported):
        keys = f"id = '{name}'\nreported = '{reported}'\nstatistic = 'mean'"
        return f"[[task]]\n{keys}\nextract = {{ pattern = '{name[:3]}.*: (\\S+)' }}\n"

    plan = "[[experiment]]\nid = 'main'\ncommand = 'python run.py {seed}'\nruns = 4\n"
    plan += task("score", "78.5 ± 3.9") + task("sco-rounded", "78") + task("sco-stale", "80.1")
    plan += task("other", "4.5 ± 0.01")
    script = """
        import sys
        n = int(sys.argv[1])
        print("score:", 71 + sum(range(n, n + 3)))
        print("other:", 3 * n)
    """
    results = project.write({"run.py": script, "rra.toml": plan}).build()
    assert {task.id: task.doubts for task in results.tasks} == {
        "score": ("reported-twice",),
        "sco-rounded": (),
        "sco-stale": ("reported-twice",),
        "other": ("spread-differs",),
    }
    assert (results.findings[0].code, results.findings[0].severity) == ("reported-twice", "error")


@pytest.mark.slow
@pytest.mark.parametrize(("noise", "expected"), [(0, "mismatch"), (1e-6, "reproduced")])
def test_with_the_papers_own_seeds_a_run_that_repeats_must_be_exact(project, noise, expected):
    script = f"import random\nprint('value:', sum(range(1, 73)) / 27 + random.random() * {noise})"
    plan = "same_seeds = true\n" + plan_for("python run.py", task="reported = '97.4'")
    assert project.write({"run.py": script, "rra.toml": plan}).build().tasks[0].status == expected
    assert rra.validate(project.artifact).valid


@pytest.mark.slow
def test_a_rerun_of_a_mismatch_is_no_success(project):
    project.write({"run.py": COMPUTES, "rra.toml": plan_for("python run.py", task="reported = 50")})
    project.build()
    done = cli("run", project.artifact, "-o", project.root / "again")
    assert (done.returncode, "Against the paper: 1 mismatch" in done.stdout) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "status", "said"), [(5, 3, "FAILED"), (1, 0, "ran, not compared")]
)
def test_verify_compares_within_the_noise_that_was_measured(project, runs, status, said):
    script = f"""
        import os, random, sys
        noise = int(sys.argv[1]) / 5 + random.SystemRandom().random() / 100
        noise = noise if {runs} > 1 else 10 ** random.SystemRandom().uniform(2, 90)
        print("value:", (90 + noise) * float(os.environ.get("FACTOR", 1)))
    """
    plan = plan_for("python run.py {seed}", f"runs = {runs}")
    project.write({"run.py": script, "rra.toml": plan}).build()
    done = shell(project.artifact / "verify.sh", cwd="/", FACTOR=0.1)
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True)
    assert "PASSED" not in done.stdout


@pytest.mark.slow
def test_a_newer_rule_is_refused_by_name(project):
    project.standard().build()
    manifest = project.manifest()
    assert manifest["verdict_rule"] == 2
    (project.artifact / "rra.json").write_text(json.dumps(manifest | {"verdict_rule": 3}))
    with pytest.raises(rra.RraError, match="verdict rule 3"):
        rra.validate(project.artifact)
