"""Suspicions from the plan and the output alone, in any language: is this the task's number?"""

import math
import re
import statistics
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import islice, pairwise
from pathlib import Path

from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import SuspectedViolation
from rra.auditor.traced_task import TracedTask
from rra.base.words import COSTS, METRICS, SPLITS, STEPS, is_number, words
from rra.extract import NoValue
from rra.extract.lines import read_lines
from rra.extract.numbers import parse_number

_PROGRESS = re.compile(r"(?i)([a-z]+)\W{0,3}(\d{1,9})(?: ?/ ?| of )(\d{1,9})\b")
_ENDS_BY_RULE = re.compile(r"(?i)early.?stop|stopping early|converged|patience")
_REWRITES = re.compile(r"\|\s*(sed|awk|perl|tr|bc|sort|grep\s+-\w*v)\b")
_RANKS = re.compile(r"\bsort\b[^|\n]*\|\s*(?:head|tail)\b")
_LOOSE = 0.05  # of the paper's value
_MOST_LINES = 5000


class ProtocolChecks:
    """What it has found in a run's output serves all the tasks that cite that run."""

    def __init__(self, stored: StoredBuild) -> None:
        self._cut_short = cache(partial(_cut_short, stored))
        self._output = lru_cache(maxsize=32)(partial(_Output, stored.root))

    def suspicions(self, traced: TracedTask) -> Iterator[SuspectedViolation]:
        for search in (_labels, judging, _command, _length):
            yield from search(traced)
        unstopped = () if traced.experiment.stop else traced.runs
        yield from islice(filter(None, (self._cut_short(run.id) for run in unstopped)), 1)
        output = self._output(traced.cited.path if traced.runs else None)
        yield from (*_picked(traced, output), *_selected(traced), *_pooled(traced, output))


class _Output:
    """The first lines of a file, by their form: what is left without numbers and spaces."""

    def __init__(self, root: Path, path: str | None) -> None:
        self._root, self._path = root, path
        self._steps: dict[str, list[dict[str, float]]] = {}

    @cached_property
    def _by_form(self) -> dict[str, list[tuple[int, str]]]:
        found: dict[str, list[tuple[int, str]]] = {}
        if path := self._path:
            lines = read_lines(self._root / path, is_stream=path.endswith(".log"))
            for number, line in islice(lines, _MOST_LINES):
                found.setdefault(_form(line), []).append((number, line))
        return found

    def steps_like(self, line: str) -> list[dict[str, float]]:
        """The different counts that lines of this form give."""
        if (form := _form(line)) not in self._steps:
            counts = (_counts(each, leading=False) for _, each in self._by_form.get(form, ()))
            self._steps[form] = list({tuple(each.items()): each for each in counts}.values())
        return self._steps[form]

    @cached_property
    def series(self) -> list[list[tuple[int, float]]]:
        """For each form, its lines and their last decimal numbers. The earliest comes first."""
        found = (
            [(at, float(n[-1])) for at, line in lines if (n := re.findall(r"-?\d+\.\d+", line))]
            for lines in self._by_form.values()
        )
        return sorted(filter(None, found))


def _form(line: str) -> str:
    return re.sub(r"[-\d.\s]+", "", line)


def _labels(traced: TracedTask) -> Iterator[SuspectedViolation]:
    wanted, shown = set(words(traced.task.metric or traced.identity)), set(traced.label)
    for kinds, code in ((SPLITS, "other-split"), (METRICS - {"error", "loss"}, "other-metric")):
        ours, theirs = wanted & kinds, shown & kinds
        if ours and theirs and ours.isdisjoint(theirs):
            message = f"The task is about {min(ours)}, and the cited line about {min(theirs)}."
            yield SuspectedViolation(
                code, "operand" if kinds is SPLITS else "instrument", message, traced.in_output
            )


def judging(traced: TracedTask) -> Iterator[SuspectedViolation]:
    task, result, said = traced.task, traced.result, set(words(traced.identity))
    power = math.log10(abs(task.scale))
    is_time = any(
        math.isclose(abs(task.scale), unit) for n in (60, 3600, 1024, 2**20) for unit in (n, 1 / n)
    )
    if abs(power - round(power)) > 1e-9 and not is_time:
        message = f"The scale {task.scale:g} is no change of unit."
        yield SuspectedViolation("odd-scale", "operand", message, traced.in_plan)
    is_loose = result.reported and abs((result.gap or 0) / result.reported) > _LOOSE
    if task.tolerance and result.basis == "floor" and is_loose and result.recorded is None:
        message = f"It matches only by a tolerance of {task.tolerance:g}, which is wide."
        yield SuspectedViolation("loose-tolerance", "statistic", message, traced.in_plan)
    is_extreme = task.statistic in ("max", "min") and len(result.values) > 1
    has_spread = bool(traced.printed and traced.printed.spread)
    if (
        is_extreme
        and not said & {"best", "worst", task.statistic}
        and ("mean" in said or has_spread or not task.paper_runs)
    ):
        message = (
            f"The {task.statistic} of {len(result.values)} runs is taken, and the task names none."
        )
        yield SuspectedViolation("other-statistic", "statistic", message, traced.in_plan)
    elif is_extreme and task.paper_runs and len(result.values) > task.paper_runs:
        message = f"The {task.statistic} is of more runs than the paper's {task.paper_runs}."
        yield SuspectedViolation("other-statistic", "statistic", message, traced.in_plan)
    elif task.statistic == "median" and "mean" in said and "median" not in said:
        message = "The task names a mean, and the median of the runs is taken."
        yield SuspectedViolation("other-statistic", "statistic", message, traced.in_plan)


