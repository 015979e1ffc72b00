"""What one turn may still spend: money, steps and time."""

import math
import time
from pathlib import Path

from rra.agents.backend import Stopped
from rra.agents.models.prices import Price
from rra.agents.models.settings import ModelSettings
from rra.base.units import counted, show_duration
from rra.records.usage import RoleUsage, note_usage, requests_in, show_cost

SHORTEST_REPLY = 1_000  # tokens; with money for fewer, a request is not worth starting
MARGIN = 1.25  # the input is estimated, and a little more of it can multiply every rate


class Allowance:
    def __init__(
        self, settings: ModelSettings, price: Price | None, folder: Path, seconds_used: float
    ) -> None:
        self._settings, self._price, self._folder = settings, price, folder
        seconds = math.inf if settings.max_time is None else settings.max_time
        self._deadline = time.monotonic() + seconds - seconds_used
        self._spent = sum(each.cost or 0 for each in requests_in(folder.parent))
        self.steps = 0
        self.paid: list[RoleUsage] = []

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def take_step(self, role: str) -> None:
        if self.steps >= self._settings.max_steps:
            raise Stopped(
                "step-limit",
                f"The {role} has not finished after {counted(self.steps, 'request')}.",
                "Run the same command to grant as many again, or raise --max-steps.",
            )
        self.steps += 1

    def check_time(self) -> None:
        if self.seconds_left <= 0:
            raise Stopped(
                "time-limit",
                f"The models' time of {show_duration(self._settings.max_time or 0)} is used up.",
                "Run the same command to go on, or raise --max-time.",
            )

    def longest_reply(self, sent: int, wanted: int) -> int:
        """As many of the wanted tokens as the money left will pay for."""
        if self._settings.max_cost is None or self._price is None:
            return wanted
        price = self._price.at(math.ceil(sent * MARGIN))
        longest = price.affordable(self._settings.max_cost - self._spent, sent, wanted)
        if longest < min(wanted, SHORTEST_REPLY):
            raise self.out_of_money()
        return longest

    def out_of_money(self) -> Stopped:
        return Stopped(
            "cost-limit",
            f"The next request could pass the limit of {show_cost(self._settings.max_cost)}; "
            f"this build has spent {show_cost(self._spent)}.",
            "Run the same command with a higher --max-cost to go on.",
        )

    def pay(self, usage: RoleUsage) -> None:
        if self._price:
            sent = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
            usage = usage.model_copy(update={"cost": self._price.at(sent).of(usage)})
        note_usage(self._folder, usage)
        self.paid.append(usage)
        self._spent += usage.cost or 0
