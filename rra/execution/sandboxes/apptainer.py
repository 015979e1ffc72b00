"""The sandbox that clusters have. Its image is an empty folder, so nothing is downloaded."""

import csv
import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from rra.execution.gpus import devices
from rra.execution.sandboxes.job import INSIDE, SYSTEM, Job, Mount, in_system, job_environment
from rra.execution.sandboxes.wrapper import WrapperSandbox

_OPTIONS = (
    *("--contain", "--pid", "--ipc", "--no-privs", "--no-eval", "--pwd=/tmp"),
    "--no-mount=home,cwd,tmp,sys,hostfs,bind-paths",  # a site binds its shared disks by default
    "--hostname=localhost",  # it resolves with no network
)
_KERNEL = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")  # root may write these
_REPLACED = ("PATH", "HOME", "LD_LIBRARY_PATH")  # by Apptainer, which passes other variables on


class Apptainer(WrapperSandbox):
    """As bubblewrap: the system's folders read-only, the job's own, and nothing else."""

    name = "apptainer"
    title = "Apptainer"
    remaps = True

    def __init__(self, program: str, private: Sequence[Path], *, namespaces: bool) -> None:
        self._program, self._private, self._namespaces = program, private, namespaces

    @classmethod
    def forms(cls, private: Sequence[Path]) -> Iterator[WrapperSandbox]:
        """Where user namespaces are forbidden, a site installs it setuid."""
        if program := shutil.which("apptainer"):
            yield from (cls(program, private, namespaces=each) for each in (True, False))

    @classmethod
    def how_to_get(cls) -> str:
        return "module load apptainer, or conda install -c conda-forge apptainer"

    def inside(self, mount: Mount) -> str:
        return f"{INSIDE}/{mount.name}"

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        root = Path(tempfile.mkdtemp(prefix=".root-", dir=job.temporary))
        for name in ("dev", "proc", "var/tmp"):
            (root / name).mkdir(parents=True)
        argv = [self._program, "--silent", "exec", *_OPTIONS]
        argv += ["--userns"] if self._namespaces else []
        argv += [] if job.network else ["--net", "--network=none"]
        for source, target, is_writable in self._binds(job, root):
            is_in_tmp = target.parent.is_relative_to("/tmp")
            point = job.temporary / target.relative_to("/tmp") if is_in_tmp else _in(root, target)
            if point.resolve().is_relative_to(job.temporary.resolve()):  # a job may leave links
                _make_like(source, point)
            fields = ["type=bind", f"source={source}", f"destination={target}"]
            csv.writer(row := io.StringIO()).writerow(fields if is_writable else [*fields, "ro"])
            argv += ["--mount", row.getvalue().removesuffix("\r\n")]
        env = job_environment(job, "/tmp")
        argv += [str(root), "env", *(f"{name}={env[name]}" for name in _REPLACED if name in env)]
        return [*argv, "setsid", *job.argv], env  # or `kill 0` would reach the tracer

    def _binds(self, job: Job, root: Path) -> Iterator[tuple[Path, Path, bool]]:
        """Each source, its target and whether it is writable. Later ones cover earlier ones."""
        disks = {Path(each.mountpoint) for each in psutil.disk_partitions(all=True)}

        def read_only(source: Path, target: Path) -> Iterator[tuple[Path, Path, bool]]:
            """Apptainer would leave a disk that is mounted below it writable."""
            real = Path(os.path.realpath(source))
            for path in sorted({real, *(disk for disk in disks if disk.is_relative_to(real))}):
                if os.path.exists(path):
                    yield path, target / path.relative_to(real), False

        for path in map(Path, (*SYSTEM, *_KERNEL)):
            yield from read_only(path, path)
        for path in in_system(self._private):
            yield _make_like(path, _in(root, path)), path, False
        yield job.temporary, Path("/tmp"), True
        for path in job.shown:
            yield from read_only(path, path)
        for mount in job.mounts:
            target = Path(self.inside(mount))
            yield from (
                [(mount.host, target, True)] if mount.writable else read_only(mount.host, target)
            )
        for device in (Path("/dev/full"), *(devices() if job.gpus else ())):
            yield device, device, True


def _in(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _make_like(model: Path, path: Path) -> Path:
    """An empty folder or file, to mount on or to hide `model` with."""
    (path if model.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
    path.touch()
    return path
