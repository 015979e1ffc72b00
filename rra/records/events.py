"""What a build tells as it goes: the lines of record/events.jsonl. None of it is evidence."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from rra.base.record import Name, Record, Sha256
from rra.records.blueprint import PlannedFile
from rra.records.implementation import Comparison, Milestone, Round, Writing
from rra.records.ledger import RunKind
from rra.records.usage import RoleUsage

Command = Literal["build", "implement", "run"]


class Event(Record):
    """A line also has `format` and `time`. Keys that a later version adds are passed over."""

    model_config = ConfigDict(extra="ignore")


class Started(Event):
    event: Literal["start"] = "start"
    command: Command


class Ended(Event):
    event: Literal["end"] = "end"
    outcome: Literal["finished", "planned", "paused", "interrupted", "error"]
    code: str | None = None  # of a pause
    text: str | None = None
    results: Sha256 | None = None  # of the results.json that it wrote


class Staged(Event):
    event: Literal["stage"] = "stage"
    text: str
    role: str | None = None


class Said(Event):
    event: Literal["activity", "note", "warning"]
    text: str


class Turned(Event):
    """A model or an agent has taken a role, or left it."""

    event: Literal["turn"] = "turn"
    turn: str  # its folder under record/transcripts
    role: str
    player: str
    outside: bool  # an agent, whose cost is known only if it reports it
    outcome: Literal["open", "accepted", "gave-up"]
    text: str  # the stage while it is open, and then its own account


class Spent(Event):
    """All that one model has used in one turn so far."""

    event: Literal["usage"] = "usage"
    turn: str
    usage: RoleUsage


class Launched(Event):
    """The ledger's entry of the same id says how it ended."""

    event: Literal["run"] = "run"
    id: str
    kind: RunKind
    experiment: Name
    variant: str | None = None
    index: int
    command: str
    executor: Literal["local", "slurm"] = "local"
    logs: str | None = None  # their folder until it ends, relative to the build's


class Lost(Event):
    """A run has ended with no entry in the ledger."""

    event: Literal["lost"] = "lost"
    id: str


class Designed(Event):
    event: Literal["blueprint"] = "blueprint"
    files: tuple[PlannedFile, ...]


class RoundMoved(Event):
    event: Literal["round"] = "round"
    number: int = Field(ge=1)
    round: Round


class Executed(Event):
    event: Literal["milestone"] = "milestone"
    milestone: Milestone


class Compared(Event):
    event: Literal["comparison"] = "comparison"
    comparison: Comparison


class Memorised(Event):
    """A file's entry in the file memory. With no hash, the file is gone."""

    event: Literal["file"] = "file"
    path: str
    sha256: Sha256 | None = None
    purpose: str = ""
    interface: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Summarised(Event):
    event: Literal["summary"] = "summary"
    path: str
    sha256: Sha256
    text: str


AnyEvent = Annotated[
    Started
    | Ended
    | Staged
    | Said
    | Turned
    | Spent
    | Launched
    | Lost
    | Designed
    | RoundMoved
    | Executed
    | Compared
    | Memorised
    | Summarised,
    Field(discriminator="event"),
]


def writing_events(earlier: Writing, state: Writing) -> Iterator[Event]:
    """What has changed between two states of the writing, its files apart."""
    if state.blueprint and state.blueprint != earlier.blueprint:
        yield Designed(files=state.blueprint.files)
    for number, each in enumerate(state.rounds, 1):
        if earlier.rounds[number - 1 : number] != (each,):
            yield RoundMoved(number=number, round=each)
    for stage, milestone in state.milestones.items():
        if milestone != earlier.milestones.get(stage):
            yield Executed(milestone=milestone)
    if state.comparisons and state.comparisons != earlier.comparisons:
        yield Compared(comparison=state.comparisons[-1])
