"""The cells of one of the paper's tables as a [[table]], if that expands to just the same tasks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rra.base.errors import RraError
from rra.drafting.claim import Claim, slug
from rra.drafting.grid_writer import Keys
from rra.drafting.labels import without_citations
from rra.drafting.links import Link
from rra.drafting.shared_extract import AXES, Labels, Lines, Spot, with_variables
from rra.drafting.tasks import described, kind_of, printed_by, route_keys, seen_as, why_open
from rra.drafting.trial import Trial
from rra.records import plantext
from rra.records.paper import Paper
from rra.records.plan import Plan, Task
from rra.records.planfile import parse_plan
from rra.records.shapes import LEVELS

_PARTS = ("rows", "columns", "cells")
_PLACE = ("experiment", "at")
_DEFAULTS = {"statistic": "single", "scale": 1}
_MOST_OFFERED = 3
_TAKE = (
    "To take a candidate for all of its cells, put its lines in place of the first blocked line."
)
_TAKE_ONE = "To take a candidate, put its line in the [[table]], in place of any for that cell"
_WRITE = (
    "No one selector fits the cells. Put an extract in place of the first blocked line, with a "
    "variable such as {column} for the words that change, and give each line its words."
)


@dataclass(frozen=True)
class DraftedTable:
    lines: list[str]
    ids: dict[str, str]  # each task's, by its claim's
    advice: dict[str, str]  # by a task's id


def table_lines(keys: Keys, others: Mapping[str, Keys] | None = None) -> list[str]:
    """One line for each row and column. `others` has those that are left out, as comments."""
    lines = plantext.lines({key: each for key, each in keys.items() if key not in _PARTS})
    for part in _PARTS:
        lines += plantext.dotted(part, keys.get(part, {}))
        lines += plantext.commented(plantext.dotted(part, (others or {}).get(part, {})))
    return lines


def table_id(number: str, taken: set[str]) -> str:
    return slug([f"t{number}"], taken)


def named(labels: Labels) -> str:
    return slug(map(without_citations, labels), set())


def drafted_table(
    links: Sequence[tuple[Link, list[Trial]]],
    name: str,
    paper: Paper,
    experiments: list[Keys],
    kept: Sequence[Trial],
) -> DraftedTable | None:
    """Each link comes with its own trials. None where a [[table]] cannot say these cells."""
    for is_named in (True, False):
        with suppress(RraError, _Differs):
            return _Writer(links, name, paper, experiments).table(kept, is_named=is_named)
    return None


class _Differs(Exception):
    """The table expands to other tasks than are meant."""


def _spot(claim: Claim) -> Spot:
    return (claim.cell.row, claim.cell.column) if claim.cell else ((), ())


def _are_distinct(routes: Mapping[Spot, Keys]) -> dict[Spot, Keys]:
    """Those that read a number which no other does."""
    keys = {s: repr([each.get(k) for k in (*_PLACE, "extract")]) for s, each in routes.items()}
    counts = Counter(keys.values())
    return {spot: each for spot, each in routes.items() if counts[keys[spot]] == 1}


class _Writer:
    def __init__(
        self,
        links: Sequence[tuple[Link, list[Trial]]],
        name: str,
        paper: Paper,
        experiments: list[Keys],
    ) -> None:
        self.paper, self.experiments = paper, experiments
        self.links = {_spot(link.claim): link for link, _ in links}
        self.own = {_spot(link.claim): own for link, own in links}
        if len(self.links) < len(links):
            raise _Differs
        self.keys: Keys = {"id": name, "number": links[0][0].claim.table}
        self.lines: Lines = {r: {} for r, _ in self.links}, {c: {} for _, c in self.links}
        self.cells: dict[Spot, Keys] = {}
        self.ids: dict[Spot, str] = {}
        self.sure = {s: route_keys(x.claim, x.sure) for s, x in self.links.items() if x.sure}
        self.placed: dict[Spot, Keys] = {}  # the points that the rows and columns give

    def table(self, kept: Sequence[Trial], *, is_named: bool) -> DraftedTable:
        routes = self.sure or self._candidates(0)
        self._place(routes)
        chosen = self.sure or _are_distinct(routes)
        rest = self._rest(chosen, adds=True)
        for key in {key: 0 for each in rest.values() for key in each} if self.sure else ():
            if not self._hoist(key, {spot: each.get(key) for spot, each in rest.items()}):
                for spot in (spot for spot in rest if key in rest[spot]):
                    self.cells.setdefault(spot, {})[key] = rest[spot][key]
        self._name(is_named)
        self._find_ids()
        self._block(chosen)
        self._check(self._written(), self.sure)
        below = [*self._linked()] if self.sure else [*self._offers(chosen, kept)]
        lines = ["[[table]]", *table_lines(self._written(), self._left_out()), *below]
        ids = {link.claim.id: self.ids[spot] for spot, link in self.links.items()}
        advice = {self.ids[s]: self._advice(s) for s, x in self.links.items() if x.candidates}
        return DraftedTable(lines, ids, advice)

    def _candidates(self, rank: int) -> dict[Spot, Keys]:
        links = ((spot, x) for spot, x in self.links.items() if x.candidates[rank:])
        return {spot: route_keys(x.claim, x.candidates[rank]) for spot, x in links}

    def _axis(self, values: Mapping[Spot, Any]) -> int | None:
        """The one whose lines decide the values."""
        for axis in (0, 1):
            seen: dict[Labels, Any] = {}
            if all(seen.setdefault(s[axis], each) == each for s, each in values.items()):
                return axis
        return None

    def _hoist(self, key: str, values: Mapping[Spot, Any], shared: Keys | None = None) -> bool:
        """Say it once for the table, or once for each row or column."""
        first = next(iter(values.values()))
        if all(each == first for each in values.values()):
            (self.keys if shared is None else shared).update({key: first} if first else {})
            return True
        if (axis := self._axis(values)) is None:
            return False
        for spot in (spot for spot in values if values[spot]):
            self.lines[axis][spot[axis]][key] = values[spot]
        return True

    def _place(self, routes: Mapping[Spot, Keys]) -> None:
        names = {spot: each["experiment"] for spot, each in routes.items()}
        points: dict[str, dict[Spot, str]] = {}
        for spot, each in routes.items():
            for variable, value in each.get("at", {}).items():
                points.setdefault(variable, {})[spot] = value
        if routes and all(self._axis(each) is not None for each in (names, *points.values())):
            at: Keys = {}
            for variable, values in points.items():
                self._hoist(variable, values, at)
            self._hoist("experiment", names)
            self.keys |= {"at": at} if at else {}
            self.placed = {s: {k: x[k] for k in _PLACE if k in x} for s, x in routes.items()}

    def _rest(self, routes: Mapping[Spot, Keys], *, adds: bool) -> dict[Spot, Keys]:
        """What the rows and columns do not say yet."""
        extracts = with_variables(
            {s: x["extract"] for s, x in routes.items()}, self.lines, adds=adds
        )
        rest = {}
        for spot, each in routes.items():
            is_placed = self.placed.get(spot) == {key: each[key] for key in _PLACE if key in each}
            kept = (key for key in each if not (is_placed and key in _PLACE))
            rest[spot] = {key: each[key] for key in kept} | {"extract": extracts[spot]}
        return rest

    def _name(self, is_named: bool) -> None:
        """A variable for each line that has none, so that no extract can pass over the line."""
        variables = {name for each in self.experiments for name in each.get("grid", ())}
        claims = {spot: link.claim for spot, link in self.links.items()}
        about = {
            "dataset": {spot: claim.dataset_name for spot, claim in claims.items()},
            "metric": {spot: claim.metric_name for spot, claim in claims.items()},
        }
        names = list(AXES)
        for key, values in about.items():
            distinct = {*values.values()}
            if len(distinct) == 1 and key not in variables:
                self._hoist(key, values)
            elif key not in variables and all(distinct) and (n := self._axis(values)) is not None:
                names[n] = key if len(distinct) == len(self.lines[n]) else names[n]
        for name, lines in zip(names, self.lines, strict=True):
            for labels, settings in lines.items() if is_named and len(lines) > 1 else ():
                is_wanted = not self.sure or name not in AXES or "experiment" in settings
                if is_wanted and settings.keys() <= Task.model_fields.keys() - about.keys():
                    lines[labels] = {name: named(labels)} | settings

    def _find_ids(self) -> None:
        lines = [
            {LEVELS.join(labels): each | {"blocked": "open"} for labels, each in settings.items()}
            for settings in self.lines
        ]
        keys = self.keys | {"rows": lines[0], "columns": lines[1]}
        [shape] = self._expanded(keys).tables
        self.ids = {(row, column): name for name, row, column in shape.cells()}
        if self.ids.keys() != self.links.keys():
            raise _Differs

    def _why(self, spots: Sequence[Spot], name: str, noun: str) -> str:
        own = [*{trial: 0 for spot in spots for trial in self.own[spot]}]
        return why_open([self.links[spot] for spot in spots], own, name, noun)

    def _block(self, chosen: Mapping[Spot, Keys]) -> None:
        """A cell that the table's own lines would give another's number is blocked by itself."""
        kinds = {s: kind_of([x], self.own[s]) for s, x in self.links.items() if not x.sure}
        if not self.sure:
            [(usual, _)] = Counter(kinds.values()).most_common(1)
            shared = [*chosen] or [spot for spot in kinds if kinds[spot] == usual]
            self.keys["blocked"] = self._why(shared, f"a cell of {self.keys['id']}", "table")
            kinds = {spot: kinds[spot] for spot in kinds.keys() - shared}
        for axis, lines in enumerate(self.lines):
            members: dict[Labels, list[Spot]] = {}
            for spot in self.links:
                members.setdefault(spot[axis], []).append(spot)
            whole = {
                labels: spots
                for labels, spots in members.items()
                if {kinds.get(spot) for spot in spots} in ({"no-command"}, {"no-number"})
            }
            for labels, spots in whole.items():
                lines[labels]["blocked"] = self._why(spots, "", AXES[axis])
            kinds = {spot: kind for spot, kind in kinds.items() if spot[axis] not in whole}
        for spot in (spot for spot in self.links if spot in kinds):
            self.cells[spot] = {"blocked": self._why([spot], self.ids[spot], "cell")}

    def _written(self) -> Keys:
        rows, columns = ({LEVELS.join(k): v for k, v in each.items()} for each in self.lines)
        cells = {self.ids[spot]: each for spot, each in self.cells.items()}
        return self.keys | {"rows": rows, "columns": columns, "cells": cells}

    def _left_out(self) -> dict[str, Keys]:
        tables = (each for each in self.paper.tables if each.number == self.keys["number"])
        cells = [cell for table in tables for cell in table.cells if cell.printed]
        others: dict[str, Keys] = {}
        for axis, lines in enumerate(self.lines):
            names = {k: "" for each in lines.values() for k in each}
            names = {
                k: "" for k in names if k not in Task.model_fields or k in ("dataset", "metric")
            }
            every = ((cell.row, cell.column)[axis] for cell in cells)
            others[_PARTS[axis]] = {
                LEVELS.join(x): names or {AXES[axis]: named(x)} for x in every if x not in lines
            }
        return others

    def _expanded(self, keys: Keys) -> Plan:
        text = plantext.document({"experiment": self.experiments, "table": [keys]})
        return parse_plan(text, "", self.paper)

    def _check(self, keys: Keys, routes: Mapping[Spot, Keys]) -> None:
        """Just these cells are measured, and each as it would be as a task of its own."""
        plan = self._expanded(keys)
        for spot, name in self.ids.items():
            task, route = plan.tasks.get(name), routes.get(spot)
            if not task or task.reported != self.links[spot].claim.reported:
                raise _Differs
            if bool(task.blocked) == bool(route):
                raise _Differs
            if route:
                experiment = plan.experiments[plan.experiment_id(task)]
                at = experiment.point.at if experiment.point else {}
                found = task.model_copy(update={"experiment": experiment.launcher_id, "at": at})
                if _reading(found) != _reading(Task(id=name, **route)):
                    raise _Differs

    def _linked(self) -> Iterator[str]:
        for spot, link in self.links.items():
            if link.sure:
                yield from plantext.comment(f"{self.ids[spot]} is linked to {seen_as(link.sure)}.")
        for spot in (spot for spot, link in self.links.items() if link.candidates):
            yield from plantext.comment(f"{self.ids[spot]} is open. {_TAKE_ONE}.")
            for said, line in self._own_offers(spot):
                yield from [*plantext.comment(said), f"#   {line}"]

    def _own_offers(self, spot: Spot) -> Iterator[tuple[str, str]]:
        link = self.links[spot]
        given = [self.keys, *(each[spot[axis]] for axis, each in enumerate(self.lines))]
        undone = {key: x for key, x in _DEFAULTS.items() if any(key in each for each in given)}
        for number, candidate in enumerate(link.candidates, 1):
            keys = undone | route_keys(link.claim, candidate)
            yield described(number, candidate), plantext.dotted("cells", {self.ids[spot]: keys})[0]

    def _advice(self, spot: Spot) -> str:
        offers = (f"  {said}\n    {line}" for said, line in self._own_offers(spot))
        whole = "" if self.sure else " The plan also says how to finish the whole table."
        return "\n".join([f" — {_TAKE_ONE}.{whole}", *offers])

    def _offers(self, chosen: Mapping[Spot, Keys], kept: Sequence[Trial]) -> Iterator[str]:
        yield from plantext.comment(_TAKE if chosen else _WRITE)
        for rank in range(_MOST_OFFERED if chosen else 0):
            routes = {spot: x for spot, x in self._candidates(rank).items() if spot in chosen}
            if _are_distinct(routes).keys() != chosen.keys():
                return
            rest, [first, *_] = self._rest(routes, adds=False), routes
            shared = {
                key: value
                for key, value in rest[first].items()
                if key not in _PLACE and all(each.get(key) == value for each in rest.values())
            }
            own = {s: {k: v for k, v in x.items() if k not in shared} for s, x in rest.items()}
            cells = {self.ids[spot]: each for spot, each in own.items() if each}
            written = {key: each for key, each in self._written().items() if key != "blocked"}
            try:
                self._check(written | shared | {"cells": written["cells"] | cells}, routes)
            except (RraError, _Differs):
                if rank == 0:
                    raise
                return
            said = described(rank + 1, self.links[first].candidates[rank])
            yield from plantext.comment(f"{said} That is for {self.ids[first]}.")
            yield from (f"#   {line}" for line in table_lines(shared | {"cells": cells}))
        if not chosen:
            yield from self._examples(kept)

    def _examples(self, kept: Sequence[Trial]) -> Iterator[str]:
        """What the runs print, as a start for an extract."""
        links = self.links.values()
        found = {repr(c.extract): (x.claim, c) for x in links for c in x.candidates}.values()
        claim = next(iter(links)).claim
        offers = [*found] or [(claim, each) for trial in kept for each in printed_by(trial, claim)]
        for number, (claim, candidate) in enumerate(offers[: 2 * _MOST_OFFERED], 1):
            keys = route_keys(claim, candidate)
            lines = plantext.lines(
                {k: v for k, v in keys.items() if not (self.placed and k in _PLACE)}
            )
            yield from plantext.comment(f"Candidate {number}: {seen_as(candidate)}.")
            yield from (f"#   {line}" for line in lines)


def _reading(task: Task) -> list[object]:
    """A variable's value is escaped a little more than a drafted pattern is."""
    extract = task.extract.model_dump_json().replace("\\\\-", "-") if task.extract else None
    return [task.experiment, task.at, task.statistic, task.paper_runs, task.scale, extract]
