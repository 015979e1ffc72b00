"""Every format, from one build whose every text would be syntax somewhere."""

import email
import email.policy
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from urllib.parse import unquote

import pypdfium2
import pytest
import tomli_w
import yaml
from markdown_it import MarkdownIt
from uv import find_uv_bin

import rra
from rra.artifact import wording
from rra.artifact.documents import documents
from rra.artifact.redact import withheld
from rra.base.files import sha256_bytes, to_json
from rra.base.tree import Hasher
from rra.cli.export import FORMATS as OFFERED
from rra.publish.export import appendix, macros, patch
from rra.publish.export.credits import Stated, gather
from rra.publish.export.main import FORMATS, export
from rra.publish.export.source import ExportSource
from rra.records.implementation import Implementation
from rra.records.manifest import Manifest, Verification
from rra.verdict.judge import Judge
from tests.support.studies import SCRIPT, Project, cli, shell, write

ODD = "<script>x</script> {{ 7*7 }} $(id) =SUM(1) \\input{nowhere} 5% a_b #1 & ^^M ± − → é 数 [z]"
ODD_ID = "f1 #2 {é}\\input"
MEASURED = re.compile(r"90\.84|90\.13|90\.485|0\.9084|0\.9013|90\.49")
CFF = """
    cff-version: 1.2.0
    title: Their code
    doi: 10.1234/code
    authors:
      - {family-names: No, given-names: Zoë, orcid: "https://orcid.org/0000-0002-1825-0097"}
"""
CODE = {
    "train.py": SCRIPT
    + SCRIPT.replace("accuracy", "again")
    + '    print("loss:", -2.5e-7)\n    open("made/here", "w")\n',
    "CITATION.cff": CFF,
    "LICENSE": "Permission is hereby granted, free of charge, to deal without restriction\n",
    "crlf.txt": b"one\r\ntwo\r\nthree\r\n",
    "latin é.txt": b"caf\xe9\nold\nend",
    "gone.txt": "gone\n",
    "token": "Its hash is no secret.",
    "gone.bin": b"\0\1",
    "weights.pt": b"\0old" * 99,
    "tool.sh": "#!/bin/sh\necho old\n",
}
EDITS = {"weights.pt": bytes(range(256)), "new.bin": b"\0\2", "a dir/empty": b""}


def task(name, reported, **more):
    extract = {"pattern": r"accuracy: (\S+)"}
    facts = {"experiment": "main", "statistic": "mean", "scale": 100, "extract": extract}
    return {"id": name, "reported": reported, "paper_runs": 2, **facts, **more}


def edit(path, find, replace, reason="A repair."):
    return {"path": path, "find": find, "replace": replace, "reason": reason}


PLAN = {
    "title": f"{ODD}\n---\nkey: value",
    "experiment": [
        {
            "id": "main",
            "command": "python train.py {seed} # $(id) '<b>' ```",
            "runs": 2,
            "variants": [
                {
                    "id": "other",
                    "command": "echo accuracy: 0.7777; echo again: 0.7777; echo loss: 1",
                }
            ],
        },
        {"id": "broken", "command": "exit 3"},
    ],
    "task": [
        task("acc_1", "90.5", location=ODD),
        task("acc-1", "70.0", extract={"pattern": r"again: (\S+)"}),
        task(ODD_ID, "-1e-7", scale=1, statistic="min", extract={"pattern": r"loss: (\S+)"}),
        task("crashes", "1.0", experiment="broken"),
        {"id": "非公开", "reported": "12.3", "blocked": f"The data is private. {ODD}"},
    ],
    "file": [
        edit("crlf.txt", "two", "2", f"{ODD}\n---\ndiff --git a/x b/x\nFrom me"),
        edit("latin é.txt", "old", "new", "It gave 90.13 before =?utf-8?q?a=0Ab?=."),
        edit("latin é.txt", "end", "END"),
        edit("tool.sh", "old", "new"),
        {"path": "new.sh", "text": "#!/bin/sh\n", "reason": "A driver."},
    ],
    "ambiguity": [
        {
            "id": "split",
            "gap": "The paper's 90.5 is at a rate of 0.01.",
            "resolution": "Ours gives 90.49, and 0.9084 at first.",
        }
    ],
}


