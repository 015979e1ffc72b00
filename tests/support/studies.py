"""Small studies on disk, built for real."""

import json
import os
import subprocess
import sys
import textwrap

import rra

SCRIPT = """
    import random, sys
    print("accuracy:", round(0.9 + random.Random(int(sys.argv[1])).random() / 100, 4))
"""
VALUES = (90.84, 90.13, 90.96)  # for the seeds 0, 1 and 2
PLAN = r"""
    [[experiment]]
    id = "main"
    command = "python train.py {seed}"
    runs = 3

    [[task]]
    id = "accuracy"
    reported = "90.6 ± 0.4"
    statistic = "mean"
    paper_runs = 3
    scale = 100
    extract = { pattern = 'accuracy: (\S+)' }
"""


def plan_for(command, experiment="", task="", extract=r"pattern = 'value: (\S+)'"):
    return (
        f'[[experiment]]\nid = "main"\ncommand = {json.dumps(command)}\n{experiment}\n'
        f'[[task]]\nid = "value"\nextract = {{ {extract} }}\n{task}\n'
    )


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )


def cli(*arguments, **options):
    command = [sys.executable, "-m", "rra", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def shell(script, *arguments, cwd, **variables):
    """As a stranger would run it: no rra, and no virtual environment of ours."""
    folders = [p for p in os.get_exec_path() if not os.path.exists(os.path.join(p, "rra"))]
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL_", "RRA_"))}
    env = {**kept, "PATH": os.pathsep.join(folders), **{k: str(v) for k, v in variables.items()}}
    command = ["bash", str(script), *arguments]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=240)


def faults(results):
    """Codes, without the audit's doubts about a study that computes next to nothing."""
    return codes(results) - {code for task in results.tasks for code in task.doubts}


def codes(results):
    return {finding.code for finding in results.findings} - {"no-sandbox", "reads-untraced"}


class Project:
    def __init__(self, root):
        self.root, self.code, self.out = root, root / "code", root / "out"
        self.artifact, self.record = self.out / "artifact", self.out / "record"

    def write(self, files):
        write(self.code, files)
        return self

    def standard(self):
        return self.write({"train.py": SCRIPT, "rra.toml": PLAN})

    def build(self, code=None, **options):
        return rra.build(code or self.code, self.out, progress=rra.Progress(), **options)

    def ledger(self, kind=None):
        entries = map(json.loads, (self.record / "ledger.jsonl").read_text().splitlines())
        return [entry for entry in entries if kind in (None, entry["kind"])]

    def manifest(self):
        return json.loads((self.artifact / "rra.json").read_text())

    def guide(self):
        return (self.artifact / "reproduction_guideline.md").read_text()

    def git(self, *arguments, date="2023-11-01", author="Author"):
        stamp = f"{date}T12:00:00Z"
        env = {**os.environ, "GIT_AUTHOR_DATE": stamp, "GIT_COMMITTER_DATE": stamp}
        who = ["-c", f"user.name={author}", "-c", "user.email=a@example.org"]
        command = ["git", *who, "-c", "commit.gpgsign=false", *arguments]
        done = subprocess.run(command, cwd=self.code, env=env, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def commit(self, files, **who):
        self.write(files)
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", **who)
        return self.git("rev-parse", "HEAD")
