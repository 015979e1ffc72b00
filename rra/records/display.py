"""Results in words, the same on screen and in the guide."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rra.base.moments import stdev
from rra.base.units import counted, listed
from rra.records.conclusions import ClaimResult, FigureResult
from rra.records.observations import observations_of
from rra.records.printed import parse_printed
from rra.records.results import SHIPPED_RESULT, Basis, Results, TaskResult

BASES: dict[Basis, str] = {
    "exact": "equal at the precision that the paper prints",
    "interval": "not equal, but within the variation from run to run",
    "floor": "not equal, but within the task's tolerance, or too close to tell apart at the "
    "precision and spread that the paper prints",
}

_FEW = 10  # observations, below which a standard error is not far from the deviation
_DIGITS = 15  # that a value keeps. Further ones would be noise, which no run printed.


def _like_paper(value: float, printed: str | None) -> str | None:
    """One digit more than the paper prints, so that a reader sees how close it is."""
    digits = re.match(r"\s*[-−+]?\d*(?:\.(\d+))?(?![\d.,eE]|\s*[·×x*\\])", printed or "e")
    decimals = len(digits[1] or "") + 1 if digits else 0
    if decimals and (not value or 10.0**-decimals <= abs(value) < 1e12):
        shown = f"{value:.{decimals}f}"
        return (
            shown if len(shown.replace(".", "").lstrip("-0")) <= _DIGITS else f"{value:.{_DIGITS}g}"
        )
    return None


def _significant(number: str) -> int:
    return len(re.sub(r"\D", "", re.split(r"(?<=[\d.])[eE]", number)[0]).lstrip("0"))


def show_value(value: float, printed: str | None, token: str = "") -> str:
    """No zero is added to the code's `token`: its 48 may have been rounded from 47.6."""
    if shown := _like_paper(value, printed):
        while re.fullmatch(r"-?\d+\.\d*0", shown) and 0 < _significant(token) < _significant(shown):
            shown = shown[:-1].removesuffix(".")
        return shown
    return f"{value:.6g}" if abs(value) < 1e6 or not value.is_integer() else f"{value:.15g}"


def show_statistic(task: TaskResult) -> str:
    if task.value is None:
        return "none"
    is_as_read = task.evidence and not task.operands and set(task.values) == {task.value}
    return show_value(task.value, task.printed, task.evidence[0].token if is_as_read else "")


def show_measured(task: TaskResult) -> str:
    shown = show_statistic(task)
    if task.value is None:
        return shown
    observations = observations_of(task)
    if min(task.n, len(observations)) > 1 and (deviation := stdev(observations)):
        return f"{shown} ± {_like_paper(deviation, task.printed) or f'{deviation:.3g}'}"
    if task.statistic not in ("single", "mean"):
        return f"{shown} ({task.statistic} of {len(task.values)})"
    return shown


def show_status(task: TaskResult) -> str:
    return "withheld" if task.reason_code == "withheld" else task.status


def show_label(text: str) -> str:
    """A paper's `n_{pairs}` as people type it: `n_pairs`."""
    return re.sub(r"([_^])\{([^\W_]+)\}(?!\w)", r"\1\2", text)


def show_standard_error(task: TaskResult) -> str:
    """Our ± is a deviation. Beside a paper's that is far smaller, it would look like a miss."""
    observations = observations_of(task)
    if len(observations) < _FEW or "±" not in (task.printed or ""):
        return ""
    try:
        theirs = parse_printed(task.printed or "").spread
    except ValueError:
        return ""
    if not theirs or (deviation := stdev(observations)) < 3 * theirs:
        return ""
    error = deviation / math.sqrt(len(observations))
    return f"our standard error: {_like_paper(error, task.printed) or f'{error:.3g}'}"


