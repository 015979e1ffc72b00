"""Measure speed and size, and print a Markdown table.

python -m benchmarks.speed [--keep FOLDER] [NAME ...]
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import psutil

from .rows import Row

# Each function takes a work folder of its own, and returns or yields rows.
ROWS = {
    "overhead": "runs.overhead",
    "environment": "environments.environment",
    "weight": "weight.weight",
    "rebuild": "starting.rebuild",
    "jobs": "runs.jobs",
    "help": "starting.usage",
    "check": "checking.check",
    "bulk": "bulk.bulk",
    "tasks": "tasks.tasks",
    "logs": "logs.logs",
    "cells": "cells.cells",
    "log": "sizes.log",
    "data": "sizes.data",
    "limits": "limits.limits",
}


def measured(name: str, folder: Path) -> Iterable[Row]:
    module, function = ROWS[name].split(".")
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["RRA_CACHE_DIR"] = str(folder / "cache")
    rows: Iterable[Row] = getattr(import_module(f".{module}", __package__), function)(folder)
    return rows


def machine() -> str:
    listed = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    names = [line.partition(":")[2].strip() for line in listed if line.startswith("model name")]
    return (
        f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()} {platform.release()}, "
        f"Python {platform.python_version()}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ROWS))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep and reuse fixtures here")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in ROWS]:
        parser.error(f"no row is called {unknown[0]}. Choose from {', '.join(ROWS)}.")
    start, load = time.perf_counter(), os.getloadavg()[0]
    print("| Work | Figure | Beside | Goal | Met |\n|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.names or ROWS:
            for row in measured(name, (args.keep or Path(scratch)).resolve() / name):
                cells = (row.work, row.figure, row.beside, row.goal, "yes" if row.met else "no")
                print(f"| {' | '.join(cells)} |", flush=True)
    took = time.perf_counter() - start
    print(f"\n{machine()}. The load was {load:.1f} at the start, and this took {took:.0f} s.")


if __name__ == "__main__":
    main()
