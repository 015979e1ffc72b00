"""CODE as a folder, a git repository or an archive."""

import io
import shutil
import tarfile
import zipfile

import pytest

import rra
from rra.base.tree import Hasher
from tests.support.studies import PLAN, SCRIPT, VALUES, plan_for, write


def snapshot(folder):
    times = {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}
    return Hasher().tree(folder, lambda _: False), times


def test_a_folder_is_pinned_and_never_written_to(project):
    commit = project.commit(
        {"rra.toml": plan_for("echo x >> old; rm -r d; echo value: 1"), "old": "", "d/f": ""}
    )
    project.write({"untracked.txt": ""})
    before = snapshot(project.code)
    assert project.build().tasks[0].value == 1
    assert snapshot(project.code) == before
    source = project.manifest()["source"]
    assert (source["commit"], source["dirty"]) == (commit, True)
    assert (project.artifact / "src/old").read_text() == ""
    assert not (project.artifact / "src/.git").exists()


@pytest.mark.slow
def test_a_ref_is_built_and_stays_pinned(project):
    first = project.commit({"run.sh": "echo value: 1", "rra.toml": plan_for("sh run.sh")})
    project.git("branch", "paper")
    project.commit({"run.sh": "echo value: 2"})
    url = project.code.as_uri()
    assert project.build(url, ref="paper").tasks[0].value == 1
    project.git("branch", "-f", "paper")
    assert project.build(url, ref="paper").tasks[0].value == 1
    assert project.manifest()["source"]["commit"] == first
    assert project.build(url).tasks[0].value == 2
    with pytest.raises(rra.RraError, match="no commit, tag or branch 'nope'"):
        project.build(url, ref="nope")


@pytest.mark.slow
def test_a_remote_repository_is_cloned_and_its_password_kept_out(project):
    from tests.support.package_index import Served, reply

    commit = project.commit({"train.py": SCRIPT, "rra.toml": PLAN})
    project.git("update-server-info")

    def respond(request):
        path = project.code / ".git" / request.path.split("?")[0].removeprefix("/study.git/")
        reply(request, *((200, path.read_bytes()) if path.is_file() else (404,)))

    with Served(respond) as server:
        url = f"{server.address}/study.git"
        assert project.build(url.replace("//", "//me:hunter2@")).tasks[0].values == VALUES
        with pytest.raises(rra.RraError, match="Cannot clone"):
            project.build(f"{server.address}/absent.git")
    assert project.manifest()["source"]["url"] == url
    assert project.manifest()["source"]["commit"] == commit
    assert not [p for p in project.out.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]


@pytest.mark.slow
def test_a_blob_that_git_lacks_is_reported(project):
    project.commit({"train.py": SCRIPT, "rra.toml": PLAN, "big.bin": "data"})
    blob = project.git("rev-parse", "HEAD:big.bin")
    (project.code / ".git/objects" / blob[:2] / blob[2:]).unlink()
    results = project.build(project.code.as_uri())
    assert results.tasks[0].values == VALUES
    assert [f.path for f in results.findings if f.code == "file-left-out"] == ["big.bin"]


def test_keys_environments_and_outer_links_stay_out(project):
    project.standard().write({".env": "KEY=1", "env/pyvenv.cfg": "", "data/x": "1"})
    write(project.root, {"secret": "s"})
    (project.code / "empty").mkdir()
    for name, target in {
        "out": "../secret",
        "in": "data",
        "abs": project.code / "data/x",
        "loop": "loop",
    }.items():
        (project.code / name).symlink_to(target)
    project.build()
    src = project.artifact / "src"
    assert set(project.manifest()["source"]["left_out"]) == {".env", "env", "out"}
    assert [str((src / name).readlink()) for name in ("in", "abs")] == ["data", "data/x"]
    assert (src / "empty").is_dir()
    assert rra.validate(project.artifact).valid


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_an_archive(project, kind):
    project.standard()
    archive = shutil.make_archive(project.root / "my study", kind, project.root, "code")
    assert project.build(archive).tasks[0].values == VALUES
    assert (project.artifact / "src/train.py").is_file()


def tar_of(path, *members):
    with tarfile.open(path, "w") as tar:
        for name, kind, link in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, link
            tar.addfile(info, io.BytesIO())


@pytest.mark.parametrize(
    "members",
    [
        [("../escaped", tarfile.REGTYPE, "")],
        [("{root}/escaped", tarfile.REGTYPE, "")],
        [("up", tarfile.SYMTYPE, "{root}"), ("up/escaped", tarfile.REGTYPE, "")],
        [("hard", tarfile.LNKTYPE, "../../x")],
    ],
)
def test_a_tar_that_escapes_is_refused(project, members):
    root = project.root
    tar_of(root / "a.tar", *((n.format(root=root), k, x.format(root=root)) for n, k, x in members))
    with pytest.raises(rra.RraError, match="outside its own folder"):
        project.build(root / "a.tar", command="true")
    assert [path.name for path in root.iterdir()] == ["a.tar"]


@pytest.mark.parametrize("name", ["../escaped", "a\\..\\..\\escaped"])
def test_a_zip_that_escapes_is_refused(project, name):
    with zipfile.ZipFile(project.root / "a.zip", "w") as archive:
        archive.writestr(name, "x")
    with pytest.raises(rra.RraError, match="outside its own folder"):
        project.build(project.root / "a.zip", command="true")


def test_a_truncated_archive_and_an_oversized_one_are_refused(project, monkeypatch):
    project.write({f"f{n}": str(n**50) * 50 for n in range(40)})
    archive = project.root / shutil.make_archive(project.root / "a", "gztar", project.code)
    monkeypatch.setenv("RRA_MAX_FILES", "10")
    with pytest.raises(rra.RraError, match="more than 10 files"):
        project.build(archive, command="true")
    monkeypatch.delenv("RRA_MAX_FILES")
    archive.write_bytes(archive.read_bytes()[:-400])
    with pytest.raises(rra.RraError, match=r"Cannot unpack|cut short"):
        project.build(archive, command="true")
