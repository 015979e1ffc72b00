"""ReproduceBench's performance gap: how far each result lies from its reference value."""

import re
from collections.abc import Mapping, Sequence

from rra.records.grades import TaskGap
from rra.records.plan import Task


def gap(reference: float, value: float | None) -> float:
    if value is None:
        return 1.0
    larger = max(abs(reference), abs(value))
    return abs(reference / larger - value / larger) if larger else 0.0


def task_named(name: str, tasks: Sequence[Task]) -> str | None:
    """By its id, or by its place in the paper: an implementer chooses the ids itself."""
    if any(task.id == name for task in tasks):
        return name
    placed = [t.id for t in tasks if t.location and _plain(t.location) == _plain(name)]
    return placed[0] if len(placed) == 1 else None


def _plain(location: str) -> str:
    """Without the file and the line or page that end a drafted one."""
    return "".join(re.sub(r"\([^()]*(?::|, page )\d+\)$", "", location).casefold().split())


def task_gaps(
    references: Mapping[str, float], tasks: Sequence[Task], values: Mapping[str, float]
) -> tuple[TaskGap, ...]:
    found = {name: values.get(task_named(name, tasks) or "") for name in references}
    return tuple(
        TaskGap(task=name, reference=wanted, value=found[name], gap=gap(wanted, found[name]))
        for name, wanted in references.items()
    )
