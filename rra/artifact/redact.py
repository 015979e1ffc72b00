"""An artifact without what was measured, for a trial that must not know the answers."""

import bisect
import re
import statistics
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import TypeVar

from rra.base.record import Record, each_text
from rra.records.manifest import Manifest
from rra.records.results import ExperimentResult, Results, TaskResult

R = TypeVar("R", bound=Record)

# The build showed that what these runs print is no measurement. Running them again cannot fix it.
NO_MEASUREMENT = ("stale-output", "not-the-code")

_MASK = "[withheld]"
_NUMBER = re.compile(r"(?<![\w.])\d{0,20}\.?\d{1,20}(?:[eE][-+]?\d{1,2})?(?!\.?\d)", re.ASCII)
_PROSE = (
    *("gap", "resolution", "reason", "sensitivity", "trigger", "blocked"),
    *("symptom", "cause", "fix", "seen", "faults"),
)


class Measured:
    """Knows a measured number when it is written, rounded or not, scaled or not."""

    def __init__(self, manifest: Manifest) -> None:
        self._sorted = sorted({abs(number) for number in _measured(manifest)})
        self._papers = {abs(each.value) for each in manifest.printed.values()}

    def _tells(self, text: str, digits: int) -> bool:
        _, figures, power = Decimal(text).as_tuple()
        number = float(text)
        if len(figures) < digits or number in self._papers:
            return False
        # A number of two digits is too common to count, unless it is the very value.
        half = (0.5 * 10.0 ** int(power) if len(figures) > 2 else 0) + 1e-12 * number
        place = bisect.bisect_left(self._sorted, number - half)
        return place < len(self._sorted) and self._sorted[place] <= number + half

    def is_in(self, code: str) -> bool:
        return any(self._tells(found[0], 4) for found in _NUMBER.finditer(code))

    def masked(self, prose: str) -> str:
        return _NUMBER.sub(lambda found: _MASK if self._tells(found[0], 2) else found[0], prose)

    def out_of(self, records: Iterable[R]) -> tuple[R, ...]:
        return tuple(map(self._out_of, records))

    def _out_of(self, record: R) -> R:
        said = {
            name: each_text(vars(record)[name], self.masked)
            for name in _PROSE
            if name in vars(record)
        }
        return record.model_copy(
            update={name: tuple(v) if isinstance(v, list) else v for name, v in said.items()}
        )


def _measured(manifest: Manifest) -> Iterator[float]:
    scales = {task.id: task.scale for task in manifest.plan.task}
    every = [manifest.observations, *(later.observations for later in manifest.reproductions)]
    numbers = [(each.task, each.recorded) for each in manifest.verification.expect]
    for task in (task for results in every if results for task in results.tasks):
        found = [task.value, task.gap, *task.values, *task.spreads, *(task.interval or ())]
        found += [statistics.stdev(task.values)] if len(task.values) > 1 else []
        found += [value for each in task.variants for value in (each.value, *each.values)]
        numbers += [(task.id, value) for value in found if value]
    for name, value in numbers:
        yield from (value, value / scales.get(name, 1))


def withheld(manifest: Manifest) -> Manifest:
    """Notes, accounts and a check's accepted range can each tell a value, so they go too.

    Decisions and reasons are needed for a trial, so they lose only the numbers that tell.
    """
    measured, plan, made = Measured(manifest), manifest.plan, manifest.implementation
    results = manifest.observations.tasks if manifest.observations else ()
    # Without its result, a later run would take such a number for a measurement.
    void = {task.id: task.reason for task in results if task.reason_code in NO_MEASUREMENT}
    plan = plan.altered(
        experiment=[
            each.model_copy(update={"variants": measured.out_of(each.variants)})
            for each in plan.experiment
        ],
        grids=[
            each.model_copy(update={"variants": measured.out_of(each.variants)})
            for each in plan.grids
        ],
        task=measured.out_of(
            task.model_copy(update={"blocked": void.get(task.id, task.blocked)})
            for task in plan.task
        ),
        file=measured.out_of(plan.file),
        ambiguity=measured.out_of(plan.ambiguity),
    )
    if made:
        lists = {name: measured.out_of(getattr(made, name)) for name in ("milestones", "choices")}
        made = made.model_copy(update=lists)
    amendments = (
        each.model_copy(update={"reason": _MASK}) if each.after_results else each
        for each in manifest.amendments
    )
    return manifest.model_copy(
        update={
            **dict.fromkeys(("notes", "turns", "reproductions"), ()),
            "observations": None,
            "verification": manifest.verification.model_copy(update={"expect": ()}),
            "plan": plan,
            "plan_sha256": plan.sha256,
            "implementation": made,
            "amendments": measured.out_of(amendments),
            "changes": measured.out_of(manifest.changes),
            "ambiguities": measured.out_of(manifest.ambiguities),
            "pitfalls": measured.out_of(manifest.pitfalls),
        }
    )


def unobserved(manifest: Manifest) -> Results:
    """What the pages of such an artifact show in place of results."""
    tasks = (
        TaskResult(
            id=task.id,
            status="blocked" if task.blocked else "measured",
            reason=task.blocked or "It is withheld.",
            reason_code="no-route" if task.blocked else "withheld",
            printed=task.reported,
        )
        for task in manifest.plan.task
    )
    experiments = (ExperimentResult(id=e.id, status="completed") for e in manifest.plan.experiment)
    return Results(experiments=tuple(experiments), tasks=tuple(tasks))
