"""What the engine adds to a run, and what a second job gains."""

import json
import shutil
import statistics
import sys
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from .rows import RRA, Row, fresh, measure, side_by_side

Entry = Mapping[str, Any]

# It computes until it has used a given processor time, so the machine's drift is in neither side.
# A tracer's time is not the job's own, and comes on top.
_JOB = """
import sys, time
seconds, seed = map(int, sys.argv[1:])
for step in range(100 * seconds):
    with open(f"inputs/{step % 100}.txt") as file:
        file.read()
    while time.process_time() < (step + 1) / 100:
        sum(range(20_000))
print("value:", 1 + seed / 1000)
"""


def plan(command: str, runs: int, name: str = "main") -> str:
    """One experiment, and a task for the `value:` that it prints."""
    return (
        f'[[experiment]]\nid = "{name}"\ncommand = {json.dumps(command)}\nruns = {runs}\n'
        f'[[task]]\nid = "{name}"\nexperiment = "{name}"\n'
        "extract = { pattern = 'value: (\\S+)' }\n"
    )


def scored(out: Path) -> list[Entry]:
    """A build's scored runs, in the order of their start."""
    entries = map(json.loads, (out / "record" / "ledger.jsonl").read_text().splitlines())
    return sorted((e for e in entries if e["kind"] == "scored"), key=lambda e: e["started"])


def moment(entry: Entry, which: str = "started") -> float:
    return datetime.fromisoformat(entry[which]).timestamp()


def turns(runs: list[Entry], experiment: str = "main") -> list[float]:
    """Seconds from a run's start to the next one's, which hold all that is done for a run."""
    return [moment(b) - moment(a) for a, b in pairwise(runs) if a["experiment"] == experiment]


def _study(folder: Path, text: str) -> Path:
    code = fresh(folder / "code")
    (code / "inputs").mkdir()
    for number in range(100):
        (code / "inputs" / f"{number}.txt").write_text(f"{number}\n" * 100)
    (code / "job.py").write_text(_JOB)
    (code / "rra.toml").write_text(text)
    return code


def _reprozip(folder: Path, code: Path, bare: float) -> str:
    if not (program := shutil.which("reprozip")):
        return "ReproZip is not on the PATH"
    home = fresh(folder / "reprozip")
    env = {"HOME": str(home), "REPROZIP_USAGE_STATS": "off"}
    job = (sys.executable, "job.py", "10", "0")
    traced = measure(program, "trace", "-d", home / "trace", *job, cwd=code, env=env)
    return f"ReproZip's trace {traced.seconds / bare:.2f} times"


def overhead(folder: Path) -> Iterator[Row]:
    text = plan("python job.py 10 {seed}", 1, "long") + plan("python job.py 0 {seed}", 21, "empty")
    code, out = _study(folder, text), fresh(folder / "out")
    measure(RRA, "build", code, "-o", out, "--jobs", "1")
    runs = scored(out)
    (python,) = out.glob(".work/environments/*/bin/python")
    job = partial(measure, python, "job.py", cwd=code)

    (long,), bare = turns(runs, "long"), job("10", "0").seconds
    yield Row(
        f"A 10 s experiment, in {runs[0]['sandbox']}, traced by {runs[0]['traced']}",
        f"{long:.2f} s, {long / bare:.3f} times bare",
        f"bare {bare:.2f} s; {_reprozip(folder, code, bare)}",
        "at most 1.03 times",
        long <= 1.03 * bare,
    )
    (alone,) = side_by_side(partial(job, "0", "0"), times=20)
    added = statistics.median(turns(runs, "empty")) - alone.seconds
    yield Row(
        "What is added to each of 20 runs that do nothing",
        f"{added:.3f} s",
        f"bare {alone.seconds:.3f} s",
        "at most 0.2 s",
        added <= 0.2,
    )


def jobs(folder: Path) -> Iterator[Row]:
    code = _study(folder, plan("python job.py 1 {seed}", 20))
    spans, builds = [], []
    for count in ("1", "2"):
        out = fresh(folder / "out")
        builds.append(measure(RRA, "build", code, "-o", out, "--jobs", count).seconds)
        runs = scored(out)
        spans.append(max(moment(run, "ended") for run in runs) - moment(runs[0]))
    gain = spans[0] / spans[1]
    yield Row(
        "Twenty one-core runs of 1 s, `--jobs 2`",
        f"{spans[1]:.1f} s, {gain:.2f} times as fast (the whole build {builds[0] / builds[1]:.2f})",
        f"`--jobs 1` {spans[0]:.1f} s",
        "1.8 times as fast",
        gain >= 1.8,
    )
