"""Validate, score, audit and report a build of many tasks, and one of ten times as many."""

import csv
import json
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from rra.base.files import remove

from .crowds import crowd
from .rows import RRA, Cost, Row, fixture, measure

_TASKS, _EXPERIMENTS = 1_463, 502
_TOGETHER = """
import rra
from rra.publish.report.main import report
rra.validate("out"), rra.score("new.csv", "out"), rra.audit("out"), report("out")
"""


def _make(folder: Path, times: int) -> None:
    crowd(folder, _TASKS * times, _EXPERIMENTS * times)
    tasks = json.loads((folder / "out/record/results.json").read_bytes())["tasks"]
    with (folder / "new.csv").open("w", newline="") as file:
        rows = ((task["id"], task["values"][0]) for task in tasks)
        csv.writer(file).writerows([("task", "value"), *rows])


def _four(folder: Path, times: int) -> Cost:
    """Each command is a process of its own, and the audit renews the build's report too."""
    remove(folder / "out" / "audit")
    costs = {
        name: measure(RRA, name, *arguments, cwd=folder)
        for name, *arguments in (
            ("validate", "out"),
            ("score", "new.csv", "--references", "out"),
            ("audit", "out"),
            ("report", "out"),
        )
    }
    audited = json.loads((folder / "out/audit/audit.json").read_bytes())["tasks"]
    if [task["verdict"] for task in audited] != ["valid"] * _TASKS * times:
        raise RuntimeError(f"The audit does not find every task of {folder} valid.")
    return Cost(
        sum(cost.seconds for cost in costs.values()),
        sum(cost.cpu_seconds for cost in costs.values()),
        max(cost.megabytes for cost in costs.values()),
        ", ".join(f"{name} {cost.seconds:.1f}" for name, cost in costs.items()),
    )


def tasks(folder: Path) -> Iterator[Row]:
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
        made = (pool.submit(fixture, folder / f"x{n}", partial(_make, times=n)) for n in (1, 10))
        one, ten = (each.result() for each in made)
    small = _four(one, 1)
    together = measure(sys.executable, "-c", _TOGETHER, cwd=one)
    large = _four(ten, 10)
    ratio = large.seconds / small.seconds
    yield Row(
        f"Validate, score, audit and report {_TASKS:,} tasks of {_EXPERIMENTS} experiments",
        f"{small.seconds:.1f} s ({small.output}), {small.cpu_seconds:.1f} s of CPU; "
        f"{small.megabytes:.0f} MB",
        f"That is four processes. In one: {together.seconds:.1f} s",
        "Under 5 s",
        small.seconds < 5,
    )
    yield Row(
        "Ten times as many",
        f"{large.seconds:.1f} s, {ratio:.1f} times ({large.output}); {large.megabytes:.0f} MB",
        f"{small.seconds:.1f} s",
        "12 times, and under 1 GB",
        ratio <= 12 and large.megabytes < 1000,
    )
