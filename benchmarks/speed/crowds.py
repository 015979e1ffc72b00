"""A build of thousands of experiments, made in minutes.

It is `rra.build` itself, but for the launching. The first run and verify.sh are launched. For each
other run the study's script is executed in this process, and what it prints is put where the
launcher would have put it. So the ledger, results and artifact come from rra's own writers.
The report is left empty, for the commands that are timed to write.
"""

import json
import shlex
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import rra
from rra.base.layout import REPORT
from rra.execution.engine import Engine
from rra.execution.launch import perform
from rra.execution.ledger import now
from rra.execution.request import Launch, Outcome
from rra.extract import read_task

_METRICS = ("accuracy", "recall", "precision")
_ROWS_A_TABLE = 25
_SCRIPT = """\
import random
import sys


def main(method, seed):
    draw = random.Random(method * 100 + seed)
    for number, name in enumerate(("accuracy", "recall", "precision")):
        skill = 0.5 + (method * 3 + number) % 40 / 100
        hits = sum(skill + draw.gauss(0, 0.02) for _ in range(50))
        print(f"{name}: {hits / 50:.5f}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
"""


def crowd(folder: Path, tasks: int, experiments: int) -> None:
    """Write `code` and build `out`. An experiment has three runs, and every seventh task misses."""
    code = folder / "code"
    code.mkdir()
    (code / "train.py").write_text(_SCRIPT)
    plan = []
    for method in range(experiments):
        table = method // _ROWS_A_TABLE + 1
        plan.append(
            f'[[experiment]]\nid = "m{method}"\nruns = 3\n'
            f'command = "python train.py {method} {{seed}}"'
        )
        numbers = [method * 3 + number for number in range(len(_METRICS))]
        cells = [f"{50 + number % 40 + 9 * (number % 7 == 0):.1f}" for number in numbers]
        count = tasks // experiments + (method < tasks % experiments)
        plan += [
            f'[[task]]\nid = "m{method}-{name}"\nexperiment = "m{method}"\nreported = "{cell}"\n'
            f'location = "Table {table}, Model {method}, {name}"\nscale = 100\n'
            f"statistic = 'mean'\npaper_runs = 3\nextract = {{ pattern = '{name}: (\\S+)' }}"
            for name, cell in zip(_METRICS[:count], cells, strict=False)
        ]
    (code / "rra.toml").write_text("\n\n".join(plan) + "\n")
    with (
        patch("rra.execution.executors.local.perform", _InProcess(folder / "status.json")),
        patch("rra.pipeline.final_results.keep_report", lambda root, *_: (root / REPORT).touch()),
    ):
        rra.build(code, folder / "out", progress=rra.Progress())


class _InProcess:
    def __init__(self, status: Path) -> None:
        self._status = status
        self._first: Outcome | None = None
        self._script: dict[str, Any] = {"__name__": "train"}
        exec(_SCRIPT, self._script)

    def __call__(
        self, launch: Launch, engine: Engine, folder: Path, gpus: Sequence[str]
    ) -> Outcome:
        request, kept = launch.request, folder / "kept"
        if request.kind == "verify":
            return perform(launch, engine, folder, gpus)
        if not self._first:
            self._first = perform(launch, engine, folder, gpus)
            shutil.copy(kept / "status.json", self._status)
            return self._first
        started, clock = now(), time.monotonic()
        self._script["print"] = partial(print, file=(printed := StringIO()))
        self._script["main"](*map(int, shlex.split(request.command)[2:]))
        kept.mkdir()
        (kept / "stdout.log").write_text(printed.getvalue())
        (kept / "stderr.log").touch()
        shutil.copy(self._status, kept / "status.json")
        listed = launch.artifact / "experiments" / f"tasks_{request.experiment.id}.json"
        metrics = {
            task["id"]: read_task(
                kept, task["extract"], seed=request.seed, scale=task["scale"]
            ).value
            for task in json.loads(listed.read_bytes())
        }
        (kept / "metrics.json").write_text(json.dumps(metrics, indent=1) + "\n")
        (kept / "launcher.log").write_text(f"metrics.json: {json.dumps(metrics)}\n")
        seconds = round(time.monotonic() - clock, 3)
        return replace(self._first, started=started, ended=now(), seconds=seconds)
