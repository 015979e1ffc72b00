"""Have a role played: the saved proposal, then the rules, until the gate agrees."""

from collections.abc import Iterator
from typing import Generic

from pydantic import ValidationError

from rra.base.files import digest, to_json, write_file
from rra.base.record import Record
from rra.pipeline.stage import P, Role, Tried
from rra.records.ledger import Maker
from rra.records.recorder import tell_stage


class Consulted(Record):
    """An agent has had its turn. It is not paid for again while `basis` is the same."""

    basis: str
    player: str
    gave_out: str | None  # why nothing of its was accepted


class Step(Record, Generic[P]):
    inputs: str
    refused: tuple[Tried[P], ...]
    outcome: Tried[P] | None  # what a later build starts from
    consulted: Consulted | None = None


class Turn(Generic[P]):
    def __init__(self, role: Role[P], *, is_resumed: bool = False) -> None:
        """`is_resumed`: a moment has passed, so what failed would only fail again."""
        self.role, self._is_resumed = role, is_resumed
        self._path = role.study.layout.record / "steps" / f"{role.name}.json"
        self.inputs = digest(role.inputs())
        self._proposals = self._propose()
        self.outcome: Tried[P] | None = None
        self.consulted: Consulted | None = None

    def play(self) -> "Turn[P]":
        role = self.role
        tell_stage(role.study.engine.progress, role.stage, role.name)
        for proposal, maker in self._proposals:
            refusals = tuple(role.gate(proposal, maker))
            self.outcome = Tried(proposal=proposal, maker=maker, refusals=refusals)
            if not refusals:
                break
            role.refused.append(self.outcome)
            if maker != "rule" and self.consulted and not self.consulted.gave_out:
                self.consulted = None  # its answer no longer holds
        else:
            self.outcome = role.settle()
        if not role.outage:
            self.save()
        return self

    def save(self) -> None:
        refused = {digest(tried): tried for tried in self.role.refused if tried != self.outcome}
        step = {"inputs": self.inputs, "refused": [*refused.values()]}
        write_file(
            self._path, to_json(step | {"outcome": self.outcome, "consulted": self.consulted})
        )
        self.role.study.hasher.save()

    def reopen(self, objection: str) -> None:
        """A later stage has found the accepted proposal wanting, so the next one is tried."""
        if self.outcome:
            self.role.refused.append(self.outcome.model_copy(update={"refusals": (objection,)}))
        self.play()

    def offer(self, proposal: P) -> list[str]:
        """An agent's proposal meets the same gate."""
        refusals = self.role.gate(proposal, "model")
        if not refusals:
            self.outcome = Tried(proposal=proposal, maker="model", refusals=())
        return refusals

    def _saved(self) -> Step[P] | None:
        try:
            step: Step[P] = Step[self.role.output].model_validate_json(self._path.read_bytes())  # type: ignore[name-defined]
        except (OSError, ValidationError):
            return None  # it can be worked out again
        return step

    def _propose(self) -> Iterator[tuple[P, Maker]]:
        role, saved = self.role, self._saved()
        if saved and saved.inputs == self.inputs:
            self.consulted = saved.consulted
            role.refused += saved.refused if saved.outcome or self._is_resumed else ()
            if saved.outcome:
                yield saved.outcome.proposal, saved.outcome.maker
        elif saved and saved.outcome and (carried := role.carried(saved.outcome.proposal)):
            yield carried, saved.outcome.maker
        for proposal in role.by_rules():
            yield proposal, "rule"
