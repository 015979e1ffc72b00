"""The tutorial's commands work in order, and print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "examples" / "bandits", clone / "examples" / "bandits")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    blocks = re.findall(r"(?ms)^```(sh|text)\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text())
    assert len(blocks) > 10
    folder, printed = clone, ""
    for kind, text in blocks:
        if kind == "text":
            assert [s for s in text.splitlines() if " ".join(s.split()) not in printed] == []
            continue
        command = ["bash", "-ec", f"{text}pwd >{tmp_path}/folder"]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == text.endswith("# exits with 1\n"), done.stdout + done.stderr
        folder, printed = (tmp_path / "folder").read_text().strip(), " ".join(done.stdout.split())
