"""`next`, `tool` and `submit` for an agent that drives `rra audit`."""

from dataclasses import dataclass
from pathlib import Path

from rra.agents.backend import Assignment
from rra.agents.handout import handout
from rra.agents.outside import ExternalAgent
from rra.agents.tools import Reply
from rra.api.audit import resume_audit
from rra.auditor.own_folder import open_role
from rra.base.errors import RraError
from rra.base.progress import Progress
from rra.cli.audit_text import audit_lines
from rra.records.audit import Audit


@dataclass(frozen=True)
class AuditStep:
    audit: Audit
    assignment: Assignment | None  # of the role that is open now
    text: str  # its brief, or the audit's result


def audit_step(root: Path, agent: ExternalAgent, *, over_mcp: bool = False) -> AuditStep | None:
    """None if no audit is waiting in `root`."""
    if not (audit := resume_audit(root, agent, Progress())):
        return None
    if audit.stopped and agent.assignment:
        return AuditStep(
            audit, agent.assignment, handout(agent.assignment, root, over_mcp=over_mcp)
        )
    return AuditStep(audit, None, "\n".join(["The audit has ended.", *audit_lines(audit)]))


def call_audit(root: Path, name: str, arguments: object, *, over_mcp: bool = False) -> Reply | None:
    """A call that ends a turn is answered with what comes next."""
    role = open_role(root)
    agent = ExternalAgent((name, arguments), role.turn if role else None)
    if not (step := audit_step(root, agent, over_mcp=over_mcp)):
        return None
    if not agent.reply:
        said = "The role that was open has been superseded, so nothing was done."
        raise RraError(said, hint=f"Run rra next {root}.")
    if step.assignment and step.assignment.folder.name == agent.turn:
        return agent.reply
    return Reply(f"{agent.reply.text}\n\n{step.text}", agent.reply.failed)