def _command(traced: TracedTask) -> Iterator[SuspectedViolation]:
    line = traced.experiment.line
    if found := _REWRITES.search(line):
        message = f"The command passes the output through {found[1]} before the number is read."
        yield SuspectedViolation(
            "output-rewritten",
            "selected" if found[1] == "sort" else "instrument",
            message,
            traced.in_plan,
        )
    for path in (path for path in traced.reads if path.endswith((".sh", ".bash", "Makefile"))):
        text = traced.stored.code.text(path)
        if found := _RANKS.search(text):
            place = traced.stored.in_src(path), text.count("\n", 0, found.start()) + 1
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


def _length(traced: TracedTask) -> Iterator[SuspectedViolation]:
    asked = " ".join(
        [traced.experiment.line, *(f"{k} {v}" for k, v in traced.experiment.env.items())]
    )
    among = traced.cited.among
    last = among[-1].last_quote if among else traced.cited.quote
    for word, count in _counts(traced.identity, leading=True).items():
        for text, place in ((asked, traced.in_plan), (last, traced.in_output)):
            done = _counts(text, leading=False).get(word, count)
            if done < count - 1:
                message = f"The task is about {count:g} {word}s, and this has {done:g}."
                yield SuspectedViolation("run-cut-short", "operand", message, place)


def _cut_short(stored: StoredBuild, name: str) -> SuspectedViolation | None:
    """A counter such as `round 55/100` that never reaches its end."""
    run = stored.runs[name]
    for log in ("stdout.log", "stderr.log"):
        lines = stored.ending(run, log)
        seen: dict[tuple[str, int], list[int]] = {}
        counting = (line for line in lines if "/" in line or " of " in line.lower())
        for word, done, total in (found for line in counting for found in _PROGRESS.findall(line)):
            if not STEPS.union(["fold", "trial", "run"]).isdisjoint(words(word)):
                seen.setdefault((word.lower(), int(total)), []).append(int(done))
        for (word, total), counts in seen.items():
            steps = [b - a for a, b in pairwise(counts) if b > a]
            if steps and max(counts) + max(steps) < total:
                is_rule = any(map(_ENDS_BY_RULE.search, lines))
                message = f"Run {run.index} ends at {word} {max(counts)} of {total}."
                if is_rule:
                    message += " It says that it stopped by a rule."
                place = f"{run.folder}/{log}", None
                return SuspectedViolation(
                    "run-cut-short", "operand", message, place, "dismissed" if is_rule else "open"
                )
    return None


def _picked(traced: TracedTask, output: _Output) -> Iterator[SuspectedViolation]:
    """One step's line among many, where the task names no step."""
    counts = _counts(traced.cited.quote, leading=False)
    said = words(traced.identity)
    if (
        not counts
        or traced.experiment.stop
        or traced.cited.among
        or (traced.task.extract and traced.task.extract.pick == "last")
    ):
        return
    word, step = next(iter(counts.items()))
    last = max(
        (each.get(word, step) for each in output.steps_like(traced.cited.quote)), default=step
    )
    if last > step and not {f"{step:g}", f"{step + 1:g}", "best"} & set(said):
        message = (
            f"The line of {word} {step:g} is cited, of {last:g}, and the task names no such {word}."
        )
        yield SuspectedViolation("step-chosen", "selected", message, traced.in_output)


def _selected(traced: TracedTask) -> Iterator[SuspectedViolation]:
    """The plan takes the match at which the scored number, or another of the test set, is best."""
    extract, among = traced.task.extract, traced.cited.among
    count = sum(file.matches for file in among)
    if not extract or count < 2:
        return
    if extract.best:
        said = set(words(re.sub(r"\\.", " ", extract.best.by)))
        pairs = [pair for f in among for pair in zip(f.numbers.split(), f.by.split(), strict=False)]
        is_itself = extract.best.by in (extract.pattern, extract.key, extract.column) or (
            len(set(pairs)) > 1 and all(a != "-" and float(a) == float(b) for a, b in pairs)
        )
        is_chosen = is_itself or said & SPLITS == {"test"}
    else:  # a peak of memory or time is no choice
        is_cost = COSTS.intersection(traced.label) and METRICS.isdisjoint(traced.label)
        is_chosen = extract.reduce in ("min", "max") and not is_cost
    if is_chosen:
        message = (
            "The plan takes the best of several matches by the data that is scored, which makes "
            "it optimistic. Unless the paper did so too, choose by a validation score with best."
        )
        yield SuspectedViolation("test-selection", "selected", message, traced.in_plan)


def _pooled(traced: TracedTask, output: _Output) -> Iterator[SuspectedViolation]:
    """Called a mean, but it is the sum or an extreme of the numbers printed before it."""
    if "mean" not in traced.label or not (end := traced.in_output[1]):
        return
    series = [[value for line, value in each if line < end] for each in output.series]
    try:
        number = parse_number(traced.cited.token)
    except NoValue:
        return
    half = 10.0 ** int(number.as_tuple().exponent)
    pools = [values for values in series if len(set(values)) > 2]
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
                yield SuspectedViolation("other-statistic", "statistic", message, traced.in_output)
                return
