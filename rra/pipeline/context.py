"""The services and options of one call. What a stage finds is in its result, never here."""

from dataclasses import dataclass
from importlib.metadata import version

from rra.artifact.writer import ArtifactWriter
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.tree import Hasher
from rra.codebase.worktree import Worktree
from rra.execution.engine import Engine
from rra.execution.ledger import Ledger
from rra.measure.budget import Budget
from rra.records.bench import Handoff
from rra.records.manifest import Machine


@dataclass(frozen=True)
class Options:
    timeout: float | None = None
    jobs: int = 1
    retry: bool = False
    reason: str | None = None  # for an amendment
    variants: tuple[str, ...] = ()  # commits to try, as EXPERIMENT=REF or REF
    gpus: int | None = None  # for each run, whatever the plan says
    plan_only: bool = False
    requirements: str | None = None  # the user's words, for agents
    handoff: Handoff | None = None  # for `rra bench`, which alone reads it
    allow_network: bool = False  # an agent may open it for an experiment
    lineage: int = 0  # how many cited works to fetch
    references: tuple[str, ...] = ()  # the user's own cited papers and repositories
    env_from: tuple[str, ...] = ()  # the environments in which the code worked


@dataclass(frozen=True)
class BuildContext:
    layout: Layout
    options: Options
    engine: Engine
    ledger: Ledger
    hasher: Hasher
    keeper: Keeper
    writer: ArtifactWriter
    worktree: Worktree
    machine: Machine
    budget: Budget
    retried: frozenset[str]  # the earlier runs that --retry makes again, if they failed
    has_agents: bool
    is_resumed: bool  # the stages ran a moment ago, so what failed then would fail again

    @property
    def progress(self) -> Progress:
        return self.engine.progress

    @property
    def version(self) -> str:
        """What rules made is made again by a later release."""
        return version("rra")

    @property
    def has_results(self) -> bool:
        return any(run.kind == "scored" and run.exit == 0 for run in self.ledger.runs.values())
