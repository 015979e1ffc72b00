"""Which files a run read: by strace where it works, else by a Python audit hook."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from rra.execution.process import capture
from rra.execution.sandbox import Job, Sandbox

_OPENED = re.compile(rb"^(\d+) +open.* = \d+<(/.*)>$")
_ESCAPED = re.compile(rb"\\([0-7]{1,3}|.)")
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"f": b"\f", b"v": b"\v"}


def strace_prefix(program: str, trace: Path) -> list[str]:
    # -D keeps the job our own child, so we wait for it and not for descendants that linger.
    options = ["-D", "-f", "--seccomp-bpf", "-qq", "-y", "-z", "-e", "signal=none"]
    return [program, *options, "-e", "trace=?open,openat,?openat2", "-o", str(trace)]


def working_strace(sandbox: Sandbox, folder: Path) -> str | None:
    program = shutil.which("strace")
    if not program:
        return None
    folder.mkdir(parents=True, exist_ok=True)
    argv, env = sandbox.command(Job(["bash", "-c", ":"], folder))
    trace = folder / "trace"
    tried = capture([*strace_prefix(program, trace), *argv], env=env, limit=20)
    return program if tried.ok and trace.is_file() and trace.stat().st_size else None


def files_read(trace: Path, *, start: str | None) -> Iterator[str]:
    """Paths read before the run replaced them.

    `start` is the log that the launcher opens just before the command. What comes earlier, and
    whatever that process opens later, is the launcher's own copying.
    """
    launcher = None
    seen: set[bytes] = set()
    with trace.open("rb") as lines:
        for line in lines:
            opened = _OPENED.match(line)
            if not opened or opened[1] == launcher or b"O_DIRECTORY" in line:
                continue
            if start and launcher is None:
                launcher = opened[1] if _unescape(opened[2]) == start else None
            elif opened[2] not in seen:
                if not re.search(rb"O_TRUNC|O_EXCL|O_WRONLY", line):
                    yield _unescape(opened[2])
                if b"O_WRONLY" not in line or b"O_TRUNC" in line:
                    seen.add(opened[2])


def _unescape(path: bytes) -> str:
    def byte(match: re.Match[bytes]) -> bytes:
        code = match[1]
        return bytes([int(code, 8) % 256]) if code[0] in b"01234567" else _CONTROLS.get(code, code)

    return os.fsdecode(_ESCAPED.sub(byte, path))
