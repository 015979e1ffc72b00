"""What every stage's agent has. Its answer becomes a proposal, which the stage then checks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import Field

from rra.agents.task import bullets
from rra.agents.tools import Tool, ToolError
from rra.base.record import Record, Text
from rra.codebase.revision import Revision
from rra.pipeline.review_feedback import Feedback, ReviewFeedback, RoleName
from rra.pipeline.stage import Outcome, Proposal, Stage
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Planned, Targets
from rra.pipeline.tools import Workbench

READING = ("read_paper", "search_paper", "list_files", "search_code", "read_file")
EDITING = ("edit", "write_file", "undo", "record_edits")


class Answer(Record):
    summary: Text = Field(
        description="A few sentences on what you did and what you are unsure of. If findings were "
        "returned to you, answer each. It is published."
    )


A = TypeVar("A", bound=Answer)
Given = TypeVar("Given", bound=Targets)


class StageAgent(ABC, Generic[Given, Proposal, A]):
    role: ClassVar[RoleName]
    stage_type: ClassVar[type[Stage[Any, Any, Any]]]
    answer_type: type[A]
    tools: tuple[str, ...]
    has_runs_in_its_gate = True  # so that a refusal may hold a measured value
    is_blind = True  # it could choose by a measured value, so it is shown none

    def __init__(
        self, cache: StageCache[Proposal, Any], given: Given, feedback: ReviewFeedback
    ) -> None:
        self.ctx, self.cache, self.given, self.feedback = cache.stage.ctx, cache, given, feedback

    @abstractmethod
    def open_work(self) -> list[str]:
        """What the rules have left undone. With nothing, no agent is called."""

    @abstractmethod
    def proposal(self, answer: A, bench: Workbench) -> Proposal:
        """Raises ToolError with every reason to refuse it."""

    def own_tools(self, bench: Workbench) -> Iterable[Tool[Any]]:
        """Besides those that `tools` names."""
        return ()

    def basis(self) -> object:
        """Besides the stage's key: when this changes, the agent is asked again."""
        return None

    def code(self) -> Revision:
        """What the tools show, and what edits go on top of."""
        return self.given.code if isinstance(self.given, Planned) else self.given.raw_code()

    def facts(self) -> dict[str, Any]:
        """For its brief."""
        return {}

    def sent_back(self, answer: A) -> list[Feedback]:
        """What an accepted answer sends to other roles."""
        return []

    def accepted(self, answer: A) -> None:
        """Its answer has passed the gate."""

    def details(self, refused: Outcome[Any]) -> list[str]:
        """What goes with the stage's refusals, to save the agent a call."""
        return []


def refuse(refusals: list[str]) -> None:
    if refusals:
        raise ToolError(bullets(refusals))