def planned(root, plan, code):
    project = Project(root).write(code)
    (project.code / "made").mkdir()
    (root / "plan.toml").write_text(tomli_w.dumps(plan))
    return project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = planned(tmp_path_factory.mktemp("built"), PLAN, CODE)
    (project.code / "link.py").symlink_to("train.py")
    options = {"plan": project.root / "plan.toml", "sandbox": "none"}
    project.build(**options, budget="1ms")  # only for a src/ to edit
    write(project.artifact / "src", EDITS)
    for name in ("gone.txt", "gone.bin"):
        (project.artifact / "src" / name).unlink()
    statuses = [each.status for each in project.build(**options).tasks]
    assert statuses == ["reproduced", "mismatch", "mismatch", "blocked", "blocked"]
    return project


@pytest.fixture
def copy(built, tmp_path):
    skip = shutil.ignore_patterns(".work")
    return shutil.copytree(built.out, tmp_path / "moved", symlinks=True, ignore=skip)


def manifest_of(artifact):
    return Manifest.model_validate_json((artifact / "rra.json").read_bytes())


def rewrite(artifact, manifest):
    """With its pages and hashes in step, as a careful forger would."""
    pages = documents(manifest)
    files = manifest.files | {name: sha256_bytes(page) for name, page in pages.items()}
    document = to_json(manifest.model_copy(update={"files": files})).encode()
    write(artifact, pages | {"rra.json": document})


def texts(archive):
    with zipfile.ZipFile(archive) as zipped:
        return {
            name.removeprefix("artifact/"): zipped.read(name).decode(errors="replace")
            for name in zipped.namelist()
        }


def refusal(*arguments, **options):
    with pytest.raises(rra.RraError) as caught:
        export(*arguments, **options)
    assert caught.value.hint
    return caught.value.message


def test_the_command_says_what_it_wrote_and_what_is_open(built, tmp_path):
    assert tuple(FORMATS) == OFFERED
    said = cli("export", built.out, "--to", "codecheck", "-o", tmp_path)
    assert said.returncode == 0, said.stderr
    assert "Open:  the paper's DOI" in said.stdout
    assert f"Wrote: {tmp_path / 'codecheck.yml'}" in said.stdout
    refused = cli("export", built.out, "--to", "latex", "-o", tmp_path, "--withhold", "--json")
    assert refused.returncode == 2
    assert "blind trial" in json.loads(refused.stdout)["error"]


def test_a_zip_has_the_same_bytes_from_anywhere_and_runs(built, copy, tmp_path):
    first, second = tmp_path / "a.zip", tmp_path / "b.zip"
    export(built.out, "zip", first)
    artifact = (copy / "artifact").rename(tmp_path / "elsewhere")
    write(artifact, {"outputs/x": "", "data/x": "", ".cache/x": "", "src/__pycache__/x": ""})
    write(artifact, {"notes.txt": "Mine."})
    (artifact / "verify.sh").chmod(0o700)
    os.utime(artifact / "rra.json", (0, 0))
    env = {**os.environ, "TZ": "Asia/Tokyo"}
    said = cli("export", artifact, "--to", "zip", "-o", second, "--json", env=env, umask=0o77)
    document = json.loads(said.stdout)
    assert document["paths"] == [str(second)]
    assert [each["what"] for each in document["open"]] == ["the archive's DOI"]
    assert "notes.txt" in document["notes"][-2]
    assert first.read_bytes() == second.read_bytes()

    again = rra.run(
        first, tmp_path / "run", sandbox="none", progress=rra.Progress(), tasks=["acc_1"]
    )
    assert [(task.status, task.basis) for task in again.tasks] == [("reproduced", "exact")]
    unpacked = tmp_path / "run" / "artifact"
    assert os.readlink(unpacked / "src/link.py") == "train.py"
    assert os.access(unpacked / "src/new.sh", os.X_OK)
    assert not os.access(unpacked / "src/train.py", os.X_OK)
    assert "artifact's own" in export(tmp_path / "run", "latex", tmp_path).notes[0]


