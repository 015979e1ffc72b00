"""Subplanner: the next round, from the state that the code is in."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from rra.base.record import InnerPath, Text
from rra.base.units import listed
from rra.codegen.files import remaining
from rra.codegen.problems import layout_faults
from rra.codegen.step import WritingAgent, left_of
from rra.pipeline.review_feedback import ReviewFeedback
from rra.pipeline.stage_agents.base import READING, Answer, refuse
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Planned
from rra.pipeline.stages.integrity import planted
from rra.pipeline.tools import Workbench
from rra.records.implementation import Interface, Repair, Round, Subplan, Writing


class Files(Answer):
    files: tuple[InnerPath, ...] = Field(
        default=(), max_length=3, description="One to three new files that belong together."
    )
    repair: Repair | None = Field(default=None, description="At most one written file to fix.")
    unneeded: tuple[InnerPath, ...] = Field(default=(), description="To strike off the blueprint.")


class Detailed(Files):
    rationale: Text = Field(description="Why these, why now, and what the Coder must mind.")
    interfaces: tuple[Interface, ...] = Field(description="What the files must define.")
    checks: tuple[Text, ...] = Field(
        max_length=3, description="Short commands that must exit with 0. The engine runs them."
    )


class SubplannerAgent(WritingAgent[Files]):
    role = "subplanner"
    tools = (*READING, "read_output")

    def __init__(
        self, cache: StageCache[Writing, Any], given: Planned, feedback: ReviewFeedback
    ) -> None:
        super().__init__(cache, given, feedback)
        self.answer_type = Detailed if self.state.mode == "deepplan" else Files
        self.work = (
            f"Round {len(self.state.rounds) + 1} is to be planned, for the {self.stage} stage."
        )

    def focus(self) -> Sequence[str]:
        return self.state.rounds[-1].subplan.paths if self.state.rounds else ()

    def proposal(self, answer: Files, bench: Workbench) -> Writing:
        subplan = Subplan(**answer.model_dump(include=set(Subplan.model_fields)))
        design = self.state.design
        kept = tuple(each for each in design.files if each.path not in answer.unneeded)
        state = self.state.altered(blueprint=design.model_copy(update={"files": kept}))
        odd = [path for path in answer.unneeded if path not in remaining(self.state)]
        refusals = [f"unneeded: {path} is written already, or was never planned." for path in odd]
        if not kept:
            refusals.append("A blueprint needs a file.")
        refuse([*refusals, *self._faults(subplan, state)])
        status = "planned" if subplan.paths else "passed"
        new = Round.model_validate({"stage": self.stage, "subplan": subplan, "status": status})
        return state.altered(rounds=(*state.rounds, new))

    def _faults(self, subplan: Subplan, state: Writing) -> Iterator[str]:
        paths = {*state.files, *(each.path for each in state.design.files), *subplan.paths}
        yield from layout_faults(paths, state.design)
        for path in (path for path in subplan.files if path in state.files):
            yield f"{path} is written already. To change it, name it as the repair."
        if subplan.repair and subplan.repair.path not in state.files:
            yield f"repair: {subplan.repair.path} is not written yet."
        for each in (each for each in subplan.interfaces if each.path not in subplan.paths):
            yield f"interfaces: {each.path} is not a file of this round."
        yield from (f"checks: {why}" for why in planted(self.given, "\n".join(subplan.checks)))
        if not subplan.paths and (left := left_of(self.code(), state, self.stage)):
            yield f"Name files or a repair. This stage still has: {listed(left, 10)}"
        if self.answer_type is Detailed and subplan.paths and not subplan.checks:
            yield "Give at least one acceptance check."
