"""The sandbox of choice on Linux, where bubblewrap is installed and may make namespaces."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rra.execution.gpus import devices
from rra.execution.sandboxes.job import INSIDE, SYSTEM, Job, Mount, in_system, job_environment
from rra.execution.sandboxes.wrapper import WrapperSandbox
from rra.execution.system_packages import install_command, sudo

_KERNEL_SETTINGS = ("sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver")
_PROFILE = "/etc/apparmor.d/rra-bwrap"


class Bubblewrap(WrapperSandbox):
    """The system's folders read-only, the job's own, and nothing else."""

    name = "bwrap"
    title = "bubblewrap"
    remaps = True

    def __init__(self, program: str, private: Sequence[Path], *, overlays: bool) -> None:
        self.overlays = overlays
        self._program = program
        self._private = private

    @classmethod
    def forms(cls, private: Sequence[Path]) -> Iterator[WrapperSandbox]:
        if program := shutil.which("bwrap"):
            yield from (cls(program, private, overlays=each) for each in (True, False))

    @classmethod
    def how_to_get(cls) -> str:
        return " && ".join(bubblewrap_commands()) or "allow this container to make user namespaces"

    def inside(self, mount: Mount) -> str:
        return f"{INSIDE}/{mount.name}"

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        argv = [self._program, "--unshare-all", "--die-with-parent", "--new-session"]
        argv += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
        for name in _KERNEL_SETTINGS:  # root needs no capability to write to these
            argv += ["--ro-bind-try", f"/proc/{name}", f"/proc/{name}"]
        argv += ["--hostname", "localhost"]  # it resolves with no network
        for folder in SYSTEM:
            if os.path.islink(folder):
                argv += ["--symlink", os.readlink(folder), folder]
            else:
                argv += ["--ro-bind-try", folder, folder]
        for path in in_system(self._private):
            argv += (
                ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
            )
        argv += ["--bind", str(job.temporary), "/tmp"]
        for path in job.shown:
            argv += ["--ro-bind-try", str(path), str(path)]
        for mount in job.mounts:
            argv += ["--bind" if mount.writable else "--ro-bind", str(mount.host)]
            argv.append(self.inside(mount))
        if job.overlay:
            argv += ["--overlay-src", str(job.overlay.lower), "--overlay", str(job.overlay.upper)]
            argv += [str(job.overlay.work), f"{INSIDE}/src"]
            argv += ["--ro-bind", str(job.overlay.upper), f"{INSIDE}/upper"]
        for device in devices() if job.gpus else ():
            argv += ["--dev-bind", str(device), str(device)]
        argv += ["--share-net"] if job.network else []
        argv += ["--remount-ro", "/", "--chdir", "/tmp", "--", *job.argv]
        return argv, job_environment(job, "/tmp")


def bubblewrap_commands(settings: Path = Path("/proc/sys")) -> Iterator[str]:
    """What installs it, and what lifts each limit that a system puts on user namespaces."""

    def setting(name: str) -> str:
        path = settings / name.replace(".", "/")
        return path.read_text().strip() if os.access(path, os.R_OK) else ""

    if not (program := shutil.which("bwrap")):
        yield install_command("bubblewrap")
    for name, value in (
        ("kernel.unprivileged_userns_clone", 1),
        ("user.max_user_namespaces", 15000),
    ):
        if setting(name) == "0":
            yield f"{sudo()}sysctl -w {name}={value}"
    if setting("kernel.apparmor_restrict_unprivileged_userns") == "1":  # Ubuntu, from 23.10
        path = os.path.realpath(program or "/usr/bin/bwrap")
        profile = f'abi <abi/4.0>, profile rra-bwrap "{path}" flags=(unconfined) {{ userns, }}'
        yield f"echo {shlex.quote(profile)} | {sudo()}tee {_PROFILE}"
        yield f"{sudo()}apparmor_parser -r {_PROFILE}"
