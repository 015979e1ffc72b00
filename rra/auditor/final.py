"""The results of a build or a run, after the audit's rules have been applied."""

from collections.abc import Iterator
from dataclasses import dataclass

from rra.auditor.derived import OPERAND_UNCERTAIN
from rra.auditor.saved import audited
from rra.auditor.static_checks import check_tasks, outcome
from rra.auditor.stored_build import StoredBuild
from rra.base.units import listed
from rra.records.audit import AuditFinding, TaskAudit
from rra.records.results import SHIPPED_RESULT, Finding, TaskResult
from rra.verdict.formulas import with_formulas
from rra.verdict.overrides import invalidated, resting_on
from rra.verdict.reported import About, reported_faults


@dataclass(frozen=True)
class Final:
    tasks: list[TaskResult]
    findings: list[Finding]  # one for each doubt, however many tasks it is about


def final_results(stored: StoredBuild) -> Final:
    """`stored.results` has the verdicts of the numbers alone."""
    plan, stated = stored.plan, stored.results.tasks if stored.results else ()
    checked_tasks = check_tasks(stored)
    audits = {each.id: each for each in audited(stored, outcome(stored, checked_tasks)).audit.tasks}
    tasks = []
    for result in stated:
        result = resting_on(plan, result, checked_tasks[result.id].rests_on)
        if audits[result.id].verdict == "invalid" and result.value is not None:
            proof = audits[result.id].findings[0]
            place = _in_code(stored, proof).place
            reason = f"{place}: {proof.message}" if place else proof.message
            result = invalidated(result, proof.code, reason)
        tasks.append(result)
    about_tasks = [
        *_open_suspicions(stored, tasks, audits),
        *reported_faults(plan, stored.manifest.printed, tasks),
    ]
    doubts: dict[str, set[str]] = {}
    for names, finding in about_tasks:
        for name in names:
            doubts.setdefault(name, set()).add(finding.code)
    tasks = [t.model_copy(update={"doubts": tuple(sorted(doubts.get(t.id, ())))}) for t in tasks]
    first = stored.manifest.observations if stored.subject == "reproduction" else None
    computed = with_formulas(
        plan, stored.judge, tasks, {t.id: t for t in first.tasks} if first else {}
    )
    return Final(
        # A later run's mismatch keeps its account of how the machines differ.
        [
            new.model_copy(update={"reason": old.reason, "reason_code": old.reason_code})
            if new.status == old.status == "mismatch"
            else new
            for old, new in zip(tasks, computed, strict=True)
        ],
        [finding for _, finding in about_tasks],
    )


def _open_suspicions(
    stored: StoredBuild, tasks: list[TaskResult], audits: dict[str, TaskAudit]
) -> Iterator[About]:
    """Without those that the task's own status already says."""
    by_id, doubted = {task.id: task for task in tasks}, dict[Finding, list[str]]()
    for audit in (each for each in audits.values() if each.verdict == "uncertain"):
        task = by_id.get(audit.id)
        for suspicion in audit.findings:
            is_said = suspicion.code in (SHIPPED_RESULT, OPERAND_UNCERTAIN) or (
                task and task.reason_code == SHIPPED_RESULT
            )
            if suspicion.disposition == "open" and not is_said:
                doubted.setdefault(_in_code(stored, suspicion), []).append(audit.id)
    for finding, names in doubted.items():
        message = f"{listed(names, 3)}: {finding.message}"
        yield tuple(names), finding.model_copy(update={"message": message})


def _in_code(stored: StoredBuild, suspicion: AuditFinding) -> Finding:
    """As a build's finding, which has a place only in the code: the record is not published."""
    finding = Finding(code=suspicion.code, severity=suspicion.severity, message=suspicion.message)
    if suspicion.path and suspicion.path.startswith(top := stored.in_src("")):
        return finding.model_copy(
            update={"path": suspicion.path.removeprefix(top), "line": suspicion.line}
        )
    return finding
