"""Ask Slurm about its nodes and jobs, and cancel jobs. None of it needs accounting."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rra.base.errors import RraError
from rra.execution.executors.tickets import Submission
from rra.execution.process import Captured, capture
from rra.execution.request import Demand

_ENDED = "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT"
_ALIVE = "RUNNING CONFIGURING RESIZING SIGNALING STOPPED SUSPENDED"
_SOONEST, _LATEST = 0.5, 30.0  # seconds between two looks at the queue


@dataclass(frozen=True)
class Queued:
    id: str
    state: str
    reason: str = ""

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED.split() or self is FORGOTTEN


FORGOTTEN = Queued("", "gone from the queue")


def _ask(*argv: str) -> Captured:
    """A user's defaults for these programs could hide our jobs, or prompt."""
    defaults = ("SQUEUE_", "SCANCEL_", "SINFO_")
    return capture(argv, env={k: v for k, v in os.environ.items() if not k.startswith(defaults)})


def nodes(partition: str | None) -> list[Demand]:
    """The most that each kind of node can give."""
    chosen = f"--partition={partition}" if partition else "--all"
    asked = _ask("sinfo", "--noheader", "--exact", "--format=%c|%m|%G", chosen)
    if not asked.ok:
        raise RraError(
            f"Slurm does not answer: {asked.errors.rpartition(chr(10))[2]}",
            hint="See whether `sinfo` works here; or pass --executor local.",
        )
    found = []
    for cores, memory, gres in re.findall(r"^(\d+)\+?\|(\d+)\+?\|(.*)", asked.text, re.MULTILINE):
        gpus = re.findall(r"\bgpu(?::[^:,()]+)?:(\d+)(?=[(,]|$)", gres)
        found.append(Demand(int(cores), sum(map(int, gpus)), int(memory) * 2**20))
    if not any(node.threads for node in found):
        known = _ask("sinfo", "--noheader", "--format=%R").text.split()
        raise RraError(
            "Slurm has no node" + (f" in the partition {partition}." if partition else "."),
            hint=f"Its partitions: {', '.join(known) or 'none'}.",
        )
    return found


def is_being_ended(job: str) -> bool:
    """Asked by a job about itself. A controller that does not answer is ending nothing."""
    state = _ask("squeue", "--noheader", "--all", "--states=all", f"--jobs={job}", "--format=%T")
    return state.ok and state.text not in ("", *_ALIVE.split())


def may_require_accounts() -> bool:
    settings = _ask("scontrol", "show", "config").text
    return not re.search(r"^AccountingStorageEnforce *= none$", settings, re.MULTILINE)


def cancel(*, names: Iterable[str] = (), ids: Sequence[str] = ()) -> bool:
    asked = [_ask("scancel", f"--user={os.getuid()}", f"--name={name}") for name in set(names)]
    asked += [_ask("scancel", *ids)] if ids else []
    return all(each.ok for each in asked)


class Queue:
    """One look serves every waiting run, and looks grow rarer while nothing changes."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn, self._lock = warn, threading.Lock()
        self._jobs: dict[tuple[str, int], Queued] | None = {}
        self._next, self._pause = 0.0, _SOONEST

    def outdate(self) -> None:
        with self._lock:
            self._next, self._pause = 0.0, _SOONEST

    def find(self, submission: Submission) -> Queued | None:
        """None while the controller does not answer, which says nothing of the job."""
        with self._lock:
            if time.monotonic() >= self._next:
                jobs = self._look()
                self._pause = min(self._pause * 1.3, _LATEST) if jobs == self._jobs else _SOONEST
                self._jobs, self._next = jobs, time.monotonic() + self._pause
            if self._jobs is None:
                return None
            return self._jobs.get((submission.name, submission.index), FORGOTTEN)

    def _look(self) -> dict[tuple[str, int], Queued] | None:
        options = ["--noheader", "--all", "--array", "--states=all", "--format=%j|%K|%i|%T|%r"]
        asked = _ask("squeue", f"--user={os.getuid()}", *options)
        if not asked.ok:
            if self._jobs is not None:
                self._warn(f"Slurm does not answer, and is waited for: {asked.errors}")
            return None
        rows = re.findall(r"^(rra-\w+)\|([^|]*)\|([^|]*)\|(\w+)\|(.*)", asked.text, re.MULTILINE)
        return {
            (name, int(index) if index.isdigit() else 0): Queued(*rest)
            for name, index, *rest in rows
        }
