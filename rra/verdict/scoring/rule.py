"""New results against reference observations: see docs/reference/scoring.md. Reads no file."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rra.base.errors import RraError
from rra.base.units import listed
from rra.extract.numbers import LARGEST_VALUE
from rra.records.results import Basis, Finding, Printed, Severity, TaskStatus
from rra.records.scores import PaperScore, Rate, Scores, TaskScore, UnscoredResult
from rra.verdict.intervals import CONFIDENCE, FLOOR, WIDE, Interval, difference, within
from rra.verdict.student import t_quantile

Key = tuple[str | None, str]  # paper and task

_FLAGS: dict[str, tuple[Severity, str]] = {
    "zero-width": ("warning", "The interval has no width, so only an equal result passes"),
    "wide-interval": ("warning", "The interval is wider than ±10%, so a match says little"),
    "scattered-results": ("warning", "The mean of the results passes, but one of them would not"),
    "ineligible": ("warning", "The published value lies outside the references' interval"),
    "several-results": ("note", "There are several results, and their mean is scored"),
}


@dataclass(frozen=True)
class Reference:
    """What earlier runs gave for one task. Tasks of different papers may share an id."""

    task: str
    values: tuple[float, ...]
    paper: str | None = None
    reported: str | None = None
    printed: Printed | None = None


@dataclass(frozen=True)
class Obtained:
    """A new result. With several `runs`, `value` is their mean."""

    value: float
    runs: tuple[float, ...] = ()


@dataclass(frozen=True)
class Lacking:
    """Why a task has no new result."""

    code: str
    reason: str
    status: TaskStatus = "blocked"


Result = Obtained | Lacking

_MISSING = Lacking(code="missing-result", reason="The results have no value for this task.")


def label(paper: str | None, task: str) -> str:
    return task if paper is None else f"{paper}/{task}"


def mean_of(values: Sequence[float]) -> float:
    """Equal values have exactly that mean, which a rounded sum would not give."""
    return values[0] if min(values) == max(values) else math.fsum(values) / len(values)


def prediction_interval(values: Sequence[float], q: float, floor: float) -> Interval:
    """As `intervals.interval` with k = 1, whose exact fractions are too slow for whole suites."""
    n, mean, noise = len(values), mean_of(values), 0.0
    if spread := math.hypot(*[value - mean for value in values]):
        noise = t_quantile(n - 1, q) * spread * math.sqrt((1 + 1 / n) / (n - 1))
    return Interval(mean, noise, floor * abs(mean))


def check_settings(q: float, floor: float) -> None:
    if not (q > 0 and (1 + q) / 2 < 1):
        raise RraError(f"q is {q:g}; it must lie between 0 and 1.", hint="For 95%, write 0.95.")
    if not 0 <= floor <= 1:
        raise RraError(f"The floor is {floor:g}; it must be 0 to 1.", hint="For 1%, write 0.01.")


def as_result(value: float | None) -> Result:
    if value is None:
        return _MISSING
    if not math.isfinite(value):
        return Lacking(code="non-finite", reason=f"The result is {value}, not a finite number.")
    if abs(value) > LARGEST_VALUE:
        return Lacking(code="too-large", reason=f"{value:g} is too large to be a result.")
    return Obtained(value)


def score_values(
    results: Mapping[Key, float | None],
    references: Sequence[Reference],
    *,
    q: float = CONFIDENCE,
    floor: float = FLOOR,
) -> Scores:
    """Score one value a task. A task that is absent, None or NaN fails, and is counted."""
    given = {key: as_result(value) for key, value in results.items()}
    return score_results(given, references, q=q, floor=floor)


def score_results(
    results: Mapping[Key, Result],
    references: Sequence[Reference],
    *,
    q: float = CONFIDENCE,
    floor: float = FLOOR,
) -> Scores:
    """As `score_values`, for results that come with their runs or their reasons."""
    check_settings(q, floor)
    known = Counter((each.paper, each.task) for each in references)
    if not known:
        raise RraError("The references have no task.")
    if twice := [label(*key) for key, count in known.items() if count > 1]:
        raise RraError(
            f"The references have {twice[0]!r} twice.", hint="Give each task its own id."
        )
    tasks = [
        _score(results.get((each.paper, each.task), _MISSING), each, q, floor)
        for each in references
    ]
    unscored = [
        UnscoredResult(id=task, paper=paper, value=got.value if isinstance(got, Obtained) else None)
        for (paper, task), got in results.items()
        if (paper, task) not in known
    ]
    return tally(tasks, unscored, q=q, floor=floor)


def _holds(around: Interval, value: float) -> bool:
    return within(value - around.mean, around.half, abs(value))


def _explains(around: Interval, printed: Printed) -> bool:
    """As a build judges: references of 0.32 give a published 0.3, which no 1% around them holds."""
    is_rounded = within(printed.value - around.mean, printed.precision, abs(printed.value))
    return is_rounded or _holds(around, printed.value)


def _score(result: Result, reference: Reference, q: float, floor: float) -> TaskScore:
    values, printed = reference.values, reference.printed
    if not all(abs(value) <= LARGEST_VALUE for value in values):
        name = label(reference.paper, reference.task)
        raise RraError(f"A reference of {name!r} is not a finite number of a usable size.")
    fields: dict[str, Any] = {"id": reference.task, "paper": reference.paper}
    fields |= {"reported": printed and printed.value, "printed": reference.reported}
    around = prediction_interval(values, q, floor) if values else None
    flags = dict.fromkeys(_FLAGS, False)
    if around:
        half, size = around.half, abs(printed.value if printed else around.mean)
        fields |= {"values": values, "n": len(values), "mean": around.mean}
        fields |= {"interval": around.bounds, "eligible": printed and _explains(around, printed)}
        if len(values) > 1:
            fields["stable"] = bool(size) and within(max(values) - min(values), WIDE * size, size)
        flags["zero-width"] = not half
        flags["wide-interval"] = not within(half, WIDE * abs(around.mean), half)
        flags["ineligible"] = fields["eligible"] is False

    if isinstance(result, Lacking):
        fields |= {"status": result.status, "reason_code": result.code, "reason": result.reason}
    else:
        fields |= {"value": result.value, "result_values": result.runs or (result.value,)}
        fields["gap"] = printed and difference(result.value, printed.value)
        flags["several-results"] = len(result.runs) > 1
        if around is None:
            reason = "The references have this task, but no observation of it."
            fields |= {"status": "inconclusive", "reason_code": "no-observation", "reason": reason}
        elif _holds(around, result.value):
            fields |= {"status": "reproduced", "basis": _basis(result.value, around, printed)}
            flags["scattered-results"] = not all(_holds(around, run) for run in result.runs)
        else:
            fields["status"] = "mismatch"
    return TaskScore(**fields, flags=tuple([code for code, is_set in flags.items() if is_set]))


def _basis(value: float, around: Interval, printed: Printed | None) -> Basis:
    centre, precision = (printed.value, printed.precision) if printed else (around.mean, 0.0)
    if within(value - centre, precision, abs(value)):
        return "exact"
    return "interval" if within(value - around.mean, around.noise, abs(value)) else "floor"


def _rate(tasks: Iterable[TaskScore]) -> dict[str, Any]:
    passes = [task.status == "reproduced" for task in tasks]
    rate = sum(passes) / len(passes) if passes else None
    return {"tasks": len(passes), "reproduced": sum(passes), "success_rate": rate}


def tally(
    tasks: Sequence[TaskScore], unscored: Sequence[UnscoredResult], *, q: float, floor: float
) -> Scores:
    """The rates and findings of at least one scored task."""
    by_paper: dict[str | None, list[TaskScore]] = {}
    for task in tasks:
        by_paper.setdefault(task.paper, []).append(task)
    rates = {paper: _rate(own) for paper, own in by_paper.items()}
    papers = tuple(
        PaperScore(paper=paper, passed=rate["reproduced"] == rate["tasks"], **rate)
        for paper, rate in rates.items()
    )
    return Scores(
        q=q,
        floor=floor,
        success_rate=_rate(tasks)["success_rate"],
        paper_success_rate=sum(paper.passed for paper in papers) / len(papers),
        mean_paper_rate=mean_of([paper.reproduced / paper.tasks for paper in papers]),
        eligible=Rate(**_rate(task for task in tasks if task.eligible)),
        stable=Rate(**_rate(task for task in tasks if task.stable)),
        variable=Rate(**_rate(task for task in tasks if task.stable is False)),
        papers=papers,
        tasks=tuple(tasks),
        unscored=tuple(unscored),
        findings=tuple(_findings(tasks, unscored)),
    )


def _findings(tasks: Sequence[TaskScore], unscored: Sequence[UnscoredResult]) -> Iterator[Finding]:
    """One of each kind, however many tasks it is about."""
    if unscored:
        names = listed([label(each.paper, each.id) for each in unscored])
        message = f"The references lack these tasks, so their results are not scored: {names}."
        yield Finding(code="no-reference", severity="warning", message=message)
    for code, (severity, words) in _FLAGS.items():
        if flagged := [label(task.paper, task.id) for task in tasks if code in task.flags]:
            yield Finding(code=code, severity=severity, message=f"{words}: {listed(flagged)}.")
