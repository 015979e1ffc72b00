"""An experiment with a grid becomes one experiment for each point that is used."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from graphlib import TopologicalSorter
from itertools import product
from typing import Any

from rra.base.files import digest
from rra.base.limits import limit
from rra.base.units import listed, suggestion
from rra.records.expansion.variables import (
    PlanFault,
    Values,
    filled,
    filled_command,
    filled_parameter,
    names_in,
    shell_variables,
)
from rra.records.plan import Data, as_text
from rra.records.written import WrittenExperiment

Place = tuple[int, ...]  # for each variable of a grid, the position of its value
Keys = dict[str, Any]

_FILLED = ("notebook", "workdir", "env", "outputs", "shipped")
_LONGEST_ID = 80  # the folder of a run has the id and more in its name


def check_count(count: int, place: str, what: str) -> None:
    if count > (most := limit("RRA_MAX_TASKS")):
        raise PlanFault(
            f"{place}: that makes {count:,} {what}, and the limit is {most:,}; "
            "set RRA_MAX_TASKS to raise it"
        )


def _number(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


class Grid:
    """One experiment as it is written. Without variables it has one point, itself."""

    def __init__(self, experiment: WrittenExperiment) -> None:
        self.experiment, self.id, self.variables = experiment, experiment.id, experiment.grid
        self.template = experiment.model_dump(mode="json", exclude_defaults=True, exclude={"grid"})
        self._place = f"experiment {self.id!r}"
        check_count(math.prod(map(len, self.variables.values())), f"{self._place}, grid", "points")
        self._texts = {name: [*map(as_text, each)] for name, each in self.variables.items()}
        self._positions: dict[str, dict[float | str, int]] = {
            name: {_number(text): n for n, text in enumerate(texts)}
            | {text: n for n, text in enumerate(texts)}
            for name, texts in self._texts.items()
        }
        self.used: set[Place] = set() if self.variables else {()}
        self.ids: dict[Place, str] = {}
        if self.variables:
            self._check_names()

    def _check_names(self) -> None:
        """Inside quotes a `{word}` may be awk's or Python's, so there only a near miss counts."""
        experiment = self.experiment
        commands = [experiment.command, experiment.smoke, *(v.command for v in experiment.variants)]
        found = [pair for command in commands for pair in shell_variables(command or "")]
        sure = [each[1] for each, quote in found if not quote]
        sure += names_in([self.template.get(key) for key in _FILLED if key != "env"])
        for name in (
            names_in([commands, self.template.get("parameters"), experiment.env, sure]) + sure
        ):
            is_meant = name in sure or get_close_matches(name, self.variables, cutoff=0.8)
            if name not in (*self.variables, "seed") and is_meant:
                raise PlanFault(f"{self._place}: {self.unknown(name)}")

    def unknown(self, name: str) -> str:
        if not self.variables:
            return f"there is no variable {name!r}, since {self.id!r} has no grid"
        return (
            f"the grid of {self.id!r} has no variable {name!r}; it has {listed([*self.variables])}"
        )

    def position(self, name: str, value: Any) -> int:
        """`0.10` names the value `0.1` too. Raises ValueError."""
        positions, text = self._positions[name], as_text(value)
        if (found := positions.get(text, positions.get(_number(text)))) is None:
            known = listed(self._texts[name], 50)
            raise ValueError(f"the grid of {self.id!r} has no {name} {text!r}; it has {known}")
        return found

    def place(self, at: Values) -> Place:
        """A variable with one value need not be given. Raises ValueError."""
        for name, texts in self._texts.items():
            if name not in at and len(texts) > 1:
                others = [other for other in at if other not in self.variables]
                shown = [text or '""' for text in texts]
                raise ValueError(
                    f"it needs a value for {name}, one of {listed(shown, 50)}"
                    + (f"; the grid of {self.id!r} has no {listed(others)}" if others else "")
                )
        return tuple(self.position(name, at[name]) if name in at else 0 for name in self.variables)

    def values(self, place: Place) -> dict[str, Any]:
        return {
            name: each[n] for (name, each), n in zip(self.variables.items(), place, strict=True)
        }

    def agreeing(self, at: Values) -> Iterator[Place]:
        """Every point that has these values, for the variables that it shares with them."""
        return product(
            *(
                [self.position(name, at[name])] if name in at else range(len(each))
                for name, each in self.variables.items()
            )
        )

    def name_points(self, taken: set[str]) -> None:
        """An id is part of a run's key, so it depends on other points only if it is theirs too."""
        for place in sorted(self.used):
            texts = [*map(as_text, self.values(place).values())]
            words = (re.sub(r"[^A-Za-z0-9_.+-]+", "_", text).strip("_") or "none" for text in texts)
            name = "-".join([self.id, *words])
            if texts and (len(name) > _LONGEST_ID or name.lower() in taken):
                name = f"{name[: _LONGEST_ID - 9]}-{digest([self.id, texts])[:8]}"
            taken.add(name.lower())
            self.ids[place] = name

    def at(self, place: Place) -> Keys:
        """The keys of one point's experiment, but for `needs`."""
        if not self.variables:
            return dict(self.template)
        keys, values = dict(self.template), self.values(place)
        keys |= {key: filled(keys[key], values) for key in _FILLED if key in keys}
        if "parameters" in keys:
            keys["parameters"] = filled_parameter(keys["parameters"], values)
        if "stop" in keys:
            keys["stop"] = filled(keys["stop"], values, re.escape)
        try:
            keys |= _commands(keys, values)
            keys["variants"] = [v | _commands(v, values) for v in keys.get("variants", ())]
        except ValueError as error:
            raise PlanFault(f"{self._place}: {error}") from None
        at = {name: as_text(value) for name, value in values.items()}
        return keys | {"id": self.ids[place], "point": {"grid": self.id, "at": at}}


