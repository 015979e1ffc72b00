"""Have a role played: the saved proposal, then the rules, then a player, until the gate agrees."""

from collections.abc import Iterator
from typing import Generic

from pydantic import ValidationError

from rra.agents.player import Assignment, Player
from rra.records.base import Record
from rra.records.files import digest, to_json, write_file
from rra.records.ledger import Maker
from rra.roles.role import P, Role, Tried

PLAYER_ROUNDS = 3


class Step(Record, Generic[P]):
    inputs: str
    refused: tuple[Tried[P], ...]
    outcome: Tried[P] | None  # what a later build starts from


class Turn(Generic[P]):
    def __init__(self, role: Role[P], player: Player | None = None) -> None:
        self._role, self._player = role, player
        self._path = role.study.layout.record / "steps" / f"{role.name}.json"
        self._inputs = role.inputs()
        self._proposals = self._propose()
        self._outcome: Tried[P] | None = None

    def play(self) -> None:
        role = self._role
        role.study.engine.progress.stage(role.stage)
        for proposal, maker in self._proposals:
            refusals = tuple(role.gate(proposal, maker))
            self._outcome = Tried(proposal=proposal, maker=maker, refusals=refusals)
            if not refusals:
                break
            role.refused.append(self._outcome)
        else:
            self._outcome = role.settle()
        refused = [tried for tried in role.refused if tried != self._outcome]
        step = {"inputs": digest(self._inputs), "refused": refused, "outcome": self._outcome}
        write_file(self._path, to_json(step))
        role.study.hasher.save()

    def reopen(self, objection: str) -> None:
        """A later stage has found the accepted proposal wanting, so the next one is tried."""
        if self._outcome:
            self._role.refused.append(self._outcome.model_copy(update={"refusals": (objection,)}))
        self.play()

    def _saved(self) -> Step[P] | None:
        try:
            step: Step[P] = Step[self._role.output].model_validate_json(self._path.read_bytes())  # type: ignore[name-defined]
        except (OSError, ValidationError):
            return None  # it can be worked out again
        return step if step.inputs == digest(self._inputs) else None

    def _propose(self) -> Iterator[tuple[P, Maker]]:
        role, player, saved = self._role, self._player, self._saved()
        if saved and saved.outcome:
            role.refused += saved.refused
            yield saved.outcome.proposal, saved.outcome.maker
        for proposal in role.by_rules():
            yield proposal, "rule"
        malformed: tuple[str, ...] = ()
        for _ in range(PLAYER_ROUNDS):
            last = role.refused[-1] if role.refused else None
            assignment = Assignment(
                role=role.name,
                purpose=role.purpose,
                inputs=to_json(self._inputs),
                schema=role.output.model_json_schema(),
                last_proposal=last.proposal.model_dump_json() if last else None,
                refusals=malformed or (last.refusals if last else ()),
            )
            if not player or (answer := player.propose(assignment)) is None:
                return
            try:
                proposal, malformed = role.output.model_validate_json(answer), ()
            except ValidationError as error:
                malformed = tuple(f"{e['loc'] or 'The answer'}: {e['msg']}" for e in error.errors())
            else:
                yield proposal, player.maker
