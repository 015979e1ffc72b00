"""Compute the plan's formulas, and both sides of its claims, from the runs in OUTPUT_ROOT.

    python3 experiments/formulas.py

Make the runs first. This gives no verdict; `rra run` does, with the noise of the runs.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from extract import NoValue
from extract.formula import Node, evaluate, parse_claim, parse_formula, references

ARTIFACT = Path(__file__).resolve().parent.parent
OUTPUTS = Path(os.environ.get("OUTPUT_ROOT") or ARTIFACT / "outputs")
STATISTICS: dict[str, Any] = {"median": statistics.median, "min": min, "max": max}


def _matching(tasks: dict[str, Any], text: str, own: str) -> list[str]:
    return [text] if text in tasks else [n for n in tasks if n != own and fnmatchcase(n, text)]


def operands(tasks: dict[str, Any], name: str) -> list[str]:
    named = references(parse_formula(tasks[name]["formula"]))
    return [each for text, _ in named for each in _matching(tasks, text, name)]


def void_in(recorded: dict[str, Any]) -> set[str]:
    no_measurement = ("stale-output", "not-the-code")  # as the build showed of what such runs print
    return {name for name, each in recorded.items() if each["reason_code"] in no_measurement}


class Values:
    def __init__(self, plan: dict[str, Any], void: set[str]) -> None:
        self.tasks = {task["id"]: task for task in plan["task"]}
        self._experiments = {each["id"]: each for each in plan["experiment"]}
        self._void = void
        self._known: dict[str, Decimal] = {}

    def of_task(self, name: str) -> Decimal:
        task = self.tasks[name]
        if task["blocked"] or name in self._void:
            raise NoValue("operand-missing", f"{name} cannot be measured")
        if name not in self._known and "formula" in task:
            value = self.of_tree(parse_formula(task["formula"]), name)
            self._known[name] = value * Decimal(repr(task["scale"]))
        elif name not in self._known:
            self._known[name] = Decimal(f"{self._statistic(task):.15g}")
        return self._known[name]

    def of_tree(self, tree: Node, own: str = "") -> Decimal:
        values = {}
        for text, _ in references(tree):
            values[text] = [self.of_task(name) for name in _matching(self.tasks, text, own)]
        return Decimal(evaluate(tree, values.__getitem__))

    def of_claim(self, holds: str) -> str:
        return " and ".join(
            f"{float(self.of_tree(left)):.6g} {sign} {float(self.of_tree(right)):.6g}"
            for sign, left, right in parse_claim(holds)
        )

    def _statistic(self, task: dict[str, Any]) -> float:
        experiment = self._experiments[task["experiment"] or next(iter(self._experiments))]
        values = []
        for index in range(len(experiment["seeds"] or ()) or experiment["runs"] or 1):
            path = OUTPUTS / experiment["id"] / f"run{index}" / "metrics.json"
            metrics = json.loads(path.read_bytes()) if path.is_file() else {}
            if task["id"] not in metrics:
                raise NoValue("operand-missing", f"{task['id']} is not in {path}")
            values.append(metrics[task["id"]])
        if task["statistic"] == "std":
            return float((statistics.stdev if task["ddof"] else statistics.pstdev)(values))
        return float(STATISTICS.get(task["statistic"], statistics.mean)(values))


def main() -> int:
    manifest = json.loads((ARTIFACT / "rra.json").read_text(encoding="utf-8"))
    recorded = {each["id"]: each for each in (manifest["observations"] or {}).get("tasks", ())}
    values, status = Values(manifest["plan"], void_in(recorded)), 0
    for name, task in values.tasks.items():
        if "formula" in task:
            then = recorded.get(name, {}).get("value")
            try:
                said = f"{float(values.of_task(name)):.12g}"
            except NoValue as error:
                said, status = f"no value: {error}", 1
            then = "none" if then is None else f"{then:.12g}"
            print(f"{name}: {said}; recorded: {then}; the paper: {task['reported'] or 'none'}")
    for claim in manifest["plan"].get("claim", ()):
        try:
            print(f"{claim['id']} claims that {values.of_claim(claim['holds'])}")
        except NoValue as error:
            print(f"{claim['id']}: no value: {error}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
