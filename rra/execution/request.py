"""What a run is asked to be, what it is given to run in, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rra.execution.interpreter import Interpreter
from rra.extract import with_seed
from rra.records.ledger import RunEntry, RunKind
from rra.records.plan import Experiment, Variant

NO_GPU = "no-gpu.log"  # in the folder of a run that was not started, with the reason
VALUES_DIFFER = 3  # verify.sh's status when all works but a value is not the recorded one


@dataclass(frozen=True)
class Request:
    kind: RunKind
    experiment: Experiment
    index: int = 0
    variant: Variant | None = None
    needs: tuple[RunEntry, ...] = ()
    hidden: tuple[str, ...] = ()
    smoke: bool = False
    overlaid: Mapping[str, str | None] = field(default_factory=dict)  # a variant commit's files
    limit: float | None = None  # seconds, if a budget leaves less than the usual limit
    is_agents: bool = False  # what it caches must never reach a scored run
    depends_on: str = ""  # a hash of whatever else decides the outcome

    @property
    def seed(self) -> int:
        return self.experiment.run_seeds[self.index]

    @property
    def command(self) -> str:
        other = self.experiment.smoke if self.smoke else self.variant and self.variant.command
        return with_seed(other or self.experiment.line, self.seed)

    @property
    def leaf(self) -> str:
        """The run's folder under $OUTPUT_ROOT/<id>."""
        suffix = ".smoke" if self.smoke else f".{self.variant.id}" if self.variant else ""
        return f"run{self.index}{suffix}"

    @property
    def label(self) -> str:
        kind = f"variant {self.variant.id}" if self.variant else self.kind
        kind = f"probe without {self.hidden[0]}" if self.hidden else kind
        return f"{self.experiment.id} run {self.index}" + ("" if kind == "scored" else f" ({kind})")


@dataclass(frozen=True)
class Installed:
    """An environment that is ready to run in."""

    folder: Path
    python: Interpreter
    sha256: str
    listing: str | None = None  # if it is shared: that of its files as they were installed


@dataclass(frozen=True)
class Demand:
    """What one run asks for."""

    threads: int
    gpus: int = 0
    memory: int = 0  # bytes; 0 when the plan does not say


@dataclass(frozen=True)
class Launch:
    request: Request
    installed: Installed
    artifact: Path
    cache: Path
    demand: Demand
    network: bool
    limit: float
    secrets: tuple[str, ...] = ()  # names only, since a cluster's job is stored in a file


@dataclass(frozen=True)
class Outcome:
    """What was seen of a run. Its files are in `kept` of the folder that it was given."""

    started: str
    ended: str
    seconds: float
    limit: float
    exit: int | None
    sandbox: str
    network: bool
    threads: int
    traced: Literal["ptrace", "python", "none"]
    data_read: list[str]
    code_read: list[str]  # of the run's copy of src/, with the files of the runs that it needs
    is_on_cpu: bool = False  # it is known not to have used a GPU
