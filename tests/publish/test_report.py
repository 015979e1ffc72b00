"""What report.html says, read from the file. test_report_browser.py looks at it."""

import json
import re
import shutil

import pytest

import rra
from rra.artifact.documents import documents
from rra.artifact.redact import withheld
from rra.base.files import sha256_bytes, to_json
from rra.cli.terminal import captured, print_results
from rra.publish.report.main import report
from rra.records.manifest import Manifest
from tests.support.reports import HOSTILE, Page, fruit
from tests.support.studies import Project, cli, plan_for, shell


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return fruit(tmp_path_factory.mktemp("fruit"))


@pytest.fixture(scope="module")
def page(built):
    return Page(built.out / "report.html")


@pytest.fixture
def copy(built, tmp_path):
    shutil.copytree(built.out, tmp_path / "out", ignore=shutil.ignore_patterns(".work"))
    return Project(tmp_path)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_first_screen_says_what_matched_what_did_not_and_what_was_not_tried(page):
    assert "4 tasks: 1 reproduced (1 exact), 1 mismatch, 1 blocked, 1 measured." in page["header"]
    assert "apples 90.64 ± 0.45 paper 90.6" in page["matched"]
    assert "✓ reproduced, exact" in page["matched"]
    assert "pears 70.64 ± 0.45 paper 81.0 variant shifted: 75.64, not scored" in page["unmatched"]
    assert "plums Run 0 failed with exit status 3" in page["no_value"]
    assert "6 other numbers in the same table" in page["untried"]
    assert "1 conflict between paper and code" in page["header"]


def test_what_failed_comes_first_with_the_terminals_advice_and_each_word_is_explained(built, page):
    header = page["header"]
    assert header.index("Not matched") < header.index("No value") < header.index("Matched 1")
    results = rra.Results.model_validate_json((built.record / "results.json").read_bytes())
    terminal = captured(lambda: print_results(results, built.out))
    for name, anchor, group in (("pears", "task-2", "unmatched"), ("plums", "task-3", "no_value")):
        step = re.search(f"What to do about {name}: (.+)", terminal)[1]
        assert step in page[anchor] and step in page[group]
    assert "What to do" not in page["task-1"]
    assert "exact equal at the precision" in page["words"] and "floor" not in page["words"]


def test_the_command_on_the_first_screen_gives_the_number(copy):
    text = (copy.out / "report.html").read_text()
    (copy.root / "again.sh").write_text(re.search("<pre><code>(.*?)</code>", text, re.DOTALL)[1])
    done = shell(copy.root / "again.sh", cwd=copy.artifact)
    assert done.returncode == 0, done.stderr
    assert (copy.root / "again.sh").read_text() == "bash reproduce.sh apples"
    assert re.search(r"apples .*90\.64", done.stdout)


def test_only_the_tasks_own_cells_are_marked_and_in_words(page):
    assert {link: " ".join(text.split()) for link, text in page.cells.items()} == {
        "#task-1": "90.6 ✓ exact 90.64",
        "#task-2": "81.0 ✗ mismatch 70.64",
        "#task-3": "77.7 ∅ blocked",
    }
    assert "Baseline 90.6 61.0 55.5 Ours 90.6 ✓ exact" in page["tables"]


def test_a_number_leads_to_its_line_run_and_command(built, page):
    [run] = [r for r in built.ledger("scored") if (r["experiment"], r["index"]) == ("main", 1)]
    line = f"{HOSTILE} apples accuracy: 0.9013$ python train.py --seed 1"
    assert f"90.13 seed 1{line} record/runs/{run['id']}/stdout.log, line 1" in page["task-1"]
    anchors = {attributes["id"] for _, attributes in page.tags if "id" in attributes}
    links = {attributes["href"] for tag, attributes in page.tags if tag == "a"}
    assert links <= {f"#{anchor}" for anchor in anchors}


