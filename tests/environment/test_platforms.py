"""Locks on other platforms than the one that made them, by uv's dry runs."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
from contextlib import closing

import pytest

from rra.base import http, shipped
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.environment import conda
from rra.environment.lock import Resolver, locked_packages
from rra.execution.engine import Engine
from rra.execution.indexes.proxy import open_proxy
from rra.execution.interpreter import own_interpreter, uv_program
from rra.execution.machine import platform_tag
from rra.execution.sandboxes.plain import Plain
from rra.records.manifest import Recipe
from tests.support.studies import plan_for

FOR_UV = {
    "darwin-arm64": "aarch64-apple-darwin",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "linux-x86_64": "x86_64-manylinux_2_28",
}
X86, ARM, MAC = "manylinux2014_x86_64", "manylinux2014_aarch64", "macosx_11_0_arm64"
NEEDS = (
    "nvidia-cublas-cu12; sys_platform == 'linux' and platform_machine == 'x86_64'",
    "appnope; sys_platform == 'darwin'",
    "colorama; sys_platform == 'win32'",
    "six",
)
EXPECTED = {
    "darwin-arm64": {"torch==2.0", "six==1.0", "appnope==1.0"},
    "linux-aarch64": {"torch==2.0", "six==1.0"},
    "linux-x86_64": {"torch==2.0", "six==1.0", "nvidia-cublas-cu12==1.0"},
}


def recipe(*requirements, **more):
    python = own_interpreter().minor
    return Recipe(rung="", python=python, date=None, requirements=requirements, imports=(), **more)


@pytest.fixture
def torch(index):
    for tag in (X86, ARM, MAC):
        index.publish("torch", "2.0", "2020-01-01", requires=NEEDS, tag=f"py3-none-{tag}")
    index.publish("nvidia-cublas-cu12", "1.0", "2020-01-01", tag=f"py3-none-{X86}")
    for name in ("appnope", "colorama", "six"):
        index.publish(name, "1.0", "2020-01-01")
    return index


def lock_for(platform, wanted, folder):
    sandbox = type("Image", (Plain,), {"platform": platform})()
    layout = Layout(folder)
    layout.temporary.mkdir(parents=True)
    engine = Engine(layout, sandbox, Plain(), Progress(), folder)
    with engine.closing:
        return Resolver(engine, own_interpreter()).lock(wanted, folder / "log")


def installed(lock, platform, folder):
    (folder / "lock.txt").write_text(lock)
    argv = [uv_program(), "pip", "install", "--dry-run", "--no-cache", "--python", sys.executable]
    argv += ["--python-platform", FOR_UV[platform], "--target", "empty", "--require-hashes"]
    done = subprocess.run([*argv, "-r", "lock.txt"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr  # with no --no-deps, so nothing is missing
    return {line[3:] for line in done.stderr.splitlines() if line.startswith(" + ")}


@pytest.mark.parametrize(
    ("made_for", "requirements"),
    [("linux-x86_64", ["torch", "nvidia-cublas-cu12==1.0"]), ("linux-aarch64", ["torch"])],
)
def test_a_lock_installs_what_each_platform_needs(torch, tmp_path, made_for, requirements):
    lock = lock_for(made_for, recipe(*requirements), tmp_path)
    assert lock.startswith(f"# For CPython {own_interpreter().minor} on {made_for}.\n# Also for")
    assert {"==".join(pin) for pin in locked_packages(lock).items()} == EXPECTED[made_for]
    assert {each: installed(lock, each, tmp_path) for each in FOR_UV} == EXPECTED


def test_a_build_for_one_kind_of_hardware_is_the_public_one_elsewhere(torch, tmp_path):
    torch.publish("torch", "2.0+cu121", "2020-01-01", requires=NEEDS, tag=f"py3-none-{X86}")
    lock = lock_for("linux-x86_64", recipe("torch==2.0+cu121"), tmp_path)
    assert "torch==2.0+cu121" in installed(lock, "linux-x86_64", tmp_path)
    assert installed(lock, "darwin-arm64", tmp_path) == EXPECTED["darwin-arm64"]


def test_what_another_platform_lacks_does_not_stop_this_one(index, tmp_path):
    index.publish("six", "1.0", "2020-01-01", requires=["absent; sys_platform == 'darwin'"])
    lock = lock_for("linux-x86_64", recipe("six"), tmp_path)
    assert locked_packages(lock) == {"six": "1.0"} and "Also for" not in lock


@pytest.mark.slow
def test_an_artifact_lists_and_installs_only_this_platforms_packages(project, torch):
    torch.publish("toolz", "1.0", "2020-01-01", requires=NEEDS[1:])
    script = "import toolz, importlib.util as u\nprint('value:', int(not u.find_spec('appnope')))"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    assert project.build().tasks[0].value == 1
    environment = project.manifest()["environment"]
    assert environment["packages"] == {"six": "1.0", "toolz": "1.0"}
    lock = (project.artifact / environment["lock"]).read_text()
    assert "appnope==1.0" in installed(lock, "darwin-arm64", project.root)


def test_a_kept_wheel_is_served_in_ranges(index, monkeypatch, tmp_path):
    """Or uv would download all the others too, CUDA's among them, only to resolve."""
    monkeypatch.setenv("RRA_CACHE_DIR", str(tmp_path))
    index.publish("six", "1.0", "2020-01-01")
    (whole,) = index.files.values()
    with closing(open_proxy(uv_program())) as proxy, http.Client() as client:
        url = proxy.page("six")[0]["url"]
        proxy.store.mkdir()
        proxy.kept(hashlib.sha256(whole).hexdigest()).write_bytes(whole)
        index.down = True
        with client.head(url) as head:
            assert head.headers["Accept-Ranges"] == "bytes"
        for asked, status, body in (("5-9", 206, whole[5:10]), ("9-5", 200, whole)):
            with client.get(url, headers={"Range": f"bytes={asked}"}) as part:
                assert (part.status_code, part.content) == (status, body)


