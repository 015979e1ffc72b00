"""CORE-Bench reports as scores: a capsule is a paper, and each of its questions a task."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from rra.base.errors import RraError
from rra.base.inputs import parse_json, read_input, shaped
from rra.extract.numbers import LARGEST_VALUE
from rra.records.scores import Scores, TaskScore, UnscoredResult
from rra.verdict.scoring.corebench import COVERAGE, Answer, Capsule, grade
from rra.verdict.scoring.rule import mean_of, tally

REPORT = "report.json"


def score_capsules(results: Path, capsules: Sequence[Capsule], chosen: Sequence[str]) -> Scores:
    """`results` is one capsule's report, or a folder of `ID/report.json`."""
    known = {capsule.id: capsule for capsule in capsules}
    for name in chosen:
        if name not in known:
            near = get_close_matches(name, known, 1, cutoff=0)[0]
            raise RraError(f"The references have no capsule {name!r}.", hint=f"Try {near!r}.")
    wanted = [known[name] for name in dict.fromkeys(chosen)] or capsules
    if results.is_dir() and len(wanted) == 1 and (results / REPORT).is_file():
        results /= REPORT
    unscored = []
    if results.is_dir():
        found = sorted(path.parent.name for path in results.glob(f"*/{REPORT}"))
        if not found:
            raise RraError(
                f"{results} holds no ID/{REPORT}.", hint="For one report, add --capsule ID."
            )
        unscored = [_left_over(name, REPORT) for name in found if name not in known]
    elif len(wanted) > 1:
        raise RraError(
            f"{results} is not a folder of ID/{REPORT}, and {len(wanted)} capsules are asked for.",
            hint="For one report, name its capsule with --capsule ID.",
        )

    tasks = []
    for capsule in wanted:
        report, fault = _report(results, capsule)
        tasks += [_task(capsule, answer, fault) for answer in grade(capsule, report).answers]
        unscored += [_left_over(capsule.id, k) for k in report if k not in capsule.references[0]]
    return tally(tasks, unscored, q=COVERAGE, floor=0)


def _left_over(capsule: str, question: str) -> UnscoredResult:
    return UnscoredResult(id=question, paper=capsule, value=None)


def _report(results: Path, capsule: Capsule) -> tuple[dict[str, object], str | None]:
    """In a folder, a report that is absent or broken fails its own capsule and no other."""
    path = results / capsule.id / REPORT if results.is_dir() else results
    try:
        return shaped(parse_json(read_input(path), path), dict[str, object], path, "a report"), None
    except RraError as error:
        if path == results:
            raise
        return {}, error.message if path.exists() else f"The capsule has no {REPORT}."


def _task(capsule: Capsule, answer: Answer, fault: str | None) -> TaskScore:
    given, values = answer.given, answer.values
    is_number = isinstance(given, int | float) and abs(given) <= LARGEST_VALUE
    verdict: dict[str, object]
    if answer.right:
        is_exact = not values or given == mean_of(values)
        verdict = {"status": "reproduced", "basis": "exact" if is_exact else "interval"}
    elif given is None:
        reason = fault or answer.reason
        verdict = {"status": "blocked", "reason_code": "missing-result", "reason": reason}
    else:
        verdict = {"status": "mismatch", "reason_code": "wrong-answer", "reason": answer.reason}
    return TaskScore.model_validate(
        {
            "id": answer.question,
            "paper": capsule.id,
            "value": given if is_number else None,
            "values": values,
            "mean": mean_of(values) if values else None,
            "interval": answer.interval,
            "n": len(capsule.references),
            **verdict,
        }
    )
