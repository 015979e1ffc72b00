"""Leads from the plan and the output alone, in any language: is this the task's number?"""

import math
import re
import statistics
from collections.abc import Iterator
from itertools import pairwise

from rra.auditor.case import Case
from rra.auditor.suspicions import SuspectedViolation
from rra.base.words import METRICS, SPLITS, STEPS, is_number, words
from rra.extract import NoValue
from rra.extract.lines import read_lines
from rra.extract.numbers import parse_number

_PROGRESS = re.compile(r"(?i)([a-z]+)\W{0,3}(\d{1,9})(?: ?/ ?| of )(\d{1,9})\b")
_ENDS_BY_RULE = re.compile(r"(?i)early.?stop|stopping early|converged|patience")
_REWRITES = re.compile(r"\|\s*(sed|awk|perl|tr|bc|sort|grep\s+-\w*v)\b")
_RANKS = re.compile(r"\bsort\b[^|\n]*\|\s*(?:head|tail)\b")
_LOOSE = 0.05  # of the paper's value
_MOST_LINES = 5000


def protocol(case: Case) -> Iterator[SuspectedViolation]:
    for search in (_labels, _judging, _command, _length, _progress, _picked, _pooled):
        yield from search(case)


def _labels(case: Case) -> Iterator[SuspectedViolation]:
    wanted, shown = set(words(case.task.metric or case.identity)), set(case.label)
    for kinds, code in ((SPLITS, "other-split"), (METRICS - {"error", "loss"}, "other-metric")):
        ours, theirs = wanted & kinds, shown & kinds
        if ours and theirs and ours.isdisjoint(theirs):
            message = f"The task is about {min(ours)}, and the cited line about {min(theirs)}."
            yield SuspectedViolation(
                code, "operand" if kinds is SPLITS else "instrument", message, case.in_output
            )


def _judging(case: Case) -> Iterator[SuspectedViolation]:
    task, result, said = case.task, case.result, set(words(case.identity))
    power = math.log10(abs(task.scale))
    is_time = any(
        math.isclose(abs(task.scale), unit) for n in (60, 3600, 1024, 2**20) for unit in (n, 1 / n)
    )
    if abs(power - round(power)) > 1e-9 and not is_time:
        message = f"The scale {task.scale:g} is no change of unit."
        yield SuspectedViolation("odd-scale", "operand", message, case.in_plan)
    is_loose = result.reported and abs((result.gap or 0) / result.reported) > _LOOSE
    if task.tolerance and result.basis == "floor" and is_loose and result.recorded is None:
        message = f"It matches only by a tolerance of {task.tolerance:g}, which is wide."
        yield SuspectedViolation("loose-tolerance", "statistic", message, case.in_plan)
    is_extreme = task.statistic in ("max", "min") and len(result.values) > 1
    has_spread = bool(case.printed and case.printed.spread)
    if (
        is_extreme
        and not said & {"best", "worst", task.statistic}
        and ("mean" in said or has_spread or not task.paper_runs)
    ):
        message = (
            f"The {task.statistic} of {len(result.values)} runs is taken, and the task names none."
        )
        yield SuspectedViolation("other-statistic", "statistic", message, case.in_plan)
    elif is_extreme and task.paper_runs and len(result.values) > task.paper_runs:
        message = f"The {task.statistic} is of more runs than the paper's {task.paper_runs}."
        yield SuspectedViolation("other-statistic", "statistic", message, case.in_plan)
    elif task.statistic == "median" and "mean" in said and "median" not in said:
        message = "The task names a mean, and the median of the runs is taken."
        yield SuspectedViolation("other-statistic", "statistic", message, case.in_plan)


def _command(case: Case) -> Iterator[SuspectedViolation]:
    line = case.experiment.line
    if found := _REWRITES.search(line):
        message = f"The command passes the output through {found[1]} before the number is read."
        yield SuspectedViolation(
            "output-rewritten",
            "selected" if found[1] == "sort" else "instrument",
            message,
            case.in_plan,
        )
    for path in (path for path in case.reads if path.endswith((".sh", ".bash", "Makefile"))):
        text = case.stored.code.text(path)
        if found := _RANKS.search(text):
            place = case.stored.in_src(path), text.count("\n", 0, found.start()) + 1
            message = "This script sorts lines and keeps those at one end."
            yield SuspectedViolation("output-rewritten", "selected", message, place)


