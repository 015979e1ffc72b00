"""A change is one entry and one warning at most, and a long diff is a linked file."""

import shutil
import subprocess

import pytest

import rra
from rra.codebase.revision import Revision
from rra.publish.export.main import export
from tests.support.studies import plan_for, write

MODULE = "import random\n" + "".join(
    f"def f{n}():\n    return random.random()\n" for n in range(43)
)
VENDORED = {f"vendor/m{n}.py": f"# Part {'i' * n}\n{MODULE}" for n in range(70)}


def test_changes_in_a_row_with_the_same_words_are_one_entry(tmp_path):
    code = Revision(tmp_path, {})
    for path, text, reason in (("b", "1", "x"), ("a", "1", "x"), ("b", "2", "x"), ("a", "2", "y")):
        code = code.copy()
        code.apply({path: text.encode()}, section="run", reason=reason, trigger="t", maker="model")
    first, second = code.changes
    assert [(f.path, f.before, f.diff.split("\n")[3]) for f in first.files] == [
        ("a", None, "+1"),
        ("b", None, "+2"),
    ]
    assert (second.id, second.files[0].before) == ("C2", first.files[0].after)


@pytest.mark.slow
def test_a_vendored_folder_is_one_entry_one_warning_and_one_linked_diff(project):
    script = "import os\nprint('value:', len(os.sep))\n"
    project.write({"run.py": script})
    copy = shutil.copytree(project.code, project.root / "copy")
    change = "[[change]]\npaths = ['vendor/', 'run.py']\nreason = 'It was never published.'\n"
    edits = {
        "run.py": f"import vendor.m0\n{script}",
        "rra.toml": plan_for("python run.py") + change,
    }
    write(copy, VENDORED | edits)
    results = project.build(worked=copy)
    (warning,) = [f for f in results.findings if f.severity == "warning" and "C1" in f.message]
    assert warning.code == "random-added" and "It was never published." in warning.message
    log = (project.artifact / "change_log.md").read_text()
    assert len(log.splitlines()) < 60 and "Added: 70 files (`vendor/`)" in log
    assert "(changes/C1.diff)" in log and "+import vendor.m0" in log
    diff = project.artifact / "changes/C1.diff"
    subprocess.run(["git", "apply", diff], cwd=project.code, check=True)
    assert (project.code / "vendor/m69.py").read_text() == VENDORED["vendor/m69.py"]
    export(project.out, "patch", project.root / "all.patch")
    assert "vendor/m69.py" in (project.root / "all.patch").read_text()

    again = project.root / "again"
    rra.run(project.artifact, again, progress=rra.Progress())
    write(again / "artifact/src", {"notes.txt": "A line.\n" * 200})
    rra.run(project.artifact, again, reason="Notes.", progress=rra.Progress())
    assert (again / "artifact/changes/C2.diff").is_file() and rra.validate(again).findings == ()
    (again / "artifact/src/notes.txt").unlink()
    rra.run(project.artifact, again, progress=rra.Progress())
    assert not (again / "artifact/changes/C2.diff").exists() and rra.validate(again).findings == ()

    diff.write_text("Nothing.")
    assert [(f.code, f.path) for f in rra.validate(project.out).findings] == [
        ("hash-mismatch", "changes/C1.diff")
    ]
