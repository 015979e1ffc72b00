"""Expand a plan's grids and tables. All that follows sees only the result."""

from collections.abc import Iterator, Mapping
from typing import Any

from rra.base.units import listed, suggestion
from rra.records.expansion.grids import Grid, Keys, Place, check_count, data_of, experiments_of
from rra.records.expansion.tables import Sheet
from rra.records.expansion.variables import (
    SELECTORS,
    PlanFault,
    Values,
    filled,
    filled_selector,
    names_in,
)
from rra.records.paper import Paper
from rra.records.plan import Plan, as_text
from rra.records.planchecks import experiment_faults
from rra.records.written import WrittenPlan

_AT_A_POINT = ("task", "figure")  # the entries that pick a point with `at`
_FILLED = ("dataset", "metric", "location", "blocked", "formula", "file")


def expanded(written: WrittenPlan, paper: Paper | None) -> Keys:
    """The keys of a `Plan`, for it to check. Raises PlanFault."""
    keys = {name: getattr(written, name) for name in Plan.model_fields}
    every = [Grid(each) for each in written.experiment]
    grids = {grid.id: grid for grid in every}
    entries = {name: keys[name] for name in _AT_A_POINT}
    has_grid = any(grid.variables for grid in every)
    if not (has_grid or written.table or any(e.at for each in entries.values() for e in each)):
        return keys | {"experiment": [grid.template for grid in every]}
    if faults := list(experiment_faults(written)):
        raise PlanFault(*faults)
    count = len(written.task) + sum(len(t.rows) * len(t.columns) for t in written.table)
    check_count(count, "table", "tasks")
    _check_variables(written, every)
    sheets = _sheets(written, paper, grids)
    placed: dict[str, list[tuple[Keys, Grid | None, Place]]] = {name: [] for name in entries}
    for sheet in sheets:
        placed["task"] += [_placed(*cell, grids) for cell in sheet.tasks()]
    for name, each in entries.items():
        placed[name] += _entries(name, each, grids)
    keys["experiment"] = experiments_of(grids)
    for name, found in placed.items():
        # A blocked task runs nothing, so its point may be none of the plan's.
        keys[name] = [e | {"experiment": g.ids.get(place)} if g else e for e, g, place in found]
    keys["data"] = [entry for data in written.data for entry in data_of(data, grids)]
    keys["grids"] = [grid.template for grid in grids.values() if grid.variables]
    accounted = {cell for sheet in sheets for cell in sheet.taken()}
    return keys | {"tables": [sheet.shape(accounted) for sheet in sheets]}


def _sheets(written: WrittenPlan, paper: Paper | None, grids: Mapping[str, Grid]) -> list[Sheet]:
    sheets, faults = [], list[str]()
    for table in written.table:
        try:
            sheets.append(Sheet(table, paper, grids))
        except PlanFault as fault:
            faults += fault.args
    if faults:
        raise PlanFault(*faults)
    return sheets


def _check_variables(written: WrittenPlan, grids: list[Grid]) -> None:
    """If nothing uses a variable, one number would be compared with several of the paper's."""
    entries = written.model_dump(include={*_AT_A_POINT, "table", "data"}, exclude_defaults=True)
    read, shared = set(names_in(entries)), {grid.id: grid.variables for grid in grids}
    for grid in grids:
        used = {*read, *names_in(grid.template)}
        used |= {name for need in grid.experiment.needs for name in shared[need]}
        for name in (
            name for name, each in grid.variables.items() if each[1:] and name not in used
        ):
            raise PlanFault(
                f"experiment {grid.id!r}, grid: nothing uses the variable {name!r}, so its values "
                f"would all give the same run; write {{{name}}} in the command"
            )


def _entries(
    table: str, entries: Any, grids: Mapping[str, Grid]
) -> Iterator[tuple[Keys, Grid | None, Place]]:
    for entry in entries:
        keys = entry.model_dump(mode="json", exclude_defaults=True)
        yield _placed(f"{table} {entry.id!r}", keys, None, grids)


def _placed(
    place: str, keys: Keys, variables: Values | None, grids: Mapping[str, Grid]
) -> tuple[Keys, Grid | None, Place]:
    """A task or figure with its variables replaced, and its point. Only a cell has `variables`."""
    at, point = keys.pop("at", {}), Place()
    try:
        if not isinstance(at, dict):
            raise ValueError("at must be a table, such as { key = value }")
        values = {**(variables or {}), **at}
        if grid := _grid_of(keys, grids):
            for name in (name for name in at if name not in grid.variables):
                raise ValueError(f"at: {grid.unknown(name)}")
            if "blocked" in keys and not values.keys() >= grid.variables.keys():
                return keys, grid, point
            point = grid.place(values)
            values |= grid.values(point)
            grid.used.update([] if "blocked" in keys else [point])
        elif at and "blocked" not in keys:
            raise ValueError("at picks a point of an experiment, and it has none")
        return _filled(keys, values) if values or variables is not None else keys, grid, point
    except ValueError as error:
        raise PlanFault(f"{place}: {error}") from None


def _grid_of(keys: Keys, grids: Mapping[str, Grid]) -> Grid | None:
    if "formula" in keys:  # its operands may be of any points
        return None
    if name := as_text(keys.get("experiment")):
        if str(name) not in grids:
            raise ValueError(f"there is no experiment {name!r}; {suggestion(str(name), grids)}")
        return grids[name]
    if "blocked" in keys and (len(grids) > 1 or "extract" not in keys):
        return None
    if len(grids) > 1:
        raise ValueError(f"name its experiment, one of {listed([*grids], 50)}")
    return next(iter(grids.values()))


def _filled(keys: Keys, values: Values) -> Keys:
    for name in names_in([keys.get(key) for key in (*SELECTORS, "file")]):
        if name not in values and "blocked" not in keys:
            raise ValueError(
                f"there is no variable {name!r}; it has {listed([*values]) or 'none'}. "
                rf"In a pattern, the braces themselves are written \{{{name}\}}"
            )
    done = {key: filled_selector(keys[key], values) for key in SELECTORS if key in keys}
    return keys | done | {key: filled(keys[key], values) for key in _FILLED if key in keys}
