"""Run a command, and list the files that it and all its descendants open, in any language.

usage: tracer.py TRACE START COMMAND...

The list begins when some process opens START, and leaves that process out: it is the launcher.
Each entry is a letter, a path and a NUL. R: read. W: written from empty. D: a folder was opened.
M: it was to be read, and is missing. F, then T: renamed or linked from, and to.
N: named in any call, whatever came of it. A: linked to, moved or removed, with all that is in it.
S: a symbolic link was made there. "?": some call went unseen. E: the list has ended.

A seccomp filter stops a process only at these calls, and ptrace tells what came of each. Where
that is forbidden the command runs all the same, and TRACE stays empty. The launcher handles every
file of the code, so only its children stop at the calls that open nothing: see `watch_names`.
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

from kernel import ALLOW, ARCH, FAIL, HERE, NUMBERS, TRACE, become, call, install_filter

CONTINUE, TO_RETURN, SEIZE, LISTEN, GET_CALL = 7, 24, 0x4206, 0x4208, 0x420E
EXECUTED, FILTERED, STOPPED = 4, 7, 128
RETURNED = signal.SIGTRAP | 0x80
# Mark returns; follow forks, threads, exec and the filter; and end them all if we end.
OPTIONS = 1 | 2 | 4 | 8 | 0x10 | 0x80 | 0x100000
ANY_CHILD = 0x40000000
PAUSES = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)

OPENS = ("open", "creat", "openat", "openat2")
MOVES = ("rename", "link", "renameat", "renameat2", "linkat")
SYMLINKS = ("symlink", "symlinkat")
REMAPS = ("mount", "chroot", "open_tree")  # after which a path may mean anything
REMOVALS = ("rmdir", "unlinkat")  # whether a folder can be removed depends on what is in it
PATH_FIRST = (
    *("open", "creat", "rename", "link", "stat", "lstat", "access", "statfs", "execve", "chdir"),
    *("truncate", "readlink", "mkdir", "mknod", "rmdir", "unlink", "chmod", "chown", "lchown"),
    *("utime", "utimes", "getxattr", "lgetxattr", "listxattr", "llistxattr", "setxattr"),
    *("lsetxattr", "removexattr", "lremovexattr"),
)
FOLDER_FIRST = (
    *("openat", "openat2", "renameat", "renameat2", "linkat", "newfstatat", "statx", "faccessat"),
    *("faccessat2", "execveat", "readlinkat", "mkdirat", "mknodat", "unlinkat", "fchmodat"),
    *("fchmodat2", "fchownat", "futimesat", "utimensat", "name_to_handle_at"),
)
WATCHED = (*PATH_FIRST, *FOLDER_FIRST, *SYMLINKS, *REMAPS, "inotify_add_watch")
NAMES = {NUMBERS[name]: name for name in WATCHED if name in NUMBERS}


class Trace:
    def __init__(self, path: str, start: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        self._start, self._launcher = os.fsencode(start), 0
        self._told: set[bytes] = set()
        self.sees_names = False

    def note(self, pid: int, kind: bytes, path: bytes) -> None:
        if not self._launcher and path == self._start:
            self._launcher = pid
            os.write(self._file, b"W" + path + b"\0")
        elif self.follows(pid) and kind + path not in self._told:
            os.write(self._file, kind + path + b"\0")
            self._told.add(kind + path)

    def follows(self, pid: int) -> bool:
        return self._launcher not in (0, pid)

    def end(self) -> None:
        self.note(-1, b"E" if self.sees_names else b"?", b"")

    def moved(self, pid: int, old: bytes, new: bytes) -> None:
        if self.follows(pid):
            os.write(self._file, b"F%s\0T%s\0" % (old, new))
            self._told.clear()


def memory(pid: int, address: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
        return os.pread(file.fileno(), 4096, address)


def given_path(pid: int, folder: int, address: int) -> bytes:
    """Absolute, and otherwise as it was written."""
    name, folder = memory(pid, address).partition(b"\0")[0], ctypes.c_int(folder).value
    if not name.startswith(b"/"):
        place = b"cwd" if folder == HERE else b"fd/%d" % folder
        name = os.path.join(os.readlink(b"/proc/%d/%s" % (pid, place)), name)
    return name


def path_at(pid: int, folder: int, address: int) -> bytes:
    return os.path.normpath(given_path(pid, folder, address))


def called(trace: Trace, pid: int, name: str, words: tuple[int, ...]) -> None:
    trace.sees_names = trace.sees_names or name == "execve"
    if name in REMAPS:
        trace.note(pid, b"?", b"")
    elif name in SYMLINKS:
        link = given_path(pid, *((HERE, words[1]) if name == "symlink" else words[1:3]))
        target = memory(pid, words[0]).partition(b"\0")[0]
        trace.note(pid, b"S", link)
        trace.note(pid, b"A", os.path.join(os.path.dirname(link), target))
    else:
        if name not in FOLDER_FIRST:
            words = (HERE, words[0], HERE, words[1]) if name in PATH_FIRST else (HERE, words[1])
        kind = b"A" if name in MOVES or name in REMOVALS else b"N"
        for at in (0, 2) if name in MOVES else (0,):
            if words[at + 1]:  # with no path, it is about a file that is open already
                trace.note(pid, kind, given_path(pid, words[at], words[at + 1]))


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
        try:
            if event == FILTERED:
                call("ptrace", GET_CALL, pid, len(info), info)
                words = struct.unpack_from("7Q", info, 24)
                name = NAMES.get(words[0])  # the job may have a filter of its own
                if name in OPENS or name in MOVES:
                    how, calls[pid] = TO_RETURN, words
                if name and trace.follows(pid):
                    called(trace, pid, name, words[1:])
            elif number == RETURNED:
                call("ptrace", GET_CALL, pid, len(info), info)
                words, [result] = calls.pop(pid), struct.unpack_from("q", info, 24)
                returned(trace, pid, NAMES[words[0]], words[1:], result)
            elif event == EXECUTED:
                trace.note(pid, b"R", os.readlink(b"/proc/%d/exe" % pid))
                call("ptrace", GET_CALL, pid, len(info), info)
                if struct.unpack_from("I", info, 4)[0] != ARCH:  # the filter lets its calls by
                    trace.note(pid, b"?", b"")
            elif event == STOPPED and number in PAUSES:
                how = LISTEN
            elif not event:
                passed = number
        except (FileNotFoundError, ProcessLookupError):  # it was killed meanwhile
            pass
        except (OSError, OverflowError):
            trace.note(pid, b"?", b"")
        with suppress(OSError):
            call("ptrace", how, pid, 0, passed)


def watch_names() -> None:
    """The launcher's child calls this before it starts the command, if RRA_WATCH says where."""
    with suppress(OSError):
        install_filter(dict.fromkeys(WATCHED, TRACE), foreign=ALLOW)


def main() -> int:
    trace, (wait, go) = Trace(sys.argv[1], sys.argv[2]), os.pipe()
    child = os.fork()
    if not child:
        os.close(go)
        with suppress(OSError):
            if os.read(wait, 1):
                actions = dict.fromkeys((*OPENS, *MOVES), TRACE)
                actions["io_uring_setup"] = FAIL | errno.ENOSYS  # it would open files unseen
                install_filter(actions, foreign=ALLOW)
                for name in ("RRA_HOOK", "RRA_TRACE"):  # the Python hook is not needed
                    os.environ.pop(name, None)
                os.environ["RRA_WATCH"] = os.environ.pop("RRA_TOOLS", "")
        become(sys.argv[3:])
    with suppress(OSError):
        call("ptrace", SEIZE, child, 0, OPTIONS)
        os.write(go, b"!")
    os.close(go)
    status = follow(child, trace)
    trace.end()
    return status


if __name__ == "__main__":
    os._exit(main())
