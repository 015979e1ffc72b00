"""`score`: new results against references, with nothing run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rra.artifact.documents import MANIFEST
from rra.auditor.saved import audited
from rra.auditor.stored_build import RESULTS, StoredBuild
from rra.base.errors import RraError
from rra.base.layout import AUDIT
from rra.base.record import StrPath
from rra.base.units import listed
from rra.records.results import Finding
from rra.records.scores import Scores
from rra.verdict.intervals import CONFIDENCE, FLOOR
from rra.verdict.scoring.capsules import score_capsules
from rra.verdict.scoring.corebench import COVERAGE, parse_capsules
from rra.verdict.scoring.inputs import Loaded, load, references_of, results_of, tasks_only
from rra.verdict.scoring.rule import Key, Lacking, Reference, Result, check_settings, score_results


def score(
    results: StrPath,
    references: StrPath,
    *,
    q: float = CONFIDENCE,
    floor: float | None = None,
    capsules: Sequence[str] = (),
) -> Scores:
    """Score every task of the references. Raises RraError for bad input.

    `floor` is 0.01 unless given. A CORE-Bench task file is scored by its own rule, which has no
    floor, and `capsules` chooses among its capsules.
    """
    least = FLOOR if floor is None else floor
    check_settings(q, least)
    loaded = load(Path(references))
    if isinstance(loaded.content, list):
        known = parse_capsules(loaded.content, loaded.path)
        if q != COVERAGE or floor:
            raise RraError(
                "CORE-Bench's rule is a 95% interval with no floor.",
                hint="Leave out --q and --floor.",
            )
        chosen = [capsules] if isinstance(capsules, str) else capsules
        return score_capsules(Path(results), known, chosen)
    if capsules:
        raise RraError(f"{references} is not a CORE-Bench task file.", hint="Leave out --capsule.")
    (reference_file, loaded), totals = tasks_only([loaded, load(Path(results))])
    wanted = references_of(reference_file)
    given = results_of(loaded)
    for name, reason in _invalid_by_audit(loaded).items():
        given[None, name] = Lacking(code="invalid-result", reason=reason, status="invalid")
    scores = score_results(_matched(given, wanted), wanted, q=q, floor=least)
    if not totals:
        return scores
    message = f"These rows sum up other rows, and are not scored: {listed(totals)}."
    note = Finding(code="total-row", severity="note", message=message)
    return scores.model_copy(update={"findings": (*scores.findings, note)})


def _invalid_by_audit(loaded: Loaded) -> dict[str, str]:
    """What a folder's results do not say, if they are older than rule 2 or than its last audit."""
    root = loaded.path.resolve().parent.parent
    if not loaded.path.match(RESULTS) or not (root / "artifact" / MANIFEST).is_file():
        return {}
    if loaded.content.get("verdict_rule", 1) != 1 and not (root / AUDIT).is_file():
        return {}
    return {
        task.id: f"The audit finds it invalid. {task.findings[0].message}"
        for task in audited(StoredBuild(root)).audit.tasks
        if task.verdict == "invalid"
    }


def read_references(path: Path) -> list[Reference]:
    """From a CSV file, a results.json, or the folder of a build, a run or an artifact."""
    return references_of(tasks_only([load(path)])[0][0])


def _matched(results: Mapping[Key, Result], references: Sequence[Reference]) -> dict[Key, Result]:
    """Where only one side names a task's paper, its id alone must settle the match."""
    papers: dict[str, list[str | None]] = {}
    for reference in references:
        papers.setdefault(reference.task, []).append(reference.paper)
    matched: dict[Key, Result] = {}
    for (paper, task), result in results.items():
        owners = papers.get(task, [paper])
        key = (paper, task)
        if paper not in owners and (paper is None or owners == [None]):
            key = (owners[0], task)
        if key in matched or (key[0] != paper and len(owners) > 1):
            raise RraError(
                f"Several papers have a task {task!r}, and only one of the files says which.",
                hint="Give both files a paper column.",
            )
        matched[key] = result
    return matched