def channel(folder, monkeypatch, **subdirs):
    """Each package holds one file, which is named after it and says what it is."""
    for subdir, packages in {"noarch": [], **subdirs}.items():
        (folder / subdir).mkdir(parents=True)
        listed = {}
        for name, version, *depends in packages:
            record = {"name": name, "version": version, "build": "0", "build_number": 0}
            record |= {"depends": depends, "subdir": subdir}
            members = {"info/index.json": json.dumps(record), "info/files": name}
            path = folder / subdir / f"{name}-{version}-0.tar.bz2"
            with tarfile.open(path, "w:bz2") as archive:
                for member, text in (members | {name: f"{version} {subdir}"}).items():
                    info = tarfile.TarInfo(member)
                    info.size = len(text)
                    archive.addfile(info, io.BytesIO(text.encode()))
            listed[path.name] = record | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        (folder / subdir / "repodata.json").write_text(json.dumps({"packages": listed}))
    monkeypatch.setenv("RRA_CONDA_CHANNEL", folder.as_uri())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "library", "said"),
    [("1", "1", ""), ("1", "2", "warning: blas is 3, not 1"), ("2", "1", "--platform linux/a")],
)
def test_a_conda_lock_of_another_platform_is_never_installed(
    tmp_path, monkeypatch, tool, library, said
):
    there = "linux-aarch64" if platform_tag() == "linux-x86_64" else "linux-x86_64"
    own, other = (each.replace("x86_64", "64") for each in (platform_tag(), there))
    packages = {
        other: [("tool", "1", "blas", "arm", "__glibc >=2.17"), ("blas", "1"), ("arm", "1")],
        own: [("tool", tool, "blas"), ("tool", "3"), ("blas", library), ("blas", "3")],
    }
    channel(tmp_path / "channel", monkeypatch, **packages)
    lock = conda.solve(recipe(conda=("tool",)), there)
    assert lock.count(f"/{other}/") == 3
    (tmp_path / "lock").write_text(lock)
    script, prefix = shipped.templates() / "runtime/conda_install.py", tmp_path / "prefix"
    done = subprocess.run(
        [sys.executable, script, prefix, "--lock", tmp_path / "lock"],
        env=os.environ | {"CACHE_ROOT": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert said in done.stderr and ("warning" in done.stderr) == ("warning" in said)
    if tool == "1":
        assert (prefix / "tool").read_text() == f"1 {own}" and not (prefix / "arm").exists()
    else:
        assert done.returncode == 1 and not prefix.exists()
