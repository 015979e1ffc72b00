"""Builds that each release has stored. Every later release must open them, whole.

An archive in stored/ is never made anew. format-1 is a build of examples/digits; each other one has
a build in `out`, beside its inputs. They lack only .work/, which a build can do without.
"""

import json
import platform
import re
import shutil
import tarfile

import pytest

import rra
from rra.base.layout import Layout
from rra.cli.external_agent import call_tool, next_role
from rra.pipeline.plan_store import is_revised
from rra.publish.export.main import export
from rra.publish.report.main import report
from rra.publish.watch.feed import Feed
from rra.publish.watch.subject import checked
from tests.support import ROOT
from tests.support.implementers import Implementers
from tests.support.reports import Page
from tests.support.studies import Project

VALUES = {"logistic-accuracy": 95.07, "neighbours-accuracy": 98.37}
QUIETLY = {"progress": rra.Progress()}


def unpacked(name, folder):
    with tarfile.open(ROOT / "tests/project/stored" / f"{name}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


@pytest.fixture(params=["format-1"])
def stored(request, tmp_path):
    return unpacked(request.param, tmp_path / "out")


def values(results):
    assert {task.status for task in results.tasks} == {"reproduced"}
    return {task.id: round(task.value, 2) for task in results.tasks}


def test_it_opens(stored, tmp_path):
    assert rra.validate(stored).findings == ()
    assert values(rra.score(stored, stored / "artifact")) == VALUES
    page = Page(report(stored, **QUIETLY))
    assert "2 tasks: 2 reproduced (1 exact, 1 interval)." in page["header"]
    assert len(page.cells) == 2 and "of other results" not in page["audit"]
    audit = rra.audit(stored, rerun=False, **QUIETLY)
    assert ([task.verdict for task in audit.tasks], audit.findings) == (["valid"] * 2, ())
    export(stored, "patch", tmp_path / "repairs.patch")
    assert "random_state=args.seed" in (tmp_path / "repairs.patch").read_text()
    assert "Building the environment" in json.dumps(Feed(checked(str(stored))).since("", 0))


@pytest.mark.slow
def test_it_runs(stored, tmp_path):
    name = "neighbours-accuracy"
    again = rra.run(stored / "artifact", tmp_path / "again", tasks=[name], jobs=2, **QUIETLY)
    assert values(again) == {name: VALUES[name]}


@pytest.mark.slow
def test_its_build_resumes_and_keeps_its_record(stored, tmp_path):
    code, before = tmp_path / "digits", (stored / "record" / "ledger.jsonl").read_bytes()
    shutil.copytree(stored / "record" / "raw", code)  # the example as it was
    assert values(rra.build(code, stored, jobs=2, **QUIETLY)) == VALUES
    assert (stored / "record" / "ledger.jsonl").read_bytes().startswith(before)
    assert rra.validate(stored).findings == ()


def implemented(project):
    with Implementers() as model:
        results = model.implement(project, paper=project.root / "paper.md")
    assert model.requests == []
    return results


KINDS = {
    "drafted": (Project.build, {"kelp-accuracy": 90.02}),
    "failed": (Project.build, {"accuracy": 90.64}),
    "implement": (implemented, {"close-greedy": 19.02, "close-ucb": 20.66}),
    "run": (lambda p: rra.run(p.root / "published", p.out, **QUIETLY), {"accuracy": 90.64}),
    "example": (Project.build, VALUES),
}
RESUMED = [pytest.param(k, marks=pytest.mark.slow) if k == "example" else k for k in KINDS]


def measured(results):
    return {task.id: round(task.value, 2) for task in results.tasks if task.value is not None}


def assert_whole(project, wanted):
    assert rra.validate(project.out).findings == ()
    audit = rra.audit(project.out, rerun=False, **QUIETLY)
    verdicts = {task.id: task.verdict for task in audit.tasks if task.id in wanted}
    assert (verdicts, audit.findings) == (dict.fromkeys(wanted, "valid"), ())
    archive = project.root / "artifact.zip"
    export(project.out, "zip", archive)
    shutil.unpack_archive(archive, project.root / "exported")
    assert rra.validate(project.root / "exported").findings == ()
    archive.unlink()
    shutil.rmtree(project.root / "exported")


@pytest.fixture
def same_python():
    if platform.python_version() != "3.11.7":
        pytest.skip("the stored runs were made on Python 3.11.7, and another rightly repeats them")


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_build_validates_audits_and_exports(project, kind):
    unpacked(f"format-1-{kind}", project.root)
    assert_whole(project, KINDS[kind][1])


@pytest.mark.parametrize("kind", RESUMED)
def test_each_kind_of_build_resumes_with_no_run_repeated(project, kind, same_python):
    unpacked(f"format-1-{kind}", project.root)
    (resume, wanted), before = KINDS[kind], project.ledger()
    assert measured(resume(project)) == wanted
    assert project.ledger() == before
    assert not (project.record / "replaced").exists()
    assert_whole(project, wanted)


def test_a_paused_build_goes_on_with_the_agents_open_turn(project, same_python):
    unpacked("format-1-paused", project.root)
    before, asked = project.ledger(), project.out / ".work" / "invocation.json"
    asked.write_text(json.dumps(json.loads(asked.read_text()) | {"code": str(project.code)}))
    assert next_role(project.out, rra.Progress()).role == "reproducer"
    assert project.ledger() == before
    while (step := next_role(project.out, rra.Progress())).role:
        answer = {"summary": "Fine."} | ({"findings": []} if step.role == "reviewer" else {})
        assert not call_tool(project.out, "submit", answer, rra.Progress()).failed
    wanted = {"accuracy": 90.64, "loss": 0.25}  # the second by the edit that was staged then
    assert measured(step.results) == wanted
    assert rra.validate(project.out).findings == ()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("artifact/rra.json", lambda out: rra.validate(out)),
        ("artifact/rra.json", lambda out: rra.run(out, out.with_name("again"), **QUIETLY)),
        ("record/results.json", lambda out: rra.score(out, out / "artifact")),
        ("record/results.json", report),
        ("record/ledger.jsonl", lambda out: rra.audit(out, rerun=False, **QUIETLY)),
        (".rra-build", lambda out: rra.audit(out, rerun=False, **QUIETLY)),
        ("audit/audit.json", lambda out: rra.audit(out, rerun=False, **QUIETLY)),
        ("audit/audit.json", lambda out: export(out, "latex", out.with_name("results.tex"))),
        (".rra-build", lambda out: rra.build(ROOT / "examples" / "digits", out, **QUIETLY)),
    ],
)
def test_a_newer_format_is_refused_by_name(stored, name, command):
    newer = re.sub(r'"format": ?1', '"format": 99', (stored / name).read_text(), count=1)
    (stored / name).write_text(newer)
    with pytest.raises(rra.RraError, match="has format 99; this rra reads format"):
        command(stored)
    assert (stored / name).read_text() == newer


def test_the_docs_name_what_is_stored(stored):
    text = (ROOT / "docs/reference/artifact.md").read_text()
    found = [*stored.iterdir(), *stored.glob("artifact/[!.]*"), *stored.glob("record/*")]
    assert [path.name for path in found if path.name not in text] == []


def test_a_damaged_revision_does_not_make_an_agents_plan_a_persons(stored):
    (stored / "record" / "plan-revised.json").write_text("{")
    with pytest.raises(rra.RraError, match=r"plan-revised\.json is damaged"):
        is_revised(Layout(stored))