def test_a_deposit_credits_only_what_is_stated(copy, tmp_path):
    write(copy / "artifact", {"LICENSE.txt": "Ours."})
    export(copy, "zip", tmp_path / "a.zip")
    files = texts(tmp_path / "a.zip")
    assert {"LICENSE.txt", "src/LICENSE", "src/CITATION.cff"} <= files.keys()
    cff, zenodo = yaml.safe_load(files["CITATION.cff"]), json.loads(files[".zenodo.json"])
    assert cff["title"] == zenodo["title"] == f"Artifact: {ODD} --- key: value"
    assert zenodo["creators"] == [{"name": "No, Zoë", "orcid": "0000-0002-1825-0097"}]
    assert cff["license"] == zenodo["license"] == "MIT"
    assert "doi" not in cff | zenodo  # the code's is not the artifact's
    assert cff["references"][0]["doi"] == zenodo["related_identifiers"][0]["identifier"]
    assert "1 reproduced (1 exact), 2 mismatch, 2 blocked" in cff["abstract"]

    flags = {"authors": ["A Lab"], "doi": "https://doi.org/10.1234/new", "licence": "cc-by-4.0"}
    done = export(copy, "zip", tmp_path / "a.zip", **flags)
    cff = yaml.safe_load(texts(tmp_path / "a.zip")["CITATION.cff"])
    assert (cff["authors"], cff["doi"]) == ([{"name": "A Lab"}], "10.1234/new")
    assert (cff["license"], done.open) == ("CC-BY-4.0", ())
    assert "stays under MIT" in done.notes[-1]


def test_a_withheld_zip_tells_no_value_and_runs(built, tmp_path):
    blind = tmp_path / "blind.zip"
    export(built.out, "zip", blind, withhold=True)
    files = texts(blind)
    assert [name for name, text in files.items() if MEASURED.search(text)] == []
    assert "mismatch" not in files["CITATION.cff"] + files["reproduction_guideline.md"]
    assert "The paper's 90.5 is at a rate of 0.01." in files["rra.json"]
    again = rra.run(
        blind, tmp_path / "run", sandbox="none", progress=rra.Progress(), tasks=["acc*"]
    )
    assert [(t.status, t.recorded) for t in again.tasks] == [
        ("reproduced", None),
        ("mismatch", None),
    ]
    artifact = tmp_path / "run" / "artifact"
    assert "are withheld" in refusal(artifact, "latex", tmp_path)
    for form in ("codecheck", "notebook", "paperbench"):
        assert export(artifact, form, tmp_path / form).paths


def test_withholding_keeps_a_stale_value_from_becoming_a_measurement(built):
    manifest = manifest_of(built.artifact)
    first, *others = manifest.observations.tasks
    stale = first.model_copy(update={"reason_code": "stale-output", "reason": "It was 90.84."})
    results = manifest.observations.model_copy(update={"tasks": (stale, *others)})
    blind = withheld(manifest.model_copy(update={"observations": results}))
    assert [task.blocked for task in blind.plan.task[:2]] == ["It was [withheld].", None]


def test_a_tampered_value_reaches_no_export(copy, tmp_path):
    artifact, target = copy / "artifact", tmp_path / "results.tex"
    manifest = manifest_of(artifact)
    text = (artifact / "rra.json").read_text()
    (artifact / "rra.json").write_text(text.replace('"value": 90.485', '"value": 90.5'))
    assert "not a valid artifact" in refusal(artifact, "latex", target)

    first, missed, *others = manifest.observations.tasks
    cited = [e.model_copy(update={"token": "0.7", "quote": "0.7"}) for e in missed.evidence]
    matched = Judge().against_paper(
        manifest.plan.task[1], manifest.printed[missed.id], [70.0, 70.0]
    )
    tasks = (first, matched.model_copy(update={"evidence": tuple(cited)}), *others)
    forged = {
        "observations": manifest.observations.model_copy(update={"tasks": tasks}),
        "verification": Verification(experiment=None),
    }
    rewrite(artifact, manifest.model_copy(update=forged))
    assert rra.validate(artifact).valid
    assert "fails its audit" in refusal(copy, "latex", target)
    assert not target.exists()


