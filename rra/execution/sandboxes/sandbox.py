"""What every sandbox must do. tests/execution/test_sandbox.py holds each one to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rra.execution.machine import platform_tag
from rra.execution.sandboxes.job import Job, Mount


class Unavailable(Exception):
    """Why a sandbox cannot be used on this machine."""


@dataclass(frozen=True)
class SandboxSettings:
    build: Path  # the folder of the build that it serves
    probe: Path  # a new folder to try it in
    private: Sequence[Path] = ()  # to be hidden even inside a system folder, like `build`
    base_image: str | None = None


@dataclass(frozen=True)
class Installation:
    """Two ways to install an artifact's environment. A sandbox takes the one that suits it."""

    run_script: Callable[[], bool]  # runs the set-up script on this machine
    files: Mapping[str, bytes]  # the Dockerfile and what it copies
    arguments: Mapping[str, str]  # for the Dockerfile
    log: Path
    show: Callable[[str], None]  # is given the newest line of the log


class Sandbox(ABC):
    name: ClassVar[str]  # as in the table and in the ledger
    title: ClassVar[str]  # as people know it
    platforms: ClassVar[tuple[str, ...]] = ("linux",)  # where `--sandbox auto` tries it
    isolates: ClassVar[bool] = True
    remaps: ClassVar[bool] = False  # a job has its own paths and its own list of processes
    # Its jobs see an image, not this machine's programs. Another sandbox then resolves versions.
    has_image: ClassVar[bool] = False
    overlays: bool = False  # it can give a job an Overlay

    @classmethod
    @abstractmethod
    def open(cls, settings: SandboxSettings) -> "Sandbox":
        """One that has been seen to work here. Raises Unavailable."""

    @classmethod
    @abstractmethod
    def how_to_get(cls) -> str:
        """The command or the step that would make it work here."""

    @abstractmethod
    def inside(self, mount: Mount) -> str:
        """The path by which a job knows a folder."""

    @abstractmethod
    def install(self, installation: Installation) -> bool:
        """Whether the environment was installed. Jobs then find it as the mount `env`."""

    @abstractmethod
    def run(self, job: Job, log: Path, limit: float, tick: Callable[[], None]) -> int | None:
        """The exit status, or None after `limit` seconds. `tick` may raise to end the job early.

        No process of the job is left.
        """

    @abstractmethod
    def can_trace(self, folder: Path) -> bool:
        """Whether a job may have a Trace. `folder` is a new one to try that in."""

    @property
    def platform(self) -> str:
        """That of its jobs, and so of the locks."""
        return platform_tag()

    def describe(self) -> str:
        copies = "as an overlay" if self.overlays else "by copying"
        return f"isolates runs, and makes scratch copies {copies}"

    def close(self) -> None:  # noqa: B027 (most hold nothing)
        pass
