"""What every stage has. Rules or an agent propose; only the stage acts on a proposal."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rra.base.record import Record
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Targets
from rra.records.ledger import Maker

Given = TypeVar("Given")
Proposal = TypeVar("Proposal", bound=Record)
Result = TypeVar("Result", bound=Targets)


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """A result with refusals is what the build goes on with if no proposal does better."""

    result: Result | None
    refusals: Sequence[str] = ()
    is_outage: bool = False  # the machine or a service failed, so the next build tries again


@dataclass(frozen=True)
class Refused(Generic[Proposal, Result]):
    proposal: Proposal
    maker: Maker
    outcome: Outcome[Result]


class Stage(ABC, Generic[Given, Proposal, Result]):
    name: str  # of its file in record/steps
    title: str  # shown while it works
    proposal_type: type[Proposal]
    resumes_refused = False  # a later build starts from its last proposal, even a refused one
    saves_each_refusal = False  # proposals are slow to try, so a search that is cut short goes on

    def __init__(self, ctx: BuildContext, given: Given) -> None:
        self.ctx, self.given = ctx, given

    @abstractmethod
    def key(self) -> object:
        """What the stage depends on, as JSON. While it is the same, a saved proposal stands."""

    @abstractmethod
    def propose(self, refused: Sequence[Refused[Proposal, Result]]) -> Iterator[Proposal]:
        """The rules' proposals, best first. Each that fails is in `refused` before the next."""

    def check(self, proposal: Proposal) -> list[str]:
        """Why the proposal cannot be applied. Changes nothing."""
        return []

    @abstractmethod
    def apply(
        self, proposal: Proposal, maker: Maker, refused: Sequence[Refused[Proposal, Result]]
    ) -> Outcome[Result]:
        """Put it into effect. A resumed build applies it again, so finished work is reused."""

    def carry_over(self, earlier: Proposal) -> Proposal | None:
        """What is worth keeping of a saved proposal after the key has changed."""
        return None

    def give_up(self, refused: Sequence[Refused[Proposal, Result]]) -> Result:
        """Every proposal was refused. The build goes on with this."""
        result = last_result(refused)
        assert result, f"the {self.name} refused its own rules: {refused[-1].outcome.refusals}"
        return result


def last_result(refused: Sequence[Refused[Proposal, Result]]) -> Result | None:
    return next(filter(None, (each.outcome.result for each in reversed(refused))), None)
