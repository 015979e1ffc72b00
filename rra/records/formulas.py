"""A plan's formulas and claims, parsed, with each id and glob resolved to its tasks."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from rra.base.limits import limit
from rra.base.units import listed, suggestion
from rra.extract.formula import Comparison, Node, parse_claim, parse_formula, references

_MOST_FAULTS = 20  # each suggestion is a search of all ids


@dataclass(frozen=True)
class Formula:
    tree: Node
    names: Mapping[str, tuple[str, ...]]  # the tasks of each id or glob
    operands: tuple[str, ...]


@dataclass(frozen=True)
class Condition:
    comparisons: Sequence[Comparison]
    names: Mapping[str, tuple[str, ...]]
    operands: tuple[str, ...]


class Formulas:
    """With any `faults`, the rest is incomplete."""

    def __init__(
        self, ids: Sequence[str], formulas: Mapping[str, str], claims: Mapping[str, str]
    ) -> None:
        self._places = {name: place for place, name in enumerate(ids)}
        self._sorted, self._globs = sorted(ids), dict[str, list[str]]()
        self._room = 10 * limit("RRA_MAX_TASKS")
        self.tasks: dict[str, Formula] = {}  # each after its operands
        self.claims: dict[str, Condition] = {}
        self.faults: list[str] = []
        for name, text in formulas.items():
            try:
                tree = parse_formula(text)
                self.tasks[name] = Formula(tree, *self._resolved([tree], name))
            except ValueError as error:
                self.faults.append(f"task {name!r}, formula: {error}")
            if self.faults[_MOST_FAULTS:]:
                return
        for name, text in claims.items():
            try:
                parsed = parse_claim(text)
                sides = [side for each in parsed for side in (each.left, each.right)]
                self.claims[name] = Condition(parsed, *self._resolved(sides, None))
            except ValueError as error:
                self.faults.append(f"claim {name!r}, holds: {error}")
            if self.faults[_MOST_FAULTS:]:
                return
        self.faults += self._put_in_order()

    def behind(self, names: Iterable[str]) -> list[str]:
        """These tasks, and all that they are computed from, in the plan's order."""
        waiting = list(dict.fromkeys(names))
        seen = set(waiting)
        for name in waiting:
            operands = self.tasks[name].operands if name in self.tasks else ()
            waiting += [each for each in operands if each not in seen]
            seen.update(operands)
        return sorted(seen, key=self._places.__getitem__)

    def _resolved(
        self, trees: list[Node], own: str | None
    ) -> tuple[dict[str, tuple[str, ...]], tuple[str, ...]]:
        names = {}
        for text, takes_many in chain.from_iterable(map(references, trees)):
            # A row's average can be named like the cells that it averages.
            found = [text] if text in self._places else [n for n in self._glob(text) if n != own]
            if not found:
                advice = suggestion(text, self._places.keys() - {own})[:600]
                raise ValueError(f"there is no task {text!r}; {advice}")
            if found[1:] and not takes_many:
                raise ValueError(
                    f"{{{text}}} is {listed(found, 3)}; put it directly inside mean, median, sum, "
                    "min or max"
                )
            names[text], self._room = tuple(found), self._room - len(found)
            if self._room < 0:
                raise ValueError("the formulas name too many tasks; RRA_MAX_TASKS raises the limit")
        if not names:
            raise ValueError("it names no {task}, so nothing in it would be measured")
        return names, tuple(dict.fromkeys(chain.from_iterable(names.values())))

    def _glob(self, text: str) -> list[str]:
        if text not in self._globs:
            start = re.split(r"[*?[]", text)[0]
            low, high = (bisect_left(self._sorted, start + end) for end in ("", "\U0010ffff"))
            found = filter(re.compile(translate(text)).match, self._sorted[low:high])
            self._globs[text] = sorted(found, key=self._places.__getitem__)
        return self._globs[text]

    def _put_in_order(self) -> Iterator[str]:
        tasks, depths, most = self.tasks, dict[str, int](), limit("RRA_MAX_NESTING")
        graph = {name: [n for n in each.operands if n in tasks] for name, each in tasks.items()}
        try:
            self.tasks = {name: tasks[name] for name in TopologicalSorter(graph).static_order()}
        except CycleError as error:
            circle = error.args[1][::-1]
            yield f"task {circle[0]!r}, formula: it is circular: {' → '.join(circle)[:600]}"
            return
        for name in self.tasks:
            depths[name] = 1 + max((depths[each] for each in graph[name]), default=0)
            if depths[name] > most:
                yield (
                    f"task {name!r}, formula: it is nested in more than {most} others; "
                    "RRA_MAX_NESTING raises the limit"
                )
                return
