"""What every role has. Anyone may propose; only the gate acts on a proposal."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar

from rra.base.record import Record
from rra.pipeline.context import Study
from rra.records.ledger import Maker

P = TypeVar("P", bound=Record)


class Tried(Record, Generic[P]):
    proposal: P
    maker: Maker
    refusals: tuple[str, ...]


class Role(ABC, Generic[P]):
    name: str
    stage: str  # shown while it works
    output: type[P]

    def __init__(self, study: Study) -> None:
        self.study = study
        self.refused: list[Tried[P]] = []  # the controller adds to it
        self.outage = False  # the machine or a service failed it, so its outcome is not kept

    @abstractmethod
    def inputs(self) -> object:
        """What the role starts from, as JSON. While it is the same, a saved proposal stands."""

    @abstractmethod
    def by_rules(self) -> Iterator[P]:
        """Proposals, best first. The next is asked for only when the last was refused."""

    @abstractmethod
    def gate(self, proposal: P, maker: Maker) -> list[str]:
        """Check a proposal and put it into effect; or say why it is refused.

        On resuming, the saved proposal passes the gate again, so a gate reuses finished work.
        """

    def carried(self, earlier: P) -> P | None:
        """What is worth keeping of a saved proposal whose inputs have changed."""
        return None

    def settle(self) -> Tried[P] | None:
        """Every proposal was refused. Leave the study usable, and name one to resume from."""
        refusals = [refusal for tried in self.refused for refusal in tried.refusals]
        raise AssertionError(f"the {self.name}'s own rules fail its gate: {refusals}")
