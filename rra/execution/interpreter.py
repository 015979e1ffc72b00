"""A Python on this machine, and the programs that rra itself brings."""

import sys
from dataclasses import dataclass
from pathlib import Path

from rra.base import shipped
from rra.base.errors import RraError
from rra.execution.libraries import NO_LIBRARIES, Libraries, libraries_of


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str
    prefix: Path  # the installation, which a sandbox must show
    libraries: Libraries = NO_LIBRARIES  # beyond own_libraries(), which every job has

    @property
    def minor(self) -> str:
        return minor_of(self.version)


def own_interpreter() -> Interpreter:
    """The one that runs us. It also runs the artifact's tools."""
    version = ".".join(map(str, sys.version_info[:3]))
    base = getattr(sys, "_base_executable", sys.executable)
    return Interpreter(Path(base).resolve(), version, Path(sys.base_prefix).resolve())


def own_libraries() -> Libraries:
    own = own_interpreter()
    if found := libraries_of(own.path, own.prefix):
        return found
    raise RraError(
        f"{own.path} does not start without PYTHONHOME or another variable that jobs lack.",
        hint="Install rra in a Python that starts with `env -i LD_LIBRARY_PATH=... python -I`.",
    )


def uv_program() -> Path:
    from uv import find_uv_bin

    return Path(find_uv_bin()).resolve()


def own_tool(name: str) -> list[str]:
    """The command for a script of templates/tools, which needs only the standard library."""
    script = shipped.templates() / "tools" / name
    return [str(own_interpreter().path), "-E", "-S", "-B", str(script)]
