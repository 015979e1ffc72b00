"""Linux system calls and seccomp filters, for confine.py and tracer.py. Standard library only."""

from __future__ import annotations

import ctypes
import os
import struct
from signal import SIG_DFL, SIGPIPE, SIGXFSZ, signal

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long

_NAMES = (
    *("open", "creat", "rename", "link", "openat", "renameat", "renameat2", "linkat"),
    *("socket", "add_key", "request_key", "keyctl", "ptrace", "prctl", "capset"),
)
# For each processor: its AUDIT_ARCH value, and the numbers of those calls. Arm lacks the oldest.
_PROCESSORS: dict[str, tuple[int, tuple[int | None, ...]]] = {
    "x86_64": (0xC000003E, (2, 85, 82, 86, 257, 264, 316, 265, 41, 248, 249, 250, 101, 157, 126)),
    "aarch64": (0xC00000B7, (*[None] * 4, 56, 38, 276, 37, 198, 217, 218, 219, 117, 167, 91)),
}
ARCH, _OLDER = _PROCESSORS[os.uname().machine]
# The other calls that take a path: their numbers on x86-64 and on Arm.
_WITH_A_PATH = {
    "stat": (4, 0),
    "lstat": (6, 0),
    "newfstatat": (262, 79),
    "statx": (332, 291),
    "access": (21, 0),
    "faccessat": (269, 48),
    "faccessat2": (439, 439),
    "statfs": (137, 43),
    "execve": (59, 221),
    "execveat": (322, 281),
    "chdir": (80, 49),
    "truncate": (76, 45),
    "readlink": (89, 0),
    "readlinkat": (267, 78),
    "symlink": (88, 0),
    "symlinkat": (266, 36),
    "mkdir": (83, 0),
    "mkdirat": (258, 34),
    "mknod": (133, 0),
    "mknodat": (259, 33),
    "rmdir": (84, 0),
    "unlink": (87, 0),
    "unlinkat": (263, 35),
    "chroot": (161, 51),
    "chmod": (90, 0),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "mount": (165, 40),
    "chown": (92, 0),
    "lchown": (94, 0),
    "fchownat": (260, 54),
    "futimesat": (261, 0),
    "utime": (132, 0),
    "utimes": (235, 0),
    "utimensat": (280, 88),
    "getxattr": (191, 8),
    "lgetxattr": (192, 9),
    "listxattr": (194, 11),
    "llistxattr": (195, 12),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "inotify_add_watch": (254, 27),
    "name_to_handle_at": (303, 264),
}
_COLUMN = list(_PROCESSORS).index(os.uname().machine)
NUMBERS = {
    **{name: numbers[_COLUMN] for name, numbers in _WITH_A_PATH.items() if numbers[_COLUMN]},
    **{name: number for name, number in zip(_NAMES, _OLDER) if number is not None},
    "io_uring_setup": 425,  # newer calls have one number everywhere
    "open_tree": 428,
    "move_mount": 429,
    "openat2": 437,
    "mount_setattr": 442,
    "landlock_create_ruleset": 444,
    "landlock_add_rule": 445,
    "landlock_restrict_self": 446,
}

ALLOW, TRACE, FAIL = 0x7FFF0000, 0x7FF00000, 0x00050000  # FAIL is joined with an errno
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_HAS, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
HERE, _EMPTY_PATH = -100, 0x1000
_FLAGS_AT = {"newfstatat": 3, "statx": 2}
_X32 = 0x40000000
_SET_SECCOMP, _SET_NO_NEW_PRIVS = 22, 38


def checked(result: int, name: str) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def call(name: str, *arguments: object) -> int:
    """A system call. Raises OSError."""
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in (NUMBERS[name], *arguments))
    return checked(libc.syscall(*words), name)


def no_new_privileges() -> None:
    call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def install_filter(
    actions: dict[str, int], *, foreign: int, families: dict[int, int] | None = None
) -> None:
    """Take these actions on these calls, from now on and in every child.

    `foreign` is the action on a call of another processor's numbering, as from a 32-bit program.
    `families` has the action on `socket` for each address family; its entry 0 is for all others.
    """
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, ARCH), (_RETURN, 0, 0, foreign)]
    steps += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _X32), (_RETURN, 0, 0, foreign)]
    for name in actions.keys() & _FLAGS_AT.keys():  # libc's fstat, which names no path, is let by
        steps += [(_IF_EQUAL, 0, 6, NUMBERS[name]), (_LOAD, 0, 0, 16)]
        steps += [(_IF_EQUAL, 3, 0, HERE % 2**32), (_LOAD, 0, 0, 16 + 8 * _FLAGS_AT[name])]
        steps += [(_IF_HAS, 0, 1, _EMPTY_PATH), (_RETURN, 0, 0, ALLOW), (_LOAD, 0, 0, 0)]
    for name in actions.keys() & NUMBERS.keys():
        steps += [(_IF_EQUAL, 0, 1, NUMBERS[name]), (_RETURN, 0, 0, actions[name])]
    if families:
        steps += [(_IF_EQUAL, 1, 0, NUMBERS["socket"]), (_RETURN, 0, 0, ALLOW), (_LOAD, 0, 0, 16)]
        for family, action in families.items():
            steps += [(_IF_EQUAL, 0, 1, family), (_RETURN, 0, 0, action)]
    steps.append((_RETURN, 0, 0, families[0] if families else ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges()
    call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)


def become(argv: list[str]) -> None:
    """Replace this process. Python ignores two signals, which the command must not inherit."""
    for number in (SIGPIPE, SIGXFSZ):
        signal(number, SIG_DFL)
    words = (ctypes.c_char_p * (len(argv) + 1))(*map(os.fsencode, argv))
    checked(libc.execvp(words[0], words), argv[0])  # os.execvp imports, which may be denied by now
