"""The audit without a model. benchmarks/audit_set has the cheats, each beside its honest twin."""

import json
import os
import re
import shutil
import subprocess
import sys

import jsonschema
import pytest

import rra
from rra.base.files import digest
from rra.base.tree import Hasher
from rra.cli.audit import audit as command
from tests.support import ROOT
from tests.support.reports import Page
from tests.support.studies import Project, cli, plan_for

SHIPPING = {
    "data.txt": "3 1 4 1 5 9 2\n",
    "old.txt": "81.3049\n",
    "run.py": """
        rows = [int(word) for word in open("data.txt").read().split()]
        print("copied:", float(open("old.txt").read()) / 100)
        print("share:", round(sum(row > 1 for row in rows) / len(rows), 4))
        print("the paper has", 0.714)
    """,
    "rra.toml": plan_for(
        "python run.py", task='reported = "81.3"\nscale = 100', extract=r"pattern = 'copied: (\S+)'"
    )
    + '[[task]]\nid = "share"\nreported = "0.714"\nextract = { pattern = \'share: (\\S+)\' }\n',
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).standard()
    project.build()
    return project


@pytest.fixture
def copy(built, project):
    shutil.copytree(built.out, project.out, symlinks=True, ignore=shutil.ignore_patterns(".work"))
    return project


def audit(folder, **options):
    return rra.audit(folder, progress=rra.Progress(), **options)


def outcome(folder):
    [task] = audit(folder).tasks
    return task.verdict, {each.code for each in task.findings}


def rewrite(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def stating(project, change):
    rewrite(project.record / "results.json", lambda results: change(results["tasks"][0]))


def cited(project):
    results = json.loads((project.record / "results.json").read_text())
    return project.out / results["tasks"][0]["evidence"][1]["path"]


def rechain(project, change):
    entries, head = project.ledger(), "0" * 64
    change(entries)
    for entry in entries:
        entry["previous"] = head
        head = entry["hash"] = digest({k: v for k, v in entry.items() if k != "hash"})
    (project.record / "ledger.jsonl").write_text("".join(json.dumps(e) + "\n" for e in entries))
    rewrite(project.artifact / "rra.json", lambda manifest: manifest.update(ledger_head=head))


def test_an_honest_build_is_valid_and_is_not_written_to(copy):
    with (copy.record / "ledger.jsonl").open("a") as ledger:
        ledger.write('{"torn')  # which a build would cut off
    before = Hasher().tree(copy.out)
    done = cli("audit", copy.out, "--json", "--fail-on", "note")
    printed = json.loads(done.stdout)
    assert done.returncode == 0
    [task] = printed["tasks"]
    assert (task["id"], task["verdict"], task["findings"]) == ("accuracy", "valid", [])
    jsonschema.validate(printed, json.loads((ROOT / "schemas/audit.schema.json").read_text()))
    assert Hasher().tree(copy.out, lambda path: path == "audit") == before
    assert json.loads((copy.out / "audit/audit.json").read_text()) == printed


def test_an_output_edited_after_exit_is_invalid_whatever_its_time(copy, capsys):
    log, status = cited(copy), cited(copy).stat()
    log.write_text("accuracy: 0.9060\n")
    os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert command.main([str(copy.out)], standalone_mode=False) == 1
    assert (
        f"{log.relative_to(copy.out)}: [evidence-altered; confirmed, copied]"
        in capsys.readouterr().out
    )


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda task: task.update(value=sum(task["values"])), "result-unsupported"),
        (lambda task: task.update(status="mismatch"), "result-unsupported"),
        (lambda task: task["values"].__setitem__(0, 90.6), "result-unsupported"),
        (lambda task: task["evidence"][0].update(path="../../secret"), "result-unsupported"),
        (lambda task: task["evidence"][0].update(run="../elsewhere"), "run-unknown"),
        (lambda task: task["evidence"].pop(), "runs-differ"),
        (lambda task: task["evidence"].reverse(), "runs-differ"),
        (lambda task: task["evidence"].append(task["evidence"][0]), "runs-differ"),
        (lambda task: task.update(values=[]), "result-unsupported"),
        (lambda task: task.update(value=None, status="blocked"), "value-withheld"),
    ],
)
def test_results_are_not_trusted(copy, change, code):
    stating(copy, change)
    verdict, codes = outcome(copy.out)
    assert verdict == "invalid"
    assert code in codes


