"""One build's state, which the roles fill in, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING

from rra.artifact.writer import ArtifactWriter
from rra.base.errors import RraError
from rra.base.keeper import Keeper
from rra.base.keys import mask_keys
from rra.base.layout import Layout
from rra.base.record import NEWEST_RULE, each_text
from rra.base.secrets import secrets
from rra.base.tree import Hasher
from rra.codebase.python.imports import Reach
from rra.codebase.revision import Revision
from rra.codebase.source import Pinned
from rra.codebase.worktree import Worktree
from rra.execution.engine import Engine
from rra.execution.ledger import Ledger
from rra.execution.request import Installed
from rra.execution.runner import Runner
from rra.measure.budget import Budget
from rra.measure.series import Series
from rra.pipeline.plan_secrets import refuse_keys_in_plan
from rra.pipeline.plan_store import PlanStore
from rra.records.bench import Handoff
from rra.records.fault import Fault
from rra.records.implementation import Implementation
from rra.records.lineage import Lineage
from rra.records.manifest import Attempt, Environment, Machine, Note, Pitfall
from rra.records.paper import Paper
from rra.records.plan import PLACEHOLDER, Ambiguity, Plan, Statistic, Task
from rra.records.results import (
    ExperimentResult,
    Finding,
    Printed,
    Results,
    TaskResult,
    by_severity,
)
from rra.records.survey import Survey
from rra.records.usage import usage_in

if TYPE_CHECKING:
    from rra.references.shelf import Material

UNTRIED = "Not linked yet"  # how a drafted task's reason opens while it waits for a trial
_PROSE = ("reason", "error_line", "message", "mend", "quote", "code_line")


@dataclass(frozen=True)
class Options:
    timeout: float | None = None
    jobs: int = 1
    retry: bool = False
    reason: str | None = None  # for an amendment
    variants: tuple[str, ...] = ()  # commits to try, as EXPERIMENT=REF or REF
    plan_only: bool = False
    requirements: str | None = None  # the user's words, for agents
    handoff: Handoff | None = None  # this build is a benchmark's trial
    allow_network: bool = False  # an agent may open it for an experiment
    lineage: int = 0  # how many cited works to fetch
    references: tuple[str, ...] = ()  # the user's own cited papers and repositories


@dataclass
class Study:
    layout: Layout
    options: Options
    engine: Engine
    ledger: Ledger
    hasher: Hasher
    keeper: Keeper
    writer: ArtifactWriter
    worktree: Worktree
    machine: Machine
    pinned: Pinned
    budget: Budget
    findings: dict[str, list[Finding]] = field(default_factory=dict)  # by who found them

    planbook: PlanStore = field(init=False)
    paper: Paper | None = None  # that the plan is made from, or held against
    paper_source: str | None = None  # as the user named it in this call
    references: "Sequence[Material]" = ()  # those of --reference, if this call has read them
    lineage: Lineage | None = None
    implementation: Implementation | None = None  # once agents have written the code
    is_drafted: bool = False  # rules made the plan, though a person may have edited it since
    untried: dict[str, Fault] = field(default_factory=dict)  # by task: why its trial gave nothing
    advice: dict[str, str] = field(default_factory=dict)  # a draft's, by a task's blocked text
    protocols: dict[str, tuple[Statistic, int | None]] = field(default_factory=dict)
    too_slow: dict[str, Fault] = field(default_factory=dict)  # by experiment, as a trial showed
    unplanned: RraError | None = None  # why rules found nothing to run
    # Intake
    asked: Plan = field(init=False)  # the planbook's, with the tasks that Intake has settled
    printed: dict[str, Printed] = field(init=False)
    # Planner
    given_plan: Plan = field(init=False)
    plan: Plan = field(init=False)  # with the commands that rules have mended
    planned_code: Revision = field(init=False)  # the raw code with the plan's [[file]] changes
    code: Revision = field(init=False)  # with repairs and a person's edits too
    survey: Survey = field(init=False)
    reaches: dict[str, Reach] = field(init=False)
    conflicts: dict[str, Finding] = field(default_factory=dict)  # that an agent found, by id
    # Builder
    environment: Environment | None = None
    installed: Installed | None = None
    attempts: list[Attempt] = field(default_factory=list)
    obstacles: dict[str, Fault] = field(default_factory=dict)  # why an experiment cannot start
    # Reproducer
    runner: Runner | None = None
    scored: dict[str, Series] = field(default_factory=dict)
    smoke: dict[str, Series] = field(default_factory=dict)
    tasks: list[TaskResult] = field(default_factory=list)
    judged: list[TaskResult] = field(default_factory=list)  # `tasks` as they were before the audit
    # Distiller
    pitfalls: tuple[Pitfall, ...] = ()
    ambiguities: tuple[Ambiguity, ...] = ()
    notes: tuple[Note, ...] = ()

    @property
    def version(self) -> str:
        """What rules made is made anew by a later release."""
        return version("rra")

    @property
    def is_unplanned(self) -> bool:
        return self.unplanned is not None and [*self.plan.experiments] == [PLACEHOLDER]

    @property
    def plan_text(self) -> str:
        """As it was given, edited or drafted. A draft's trials come before there is one."""
        return self.planbook.chosen.text if hasattr(self, "planbook") else ""

    def refuse_keys(self, plan: Plan) -> None:
        """For a plan that rules or an agent made. Raises RraError."""
        refuse_keys_in_plan(plan, "The plan", self.plan_text)

    def raw_code(self) -> Revision:
        return Revision(self.layout.raw, self.pinned.source.files)

    @property
    def has_results(self) -> bool:
        return any(run.kind == "scored" and run.exit == 0 for run in self.ledger.runs.values())

    def lacking_data(self) -> dict[str, str]:
        """The tasks of a reimplementation that wait for a dataset, each with the reason."""
        made, reasons = self.implementation, dict[str, str]()
        for source in (each for each in made.data if each.name in made.missing) if made else ():
            mend = f"Put {', '.join(source.paths)} into the folder that --data names"
            mend = mend if source.paths else "--allow-network lets a run download it"
            said = f"The data {source.name} is missing. {source.note} — {mend}."
            reasons |= dict.fromkeys(source.tasks, said)
        return reasons

    def why_blocked(self, task: Task) -> Fault:
        said = task.blocked or ""
        if said == self.lacking_data().get(task.id):
            return Fault("data-unavailable", said)
        fault = self.untried.get(task.id) if said.startswith(UNTRIED) else None
        return fault or Fault("no-route", said + self.advice.get(said, ""))

    def results(self, experiments: Sequence[ExperimentResult] | None = None) -> Results:
        every = [finding for found in self.findings.values() for finding in found]
        findings = by_severity(dict.fromkeys(every))
        results = Results(
            verdict_rule=NEWEST_RULE,
            experiments=tuple(
                experiments or (self.scored[each.id].result() for each in self.plan.experiment)
            ),
            tasks=tuple(self.tasks),
            findings=findings,
            usage=usage_in(self.layout.transcripts),
        )
        return scrubbed(self.engine, results)


def scrubbed(engine: Engine, results: Results) -> Results:
    """What may be published: no text in it holds a path of this machine, and no prose a key.

    Ids and cited output stay exact, since verdicts are recomputed from them.
    """
    plain = each_text(results.model_dump(), engine.scrub, only="/")
    variants = (variant for task in plain["tasks"] for variant in task["variants"])
    own = secrets()
    for record in (*plain["experiments"], *plain["tasks"], *variants, *plain["findings"]):
        record |= {name: mask_keys(record[name], own) for name in _PROSE if record.get(name)}
    return Results.model_validate(plain)
