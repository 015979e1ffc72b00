"""The launcher of a grid: choose a point by its NAME=VALUE arguments, from grid_<id>.json."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def _points(grid: str) -> dict[str, Any]:
    return dict(json.loads((HERE / f"grid_{grid}.json").read_text(encoding="utf-8")))


def _call(grid: str, point: dict[str, Any]) -> list[str]:
    return ["bash", str(HERE / f"run_{grid}.sh"), *(f"{k}={v}" for k, v in point["at"].items())]


def launcher_of(experiment: str) -> list[str]:
    """The command that makes a run of an experiment, which may be a point of a grid."""
    script = HERE / f"run_{experiment}.sh"
    for path in () if script.is_file() else sorted(HERE.glob("grid_*.json")):
        grid = path.stem[len("grid_") :]
        point = _points(grid).get(experiment)
        if point:
            return _call(grid, point)
    return ["bash", str(script)]


def settings_of(experiment: str) -> str:
    """The file that says how an experiment is run."""
    script = Path(launcher_of(experiment)[1])
    grid = script.stem[len("run_") :]
    return f"experiments/{script.name if grid == experiment else f'grid_{grid}.json'}"


def with_point(arguments: list[str]) -> list[str]:
    """A grid's arguments, with the chosen point's options in place of its variables."""
    if not arguments or not arguments[0].startswith("--grid="):
        return arguments
    grid = arguments[0].partition("=")[2]
    wanted = dict(each.split("=", 1) for each in arguments if re.match(r"\w+=", each))
    rest = [each for each in arguments if not re.match(r"\w+=|--all$", each)]
    points = list(_points(grid).values())
    chosen = [point for point in points if wanted.items() <= point["at"].items()]
    if chosen and "--all" in arguments:
        calls = [
            [*_call(grid, point), str(index), *rest[1:]]
            for point in chosen
            for index in range(point["runs"])
        ]
        sys.exit(max(abs(subprocess.call(call)) for call in calls))
    if len(chosen) != 1:
        said = f"{len(chosen)} points fit; name one, or give --all" if chosen else "no such point"
        print(f"run_{grid}.sh: {said}. The plan runs these values:", file=sys.stderr)
        for name in points[0]["at"]:
            values = dict.fromkeys(point["at"][name] for point in points)
            print(f"  {name}={' | '.join(values)}", file=sys.stderr)
        sys.exit(2)
    return [*chosen[0]["options"], *rest]
