"""What the record keeps of each turn that a model or an outside agent took at a role."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from rra.base.record import Record
from rra.records.edits import Edit

TURN_FILE = "turn.json"


class TurnSummary(Record):
    """One turn of a model or an outside agent at a role."""

    role: str = Field(description="The role; for the Reviewer, with its checkpoint.")
    player: str = Field(description="The model or the agent that did the work.")
    outcome: Literal["open", "accepted", "gave-up"] = Field(description="How it ended.")
    summary: str = Field(default="", description="Its own account, or why it did not finish.")
    refusals: int = Field(default=0, description="Submissions that the gate refused.")
    diagnostic_runs: int = Field(default=0, description="Unscored runs that it asked for.")


class TurnState(Record):
    format: Literal[1] = 1
    turn: TurnSummary
    edits: tuple[Edit, ...] = ()  # made with the tools, and not yet through the gate
    commands: tuple[str, ...] = ()  # of its diagnostic runs, which the environment must serve
    errors: tuple[str, ...] = ()  # the last calls of tools that failed


def turns_in(transcripts: Path) -> Iterator[TurnSummary]:
    for path in sorted(transcripts.glob(f"*/{TURN_FILE}")):
        with suppress(OSError, ValidationError):
            yield TurnState.model_validate_json(path.read_bytes()).turn


def open_turn(transcripts: Path) -> str | None:
    """The name of its folder."""
    for path in sorted(transcripts.glob(f"*/{TURN_FILE}"))[-1:]:
        with suppress(OSError, ValidationError):
            is_open = TurnState.model_validate_json(path.read_bytes()).turn.outcome == "open"
            return path.parent.name if is_open else None
        return path.parent.name  # damaged, which the seal will find
    return None
