"""What tokens cost, by the user's figures or those of genai-prices. Other models have no price."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from rra.agents.models.settings import PROVIDERS, provider_of
from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.inputs import read_bounded
from rra.base.record import Record
from rra.records.usage import RoleUsage

_PRICED = (*PROVIDERS, "google")  # the last for --agent gemini
DATED = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d)$")
FORM = (
    'Give each model a table like ["openai:NAME"] with input and output, and optionally '
    "cache_read and cache_write, in dollars for a million tokens."
)


class Price(Record):
    """Dollars for a million tokens. Where the cache has no price, it costs what input does."""

    input: float = Field(ge=0, strict=True)
    output: float = Field(ge=0, strict=True)
    cache_read: float | None = Field(None, ge=0, strict=True)
    cache_write: float | None = Field(None, ge=0, strict=True)

    def at(self, sent: int) -> "Price":
        """The rates for one request with so many tokens of input."""
        return self

    def of(self, usage: RoleUsage) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        cache = usage.cache_read_tokens * read + usage.cache_write_tokens * write
        return (usage.input_tokens * self.input + usage.output_tokens * self.output + cache) / 1e6

    def affordable(self, dollars: float, sent: int, wanted: int) -> int:
        """How many of the wanted output tokens can be paid for, even if the cache has lapsed."""
        left = dollars * 1e6 - sent * max(self.input, self.cache_write or 0)
        if left < 0:
            return 0
        return wanted if wanted * self.output <= left else int(left / self.output)


class TieredPrice(Price):
    """Above a length of input, all tokens of that request cost more."""

    above: dict[int, Price]

    def at(self, sent: int) -> Price:
        passed = [start for start in self.above if sent > start]
        return self.above[max(passed)] if passed else self


def read_prices(path: Path) -> dict[str, Price]:
    try:
        tables = tomllib.loads(decode(read_bounded(path)))
    except OSError as error:
        raise RraError(f"--prices: cannot read {path}: {error.strerror}.", hint=FORM) from None
    except tomllib.TOMLDecodeError as error:
        raise RraError(f"--prices: {path} is not TOML: {error}.", hint=FORM) from None
    prices = {}
    for model, table in tables.items():
        if ":" not in model or provider_of(model) not in _PRICED:
            raise RraError(f"{path}: {model!r} is not of the form PROVIDER:NAME.", hint=FORM)
        try:
            prices[model] = Price.model_validate(table)
        except ValidationError as error:
            faults = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
            raise RraError(f"{path}, {model}: {'; '.join(faults)}.", hint=FORM) from None
    return prices


def price_of(model: str, own: dict[str, Price], *, is_hosted: bool) -> Price | None:
    """What another server charges for a model of the same name, only the user knows."""
    price = own.get(model) or own.get(DATED.sub("", model))
    return price or (_listed(model) if is_hosted else None)


def _listed(model: str) -> Price | None:
    """From the data inside the package. It fetches newer data only when told to."""
    from genai_prices import Usage, calc_price

    provider, _, name = model.partition(":")
    try:
        found = calc_price(Usage(), name, provider_id=provider)
    except LookupError:
        return None
    # Some entries match any name that begins with theirs, which a dearer successor's may.
    if found.model.is_match(f"{name}-x") and DATED.sub("", name) != found.model.id:
        return None
    listed = {key: getattr(found.model_price, f"{key}_mtok") for key in Price.model_fields}
    rates = {key: rate for key, rate in listed.items() if rate is not None}
    if not {"input", "output"} <= rates.keys():
        return None

    def at(sent: int) -> dict[str, float]:
        return {key: _rate(rate, sent) for key, rate in rates.items()}

    starts = {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())}
    return TieredPrice(**at(0), above={start: Price(**at(start + 1)) for start in starts})


def _rate(rate: Any, sent: int) -> float:
    passed = [tier.price for tier in getattr(rate, "tiers", ()) if sent > tier.start]
    return float(passed[-1] if passed else getattr(rate, "base", rate))
