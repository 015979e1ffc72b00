"""Run a command, and list the files that it and all its descendants open, in any language.

usage: tracer.py TRACE START COMMAND...

The list begins when some process opens START, and leaves that process out: it is the launcher.
Each entry is a letter, a path and a NUL. R: read. W: written from empty. D: a folder was opened.
M: it was to be read, and is missing. F, then T: renamed or linked from, and to.

A seccomp filter stops a process only at these calls, and ptrace tells what came of each. Where
that is forbidden the command runs all the same, and TRACE stays empty.
"""

from __future__ import annotations

import ctypes
import errno
import os
import signal
import stat
import struct
import sys
from contextlib import suppress

from kernel import ALLOW, FAIL, NUMBERS, TRACE, become, call, install_filter

CONTINUE, TO_RETURN, SEIZE, LISTEN, GET_CALL = 7, 24, 0x4206, 0x4208, 0x420E
EXECUTED, FILTERED, STOPPED = 4, 7, 128
RETURNED = signal.SIGTRAP | 0x80
# Mark returns; follow forks, threads, exec and the filter; and end them all if we end.
OPTIONS = 1 | 2 | 4 | 8 | 0x10 | 0x80 | 0x100000
ANY_CHILD, HERE = 0x40000000, -100
PAUSES = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)

OPENS = ("open", "creat", "openat", "openat2")
MOVES = ("rename", "link", "renameat", "renameat2", "linkat")
NAMES = {NUMBERS[name]: name for name in (*OPENS, *MOVES) if name in NUMBERS}


class Trace:
    def __init__(self, path: str, start: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        self._start, self._launcher = os.fsencode(start), 0
        self._told: set[bytes] = set()

    def note(self, pid: int, kind: bytes, path: bytes) -> None:
        if not self._launcher and path == self._start:
            self._launcher = pid
            os.write(self._file, b"W" + path + b"\0")
        elif self._launcher not in (0, pid) and kind + path not in self._told:
            os.write(self._file, kind + path + b"\0")
            self._told.add(kind + path)

    def moved(self, pid: int, old: bytes, new: bytes) -> None:
        if self._launcher not in (0, pid):
            os.write(self._file, b"F%s\0T%s\0" % (old, new))
            self._told.clear()


def memory(pid: int, address: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
        return os.pread(file.fileno(), 4096, address)


def path_at(pid: int, folder: int, address: int) -> bytes:
    name, folder = memory(pid, address).partition(b"\0")[0], ctypes.c_int(folder).value
    if not name.startswith(b"/"):
        place = b"cwd" if folder == HERE else b"fd/%d" % folder
        name = os.path.join(os.readlink(b"/proc/%d/%s" % (pid, place)), name)
    return os.path.normpath(name)


def returned(trace: Trace, pid: int, name: str, words: tuple[int, ...], result: int) -> None:
    if name in ("rename", "link"):
        words = (HERE, words[0], HERE, words[1])
    elif name in ("open", "creat"):
        words = (HERE, words[0], words[1] if name == "open" else os.O_TRUNC)
    if name in MOVES:
        if result == 0:
            trace.moved(pid, path_at(pid, words[0], words[1]), path_at(pid, words[2], words[3]))
        return
    flags = struct.unpack_from("Q", memory(pid, words[2]))[0] if name == "openat2" else words[2]
    is_read = not flags & (os.O_WRONLY | os.O_PATH)
    if result >= 0:
        link = b"/proc/%d/fd/%d" % (pid, result)
        if flags & (os.O_TRUNC | os.O_EXCL):
            trace.note(pid, b"W", os.readlink(link))
        elif is_read:
            trace.note(
                pid, b"D" if stat.S_ISDIR(os.stat(link).st_mode) else b"R", os.readlink(link)
            )
    elif result == -errno.ENOENT and is_read and not flags & os.O_CREAT:
        trace.note(pid, b"M", path_at(pid, words[0], words[1]))


def follow(child: int, trace: Trace) -> int:
    """Serve every stop until `child` ends, and give its status."""
    calls: dict[int, tuple[int, ...]] = {}
    info = ctypes.create_string_buffer(88)
    while True:
        pid, status = os.waitpid(-1, ANY_CHILD)
        if not os.WIFSTOPPED(status):
            if pid == child:
                return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
            continue
        number, event = os.WSTOPSIG(status), status >> 16
        how, passed = CONTINUE, 0
        with suppress(OSError, OverflowError):  # it may have been killed meanwhile
            if event == FILTERED:
                call("ptrace", GET_CALL, pid, len(info), info)
                how, calls[pid] = TO_RETURN, struct.unpack_from("7Q", info, 24)
            elif number == RETURNED:
                call("ptrace", GET_CALL, pid, len(info), info)
                words, [result] = calls.pop(pid), struct.unpack_from("q", info, 24)
                if words[0] in NAMES:  # the job may have a filter of its own
                    returned(trace, pid, NAMES[words[0]], words[1:], result)
            elif event == EXECUTED:
                trace.note(pid, b"R", os.readlink(b"/proc/%d/exe" % pid))
            elif event == STOPPED and number in PAUSES:
                how = LISTEN
            elif not event:
                passed = number
        with suppress(OSError):
            call("ptrace", how, pid, 0, passed)


def main() -> int:
    trace, (wait, go) = Trace(sys.argv[1], sys.argv[2]), os.pipe()
    child = os.fork()
    if not child:
        os.close(go)
        with suppress(OSError):
            if os.read(wait, 1):
                actions = dict.fromkeys(NAMES.values(), TRACE)
                actions["io_uring_setup"] = FAIL | errno.ENOSYS  # it would open files unseen
                install_filter(actions, foreign=ALLOW)
                for name in ("RRA_HOOK", "RRA_TRACE"):  # the Python hook is not needed
                    os.environ.pop(name, None)
        become(sys.argv[3:])
    with suppress(OSError):
        call("ptrace", SEIZE, child, 0, OPTIONS)
        os.write(go, b"!")
    os.close(go)
    return follow(child, trace)


if __name__ == "__main__":
    os._exit(main())
