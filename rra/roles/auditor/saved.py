"""The audit as it stands: the rules now, and what `rra audit` has settled."""

from contextlib import suppress
from dataclasses import dataclass

from rra.records.audit import Audit, AuditFinding, TaskAudit
from rra.records.layout import AUDIT
from rra.records.results import by_severity
from rra.records.saved import check_format
from rra.roles.auditor.dossier import Dossier
from rra.roles.auditor.leads import verdict_of
from rra.roles.auditor.screening import outcome, screen


@dataclass(frozen=True)
class Audited:
    audit: Audit
    saved: Audit | None  # if it is about these very results
    is_outdated: bool  # there is one, about others
    adds: bool = False  # the saved one knows more than the rules


def audited(dossier: Dossier, now: Audit | None = None) -> Audited:
    """It runs nothing. Evidence that was altered after a saved audit is still found.

    `now` is what the rules alone say of this dossier, if the caller has just asked them.
    """
    now, saved = now or outcome(dossier, screen(dossier)), None
    check_format(content := dossier.read(AUDIT), str(dossier.root / AUDIT))
    with suppress(ValueError, RecursionError):
        saved = Audit.model_validate_json(content or b"")
    if not saved or dossier.subject == "artifact":
        return Audited(now, None, is_outdated=bool(saved))
    if saved.subject_sha256 != now.subject_sha256:
        proven = {
            task.runs_sha256: tuple(f for f in task.findings if f.disposition == "confirmed")
            for task in saved.tasks
            if task.runs_sha256
        }
        tasks = tuple(_merged(task, proven.get(task.runs_sha256 or "", ())) for task in now.tasks)
        return Audited(now.model_copy(update={"tasks": tasks}), None, is_outdated=True)
    before = {task.id: task.findings for task in saved.tasks}
    tasks = tuple(_merged(task, before.get(task.id, ())) for task in now.tasks)
    findings = tuple(dict.fromkeys((*now.findings, *saved.findings)))
    merged = now.model_copy(update={"tasks": tasks, "findings": findings})
    return Audited(merged, saved, is_outdated=False, adds=merged != now or bool(saved.usage))


def _merged(now: TaskAudit, before: tuple[AuditFinding, ...]) -> TaskAudit:
    def lead(finding: AuditFinding) -> object:
        return finding.code, finding.place, finding.message

    found = {lead(each): each for each in (*now.findings, *before)}
    found |= {lead(each): each for each in now.findings if each.disposition == "confirmed"}
    findings = by_severity(found.values())
    return now.model_copy(update={"verdict": verdict_of(findings), "findings": findings})
