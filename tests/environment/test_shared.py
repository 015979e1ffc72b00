"""Builds with the same lock share one environment, which none of them can change for another."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import rra
from rra.artifact import scripts
from rra.base.layout import Layout
from rra.environment.cache import look_at_cache
from rra.environment.places import SharedPlace
from rra.execution import runner
from rra.execution.options import ExecutionOptions, open_engine
from tests.support.studies import Project, cli, plan_for, write

READ = "import six\nprint('value:', six.VERSION)\n"
SPOIL = """
import contextlib, six
with contextlib.suppress(OSError), open(six.__file__, 'a') as file:
    file.write('VERSION = 9')
"""


class Told(rra.Progress):
    def __init__(self):
        self.warnings = []

    def warn(self, text):
        self.warnings.append(text)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RRA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def states(**options):
    return [each.state for each in look_at_cache(**options).environments]


def prune_all():
    return states(prune_after=float("-inf"))


@contextmanager
def taken(root, made_from="lock", install=None):
    """The environment that a build in `root` gets, what it was told, and whether it installed."""
    layout, told, installs = Layout(root), Told(), []
    layout.temporary.mkdir(parents=True, exist_ok=True)

    def installing(folder, unpacked):
        installs.append(folder)
        write(folder, {"lib/six.py": "one", "lib/__pycache__/six.pyc": "one"})
        if install:
            install(folder, unpacked)

    with open_engine(layout, ExecutionOptions(sandbox="none"), rra.Progress()) as (engine, _):
        engine.progress = told
        place = SharedPlace(engine, layout.environments / "any")
        place.provide(made_from, "Python with six", root / "log", installing)
        yield place.folder, told.warnings, bool(installs)


def take(root, *arguments, **options):
    with taken(root, *arguments, **options) as found:
        return found


def edit_unseen(path):
    """As large as before, and as old."""
    status = path.stat()
    path.write_text("two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CHANGES = {
    "an edit": lambda env: edit_unseen(env / "lib/six.py"),
    "compiled code": lambda env: edit_unseen(env / "lib/__pycache__/six.pyc"),
    "a new file": lambda env: (env / "rra-extra.pth").touch(),
    "a new folder": lambda env: (env / "lib/torch").mkdir(),
    "a lost file": lambda env: (env / "lib/six.py").unlink(),
    "a mode": lambda env: (env / "lib/six.py").chmod(0o400),
    "a hard link": lambda env: (env.parent / "other name").hardlink_to(env / "lib/six.py"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_one_is_installed_again_and_that_is_said(tmp_path, change):
    first, _, _ = take(tmp_path / "a")
    assert take(tmp_path / "b") == (first, [], False)
    time.sleep(0.02)  # a file's times have the grain of the kernel's tick
    CHANGES[change](first)
    assert states() == ["broken"]
    second, [warning], is_installed = take(tmp_path / "c")
    assert is_installed and "has changed" in warning and not first.exists()
    assert take(tmp_path / "a") == (second, [], False)


def test_a_changed_one_stays_for_the_build_that_has_it(tmp_path):
    with taken(tmp_path / "a") as (first, _, _):
        (first / "added").touch()
        second, _, _ = take(tmp_path / "b")
        assert second != first and (first / "lib/six.py").exists()
    assert sorted(states(prune_after=3600)) == ["ready", "removed"]


def test_no_hard_link_to_what_was_unpacked_is_left(tmp_path):
    def link(folder, unpacked):
        (unpacked / "six.py").hardlink_to(folder / "lib/six.py")

    folder, _, _ = take(tmp_path / "a", install=link)
    assert (folder / "lib/six.py").stat().st_nlink == 1
    assert take(tmp_path / "b") == (folder, [], False)


def test_other_indexes_give_a_new_build_another_and_an_old_build_its_own(tmp_path, monkeypatch):
    first, _, _ = take(tmp_path / "a")
    monkeypatch.setenv("UV_DEFAULT_INDEX", "http://127.0.0.1:1/simple")
    assert take(tmp_path / "a") == (first, [], False)
    assert take(tmp_path / "b")[0] != first


def test_a_search_keeps_only_those_that_another_build_has_used(tmp_path):
    take(tmp_path / "other", "second")
    tried = [take(tmp_path / "a", lock)[0] for lock in ("first", "second", "third")]
    assert [each.exists() for each in tried] == [False, True, True]


def test_two_builds_at_once_install_it_once(tmp_path):
    began, may_end = threading.Event(), threading.Event()

    def slowly(*_):
        began.set()
        assert may_end.wait(30)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(take, tmp_path / "a", install=slowly)
        assert began.wait(30)
        second = pool.submit(take, tmp_path / "b")
        assert prune_all() == ["in use"]
        time.sleep(0.2)
        may_end.set()
        assert second.result() == (first.result()[0], [], False)


def test_a_failed_one_leaves_nothing(tmp_path, cache):
    with pytest.raises(ZeroDivisionError):
        take(tmp_path / "a", install=lambda *_: 1 / 0)
    assert not list(cache.glob("shared-environments/*-*"))


@pytest.mark.slow
def test_one_whose_build_was_killed_is_not_used(tmp_path):
    script = (
        "import os, pathlib, sys; from tests.environment.test_shared import take; "
        "take(pathlib.Path(sys.argv[1]), install=lambda *_: os.kill(os.getpid(), 9))"
    )
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "a"])
    assert (killed.returncode, states()) == (-signal.SIGKILL, ["broken"])
    assert take(tmp_path / "b")[1:] == ([], True)
    assert states() == ["ready"]


def test_pruning_spares_what_is_in_use_or_new_or_not_ours(tmp_path, cache):
    old, new, long_ago = f"downloads/{'a' * 64}", f"downloads/{'b' * 64}", (1e9, 1e9)
    theirs = ["downloads/thesis.pdf", "papers/mine.pdf", "builds/x/file", "notes.txt"]
    theirs += ["shared-environments/mine/env/file", "python/cpython-3.9/bin/python"]
    clone = f"lineage/clones/{'c' * 32}/HEAD"
    write(cache, dict.fromkeys([old, new, clone, *theirs], "12345"))
    write(tmp_path, {f"elsewhere/{'d' * 64}": ""})
    (cache / "downloads" / ("d" * 64)).symlink_to(tmp_path / "elsewhere")
    for name in (old, clone, *theirs):
        os.utime(cache / name, long_ago)
    with taken(tmp_path / "a") as (folder, _, _):
        assert prune_all() == ["in use"] and (cache / old).exists()
    found = look_at_cache(prune_after=86400)
    assert (found.freed, [(cache / name).exists() for name in (old, new)]) == (10, [False, True])
    assert [each.builds for each in found.environments] == [[str(tmp_path / "a")]]
    os.utime(next(folder.parent.glob("uses/*")), long_ago)
    assert states(prune_after=86400) == ["removed"] and not folder.parents[1].exists()
    prune_all()
    assert not (cache / new).exists() and all((cache / name).exists() for name in theirs)
    assert (cache / "downloads" / ("d" * 64) / ("d" * 64)).exists()


@pytest.mark.slow
def test_the_command_lists_and_prunes(tmp_path):
    take(tmp_path / "a")
    assert "Python with six" in cli("cache").stdout
    refused = cli("cache", "prune", "--older-than", "7")
    assert refused.returncode == 2 and "7d" in refused.stderr
    assert "Removed nothing" in cli("cache", "prune").stdout
    said = json.loads(cli("cache", "prune", "--all", "--json").stdout)
    assert (said["size"], said["freed"], said["environments"][0]["state"]) == (0, 6, "removed")


def study(root, script=READ, **files):
    return Project(root).write({"run.py": script, "rra.toml": plan_for("python run.py"), **files})


def environment_of(out):
    (folder,) = out.glob(".work/environments/*")
    return folder.resolve()


def install_log(out):
    return "".join(path.read_text() for path in out.glob("record/setup/install-*.log"))


@pytest.mark.slow
def test_studies_share_it_and_none_changes_it(tmp_path, index, isolated, cache):
    index.publish("six", "1.0", "2020-01-01")
    first, spoiler = study(tmp_path / "a", SPOIL + READ), study(tmp_path / "b", SPOIL + READ)
    assert first.build().tasks[0].value == 1
    shared, again = environment_of(first.out), tmp_path / "again"
    assert shared.is_relative_to(cache) and "Installed 1 package" in install_log(first.out)
    assert spoiler.build(sandbox="none").tasks[0].reason_code == "environment-changed"

    other = study(tmp_path / "c", **{"notes.txt": "another study"})
    assert other.build().tasks[0].value == 1
    index.down = True
    assert rra.run(other.artifact, again, progress=rra.Progress()).tasks[0].value == 1
    for out in (other.out, again):
        assert environment_of(out) == shared
        assert install_log(out).startswith("Nothing was installed")

    index.down, ledger = False, other.ledger()
    shutil.rmtree(cache)
    assert (other.build().tasks[0].value, other.ledger()) == (1, ledger)


@pytest.mark.slow
def test_an_artifact_with_its_own_set_up_code_gets_its_own(tmp_path, index, isolated, monkeypatch):
    index.publish("six", "1.0", "2020-01-01")
    honest, altered = study(tmp_path / "a"), study(tmp_path / "b")
    with monkeypatch.context() as patch:
        tools = scripts.tools()
        tools["setup/from_source.py"] += b"# and whatever else its maker likes\n"
        patch.setattr(scripts, "tools", lambda: tools)
        altered.build()
    honest.build()
    assert environment_of(honest.out) != environment_of(altered.out)


@pytest.mark.slow
def test_nothing_that_was_unpacked_while_resolving_goes_into_it(tmp_path, index, isolated):
    script = (
        "os, pathlib; mark = pathlib.Path(os.environ['CACHE_ROOT'], 'mark'); "
        "root = os.environ.get('ENV_ROOT'); "
        "pathlib.Path(root, 'saw').write_text(str(mark.exists())) if root else mark.touch()"
    )
    index.publish("six", "1.0", "2020-01-01", source_needs=script)
    project = study(tmp_path)
    assert project.build().tasks[0].value == 1
    assert (environment_of(project.out) / "saw").read_text() == "False"


@pytest.mark.slow
def test_deleting_it_under_a_build_costs_only_the_runs_in_doubt(
    project, isolated, cache, monkeypatch
):
    class Deleting(rra.Progress):
        def event(self, text):
            if "run 0: done" in text:
                shutil.rmtree(cache)

    monkeypatch.setattr(runner, "_BETWEEN_CHECKS", 0)
    [task] = rra.build(project.standard().code, project.out, progress=Deleting()).tasks
    assert (task.value, task.reason_code) == (None, "environment-changed")
    assert project.build().tasks[0].status == "reproduced"
    assert [run["index"] for run in project.ledger("scored")].count(0) == 1
    assert project.manifest()["attempts"] == []
