"""What became of a plan's claims and figures."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record, Sha256

ClaimStatus = Literal["holds", "fails", "inconclusive", "blocked"]


class ClaimResult(Record):
    """A comparison, made with the measured values and their noise."""

    id: str = Field(description="The claim's id in the plan.")
    status: ClaimStatus = Field(description="The verdict.")
    quote: str | None = Field(default=None, description="The paper's words.")
    measured: str | None = Field(default=None, description="The comparison, with its values.")
    reason: str | None = Field(default=None, description="Why it does not hold.")
    reason_code: str | None = Field(default=None, description="A stable name for the reason.")
    operands: tuple[str, ...] = Field(default=(), description="The tasks that it compares.")
    rests_on: tuple[str, ...] = Field(default=(), description="Those of its operands.")
    doubts: tuple[str, ...] = Field(default=(), description="Those of its operands.")


class FigureResult(Record):
    """A figure that a run was to draw. No program compares it with the paper's."""

    id: str = Field(description="The figure's id in the plan.")
    status: Literal["made", "blocked"] = Field(description="Whether the first run drew it.")
    number: str | None = Field(default=None, description="Its number in the paper.")
    reason: str | None = Field(default=None, description="Why it was not made.")
    reason_code: str | None = Field(default=None, description="A stable name for the reason.")
    run: str | None = Field(default=None, description="The run's id in the ledger.")
    files: dict[str, Sha256] = Field(
        default={}, description="What it wrote, relative to the build's folder, with the hashes."
    )
    rests_on: tuple[str, ...] = Field(
        default=(), description="Saved products of the authors that the run read, under src/."
    )
