"""What `rra extract` found."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record
from rra.records.plan import Extract

MANY = 100


class Offer(Record):
    """A labelled number, a key, a column or a tracker's tag."""

    label: str = Field(description="Its own words.")
    source: str = Field(description="stdout, stderr, or a file under the workdir.")
    value: str = Field(description="As it is written; of several, the last.")
    count: int = Field(description=f"How often it comes. {MANY} may stand for more.")
    extract: Extract | None = Field(description="What reads it, if a rule found that.")


class RunOffers(Record):
    """What one run printed and wrote."""

    run: str = Field(description="Its ledger id.")
    experiment: str = Field(description="Its experiment's id.")
    command: str = Field(description="Its command.")
    numbers: tuple[Offer, ...] = Field(description="By source.")
    files: tuple[str, ...] = Field(description="Those that it wrote, under the workdir.")
    unread: dict[str, str] = Field(description="Why a file could not be listed as text.")
    left_out: int = Field(description="Numbers and files beyond those that are listed.")


class Tried(Record):
    """One extract on one run. It is no result, and is compared with nothing."""

    task: str = Field(description="The task's id; `extract` for one that was given alone.")
    run: str | None = Field(default=None, description="Null if its experiment has none.")
    command: str | None = Field(
        default=None, description="That run's, which may not be the plan's."
    )
    is_complete: bool = Field(default=True, description="False if that run failed or timed out.")
    value: str | None = Field(default=None, description="After the task's scale.")
    place: str | None = Field(default=None, description="Its file in the run's folder, and where.")
    quote: str | None = Field(default=None, description="The line that has it.")
    reason: str | None = Field(default=None, description="Why there is no value.")
    reason_code: str | None = Field(default=None, description="A stable name for the reason.")


class Extraction(Record):
    """What the recorded runs offer, and what the extracts that were tried read from them."""

    format: Literal[1] = Field(default=1, description="The format version.")
    masked: bool = Field(description="Whether the digits of values are shown as #.")
    runs: tuple[RunOffers, ...] = Field(description="One for each of the last commands or grids.")
    other_runs: tuple[str, ...] = Field(description="The ids of those that are not listed.")
    tried: tuple[Tried, ...] = Field(description="By task, then by seed.")
