"""Make runs on this machine, each when its cores, memory and GPUs are free."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from rra.base.units import counted, parse_size, show_size
from rra.execution.engine import Engine
from rra.execution.executors.executor import Announce, Executor, Finished
from rra.execution.executors.shares import Shares
from rra.execution.executors.tickets import Tickets
from rra.execution.gpus import names as gpu_names
from rra.execution.launch import perform
from rra.execution.outputs import move
from rra.execution.request import Demand, Launch
from rra.records.plan import Resources


class Local(Executor):
    name = "local"
    has_queue = False

    def __init__(self, engine: Engine, options: Mapping[str, str]) -> None:
        self._engine, machine = engine, engine.machine
        self._shares = Shares(machine.cores, machine.memory, gpu_names(len(machine.gpus)))
        Tickets(engine.layout).warn_of_jobs(engine.progress)

    def describe(self) -> str:
        machine = self._engine.machine
        cores, gpus = counted(machine.cores, "core"), counted(len(machine.gpus), "GPU")
        return f"This machine has {cores}, {show_size(machine.memory)} of memory and {gpus}."

    def cannot_fit(self, wanted: Resources) -> str | None:
        gpus, memory = len(self._engine.machine.gpus), self._engine.machine.memory
        if wanted.gpus > gpus:
            return f"It needs {counted(wanted.gpus, 'GPU')}, and this machine has {gpus}."
        if wanted.memory and parse_size(wanted.memory) > memory:
            return f"It needs {wanted.memory} of memory, and this machine has {show_size(memory)}."
        return None

    def queue(self, launches: Mapping[str, Launch], at_once: int) -> None:
        """Nothing starts before `run`."""

    def withdraw(self, name: str) -> bool:
        return True

    def reserve(self, demand: Demand) -> AbstractContextManager[Sequence[str]]:
        return self._shares.taken(demand, self._engine.stop_if_cancelled)

    def run(
        self, name: str, launch: Launch, gpus: Sequence[str], kept: Path, announce: Announce
    ) -> Finished:
        began = time.time_ns()
        with self._engine.folder() as folder, announce(folder):
            outcome = perform(launch, self._engine, folder, gpus)
            move(folder / "kept", kept)
        return Finished(outcome, self._engine.layout.src, began)

    def forget(self, name: str) -> None:
        """Nothing of a run is held after `run`."""
