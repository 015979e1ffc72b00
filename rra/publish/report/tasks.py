"""Each task as a report shows it: its verdict after the audit, and the runs behind its value."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rra.artifact.documents import REPRODUCE
from rra.artifact.redact import unobserved
from rra.artifact.wording import launch
from rra.auditor.search_limit import searching
from rra.auditor.stored_build import StoredBuild
from rra.base.keys import mask_keys
from rra.base.secrets import secrets
from rra.extract import with_seed
from rra.publish.report.marks import NOT_TRIED, WITHHELD, Mark, mark_of
from rra.publish.report.plot import Plot, plot_of
from rra.records.audit import Audit, AuditFinding, TaskAudit
from rra.records.ledger import RunEntry
from rra.records.next_steps import next_step
from rra.records.plan import Experiment, Task, Variant
from rra.records.results import Evidence, ExperimentResult, Printed, TaskResult
from rra.verdict.recheck import places_of


@dataclass(frozen=True)
class RunValue:
    """One run's value."""

    value: float
    cited: Evidence
    line: tuple[str, str, str]  # before the number, the number, and after it
    command: str
    run: RunEntry | None  # none without a record


@dataclass(frozen=True)
class TaskView:
    anchor: str
    task: Task
    result: TaskResult
    printed: Printed | None
    audit: TaskAudit | None
    experiment: Experiment | None
    ended: ExperimentResult | None
    stored: StoredBuild
    is_tried: bool = True

    @property
    def is_invalid(self) -> bool:
        return bool(self.audit and self.audit.verdict == "invalid")

    @cached_property
    def mark(self) -> Mark:
        if self.is_invalid:
            return mark_of("invalid")
        if not self.is_tried:
            return NOT_TRIED
        is_withheld = self.result.reason_code == "withheld" and self.result.value is None
        return WITHHELD if is_withheld else mark_of(self.result.status, self.result.basis)

    @cached_property
    def against_paper(self) -> Mark:
        """A later run's verdict is against the artifact, and the paper's cell must not get it."""
        result = self.result
        if self.is_invalid or result.recorded is None or not result.values:
            return self.mark
        again = self.stored.judge.again(self.task, self.printed, result)
        return mark_of(result.paper_status or again.status, again.basis)

    @cached_property
    def suspicions(self) -> list[AuditFinding]:
        return suspicions_of(self.audit) if self.audit else []

    @cached_property
    def is_doubted(self) -> bool:
        return not self.is_invalid and any(each.disposition == "open" for each in self.suspicions)

    @cached_property
    def other_doubts(self) -> list[str]:
        """Those about the paper's number, which are no suspicions of the audit."""
        suspicions = {each.code for each in self.suspicions}
        return [code for code in self.result.doubts if code not in suspicions]

    @cached_property
    def doubts(self) -> tuple[str, ...]:
        still_open = (each.code for each in self.suspicions if each.disposition == "open")
        return tuple(dict.fromkeys((*still_open, *self.other_doubts)))

    @property
    def reason(self) -> str:
        return self.suspicions[0].message if self.is_invalid else self.result.reason or ""

    @cached_property
    def next_step(self) -> str | None:
        if self.is_invalid:
            return next_step(self.result.model_copy(update={"status": "invalid"}))
        return next_step(self.result) if self.is_tried else None

    @property
    def log(self) -> str | None:
        """That of the failure; else, of the first run from whose output no number was read."""
        if self.result.value is not None or not (self.ended and self.is_tried):
            return None
        if self.ended.reason or not self.task.extract or self.task.extract.file:
            return self.ended.log
        read = {each.run for each in self.result.evidence}
        runs = (self.stored.runs.get(name) for name in self.ended.runs if name not in read)
        return next((f"{run.folder}/{self.task.extract.stream}.log" for run in runs if run), None)

    @property
    def plot(self) -> Plot | None:
        return plot_of(self.result, self.printed.spread if self.printed else None)

    def variant(self, name: str | None) -> Variant | None:
        own = self.experiment.variants if self.experiment else ()
        return next((each for each in own if each.id == name), None)

    def sources(self, variant: str | None = None) -> Iterator[RunValue]:
        planned = self.variant(variant)
        line = (planned and planned.command) or (self.experiment.line if self.experiment else "")
        of = next((each for each in self.result.variants if each.id == variant), self.result)
        own = secrets()
        for value, cited in zip(of.values, of.evidence, strict=False):
            run = self.stored.runs.get(cited.run)
            command = run.command if run else with_seed(line, cited.seed)
            yield RunValue(
                value, cited, _split(self.task, cited, own), self._in_full(command, cited), run
            )

    def _in_full(self, command: str, cited: Evidence) -> str:
        """With the folder and the variables, through which a seed may come."""
        if not (experiment := self.experiment):
            return command
        steps = [] if experiment.workdir == "." else [f"cd {shlex.quote(experiment.workdir)}"]
        pairs = (f"{k}={shlex.quote(with_seed(v, cited.seed))}" for k, v in experiment.env.items())
        if experiment.env:
            steps.append(f"export {' '.join(pairs)}")
        return "; ".join([*steps, command])

    def reproduce_command(self) -> str:
        """The script passes over a task for which the artifact records no value, unless told."""
        first = self.stored.manifest.observations
        is_recorded = not first or any(t.id == self.task.id and t.values for t in first.tasks)
        options = [] if is_recorded else ["--all"]
        return shlex.join(["bash", REPRODUCE, *options, self.task.id])

    def commands(self) -> list[str]:
        """What gives this number again, from the artifact's folder."""
        if not self.experiment:
            return []
        name = self.experiment.id
        plan = self.stored.plan
        needed = (plan.experiments[each] for each in (*plan.ancestors(self.experiment), name))
        data = [f"bash setup/02_data.sh {each.id}" for each in needed if plan.data_of(each)]
        runs = "run0" if len(self.experiment.run_seeds) == 1 else "run*[0-9]"
        return [*data, launch(self.experiment), f"cat outputs/{name}/{runs}/metrics.json"]


