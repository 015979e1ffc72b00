"""What a run rests on is in the record, or the build says that it is not."""

import hashlib
import io
import json
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

import rra
from rra.base import shipped
from tests.support.studies import cli, codes, plan_for, shell, write

ADDS = "print('value:', sum(map(int, open({!r}).read().split())))"


def archived(project, name, content, reads):
    """A study whose data is that archive. Gives the folder for --data."""
    write(folder := project.root / "data", {name: content})
    sha256 = hashlib.sha256(content).hexdigest()
    entry = f"[[data]]\npath = '{name}'\nunpack = true\nsha256 = '{sha256}'\n"
    project.write({"run.py": ADDS.format(reads), "rra.toml": plan_for("python run.py") + entry})
    return folder


def tar_with_link(kind, target):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        file, link = tarfile.TarInfo("set/x.txt"), tarfile.TarInfo("set/y.txt")
        file.size, link.type, link.linkname = 4, kind, target
        archive.addfile(file, io.BytesIO(b"40 5"))
        archive.addfile(link)
    return content.getvalue()


@pytest.mark.slow
def test_an_edit_of_unpacked_data_is_kept_and_not_used(project):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("set/x.txt", "40 5")
    data = archived(project, "set.zip", content.getvalue(), "set/x.txt")
    assert project.build(data=data).tasks[0].value == 45
    write(data, {"set.zip.unpacked/set/x.txt": "90 5"})
    again = rra.build(project.code, project.root / "again", data=data, progress=rra.Progress())
    assert again.tasks[0].value == 45
    assert (data / "set.zip.unpacked.kept-1/set/x.txt").read_text() == "90 5"


@pytest.mark.slow
@pytest.mark.parametrize("link", [(tarfile.LNKTYPE, "set/x.txt"), (tarfile.SYMTYPE, "x.txt")])
def test_links_in_a_data_archive_are_kept(project, link):
    data = archived(project, "set.tar", tar_with_link(*link), "set/y.txt")
    assert project.build(data=data).tasks[0].value == 45


@pytest.mark.slow
def test_the_shipped_scripts_run_on_the_oldest_python(project, oldest_python):
    data = archived(project, "set.tar", tar_with_link(tarfile.SYMTYPE, "x.txt"), "set/y.txt")
    project.build(data=data)
    shutil.rmtree(data / "set.tar.unpacked")
    assert shell(project.artifact / "setup/01_environment.sh", cwd="/").returncode == 0
    (tool := project.artifact / ".environment/tool-python").unlink()
    tool.symlink_to(oldest_python)
    done = shell(project.artifact / "verify.sh", cwd="/", DATA_ROOT=data)
    assert (done.returncode, "value: 45" in done.stdout) == (0, True), done.stderr
    assert tool.readlink() == Path(oldest_python)
    for folder in (shipped.templates() / "runtime", shipped.templates() / "tools"):
        compiling = "import sys; [compile(open(p).read(), p, 'exec') for p in sys.argv[1:]]"
        subprocess.run([oldest_python, "-c", compiling, *folder.glob("*.py")], check=True)


def test_a_link_that_leaves_a_data_archive_is_refused_by_name(project):
    data = archived(project, "set.tar", tar_with_link(tarfile.SYMTYPE, "../../y"), "set/x.txt")
    [task] = project.build(data=data).tasks
    assert (task.value, "set/y.txt leads out" in task.reason) == (None, True)


@pytest.mark.slow
def test_a_run_is_made_again_when_a_file_outside_the_code_changes(project):
    write(project.root, {"x.txt": "40 5"})
    script = ADDS.format(str(project.root / "x.txt"))
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    assert "outside-file" in codes(project.build(sandbox="none"))
    assert project.build(sandbox="none").tasks[0].value == 45
    assert len(project.ledger("scored")) == 1
    write(project.root, {"x.txt": "10 5"})
    assert project.build(sandbox="none").tasks[0].value == 15


@pytest.mark.slow
def test_a_linked_data_folder_gives_no_value_from_an_empty_list(project):
    script = "import glob\nprint('value:', len(glob.glob('data/*.txt')))"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    write(project.root, {"disk/a.txt": "7"})
    (project.code / "data").symlink_to(project.root / "disk")
    [task] = project.build().tasks
    assert (task.value, task.reason_code, "link" in task.reason) == (None, "file-needed", True)
    (project.code / "data").unlink()
    assert project.write({"data/a.txt": "7"}).build().tasks[0].value == 1


