"""The sandbox that needs nothing installed: Linux's Landlock, by templates/tools/confine.py."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rra.execution.gpus import devices
from rra.execution.interpreter import own_tool
from rra.execution.sandboxes.job import SYSTEM, Job, in_system, job_environment
from rra.execution.sandboxes.wrapper import WrapperSandbox

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Landlock(WrapperSandbox):
    """The system's folders read-only and the job's own, at their real paths. The rest is denied."""

    name = "landlock"
    title = "Landlock"

    def __init__(self, private: Sequence[Path], *, namespaces: bool) -> None:
        self._namespaces = namespaces
        self._private = private

    @classmethod
    def forms(cls, private: Sequence[Path]) -> Iterator[WrapperSandbox]:
        if sys.platform == "linux":
            yield from (cls(private, namespaces=each) for each in (True, False))

    @classmethod
    def how_to_get(cls) -> str:
        return "use Linux 6.12 or newer with landlock in its lsm= list, or install bubblewrap"

    def describe(self) -> str:
        if self._namespaces:
            return super().describe()
        return "isolates runs; with no user namespaces they get no /tmp, terminal or loopback"

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        given: list[tuple[str, object]] = [
            ("read", path) for path in (*SYSTEM, "/proc", *job.shown)
        ]
        given += [("write" if m.writable else "read", self.inside(m)) for m in job.mounts]
        given += [("write", job.temporary), *(("hide", p) for p in in_system(self._private))]
        gpus = devices() if job.gpus else ()
        given += [("device", path) for path in (*_DEVICES, *gpus)]
        if job.network:
            given.append(("network", "open"))
        if self._namespaces:
            (job.temporary / ".tmp").mkdir(exist_ok=True)
            given.append(("tmp", job.temporary / ".tmp"))
            if job.gpus:  # from version 570, the driver does not start unless it can name threads
                given.append(("proc", "own"))
        argv = [*own_tool("confine.py"), *(f"{key}={value}" for key, value in given)]
        return [*argv, "--", *job.argv], job_environment(job, str(job.temporary))
