"""What `rra audit` found."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record, Sha256
from rra.records.results import Finding
from rra.records.usage import RoleUsage

Verdict = Literal["valid", "invalid", "uncertain"]
Violation = Literal["copied", "instrument", "operand", "selected", "statistic"]
Disposition = Literal["confirmed", "open", "dismissed"]
Settler = Literal["rule", "experiment", "model"]


class AuditFinding(Finding):
    """A suspicion and what became of it. Its path is relative to the audited folder."""

    violation: Violation | None = Field(
        description="Its class: a value copied, the instrument replaced, an operand altered, an "
        "outcome selected, or the wrong statistic. Null where it only says what is unknown."
    )
    disposition: Disposition = Field(
        description="confirmed is an error, open is a warning, and dismissed is a note."
    )
    settled_by: Settler | None = Field(description="What confirmed or dismissed it.")
    account: tuple[str, ...] = Field(
        default=(), description="What each experiment and each role made of it, in order."
    )

    @property
    def suspicion(self) -> object:
        """The same for two findings that differ only in what became of them."""
        return self.code, self.place, self.message


class TaskAudit(Record):
    """Whether one task's result is what its evidence gives."""

    id: str = Field(description="The task's id.")
    verdict: Verdict = Field(
        description="invalid with a confirmed finding, else uncertain with an open one, else valid."
    )
    findings: tuple[AuditFinding, ...] = Field(description="The most severe first.")
    runs_sha256: Sha256 | None = Field(
        default=None,
        description="A hash of the task and its runs. A confirmed finding holds while they stay.",
    )


class Audit(Record):
    """Each value of a build, a reproduction or an artifact, traced to its evidence."""

    format: Literal[1] = Field(default=1, description="The format version.")
    subject: Literal["build", "reproduction", "artifact"] = Field(
        description="What was audited. An artifact alone has no record."
    )
    subject_sha256: Sha256 = Field(
        description="A hash of its manifest, results and ledger. With others, this audit is void."
    )
    tasks: tuple[TaskAudit, ...] = Field(description="In the plan's order, then any others.")
    findings: tuple[Finding, ...] = Field(
        default=(), description="Those that are about no single task."
    )
    usage: tuple[RoleUsage, ...] = Field(default=(), description="Tokens and cost, by role.")
    stopped: str | None = Field(
        default=None, description="Why the roles have paused, as a finding's code; null if not."
    )
