"""Which tasks a reader asks for, and which experiments give them."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any

from compare import Artifact


def named_tasks(artifact: Artifact, pattern: str) -> list[str]:
    """By a task's id, or by a table's id or number: `2` and `Table 2` are the same."""
    names = {name: [name] for name in artifact.tasks}
    for name, task in artifact.tasks.items():
        names[name].append((task["location"] or "").partition(",")[0])
    for table in artifact.plan.get("tables", ()):
        for name in filter(None, (name for row in table["rows"] for name in row["tasks"])):
            names[name] += [table["id"], f"Table {table['number']}"]
    wanted = (pattern.lower(), f"table {pattern.lower()}")
    return [
        name
        for name, known in names.items()
        if any(fnmatchcase(each.lower(), one) for each in known for one in wanted)
    ]


def measured_for(artifact: Artifact, name: str) -> list[str]:
    """The task itself, or for a formula all the measured tasks behind it."""
    found, waiting = {name: None}, [name]
    while waiting:
        own = waiting.pop()
        for operand in _operands(artifact, own):
            if operand not in found:
                found[operand] = None
                waiting.append(operand)
    return [each for each in found if "formula" not in artifact.tasks[each]]


def _operands(artifact: Artifact, name: str) -> list[str]:
    if "formula" not in artifact.tasks[name]:
        return []
    from formulas import operands  # only an artifact with formulas has it

    return list(operands(artifact.tasks, name))


def is_expected(artifact: Artifact, name: str) -> bool:
    """Whether a run should give a value. Where the results are withheld, any task with a route."""
    if artifact.recorded:
        return artifact.recorded[name]["value"] is not None
    return not any(artifact.tasks[each]["blocked"] for each in measured_for(artifact, name))


def experiments_for(
    artifact: Artifact, tasks: list[str], *, is_whole: bool, tries_all: bool
) -> list[str]:
    """Each after those that it needs. The whole study has figures too, or perhaps no task."""
    plan = artifact.plan
    sources: list[dict[str, Any]] = [
        artifact.tasks[each]
        for name in tasks
        if tries_all or is_expected(artifact, name)
        for each in measured_for(artifact, name)
        if not artifact.tasks[each]["blocked"]
    ]
    names = [artifact.experiment_of(each) for each in sources]
    if is_whole:
        others = [artifact.experiment_of(figure) for figure in plan.get("figure", ())]
        others = list(artifact.experiments) if tries_all or not plan["task"] else others
        names += [name for name in others if tries_all or not artifact.has_failed(name)]
    order: dict[str, None] = {}
    waiting = sorted(dict.fromkeys(names), key=artifact.has_failed)[::-1]
    while waiting:
        needs = [each for each in artifact.experiments[waiting[-1]]["needs"] if each not in order]
        if needs:
            waiting += reversed(needs)
        else:
            order[waiting.pop()] = None
    return list(order)