def test_changes_conflicts_figures_audit_and_cost(page):
    assert f"C1 Because {HOSTILE}" in page["changes"] and f"+{HOSTILE}" in page["changes"]
    assert "We train with a learning rate of 0.01" in page["conflicts"]
    assert "7 learning_rate = 0.5" in page["conflicts"]
    kinds = [each["src"].partition(";")[0] for tag, each in page.tags if tag == "img"]
    assert kinds == ["data:image/png", "data:image/svg+xml"]
    assert "broken.png: it is damaged" in page["figures"]
    assert "✓ 3 valid" in page["audit"]
    assert "4 scored" in page["cost"] and "Models None was used." in page["cost"]


def test_the_page_holds_no_path_of_the_machine_and_is_the_same_anywhere(built, copy):
    first = (built.out / "report.html").read_text()
    assert str(built.root) not in first
    assert report(copy.out).read_text().split("\n", 2)[2] == first.split("\n", 2)[2]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("record/runs/main-run0-scored-*/stdout.log", "0.9084", "0.9085"),
        ("record/results.json", '"value": 90.64', '"value": 90.60'),
        ("record/results.json", "apples accuracy: 0.9084", "apples test accuracy: 0.9084"),
        ("artifact/src/train.py", "0.9 -", "0.90 -"),
    ],
)
def test_an_altered_folder_shows_no_match(copy, name, old, new):
    edit(next(copy.out.glob(name)), old, new)
    page = Page(report(copy.out))
    assert page["matched"] == "Matched 0" and "apples" in page["unmatched"]
    assert " ".join(page.cells["#task-1"].split()) == "90.6 ! invalid"
    assert "reproduced" not in page["header"] and "Do not quote this value" in page["unmatched"]
    assert re.match("Read with care. (This artifact is not as|The audit finds)", page["cautions"])


def test_an_edit_after_an_audit_still_shows_and_an_audit_renews_the_page(copy):
    rra.audit(copy.out, rerun=False, progress=rra.Progress())
    edit(next(copy.record.glob("runs/main-run0-scored-*/stdout.log")), "0.9084", "0.9085")
    assert "! 3 invalid" in Page(report(copy.out, copy.root / "now.html"))["audit"]
    rra.audit(copy.out, rerun=False, progress=rra.Progress())
    assert "! 3 invalid" in Page(copy.out / "report.html")["audit"]


def test_what_an_audit_found_counts_only_for_the_results_that_it_saw(copy):
    rra.audit(copy.out, rerun=False, progress=rra.Progress())
    saved = json.loads((path := copy.out / "audit" / "audit.json").read_text())
    charge = {"code": "charge", "severity": "error", "message": "It is the training set."}
    charge |= {"violation": "operand", "disposition": "confirmed", "settled_by": "model"}
    saved["tasks"][0] |= {"verdict": "invalid", "findings": [charge]}
    path.write_text(json.dumps(saved))
    assert "apples It is the training set. ! invalid" in Page(report(copy.out))["unmatched"]
    path.write_text(json.dumps(saved | {"subject_sha256": "0" * 64}))
    assert "apples" in Page(report(copy.out))["unmatched"]  # its own runs are the same
    saved["tasks"][0]["runs_sha256"] = "0" * 64
    path.write_text(json.dumps(saved | {"subject_sha256": "0" * 64}))
    page = Page(report(copy.out))
    assert "apples" in page["matched"] and "was of other results" in page["audit"]


def test_a_figure_is_shown_only_as_the_run_left_it(copy):
    files = next(copy.record.glob("runs/main-run0-scored-*/files"))
    edit(files / "drawn.svg", 'width="9"', 'width="8"')
    (files / "curve.gif").rename(copy.root / "outside.gif")
    (files / "curve.gif").symlink_to(copy.root / "outside.gif")
    page = Page(report(copy.out))
    assert "img" not in dict(page.tags) and "has been edited since" in page["figures"]


