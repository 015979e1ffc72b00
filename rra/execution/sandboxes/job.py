"""A command, and all that it may use: what every sandbox is given."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rra.execution.libraries import NO_LIBRARIES, Libraries

INSIDE = "/rra"
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix")
MAC_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library"),
    *("/Applications", "/private/etc", "/private/var/db", "/private/var/select"),
)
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
class Trace:
    """Where templates/tools/tracer.py lists the files that a job opens."""

    file: Path
    start: str  # the list begins when the job opens this path


@dataclass(frozen=True)
class Job:
    argv: Sequence[str]
    temporary: Path
    env: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[Mount] = ()
    tools: Sequence[Path] = ()  # interpreters and the like, which must stay where they are
    network: bool = False
    gpus: Sequence[str] = ()  # as CUDA_VISIBLE_DEVICES names them
    cpus: int | None = None  # a sandbox need not enforce these two
    memory: int | None = None
    overlay: Overlay | None = None
    trace: Trace | None = None
    libraries: Libraries = NO_LIBRARIES  # of the study's Python, which an image has no use for

    @property
    def shown(self) -> list[Path]:
        """What it may read, beyond the system's folders and its mounts."""
        resolver = [Path("/etc/resolv.conf").resolve()] if self.network else []
        return [path for path in dict.fromkeys([*self.tools, *resolver]) if len(path.parts) > 2]


def system_path() -> str:
    system = tuple(f"{folder}/" for folder in SYSTEM)
    inherited = [entry for entry in os.get_exec_path() if entry.startswith(system)]
    return os.pathsep.join(dict.fromkeys([*_BASIC_PATH, *inherited]))


def job_environment(job: Job, temporary: str) -> dict[str, str]:
    """Nothing is inherited but the system's part of the PATH, so no key can leak."""
    basics = {"HOME": temporary, "TMPDIR": temporary, "LANG": "C.UTF-8", "TZ": "UTC"}
    return {"PATH": system_path(), **basics, "USER": "rra", **job.env}


def in_system(paths: Sequence[Path]) -> list[Path]:
    """Those that showing the system's folders would show too, such as a home under /opt."""
    return [
        path
        for path in paths
        if str(path) not in SYSTEM and any(map(path.is_relative_to, SYSTEM)) and path.exists()
    ]
