"""What a build leaves, used as a stranger would use it."""

import hashlib
import json
import shutil
import subprocess
import tomllib

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rra
from rra.base import shipped
from rra.records import schemas
from rra.records.diffs import file_change, undo
from tests.support.studies import VALUES, Project, plan_for, shell

REPAIR = '[[file]]\npath = "notes"\nfind = "a"\nreplace = "b"\nreason = "A repair."\n'


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).standard().write({"notes": "a\n"})
    with (project.code / "rra.toml").open("a") as plan:
        plan.write(REPAIR)
    project.build()
    return project


@pytest.fixture
def moved(built, tmp_path):
    return shutil.copytree(built.artifact, tmp_path / "with space é" / "artifact")


def schema(name):
    document = json.loads((shipped.schemas() / f"{name}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(document)
    return document


def test_the_schemas_are_current_and_describe_every_field():
    for name, text in schemas.generate().items():
        assert (shipped.schemas() / name).read_text() == text, "run: python -m rra.records.schemas"
        document = json.loads(text)
        for record in (document, *document["$defs"].values()):
            assert all("description" in field for field in record.get("properties", {}).values())


def test_every_stored_document_fits_its_schema(built):
    jsonschema.validate(built.manifest(), schema("manifest"))
    jsonschema.validate(json.loads((built.record / "results.json").read_text()), schema("results"))
    jsonschema.validate(tomllib.loads((built.record / "plan.toml").read_text()), schema("plan"))
    for entry in built.ledger():
        jsonschema.validate(entry, schema("ledger-entry"))
    assert [entry["kind"] for entry in built.ledger()] == [
        "plan",
        *["scored"] * 3,
        "diagnostic",
        "verify",
    ]
    assert built.manifest()["ledger_head"] == built.ledger()[-1]["hash"]


def test_every_value_has_evidence(built):
    [task] = built.manifest()["observations"]["tasks"]
    for value, cited in zip(VALUES, task["evidence"], strict=True):
        content = (built.out / cited["path"]).read_bytes()
        assert hashlib.sha256(content).hexdigest() == cited["sha256"]
        assert (cited["locator"], content.decode()) == ("line 1", f"accuracy: {value / 100:.4f}\n")


def test_no_path_of_this_machine_is_in_it(built):
    for path in built.artifact.rglob("*"):
        assert path.is_dir() or str(built.root.parent).encode() not in path.read_bytes()


def test_verify_passes_elsewhere_and_fails_on_a_changed_file(moved):
    done = shell(moved / "verify.sh", cwd="/")
    assert done.returncode == 0, done.stderr
    assert "accuracy: 90.84" in done.stdout
    again = moved.rename(moved.with_name("moved again"))
    assert shell("verify.sh", cwd=again).returncode == 0
    assert rra.validate(again).findings == ()
    (again / "src/train.py").write_text("print('accuracy: 0.9084')")
    done = shell(again / "verify.sh", cwd="/")
    assert (done.returncode, "src/train.py has changed" in done.stderr) == (1, True)


def test_verify_fails_when_the_value_is_another(moved):
    manifest = json.loads((moved / "rra.json").read_text())
    manifest["verification"]["expect"][0]["accept"] = [10, 11]
    (moved / "rra.json").write_text(json.dumps(manifest))
    assert shell(moved / "verify.sh", cwd="/").returncode == 3


def test_a_launcher_honours_its_roots(moved, tmp_path):
    before = sorted(moved.rglob("*"))
    roots = {"OUTPUT_ROOT": "my out", "CACHE_ROOT": tmp_path / "c", "ENV_ROOT": tmp_path / "e"}
    assert shell(moved / "experiments/run_main.sh", "2", cwd=tmp_path, **roots).returncode == 0
    assert json.loads((tmp_path / "my out/main/run2/metrics.json").read_text()) == {
        "accuracy": VALUES[2]
    }
    assert sorted(moved.rglob("*")) == before


def test_setup_leaves_a_foreign_folder_alone(moved, tmp_path):
    assert shell(moved / "setup/01_environment.sh", cwd="/", ENV_ROOT=tmp_path).returncode == 1
    assert moved.exists()


@pytest.mark.slow
def test_the_scripts_pass_shellcheck(built, program):
    scripts = [str(path) for path in built.artifact.rglob("*.sh")]
    done = subprocess.run([program("shellcheck"), "-x", *scripts], capture_output=True, text=True)
    assert (len(scripts), done.stdout) == (6, "")


def test_text_stays_text(project):
    plan = plan_for(
        "echo 'value: 1 <script>'\necho \"it's\" `echo {{ x }}`", task='metric = "<b>|$(touch x)"'
    )
    results = project.write({"rra.toml": 'title = "<script>\\n## Hardware"\n' + plan}).build()
    assert results.tasks[0].value == 1
    lines = project.guide().splitlines()
    assert (lines[0], lines.count("## Hardware")) == (
        "# Reproduction guide: &lt;script> ## Hardware",
        1,
    )
    assert "&lt;b>\\|" in project.guide()


def test_a_value_that_does_not_repeat_is_said_so(project):
    results = project.write(
        {"rra.toml": plan_for("echo value: $RANDOM.$RANDOM", task="tolerance = 0")}
    ).build()
    assert [f.severity for f in results.findings if f.code == "nondeterministic"] == ["warning"]
    assert len(project.ledger("verify")) == 1
    assert shell(project.artifact / "verify.sh", cwd="/").returncode == 0


def rehash(artifact, manifest, path, text):
    (artifact / path).write_text(text)
    manifest["files"][path] = hashlib.sha256(text.encode()).hexdigest()


def first_task(manifest):
    return manifest["observations"]["tasks"][0]


DAMAGE = {
    "schema rra.json": lambda a, m: m["source"].pop("name"),
    "hash-mismatch Dockerfile": lambda a, m: (a / "Dockerfile").write_text("FROM x"),
    "file-missing verify.sh": lambda a, m: (a / "verify.sh").unlink(),
    "file-unlisted experiments/json.py": lambda a, m: (a / "experiments/json.py").touch(),
    "outer-link src/x": lambda a, m: (a / "src/x").symlink_to("../../x"),
    "launcher-missing experiments/run_main.sh": lambda a, m: (
        a / "experiments/run_main.sh"
    ).unlink(),
    "launcher-differs experiments/run_main.sh": lambda a, m: rehash(
        a, m, "experiments/run_main.sh", "echo"
    ),
    "launcher-differs experiments/tasks_main.json": lambda a, m: rehash(
        a, m, "experiments/tasks_main.json", "[]"
    ),
    "plan-changed rra.json": lambda a, m: m["plan"]["task"][0].update(tolerance=9),
    "change-unrecorded src/train.py": lambda a, m: rehash(a, m, "src/train.py", "print(1)"),
    "change-unrecorded src/notes": lambda a, m: m["changes"].clear(),
    "change-empty src/notes": lambda a, m: rehash(a, m, "src/notes", "a\n"),
    "change-overlap src/notes": lambda a, m: m["changes"].append(m["changes"][0]),
    "change-misstated src/notes": lambda a, m: m["changes"][0]["files"][0].update(diff=""),
    "section-missing change_log.md": lambda a, m: rehash(a, m, "change_log.md", "# Log"),
    "machine-path Dockerfile:2": lambda a, m: rehash(
        a, m, "Dockerfile", "FROM x\nCOPY /home/me/x ."
    ),
    "unsupported-value rra.json": lambda a, m: first_task(m).update(value=90.6),
}


def damaged(artifact, *harms):
    manifest = json.loads((artifact / "rra.json").read_text())
    for harm in harms:
        harm(artifact, manifest)
    (artifact / "rra.json").write_text(json.dumps(manifest))
    validation = rra.validate(artifact)
    assert not validation.valid
    return {f"{finding.code} {finding.place}" for finding in validation.findings}


@pytest.mark.parametrize("fault", DAMAGE)
def test_validate_finds(moved, fault):
    assert fault in damaged(moved, DAMAGE[fault])


def std_of_one_run(artifact, manifest):
    manifest["plan"]["experiment"][0].update(runs=1, seeds=None)
    manifest["plan"]["task"][0].update(statistic="std")
    for task in manifest["observations"]["tasks"]:
        del task["values"][1:], task["evidence"][1:]
    manifest["verification"].update(smoke=True)


def test_validate_reports_all_faults_at_once(moved):
    faults = [
        "hash-mismatch Dockerfile",
        "change-unrecorded src/train.py",
        "unsupported-value rra.json",
    ]
    found = damaged(moved, lambda a, m: m.update(extra=1), *map(DAMAGE.get, faults))
    assert found >= {"schema rra.json", *faults}


@pytest.mark.parametrize(
    "harm",
    [
        lambda a, m: first_task(m).update(basis="floor"),
        lambda a, m: first_task(m).update(reported=90.64),
        lambda a, m: first_task(m)["values"].__setitem__(0, 90.0),
        lambda a, m: first_task(m)["evidence"].pop(),
        lambda a, m: first_task(m)["evidence"][0].update(quote="accuracy: 0.9084e-3"),
        lambda a, m: first_task(m)["evidence"][0].update(token="1e307"),
        lambda a, m: m["verification"]["expect"][0].update(accept=[0, 1000]),
        lambda a, m: m["observations"]["tasks"].clear(),
        std_of_one_run,
    ],
)
def test_validate_recomputes_each_verdict(moved, harm):
    assert "unsupported-value rra.json" in damaged(moved, harm)


def test_a_newer_format_and_a_foreign_folder_are_refused_by_name(moved):
    with pytest.raises(rra.RraError, match="format 2"):
        damaged(moved, lambda a, m: m.update(format=2))
    with pytest.raises(rra.RraError, match="not an artifact"):
        rra.validate(moved / "src")


CONTENT = st.none() | st.lists(
    st.sampled_from([b"a", b"\n", b"\r\n", b"\xe9", b"@@ ", b"\\ "])
).map(b"".join)


@settings(derandomize=True, database=None, max_examples=400)
@given(CONTENT, CONTENT)
def test_a_diff_gives_back_the_exact_bytes(before, after):
    assert undo(file_change("f", before, after), after or b"") == (before or b"")
