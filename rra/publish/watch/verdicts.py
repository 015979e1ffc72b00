"""A call's verdicts, in the terminal's words."""

from pydantic import ValidationError

from rra.base.files import sha256_bytes
from rra.base.untrusted import UntrustedFolder
from rra.publish.watch.feed import RESULTS, Feed
from rra.records.audit import Audit
from rra.records.display import rerun_headline, show_measured, show_value
from rra.records.results import Results, TaskResult

_MOST_ROWS = 500
_INVALID = {
    "status": "invalid",
    "basis": None,
    "paper_status": None,
    "reason": "When it was last audited, it was found invalid. rra audit says why.",
}


def verdicts(feed: Feed, sha256: str) -> dict[str, object] | None:
    """None unless results.json is still the file that the call wrote."""
    content = feed.folder.read(RESULTS) or b""
    if sha256_bytes(content) != sha256:
        return None
    try:
        results = Results.model_validate_json(content)
    except ValidationError:
        return None
    # An audit can only take a verdict away here, so one that is out of date errs safely.
    invalid = {*feed.invalid_in(sha256), *_invalid_by_audit(feed.folder)}
    invalid -= {task.id for task in results.tasks if task.status == "invalid"}
    tasks = (t.model_copy(update=_INVALID) if t.id in invalid else t for t in results.tasks)
    claims = (
        claim
        if invalid.isdisjoint(claim.operands)
        else claim.model_copy(update={"status": "blocked"})
        for claim in results.claims
    )
    results = results.model_copy(update={"tasks": tuple(tasks), "claims": tuple(claims)})
    codes = {finding.code for finding in results.findings}
    headline = rerun_headline(results)
    if "reimplementation" in codes:
        headline = f"A reimplementation. {headline}"
    parts = {
        "tasks": [_row(task) for task in results.tasks[:_MOST_ROWS]],
        "experiments": [
            each.model_dump(include={"id", "status", "reason"})
            for each in results.experiments
            if each.status != "completed"
        ][:_MOST_ROWS],
        "findings": [
            each.model_dump(include={"code", "severity", "message", "mend"}) | {"place": each.place}
            for each in results.findings[:_MOST_ROWS]
        ],
    }
    return parts | {
        "headline": "Nothing was built." if "nothing-built" in codes else headline,
        "cut": max(map(len, (results.tasks, results.experiments, results.findings))) > _MOST_ROWS,
    }


def _invalid_by_audit(folder: UntrustedFolder) -> list[str]:
    try:
        audit = Audit.model_validate_json(folder.read("audit/audit.json") or b"")
    except ValidationError:
        return []
    return [task.id for task in audit.tasks if task.verdict == "invalid"]


def _row(task: TaskResult) -> dict[str, object]:
    keys = {"id", "printed", "n", "status", "basis", "paper_status", "reason", "doubts"}
    recorded = None if task.recorded is None else show_value(task.recorded, task.printed)
    return task.model_dump(include=keys) | {"measured": show_measured(task), "recorded": recorded}
