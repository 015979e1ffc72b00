"""Share out this machine's cores, memory and GPUs among the runs that are made at once."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rra.execution.request import Demand


class Shares:
    """First come, first served, so that small runs cannot starve a large one."""

    def __init__(self, cores: int, memory: int, gpus: Sequence[str]) -> None:
        self._whole = Demand(cores, len(gpus), memory)
        self._cores, self._memory, self._gpus = cores, memory, list(gpus)
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def taken(self, demand: Demand, tick: Callable[[], None]) -> Iterator[tuple[str, ...]]:
        """Wait for room, and give the run's own GPUs. `tick` may raise to stop waiting.

        A run that asks for more than there is gets all of it.
        """
        cores = min(demand.threads, self._whole.threads)
        memory = min(demand.memory, self._whole.memory)
        count, turn = min(demand.gpus, self._whole.gpus), object()
        with self._changed:
            self._waiting.append(turn)
            try:
                tick()
                while self._waiting[0] is not turn or not self._has(cores, memory, count):
                    self._changed.wait(0.25)
                    tick()
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
            gpus, self._gpus = self._gpus[:count], self._gpus[count:]
            self._cores -= cores
            self._memory -= memory
        try:
            yield tuple(gpus)
        finally:
            with self._changed:
                self._cores += cores
                self._memory += memory
                self._gpus[:0] = gpus
                self._changed.notify_all()

    def _has(self, cores: int, memory: int, gpus: int) -> bool:
        return cores <= self._cores and memory <= self._memory and gpus <= len(self._gpus)
