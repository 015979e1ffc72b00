"""A Python on this machine, and the programs that rra itself brings."""

import sys
from dataclasses import dataclass
from pathlib import Path

from rra.base import shipped


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str
    prefix: Path  # the installation, which a sandbox must show

    @property
    def minor(self) -> str:
        return minor_of(self.version)


def own_interpreter() -> Interpreter:
    """The one that runs us. It also runs the artifact's tools."""
    version = ".".join(map(str, sys.version_info[:3]))
    base = getattr(sys, "_base_executable", sys.executable)
    return Interpreter(Path(base).resolve(), version, Path(sys.base_prefix).resolve())


def uv_program() -> Path:
    from uv import find_uv_bin

    return Path(find_uv_bin()).resolve()


def own_tool(name: str) -> list[str]:
    """The command for a script of templates/tools, which needs only the standard library."""
    script = shipped.templates() / "tools" / name
    return [str(own_interpreter().path), "-E", "-S", "-B", str(script)]
