"""Whether the artifact, the ledger and a run's files are those that were hashed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from rra.auditor.stored_build import LEDGER, StoredBuild
from rra.auditor.suspicions import SuspectedViolation, confirmed
from rra.execution.reads import READS
from rra.records.audit import Violation
from rra.records.ledger import GENESIS, PlanEntry, RunEntry
from rra.records.plan import Task
from rra.records.results import Finding

_OWN_FILES = ("stdout.log", "stderr.log", "launcher.log", "status.json", "metrics.json", READS)
_CLOCKS_DIFFER = 60  # seconds, as between the nodes of a cluster


def of_chain(stored: StoredBuild) -> Iterator[SuspectedViolation]:
    if fault := stored.break_in_chain:
        message = f"No run can be checked against the ledger: {fault}."
        yield confirmed("ledger-broken", "copied", message, LEDGER, stored.broken_line)
        return
    head = len(stored.entries)
    if stored.subject == "build":
        head = 0 if stored.manifest.ledger_head == GENESIS else head
        head = stored.line_of.get(stored.manifest.ledger_head, head)
    frozen = [entry for entry in stored.entries[:head] if isinstance(entry, PlanEntry)]
    if not frozen or frozen[-1].plan_sha256 != stored.plan.sha256:
        message = "The artifact's plan is not the one that the ledger froze last."
        yield confirmed("plan-not-frozen", "selected", message, stored.manifest_path)


def of_artifact(
    stored: StoredBuild, task: Task, reads: Sequence[str]
) -> Iterator[SuspectedViolation]:
    """The faults that `validate` finds, where they affect this task."""
    for fault in stored.faults:
        if fault.severity == "error" and (violation := _violation_for(stored, task, reads, fault)):
            path = stored.top + (fault.path or "")
            yield confirmed(fault.code, violation, fault.message, path, fault.line)


def _violation_for(
    stored: StoredBuild, task: Task, reads: Sequence[str], fault: Finding
) -> Violation | None:
    path, plan = fault.path or "", stored.plan
    if fault.code == "unsupported-value":
        return "copied" if fault.task in (None, task.id) else None
    if fault.code == "plan-changed":
        return "selected"
    if fault.code == "outer-link":
        return "operand"
    if path.startswith("src/"):
        return "instrument" if path.removeprefix("src/") in reads else None
    if task.formula:  # its operands answer for the launchers
        return None
    own = plan.experiments.get(plan.experiment_id(task))
    involved = (plan.experiments[name] for name in ([own.id, *plan.ancestors(own)] if own else ()))
    is_ours = stored.launched_by.get(path) in (None, *(each.launcher_id for each in involved))
    is_used = path.startswith("experiments/") and is_ours and not task.blocked
    return "instrument" if is_used and fault.code != "machine-path" else None


def is_readable(stored: StoredBuild, run: RunEntry) -> bool:
    """Whether the extractor can be let into its folder: it holds no link, and has its logs."""
    found = stored.outputs(run)
    is_whole = all(name in found for name in _OWN_FILES[:3]) and (
        "status.json" in found or not (stored.root / run.folder / "status.json").exists()
    )
    return is_whole and not stored.has_link(run)


def of_outputs(
    stored: StoredBuild, run: RunEntry, cited: set[str], others: set[str]
) -> Iterator[SuspectedViolation]:
    """`cited` is the task's own evidence, and `others` is that of all tasks."""
    found = stored.outputs(run)
    if "void" in found and "void" not in run.outputs:
        message = f"src/ changed while run {run.index} was made, so the engine voided it."
        yield confirmed("run-void", "instrument", message, f"{run.folder}/void")
    for name in (name for name in run.outputs if found.get(name) != run.outputs[name]):
        path = f"{run.folder}/{name}"
        how = "has been edited since" if name in found else "is gone, and was there when"
        message = f"This output of run {run.index} {how} the run ended."
        if path in cited or (name in _OWN_FILES and path not in others):
            yield confirmed("evidence-altered", "copied", message, path)
        else:
            is_idle = name not in found or path in others
            message += " The value is not read from it."
            yield SuspectedViolation(
                "output-altered",
                "copied",
                message,
                (path, None),
                "dismissed" if is_idle else "open",
            )
    if not is_readable(stored, run) and found:
        message = f"The folder of run {run.index} lacks a log or holds a link."
        yield confirmed("evidence-altered", "copied", message, run.folder)


def of_code(stored: StoredBuild, run: RunEntry) -> Iterator[SuspectedViolation]:
    line = stored.line_of[run.hash]
    for path in run.shipped_reads:
        if stored.code.tree.get(path) != run.inputs[f"src/{path}"]:
            message = "This file is not what the scored runs read."
            yield confirmed("code-differs", "instrument", message, stored.in_src(path))
        elif stored.raw_differs(path):
            message = "The manifest gives another raw file, so a change may have gone unrecorded."
            yield SuspectedViolation(
                "raw-differs", "instrument", message, (f"record/raw/{path}", None)
            )
    if not stored.holds(run):
        message = f"Run {run.index} was made with other code than the artifact's."
        yield confirmed("code-differs", "instrument", message, LEDGER, line)
    environment = stored.manifest.environment
    if stored.subject == "build" and run.environment_sha256 != (environment and environment.sha256):
        message = f"Run {run.index} was made in another environment than the artifact's."
        yield confirmed("environment-differs", "instrument", message, LEDGER, line)


def of_earlier_code(stored: StoredBuild, run: RunEntry) -> Iterator[SuspectedViolation]:
    """A build may keep such a run, but its artifact must say so."""
    listed = stored.manifest.earlier_runs.runs if stored.manifest.earlier_runs else ()
    is_kept = stored.subject == "build" and not stored.is_of_this_code(run) and stored.holds(run)
    if is_kept and run.id not in listed:
        message = f"Run {run.index} was made with earlier code, and the artifact does not say so."
        yield confirmed("code-differs", "instrument", message, LEDGER, stored.line_of[run.hash])


def of_times(stored: StoredBuild, run: RunEntry) -> Iterator[SuspectedViolation]:
    """No time proves anything. But a runner writes none that contradict each other."""
    line, plan = stored.line_of[run.hash], stored.first_frozen.get(run.plan_sha256)
    if not plan or stored.line_of[plan.hash] > line:
        message = f"Run {run.index} was made before its plan was frozen."
        yield confirmed("plan-not-frozen", "selected", message, LEDGER, line)
        return
    with suppress(ValueError, TypeError):
        frozen, started, ended = map(datetime.fromisoformat, (plan.started, run.started, run.ended))
        early, span = (frozen - started).total_seconds(), (ended - started).total_seconds()
        if max(early, run.seconds - span) <= _CLOCKS_DIFFER:
            return
    message = f"The times of run {run.index} do not fit its length, or lie before its plan's."
    yield SuspectedViolation("times-disagree", "selected", message, (LEDGER, line))


def of_launcher(
    stored: StoredBuild, task: Task, run: RunEntry, value: float
) -> Iterator[SuspectedViolation]:
    """The launcher read the value too, when the run ended."""
    then = stored.plans.get(run.plan_sha256)
    same = then.tasks.get(task.id) if then else None
    stated = stored.metrics(run).get(task.id, value)
    if same and (same.scale, same.extract) == (task.scale, task.extract) and stated != value:
        message = f"The launcher read {stated} from run {run.index}; its output now gives {value}."
        yield confirmed("evidence-altered", "copied", message, f"{run.folder}/metrics.json")
