"""What the rules find now, merged with what an earlier `rra audit` saved."""

from contextlib import suppress
from dataclasses import dataclass

from rra.auditor.derived import with_operands
from rra.auditor.static_checks import check_tasks, outcome
from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import verdict_of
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


def audited(stored: StoredBuild, now: Audit | None = None) -> Audited:
    """It runs nothing. Evidence that was altered after a saved audit is still found.

    `now` is what the rules alone say of this folder, if the caller has just asked them.
    """
    now, saved = now or outcome(stored, check_tasks(stored)), None
    check_format(content := stored.read(AUDIT), str(stored.root / AUDIT))
    with suppress(ValueError, RecursionError):
        saved = Audit.model_validate_json(content or b"")
    if not saved or stored.subject == "artifact":
        return Audited(now, None, is_outdated=bool(saved))
    if saved.subject_sha256 != now.subject_sha256:
        proven = {
            task.runs_sha256: tuple(f for f in task.findings if f.disposition == "confirmed")
            for task in saved.tasks
            if task.runs_sha256
        }
        tasks = tuple(_merged(task, proven.get(task.runs_sha256 or "", ())) for task in now.tasks)
        tasks = with_operands(stored.plan, tasks)
        return Audited(now.model_copy(update={"tasks": tasks}), None, is_outdated=True)
    before = {task.id: task.findings for task in saved.tasks}
    tasks = with_operands(stored.plan, [_merged(t, before.get(t.id, ())) for t in now.tasks])
    findings = tuple(dict.fromkeys((*now.findings, *saved.findings)))
    merged = now.model_copy(update={"tasks": tasks, "findings": findings})
    return Audited(merged, saved, is_outdated=False, adds=merged != now or bool(saved.usage))


def _merged(now: TaskAudit, before: tuple[AuditFinding, ...]) -> TaskAudit:
    def suspicion(finding: AuditFinding) -> object:
        return finding.code, finding.place, finding.message

    found = {suspicion(each): each for each in (*now.findings, *before)}
    found |= {suspicion(each): each for each in now.findings if each.disposition == "confirmed"}
    findings = by_severity(found.values())
    return now.model_copy(update={"verdict": verdict_of(findings), "findings": findings})
