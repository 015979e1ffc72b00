"""What the user says about models, and its checks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rra.base.errors import RraError
from rra.records.planchecks import suggestion

PROVIDERS = ("anthropic", "openai")
SMALLEST_CONTEXT = 512
FORMS = "Write anthropic:NAME or openai:NAME, or ROLE=anthropic:NAME for one role."


@dataclass(frozen=True)
class ModelSettings:
    models: tuple[str, ...] = ()  # PROVIDER:NAME, or ROLE=PROVIDER:NAME
    base_url: str | None = None
    max_cost: float | None = None  # dollars, over all turns in the build folder
    max_steps: int = 80  # requests in one turn, in one call of rra
    max_time: float | None = None  # seconds, over all turns in this call
    prices: Path | None = None
    context: int | None = None  # tokens in the model's window


def provider_of(model: str) -> str:
    return model.partition(":")[0]


def check_limits(settings: ModelSettings) -> None:
    for option, value, least in (
        ("--max-cost", settings.max_cost, 0),
        ("--max-steps", settings.max_steps, 1),
        ("--max-time", settings.max_time, 0),
        ("--context", settings.context, SMALLEST_CONTEXT),
    ):
        if value is not None and not least <= value < math.inf:
            raise RraError(
                f"{option} cannot be {value}.", hint=f"Give a finite number of at least {least}."
            )


def models_by_role(specs: Sequence[str], roles: Sequence[str]) -> dict[str, str]:
    """The model of each role that has one."""
    chosen: dict[str | None, str] = {}
    for spec in specs:
        role, model = _parsed(spec, roles)
        if chosen.setdefault(role, model) != model:
            raise RraError(
                f"--model names both {chosen[role]} and {model} for {role or 'every role'}.",
                hint="Name one model for all roles, and others as ROLE=PROVIDER:NAME.",
            )
    found = {role: chosen.get(role) or chosen.get(None) for role in roles}
    return {role: model for role, model in found.items() if model}


def _parsed(spec: str, roles: Sequence[str]) -> tuple[str | None, str]:
    head, colon, name = spec.strip().partition(":")  # a name may hold : and = of its own
    role, equals, provider = head.lower().rpartition("=")
    if name.startswith("//"):  # not repeated, since a URL may hold a password
        raise RraError("--model was given a URL.", hint=f"{FORMS} The URL goes in --base-url.")
    if not colon or not name or " " in name or not name.isprintable():
        raise RraError(f"--model {spec!r} is not of the form PROVIDER:NAME.", hint=FORMS)
    if provider not in PROVIDERS:
        raise RraError(
            f"--model: there is no provider {provider!r}; {suggestion(provider, PROVIDERS)}",
            hint="For a local or compatible server, write openai:NAME and give --base-url.",
        )
    if equals and role not in roles:
        raise RraError(
            f"--model: there is no role {role!r}; {suggestion(role, roles)}",
            hint=f"The roles are {', '.join(roles)}.",
        )
    return role or None, f"{provider}:{name}"
