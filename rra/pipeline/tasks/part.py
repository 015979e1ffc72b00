"""What every part has. An answer becomes a proposal here, and then meets the role's own gate."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import Field

from rra.agents.tools import Tool, ToolError
from rra.base.record import Record, Text
from rra.codebase.revision import Revision
from rra.pipeline.review_feedback import Feedback, RoleName
from rra.pipeline.stage import P, Role
from rra.pipeline.stages.reproducer import Reproducer
from rra.pipeline.tools import Workbench

READING = ("read_paper", "search_paper", "list_files", "search_code", "read_file")
EDITING = ("edit", "write_file", "undo", "record_edits")


class Answer(Record):
    summary: Text = Field(
        description="A few sentences on what you did and what you are unsure of. If findings were "
        "returned to you, answer each. It is published."
    )


A = TypeVar("A", bound=Answer)


class Part(ABC, Generic[P, A]):
    name: ClassVar[RoleName]
    answer: type[A]
    tools: tuple[str, ...]
    is_blind = True  # it could choose by a measured value, so it is shown none
    repairing: Reproducer | None = None

    def __init__(self, role: Role[P]) -> None:
        self.role, self.study = role, role.study

    @abstractmethod
    def open_work(self) -> list[str]:
        """What the rules have left undone. With nothing, no agent is called."""

    def own_tools(self, bench: Workbench) -> Iterable[Tool[Any]]:
        """Besides those that it names from the toolbox."""
        return ()

    def basis(self) -> object:
        """Besides the role's inputs: when this changes, the part is played again."""
        return None

    def code(self) -> Revision:
        """What the tools show, and what edits go on top of."""
        return self.study.code

    def facts(self) -> dict[str, Any]:
        """For its brief."""
        return {}

    @abstractmethod
    def proposal(self, answer: A, bench: Workbench) -> P:
        """Raises ToolError with every reason to refuse it."""

    def returned(self, answer: A) -> list[Feedback]:
        """What an accepted answer sends back to other roles."""
        return []

    def explained(self, refusals: list[str]) -> list[str]:
        """The gate's reasons, with whatever saves the player a call."""
        return refusals


def refuse(refusals: list[str]) -> None:
    if refusals:
        raise ToolError("\n".join(f"- {each}" for each in dict.fromkeys(refusals)))