def show_interval(task: TaskResult) -> str:
    """With as many digits as keep its ends apart, and off a value that lies outside it."""
    if not task.interval:
        return ""
    marks = list(task.interval)
    if task.reported is not None and not marks[0] <= task.reported <= marks[1]:
        marks.append(task.reported)
    shown = [show_value(mark, task.printed) for mark in marks]
    for digits in range(3, 18):
        if len({*map(float, shown)}) == len({*marks}):
            break
        shown = [f"{mark:.{max(digits, len(f'{abs(mark):.0f}'))}g}" for mark in marks]
    return f"[{shown[0]}, {shown[1]}]"


def show_values(task: TaskResult, most: int = 12) -> str:
    shown = ", ".join(f"{value:.6g}" for value in task.values[:most])
    return shown + (f" and {len(task.values) - most} more" if len(task.values) > most else "")


def headline(results: Results) -> str:
    """A match always says how it matched."""
    others = _tallies(results)
    is_told = results.tasks or not others
    return " ".join([_of_tasks(results), *others] if is_told else others)


def _tallies(results: Results) -> list[str]:
    kinds = ((results.claims, "claim"), (results.figures, "figure"))
    return [_tally(stated, noun) for stated, noun in kinds if stated]


def _tally(stated: Sequence[ClaimResult | FigureResult], noun: str) -> str:
    plurals = {"holds": "hold", "fails": "fail"}
    counts = Counter[str](each.status for each in stated).items()
    parts = (f"{n} {plurals.get(status, status) if n > 1 else status}" for status, n in counts)
    return f"{counted(len(stated), noun)}: {', '.join(parts)}."


def show_conclusion(result: ClaimResult | FigureResult) -> str:
    """What is said beside its status. A reason may end in advice."""
    if isinstance(result, FigureResult):
        said = [result.reason or "It was not compared with the paper's."]
    else:
        said = [f"In doubt: {', '.join(result.doubts)}."] if result.doubts else []
        said.append(result.reason or f"Measured: {result.measured}.")
    if result.rests_on:
        said.insert(0, f"From the authors' saved {listed(result.rests_on, 2)}.")
    return " ".join(said)


def _of_tasks(results: Results) -> str:
    if not results.tasks:
        done = sum(each.status == "completed" for each in results.experiments)
        total = counted(len(results.experiments), "experiment")
        return f"{done} of {total} completed. The plan has no task, so no number was read."
    parts = []
    for status, count in Counter(task.status for task in results.tasks).items():
        bases = Counter(
            task.basis for task in results.tasks if task.status == status and task.basis
        )
        how = ", ".join(f"{number} {basis}" for basis, number in sorted(bases.items()))
        parts.append(f"{count} {status}" + (f" ({how})" if how else ""))
    parts += [f"{len(results.not_tried)} not tried"] if results.not_tried else []
    total = counted(len(results.tasks) + len(results.not_tried), "task")
    return f"{total}: {', '.join(parts)}.{_reservations(results)}"


def _reservations(results: Results) -> str:
    standing = [
        t for t in results.tasks if t.status != "invalid" and t.reason_code != SHIPPED_RESULT
    ]
    text = ""
    if resting := [task for task in standing if task.rests_on]:
        paths = sorted({path for task in resting for path in task.rests_on})
        text += f" {len(resting)} recomputed from the authors' saved {listed(paths, 2)}."
    if doubted := sum(bool(task.doubts) for task in standing):
        text += f" {doubted} with a doubt."
    return text


def rerun_headline(results: Results) -> str:
    """To match an artifact is not to match its paper, so both are said."""
    if all(task.recorded is None for task in results.tasks):
        return headline(results)
    verdicts = (
        task.paper_status or task.status
        for task in results.tasks
        if task.reported is not None and task.value is not None
    )
    paper = ", ".join(f"{count} {status}" for status, count in Counter(verdicts).items())
    said = f"Against the artifact, {_of_tasks(results)}"
    return " ".join([f"{said} Against the paper: {paper}." if paper else said, *_tallies(results)])
