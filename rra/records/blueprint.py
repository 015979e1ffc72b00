"""The design of a codebase that is to be written from a paper."""

from typing import Annotated, Literal, get_args

from pydantic import Field, StringConstraints

from rra.base.record import InnerPath, Name, Record, Text
from rra.records.plan import Overrides

Stage = Literal["data", "method", "experiment"]
STAGES: tuple[Stage, ...] = get_args(Stage)

DRY_FLAG, DRY_MARK = "--dry-run", "DRY RUN"

Function = Annotated[
    str, StringConstraints(pattern=r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*$")
]


class PlannedFile(Record):
    path: InnerPath
    stage: Stage = Field(description="The first milestone that needs it.")
    purpose: Text
    interface: tuple[Text, ...] = Field(default=(), description="Signatures that others will use.")


class DataSource(Record):
    """Where a dataset of a reimplementation comes from."""

    name: Text = Field(description="As the paper calls it.")
    origin: Literal["file", "package", "generated", "download"] = Field(
        description="file: the user supplies it, now or later. package: a library ships it. "
        "generated: the paper itself simulates it. download: a run fetches it."
    )
    paths: tuple[InnerPath, ...] = Field(
        default=(), description="For file: its files or folders, as the code opens them."
    )
    quote: str | None = Field(
        default=None, description="For generated: the paper's words that say how it is made."
    )
    note: Text = Field(description="Its format, and where it can be had.")
    tasks: tuple[Text, ...] = Field(default=(), description="The tasks that rest on it.")


class OtherReading(Record):
    id: Name
    flags: Text = Field(description="Added to the experiment's command.")
    reason: Text


class PlannedExperiment(Record):
    id: Name
    command: Text = Field(description="One Python program with its flags. {seed} is replaced.")
    runs: int = Field(default=1, ge=1, description="As many as the paper made.")
    tasks: tuple[Text, ...] = Field(default=(), description="The tasks whose numbers it prints.")
    variants: tuple[OtherReading, ...] = Field(
        default=(), max_length=4, description="Other readings of the paper: shown, never scored."
    )

    @property
    def dry_command(self) -> str:
        return f"{self.command} {DRY_FLAG}"

    @property
    def variant_commands(self) -> dict[str, str]:
        return {each.id: f"{self.command} {each.flags}" for each in self.variants}


class Blueprint(Record):
    files: tuple[PlannedFile, ...] = Field(
        min_length=1, max_length=200, description="In the order in which to write them."
    )
    settings: Text = Field(description="Every value that the code uses, and where it is kept.")
    environment: Overrides = Field(default_factory=Overrides)
    data: tuple[DataSource, ...] = Field(min_length=1)
    sample: Function = Field(description="module:function, which gives one real batch.")
    forward: Function = Field(description="module:function, which puts it through the method.")
    experiments: tuple[PlannedExperiment, ...] = Field(min_length=1)
    validation: Text = Field(description="What would show that the code is right, besides values.")