def test_only_an_unchanged_export_is_replaced(built, tmp_path):
    file, folder = tmp_path / "results.tex", tmp_path / "submission"
    for form, target in 2 * [("latex", file), ("paperbench", folder)]:
        assert export(built.artifact, form, target).paths == (str(target),)
    assert "left alone" in refusal(built.artifact, "appendix", file)
    file.write_bytes(mine := b"% mine\n" + file.read_bytes())
    write(folder, {".git/HEAD": "mine"})
    assert "left alone" in refusal(built.artifact, "latex", file)
    assert "left alone" in refusal(built.artifact, "paperbench", folder)
    assert "left alone" in refusal(built.artifact, "paperbench", file)
    assert (file.read_bytes(), (folder / ".git/HEAD").read_text()) == (mine, "mine")
    assert sorted(os.listdir(tmp_path)) == ["results.tex", "submission"]


def test_bad_input_writes_nothing(copy, tmp_path):
    (tmp_path / "way").symlink_to(copy / "artifact")
    before = Hasher().tree(tmp_path)
    assert "no rra.json" in refusal(tmp_path / "absent", "zip", tmp_path / "a.zip")
    for inner in (copy / "artifact/a.zip", copy / "record/a.zip", tmp_path / "way/src/a.zip"):
        assert "lies inside" in refusal(copy, "zip", inner)
    assert "Not a directory" in refusal(copy, "zip", copy / ".rra-build" / "x" / "a.zip")
    for flag in ({"doi": "soon"}, {"licence": "mine"}, {"authors": ["<a@example.org>"]}):
        assert refusal(copy, "zip", tmp_path / "a.zip", **flag).startswith("--")
    assert Hasher().tree(tmp_path) == before
    (copy / "artifact/outer").symlink_to(tmp_path)
    assert "leads out" in refusal(copy, "zip", tmp_path / "a.zip")


def test_a_key_stops_each_format_that_would_carry_it(project):
    token = "hf" + "_" + "aB3dE6gH9" * 4
    plan = {"experiment": [{"id": "main", "command": "true"}], "file": [edit("a.py", "x", "y")]}
    project = planned(project.root, plan, {"a.py": f"x = 1\nlogin({token!r})\n"})
    project.build(plan=project.root / "plan.toml", sandbox="none")
    target = project.root / "new" / "export"
    for form in ("zip", "ro-crate", "paperbench", "patch"):
        said = refusal(project.out, form, target)
        assert re.search(r"a\.py( before C1)?:2: a Hugging Face token", said)
        assert token[3:12] not in said
    assert not target.parent.exists()
    assert "no task" in export(project.out, "checklist", target).headline


@pytest.mark.parametrize("how", ["apply", "am"])
def test_the_patch_turns_the_raw_code_into_src(built, tmp_path, how):
    theirs = Project(tmp_path)
    shutil.copytree(built.code, theirs.code, symlinks=True)
    theirs.commit({})
    export(built.out, "patch", tmp_path, authors=["Ré, Ana <ana@example.org>"])
    theirs.git(how, str(tmp_path / "repairs.patch"))
    src = built.artifact / "src"
    files = Hasher().tree(src)
    assert Hasher().tree(theirs.code) == files
    assert {n for n in files if os.access(theirs.code / n, os.X_OK)} == {"new.sh", "tool.sh"}
    assert {n for n in files if os.access(src / n, os.X_OK)} == {"new.sh", "tool.sh"}
    if how == "am":
        log = " ".join(theirs.git("log", "--format=%an: %s %b").split())
        assert log.count("Ana Ré: C") == len(built.manifest()["changes"])
        assert f"Reason: {ODD} --- diff --git a/x b/x From me" in log
        assert "C2: It gave 90.13 before =?utf-8?q?a=0Ab?=." in log


