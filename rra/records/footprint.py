"""The part of the code on which a run can depend."""

from pydantic import Field

from rra.base.record import Record, Sha256


class Footprint(Record):
    """Paths of src/, where "." is its top. No change elsewhere can move the run."""

    named: tuple[str, ...] = Field(description="Given to any system call, present or absent.")
    listed: tuple[str, ...] = Field(description="Folders that were opened, so their names count.")
    whole: tuple[str, ...] = Field(description="Linked, moved or removed, so all in them counts.")


class EarlierRuns(Record):
    """Scored runs of an earlier version of the code, which differs only outside their footprint."""

    runs: tuple[str, ...] = Field(description="Their ledger ids.")
    footprint: Footprint = Field(description="That of all of them together.")
    sha256: Sha256 = Field(description="Hash of what the code had there, and still has.")
