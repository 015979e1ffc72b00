"""A Python as `module load` gives it: in an odd place, and dead without LD_LIBRARY_PATH."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from rra.environment import interpreters
from rra.execution.interpreter import own_interpreter
from rra.execution.libraries import libraries_of
from tests.support import ROOT
from tests.support.studies import plan_for, write

pytestmark = pytest.mark.slow

STUDY = """
    import ctypes, os, sys
    assert "PYTHONHOME" not in os.environ and "unused" not in os.environ["LD_LIBRARY_PATH"]
    print("value:", int("/cluster" in sys.base_prefix))
"""


def move_a_library(program, folder):
    """The program then needs its first library under a new name, which only `folder` has."""
    listed = subprocess.check_output(["ldd", program], text=True)
    name, path = re.search(r"\t(lib[^c]\S+) => (\S+)", listed).groups()
    renamed = "mod" + name[3:]
    program.write_bytes(program.read_bytes().replace(*(f"{n}\0".encode() for n in (name, renamed))))
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, folder / f"{renamed}.0")
    (folder / renamed).symlink_to(f"{renamed}.0")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root, name = tmp_path_factory.mktemp("cluster"), f"python{own_interpreter().minor}"
    python, library = root / "python/bin" / name, root / "python/lib" / name
    left_out = ("*-packages", "test", "config-*", "idlelib", "lib2to3", "*.opt-?.pyc")
    shutil.copytree(Path(os.__file__).parent, library, ignore=shutil.ignore_patterns(*left_out))
    python.parent.mkdir()
    shutil.copy(own_interpreter().path, python)
    move_a_library(python, root / "disk/core")
    for module in library.glob("lib-dynload/_ctypes.*"):
        move_a_library(module, root / "disk/ffi")
    (root / "apps").symlink_to("disk")
    write(root, {"disk/core/private": "", "disk/unused/private": ""})
    assert subprocess.run([python, "-V"], env={}, capture_output=True).returncode == 127
    return root, python


@pytest.fixture
def loaded(cluster, project, monkeypatch):
    root, python = cluster
    folders = (str(root / "apps" / name) for name in ("unused", "core", "ffi"))
    monkeypatch.setenv("LD_LIBRARY_PATH", ":".join(folders))
    plan = plan_for("python run.py", 'env = { LD_LIBRARY_PATH = "build" }', 'reported = "1"')
    project.write({"run.py": STUDY, "rra.toml": plan})
    return python


def build_with(python, project, *options):
    """rra's own packages come by PYTHONPATH, as a module's do."""
    env = {
        "PYTHONHOME": str(python.parents[1]),
        "PYTHONPATH": f"{ROOT}:{sysconfig.get_path('purelib')}",
    }
    env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    argv = [python, "-m", "rra", "build", project.code, "-o", project.out, *options]
    done = subprocess.run(argv, env=os.environ | env, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    [task] = json.loads((project.record / "results.json").read_text())["tasks"]
    assert task["value"] == 1, done.stdout
    assert [run["traced"] for run in project.ledger("scored")] == ["ptrace"]


@pytest.mark.parametrize("name", ["landlock", "apptainer"])
def test_it_runs_rra(project, loaded, name, request):
    build_with(loaded, project, "--sandbox", request.getfixturevalue(name))


@pytest.mark.server
def test_it_runs_rra_on_a_node_that_inherits_nothing(project, loaded, slurm):
    build_with(loaded, project, "--executor", slurm, "--slurm", "export=PATH")


def test_it_runs_the_study(project, loaded, bwrap, monkeypatch):
    monkeypatch.setattr(interpreters, "_candidates", lambda minor: [loaded])
    assert project.build(sandbox=bwrap).tasks[0].value == 1


def test_a_job_is_shown_only_what_its_python_needs(cluster, loaded):
    found, own = libraries_of(loaded, loaded.parents[1]), own_interpreter()
    assert found.folders[0] == str(cluster[0] / "disk/core")
    assert all(path.is_file() and path.name != "private" for path in found.files)
    assert libraries_of(own.path, own.prefix).folders == ()
