"""Confine this process with Landlock, then become the command.

usage: confine.py [KEY=VALUE]... -- COMMAND...

    read, write, device, hide    a path, each as often as needed
    network=open                 the machine's network
    tmp=FOLDER                   also enter namespaces, with this folder as /tmp
    proc=own                     in namespaces, also its own processes and a /proc to write to
    abi=N                        use no more of Landlock than its version N has

Landlock only forbids. In namespaces the job also gets what programs expect to have to themselves:
/tmp, /dev/shm, terminals and a loopback address. Without them those are forbidden too.
"""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import struct
import sys
from _socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SOCK_DGRAM, socket
from collections.abc import Iterator

from kernel import ALLOW, FAIL, become, call, checked, install_filter, libc, no_new_privileges

SCOPES_SIGNALS, LIMITS_SOCKET_FILES = 6, 9  # versions of Landlock

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_FILE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 5
MAKE_CHAR, MAKE_REG, MAKE_BLOCK = 1 << 6, 1 << 8, 1 << 11
TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
READ = EXECUTE | READ_FILE | READ_DIR
WRITE = (RESOLVE_UNIX * 2 - 1) & ~(MAKE_CHAR | MAKE_BLOCK)
OF_A_FILE = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
ABSTRACT_SOCKETS_AND_SIGNALS = 3

NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
NEW_HOST_NAME, NEW_PROCESSES = 0x4000000, 0x20000000
MOVE, PRIVATE_ALL, RECURSIVE, HERE = 0x2000, 0x44000, 0x8000, -100
NO_PROGRAMS = 14  # nosuid, nodev and noexec
STREAMS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = map(os.fsencode, (source, target, kind))
    checked(libc.mount(*names, flags, options.encode()), f"mount {target}")


def write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def clone_tree(path: str, *, writable: bool) -> int:
    tree = call("open_tree", HERE, os.fsencode(path), 1 | RECURSIVE | os.O_CLOEXEC)
    if not writable:
        call("mount_setattr", tree, b"", 0x1000 | RECURSIVE, struct.pack("4Q", 1, 0, 0, 0), 32)
    return tree


def attach(tree: int, target: str) -> None:
    is_folder = stat.S_ISDIR(os.fstat(tree).st_mode)
    if not os.path.exists(target):
        os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
        if not is_folder:
            write(target, "")
    call("move_mount", tree, b"", HERE, os.fsencode(target), 4)


def go_on_as_child() -> None:
    """The parent only waits, for orphans too, and ends as its child does."""
    if child := os.fork():
        while (ended := os.wait())[0] != child:
            pass
        status = ended[1]
        os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def mount_own_proc(target: str) -> None:
    """Only the job's own processes can be written to."""
    os.mkdir(target)
    mount("proc", target, "proc", flags=NO_PROGRAMS)
    for entry in os.scandir(target):
        if not (entry.name.isdigit() or entry.is_symlink()):
            attach(clone_tree(entry.path, writable=False), entry.path)


def enter_namespaces(given: dict[str, list[str]]) -> None:
    """Afterwards the given paths are where they were, and nothing else exists."""
    user, group, folder = os.getuid(), os.getgid(), os.getcwd()
    network = 0 if given["network"] else NEW_NETWORK
    checked(libc.unshare(NEW_USER | NEW_MOUNTS | NEW_IPC | network), "unshare")
    if network and libc.unshare(NEW_HOST_NAME) == 0:  # the machine's own name may need DNS
        libc.sethostname(b"localhost", 9)
    write("/proc/self/setgroups", "deny")
    write("/proc/self/uid_map", f"{user} {user} 1")
    write("/proc/self/gid_map", f"{group} {group} 1")
    if network:
        loopback = socket(AF_INET, SOCK_DGRAM)
        fcntl.ioctl(loopback, 0x8914, struct.pack("16sH22x", b"lo", 1))  # bring it up
        loopback.close()
    mount("", "/", flags=PRIVATE_ALL)
    if given["proc"]:
        checked(libc.unshare(NEW_PROCESSES), "unshare")
        go_on_as_child()
        go_on_as_child()  # the first process of a namespace ignores signals
        given["read"].remove("/proc")

    links = {p: os.readlink(p) for p in given["read"] if p.count("/") == 1 and os.path.islink(p)}
    links.update({f"/dev/{name}": f"/proc/self/fd{fd}" for name, fd in STREAMS.items()})
    links["/dev/ptmx"] = "pts/ptmx"
    trees = {"/tmp": clone_tree(given["tmp"][0], writable=True)}
    for key in ("read", "device", "write"):
        for path in (path for path in given[key] if path not in links and os.path.exists(path)):
            trees[path] = clone_tree(path, writable=key == "write")
    hidden = [path for path in given["hide"] if os.path.exists(path) and path not in trees]
    blanks = {p: clone_tree("/dev/null", writable=False) for p in hidden if not os.path.isdir(p)}

    mount("tmpfs", "/tmp", "tmpfs")
    os.chdir("/tmp")
    for name, kind, options in (("shm", "tmpfs", ""), ("pts", "devpts", "ptmxmode=666")):
        os.makedirs(f"dev/{name}")
        mount(kind, f"dev/{name}", kind, options=options)
    if given["proc"]:
        mount_own_proc("proc")
    for path, target in links.items():
        os.symlink(target, f".{path}")
    for path in sorted([*trees, *hidden]):  # a folder comes before what lies in it
        if path in trees or path in blanks:
            attach(trees.get(path) or blanks[path], f".{path}")
        elif os.path.isdir(f".{path}"):
            mount("tmpfs", f".{path}", "tmpfs")
    mount(".", "/", flags=MOVE)
    os.chroot(".")
    os.chdir(folder)


