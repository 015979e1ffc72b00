"""Make an artifact's runs with its own launchers, and show each new value beside the recorded one.

This gives no verdict. `rra run` does, with an interval for the variation between runs.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
from collections import deque
from pathlib import Path
from typing import Any

STATISTICS: dict[str, Any] = {"median": statistics.median, "min": min, "max": max}
NO_MEASUREMENT = ("stale-output", "not-the-code")  # the build showed that of what such runs print


class Artifact:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.manifest = json.loads((self.root / "rra.json").read_text(encoding="utf-8"))
        self.outputs = Path(os.environ.get("OUTPUT_ROOT") or self.root / "outputs").resolve()
        self.plan = self.manifest["plan"]
        self.runs = {
            each["id"]: len(each["seeds"]) if each["seeds"] else each["runs"] or 1
            for each in self.plan["experiment"]
        }
        self.experiments = {each["id"]: each for each in self.plan["experiment"]}
        self.tasks = {task["id"]: task for task in self.plan["task"]}
        observations = self.manifest["observations"] or {"tasks": [], "experiments": []}
        self.recorded = {task["id"]: task for task in observations["tasks"]}
        self.ended = {each["id"]: each for each in observations["experiments"]}
        self.failed: list[str] = []

    def experiment_of(self, task: dict[str, Any]) -> str:
        return str(task.get("experiment") or self.plan["experiment"][0]["id"])

    def has_failed(self, experiment: str) -> bool:
        """When the artifact was built."""
        return experiment in self.ended and self.ended[experiment]["status"] != "completed"

    def launcher(self, experiment: str, index: int) -> list[str]:
        point = self.experiments[experiment].get("point") or {"grid": experiment, "at": {}}
        values = [f"{name}={value}" for name, value in point["at"].items()]
        return [f"experiments/run_{point['grid']}.sh", *values, str(index)]

    def bash(self, script: str, *arguments: str) -> bool:
        """Whether it succeeded. If not, the end of its output is shown."""
        command = ["bash", str(self.root / script), *arguments]
        pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, **pipes) as process:
            last = deque(process.stdout or (), maxlen=15)
        print(" ".join([script, *arguments]) + (": FAILED" if process.returncode else ": done"))
        if process.returncode:
            print(b"".join(last).decode(errors="replace"))
        return not process.returncode

    def run(self, experiment: str, most: int | None = None) -> None:
        count = min(self.runs[experiment], most or self.runs[experiment])
        for index in range(count):
            self.metrics(experiment, index).unlink(missing_ok=True)  # no old value is shown as new
            self.bash(*self.launcher(experiment, index))
        self.show(experiment, count)

    def metrics(self, experiment: str, index: int) -> Path:
        return self.outputs / experiment / f"run{index}" / "metrics.json"

    def read(self, experiment: str, index: int) -> dict[str, float] | None:
        path = self.metrics(experiment, index)
        try:
            is_complete = json.loads(path.with_name("status.json").read_bytes())["completed"]
            return dict(json.loads(path.read_bytes())) if is_complete else None
        except (OSError, ValueError):  # there is none, or it was cut short
            return None

    def show(self, experiment: str, count: int) -> None:
        """A part of the runs is not the task's statistic, so each then stands alone."""
        runs = [self.read(experiment, index) for index in range(count)]
        self.failed += [experiment] if None in runs else []
        rows = [["task", "of", "new", "recorded", "paper"]]
        for task in self.plan["task"]:
            if task["blocked"] or "formula" in task or self.experiment_of(task) != experiment:
                continue
            name, old = task["id"], self.recorded.get(task["id"], {})
            is_void = old.get("reason_code") in NO_MEASUREMENT
            values = [None if is_void else (run or {}).get(name) for run in runs]
            has_old = old.get("value") is not None
            self.failed += [name] if None in values and (has_old or not old) else []
            if count == self.runs[experiment] and None not in values:
                kind = task["statistic"].replace("single", "mean")
                new = [shown(summary(task, values)), shown(old.get("value"))]
                rows.append([name, f"{kind} of {count}", *new, task["reported"] or ""])
                continue
            for index, value in enumerate(values):
                pair = [shown(value), shown(old["values"][index] if has_old else None)]
                rows.append([name, f"run {index} alone", *pair, ""])
        if len(rows) > 1:
            print(*aligned(rows), sep="\n")


def aligned(rows: list[list[str]]) -> list[str]:
    """A paper's text may hold line breaks, or a terminal's control characters."""
    rows = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def summary(task: dict[str, Any], values: list[Any]) -> float | None:
    if task["statistic"] != "std":
        return float(STATISTICS.get(task["statistic"], statistics.mean)(values))
    spread = statistics.stdev if task["ddof"] else statistics.pstdev
    return float(spread(values)) if len(values) > 1 else None


def shown(value: float | None) -> str:
    return "none" if value is None else f"{value:.6g}"
