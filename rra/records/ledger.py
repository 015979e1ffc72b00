"""The entries of a build's ledger."""

from typing import Annotated, Literal

from pydantic import Field

from rra.base.record import Record, Sha256
from rra.records.machine import Machine

RunKind = Literal["scored", "variant", "smoke", "diagnostic", "verify"]
Maker = Literal["rule", "model", "person", "user"]  # a user hands in work, and may be an agent

GENESIS = "0" * 64


class Link(Record):
    format: Literal[1] = Field(default=1, description="The format version.")
    previous: Sha256 = Field(default=GENESIS, description="The last entry's hash; zeros at first.")
    hash: Sha256 = Field(
        default=GENESIS,
        description="SHA-256 of this entry without `hash`, as JSON: keys sorted, no spaces, ASCII.",
    )
    started: str = Field(description="When it began, in UTC.")
    plan_sha256: Sha256 = Field(description="The plan in force.")


class PlanEntry(Link):
    """A plan was frozen or amended."""

    kind: Literal["plan"] = Field(default="plan", description="Marks a plan entry.")
    maker: Maker = Field(description="Who wrote this version.")
    reason: str = Field(description="Why, and for an amendment what changed.")
    after_results: bool = Field(description="Whether a scored run had ended before.")


class Usage(Record):
    """What a run had and used."""

    threads: int = Field(description="Threads allowed to numerical libraries.")
    cpu_seconds: float | None = Field(description="Processor time, if the launcher lived to tell.")
    peak_memory: int | None = Field(description="The largest process's peak, in bytes.")
    gpus: int = Field(default=0, description="Its own GPUs; 0 if it never loaded their driver.")


class RunEntry(Link):
    """A run ended."""

    kind: RunKind = Field(description="Only scored runs lead to verdicts.")
    id: str = Field(description="Names its folder under record/runs.")
    key: Sha256 = Field(description="Hash of code, environment, data and settings; decides reuse.")
    experiment: str = Field(description="The experiment's id.")
    variant: str | None = Field(description="The variant's id, if any.")
    index: int = Field(description="The run index.")
    seed: int = Field(description="The seed.")
    command: str = Field(description="The command, with its seed.")
    hidden: tuple[str, ...] = Field(description="Shipped files that a diagnostic run went without.")
    ended: str = Field(description="When it ended, in UTC.")
    seconds: float = Field(description="Wall time.")
    limit: float = Field(description="Its deadline, in seconds.")
    exit: int | None = Field(description="The exit status; null when the deadline ended it.")
    sandbox: str = Field(description="The isolation that it ran in.")
    network: bool = Field(description="Whether it could reach the network.")
    resources: Usage = Field(description="What it had and used.")
    code_sha256: Sha256 = Field(description="Hash of the map of src/.")
    footprint_sha256: Sha256 | None = Field(
        default=None,
        exclude_if=lambda sha256: sha256 is None,
        description="Hash of src/ at the footprint in its reads.json. It holds for any such code.",
    )
    environment_sha256: Sha256 = Field(description="Hash of the interpreter's version and lock.")
    traced: Literal["ptrace", "strace", "python", "none"] = Field(
        description="How reads were observed. The first two see those of every program."
    )
    inputs: dict[str, Sha256] = Field(description="Files read, under src/, data/ and needs/.")
    outputs: dict[str, Sha256] = Field(description="Logs and files written, in the run's folder.")
    executor: Literal["local", "slurm"] = Field(default="local", description="What started it.")
    job: str | None = Field(default=None, description="The Slurm job's id.")
    machine: Machine | None = Field(
        default=None, description="The node's hardware, where it is not the submitting machine's."
    )
    interruptions: int = Field(
        default=0, description="Earlier attempts that the cluster ended, and that left nothing."
    )

    @property
    def folder(self) -> str:
        """Relative to the build's folder."""
        return f"record/runs/{self.id}"

    @property
    def is_fully_traced(self) -> bool:
        return self.traced in ("ptrace", "strace")

    @property
    def shipped_reads(self) -> list[str]:
        return [path.removeprefix("src/") for path in self.inputs if path.startswith("src/")]


Entry = Annotated[PlanEntry | RunEntry, Field(discriminator="kind")]
