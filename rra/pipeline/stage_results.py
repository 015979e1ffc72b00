"""What the stages return. Each result is frozen, and adds its fields to the one before it.

CodeAndPaper -> Inputs -> Targets -> Planned -> Built -> Measured -> Explained -> Packaged
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from rra.base.errors import RraError
from rra.codebase.python.imports import Reach
from rra.codebase.revision import Revision
from rra.codebase.source import Pinned
from rra.environment.existing.snapshot import Snapshot
from rra.execution.request import Installed
from rra.execution.runner import Runner
from rra.measure.series import Series
from rra.pipeline.plan_store import DRAFTED, PlanStore, PlanVersion
from rra.records.blocked import blocked_by
from rra.records.edits import Repairs
from rra.records.fault import Fault
from rra.records.hand_in import HandIn
from rra.records.implementation import Implementation
from rra.records.lineage import Lineage
from rra.records.manifest import Attempt, Environment, Note, Pitfall, Recipe
from rra.records.paper import Paper
from rra.records.plan import PLACEHOLDER, Ambiguity, Plan, Statistic, Task
from rra.records.results import Finding, Printed, TaskResult
from rra.records.survey import Survey


@dataclass(frozen=True, kw_only=True)
class CodeAndPaper:
    """What a build has before it has a plan."""

    raw: Path  # the folder of the pinned code
    pinned: Pinned
    paper: Paper | None = None
    paper_source: str | None = None  # as the user named it in this call
    lineage: Lineage | None = None
    implementation: Implementation | None = None  # if agents wrote the code
    hand_in: HandIn | None = None  # if finished work was handed in
    recipe: Recipe | None = None  # an environment that is known to work, to try first
    locks: Mapping[str, str] = field(default_factory=dict)  # that recipe's, by file name
    snapshot: Snapshot | None = None  # of --env-from, whose versions are locked
    pages: Mapping[str, str] = field(default_factory=dict)  # an earlier artifact's, for agents
    questions: tuple[str, ...] = ()  # that want words from the output, and no number
    findings: Mapping[str, Sequence[Finding]] = field(default_factory=dict)  # by who found them

    def raw_code(self) -> Revision:
        return Revision(self.raw, self.pinned.source.files)

    def papers(self, known: Paper | None = None) -> Iterator[Paper]:
        """The one given, or else those in the code, which are read only when they are asked for."""
        if paper := self.paper or known:
            yield paper
        else:
            from rra.drafting.sources import papers_of

            yield from papers_of(self.raw, self.pinned.source.files, [])

    def with_findings(self, finder: str, findings: Iterable[Finding]) -> Self:
        """They replace that finder's earlier ones."""
        return replace(self, findings={**self.findings, finder: tuple(findings)})

    def lacking_data(self) -> dict[str, str]:
        """The tasks of a reimplementation that wait for a dataset, each with the reason."""
        made, reasons = self.implementation, dict[str, str]()
        for source in (each for each in made.data if each.name in made.missing) if made else ():
            fix = f"Put {', '.join(source.paths)} into the folder that --data names"
            fix = fix if source.paths else "--allow-network lets a run download it"
            said = f"The data {source.name} is missing. {source.note} — {fix}."
            reasons |= dict.fromkeys(source.tasks, said)
        return reasons


def fields_of(result: CodeAndPaper, kind: type[CodeAndPaper]) -> dict[str, Any]:
    """The values that the next result takes over."""
    return {each.name: getattr(result, each.name) for each in fields(kind)}


@dataclass(frozen=True, kw_only=True)
class DraftNotes:
    """What the rules learnt while they drafted the plan."""

    advice: Mapping[str, str] = field(default_factory=dict)  # by a task's blocked text
    protocols: Mapping[str, tuple[Statistic, int | None]] = field(default_factory=dict)
    untried: Mapping[str, Fault] = field(default_factory=dict)  # by task: why its trial failed
    too_slow: Mapping[str, Fault] = field(default_factory=dict)  # by experiment
    state: tuple[str, ...] = ()  # of the trials' environment
    failures: tuple[str, ...] = ()  # of the trials
    no_command: RraError | None = None  # why rules found nothing to run

    def advice_for(self, task: Task) -> str:
        """The cells of a [[table]] may share one blocked text, so theirs is kept by their ids."""
        own = self.advice.get(task.id, "") if blocked_by(task) == "unsure" else ""
        return self.advice.get(task.blocked or "", own)


@dataclass(frozen=True, kw_only=True)
class Inputs(CodeAndPaper):
    plans: PlanStore
    is_drafted: bool = False  # rules made the plan, though a person may have edited it since
    draft: DraftNotes = DraftNotes()
    user_chose_tasks: bool = False  # with --table or --row

    @property
    def is_unedited_draft(self) -> bool:
        return self.plans.chosen.name == DRAFTED

    def why_blocked(self, task: Task) -> Fault:
        said = task.blocked or ""
        if said == self.lacking_data().get(task.id):
            return Fault("data-unavailable", said)
        fault = self.draft.untried.get(task.id) if blocked_by(task) == "trial-failed" else None
        return fault or Fault("no-route", said + self.draft.advice_for(task))

    def with_protocol(self, task: Task) -> Task:
        """An open task leaves its statistic to a candidate. An agent is told the paper's."""
        if task.id not in self.draft.protocols or blocked_by(task) in (None, "not-planned"):
            return task
        statistic, runs = self.draft.protocols[task.id]
        return task.model_copy(update={"statistic": statistic, "paper_runs": runs})


@dataclass(frozen=True, kw_only=True)
class Targets(Inputs):
    asked: Plan  # the given plan, with the tasks that Intake has chosen
    printed: Mapping[str, Printed]  # the paper's values, by task
    about_data: str = ""  # Intake's words for the Planner


@dataclass(frozen=True, kw_only=True)
class Planned(Targets):
    plan: Plan
    planned_code: Revision  # the raw code with the plan's [[file]] changes
    code: Revision  # with a person's edits too, and from Measured on with the repairs
    survey: Survey
    reaches: Mapping[str, Reach]  # the code that each experiment uses
    versions: Sequence[PlanVersion] = ()  # the plan and its amendments, for the ledger
    written_text: str = ""  # of `written_plan`
    written_plan: Plan  # without the amendments that come from outside its text
    conflicts: Mapping[str, Finding] = field(default_factory=dict)  # that an agent found, by id

    @property
    def has_no_command(self) -> bool:
        return self.draft.no_command is not None and [*self.plan.experiments] == [PLACEHOLDER]


@dataclass(frozen=True, kw_only=True)
class Built(Planned):
    environment: Environment | None = None
    installed: Installed | None = None
    attempts: Sequence[Attempt] = ()  # the environments that failed
    obstacles: Mapping[str, Fault]  # why an experiment cannot start


@dataclass(frozen=True, kw_only=True)
class Measured(Built):
    repairs: Repairs
    runner: Runner | None
    scored: Mapping[str, Series]  # by experiment
    smoke: Mapping[str, Series] = field(default_factory=dict)
    tasks: Sequence[TaskResult] = ()  # before the audit
    alike: frozenset[str] = frozenset()  # the experiments whose runs all gave one value


@dataclass(frozen=True, kw_only=True)
class Explained(Measured):
    pitfalls: tuple[Pitfall, ...]
    ambiguities: tuple[Ambiguity, ...]
    notes: tuple[Note, ...]


@dataclass(frozen=True, kw_only=True)
class Packaged(Explained):
    audited: Sequence[TaskResult]
    unrepeated: frozenset[str] = frozenset()  # the tasks for which verify.sh got another value