def subject_of(built, tmp_path, **changes):
    manifest = manifest_of(built.artifact).model_copy(update=changes)
    credits = gather(Stated(), lambda _: None, None, None, is_written=False)
    return ExportSource(built.artifact, manifest, credits, tmp_path, lambda *_: None)


def test_a_patch_from_an_artifact_alone(built, tmp_path):
    assert "needs that file as it was" in refusal(built.artifact, "patch", tmp_path)
    whole = manifest_of(built.artifact)
    made = patch.make(subject_of(built, tmp_path, changes=whole.changes[:-1]))
    assert [each.what for each in made.open] == ["the commits' author"]
    assert (
        "TO FILL IN" in email.message_from_bytes(made.content, policy=email.policy.default)["From"]
    )
    theirs = Project(tmp_path)
    shutil.copytree(built.code, theirs.code, symlinks=True)
    write(tmp_path, {"p": made.content})
    theirs.git("apply", "../p")
    assert (theirs.code / "latin é.txt").read_bytes() == b"caf\xe9\nnew\nEND"
    assert os.access(theirs.code / "tool.sh", os.X_OK)

    source = whole.source.model_copy(update={"files": whole.code})
    nothing = patch.make(subject_of(built, tmp_path, changes=(), source=source))
    assert nothing.content is None
    assert "no change" in nothing.notes[0]


def test_the_checklist_ticks_what_was_shown_and_keeps_text_as_text(built, tmp_path):
    export(built.out, "checklist", tmp_path)
    page = (tmp_path / "checklist.md").read_text()
    assert re.findall(r"- \[(.)\] ", page) == ["x", " ", "x", " ", "x"]
    assert "`src/weights.pt`" in page
    html = MarkdownIt("commonmark").enable("table").render(page)
    assert not re.search("<script|<b>|rra-export", html)
    rows = [re.findall("<td>(.*)</td>", row) for row in html.split("<tr>")[2:7]]
    assert rows[0][1] == ODD.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    verdicts = ["reproduced (exact)", "mismatch", "mismatch; doubt: value-in-code"]
    assert [row[5] for row in rows] == [*verdicts, "blocked", "blocked"]
    assert rows[0][6] == "<code>for i in {0..1}; do bash experiments/run_main.sh $i; done</code>"
    assert "acc_1 under the variant other: 77.77. It is not scored." in html


def test_uncommitted_code_is_not_called_unchanged(built):
    manifest = manifest_of(built.artifact)
    source = manifest.source.model_copy(update={"commit": "a" * 40, "dirty": True})
    said = wording.origin(manifest.model_copy(update={"source": source, "changes": ()}))
    assert said.endswith("at commit aaaaaaaaaaaa (plus uncommitted edits), as it was given.")


def test_a_reimplementation_reproduces_nothing(copy, tmp_path):
    counts = dict.fromkeys(("rounds", "failed_rounds", "repairs"), 0)
    lists = dict.fromkeys(("milestones", "data", "missing", "waiting", "choices"), ())
    made = Implementation(mode="fast", research="agreed", **counts, **lists)
    artifact = copy / "artifact"
    rewrite(artifact, manifest_of(artifact).model_copy(update={"implementation": made}))
    for form in (
        "appendix",
        "checklist",
        "codecheck",
        "notebook",
        "latex",
        "ro-crate",
        "paperbench",
    ):
        export(artifact, form, target := tmp_path / form)
        inner = {"ro-crate": "ro-crate-metadata.json", "paperbench": "README.md"}.get(form, "")
        text = " ".join((target / inner).read_text().split())
        assert "A reimplementation, not the authors" in text
        assert "reproduced" not in text
        assert "Zoë" not in text  # agents wrote that file
    assert "no authors' code" in refusal(artifact, "patch", tmp_path)


