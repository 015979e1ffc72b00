"""Sandboxes that are a command around the job's own, with this machine's programs inside.

Each is probed by using it, since versions do not tell whether it works.
"""

import os
import socket
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rra.base.files import remove
from rra.execution import process
from rra.execution.interpreter import own_libraries, own_tool
from rra.execution.libraries import SEARCH, search_path
from rra.execution.sandboxes.job import INSIDE, SYSTEM, Job, Mount, Overlay, Trace
from rra.execution.sandboxes.sandbox import Installation, Sandbox, SandboxSettings, Unavailable

_PROBE = """
fail() { echo "$1" >&2; exit 1; }
: >"$TMPDIR/own" || fail "a job cannot write in its own folder"
(: >"$1/written") 2>/dev/null
for file in "$1/secret" "$2"; do
  if (: <"$file") 2>/dev/null; then fail "a job can read your files"; fi
done
if (: <>"/dev/tcp/127.0.0.1/$3") 2>/dev/null; then fail "a job can reach the network"; fi
"""


class WrapperSandbox(Sandbox):
    @classmethod
    @abstractmethod
    def forms(cls, private: Sequence[Path]) -> "Iterable[WrapperSandbox]":
        """Those to try, best first; none if it is not installed. Each must hide `private`."""

    @abstractmethod
    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        """The arguments and the whole environment that start the job."""

    @classmethod
    def open(cls, settings: SandboxSettings) -> Sandbox:
        why = f"{cls.title} is not installed"
        for sandbox in cls.forms([Path.home().resolve(), settings.build, *settings.private]):
            if not cls.isolates or (error := _probe(sandbox, settings.probe)) is None:
                return sandbox
            why = f"{cls.title} does not work here ({error})"
        raise Unavailable(why)

    def inside(self, mount: Mount) -> str:
        return str(mount.host.resolve())

    def install(self, installation: Installation) -> bool:
        return installation.run_script()

    def run(self, job: Job, log: Path, limit: float, tick: Callable[[], None]) -> int | None:
        argv, env = self.command(_with_libraries(job))
        if job.trace:  # from outside, where the job cannot write
            argv = [*own_tool("tracer.py"), str(job.trace.file), job.trace.start, *argv]
        return process.run(
            argv,
            env=env,
            cwd=job.temporary,
            limit=limit,
            stdout=log,
            tick=tick,
            hunt=not self.remaps,
        )

    def can_trace(self, folder: Path) -> bool:
        """Tried, since a container may forbid ptrace, and a setuid bubblewrap cannot be traced."""
        if sys.platform != "linux":
            return False
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        trace = Trace(folder / "trace", "/dev/zero")
        job = Job(["bash", "-c", ": </dev/zero"], folder / "tmp", trace=trace)
        status = self.run(job, folder / "log", 20, lambda: None)
        return status == 0 and trace.file.stat().st_size > 0


def _with_libraries(job: Job) -> Job:
    """The study's Python must start, and ours, which runs the launcher and the tracer."""
    study, own, shown = job.libraries, own_libraries(), (*map(Path, SYSTEM), *job.tools)
    files = [f for f in (*study.files, *own.files) if not any(map(f.is_relative_to, shown))]
    search = search_path(*study.folders, *own.folders, job.env.get(SEARCH, ""))
    return replace(job, tools=[*job.tools, *files], env={**job.env, **search})


def _a_file_at_home() -> str:
    with suppress(OSError), os.scandir(Path.home()) as entries:
        return next((each.path for each in entries if each.is_file(follow_symlinks=False)), "")
    return ""


def _probe(sandbox: WrapperSandbox, folder: Path) -> str | None:
    """Why it cannot be used: it must start a job, and deny it the outside."""
    lower, upper, work, temporary = (folder / name for name in ("lower", "upper", "work", "tmp"))
    for path in (lower / "old", upper, work, temporary):
        path.mkdir(parents=True)
    for path in (lower / "old" / "file", folder / "secret"):
        path.touch()
    overlay = Overlay(lower, upper, work) if sandbox.overlays else None
    script = _PROBE + (
        f"cd {INSIDE}/src && rm -r old && mkdir old && : >old/new" if overlay else ":"
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        outside = [str(folder), _a_file_at_home(), str(server.getsockname()[1])]
        job = Job(["bash", "-c", script, "probe", *outside], temporary, overlay=overlay)
        argv, env = sandbox.command(_with_libraries(job))
        tried = process.capture(argv, env=env, cwd=temporary, limit=20)
    is_written = (folder / "written").exists()
    remove(folder)
    if is_written:
        return "a job can write outside its folder"
    return None if tried.ok else (tried.errors.splitlines() or ["it gave no reason"])[-1]