def test_what_git_ignores_is_left_out_and_counted(project):
    script = (
        "k = 1\ntry:\n    from local import k\nexcept ImportError:\n    pass\nprint('value:', k)"
    )
    rules = "local.py\nprivate/\n"
    project.commit({"run.py": script, "rra.toml": plan_for("python run.py"), ".gitignore": rules})
    results = project.write({"local.py": "k = 2", "private/answers.csv": "1,yes"}).build()
    assert (results.tasks[0].value, "file-needed" in codes(results)) == (1, True)
    assert project.manifest()["source"]["ignored"] == 2
    assert not [*project.out.rglob("answers.csv"), *project.out.rglob("local.py")]
    assert "answers.csv" not in project.guide()

    write(project.artifact, {"src/local.py": "k = 2"})  # as the finding says to
    assert project.build().tasks[0].value == 2
    assert "unchanged" not in project.guide()


@pytest.mark.slow
def test_a_failure_for_lack_of_an_ignored_file_names_it(project):
    files = {"run.py": ADDS.format("x.txt"), "rra.toml": plan_for("python run.py")}
    project.commit(files | {".gitignore": "x.txt"})
    [task] = project.write({"x.txt": "1"}).build().tasks
    assert "x.txt, which is not in the artifact: git ignores it" in task.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        lambda code: write(code, {"run.sh": "echo value: 2"}),
        lambda code: write(code, {"new.txt": ""}),
        lambda code: (code / "other.txt").unlink(),
        lambda code: (code / "run.sh").chmod(0o755),
    ],
    ids=["edited", "added", "removed", "run-bit"],
)
def test_unchanged_is_said_only_of_the_commit_itself(project, change):
    project.commit({"run.sh": "echo value: 1", "other.txt": "", "rra.toml": plan_for("sh run.sh")})
    project.build()
    assert "unchanged" in project.guide()
    change(project.code)
    project.build()
    assert "unchanged" not in project.guide()


@pytest.mark.slow
def test_a_script_is_run_again_once_it_is_executable(project):
    project.write({"go.sh": "#!/bin/sh\necho value: 1\n", "rra.toml": plan_for("./go.sh")})
    assert project.build().tasks[0].value is None
    (project.code / "go.sh").chmod(0o755)
    assert project.build().tasks[0].value == 1


def test_a_clone_of_another_owner_is_refused_by_name(project, monkeypatch):
    project.commit({"rra.toml": plan_for("echo value: 1")})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.root / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(rra.RraError, match="owner is another user"):
        project.build()
    write(project.root, {"gitconfig": f"[safe]\ndirectory = {project.code}\n"})
    assert project.build().tasks[0].value == 1


@pytest.mark.slow
def test_a_launcher_trains_again_only_after_the_code_has_changed(project):
    train = "[[experiment]]\nid = 'train'\ncommand = 'sh train.sh'\n"
    main = plan_for("echo value: $(cat model)", "needs = 'train'", "experiment = 'main'")
    project.write({"rra.toml": train + main})
    outputs = project.artifact / "outputs"

    def launched(value):
        project.write({"train.sh": f"echo {value} >model"}).build()
        assert shell(project.artifact / "experiments/run_main.sh", cwd=project.root).returncode == 0
        measured = json.loads((outputs / "main/run0/metrics.json").read_text())["value"]
        return measured, (outputs / "train/run0/status.json").stat().st_mtime_ns

    assert launched(90) == launched(90)
    write(outputs, {"train/run0/notes.txt": "mine"})
    assert launched(45)[0] == 45
    assert (outputs / "train/run0.kept-1/notes.txt").read_text() == "mine"


@pytest.mark.slow
def test_the_output_folder_may_lie_in_the_code(project):
    project.commit({"rra.toml": plan_for("echo value: 1")})
    for _ in range(2):
        assert cli("build", ".", "-o", "out", cwd=project.code).returncode == 0
    assert [path.name for path in (project.code / "out/artifact/src").iterdir()] == ["rra.toml"]
    assert "unchanged" in (project.code / "out/artifact/reproduction_guideline.md").read_text()
    assert len(list(project.code.glob("out/record/runs/*-scored-*"))) == 1
