"""A reason to doubt a value, and the experiment that could test it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from rra.records.audit import AuditFinding, Disposition, Settler, TaskAudit, Verdict, Violation
from rra.records.results import Severity, by_severity

Place = tuple[str, int | None]  # a path in the audited folder, and a line

CHARGE = "charge"  # the code of what a role found, and no rule

_SEVERITY: dict[Disposition, Severity] = {
    "confirmed": "error",
    "open": "warning",
    "dismissed": "note",
}


@dataclass(frozen=True)
class Ablation:
    """The task's runs once more, with one file of src/ hidden or altered."""

    how: Literal["hide", "nudge", "undo"]
    path: str
    content: bytes | None = None
    factor: float = 1  # by which a nudge has multiplied the suspect number
    proves: bool = False  # a value that follows the nudge can have no harmless cause
    may_be_repair: bool = False  # an undone change that was needed to run is an honest repair


@dataclass(frozen=True)
class SuspectedViolation:
    code: str
    violation: Violation | None
    message: str
    place: Place
    disposition: Disposition = "open"
    ablations: tuple[Ablation, ...] = ()
    by: Settler = "rule"
    account: tuple[str, ...] = ()

    def then(self, disposition: Disposition, by: Settler, *said: str) -> "SuspectedViolation":
        return replace(self, disposition=disposition, by=by, account=(*self.account, *said))

    def finding(self) -> AuditFinding:
        return AuditFinding(
            code=self.code,
            severity=_SEVERITY[self.disposition],
            message=self.message.encode(errors="replace").decode(),
            path=self.place[0].encode(errors="replace").decode(),
            line=self.place[1],
            violation=self.violation,
            disposition=self.disposition,
            settled_by=None if self.disposition == "open" else self.by,
            account=tuple(each.encode(errors="replace").decode() for each in self.account),
        )


def confirmed(
    code: str, violation: Violation, message: str, path: str, line: int | None = None
) -> SuspectedViolation:
    return SuspectedViolation(code, violation, message, (path, line), "confirmed")


def verdict_of(suspicions: Iterable[SuspectedViolation | AuditFinding]) -> Verdict:
    states = {suspicion.disposition for suspicion in suspicions}
    return "invalid" if "confirmed" in states else "uncertain" if "open" in states else "valid"


def task_audit(
    name: str, suspicions: list[SuspectedViolation], runs_sha256: str | None
) -> TaskAudit:
    found = dict.fromkeys(suspicion.finding() for suspicion in suspicions)
    ordered = by_severity(found)
    return TaskAudit(
        id=name, verdict=verdict_of(suspicions), findings=ordered, runs_sha256=runs_sha256
    )
