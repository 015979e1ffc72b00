"""Run one command with closed input and its output in files, until it ends or is stopped."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Callable, NamedTuple

from background import Background, CutOff, adopt_orphans, end_descendants
from extract import NoValue, clean, decode, read_lines, require_room
from extract.masking import MaskedLog

_NO_FAILURE = (0, 127, 128 + signal.SIGPIPE, 128 + signal.SIGTERM)  # 127: it never started


class _Follower:
    """Reads a log as it grows, to mask and echo it, and to look for the stop line."""

    def __init__(self, log: MaskedLog, echo: BinaryIO | None, stop: str | None) -> None:
        self._log, self._echo, self._stop = log, echo, stop
        self._unfinished = b""

    def saw_stop(self) -> bool:
        while self._echo or self._stop or self._log.has_secrets:
            chunk = self._log.read(2**16)
            if not chunk:
                break
            if self._echo:
                self._echo.write(chunk)
                self._echo.flush()
            *lines, self._unfinished = (self._unfinished[-(2**16) :] + chunk).split(b"\n")
            texts = (clean(decode(line)) for line in lines)
            if self._stop and any(re.search(self._stop, text) for text in texts):
                return True
        return False


class Ending(NamedTuple):
    status: int
    stopped: bool = False  # by the stop line
    cut_off: CutOff | None = None
    late_logs: tuple[str, ...] = ()  # files that jobs were still writing when the command ended


class _Children(threading.Thread):
    """Collects the status of the command, and of all that it leaves behind, until none is left."""

    def __init__(self, command: int) -> None:
        super().__init__(daemon=True)
        self.statuses: dict[int, int] = {}
        self.command_ended = threading.Event()
        self._command = command

    def run(self) -> None:
        with suppress(ChildProcessError):
            while True:
                pid, how = os.wait()
                status = os.WEXITSTATUS(how) if os.WIFEXITED(how) else 128 + os.WTERMSIG(how)
                self.statuses[pid] = status
                if pid == self._command:
                    self.command_ended.set()


def supervise(
    command: str,
    folder: Path,
    env: dict[str, str],
    out: Path,
    stop: str | None,
    secrets: list[str],
    echo: bool,
) -> Ending:
    stdout, stderr = out / "stdout.log", out / "stderr.log"
    adopts, engine = adopt_orphans(), os.getppid() if "RRA_ENGINE" in env else None
    with _new_log(stdout) as out_sink, _new_log(stderr) as err_sink:
        child = subprocess.Popen(
            ["bash", "-o", "errexit", "-o", "pipefail", "-c", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out_sink,
            stderr=err_sink,
            start_new_session=True,
            preexec_fn=_watcher(),
        )
    children = _Children(child.pid)
    children.start()
    try:
        with stdout.open("r+b", 0) as out_log, stderr.open("r+b", 0) as err_log:
            followers = [
                _Follower(MaskedLog(out_log, secrets), sys.stdout.buffer if echo else None, stop),
                _Follower(MaskedLog(err_log, secrets), sys.stderr.buffer if echo else None, stop),
            ]

            def is_stopped() -> bool:
                require_room(out)  # else a log that was cut short could give a value
                if engine and os.getppid() != engine:
                    raise SystemExit("the program that started this run has gone")
                return any(follower.saw_stop() for follower in followers)

            has_ended = False
            while not has_ended:
                has_ended = children.command_ended.wait(0.02)  # first, so the logs are read whole
                if is_stopped():
                    return Ending(0, stopped=True)
            if children.statuses[child.pid]:
                return Ending(children.statuses[child.pid])
            return _wait_for_the_rest(child.pid, children, adopts, out, is_stopped)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        if adopts and children.is_alive():
            end_descendants()
        children.join(5)


def _watcher() -> Callable[[], None] | None:
    """Where the tool that built the artifact traces the run, it asks to see every path."""
    if not os.environ.get("RRA_WATCH"):
        return None
    sys.path.append(os.environ["RRA_WATCH"])
    watch: Callable[[], None] = __import__("tracer").watch_names
    return watch


def _new_log(path: Path) -> BinaryIO:
    """Every write goes to its end, since the stand-in for sbatch opens it too."""
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666), "wb")


def _wait_for_the_rest(
    group: int, children: _Children, adopts: bool, out: Path, is_stopped: Callable[[], bool]
) -> Ending:
    """Meanwhile background.log names what is waited for, in case the time limit ends the run."""
    background, note = Background(can_see=adopts), out / "background.log"
    cut_off, stopped = None, False
    children.join(0.005)
    while not (cut_off or stopped) and (children.is_alive() or _has_members(group)):
        cut_off = background.look()
        note.write_text(f"{background.waits_for}\n", encoding="utf-8")
        time.sleep(0.1)
        stopped = is_stopped()
    note.unlink(missing_ok=True)
    if stopped or is_stopped():
        return Ending(0, stopped=True)
    for pid, command in background.jobs.items():
        if children.statuses.get(pid, 0) not in _NO_FAILURE:
            note_failure(out, f"{command} ended with status {children.statuses[pid]}")
    return Ending(0, cut_off=cut_off, late_logs=tuple(sorted(background.logs)))


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def note_failure(out: Path, message: str) -> None:
    with (out / "failures.log").open("a", encoding="utf-8") as log:
        print(message, file=log)


def note_failed_move(out: Path) -> None:
    """A shell script goes on after a `cd` that failed, and would read another folder's files."""
    with suppress(NoValue):
        for _, line in read_lines(out / "stderr.log", is_stream=True, word=": cd: "):
            if re.match(r"[^:]+: (?:line )?\d+: cd: ", line):
                note_failure(out, line)
                return


def watch_python(folder: Path, out: Path) -> str:
    """A folder for the PATH whose `python` notes each script that fails.

    The authors' own shell scripts have no errexit or pipefail, and would go on as if nothing had
    happened. Status 141 is a closed pipe, as with `| head`. A script that ends this `python`
    means the real one, which would otherwise be left running.
    """
    folder.mkdir()
    real = shlex.quote(os.path.join(os.environ["ENV_ROOT"], "bin", "python"))
    startup = shlex.quote(str(Path(__file__).resolve().parent / "startup"))
    script = f"""#!/usr/bin/env bash
export PYTHONPATH={startup}"${{PYTHONPATH:+:$PYTHONPATH}}"
trap 'kill $!; wait $!; exit 143' TERM
(trap - INT QUIT; exec {real} "$@") <&0 &
wait $!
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
