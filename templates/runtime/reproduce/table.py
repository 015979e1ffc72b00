"""Each task's new statistic, and how it stands to the recorded one. No verdict is given here."""

from __future__ import annotations

import math
import statistics
from contextlib import suppress
from typing import Any, NamedTuple

from compare import NO_MEASUREMENT, Artifact, aligned, shown, summary
from selection import is_expected, measured_for

EQUAL = "equal"
WITHIN = "within variation"
CLOSE = "close"
UNKNOWN = "cannot tell"
DIFFERS = "DIFFERS"
LACKING = "NO VALUE"
NEW = "not compared"
ABSENT = "not measured"

_MEANINGS = {
    WITHIN: "not equal, but within the variation of the recorded runs",
    CLOSE: "not equal, but within the printed precision or the tolerance",
    UNKNOWN: "not equal, and the record does not say how much this number varies between runs",
    DIFFERS: "outside what the recorded runs allow, so the recorded verdict does not hold for it",
    LACKING: "a run failed, or did not give this number",
    NEW: "the artifact has no value of its own",
    ABSENT: "the artifact has no value either; reproduction_guideline.md says why",
}


class Measured(NamedTuple):
    value: float
    deviation: float = 0.0

    def __str__(self) -> str:
        return shown(self.value) + (f" ± {self.deviation:.4g}" if self.deviation else "")


def _deviation(task: dict[str, Any], values: list[float], spreads: list[float]) -> float:
    """Of the runs, or of all the inner runs where the code prints their mean and deviation."""
    if "formula" in task or task["statistic"] not in ("single", "mean"):
        return 0.0
    if spreads and len(set(values)) == 1:
        return spreads[0]
    if spreads and task.get("inner_runs"):
        each = task["inner_runs"]
        squares = (each - 1) * sum(spread**2 for spread in spreads)
        squares += each * len(values) * statistics.pvariance(values)
        return math.sqrt(squares / (each * len(values) - 1))
    return statistics.stdev(values) if len(values) > 1 else 0.0


class Table:
    def __init__(self, artifact: Artifact, tasks: list[str], experiments: list[str]) -> None:
        """Only the runs of these `experiments` are read."""
        self._artifact = artifact
        self._formulas: Any = None
        self._runs = {
            name: [artifact.read(name, index) or {} for index in range(artifact.runs[name])]
            for name in experiments
        }
        self._new = {name: self._measured(name) for name in tasks}
        self.outcomes = {name: self._outcome(name) for name in tasks}

    def _measured(self, name: str) -> Measured | None:
        artifact, task = self._artifact, self._artifact.tasks[name]
        if task["blocked"] or artifact.recorded.get(name, {}).get("reason_code") in NO_MEASUREMENT:
            return None
        if "formula" in task:
            return self._computed(name)
        runs = self._runs.get(artifact.experiment_of(task), [{}])
        keys = [name, f"{name}:spread"] if task.get("spread") else [name]
        if not all(key in run for run in runs for key in keys):
            return None
        values, spreads = [run[name] for run in runs], [run[k] for run in runs for k in keys[1:]]
        value = summary(task, values)
        return None if value is None else Measured(value, _deviation(task, values, spreads))

    def _computed(self, name: str) -> Measured | None:
        from extract import NoValue
        from formulas import Values  # only an artifact with formulas has it

        if all(map(self._measured, measured_for(self._artifact, name))):
            self._formulas = self._formulas or Values(self._artifact.plan, set())
            with suppress(NoValue):
                return Measured(float(self._formulas.of_task(name)))
        return None

    def _recorded(self, name: str) -> Measured | None:
        old, task = self._artifact.recorded.get(name), self._artifact.tasks[name]
        if not old or old["value"] is None:
            return None
        return Measured(old["value"], _deviation(task, old["values"], old.get("spreads", [])))

    def _outcome(self, name: str) -> str:
        new, then = self._new[name], self._recorded(name)
        if new is None:
            return LACKING if is_expected(self._artifact, name) else ABSENT
        if then is None:
            return NEW
        if all(math.isclose(one, other, rel_tol=1e-12) for one, other in zip(new, then)):
            return EQUAL
        old = self._artifact.recorded[name]
        low, high = old["interval"] or (then.value, then.value)
        if low <= new.value <= high:
            varies = len(set(old["values"])) > 1 or any(old.get("spreads", ()))
            return WITHIN if old["n"] > 1 and varies else CLOSE
        behind = (self._artifact.recorded[each] for each in measured_for(self._artifact, name))
        return DIFFERS if all(map(_has_known_noise, behind)) else UNKNOWN

    def _verdict(self, name: str) -> str:
        old = self._artifact.recorded.get(name)
        if not old:
            return "withheld"
        said = old["status"] + (f" ({old['basis']})" if old["basis"] else "")
        said += ", in doubt" if old.get("doubts") else ""
        said += ", from saved results" if old.get("rests_on") else ""
        # Only the authors' own code can reproduce their number.
        is_rewritten = self._artifact.manifest.get("implementation")
        return str(said.replace("reproduced", "matched") if is_rewritten else said)

    def lines(self) -> list[str]:
        rows = [["task", "paper", "recorded", "recorded verdict", "now", "now against recorded"]]
        for name, outcome in self.outcomes.items():
            paper, then = self._artifact.tasks[name]["reported"], self._recorded(name)
            cells = (name, paper, then, self._verdict(name), self._new[name], outcome)
            rows.append([str(cell or "-") for cell in cells])
        found = list(self.outcomes.values())
        counts = ", ".join(f"{found.count(each)} {each}" for each in dict.fromkeys(found))
        meanings = [f"{word}: {meaning}." for word, meaning in _MEANINGS.items() if word in found]
        return [*aligned(rows), "", f"Against the record: {counts}.", *meanings] if found else []


def _has_known_noise(old: dict[str, Any]) -> bool:
    """From several observations, or since the runs were seen to repeat."""
    is_constant = len(old["values"]) > 1 and len(set(old["values"])) == 1
    return bool(old["n"] > 1 or old.get("repeats") or is_constant)
