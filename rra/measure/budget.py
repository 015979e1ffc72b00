"""How long runs are expected to take, and whether `--budget` allows them."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rra.base.units import counted, show_duration
from rra.records.draft import Forecast
from rra.records.fault import Fault


@dataclass
class Budget:
    seconds: float | None = None
    forecasts: dict[str, Forecast] = field(default_factory=dict)  # by the command that is run
    _spent: float = 0
    _since: float | None = None

    @contextmanager
    def spending(self) -> Iterator[None]:
        self._since = time.monotonic()
        try:
            yield
        finally:
            self._spent += time.monotonic() - self._since
            self._since = None

    def charge(self, seconds: float) -> None:
        """For a failed recipe, and for runs on a cluster, whose wait in the queue is free."""
        self._spent += seconds

    @property
    def left(self) -> float | None:
        if self.seconds is None:
            return None
        running = time.monotonic() - self._since if self._since else 0
        return max(0.0, self.seconds - self._spent - running)

    def refusal(self, each: float, runs: int, jobs: int) -> Fault | None:
        """Runs that cannot all be made are not begun: some of them would give no verdict."""
        need, left = each * math.ceil(runs / jobs), self.left
        if left is None or need < left:
            return None
        if not left:
            return self.fault("It was not begun, since nothing was left")
        cost, has = show_duration(need), show_duration(left)
        return self.fault(f"{counted(runs, 'run')} would take at least {cost}, with {has} left")

    def fault(self, what: str) -> Fault:
        return Fault(
            "over-budget",
            f"{what} of the budget of {show_duration(self.seconds or 0)}. — Raise --budget. "
            "Finished runs are kept, and no smaller protocol was run in place of this one.",
        )
