"""An audit in which a model or an agent plays the roles, for `rra audit` and for a build."""

from rra.agents.backend import AgentBackend, Stopped
from rra.agents.outside import WAITING, ExternalAgent
from rra.auditor.model_review import ModelReview
from rra.auditor.own_folder import OpenRole, note_open_role, own_layout
from rra.auditor.static_checks import CheckedTask, outcome, with_overruled
from rra.auditor.stored_build import StoredBuild
from rra.base.progress import Progress
from rra.records.audit import Audit
from rra.records.usage import usage_in


def audit_with_roles(
    stored: StoredBuild,
    checked: dict[str, CheckedTask],
    backend: AgentBackend,
    progress: Progress,
    *,
    in_build: bool = False,
) -> tuple[Audit, Stopped | None]:
    """`checked` is from `own_checks`. The caller has claimed the audit's folder."""
    transcripts, stop = own_layout(stored.root).transcripts, None
    review, role = ModelReview(stored, backend, transcripts, progress), None
    try:
        review.review_all(checked)
    except Stopped as stopped:
        stop = stopped
        review.findings.insert(0, stop.finding)
    if stop and stop.code == WAITING and isinstance(backend, ExternalAgent) and backend.assignment:
        subject = None if in_build else stored.sha256
        role = OpenRole(turn=backend.assignment.folder.name, subject_sha256=subject)
    note_open_role(stored.root, role)
    result = outcome(stored, with_overruled(stored, checked), review.findings)
    said = {"usage": usage_in(transcripts), "stopped": stop and stop.code}
    return result.model_copy(update=said), stop