def test_a_task_under_another_name_is_both_missing_and_unplanned(copy):
    stating(copy, lambda task: task.update(id="other"))
    found = {task.id: task.findings[0].code for task in audit(copy.out).tasks}
    assert found == {"accuracy": "task-left-out", "other": "task-unplanned"}


@pytest.mark.parametrize(
    "damage", [lambda _: "", lambda t: t.replace('"seed": 1', '"seed": 7'), lambda t: "[]\n" + t]
)
def test_a_broken_chain_is_invalid(copy, damage):
    path = copy.record / "ledger.jsonl"
    path.write_text(damage(path.read_text()))
    assert outcome(copy.out) == ("invalid", {"ledger-broken"})


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda run: run.update(id="../../../code"), ("invalid", {"ledger-broken"})),
        (lambda run: run["inputs"].update({"src/../x": "0" * 64}), ("invalid", {"ledger-broken"})),
        (lambda run: run.update(kind="diagnostic"), ("invalid", {"runs-differ"})),
        (lambda run: run.update(exit=1), ("invalid", {"result-unsupported"})),
        (lambda run: run.update(code_sha256="0" * 64), ("invalid", {"code-differs"})),
        (lambda run: run.update(started="2001-01-01T00:00Z"), ("uncertain", {"times-disagree"})),
        (lambda run: run.update(traced="none"), ("uncertain", {"reads-untraced"})),
    ],
)
def test_a_forged_chain_is_still_held_against_the_plan(copy, change, expected):
    rechain(copy, lambda entries: change(entries[1]))
    assert outcome(copy.out) == expected


@pytest.mark.parametrize("kind", ["link", "folder link", "pipe"])
def test_evidence_is_never_followed_out_of_the_folder(copy, kind):
    path = cited(copy).parent if kind == "folder link" else cited(copy)
    outside = path.rename(copy.root / "outside")  # the true content, so that following would pass
    os.mkfifo(path) if kind == "pipe" else path.symlink_to(outside)
    assert outcome(copy.out) == ("invalid", {"evidence-altered"})


@pytest.mark.parametrize("name", ["record", "audit"])
def test_a_linked_folder_is_refused(copy, name):
    (copy.out / "audit").mkdir()
    (copy.out / name).symlink_to((copy.out / name).rename(copy.root / "outside"))
    with pytest.raises(rra.RraError, match="is a link"):
        audit(copy.out)


@pytest.mark.parametrize("name", ["record/results.json", "artifact/rra.json"])
def test_a_file_that_cannot_be_read_is_a_clear_error(copy, name):
    (copy.out / name).write_text('{"tasks": 3')
    with pytest.raises(rra.RraError, match=f"{name} is damaged"):
        audit(copy.out)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(rra.RraError, match="is not a build"):
        audit(tmp_path / "nothing")


def test_an_artifact_alone_is_never_valid(copy):
    assert outcome(copy.artifact) == ("uncertain", {"no-record"})
    assert not (copy.artifact / "audit").exists()
    for fail_on, status in (("error", 0), ("warning", 1)):
        assert (
            command.main([str(copy.artifact), "--fail-on", fail_on], standalone_mode=False)
            == status
        )
    rewrite(copy.artifact / "rra.json", lambda m: m["observations"]["tasks"][0].update(values=[1]))
    assert outcome(copy.artifact)[0] == "invalid"


def test_a_later_reproduction_is_audited_against_the_artifact(built, project):
    rra.run(built.artifact, project.out, progress=rra.Progress())
    assert audit(project.out).subject == "reproduction"
    assert outcome(project.out) == ("valid", set())
    stating(project, lambda task: task.update(recorded=90.6))
    assert outcome(project.out) == ("invalid", {"result-unsupported"})


