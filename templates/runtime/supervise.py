"""Run one command with closed input and its output in files, until it ends or is stopped."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from extract import clean, require_room


class _Follower:
    """Reads a log as it grows, to echo it and to look for the stop line."""

    def __init__(self, log: BinaryIO, echo: BinaryIO | None, stop: str | None) -> None:
        self._log, self._echo, self._stop = log, echo, stop
        self._unfinished = b""

    def saw_stop(self) -> bool:
        while self._echo or self._stop:
            chunk = self._log.read(2**16)
            if not chunk:
                break
            if self._echo:
                self._echo.write(chunk)
                self._echo.flush()
            *lines, self._unfinished = (self._unfinished[-(2**16) :] + chunk).split(b"\n")
            texts = (clean(line.decode("utf-8", "surrogateescape")) for line in lines)
            if self._stop and any(re.search(self._stop, text) for text in texts):
                return True
        return False


def supervise(
    command: str, folder: Path, env: dict[str, str], out: Path, stop: str | None, echo: bool
) -> tuple[int, bool]:
    """The exit status, and whether the stop line ended the run."""
    stdout, stderr = out / "stdout.log", out / "stderr.log"
    with _new_log(stdout) as out_sink, _new_log(stderr) as err_sink:
        child = subprocess.Popen(
            ["bash", "-o", "errexit", "-o", "pipefail", "-c", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out_sink,
            stderr=err_sink,
            start_new_session=True,
        )
    try:
        with stdout.open("rb") as out_log, stderr.open("rb") as err_log:
            followers = [
                _Follower(out_log, sys.stdout.buffer if echo else None, stop),
                _Follower(err_log, sys.stderr.buffer if echo else None, stop),
            ]
            return _wait(child, followers, out, os.getppid() if "RRA_ENGINE" in env else None)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)  # workers can outlive their parent
        child.wait()


def _new_log(path: Path) -> BinaryIO:
    """Every write goes to its end, since the stand-in for sbatch opens it too."""
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666), "wb")


def _wait(
    child: subprocess.Popen[bytes], followers: list[_Follower], out: Path, engine: int | None
) -> tuple[int, bool]:
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    while True:
        waiter.join(0.02)
        status = child.returncode  # taken first, so that the logs are read to their end
        require_room(out)  # else a log that was cut short could give a value
        if any(follower.saw_stop() for follower in followers):
            return 0, True
        if status is not None:
            return (status if status >= 0 else 128 - status), False
        if engine and os.getppid() != engine:
            raise SystemExit("the program that started this run has gone")


def watch_python(folder: Path, out: Path) -> str:
    """A folder for the PATH whose `python` notes each script that fails.

    The authors' own shell scripts have no errexit or pipefail, and would go on as if nothing had
    happened. Status 141 is a closed pipe, as with `| head`.
    """
    folder.mkdir()
    real = shlex.quote(os.path.join(os.environ["ENV_ROOT"], "bin", "python"))
    script = f"""#!/bin/sh
{real} "$@"
status=$?
case "$status: $* " in
  0:* | 141:*) ;;
  *".py "*) echo "python $* ended with status $status" >>{shlex.quote(str(out / "failures.log"))} ;;
esac
exit $status
"""
    for name in ("python", "python2", "python3"):
        if Path(os.environ["ENV_ROOT"], "bin", name).exists():
            (folder / name).write_text(script, encoding="utf-8")
            (folder / name).chmod(0o755)
    return str(folder)
