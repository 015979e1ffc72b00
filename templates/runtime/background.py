"""What a command left running when it ended: wait for jobs, and tell them from helpers.

Anything that uses the processor is waited for. Once all is idle, programs that only watch and
servers are helpers, and can be ended. Anything else is a job that has not finished.
"""

from __future__ import annotations

import os
import signal
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# How long all must be idle before it is ended, in seconds, by the least harmless kind that is left.
PATIENCE = {"watcher": 2.0, "server": 5.0, "job": 15.0}
_IDLE_SHARE = 0.02  # of one processor; a server wakes now and then
_WATCHERS = (
    *("sleep", "tail", "tee", "cat", "watch", "top", "free", "vmstat", "iostat", "mpstat"),
    *("nvidia-smi", "rocm-smi"),
)
_SHELLS = ("sh", "bash", "dash")
_SET_CHILD_SUBREAPER = 36


class Process(NamedTuple):
    pid: int
    parent: int
    program: str
    command: str
    seconds: float  # on the processor
    open_files: dict[str, str]  # by descriptor


class CutOff(NamedTuple):
    """What was ended while idle."""

    job: str | None  # the command of one that was no helper
    was_silent: bool  # no such job had written anything
    unfinished: list[str]  # files that were still open for writing


def adopt_orphans() -> bool:
    """Become the parent of every descendant that loses its own, so that none gets out of sight."""
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        is_own_view = os.readlink("/proc/self") == str(os.getpid())
        return is_own_view and ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    return False


def descendants() -> list[Process]:
    """Each parent before its children."""
    children: dict[int, list[tuple[int, list[bytes]]]] = {}
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            fields = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), []).append((int(name), fields))
    found, pending = [], deque([os.getpid()])
    while pending:
        parent = pending.popleft()
        for pid, fields in children.pop(parent, ()):
            pending.append(pid)
            seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
            words = _read(pid, "cmdline").split("\0")
            program, command = os.path.basename(words[0]), " ".join(" ".join(words).split())
            found.append(Process(pid, parent, program, command, seconds, _open_files(pid)))
    return found


def end_descendants() -> None:
    for _ in range(10):  # one may fork while the others are being found
        alive = [each for each in descendants() if each.command]
        if not alive:
            return
        for process in alive:
            with suppress(OSError):
                os.kill(process.pid, signal.SIGKILL)


class Background:
    """`look` is called again and again, from the command's end until nothing of it is left."""

    def __init__(self, *, can_see: bool) -> None:
        self._can_see = can_see
        self._seconds: dict[int, float] = {}
        self._busy_at, self._used = time.monotonic(), 0.0
        self._patience = 0.0
        self.jobs: dict[int, str] = {}  # whose failure would be the run's
        self.logs: set[str] = set()  # the files that those were writing
        self.waits_for = "a process"

    def look(self) -> CutOff | None:
        """None while there is reason to wait."""
        now = time.monotonic()
        if not self._can_see:
            is_late = now - self._busy_at > PATIENCE["job"]
            return CutOff(self.waits_for, False, []) if is_late else None
        left = [process for process in descendants() if process.command]  # the others have ended
        kinds = _kinds(left)
        for process in left:
            kind = kinds[process.pid]
            if process.pid in self._seconds and kind != "watcher":
                self._used += max(0, process.seconds - self._seconds[process.pid])
            # A worker that is connected to the command ends with an error when that goes.
            is_worker = any(name.startswith("socket:") for name in process.open_files.values())
            if kind == "job" and process.pid not in self._seconds and not is_worker:
                self.jobs[process.pid] = process.command
                self.logs.update(_written(process))
            self._seconds[process.pid] = process.seconds
        jobs = [process for process in left if kinds[process.pid] == "job"]
        parents = {process.parent for process in jobs}
        innermost = [process for process in jobs if process.pid not in parents]
        self.waits_for = next((each.command for each in innermost or left), self.waits_for)[:200]

        patience = max((PATIENCE[kind] for kind in kinds.values()), default=PATIENCE["job"])
        # When the last job has ended, a helper may still have to pass on what it wrote.
        if self._used > _IDLE_SHARE * patience or patience < self._patience:
            self._busy_at, self._used = now, 0.0
        self._patience = patience
        if now - self._busy_at < patience:
            return None
        writers = (process for process in left if kinds[process.pid] != "watcher")
        return CutOff(
            self.waits_for if jobs else None,
            all("\nwchar: 0\n" in _read(process.pid, "io") for process in jobs),
            [name for process in writers for name in _written(process)],
        )


def _kinds(left: list[Process]) -> dict[int, str]:
    listening = _listening()
    kinds: dict[int, str] = {}
    for process in reversed(left):
        below = {kinds[child.pid] for child in left if child.parent == process.pid}
        only_waits = process.program in _SHELLS or "stand_ins.main" in process.command
        if listening & {*process.open_files.values()} or (
            only_waits and below - {"watcher"} == {"server"}
        ):
            kinds[process.pid] = "server"
        else:
            kinds[process.pid] = "watcher" if process.program in _WATCHERS else "job"
    return kinds


def _listening() -> set[str]:
    """The sockets that wait for connections, as a process's open files name them."""
    rows = [
        line.split()
        for name in ("tcp", "tcp6")
        for line in _read("self", f"net/{name}").splitlines()
    ]
    numbers = [row[9] for row in rows if row[3] == "0A"]
    rows = [line.split() for line in _read("self", "net/unix").splitlines()]
    numbers += [row[6] for row in rows if row[3:4] == ["00010000"]]
    return {f"socket:[{number}]" for number in numbers}


def _read(pid: int | str, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes().decode(errors="replace")
    except OSError:
        return ""


def _open_files(pid: int) -> dict[str, str]:
    files = {}
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                files[descriptor] = os.readlink(f"/proc/{pid}/fd/{descriptor}")
    return files


def _written(process: Process) -> list[str]:
    names = []
    for descriptor, name in process.open_files.items():
        with suppress(OSError):  # the link's mode tells how the file was opened
            if os.lstat(f"/proc/{process.pid}/fd/{descriptor}").st_mode & 0o200:
                names.append(name)
    return names