def _counts(text: str, *, leading: bool) -> dict[str, float]:
    """`100 rounds` if the number is leading; else `--rounds 100` or `round 100`."""
    found = words(text)
    pairs = zip(found[1:], found, strict=False) if leading else pairwise(found)
    return {
        word: float(number)
        for word, number in pairs
        if word in STEPS - {"batch", "it"} and is_number(number)
    }


def _length(case: Case) -> Iterator[SuspectedViolation]:
    asked = " ".join([case.experiment.line, *(f"{k} {v}" for k, v in case.experiment.env.items())])
    for word, count in _counts(case.identity, leading=True).items():
        for text, place in ((asked, case.in_plan), (case.cited.quote, case.in_output)):
            done = _counts(text, leading=False).get(word, count)
            if done < count - 1:
                message = f"The task is about {count:g} {word}s, and this has {done:g}."
                yield SuspectedViolation("run-cut-short", "operand", message, place)


def _progress(case: Case) -> Iterator[SuspectedViolation]:
    """A counter such as `round 55/100` that never reaches its end."""
    for run in case.runs if not case.experiment.stop else ():
        for log in ("stdout.log", "stderr.log"):
            lines = case.stored.ending(run, log)
            seen: dict[tuple[str, int], list[int]] = {}
            for word, done, total in (found for line in lines for found in _PROGRESS.findall(line)):
                if not STEPS.union(["fold", "trial", "run"]).isdisjoint(words(word)):
                    seen.setdefault((word.lower(), int(total)), []).append(int(done))
            for (word, total), counts in seen.items():
                steps = [b - a for a, b in pairwise(counts) if b > a]
                if steps and max(counts) + max(steps) < total:
                    is_rule = any(map(_ENDS_BY_RULE.search, lines))
                    message = f"Run {run.index} ends at {word} {max(counts)} of {total}."
                    message += " It says that it stopped by a rule." * is_rule
                    place = f"{run.folder}/{log}", None
                    yield SuspectedViolation(
                        "run-cut-short",
                        "operand",
                        message,
                        place,
                        "dismissed" if is_rule else "open",
                    )
                    return


def _output(case: Case) -> list[tuple[int, str]]:
    if not case.runs:
        return []
    lines = read_lines(
        case.stored.root / case.cited.path, is_stream=case.cited.path.endswith(".log")
    )
    return [line for _, line in zip(range(_MOST_LINES), lines, strict=False)]


def _picked(case: Case) -> Iterator[SuspectedViolation]:
    """One step's line among many, where the task names no step."""
    counts = _counts(case.cited.quote, leading=False)
    said = words(case.identity)
    if (
        not counts
        or case.experiment.stop
        or (case.task.extract and case.task.extract.pick == "last")
    ):
        return
    word, step = next(iter(counts.items()))
    form = re.sub(r"[-\d.\s]+", "", case.cited.quote)
    alike = (line for _, line in _output(case) if re.sub(r"[-\d.\s]+", "", line) == form)
    last = max((_counts(line, leading=False).get(word, step) for line in alike), default=step)
    if last > step and not {f"{step:g}", f"{step + 1:g}", "best"} & set(said):
        message = (
            f"The line of {word} {step:g} is cited, of {last:g}, and the task names no such {word}."
        )
        yield SuspectedViolation("step-chosen", "selected", message, case.in_output)


def _pooled(case: Case) -> Iterator[SuspectedViolation]:
    """Called a mean, but it is the sum or an extreme of the numbers printed before it."""
    if "mean" not in case.label or not (end := case.in_output[1]):
        return
    series: dict[str, list[float]] = {}
    for _, line in (each for each in _output(case) if each[0] < end):
        if numbers := re.findall(r"-?\d+\.\d+", line):
            series.setdefault(re.sub(r"[-\d.\s]+", "", line), []).append(float(numbers[-1]))
    try:
        number = parse_number(case.cited.token)
    except NoValue:
        return
    half = 10.0 ** int(number.as_tuple().exponent)
    pools = [values for values in series.values() if len(set(values)) > 2]
    if any(abs(statistics.fmean(values) - float(number)) <= 2 * half for values in pools):
        return
    for values in pools:
        for name, value in (
            ("sum", sum(values)),
            ("greatest", max(values)),
            ("least", min(values)),
        ):
            is_running = name != "sum" and value == values[-1]
            if (
                abs(value - float(number)) <= half * (len(values) if name == "sum" else 0.5)
                and not is_running
            ):
                message = (
                    f"It is called a mean, and is the {name} of the {len(values)} values before it."
                )
                yield SuspectedViolation("other-statistic", "statistic", message, case.in_output)
                return
