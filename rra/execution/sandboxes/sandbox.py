"""What every sandbox is given and must answer, and the plain process that stands for none."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from rra.base import shipped

INSIDE = "/rra"
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix")
_BASIC_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


@dataclass(frozen=True)
class Mount:
    """A folder that a job is given."""

    name: str
    host: Path
    writable: bool = False


@dataclass(frozen=True)
class Overlay:
    """A writable view of `lower`; whatever is written lands in `upper`."""

    lower: Path
    upper: Path
    work: Path


@dataclass(frozen=True)
class Job:
    argv: Sequence[str]
    temporary: Path
    env: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[Mount] = ()
    tools: Sequence[Path] = ()  # interpreters and the like, which must stay where they are
    network: bool = False
    gpus: Sequence[str] = ()  # as CUDA_VISIBLE_DEVICES names them
    cpus: int | None = None  # these two are enforced only by Docker
    memory: int | None = None
    overlay: Overlay | None = None

    @property
    def shown(self) -> list[Path]:
        """What it may read, beyond the system's folders and its mounts."""
        resolver = [Path("/etc/resolv.conf").resolve()] if self.network else []
        return [path for path in dict.fromkeys([*self.tools, *resolver]) if len(path.parts) > 2]


class Sandbox(Protocol):
    name: str
    isolates: bool
    overlays: bool
    remaps: bool  # a job knows its folders by other paths than the machine does

    def inside(self, mount: Mount) -> str:
        """The path by which a job knows a folder."""

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        """The arguments and the whole environment that start the job."""


def job_environment(job: Job, temporary: str) -> dict[str, str]:
    """Nothing is inherited but the system's part of the PATH, so no key can leak."""
    system = tuple(f"{folder}/" for folder in SYSTEM)
    inherited = [entry for entry in os.get_exec_path() if entry.startswith(system)]
    path = os.pathsep.join(dict.fromkeys([*_BASIC_PATH, *inherited]))
    basics = {"PATH": path, "HOME": temporary, "TMPDIR": temporary, "LANG": "C.UTF-8", "TZ": "UTC"}
    return {**basics, "USER": "rra", **job.env}


def own_tool(name: str) -> list[str]:
    """The command for a script of templates/tools, which needs only the standard library."""
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    return [str(python), "-E", "-S", "-B", str(shipped.templates() / "tools" / name)]


def in_system(paths: Sequence[Path]) -> list[Path]:
    """Those that showing the system's folders would show too, such as a home under /opt."""
    return [
        path
        for path in paths
        if str(path) not in SYSTEM and any(map(path.is_relative_to, SYSTEM)) and path.exists()
    ]


class Plain:
    """A cleared environment and a deadline, but the user's own rights and network."""

    name = "none"
    isolates = False
    overlays = False
    remaps = False

    def inside(self, mount: Mount) -> str:
        return str(mount.host.resolve())

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        return list(job.argv), job_environment(job, str(job.temporary))
