"""A row of the table, and the measuring that the rows share."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rra.base.tree import size_of

RRA = Path(sys.executable).with_name("rra")
CHECKOUT = Path(__file__).parents[2]
EXAMPLE = CHECKOUT / "examples" / "digits"


@dataclass(frozen=True)
class Row:
    work: str
    figure: str
    beside: str
    goal: str
    met: bool


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak resident size of the largest process that was waited for
    output: str


def measure(
    *command: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Cost:
    """Run a command once, with `env` added to ours. It must end with one of `statuses`."""
    # An installed package has its bytecode, so a checkout gets to keep its own too.
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})}
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=cwd, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    if child.returncode not in statuses:
        words = " ".join(map(str, command))
        raise RuntimeError(f"`{words}` ended with {child.returncode}:\n{output[-3000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6, output)


def side_by_side(*sides: Callable[[], Cost], times: int) -> list[Cost]:
    """The median times and the highest peak of each side. They take turns, to share any drift."""
    rounds = [[side() for side in sides] for _ in range(times)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.cpu_seconds for cost in costs),
            max(cost.megabytes for cost in costs),
            costs[-1].output,
        )
        for costs in zip(*rounds, strict=True)
    ]


def megabytes(*folders: Path) -> float:
    """The sizes of their files, added up. Links are not followed."""
    return sum(map(size_of, folders)) / 1e6


def fixture(folder: Path, make: Callable[[Path], object]) -> Path:
    """Have `make` fill a new folder, unless an earlier run with the same --keep finished that."""
    done = folder.with_name(f"{folder.name}.made")
    if not done.exists():
        fresh(folder)
        make(folder)
        done.touch()
    return folder


def fresh(folder: Path) -> Path:
    """An empty folder, in place of whatever an earlier run left there."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
