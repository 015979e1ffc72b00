import os
import shutil

import pytest
from package_index import PackageIndex
from studies import Project

from rra.execution.sandbox import choose_sandbox

PROVIDERS = ("ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_API", "AZURE_OPENAI", "CLAUDE_")


@pytest.fixture(autouse=True, scope="session")
def own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ:
            if name.startswith(PROVIDERS):
                patch.delenv(name)
        patch.setenv("RRA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PYTHONDONTWRITEBYTECODE", "")  # each `rra` that a test starts would compile
        patch.setenv("UV_PYTHON_DOWNLOADS", "never")
        yield


def _lacking(why):
    """CI installs every tool, so there a skip would hide a fault."""
    (pytest.fail if os.environ.get("RRA_TEST_EVERYTHING") else pytest.skip)(why)


@pytest.fixture(scope="session")
def bwrap(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    sandbox, warning = choose_sandbox("auto", folder, folder / "probe")
    if not sandbox.isolates:
        _lacking(warning)
    return "bwrap"


@pytest.fixture(params=["bwrap", "none"])
def sandbox(request):
    return request.getfixturevalue("bwrap") if request.param == "bwrap" else "none"


@pytest.fixture
def program():
    return lambda name: shutil.which(name) or _lacking(f"{name} is not installed")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def index(monkeypatch):
    with PackageIndex() as served:
        monkeypatch.setenv("UV_DEFAULT_INDEX", served.url)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield served