def test_an_artifact_alone_is_not_called_valid(copy):
    page = Page(report(copy.artifact, copy.root / "alone.html"))
    assert "made from the artifact alone" in page["header"] and len(page.cells) == 3
    assert "no value can be called valid" in page["audit"] and "✓" not in page["audit"]
    assert "0.9013$ python train.py --seed 1" in page["task-1"]


def test_withheld_values_are_no_results(copy):
    manifest = withheld(Manifest.model_validate_json((copy.artifact / "rra.json").read_bytes()))
    pages = documents(manifest)
    files = manifest.files | {name: sha256_bytes(content) for name, content in pages.items()}
    pages["rra.json"] = to_json(manifest.model_copy(update={"files": files})).encode()
    for name, content in pages.items():
        (copy.artifact / name).write_bytes(content)
    page = Page(report(copy.artifact))
    assert "The observations are withheld" in page["header"] and "90.64" not in page["body"]
    assert page["matched"] == "Matched 0" and "∅ withheld" in page["no_value"]


def test_a_later_run_that_matches_the_artifact_does_not_mark_the_papers_cell(built, tmp_path):
    again = rra.run(built.artifact, tmp_path / "again", tasks=["pears"], progress=rra.Progress())
    page = Page(tmp_path / "again" / "report.html")
    assert page["matched"].startswith("Matched the artifact 1 pears")
    assert "paper 81.0 ✗ mismatch" in page["matched"] and "mismatch" in page.cells["#task-2"]
    assert page["untried"].startswith("Not tried 3 tasks that this run did not ask for.")
    assert "4 tasks: 1 reproduced (1 exact), 3 not tried." in page["header"]
    assert "not tried" in page.cells["#task-1"] and "blocked" not in page["body"]
    assert again.not_tried == ("apples", "plums", "<b>spent") and len(again.tasks) == 1
    assert page["cautions"].startswith("Read with care. pears: the artifact's value came out")
    assert "7 learning_rate = 0.5" in page["conflicts"]


def test_a_build_renews_its_own_page_and_keeps_a_persons(project, isolated):
    project.write({"rra.toml": plan_for("echo value: $((3 + 4))", task="reported = '7'")}).build()
    path = project.out / "report.html"
    written = path.stat().st_mtime_ns
    project.build()
    assert path.stat().st_mtime_ns == written and "Matched 1" in Page(path)["matched"]
    edit(project.code / "rra.toml", "'7'", "'9'")
    project.build()
    assert Page(path)["matched"] == "Matched 0"
    path.write_text("my notes")
    with pytest.warns(RuntimeWarning, match="No report was written"):
        rra.build(project.code, project.out)
    assert path.read_text() == "my notes"


def test_the_command(copy):
    done = cli("report", copy.out, "-o", copy.root / "a b" / "é.html", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["path"] == str(copy.root / "a b" / "é.html")
    assert len(Page(copy.root / "a b" / "é.html").cells) == 3


@pytest.mark.parametrize(
    ("folder", "output", "message"),
    [
        ("absent", None, "does not exist"),
        ("out/record", None, "holds nothing finished"),
        ("out", "out/artifact/src/new.html", "would alter"),
        ("out", "out/record/new.html", "would alter"),
        ("out", "out/.rra-build", "not a report of rra's"),
        ("out", "out/.rra-build/new.html", "Cannot write"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(copy, folder, output, message):
    before = {path: path.stat().st_mtime_ns for path in copy.root.rglob("*")}
    with pytest.raises(rra.RraError, match=message):
        report(copy.root / folder, output and copy.root / output)
    assert before == {path: path.stat().st_mtime_ns for path in copy.root.rglob("*")}


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), ('{"format": 2}', "format 2")])
@pytest.mark.parametrize("name", ["record/results.json", "artifact/rra.json", "bench.json"])
def test_a_damaged_or_newer_file_is_named(copy, name, text, message):
    (copy.out / name).write_text(text)
    with pytest.raises(rra.RraError, match=message) as refusal:
        report(copy.out)
    assert name in refusal.value.message
