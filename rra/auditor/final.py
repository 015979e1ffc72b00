"""The results that a build or a run answers with: the audit's rules have had their say."""

from collections.abc import Iterator
from dataclasses import dataclass

from rra.auditor.saved import audited
from rra.auditor.static_checks import outcome, screen
from rra.auditor.stored_build import StoredBuild
from rra.base.units import listed
from rra.records.audit import AuditFinding, TaskAudit
from rra.records.results import SHIPPED_RESULT, Finding, TaskResult
from rra.verdict.overrides import invalidated, resting_on
from rra.verdict.reported import About, reported_faults


@dataclass(frozen=True)
class Final:
    tasks: list[TaskResult]
    findings: list[Finding]  # one for each doubt, however many tasks it is about


def final_results(stored: StoredBuild) -> Final:
    """`dossier.results` has the verdicts of the numbers alone."""
    plan, stated = stored.plan, stored.results.tasks if stored.results else ()
    screened = screen(stored)
    audits = {each.id: each for each in audited(stored, outcome(stored, screened)).audit.tasks}
    tasks = []
    for result in stated:
        result = resting_on(plan, result, screened[result.id].rests_on)
        if audits[result.id].verdict == "invalid" and result.value is not None:
            proof = audits[result.id].findings[0]
            place = _in_code(stored, proof).place
            reason = f"{place}: {proof.message}" if place else proof.message
            result = invalidated(result, proof.code, reason)
        tasks.append(result)
    abouts = [
        *_open_leads(stored, tasks, audits),
        *reported_faults(plan, stored.manifest.printed, tasks),
    ]
    doubts: dict[str, set[str]] = {}
    for names, finding in abouts:
        for name in names:
            doubts.setdefault(name, set()).add(finding.code)
    return Final(
        [
            each.model_copy(update={"doubts": tuple(sorted(doubts.get(each.id, ())))})
            for each in tasks
        ],
        [finding for _, finding in abouts],
    )


def _open_leads(
    stored: StoredBuild, tasks: list[TaskResult], audits: dict[str, TaskAudit]
) -> Iterator[About]:
    """Without those that the task's own status already says."""
    by_id, doubted = {task.id: task for task in tasks}, dict[Finding, list[str]]()
    for audit in (each for each in audits.values() if each.verdict == "uncertain"):
        task = by_id.get(audit.id)
        for lead in audit.findings:
            is_said = lead.code == SHIPPED_RESULT or (task and task.reason_code == SHIPPED_RESULT)
            if lead.disposition == "open" and not is_said:
                doubted.setdefault(_in_code(stored, lead), []).append(audit.id)
    for finding, names in doubted.items():
        message = f"{listed(names, 3)}: {finding.message}"
        yield tuple(names), finding.model_copy(update={"message": message})


def _in_code(stored: StoredBuild, lead: AuditFinding) -> Finding:
    """As a build's finding, which has a place only in the code: the record is not published."""
    finding = Finding(code=lead.code, severity=lead.severity, message=lead.message)
    if lead.path and lead.path.startswith(top := stored.in_src("")):
        return finding.model_copy(update={"path": lead.path.removeprefix(top), "line": lead.line})
    return finding
