"""What a reader must know beside the verdicts: each thing once, and the gravest first."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from rra.artifact import wording
from rra.artifact.rendering import cause
from rra.records.manifest import Manifest, Reproduction
from rra.records.results import Finding, Results
from rra.records.table_display import MOST_TOLD

_OF_AGENTS = ("review", "method-disputed")  # each says something else, so all are shown
_OF_HINDSIGHT = ("plan-amended", "code-amended")  # `wording.hindsight` says these in short
# Doubts that honest work often meets, and warnings that a value may not be what it seems.
_MILD_DOUBTS = ("spread-differs", "code-edited", "input-edited", "code-unread", "reads-untraced")
_GRAVE_WARNINGS = (
    *("review", "value-not-in-paper", "value-shipped", "beyond-every-run", "error-survived"),
    *("stop-unmet", "contradiction", "metric-edited", "data-generated", "method-unreviewed"),
)


@dataclass(frozen=True)
class Shortfall:
    """Tasks that are invalid, inconclusive or without a value, for one cause."""

    status: str | None  # None where there is no value
    cause: str
    ids: list[str]


@dataclass(frozen=True)
class Caution:
    """The findings of one code."""

    code: str
    findings: list[Finding]  # those that are worth showing
    more: int
    doubted: int  # the tasks that have it as a doubt
    gist: str  # the first message, without the tasks that a doubt begins with

    @property
    def rank(self) -> int:
        severity = self.findings[0].severity
        if severity == "error":
            return 0
        if self.doubted:
            return 3 if self.code in _MILD_DOUBTS else 1
        return 2 if self.code in _GRAVE_WARNINGS else 4


def shortfalls(results: Results) -> list[Shortfall]:
    """By cause, so that a hundred tasks with the same one do not bury another."""
    alike: dict[tuple[str | None, str], list[str]] = {}
    for task in results.tasks:
        has_status = task.status in ("invalid", "inconclusive")
        if has_status or (task.value is None and task.reason_code != "withheld"):
            key = task.status if has_status else None, cause(task.reason or "")
            alike.setdefault(key, []).append(task.id)
    found = (Shortfall(*key, ids) for key, ids in alike.items())
    return sorted(found, key=lambda each: (each.status != "invalid", -len(each.ids)))


def cautions(results: Results) -> list[Caution]:
    doubts = Counter(code for task in results.tasks for code in task.doubts)
    ids = {task.id for task in results.tasks}
    by_code: dict[str, list[Finding]] = {}
    for each in results.findings:
        if each.severity != "note" or each.code in _OF_AGENTS or each.code in doubts:
            by_code.setdefault(each.code, []).append(each)
    found = []
    for code, every in by_code.items():
        shown = every if code in _OF_AGENTS else _distinct(every, ids)[:MOST_TOLD]
        names, _, rest = every[0].message.partition(": ")
        gist = rest if doubts[code] and re.split("[, ]", names)[0] in ids else every[0].message
        found.append(Caution(code, shown, len(every) - len(shown), doubts[code], gist))
    return sorted(found, key=lambda each: each.rank)


def _distinct(findings: list[Finding], ids: Container[str]) -> list[Finding]:
    """One of those that differ only in their tasks and numbers."""
    first: dict[tuple[str | None, ...], Finding] = {}
    for each in findings:
        words = (word.rstrip(",:.") for word in each.message.split())
        kept = (word for word in words if word not in ids and not re.match(r"\W*\d", word))
        first.setdefault((each.place, *kept), each)
    return list(first.values())


def gravest_first(manifest: Manifest) -> list[Shortfall | Caution | Reproduction]:
    """For a place that has room only for a few. The headline has the counts."""
    if not (results := manifest.observations):
        return []
    by_status: dict[str | None, Shortfall] = {}
    for each in shortfalls(results):
        by_status.setdefault(each.status, each)
    invalid = [by_status.pop("invalid")] if "invalid" in by_status else []
    said = _OF_HINDSIGHT if wording.hindsight(manifest) else ()
    warnings = [
        each
        for each in cautions(results)
        if each.code not in said and (each.doubted or each.findings[0].severity != "note")
    ]
    return [
        *invalid,
        *(each for each in warnings if each.rank <= 1),
        *by_status.values(),
        *manifest.reproductions[-1:],
        *(each for each in warnings if each.rank > 1),
    ]
