"""A finished folder's verdicts, as its report would give them now. outcome.py runs this."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from rra.auditor.stored_build import StoredBuild
from rra.base.errors import RraError
from rra.base.files import sha256_bytes
from rra.base.layout import AUDIT
from rra.base.units import listed
from rra.base.untrusted import UntrustedFolder
from rra.publish.report.cautions import by_gravity
from rra.publish.report.marks import NOT_TRIED, Mark, mark_of
from rra.publish.report.study import context_of
from rra.publish.report.tasks import TaskView
from rra.publish.watch.feed import MANIFEST, RESULTS
from rra.publish.watch.logs import tail
from rra.records.display import headline, show_measured, show_value
from rra.records.next_steps import next_step
from rra.records.results import Finding, Results, TaskResult

_MOST_ROWS = 500
_MOST_LOGS = 20
_TONES = ("bad", "doubt", "none", "plain", "good")  # what failed comes first

Row = dict[str, object]


def verdicts(root: Path, written: str) -> dict[str, object]:
    """`written` is the hash of the results that the last call wrote."""
    folder = UntrustedFolder(root, ignore_errors=True)
    try:
        if results := _unaudited(folder, written):
            return _as_written(folder, results)
        return _as_reported(folder, StoredBuild(root))
    except RraError as error:
        return {"fault": " ".join(filter(None, [error.message, error.hint]))}


def _as_reported(folder: UntrustedFolder, stored: StoredBuild) -> dict[str, object]:
    report = context_of(stored, None)
    rows = [_audited_row(each) for each in report["tasks"] if each.mark != NOT_TRIED]
    untried = [each.task.id for each in report["tasks"] if each.mark == NOT_TRIED]
    findings = [*stored.faults, *report["findings"], *(f for f, _ in report["conflicts"])]
    # A run that completed, and from whose output no number was read.
    unread = {t.task.id: end for t, end in report["logs"].values() if not t.ended.reason}
    return _shown(folder, report["results"], report["headline"], rows, findings) | {
        "cautions": [{"text": c.text, "grave": c.is_grave} for c in report["cautions"]],
        "doubts": {code: doubt.meaning for code, doubt in report["doubts"].items()},
        "unread": [(name, tail(folder, end.path)) for name, end in unread.items()],
        "untried": listed(untried, 10) if untried else None,
    }


def _as_written(folder: UntrustedFolder, results: Results) -> dict[str, object]:
    is_unbuilt = any(each.code == "nothing-built" for each in results.findings)
    said = "Nothing was built." if is_unbuilt else headline(results)
    rows = [_row(task, mark_of(task.status, task.basis)) for task in results.tasks]
    cautions = [
        {"text": f"{each.message} {each.mend or ''}", "grave": each.severity == "error"}
        for each in by_gravity(results.findings)[:_MOST_ROWS]
        if each.severity != "note"
    ]
    return _shown(folder, results, said, rows, results.findings) | {"cautions": cautions}


def _unaudited(folder: UntrustedFolder, written: str) -> Results | None:
    """The results of a call that leaves no artifact to audit, such as a benchmark's trial."""
    content = folder.read(RESULTS) or b""
    try:
        results = Results.model_validate_json(content)
    except ValidationError:
        return None
    has_artifact = folder.is_file(MANIFEST) or folder.is_file(AUDIT)
    if has_artifact and all(each.code != "nothing-built" for each in results.findings):
        return None
    if sha256_bytes(content) != written:
        raise RraError(f"{RESULTS} has been changed.", hint="Give the same command again.")
    return results


def _row(task: TaskResult, mark: Mark) -> Row:
    recorded = None if task.recorded is None else show_value(task.recorded, task.printed)
    return task.model_dump(include={"id", "printed", "n", "reason", "doubts"}) | {
        "measured": None if task.value is None else show_measured(task),
        "recorded": recorded,
        "mark": asdict(mark),
        "next": next_step(task),
    }


def _audited_row(view: TaskView) -> Row:
    return _row(view.result, view.mark) | {
        "reason": view.reason,
        "next": view.next_step,
        "doubts": () if view.is_invalid else view.doubts,
        "paper": None if view.result.recorded is None else asdict(view.against_paper),
    }


def _gravity(row: Row) -> int:
    marks = (row["mark"], row.get("paper"))
    return min(_TONES.index(mark["tone"]) for mark in marks if isinstance(mark, dict))


def _shown(
    folder: UntrustedFolder,
    results: Results,
    said: str,
    rows: list[Row],
    findings: Sequence[Finding],
) -> dict[str, object]:
    if any(each.code == "reimplementation" for each in results.findings):
        said = f"A reimplementation. {said}"
    unfinished = [each for each in results.experiments if each.status != "completed"]
    return {
        "headline": said,
        "tasks": sorted(rows, key=_gravity)[:_MOST_ROWS],
        "experiments": [
            each.model_dump(include={"id", "status", "reason"})
            | {"next": None if results.tasks else next_step(each)}
            | {"log": each.log and number < _MOST_LOGS and tail(folder, each.log)}
            for number, each in enumerate(unfinished[:_MOST_ROWS])
        ],
        "findings": [
            each.model_dump(include={"code", "severity", "message", "mend"}) | {"place": each.place}
            for each in by_gravity(findings)[:_MOST_ROWS]
        ],
        "cut": max(len(rows), len(unfinished), len(findings)) > _MOST_ROWS,
    }


if __name__ == "__main__":
    json.dump(verdicts(Path(sys.argv[1]), sys.argv[2]), sys.stdout)
