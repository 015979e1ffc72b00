"""CI names the tests that may be skipped, and fails for any other."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

NEEDS_DOCKER = (
    "tests/execution/test_sandbox.py::test_docker_runs_as_an_ordinary_user_within_its_limits"
)


@pytest.mark.slow
@pytest.mark.parametrize(("listed", "status"), [("", 1), (NEEDS_DOCKER, 0)])
def test_a_skip_fails_unless_it_is_listed(tmp_path, listed, status):
    (listing := tmp_path / "skips").write_text(listed)
    env = {**os.environ, "RRA_TEST_SKIPS": str(listing), "RRA_TEST_DOCKER_HOST": ""}
    command = [sys.executable, "-m", "pytest", "-n", "1", "-m", "server", NEEDS_DOCKER]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True)
    assert (done.returncode, b"1 skipped" in done.stdout) == (status, True)
