"""The seam between a role and whoever plays it: a model, or an outside agent."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from rra.agents.tools import Toolbox
from rra.base.record import Record, Text
from rra.records.results import Finding

MOST_REFUSALS = 5  # submissions in one turn


class GiveUp(Record):
    reason: Text


@dataclass(frozen=True)
class Assignment:
    """One turn at one role. It is all that the agent is told."""

    role: str  # intake, planner, reviewer and so on
    system_prompt: str  # the rules of the work, the same for every role
    brief: str
    toolbox: Toolbox  # `submit` and `give_up` are among its tools
    folder: Path  # for this turn's transcript; the same one again when the turn is resumed
    is_over: Callable[[], bool]  # the gate has accepted, or nothing more may be submitted


class Stopped(Exception):
    """The turn cannot go on for now. Everything is saved, and the same command resumes it."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(message)
        self.code, self.message, self.hint = code, message, hint

    @property
    def finding(self) -> Finding:
        return Finding(code=self.code, severity="error", message=self.message, mend=self.hint)


class AgentBackend(Protocol):
    def name(self, role: str) -> str | None:
        """Who plays the role, for the record. None if nobody does."""

    def play(self, assignment: Assignment) -> str | None:
        """Work until the turn is over. Returns why the agent could not finish, if it could not.

        Raises Stopped at a limit or an outage, and RraError where only the user can fix it.
        """