def test_the_crate_ties_each_value_to_its_run(built, tmp_path, monkeypatch):
    from rocrate.rocrate import ROCrate

    export(built.out, "ro-crate", folder := tmp_path / "crate")
    crate = ROCrate(folder)
    assert rra.validate(folder).valid
    assert crate.root_dataset["conformsTo"].id == "https://w3id.org/ro/wfrun/process/0.5"
    assert all((folder / unquote(each.id)).exists() for each in crate.data_entities)
    first, _, failed = crate.root_dataset["mentions"]
    assert first["instrument"].id == "experiments/run_main.sh"
    cited = built.manifest()["observations"]["tasks"][0]["evidence"][0]["run"]
    assert [first["endTime"]] == [r["ended"] for r in built.ledger("scored") if r["id"] == cited]
    assert "accuracy: 0.9084" in (folder / first["result"][0].id).read_text()
    assert [each["value"] for each in first["result"] if "value" in each] == [90.84, 90.84, -2.5e-7]
    assert (first["actionStatus"][18:], failed["actionStatus"][18:]) == (
        "CompletedActionStatus",
        "FailedActionStatus",
    )
    tasks = crate.root_dataset["variableMeasured"]
    assert [each.get("value") for each in tasks] == [90.485, 90.485, -2.5e-7, None, None]
    assert tasks[1]["description"].startswith("Verdict: mismatch.")

    alone = export(built.artifact, "ro-crate", tmp_path / "crate.zip")
    assert alone.open[-1].what == "the runs' times and logs"
    assert "ro-crate-metadata.json" in texts(tmp_path / "crate.zip")
    monkeypatch.setitem(sys.modules, "rocrate.rocrate", None)
    assert "needs the package rocrate" in refusal(built.artifact, "ro-crate", folder)


@pytest.mark.slow
def test_reproduce_sh_runs_from_a_clone_and_makes_what_codecheck_lists(built, tmp_path, program):
    submission = Project(tmp_path)
    export(built.out, "paperbench", submission.code)
    submission.commit({})
    submission.git("clone", "-q", ".", "../a clone")
    clone = tmp_path / "a clone"
    done = shell("reproduce.sh", cwd=clone)
    assert done.returncode == 1 and "FAILED (broken)" in done.stdout
    table = (clone / "outputs/results.txt").read_text()
    assert re.search(r"acc-1 +70\.0 +90\.485 ± \S+ +mismatch.* 90\.485 ± \S+ +equal", table)
    assert re.search(r"crashes .* blocked +- +not measured", table)
    assert rra.validate(clone).valid
    subprocess.run([program("shellcheck"), "-x", "reproduce.sh"], cwd=clone, check=True)

    export(built.out, "codecheck", tmp_path)
    text = (tmp_path / "codecheck.yml").read_text()
    document = yaml.safe_load(text)
    assert text.startswith("%YAML 1.1\n---\n")
    assert [(clone / each["file"]).is_file() for each in document["manifest"]] == [True, True]
    assert f"acc_1 [{ODD}; paper: 90.5;" in document["manifest"][0]["comment"]
    assert document["paper"]["authors"] == [{"name": "Zoë No", "ORCID": "0000-0002-1825-0097"}]
    assert document["paper"]["reference"].startswith("TO FILL IN")


