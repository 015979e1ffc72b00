"""A proposed change to the code. Rules, models and the plan all hand in this same form."""

from pydantic import Field

from rra.base.record import InnerPath, Record, Text
from rra.records.ledger import Maker
from rra.records.plan import Section

SEED_VARIABLE = "RRA_SEED"  # the launcher sets it for every run


class Replacement(Record):
    """One exact replacement in one file."""

    path: InnerPath = Field(description="The file, relative to the code.")
    find: str = Field(description="Text that occurs exactly once; empty to append to the file.")
    replace: str = Field(description="What takes its place.")
    lines: bool = Field(default=False, description="Replace every whole line that equals `find`.")


class Edit(Record):
    """What becomes one entry of the change record."""

    section: Section = Field(description="What the change is required for.")
    reason: Text = Field(description="Why it is made.")
    trigger: Text = Field(description="The error line or sign that led to it.")
    moves_results: bool = Field(default=True, description="Whether it can change a value.")
    maker: Maker = Field(default="rule", description="Who made it.")
    replacements: tuple[Replacement, ...] = Field(min_length=1, description="What to change.")


class CommandFix(Record):
    """What becomes an amendment of the plan."""

    experiment: str = Field(description="The experiment's id.")
    command: Text = Field(description="Its new command.")
    reason: Text = Field(description="Why the old one cannot run.")


class Repairs(Record):
    """What the Reproducer proposes, as record/steps stores it."""

    edits: tuple[Edit, ...]  # every repair, in order, earlier ones included
    commands: tuple[CommandFix, ...] = ()  # only rules make these
    unrepaired: dict[str, str] = {}  # experiments that an agent has left failing, and why
