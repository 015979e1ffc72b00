"""CORE-Bench's task files and rule (Siegel et al., 2024): see docs/reference/scoring.md."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from rra.base.errors import RraError
from rra.base.inputs import parse_json, read_input, shaped
from rra.base.record import is_inner
from rra.extract.numbers import LARGEST_VALUE
from rra.verdict.student import t_quantile

COVERAGE = 0.95


@dataclass(frozen=True)
class Capsule:
    id: str
    title: str
    prompt: str
    references: tuple[dict[str, object], ...]  # the answers of each reference run

    @property
    def questions(self) -> tuple[str, ...]:
        """Those that count: the first run's, where it has a number, a text or a list."""
        first = self.references[0].items()
        return tuple(key for key, answer in first if isinstance(answer, int | float | str | list))


@dataclass(frozen=True)
class Answer:
    question: str
    right: bool
    reason: str
    given: object = None  # as it was compared; None where the report has no answer
    values: tuple[float, ...] = ()  # the reference runs, where they are numbers
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Graded:
    answers: tuple[Answer, ...]

    @property
    def passed(self) -> bool:
        return all(answer.right for answer in self.answers)


@dataclass(frozen=True)
class _Entry:
    capsule_id: str
    results: list[dict[str, Any]]
    capsule_title: str = ""
    task_prompt: str = ""


def read_capsules(path: Path) -> list[Capsule]:
    return parse_capsules(parse_json(read_input(path), path), path)


def parse_capsules(document: object, path: Path) -> list[Capsule]:
    capsules: dict[str, Capsule] = {}
    for entry in shaped(document, list[_Entry], path, "a CORE-Bench task file"):
        name = entry.capsule_id
        capsule = Capsule(name, entry.capsule_title, entry.task_prompt, tuple(entry.results))
        if fault := ("is there twice" if name in capsules else _fault(capsule)):
            raise RraError(f"{path}: the capsule {name!r} {fault}.")
        capsules[name] = capsule
    if not capsules:
        raise RraError(f"{path} has no capsule.")
    return list(capsules.values())


def _fault(capsule: Capsule) -> str | None:
    name = capsule.id
    if not is_inner(name) or "/" in name or name == "." or not name.isprintable():
        return "has an id that cannot name a folder"
    if not capsule.references or not capsule.questions:
        return "has no reference answer"
    for question in capsule.questions:
        is_numeric = isinstance(capsule.references[0][question], int | float)
        if is_numeric and len(_numbers(capsule, question)) < len(capsule.references):
            return f"has a run with no finite number for {question!r}"
    return None


def _numbers(capsule: Capsule, question: str) -> tuple[float, ...]:
    answers = (run.get(question) for run in capsule.references)
    return tuple(
        float(each)
        for each in answers
        if isinstance(each, int | float) and abs(each) <= LARGEST_VALUE
    )


def grade(capsule: Capsule, report: Mapping[str, object]) -> Graded:
    """Every question of the capsule. Other keys of the report are ignored."""
    answers = (_grade(capsule, question, report) for question in capsule.questions)
    return Graded(tuple(answers))


def _as_compared(answer: object) -> object:
    """A text loses its % signs, and then is a number if it reads as one."""
    if not isinstance(answer, str):
        return answer
    bare = answer.replace("%", "")
    try:
        return float(bare)
    except ValueError:
        return bare


def _bounds(values: tuple[float, ...]) -> tuple[float, float]:
    """With plain rounded sums, as in the benchmark: where runs are equal, the last bit decides."""
    n = len(values)
    mean, half = reduce(operator.add, values) / n, 0.0
    if squares := reduce(operator.add, [(value - mean) * (value - mean) for value in values]):
        half = t_quantile(n - 1, COVERAGE) * math.sqrt(squares / (n - 1)) * math.sqrt(1 + 1 / n)
    return mean - half, mean + half


def _grade(capsule: Capsule, question: str, report: Mapping[str, object]) -> Answer:
    expected, given = capsule.references[0][question], _as_compared(report.get(question))
    values: tuple[float, ...] = ()
    bounds = None
    shown = f"{given!r:.80}"
    if isinstance(expected, int | float):
        values = _numbers(capsule, question)
        bounds = low, high = _bounds(values)
        while isinstance(given, list) and len(given) == 1:  # NumPy lets [0.5] pass there
            given = given[0]
        if isinstance(given, int | float):
            right = low <= given <= high
            reason = f"{shown} is {'inside' if right else 'outside'} [{low:.10g}, {high:.10g}]."
        else:
            right, reason = False, f"{shown} is not a number."
    else:
        is_text = isinstance(expected, str)
        right = str(given).lower() == str(expected).lower() if is_text else given == expected
        reason = f"{shown} {'matches' if right else 'does not match'} {expected!r:.80}."
    if question not in report:
        right, reason = False, "The report does not answer it."
    return Answer(question, right, reason, given, values, bounds)
