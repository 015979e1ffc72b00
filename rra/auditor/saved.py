"""What the rules find now, merged with what an earlier `rra audit` saved."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from rra.auditor.derived import with_operands
from rra.auditor.static_checks import check_tasks, outcome
from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import CHARGE, verdict_of
from rra.base.layout import AUDIT
from rra.base.saved import check_format
from rra.records.audit import Audit, AuditFinding, TaskAudit
from rra.records.results import by_severity


@dataclass(frozen=True)
class Audited:
    audit: Audit
    saved: Audit | None  # if it is about these very results
    is_outdated: bool  # there is one, about others
    adds: bool = False  # the saved one knows more than the rules


def saved_audit(stored: StoredBuild) -> Audit | None:
    check_format(content := stored.read(AUDIT), str(stored.root / AUDIT))
    with suppress(ValueError, RecursionError):
        return Audit.model_validate_json(content or b"")
    return None


def with_charges(stored: StoredBuild, now: Audit) -> Audit:
    """An audit without roles keeps what they have held against the same runs, and no acquittal."""

    def is_held(finding: AuditFinding) -> bool:
        if finding.disposition == "open":
            return finding.code == CHARGE
        return finding.disposition == "confirmed" and finding.settled_by == "model"

    return _carried(stored, now, saved_audit(stored), is_held)


def _carried(
    stored: StoredBuild, now: Audit, saved: Audit | None, holds: Callable[[AuditFinding], bool]
) -> Audit:
    before = {
        task.runs_sha256: tuple(filter(holds, task.findings))
        for task in (saved.tasks if saved else ())
        if task.runs_sha256
    }
    tasks = [_merged(task, before.get(task.runs_sha256 or "", ())) for task in now.tasks]
    return now.model_copy(update={"tasks": with_operands(stored.plan, tasks)})


def _is_decided(finding: AuditFinding) -> bool:
    return finding.disposition == "confirmed" or bool(finding.account)


def audited(stored: StoredBuild, now: Audit | None = None) -> Audited:
    """It runs nothing. Evidence that was altered after a saved audit is still found.

    `now` is what the rules alone say of this folder, if the caller has just asked them.
    """
    now, saved = now or outcome(stored, check_tasks(stored)), saved_audit(stored)
    if not saved or stored.subject == "artifact":
        return Audited(now, None, is_outdated=bool(saved))
    if saved.subject_sha256 != now.subject_sha256:
        return Audited(_carried(stored, now, saved, _is_decided), None, is_outdated=True)
    before = {task.id: task.findings for task in saved.tasks}
    tasks = with_operands(stored.plan, [_merged(t, before.get(t.id, ())) for t in now.tasks])
    findings = tuple(dict.fromkeys((*now.findings, *saved.findings)))
    merged = now.model_copy(update={"tasks": tasks, "findings": findings})
    return Audited(merged, saved, is_outdated=False, adds=merged != now or bool(saved.usage))


def _merged(now: TaskAudit, before: tuple[AuditFinding, ...]) -> TaskAudit:
    found = {each.suspicion: each for each in (*now.findings, *before)}
    found |= {each.suspicion: each for each in now.findings if each.disposition == "confirmed"}
    findings = by_severity(found.values())
    return now.model_copy(update={"verdict": verdict_of(findings), "findings": findings})
