"""The report of a build, a later run or an artifact."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rra.artifact.documents import REPRODUCE
from rra.auditor.saved import audited
from rra.auditor.stored_build import StoredBuild
from rra.base.record import NEWEST_RULE
from rra.publish.report.cautions import SLIPS, by_gravity, cautions_of, failed_without_task
from rra.publish.report.conclusions import figure_views
from rra.publish.report.doubts import doubts_about
from rra.publish.report.figures import figures
from rra.publish.report.listings import diff_of, excerpt_of
from rra.publish.report.log_ends import LogEnd, log_end
from rra.publish.report.marks import EVERY, NOT_TRIED
from rra.publish.report.tables import marked, paper_of
from rra.publish.report.tasks import TaskView, suspicions_of, task_views
from rra.records.audit import Audit, AuditFinding, Verdict
from rra.records.display import headline, rerun_headline
from rra.records.ledger import RunEntry
from rra.records.next_steps import next_step
from rra.records.paper import Paper
from rra.records.results import ExperimentResult, Finding, Results
from rra.verdict.claims import claims_of

_AGAINST_PAPER = ("contradiction", "missing-implementation", "paper-silent")
_MOST_LOGS = 40


@dataclass
class RunTotals:
    runs: int = 0
    seconds: float = 0


def context_of(
    stored: StoredBuild, paper: Paper | None, ruled: Audit | None = None
) -> dict[str, Any]:
    manifest, checked = stored.manifest, audited(stored, ruled)
    tasks, paper = task_views(stored, checked.audit), paper or paper_of(stored)
    results, published = stored.results, manifest.observations
    # What the build found about the code holds for a later run of it too.
    own, earlier = (each.findings if each else () for each in (results, published))
    conflicts = [each for each in dict.fromkeys((*own, *earlier)) if _is_conflict(each)]
    tables, unplaced = marked(stored, paper.tables if paper else (), tasks)
    runs = list(stored.runs.values())
    marks = {mark for each in tasks for mark in (each.mark, each.against_paper)}
    dates = sorted(run.ended[:10] for run in runs if run.kind == "scored")
    # A doubt of the audit stands with its task, as it is now.
    suspicions = {
        code for each in tasks for code in each.result.doubts if code not in each.other_doubts
    }
    shown = _as_audited(stored, tasks)
    claims = {each.id: each for each in stored.plan.claim}
    findings = by_gravity(f for f in own if not _is_conflict(f) and f.code not in suspicions)
    doubts = doubts_about(tasks)
    return {
        "m": manifest,
        "cautions": cautions_of(stored, shown, tasks, doubts, findings, conflicts),
        "doubts": doubts,
        "logs": _logs(stored, tasks),
        "unfinished": _unfinished(stored),
        "has_run": not results or any(each.runs for each in results.experiments),
        "has_values": any(each.result.values for each in tasks),
        "has_reproduce": REPRODUCE in manifest.files,
        "is_old_rule": stored.judge.rule < NEWEST_RULE,
        "subject": stored.subject,
        "title": manifest.title,
        "date": dates[-1] if dates else None,
        "results": results,
        "headline": _headline(stored, shown),
        "claims": [(claims[each.id], each) for each in (shown.claims if shown else ())],
        "anchors": {each.task.id: each.anchor for each in tasks},
        "planned_figures": figure_views(stored, paper),
        "tasks": tasks,
        "entries_by_table": _by_table(stored, tasks),
        "groups": _grouped(tasks),
        "marks": [mark for mark in EVERY if mark in marks],
        "cheapest": _cheapest(tasks),
        "paper": paper,
        "tables": tables,
        "unplaced": unplaced,
        "conflicts": [(each, excerpt_of(each, stored.code)) for each in conflicts],
        "findings": findings,
        "suspected": _suspected(checked.audit),
        "audited": checked,
        "figures": figures(stored),
        "diff_of": diff_of,
        "by_kind": _spent(runs),
        "seconds_of": {
            end.id: sum(stored.runs[name].seconds for name in end.runs if name in stored.runs)
            for end in (results.experiments if results else ())
        },
        "sandboxes": sorted({r.sandbox for r in runs if r.kind == "scored"} or manifest.sandboxes),
    }


def _logs(stored: StoredBuild, tasks: Sequence[TaskView]) -> dict[str, tuple[TaskView, LogEnd]]:
    """By path. Many tasks can share a log, which stands with the first of them."""
    firsts: dict[str, TaskView] = {}
    for each in tasks:
        if (path := each.log) and len(firsts) < _MOST_LOGS:
            firsts.setdefault(path, each)
    return {
        path: (each, end)
        for path, each in firsts.items()
        if (end := log_end(stored, path, each.ended.error_line if each.ended else None))
    }


def _unfinished(stored: StoredBuild) -> list[tuple[ExperimentResult, str | None, LogEnd | None]]:
    return [
        (end, next_step(end), log_end(stored, end.log or "", end.error_line))
        for end in failed_without_task(stored)[:_MOST_LOGS]
    ]


def _suspected(audit: Audit) -> dict[tuple[Verdict, tuple[AuditFinding, ...]], list[str]]:
    """The tasks that have the same verdict and the same suspicions."""
    alike = defaultdict(list)
    for each in audit.tasks:
        if found := suspicions_of(each):
            alike[each.verdict, tuple(found)].append(each.id)
    return alike


def _grouped(tasks: Sequence[TaskView]) -> dict[str, list[TaskView]]:
    groups: dict[str, list[TaskView]] = {mark.group: [] for mark in EVERY}
    for mark in EVERY:
        groups[mark.group] += [each for each in tasks if each.mark == mark]
    return groups


def _by_table(stored: StoredBuild, tasks: Sequence[TaskView]) -> list[tuple[str, list[TaskView]]]:
    """The cells of a [[table]] are reached from that table, so their entries are folded away."""
    titles = {name: each.title for each in stored.plan.tables for name, _, _ in each.cells()}
    found: dict[str, list[TaskView]] = {"": []}
    for each in tasks:
        found.setdefault(titles.get(each.task.id, ""), []).append(each)
    return list(found.items())


def _is_conflict(finding: Finding) -> bool:
    return finding.code in _AGAINST_PAPER or (bool(finding.quote) and finding.code not in SLIPS)


def _as_audited(stored: StoredBuild, tasks: Sequence[TaskView]) -> Results | None:
    """A task that the audit has invalidated counts as that, and as nothing else."""
    if not stored.results:
        return None
    invalid = {"status": "invalid", "basis": None, "paper_status": None}
    counted = tuple(
        each.result.model_copy(update=invalid if each.is_invalid else {"doubts": each.doubts})
        for each in tasks
        if each.is_tried or each.is_invalid
    )
    left = tuple(each.task.id for each in tasks if each.mark == NOT_TRIED)
    return stored.results.model_copy(
        update={"tasks": counted, "not_tried": left, "claims": claims_of(stored.plan, counted)}
    )


def _headline(stored: StoredBuild, results: Results | None) -> str:
    if not results:
        return "The observations are withheld, so nothing here is a result."
    return rerun_headline(results) if stored.subject == "reproduction" else headline(results)


def _cheapest(tasks: Sequence[TaskView]) -> TaskView | None:
    """By time alone, so that the command favours no verdict."""

    def seconds(each: TaskView) -> float:
        return (each.ended.seconds or 0) * len(each.result.values) if each.ended else 0

    with_value = [t for t in tasks if t.result.value is not None or t.mark.status == "withheld"]
    return min(
        (t for t in with_value if t.experiment and not t.is_invalid), key=seconds, default=None
    )


def _spent(runs: Sequence[RunEntry]) -> dict[str, RunTotals]:
    sums: dict[str, RunTotals] = defaultdict(RunTotals)
    for run in runs:
        sums[run.kind].runs += 1
        sums[run.kind].seconds += run.seconds
    return dict(sums)
