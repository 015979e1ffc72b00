"""The sandbox that needs nothing installed: Linux's Landlock, by templates/tools/confine.py."""

from collections.abc import Sequence
from pathlib import Path

from rra.execution.sandboxes.sandbox import SYSTEM, Job, Plain, in_system, job_environment, own_tool

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Landlock(Plain):
    """The system's folders read-only and the job's own, at their real paths. The rest is denied."""

    name = "landlock"
    isolates = True

    def __init__(self, private: Sequence[Path], *, namespaces: bool) -> None:
        self.namespaces = namespaces
        self._private = private

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        given: list[tuple[str, object]] = [
            ("read", path) for path in (*SYSTEM, "/proc", *job.shown)
        ]
        given += [("write" if m.writable else "read", self.inside(m)) for m in job.mounts]
        given += [("write", job.temporary), *(("hide", p) for p in in_system(self._private))]
        gpus = Path("/dev").glob("nvidia*") if job.gpus else ()
        given += [("device", path) for path in (*_DEVICES, *gpus)]
        if job.network:
            given.append(("network", "open"))
        if self.namespaces:
            (job.temporary / ".tmp").mkdir(exist_ok=True)
            given.append(("tmp", job.temporary / ".tmp"))
        argv = [*own_tool("confine.py"), *(f"{key}={value}" for key, value in given)]
        return [*argv, "--", *job.argv], job_environment(job, str(job.temporary))