def suspicions_of(audit: TaskAudit) -> list[AuditFinding]:
    """Without those that only say what the page says once for all."""
    return [each for each in audit.findings if each.code not in ("no-record", "no-value")]


def _split(task: Task, cited: Evidence, own: list[str]) -> tuple[str, str, str]:
    """The same digits can appear twice in a line. Where it is unsure which was read, none is."""
    if (masked := mask_keys(cited.quote, own)) != cited.quote:  # before it is in pieces
        cited = cited.model_copy(update={"quote": masked})
    quote, token, starts = cited.quote, cited.token, places_of(cited)
    if starts[1:] and task.extract and task.extract.pattern:
        with searching(task):
            read = re.finditer(with_seed(task.extract.pattern, cited.seed), quote)
            starts = [each.start(1) for each in read if each.start(1) in starts]
    if len(starts) != 1:
        return quote, "", ""
    return quote[: starts[0]], token, quote[starts[0] + len(token) :]


def task_views(stored: StoredBuild, audit: Audit) -> list[TaskView]:
    results, plan = stored.results or unobserved(stored.manifest), stored.plan
    stated = {result.id: result for result in results.tasks}
    ended = {each.id: each for each in results.experiments} if stored.results else {}
    audits = {each.id: each for each in audit.tasks}
    unrun = "It was not among the tasks of this run."
    return [
        TaskView(
            f"task-{number}",
            task,
            stated.get(task.id)
            or TaskResult(id=task.id, status="blocked", reason=unrun, printed=task.reported),
            stored.manifest.printed.get(task.id),
            audits.get(task.id),
            None
            if task.blocked or task.formula
            else plan.experiments.get(plan.experiment_id(task)),
            None if task.blocked or task.formula else ended.get(plan.experiment_id(task)),
            stored,
            is_tried=task.id in stated,
        )
        for number, task in enumerate(plan.task, 1)
    ]
