"""Recompute a manifest's values and verdicts from the output lines that it cites."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal

from rra.evidence.verdict import judge
from rra.extract import NoValue
from rra.extract.numbers import parse_number
from rra.records.manifest import Manifest
from rra.records.plan import Task
from rra.records.results import Finding, Printed, TaskResult

_JUDGED = ("reproduced", "mismatch", "inconclusive", "measured")


def recheck(manifest: Manifest, parse: Callable[[str], Printed]) -> Iterator[Finding]:
    """`parse` reads a value as a paper prints it."""
    if manifest.observations is None:
        return
    results = {result.id: result for result in manifest.observations.tasks}
    planned = [task.id for task in manifest.plan.task]
    faults = []
    if planned != [result.id for result in manifest.observations.tasks]:
        odd = ", ".join(sorted(results.keys() ^ set(planned))) or "their order"
        faults.append(f"the tasks differ from the plan's: {odd}")
    completed = {e.id for e in manifest.observations.experiments if e.status == "completed"}
    for task in manifest.plan.task:
        if result := results.get(task.id):
            found = list(_faults(manifest, task, result, parse))
            if result.status in _JUDGED and manifest.plan.experiment_id(task) not in completed:
                found.append("it has a verdict, but its experiment did not complete")
            faults += [f"task {task.id!r}: {fault}" for fault in found]
    for fault in faults:
        message = f"observations: {fault}."
        yield Finding(code="unsupported-value", severity="error", message=message, path="rra.json")


def _faults(
    manifest: Manifest, task: Task, result: TaskResult, parse: Callable[[str], Printed]
) -> Iterator[str]:
    try:
        printed = None if task.reported is None else parse(task.reported)
        cited = [float(parse_number(e.token) * Decimal(repr(task.scale))) for e in result.evidence]
    except (ValueError, NoValue) as error:
        yield str(error)
        return
    if printed != manifest.printed.get(task.id) or result.reported != (printed and printed.value):
        yield f"its reported value is not the plan's {task.reported!r}"
    if cited != list(result.values) or any(e.token not in e.quote for e in result.evidence):
        yield f"its values {list(result.values)} are not those of the cited output, {cited}"
    if result.status not in _JUDGED:
        if result.value is not None or not result.reason:
            yield f"it is {result.status}, so it must have a reason and no value"
        return
    experiment = manifest.plan.experiments.get(manifest.plan.experiment_id(task))
    seeds = list(experiment.run_seeds) if experiment else []
    if not cited or seeds != [each.seed for each in result.evidence]:
        yield f"it must cite one run for each of the seeds {seeds}"
        return
    if len(cited) < 2 and task.statistic == "std":
        return
    again = judge(task, printed, cited, seed_ignored=result.seed_ignored)
    for name in ("value", "status", "basis", "n", "k", "gap", "stable", "interval"):
        stated, computed = getattr(result, name), getattr(again, name)
        if not _agree(stated, computed):
            yield f"its {name} is {stated}, but the cited values give {computed}"


def _agree(stated: object, computed: object) -> bool:
    if isinstance(stated, tuple) and isinstance(computed, tuple):
        return all(map(_agree, stated, computed))
    if isinstance(stated, float) and isinstance(computed, float):
        return math.isclose(stated, computed, rel_tol=1e-9)
    return stated == computed