def _commands(keys: Keys, values: Values) -> Keys:
    return {key: filled_command(keys[key], values) for key in ("command", "smoke") if key in keys}


def experiments_of(grids: Mapping[str, Grid]) -> list[Keys]:
    """Once tasks and figures have marked their points. It names them, and adds those needed."""
    order = TopologicalSorter({name: grid.experiment.needs for name, grid in grids.items()})
    needs: dict[tuple[str, Place], list[tuple[Grid, Place]]] = {}
    runs = links = 0
    for grid in (grids[name] for name in reversed([*order.static_order()])):
        grid.used = grid.used or set(grid.agreeing({}))
        runs += len(grid.used) * len(grid.experiment.run_seeds) if grid.variables else 0
        check_count(runs, f"experiment {grid.id!r}", "runs")
        for place, needed in product(grid.used, map(grids.__getitem__, grid.experiment.needs)):
            try:
                places = list(needed.agreeing(grid.values(place)))
            except ValueError as error:
                raise PlanFault(f"experiment {grid.id!r}, needs: {error}") from None
            needed.used.update(places)
            needs.setdefault((grid.id, place), []).extend((needed, each) for each in places)
            links += len(places)
            check_count(links, f"experiment {grid.id!r}, needs", "points to start from")
    taken = {name.lower() for name in grids}
    for grid in grids.values():
        grid.name_points(taken)
    return [
        grid.at(place) | {"needs": [g.ids[each] for g, each in needs.get((grid.id, place), ())]}
        for grid in grids.values()
        for place in grid.ids
    ]


def data_of(data: Data, grids: Mapping[str, Grid]) -> list[Keys]:
    """A path with variables becomes one entry for each file, which only its own points need."""
    keys, place = data.model_dump(exclude_defaults=True), f"data {data.path!r}"
    known = {name for grid in grids.values() for name in grid.variables}
    users = [grids[name] for name in data.experiments]
    if not known or not (names := names_in(data.path)):
        return [keys | {"experiments": [name for grid in users for name in grid.ids.values()]}]
    if unknown := [name for name in names if name not in known]:
        raise PlanFault(f"{place}: no grid has {unknown[0]!r}; {suggestion(unknown[0], known)}")
    users = users or [grid for grid in grids.values() if names[0] in grid.variables]
    entries: dict[str, Keys] = {}
    for grid in users:
        if lacking := [name for name in names if name not in grid.variables]:
            raise PlanFault(f"{place}: {grid.unknown(lacking[0])}")
        for point, name in grid.ids.items():
            values = {key: value for key, value in grid.values(point).items() if key in names}
            entry = filled(keys, values) | {"experiments": []}
            entries.setdefault(entry["path"], entry)["experiments"].append(name)
    if data.sha256 and len(entries) > 1:
        raise PlanFault(f"{place}: it names several files, so leave out sha256; a build records it")
    return list(entries.values())
