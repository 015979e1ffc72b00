"""Make an artifact's runs with its own launchers, and show each new value beside the recorded one.

This gives no verdict. `rra run` does, with an interval for the variation between runs.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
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
        self.points = {each["id"]: each.get("point") for each in self.plan["experiment"]}
        observations = self.manifest["observations"] or {"tasks": []}
        self.recorded = {task["id"]: task for task in observations["tasks"]}
        self.failed: list[str] = []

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
        point = self.points[experiment] or {"grid": experiment, "at": {}}
        values = [f"{name}={value}" for name, value in point["at"].items()]
        for index in range(count):
            self._metrics(experiment, index).unlink(missing_ok=True)  # no old value is shown as new
            self.bash(f"experiments/run_{point['grid']}.sh", *values, str(index))
        self.show(experiment, count)

    def _metrics(self, experiment: str, index: int) -> Path:
        return self.outputs / experiment / f"run{index}" / "metrics.json"

    def _read(self, experiment: str, index: int) -> dict[str, float] | None:
        path = self._metrics(experiment, index)
        if (
            not path.is_file()
            or not json.loads(path.with_name("status.json").read_bytes())["completed"]
        ):
            return None
        return dict(json.loads(path.read_bytes()))

    def show(self, experiment: str, count: int) -> None:
        """A part of the runs is not the task's statistic, so each then stands alone."""
        runs = [self._read(experiment, index) for index in range(count)]
        self.failed += [experiment] if None in runs else []
        rows = [["task", "of", "new", "recorded", "paper"]]
        for task in self.plan["task"]:
            own = task["experiment"] or self.plan["experiment"][0]["id"]
            if task["blocked"] or "formula" in task or own != experiment:
                continue
            name, old = task["id"], self.recorded.get(task["id"], {})
            is_void = old.get("reason_code") in NO_MEASUREMENT
            values = [None if is_void else (run or {}).get(name) for run in runs]
            has_old = old.get("value") is not None
            self.failed += [name] if None in values and (has_old or not old) else []
            if count == self.runs[experiment] and None not in values:
                kind = task["statistic"].replace("single", "mean")
                new = [_shown(_summary(task, values)), _shown(old.get("value"))]
                rows.append([name, f"{kind} of {count}", *new, task["reported"] or ""])
                continue
            for index, value in enumerate(values):
                pair = [_shown(value), _shown(old["values"][index] if has_old else None)]
                rows.append([name, f"run {index} alone", *pair, ""])
        widths = [max(map(len, column)) for column in zip(*rows)]
        for row in rows if len(rows) > 1 else ():
            print("   ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def _summary(task: dict[str, Any], values: list[Any]) -> float | None:
    if task["statistic"] != "std":
        return float(STATISTICS.get(task["statistic"], statistics.mean)(values))
    spread = statistics.stdev if task["ddof"] else statistics.pstdev
    return float(spread(values)) if len(values) > 1 else None


def _shown(value: float | None) -> str:
    return "none" if value is None else f"{value:.6g}"


if __name__ == "__main__":
    artifact = Artifact(Path(__file__).parent)
    for each in sys.argv[1:]:
        artifact.show(each, artifact.runs[each])
    if (formulas := artifact.root / "experiments/formulas.py").is_file():
        sys.stdout.flush()
        subprocess.call([sys.executable, "-B", str(formulas)])
    if artifact.failed:
        sys.exit(f"FAILED: {', '.join(artifact.failed)}")
