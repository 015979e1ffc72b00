"""Debugger: a diagnosis and an edit, after a failed milestone or the Research role's objections."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from rra.agents.tools import Tool, ToolError
from rra.base.record import Record
from rra.codegen import datasets
from rra.codegen.coder import EditingAgent, Written
from rra.codegen.milestones import Milestones
from rra.pipeline.review_feedback import ReviewFeedback
from rra.pipeline.stage_agents.base import refuse
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Planned
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import excerpt
from rra.records.blueprint import DataSource
from rra.records.implementation import Milestone, Writing

MOST_REPAIRS = 4  # of one milestone


class Fixed(Written):
    data: tuple[DataSource, ...] = Field(
        default=(), description="A dataset of the blueprint again, if its origin was wrong."
    )


class Execute(Record):
    pass


class DebuggerAgent(EditingAgent[Fixed]):
    role = "debugger"
    answer_type = Fixed

    def __init__(
        self, cache: StageCache[Writing, Any], given: Planned, feedback: ReviewFeedback
    ) -> None:
        super().__init__(cache, given, feedback)
        stage = self.stage
        self._milestone = self.state.milestones[stage]
        self._has_failed = self._milestone.status == "failed"
        tries = MOST_REPAIRS - self.state.repairs.get(stage, 0)
        self.work = (
            f"The {stage} milestone has failed. Turns of repair left, with this one: {tries}."
            if self._has_failed
            else "The Research role finds that the code departs from the paper."
        )

    def refusal(self, path: str) -> str | None:
        return None if path in self.state.files else f"{path} is not a file that a round wrote."

    def own_tools(self, bench: Workbench) -> Iterator[Tool[Any]]:
        def execute(asked: Execute) -> str:
            engine = Milestones(self.ctx, self.given, self.state, bench.state.edits)
            milestone = engine.execute(self.stage, bench.code())
            bench.note(diagnostic_runs=bench.state.turn.diagnostic_runs + len(milestone.runs))
            if milestone.status != "passed":
                raise ToolError(bench.shown(self._account(milestone)))
            return "\n".join(["It passes.", *milestone.seen])

        yield from (tool for tool in super().own_tools(bench) if tool.name == "edit")
        yield Tool("milestone", "Execute the milestone with your edits.", Execute, execute)

    def _account(self, milestone: Milestone) -> str:
        said = [*milestone.faults, *milestone.seen]
        for run in (self.ctx.ledger.runs[name] for name in milestone.runs[:1]):
            if log := excerpt(self.ctx.layout.root / run.folder / "stderr.log", 0, 30):
                said.append(f"The end of stderr.log of run {run.id}:\n{log}")
        return "\n".join(said)

    def facts(self) -> dict[str, Any]:
        failure = self._account(self._milestone) if self._has_failed else None
        return super().facts() | {"failure": failure}

    def proposal(self, answer: Fixed, bench: Workbench) -> Writing:
        state = self.with_edits(answer, bench)
        if answer.data:
            named = {each.name: each for each in (*state.design.data, *answer.data)}
            sources, refusals = datasets.checked(self.ctx, self.given, [*named.values()])
            refuse(refusals)
            state = state.altered(blueprint=state.design.model_copy(update={"data": (*sources,)}))
        if self._has_failed and (state.files, state.design) == (
            self.state.files,
            self.state.design,
        ):
            refuse(["Nothing has changed, so it would fail again. Edit, or else give up."])
        return self._ended(state, answer.summary, 1)

    def after_giving_up(self, why: str) -> Writing:
        return self._ended(self.state, f"It did not finish: {why}", MOST_REPAIRS)

    def _ended(self, state: Writing, said: str, used: int) -> Writing:
        if self._has_failed:
            count = state.repairs.get(self.stage, 0) + used
            return state.altered(repairs=state.repairs | {self.stage: count})
        answered = state.comparisons[-1].model_copy(update={"response": said})
        return state.altered(comparisons=(*state.comparisons[:-1], answered))
