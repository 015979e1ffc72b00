import fcntl
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rra.execution.sandboxes.choice import find, native, sandbox_class, without_image
from rra.execution.sandboxes.landlock import Landlock
from rra.execution.sandboxes.sandbox import SandboxSettings
from tests.support.package_index import PackageIndex
from tests.support.studies import Project

PROVIDERS = ("ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_API", "AZURE_OPENAI", "CLAUDE_")
SERVICES = ("RRA_ARXIV_URL", "RRA_ARXIV_API_URL", "RRA_GITHUB_API_URL", "RRA_CRAN_SNAPSHOTS")


@pytest.fixture(autouse=True, scope="session")
def own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        for name in os.environ:
            if name.startswith(PROVIDERS):
                patch.delenv(name)
        patch.setenv("RRA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PYTHONDONTWRITEBYTECODE", "")  # each `rra` that a test starts would compile
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.getbasetemp()}/no-docker")
        patch.setenv("SLURM_CONF", os.devnull)
        patch.setenv("UV_PYTHON_DOWNLOADS", "never")
        closed.bind(("127.0.0.1", 0))  # held, and never listening, so it refuses at once
        for name in SERVICES:
            patch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        patch.setenv("no_proxy", ",".join(filter(None, ["127.0.0.1", unproxied])))
        patch.setenv("RRA_ARXIV_PAUSE", "0")
        patch.delenv("RRA_GITHUB_TOKEN", raising=False)
        yield


def _lacking(why):
    pytest.skip(why)


def pytest_sessionfinish(session):
    """In CI a skip could hide a fault, so each must be listed by name in RRA_TEST_SKIPS."""
    listing = os.environ.get("RRA_TEST_SKIPS")
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if not listing or hasattr(session.config, "workerinput"):
        return
    allowed = Path(listing).read_text().splitlines()
    skipped = (report.nodeid for report in terminal.stats.get("skipped", ()))
    for name in sorted(set(skipped) - set(allowed)):
        terminal.write_line(f"FAILED: {name} was skipped, and {listing} does not list it")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _working(names, tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    sandbox, why = find(names, SandboxSettings(folder, folder / "probe"))
    return sandbox.name if sandbox else _lacking(why)


@pytest.fixture(scope="session")
def bwrap(tmp_path_factory):
    return _working(["bwrap"], tmp_path_factory)


@pytest.fixture(scope="session")
def landlock(tmp_path_factory):
    return _working(["landlock"], tmp_path_factory)


@pytest.fixture(scope="session")
def apptainer(tmp_path_factory):
    return _working(["apptainer"], tmp_path_factory)


@pytest.fixture
def landlock_alone(landlock, monkeypatch):
    """As where user namespaces are forbidden."""
    monkeypatch.setattr(Landlock, "forms", lambda private: [Landlock(private, namespaces=False)])
    return landlock


@pytest.fixture(scope="session")
def isolated(tmp_path_factory):
    """Whichever sandbox `auto` takes here."""
    return _working(without_image(), tmp_path_factory)


@pytest.fixture
def no_sandbox(monkeypatch):
    """A machine on which none works."""
    for name in without_image():
        monkeypatch.setattr(sandbox_class(name), "forms", lambda private: [])


@pytest.fixture
def docker(monkeypatch):
    """Only the private engine of .ci/docker is ever used, never the developer's own."""
    host = os.environ.get("RRA_TEST_DOCKER_HOST") or _lacking("no private Docker engine")
    monkeypatch.setenv("DOCKER_HOST", host)
    monkeypatch.setenv("RRA_BASE_IMAGE", "rra-test-base")
    return "docker"


@pytest.fixture
def slurm(monkeypatch):
    """Only the private cluster of .ci/slurm is ever used, and by one test at a time."""
    path = os.environ.get("RRA_TEST_SLURM_CONF") or _lacking("no private Slurm")
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SLURM_CONF", path)
    with open(path) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield "slurm"
        subprocess.run(["scancel", "--me"], check=True)


@pytest.fixture
def clients():
    """Only the coding agents of .ci/clients are ever run, never the developer's own."""
    return os.environ.get("RRA_TEST_CLIENTS") or _lacking("no pinned coding agents")


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    """Stand-ins for nvidia-smi, which lists two, and for the driver, whose file is returned."""
    program = tmp_path / "bin" / "nvidia-smi"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho Model A\necho Model B\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if not shutil.which("cc"):
        _lacking("there is no C compiler")
    library = tmp_path / "driver" / "libcuda.so.1"
    library.parent.mkdir()
    source = """#include <stdio.h>
    int cuInit(int flags) { return fopen("/proc/thread-self/comm", "w") ? 0 : 304; }
    int cuDeviceGetCount(int *count) { *count = 2; return 0; }"""
    compiling = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library.with_name("libcuda.so.580")]
    subprocess.run(compiling, input=source.encode(), check=True)
    library.symlink_to("libcuda.so.580")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent), prepend=os.pathsep)
    return library


# These have fixtures of their own, and the README's command leaves them out.
SPECIAL = {
    "apptainer": pytest.mark.slow,
    "bwrap": pytest.mark.slow,
    "docker": pytest.mark.server,
    "landlock_alone": pytest.mark.slow,
}
FORMS = [*native(), "landlock_alone"] if sys.platform == "linux" else native()
ISOLATING = [pytest.param(name, marks=SPECIAL.get(name, ())) for name in FORMS]


def _asked_for(request, tmp_path_factory):
    if request.param in SPECIAL:
        return request.getfixturevalue(request.param)
    return _working([request.param], tmp_path_factory)


@pytest.fixture(params=[*ISOLATING, pytest.param("none", marks=pytest.mark.slow)])
def sandbox(request, tmp_path_factory):
    """Each member of the table SANDBOXES that this kind of system can have."""
    return _asked_for(request, tmp_path_factory)


@pytest.fixture(params=ISOLATING)
def isolating(request, tmp_path_factory):
    return _asked_for(request, tmp_path_factory)


@pytest.fixture
def oldest_python():
    """The oldest that an artifact's scripts promise to run on."""
    return os.environ.get("RRA_TEST_OLDEST_PYTHON") or _lacking("no Python 3.8")


@pytest.fixture
def program():
    return lambda name: shutil.which(name) or _lacking(f"{name} is not installed")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """A test that uses it is marked `server`."""
    from tests.support.browser import chromium

    found = [shutil.which(name) or _lacking(f"no {name}") for name in ("chromium", "chromedriver")]
    with chromium(*found, tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def index(monkeypatch):
    with PackageIndex() as served:
        monkeypatch.setenv("RRA_CONDA_CHANNEL", f"{served.address}/conda")
        monkeypatch.setenv("UV_DEFAULT_INDEX", served.url)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield served