def apart_from(path: str, hidden: list[str]) -> Iterator[str]:
    """The parts of `path` that hold nothing hidden: a rule cannot make an exception."""
    if not any(f"{each}/".startswith(f"{path}/") for each in hidden):
        yield path
    elif path not in hidden and os.access(path, os.R_OK):
        for entry in os.scandir(path):
            if not entry.is_symlink():
                yield from apart_from(entry.path, hidden)


def rules(given: dict[str, list[str]]) -> Iterator[tuple[str, int]]:
    if given["tmp"]:
        yield "/", READ
        yield from ((path, WRITE) for path in ("/tmp", "/dev/shm", "/dev/pts"))
        yield from (("/proc", WRITE_FILE | TRUNCATE) for _ in given["proc"])
    else:
        for path in given["read"]:
            inside = [each for each in given["hide"] if each != path]
            yield from ((part, READ) for part in apart_from(path, inside))
        # Semaphores live here. A job cannot list the folder, so it finds only its own.
        yield "/dev/shm", READ_FILE | WRITE_FILE | TRUNCATE | MAKE_REG | REMOVE_FILE
    yield from ((path, WRITE) for path in given["write"])
    yield from ((path, READ_DIR | OF_A_FILE) for path in given["device"])
    if os.path.isfile("/proc/self/fd/1"):  # the log, which scripts open again as /dev/stderr
        yield "/proc/self/fd/1", WRITE_FILE | TRUNCATE


def restrict(given: dict[str, list[str]], abi: int) -> None:
    handled = (RESOLVE_UNIX * 2 if abi >= LIMITS_SOCKET_FILES else RESOLVE_UNIX) - 1
    wishes = struct.pack("3Q", handled, 0, ABSTRACT_SOCKETS_AND_SIGNALS)
    ruleset = call("landlock_create_ruleset", wishes, len(wishes), 0)
    for path, rights in rules(given):
        if os.path.exists(path):
            handle = os.open(path, os.O_PATH)
            rights &= handled if os.path.isdir(path) else handled & OF_A_FILE
            call("landlock_add_rule", ruleset, 1, struct.pack("=Qi", rights, handle), 0)
            os.close(handle)
    no_new_privileges()
    call("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)


def close_sockets(given: dict[str, list[str]], abi: int) -> None:
    """Landlock knows TCP only by its ports, and socket files only from its version 9."""
    internet = ALLOW if given["network"] or given["tmp"] else FAIL | errno.ENETUNREACH
    refused = FAIL | errno.EAFNOSUPPORT
    local = ALLOW if given["tmp"] or abi >= LIMITS_SOCKET_FILES else refused
    families = {AF_UNIX: local, AF_INET: internet, AF_INET6: internet, AF_NETLINK: ALLOW}
    absent = FAIL | errno.ENOSYS  # io_uring would go round this filter; the rest reach keyrings
    calls = dict.fromkeys(("io_uring_setup", "add_key", "request_key", "keyctl"), absent)
    install_filter(calls, foreign=absent, families={**families, 0: refused})


def main() -> None:
    end = sys.argv.index("--")
    keys = ("read", "write", "device", "hide", "network", "tmp", "proc", "abi")
    given: dict[str, list[str]] = {key: [] for key in keys}
    for key, _, value in (word.partition("=") for word in sys.argv[1:end]):
        given[key].append(value)
    abi = min([call("landlock_create_ruleset", 0, 0, 1), *map(int, given["abi"])])
    if abi < SCOPES_SIGNALS:
        raise OSError(0, "it needs Linux 6.12 or newer, to keep a job from ending other processes")
    if given["tmp"]:
        enter_namespaces(given)
    restrict(given, abi)
    close_sockets(given, abi)
    # Root gives up its capabilities. With no new privileges, no program gets them back.
    call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    become(sys.argv[end + 1 :])


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        print(f"landlock: {error.strerror} {error.filename or ''}".strip(), file=sys.stderr)
        sys.exit(125)
