"""The artifact's launcher on a folder of code, with no build around it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from rra.artifact import scripts
from tests.support.studies import write


@dataclass
class Ran:
    status: int
    said: str
    folder: Path

    @property
    def lines(self):
        return (self.folder / "stdout.log").read_text().splitlines()

    @property
    def values(self):
        path = self.folder / "metrics.json"
        return json.loads(path.read_text()) if path.exists() else {}


def launch(root, command, files=None, extract=None, haste=1, options=(), **variables):
    """`haste` divides the times for which an idle process is waited for."""
    tools = scripts.tools()
    hurry = f"PATIENCE.update({{k: v / {haste} for k, v in PATIENCE.items()}})\n"
    tools["experiments/background.py"] += hurry.encode()
    write(root, tools)
    (root / "experiments/notebooks/run-notebook").chmod(0o755)
    write(root / "src", {".keep": "", **(files or {})})
    tasks = [{"id": "value", "scale": 1, "extract": extract}] if extract else []
    write(root, {"experiments/tasks_main.json": json.dumps(tasks)})
    (root / "env/bin").mkdir(parents=True, exist_ok=True)
    for link in (root / "env/bin/python", root / "env/tool-python"):
        link.unlink(missing_ok=True)
        link.symlink_to(Path(sys.executable).resolve())
    env = {f"{name.upper()}_ROOT": str(root / name) for name in ("env", "data", "cache", "output")}
    argv = [sys.executable, "-S", root / "experiments/launch.py", "--id=main", "--workdir=."]
    argv += [f"--output={extract['file']}"] if extract and "file" in extract else []
    done = subprocess.run(
        [*argv, *options, f"--command={command}"],
        env={"PATH": os.environ["PATH"], **env, **variables},
        capture_output=True,
        text=True,
        timeout=120,
    )
    return Ran(done.returncode, done.stderr, root / "output/main/run0")
