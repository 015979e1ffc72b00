"""What every executor must do. tests/execution/test_executors.py holds each one to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

from rra.base.errors import RraError
from rra.base.tree import Tree
from rra.execution.request import Demand, Launch, Outcome
from rra.records.machine import Machine
from rra.records.plan import Resources

# Entered while a run lasts, with the folder that it works in, or a pattern for that.
Announce = Callable[[Path], AbstractContextManager[None]]


class Exceeded(RraError):
    """A scheduler ended a job for using more than it was given. That is the run's result."""

    def __init__(self, message: str, *, code: str, hint: str) -> None:
        super().__init__(message, hint=hint)
        self.code = code


@dataclass(frozen=True)
class Finished:
    outcome: Outcome
    src: Path  # the copy of the code that it ran from
    unchanged_since: float  # no file there that it read may be newer, in nanoseconds
    outputs: Tree | None = None  # as hashed when it ended, if they have waited since
    job: str | None = None
    machine: Machine | None = None  # if it is not this one
    interruptions: int = 0


class Executor(ABC):
    """A run is known by its `name`, which is the id that its ledger entry will have."""

    name: ClassVar[Literal["local", "slurm"]]  # as in the table and in the ledger
    # Runs wait in a scheduler's queue and are made elsewhere, so they cannot have a local image.
    has_queue: ClassVar[bool]
    threads: int | None = None  # for an experiment that does not say, if the executor decides

    @abstractmethod
    def __init__(self, engine: object, options: Mapping[str, str]) -> None:
        """Takes the Engine that will hold it, and the user's options for it. May raise RraError."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:  # noqa: B027
        pass

    @abstractmethod
    def describe(self) -> str:
        """What a run can have, in words, for whoever writes a plan."""

    @abstractmethod
    def cannot_fit(self, wanted: Resources) -> str | None:
        """Why such a run can never start, as a sentence."""

    @abstractmethod
    def queue(self, launches: Mapping[str, Launch], at_once: int) -> None:
        """Take these runs of one series together, before `run` is called for each."""

    @abstractmethod
    def withdraw(self, name: str) -> bool:
        """Take back a queued run. False if it has ended already, and so has to be recorded."""

    @abstractmethod
    def reserve(self, demand: Demand) -> AbstractContextManager[Sequence[str]]:
        """Wait until `run` may be called, and give the GPUs to call it with."""

    @abstractmethod
    def run(
        self, name: str, launch: Launch, gpus: Sequence[str], kept: Path, announce: Announce
    ) -> Finished:
        """Make a run or wait for it, and move its files to `kept`. May raise Exceeded."""

    @abstractmethod
    def forget(self, name: str) -> None:
        """The run is in the ledger, or never will be."""
