"""What models used and cost: a line for each request, in the folder of each turn."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from rra.base.record import FORMAT, Record, refuse_newer
from rra.base.units import counted

USAGE = "usage.jsonl"


class RoleUsage(Record):
    """What one model used in one role."""

    role: str = Field(description="The role that the model had.")
    model: str = Field(description="The model, as PROVIDER:NAME.")
    requests: int = Field(ge=0, description="Requests that got a reply, or the start of one.")
    input_tokens: int = Field(
        default=0, ge=0, description="Tokens sent, apart from those of the cache."
    )
    output_tokens: int = Field(
        default=0, ge=0, description="Tokens received, with the model's thinking."
    )
    cache_read_tokens: int = Field(
        default=0, ge=0, description="Tokens read from the prompt cache."
    )
    cache_write_tokens: int = Field(
        default=0, ge=0, description="Tokens written to the prompt cache."
    )
    cost: float | None = Field(
        default=None, ge=0, description="US dollars; null if a price is unknown."
    )


def append_line(path: Path, document: object) -> None:
    """Add a line of JSON. One that a kill left torn is closed first, so that it spoils no other."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            file.write(b"" if file.read(1) == b"\n" else b"\n")
        file.write(json.dumps(document).encode() + b"\n")


def whole_lines(path: Path) -> Iterator[object]:
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            document = json.loads(line)
        except ValueError:
            continue
        refuse_newer(document, str(path))
        yield document


def note_usage(turn: Path, usage: RoleUsage) -> None:
    append_line(turn / USAGE, {"format": FORMAT} | usage.model_dump())


def requests_among(documents: Iterable[object]) -> Iterator[RoleUsage]:
    for document in documents:
        if isinstance(document, dict):
            with suppress(ValidationError):
                yield RoleUsage(**{k: v for k, v in document.items() if k != "format"})


def requests_in(transcripts: Path) -> Iterator[RoleUsage]:
    for path in sorted(transcripts.glob(f"*/{USAGE}")):
        yield from requests_among(whole_lines(path))


def total_cost(usages: Iterable[RoleUsage]) -> float | None:
    costs = [usage.cost for usage in usages]
    return None if None in costs else round(sum(cost or 0.0 for cost in costs), 9)


def summed(usages: Sequence[RoleUsage]) -> RoleUsage:
    """Of one role and one model."""
    return RoleUsage(
        role=usages[0].role,
        model=usages[0].model,
        requests=sum(each.requests for each in usages),
        input_tokens=sum(each.input_tokens for each in usages),
        output_tokens=sum(each.output_tokens for each in usages),
        cache_read_tokens=sum(each.cache_read_tokens for each in usages),
        cache_write_tokens=sum(each.cache_write_tokens for each in usages),
        cost=total_cost(usages),
    )


def by_role(usages: Iterable[RoleUsage]) -> tuple[RoleUsage, ...]:
    """The sums by role and model."""
    groups = defaultdict(list)
    for usage in usages:
        groups[usage.role, usage.model].append(usage)
    return tuple(summed(group) for group in groups.values())


def usage_in(transcripts: Path) -> tuple[RoleUsage, ...]:
    """Over the folders of all turns."""
    return by_role(requests_in(transcripts))


def show_cost(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:.2g}" if 0.0001 <= cost < 0.01 else f"${cost:,.2f}"


def show_usage(usage: RoleUsage) -> str:
    sent = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    cached = f" ({usage.cache_read_tokens:,} from the cache)" if usage.cache_read_tokens else ""
    return (
        f"{usage.role}, {usage.model}: {counted(usage.requests, 'request')}, "
        f"{sent:,} tokens in{cached}, {usage.output_tokens:,} out, {show_cost(usage.cost)}"
    )
