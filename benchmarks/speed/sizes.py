"""A very long log, and a repository with much data."""

import json
import random
import shutil
import statistics
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from rra.execution.sandboxes.choice import find, without_image
from rra.execution.sandboxes.sandbox import SandboxSettings

from .rows import RRA, Cost, Row, fixture, fresh, measure
from .runs import plan, scored, turns

MOST_MEGABYTES = 200
FILES, FILE_BYTES, RUNS = 100_000, 50_000, 3

_TALKER = """
import sys
steps = (f"step {n:5} | loss {1 / (n + 1):.6f} | ".ljust(99, ".") for n in range(10_000))
block = "\\n".join(steps) + "\\n"
for _ in range(2_000):
    sys.stdout.write(block)
print("value: 0.5")
"""
_READER = """
import glob, sys
seed = int(sys.argv[1])
sample = [open(name, "rb").read() for name in glob.glob(f"data/{seed:02}/*.bin")]
print("value:", sum(map(len, sample)) + seed)
"""


class _Watcher(threading.Thread):
    """Looks at a build's processes, since those in a sandbox are not counted when they end."""

    def __init__(self, out: Path) -> None:
        super().__init__()
        self.done, self._runs = threading.Event(), out / "record" / "runs"
        self.memory = self._by_launcher = 0
        self._by_engine: dict[int, int] = {}  # bytes read when so many scored runs had ended

    def run(self) -> None:
        while not self.done.wait(0.1):
            ended = len(list(self._runs.glob("*-scored-*")))
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    self.memory = max(self.memory, process.memory_info().rss)
                    read, words = process.io_counters().read_chars, process.cmdline()
                    if str(RRA) in words:
                        self._by_engine.setdefault(ended, read)
                    elif any(word.endswith("experiments/launch.py") for word in words):
                        self._by_launcher = max(self._by_launcher, read)

    @property
    def read_for_a_run(self) -> float:
        """Bytes, at most. To copy a file or to hash it, one has to read it."""
        first = min(ended for ended in self._by_engine if ended)
        between = self._by_engine[RUNS] - self._by_engine[first]
        return between / (RUNS - first) + self._by_launcher


def _build(code: Path, out: Path, value: float) -> tuple[Cost, float, _Watcher]:
    """Also gives the megabytes of the largest process."""
    watcher = _Watcher(out)
    watcher.start()
    try:
        cost = measure(RRA, "build", code, "-o", out, "--jobs", "1")
    finally:
        watcher.done.set()
        watcher.join()
    (task,) = json.loads((out / "record" / "results.json").read_bytes())["tasks"]
    if task["value"] != value:
        raise RuntimeError(f"The build in {out} gave {task['value']}, not {value}.")
    return cost, max(cost.megabytes, watcher.memory / 1e6), watcher


def log(folder: Path) -> Iterator[Row]:
    code, out = fresh(folder / "code"), fresh(folder / "out")
    (code / "talk.py").write_text(_TALKER)
    (code / "rra.toml").write_text(plan("python talk.py", 1))
    cost, megabytes, _ = _build(code, out, 0.5)
    shutil.rmtree(out)
    yield Row(
        "A build whose run prints 2 GB, with the value on its last line",
        f"{megabytes:.0f} MB, {cost.seconds:.0f} s",
        "",
        f"under {MOST_MEGABYTES} MB",
        megabytes < MOST_MEGABYTES,
    )


def _repository(code: Path) -> None:
    filler = random.Random(0).randbytes(FILE_BYTES - 8)
    for number in range(FILES):
        path = code / "data" / f"{number % 100:02}" / f"{number:06}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(number.to_bytes(8) + filler)
    (code / "read.py").write_text(_READER)
    (code / "rra.toml").write_text(plan("python read.py {seed}", RUNS))


def data(folder: Path) -> Iterator[Row]:
    """verify.sh never has an overlay, so a build with one tries both ways."""
    code, out = fixture(folder / "code", _repository), fresh(folder / "out")
    sample = FILES // 100 * FILE_BYTES
    cost, megabytes, watcher = _build(code, out, sample + statistics.mean(range(RUNS)))
    seconds, read = statistics.median(turns(scored(out))), watcher.read_for_a_run
    shutil.rmtree(out)
    sandbox, _ = find(without_image(), SandboxSettings(folder, folder / "probe"))
    way = "an overlay" if getattr(sandbox, "overlays", False) else "no overlay"
    yield Row(
        f"A build of a repository with 5 GB in {FILES:,} files, with {way}",
        f"{megabytes:.0f} MB, {cost.seconds:.0f} s",
        "",
        f"under {MOST_MEGABYTES} MB",
        megabytes < MOST_MEGABYTES,
    )
    yield Row(
        "Each of its runs",
        f"{read / 1e6:.0f} MB read, {seconds:.1f} s",
        f"the command itself reads {sample / 1e6:.0f} MB",
        "the data is not copied or hashed again",
        read < FILES * FILE_BYTES / 20,
    )
