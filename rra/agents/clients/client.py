"""What rra needs to know of a coding agent."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from rra.agents.room import Room
from rra.records.usage import RoleUsage

ASK = "Play the role that the brief on standard input describes."
ONLY_RRA = (
    "Your shell may run only the brief's rra commands, alone or with a pipe to head, tail or grep. "
    "Write files with your own tool."
)
LONGEST_CALL = 7 * 24 * 3600  # seconds; a call of rra can last as long as the experiments


@dataclass(frozen=True)
class Start:
    arguments: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    input: Path | None = None  # in place of the brief


@dataclass(frozen=True)
class Report:
    usage: Sequence[RoleUsage] = ()  # with a cost only if the agent gave one
    error: str | None = None
    is_out_of_money: bool = False


class Client(Protocol):
    provider: str  # of its models, as in PROVIDER:NAME
    knows_cost: bool

    def start(self, room: Room, dollars: float | None) -> Start:
        """With no tool for the web. `dollars` is what is left of --max-cost."""

    def report(self, role: str, output: str) -> Report:
        """May raise LookupError, TypeError or ValueError, if its output has another form."""


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """Warnings stand between them, and the last may be torn."""
    for line in text.split("\n"):
        with suppress(ValueError):
            if isinstance(found := json.loads(line), dict):
                yield found
