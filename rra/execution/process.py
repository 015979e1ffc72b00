"""Start a process with closed input and a deadline, and leave nothing of it behind."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rra.execution import orphans

_TICK_SECONDS = 0.25
# More than once, since the run that writes there takes a moment to end. No link is followed.
_EMPTY = """
for pause in 0 1 4; do
  sleep $pause
  find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\;
  find "$@" -mindepth 1 -delete
done
"""


def run(
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    limit: float,
    stdout: Path,
    stderr: Path | None = None,
    stdin: Path | None = None,
    cwd: Path = Path("/"),
    tick: Callable[[], None] = lambda: None,
    hunt: bool = False,
) -> int | None:
    """The exit status, or None when the deadline ended it. `tick` may raise to end it early.

    `hunt` also finds descendants that left the process group, by a mark in their environment.
    """
    with _guarded() as mark:
        with ExitStack() as files:
            child = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**env, orphans.VARIABLE: mark},
                stdin=files.enter_context(stdin.open("rb")) if stdin else subprocess.DEVNULL,
                stdout=files.enter_context(stdout.open("wb")),
                stderr=files.enter_context(stderr.open("wb")) if stderr else subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            return _wait(child, limit, tick)
        finally:
            if hunt:
                orphans.end_marked(mark)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()


def _wait(child: subprocess.Popen[bytes], limit: float, tick: Callable[[], None]) -> int | None:
    deadline = time.monotonic() + limit
    waiter = threading.Thread(target=child.wait, daemon=True)  # wait(timeout) polls, and is late
    waiter.start()
    while (left := deadline - time.monotonic()) > 0:
        waiter.join(min(left, _TICK_SECONDS))
        if (status := child.returncode) is not None:
            return status if status >= 0 else 128 - status
        tick()
    return None


@contextmanager
def _if_killed(argv: Sequence[str]) -> Iterator[None]:
    """Should we be killed meanwhile, a shell finds its input closed, and runs this."""
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _ || exec "$@"', "sh", *argv],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        try:
            yield
        finally:
            guard.kill()
            guard.wait()


@contextmanager
def _guarded() -> Iterator[str]:
    """A new mark. Should we be killed, what carries it is ended."""
    mark = secrets.token_hex(8)
    with _if_killed([sys.executable, "-P", orphans.__file__, mark]):
        try:
            yield mark
        except KeyboardInterrupt:  # it can come at any line, also one that starts or ends the child
            orphans.end_marked(mark)
            raise


def emptied_if_killed(*folders: Path) -> AbstractContextManager[None]:
    """For folders that may hold a secret until we have masked it."""
    return _if_killed(["/bin/sh", "-c", _EMPTY, "sh", *(str(each.absolute()) for each in folders)])


@dataclass(frozen=True)
class Captured:
    ok: bool
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()


def capture(
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path = Path("/"),
    limit: float = 60,
) -> Captured:
    """Run one of our own tools for its output. A missing tool is a failure like any other."""
    with tempfile.TemporaryDirectory(prefix="rra-") as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        try:
            status = run(argv, env=env or os.environ, cwd=cwd, limit=limit, stdout=out, stderr=err)
        except OSError as error:
            return Captured(False, b"", f"{argv[0]}: {error.strerror}")
        errors = err.read_text(errors="replace").strip()
        if status is None:
            errors = f"{argv[0]} did not finish in {limit:.0f} s"
        return Captured(status == 0, out.read_bytes(), errors)
