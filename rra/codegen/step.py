"""What the writing roles share. Each turn takes one state of the writing to the next."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from rra.base.errors import RraError
from rra.base.record import Name, Record, Text
from rra.codebase.revision import Revision
from rra.codegen import datasets
from rra.codegen.files import is_needed, remaining
from rra.codegen.memory import memory
from rra.codegen.problems import Inspection
from rra.pipeline.context import BuildContext
from rra.pipeline.review_feedback import ReviewFeedback
from rra.pipeline.stage import Outcome
from rra.pipeline.stage import Stage as BuildStage
from rra.pipeline.stage_agents.base import READING, A, StageAgent, refuse
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Planned
from rra.records.blueprint import Stage
from rra.records.implementation import Problem, Writing
from rra.records.ledger import Maker
from rra.records.plan import Ambiguity
from rra.records.planchecks import matching

CONSULTING = (*READING, "view_figure", "read_reference")


class Step(BuildStage[Planned, Writing, Planned]):
    """No rule can write code. The agent's half checks the answer; the Writer keeps the state."""

    proposal_type = Writing

    def __init__(
        self, ctx: BuildContext, given: Planned, state: Writing, role: str, title: str, stage: Stage
    ) -> None:
        super().__init__(ctx, given)
        self.state, self.title, self.stage = state, title, stage
        self.name = f"{role}-{state.turns.get(role, 0) + 1}"

    def key(self) -> object:
        return self.state.altered(ended=None)

    def propose(self, refused: object) -> Iterator[Writing]:
        return iter(())

    def apply(self, proposal: Writing, maker: Maker, refused: object) -> Outcome[Planned]:
        return Outcome(self.given)

    def give_up(self, refused: object) -> Planned:
        return self.given


class Choice(Record):
    id: Name = Field(description="A new name, or an earlier choice's to replace it.")
    gap: Text = Field(description="What the paper leaves open.")
    resolution: Text = Field(description="What the code does.")
    reason: Text = Field(description="Why. Name the cited work, if it is from one.")
    location: str | None = Field(default=None, description="Where in the paper and the code.")
    sensitivity: str | None = Field(default=None, description="How far it may move a result.")
    tasks: tuple[Text, ...] = Field(default=(), description="Ids or globs. Default: any.")


def _problems_of(inspection: Inspection, state: Writing, stage: Stage) -> list[Problem]:
    return [each for each in inspection.problems if is_needed(state, each.path or "", stage)]


def left_of(code: Revision, state: Writing, stage: Stage) -> list[str]:
    """A stage's unwritten files, and the problems of its written ones."""
    problems = _problems_of(Inspection(code, state.design), state, stage)
    return [*remaining(state, stage), *map(str, problems)]


class WritingAgent(StageAgent[Planned, Writing, A]):
    stage_type = Step
    work: str  # why it is called

    def __init__(
        self, cache: StageCache[Writing, Any], given: Planned, feedback: ReviewFeedback
    ) -> None:
        super().__init__(cache, given, feedback)
        assert isinstance(cache.stage, Step)
        self.state, self.stage = cache.stage.state, cache.stage.stage

    def open_work(self) -> list[str]:
        return [self.work]

    def code(self) -> Revision:
        return self.given.raw_code()

    def focus(self) -> Sequence[str]:
        return ()

    def facts(self) -> dict[str, Any]:
        state = self.state
        facts: dict[str, Any] = {"state": state, "stage": self.stage}
        if state.blueprint:
            inspection = Inspection(code := self.code(), state.design)
            facts |= {
                "memory": memory(state, code, inspection.uses, self.ctx.layout, self.focus()),
                "remaining": remaining(state),
                "problems": _problems_of(inspection, state, self.stage),
                "missing": [each.name for each in datasets.missing(self.ctx, state.design)],
            }
        return facts

    def after_giving_up(self, why: str) -> Writing | None:
        """None where nothing can go on without this role."""
        return None

    def with_choices(self, choices: Sequence[Choice]) -> tuple[Ambiguity, ...]:
        ids, made = [task.id for task in self.given.asked.task], []
        for each in choices:
            try:
                keys = each.model_dump() | {"tasks": matching(each.tasks, ids)}
                made.append(Ambiguity.model_validate(keys))
            except RraError as error:
                refuse([f"choice {each.id!r}: {error.message}"])
        return tuple({each.id: each for each in (*self.state.choices, *made)}.values())
