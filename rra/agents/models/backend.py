"""The user's models as a back end: checks what was asked for, then plays each turn."""

import time
from collections.abc import Sequence
from dataclasses import replace

from rra.agents.backend import Assignment
from rra.agents.models.allowance import Allowance
from rra.agents.models.caller import Caller
from rra.agents.models.endpoint import find_endpoint
from rra.agents.models.prices import FORM, price_of, read_prices
from rra.agents.models.settings import ModelSettings, check_limits, models_by_role, provider_of
from rra.agents.models.turn import Turn
from rra.base.errors import RraError
from rra.base.progress import Progress
from rra.records.usage import requests_in, show_usage, summed


class ModelBackend:
    """Making one checks the settings, and uses no network."""

    def __init__(self, settings: ModelSettings, roles: Sequence[str], progress: Progress) -> None:
        check_limits(settings)
        self._settings, self._progress = settings, progress
        self._models = models_by_role(settings.models, roles)
        providers = sorted({provider_of(model) for model in self._models.values()})
        if settings.base_url is not None and len(providers) != 1:
            raise RraError(
                "--base-url is one server for one provider, but --model names "
                f"{' and '.join(providers) or 'none'}.",
                hint="Give --model, with the same provider each time.",
            )
        found = [find_endpoint(provider, settings.base_url, progress) for provider in providers]
        secrets = tuple(secret for endpoint in found for secret in endpoint.secrets)
        self._endpoints = {each.provider: replace(each, secrets=secrets) for each in found}
        own = read_prices(settings.prices) if settings.prices else {}
        self._prices = {
            model: price_of(model, own, is_hosted=self._endpoints[provider_of(model)].is_hosted)
            for model in dict.fromkeys(self._models.values())
        }
        unknown = [model for model, price in self._prices.items() if price is None]
        if unknown and settings.max_cost is not None:
            raise RraError(
                f"--max-cost cannot be kept, since the price of {unknown[0]} is unknown"
                + (" at --base-url." if settings.base_url else "."),
                hint=f"Name a TOML file with --prices. {FORM}",
            )
        self._seconds_used = 0.0
        self._has_played = False

    def name(self, role: str) -> str | None:
        return self._models.get(role)

    def play(self, assignment: Assignment) -> str | None:
        role, model = assignment.role, self.name(assignment.role)
        if model is None:
            return f"No model was named for the {role}."
        self._warn_of_unpriced(assignment)
        began = time.monotonic()
        allowance = Allowance(
            self._settings, self._prices[model], assignment.folder, self._seconds_used
        )
        try:
            caller = Caller(role, self._endpoints[provider_of(model)], allowance, self._progress)
            return Turn(assignment, model, caller, self._settings.context).play()
        finally:
            self._seconds_used += time.monotonic() - began
            if allowance.paid:
                self._progress.event(show_usage(summed(allowance.paid)))

    def _warn_of_unpriced(self, assignment: Assignment) -> None:
        is_first, self._has_played = not self._has_played, True
        earlier = requests_in(assignment.folder.parent)
        if is_first and self._settings.max_cost is not None:
            for model in sorted({each.model for each in earlier if each.cost is None}):
                self._progress.warn(
                    f"--max-cost does not count earlier requests to {model}, which had no price."
                )
