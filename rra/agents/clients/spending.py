"""What a coding agent has spent, and --max-cost between its turns."""

from collections.abc import Sequence
from pathlib import Path

from rra.agents.backend import Stopped
from rra.agents.clients.client import Client
from rra.agents.models.prices import FORM, price_of, read_prices
from rra.agents.models.settings import ModelSettings, check_limits, provider_of
from rra.base.progress import Progress
from rra.records.usage import RoleUsage, by_role, note_usage, requests_in, show_cost, show_usage


class Spending:
    def __init__(
        self, client: Client, limit: float | None, prices: Path | None, progress: Progress
    ) -> None:
        check_limits(ModelSettings(max_cost=limit))
        self._client, self._limit, self._progress = client, limit, progress
        self._own = read_prices(prices) if prices else {}
        self._has_warned = False

    def left(self, turn: Path) -> float | None:
        """Dollars, before a turn starts. Raises Stopped if there are none, or nobody can tell."""
        if self._limit is None:
            return None
        earlier = self._earlier(turn)
        for usage in (each for each in earlier if each.cost is None):
            is_ours = provider_of(usage.model) == self._client.provider and usage.requests
            if is_ours and not self._client.knows_cost:
                raise Stopped(
                    "cost-limit",
                    f"--max-cost cannot be kept, since the price of {usage.model} is unknown.",
                    f"Name a TOML file with --prices, and the same command goes on. {FORM}",
                )
            if not self._has_warned:
                self._has_warned = True
                said = f"--max-cost does not count a turn of the {usage.role}: its cost is unknown."
                self._progress.warn(said)
        if (left := self._limit - sum(each.cost or 0 for each in earlier)) <= 0:
            raise self.out_of_money(turn)
        return left

    def out_of_money(self, turn: Path) -> Stopped:
        spent = sum(each.cost or 0 for each in self._earlier(turn))
        return Stopped(
            "cost-limit",
            f"The limit is {show_cost(self._limit)}, and this build has spent {show_cost(spent)}.",
            "Run the same command with a higher --max-cost to go on.",
        )

    def pay(self, turn: Path, usages: Sequence[RoleUsage]) -> None:
        priced = [self._priced(each) for each in usages]
        for usage in priced:
            note_usage(turn, usage)
        for usage in by_role(priced):
            self._progress.event(show_usage(usage))

    def _earlier(self, turn: Path) -> list[RoleUsage]:
        """What had no price at the time may have one now."""
        return [self._priced(each) for each in requests_in(turn.parent)]

    def _priced(self, usage: RoleUsage) -> RoleUsage:
        if usage.cost is not None or not usage.requests:
            return usage
        price = price_of(usage.model, self._own, is_hosted=True)
        if not price:
            return usage
        sent = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        return usage.model_copy(update={"cost": price.at(sent // usage.requests).of(usage)})
