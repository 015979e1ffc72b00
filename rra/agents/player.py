"""The seam between a role and a model, an outside agent or a person."""

from dataclasses import dataclass
from typing import Any, Protocol

from rra.records.ledger import Maker


@dataclass(frozen=True)
class Assignment:
    role: str
    purpose: str
    inputs: str  # JSON, from the record alone
    schema: dict[str, Any]  # of the answer
    last_proposal: str | None
    refusals: tuple[str, ...]  # why the gate refused it


class Player(Protocol):
    maker: Maker

    def propose(self, assignment: Assignment) -> str | None:
        """JSON that fits the assignment's schema, or None to give up. A gate checks it."""
