"""The sandbox of choice on Linux, where bubblewrap is installed and may make namespaces."""

import os
from collections.abc import Sequence
from pathlib import Path

from rra.execution.sandboxes.sandbox import INSIDE, SYSTEM, Job, Mount, in_system, job_environment


class Bubblewrap:
    """The system's folders read-only, the job's own, and nothing else."""

    name = "bwrap"
    isolates = True
    remaps = True

    def __init__(self, program: str, private: Sequence[Path], *, overlays: bool) -> None:
        self.overlays = overlays
        self._program = program
        self._private = private

    def inside(self, mount: Mount) -> str:
        return f"{INSIDE}/{mount.name}"

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        argv = [self._program, "--unshare-all", "--die-with-parent", "--new-session"]
        argv += ["--cap-drop", "ALL", "--hostname", "rra", "--proc", "/proc", "--dev", "/dev"]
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
        for device in Path("/dev").glob("nvidia*") if job.gpus else ():
            argv += ["--dev-bind", str(device), str(device)]
        argv += ["--share-net"] if job.network else []
        argv += ["--remount-ro", "/", "--chdir", "/tmp", "--", *job.argv]
        return argv, job_environment(job, "/tmp")
