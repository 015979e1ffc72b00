"""Have a role played: the saved proposal, then the rules, then a player, until the gate agrees."""

from collections.abc import Iterator
from pathlib import Path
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


def play(role: Role[P], player: Player | None = None) -> None:
    study = role.study
    study.engine.progress.stage(role.stage)
    path, inputs = study.layout.record / "steps" / f"{role.name}.json", role.inputs()
    fingerprint = digest(inputs)

    def save(outcome: Tried[P] | None) -> None:
        refused = [tried for tried in role.refused if tried != outcome]
        step = {"inputs": fingerprint, "refused": refused, "outcome": outcome}
        write_file(path, to_json(step))
        study.hasher.save()

    for proposal, maker in _proposals(role, _saved(role, path, fingerprint), player, inputs):
        refusals = tuple(role.gate(proposal, maker))
        tried = Tried(proposal=proposal, maker=maker, refusals=refusals)
        if not refusals:
            save(tried)
            return
        role.refused.append(tried)
    save(role.settle())


def _saved(role: Role[P], path: Path, fingerprint: str) -> Step[P] | None:
    try:
        step: Step[P] = Step[role.output].model_validate_json(path.read_bytes())  # type: ignore[name-defined]
    except (OSError, ValidationError):
        return None  # it can be worked out again
    return step if step.inputs == fingerprint else None


def _proposals(
    role: Role[P], saved: Step[P] | None, player: Player | None, inputs: object
) -> Iterator[tuple[P, Maker]]:
    if saved and saved.outcome:
        role.refused += saved.refused
        yield saved.outcome.proposal, saved.outcome.maker
    for proposal in role.by_rules():
        yield proposal, "rule"
    malformed: tuple[str, ...] = ()
    for _ in range(PLAYER_ROUNDS) if player else ():
        last = role.refused[-1] if role.refused else None
        assignment = Assignment(
            role=role.name,
            purpose=role.purpose,
            inputs=to_json(inputs),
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