def test_the_notebook_shows_no_old_value_as_new(copy, tmp_path):
    export(copy, "notebook", tmp_path)
    cells = json.loads((tmp_path / "walkthrough.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")

    def run(script, folder):
        return subprocess.run(
            [sys.executable, "-c", script], cwd=folder, text=True, capture_output=True
        )

    quick = run(code.replace("MOST_RUNS = None", "MOST_RUNS = 1"), tmp_path)
    assert quick.returncode == 0, quick.stderr
    assert re.search(r"acc_1 +run 0 alone +90\.84 +90\.84\n", quick.stdout)
    assert "none of" in run(code, copy / "record").stderr
    without_launcher = code.replace("experiments/run_{", "absent_{")
    failed = run(without_launcher, copy)
    assert re.search(r"acc_1 +run 0 alone +none +90\.84\n", failed.stdout)
    assert "A run failed" in failed.stderr


@pytest.mark.slow
def test_the_notebook_is_valid_and_executes_in_a_kernel(copy, tmp_path):
    export(copy, "notebook", copy)
    script = """if True:
        import nbclient, nbformat
        notebook = nbformat.read("walkthrough.ipynb", nbformat.NO_CONVERT)
        nbformat.validate(notebook)
        nbclient.NotebookClient(notebook).execute()
        print(*(out.text for cell in notebook.cells for out in cell.get("outputs", ())))
    """
    tools = ["--no-project", "--python", sys.executable, "--with", "nbclient,ipykernel"]
    env = {**os.environ, "IPYTHONDIR": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path)}
    command = [find_uv_bin(), "run", *tools, "python", "-c", script]
    done = subprocess.run(command, cwd=copy, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert re.search(r"acc_1 +mean of 2 +90\.485 +90\.485 +90\.5", done.stdout)


def test_no_two_tasks_share_a_macro():
    ids = ["a1", "a_1", "a-1", "A1", "a 1", "a  1", "a#1", "a%1", "a1 ", "é", "è", "{", "}"]
    keys = [macros.key(each) for each in ids]
    assert len(set(keys)) == len(ids)
    assert keys[:5] == ids[:5]
    assert not re.search(r"[#%{}\\]|  | $", "\n".join(keys), re.MULTILINE)


def typeset(program, folder, name):
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
    assert b"Overfull \\vbox" not in done.stdout
    with pypdfium2.PdfDocument(folder / f"{name}.pdf") as pdf:
        text = "".join(page.get_textpage().get_text_range() for page in pdf)
    return re.sub(r"[\s\ufffe]", "", text)  # which marks a hyphen at a line's end


def paper(body):
    start = r"\documentclass[twocolumn]{article}\input{results}\begin{document}"
    return {"paper.tex": f"{start}\n{body}\n\\end{{document}}\n"}


@pytest.mark.slow
def test_the_appendix_and_the_macros_compile(built, tmp_path, program):
    for form in ("appendix", "latex"):
        export(built.out, form, tmp_path)
    alone = typeset(program, tmp_path, "appendix")
    for text in ("<script>x</script>{{7*7}}$(id)=SUM(1)\\input{nowhere}5%", "[U+6570]", "±−→"):
        assert text in alone
    assert "£" not in alone  # which italic fonts have in the dollar's place
    assert "TOFILLIN:thearchive’sDOI" in alone
    assert "acc-1didnotmatch" in alone
    body = r"""
        \section{\rravalue{acc_1}} A \rravalue{acc_1} \rraspread{acc_1} \rraverdict{acc_1}
        B $\rraraw{acc-1}$ \rrapaper{acc-1} \rraruns{acc-1} \rraverdict{acc-1} C \rravalue{KEY}
        D \rravalue{crashes} \rravalue{非公开} \rrapaper{非公开} \rravalue{typo} E
        \begin{table}\rratable\end{table} \appendix\input{appendix} The end.
    """
    write(tmp_path, paper(body.replace("KEY", macros.key(ODD_ID))))
    text = typeset(program, tmp_path, "paper")
    assert "A90.480.50reproduced(exact)B90.48570.02mismatchC−2.5×10−7" in text
    assert "D[missing][missing]12.3[missing]E" in text
    assert re.search("ArtifactAppendix.*Theend", text)


@pytest.mark.slow
def test_1500_tasks_compile(built, tmp_path, program):
    manifest = manifest_of(built.artifact)

    def many(tasks):
        return tuple(tasks[0].model_copy(update={"id": f"t_{n}"}) for n in range(1500))

    plan = manifest.plan.altered(task=many(manifest.plan.task[1:]))
    results = manifest.observations.model_copy(
        update={"tasks": many(manifest.observations.tasks[1:])}
    )
    subject = subject_of(built, tmp_path, plan=plan, observations=results)
    write(
        tmp_path,
        {
            "results.tex": macros.make(subject).content,
            "appendix.tex": appendix.make(subject).content,
        },
    )
    write(tmp_path, paper(r"Last: \rraraw{t_1499} \rratable\appendix\input{appendix}"))
    text = typeset(program, tmp_path, "paper")
    assert text.startswith("Last:90.485")
    assert text.count("2mismatch") == 3000