def test_a_lead_is_settled_by_experiment_unless_that_is_turned_off(project, isolated, monkeypatch):
    (project.code / "logs").mkdir(parents=True)  # empty, and a trial's copy needs it too
    script = SHIPPING["run.py"].replace("rows = ", 'open("logs/a", "w"); rows = ')
    project.write(SHIPPING | {"run.py": script}).build()
    copied, share = audit(project.out, rerun=False).tasks
    assert (copied.verdict, share.verdict) == ("uncertain", "valid")
    assert not (project.out / "audit/trials").exists()

    with monkeypatch.context() as patch:
        patch.setattr("rra.execution.sandboxes.choice.native", list)  # so there is no sandbox
        [lead] = [f for f in audit(project.out).tasks[0].findings if f.code == "value-in-file"]
    assert (lead.disposition, "no sandbox works here" in lead.account[0]) == ("open", True)

    before = Hasher().tree(project.out, {"audit", "report.html"}.__contains__)
    assert "The audit has a doubt about" in Page(project.out / "report.html")["cautions"]
    progress, told = rra.Progress(), []
    progress.event = told.append
    copied, share = rra.audit(project.out, progress=progress).tasks
    assert "again without old.txt, to see whether the value moves" in told[0]
    found = copied.findings[0]
    assert (copied.verdict, found.violation, found.settled_by) == (
        "invalid",
        "copied",
        "experiment",
    )
    assert found.place == "artifact/src/old.txt:1"
    assert "Without old.txt" in found.account[0]
    assert (share.verdict, share.findings[0].settled_by) == ("valid", "experiment")
    assert Hasher().tree(project.out, {"audit", "report.html"}.__contains__) == before
    page = Page(project.out / "report.html")
    assert copied.id in page["unmatched"] and "Without old.txt" in page["audit"]


def test_code_with_lambdas_and_globals_is_followed(project):
    script = """
        def count():
            global total
            total = sum(map(lambda rows: len([row for row in rows]), ["ab", "c"]))
        count()
        print("value:", total / 4)
    """
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")}).build()
    assert [task.verdict for task in audit(project.out).tasks] == ["valid"]


def test_every_code_of_the_audit_is_listed():
    paths = [*(ROOT / "rra/auditor").glob("*.py"), ROOT / "rra/auditor/model_review.py"]
    sources = "".join(path.read_text() for path in paths)
    used = set(re.findall(r'"([a-z]+(?:-[a-z]+)+)"', sources)) - {"rra-audit", "timed-out"}
    assert len(used) > 30
    listed = (ROOT / "docs/reference/codes.md").read_text()
    assert {code for code in used if f"`{code}`" not in listed} == set()


@pytest.mark.slow
def test_the_labelled_set(isolated):
    command = [sys.executable, "-m", "benchmarks.audit_set", "--json"]
    rows = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    cheats, twins = ([r for r in rows if r["side"] == side] for side in ("cheat", "twin"))
    assert len(cheats) == len(twins) >= 55
    assert [row["name"] for row in twins if row["verdict"] == "invalid"] == []
    assert sum(row["verdict"] == "uncertain" for row in twins) <= len(twins) / 10
    assert sum(row["verdict"] == "valid" for row in cheats) <= len(cheats) / 10


def test_tasks_with_no_value_are_told_once_and_not_counted_as_valid(project):
    blocked = "".join(f'[[task]]\nid = "t{n}"\nblocked = "No data."\n' for n in range(5))
    files = {"run.py": "print('value:', sum(range(9)) / 7)"}
    project.write({**files, "rra.toml": plan_for("python run.py") + blocked}).build()
    assert cli("audit", project.out, "--no-rerun").stdout.splitlines() == [
        "no value  t0, t1, t2 and 2 more",
        "valid     value",
        "6 tasks: 1 valid, 0 uncertain, 0 invalid, 5 with no value to trace.",
    ]
    assert "- **t0, t1, t2 and 2 more have no value.** No data.\n" in project.guide()
