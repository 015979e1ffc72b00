"""Run a stage: first the proposal in record/steps, then the rules', until one is accepted."""

from collections.abc import Iterator
from typing import Any, Generic

from pydantic import ValidationError

from rra.base.files import digest, to_json, write_file
from rra.base.record import Record
from rra.pipeline.stage import Outcome, Proposal, Refused, Result, Stage
from rra.records.ledger import Maker
from rra.records.recorder import tell_stage


class Tried(Record, Generic[Proposal]):
    proposal: Proposal
    maker: Maker
    refusals: tuple[str, ...]


class LastTurn(Record):
    """An agent has had its turn. It is not paid for again while `basis` is the same."""

    basis: str
    player: str  # the model or the agent
    gave_out: str | None  # why nothing of its was accepted


class Step(Record, Generic[Proposal]):
    inputs: str  # a hash of the stage's key
    refused: tuple[Tried[Proposal], ...]
    outcome: Tried[Proposal] | None  # what a later build starts from
    consulted: LastTurn | None = None
    is_unfinished: bool = False  # there were more proposals to try


class StageCache(Generic[Proposal, Result]):
    """One stage's proposals in this call, and its `result`. Creating it runs the stage."""

    result: Result

    def __init__(self, stage: Stage[Any, Proposal, Result]) -> None:
        self.stage, self.key = stage, digest(stage.key())
        self.refused: list[Refused[Proposal, Result]] = []
        self.standing: Tried[Proposal] | None = None
        self.last_turn: LastTurn | None = None
        self._path = stage.ctx.layout.record / "steps" / f"{stage.name}.json"
        self._proposals = self._propose()
        if not self._try_next():
            self._give_up()
        if not self.had_outage:
            self.save()

    @property
    def had_outage(self) -> bool:
        return any(each.outcome.is_outage for each in self.refused)

    def reopen(self, objection: str) -> bool:
        """A later stage has found the result faulty. False if no other proposal is left."""
        assert self.standing, "only an accepted proposal is reopened"
        count = len(self.refused) + 1
        self.refused.append(
            Refused(self.standing.proposal, self.standing.maker, Outcome(None, [objection]))
        )
        self._save_refusals()
        is_new = self._try_next()
        if not is_new and len(self.refused) > count:  # the others have undone its work
            is_new = True
            self._give_up()
        if not self.had_outage:
            self.save()
        return is_new

    def offer(self, proposal: Proposal) -> Outcome[Result]:
        """An agent's proposal meets the same checks as the rules'."""
        return self._try(proposal, "model")

    def save(self) -> None:
        refused = {digest(each): each for each in map(_stored, self.refused)}
        others = [each for each in refused.values() if each != self.standing]
        step = {"inputs": self.key, "refused": others, "outcome": self.standing}
        write_file(self._path, to_json(step | {"consulted": self.last_turn}))
        self.stage.ctx.hasher.save()

    def _save_refusals(self) -> None:
        if self.stage.saves_each_refusal and not self.had_outage:
            refused = list({digest(each): each for each in map(_stored, self.refused)}.values())
            step = {"inputs": self.key, "refused": refused, "outcome": None, "is_unfinished": True}
            write_file(self._path, to_json(step | {"consulted": self.last_turn}))

    def _try_next(self) -> bool:
        stage = self.stage
        tell_stage(stage.ctx.progress, stage.title, stage.name)
        for proposal, maker in self._proposals:
            outcome = self._try(proposal, maker)
            if not outcome.refusals:
                return True
            self.refused.append(Refused(proposal, maker, outcome))
            if maker != "rule" and self.last_turn and not self.last_turn.gave_out:
                self.last_turn = None  # its answer no longer holds
            self._save_refusals()
        return False

    def _try(self, proposal: Proposal, maker: Maker) -> Outcome[Result]:
        if refusals := self.stage.check(proposal):
            return Outcome(None, refusals)
        outcome = self.stage.apply(proposal, maker, self.refused)
        if outcome.result and not outcome.refusals:
            self.result = outcome.result
            self.standing = Tried(proposal=proposal, maker=maker, refusals=())
        return outcome

    def _give_up(self) -> None:
        self.result = self.stage.give_up(self.refused)
        applied = [each for each in self.refused if each.outcome.result]
        self.standing = _stored(applied[-1]) if self.stage.resumes_refused else None

    def _saved(self) -> Step[Proposal] | None:
        form: type[Step[Proposal]] = Step[self.stage.proposal_type]  # type: ignore[name-defined]
        try:
            return form.model_validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return None  # it can be worked out again

    def _propose(self) -> Iterator[tuple[Proposal, Maker]]:
        stage, saved = self.stage, self._saved()
        if saved and saved.inputs == self.key:
            self.last_turn = saved.consulted
            still_hold = saved.outcome or saved.is_unfinished or stage.ctx.is_resumed
            for each in saved.refused if still_hold else ():
                self.refused.append(
                    Refused(each.proposal, each.maker, Outcome(None, each.refusals))
                )
            if saved.outcome:
                yield saved.outcome.proposal, saved.outcome.maker
        elif saved and saved.outcome and (kept := stage.carry_over(saved.outcome.proposal)):
            yield kept, saved.outcome.maker
        for proposal in stage.propose(self.refused):
            yield proposal, "rule"


def _stored(refused: Refused[Proposal, Any]) -> Tried[Proposal]:
    refusals = tuple(refused.outcome.refusals)
    return Tried(proposal=refused.proposal, maker=refused.maker, refusals=refusals)
