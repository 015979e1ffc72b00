"""An agent's changes to a plan, merged into it by id."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from rra.base.errors import RraError
from rra.pipeline.plan_store import PlanText
from rra.records import plantext
from rra.records.edits import Edit
from rra.records.expansion.compact import Tables, cells_of, change_cell, flat, in_its_grid
from rra.records.paper import Paper
from rra.records.plan import Plan
from rra.records.planfile import read_toml

_ROUTE = ("experiment", "at", "extract", "spread", "inner_runs", "formula", "scale", "blocked")
_TABLES = {"experiment": "id", "table": "id", "task": "id", "ambiguity": "id", "data": "path"}


def revised(
    base: Plan,
    toml: str,
    blocked: Mapping[str, str],
    edits: Iterable[Edit],
    written: Tables | None = None,
) -> Tables:
    """`written` is the base with its grids and tables, if they are to be kept. Raises RraError."""
    changes, plan = read_toml(toml, "toml"), deepcopy(written) if written else flat(base)
    cells = cells_of(base) if plan.get("table") else {}
    has_grid = any("grid" in each for each in plan["experiment"])
    if odd := changes.keys() - {*_TABLES, "environment", "title"}:
        raise RraError(
            f"toml: it may hold {', '.join(_TABLES)} and environment, and not {min(odd)!r}. "
            "Files are changed with the tools edit and write_file."
        )
    for table, key in _TABLES.items():
        entries = {each[key]: each for each in plan.get(table, ())}
        given = changes.get(table, [])
        if not isinstance(given, list) or not all(_is_keyed(each, key) for each in given):
            raise RraError(f"toml: write each as [[{table}]], with its {key}.")
        for each in given:
            task = in_its_grid(each, base) if has_grid else each
            if table == "task" and each["id"] in cells:
                keys = {k: v for k, v in task.items() if k not in ("id", "reported")}
                change_cell(plan, cells[each["id"]], each["id"], keys)
            else:
                entries[each[key]] = (
                    _task(entries.get(each[key]), task) if table == "task" else each
                )
        plan[table] = list(entries.values())
    for name in (name for name in blocked if name in cells):
        change_cell(plan, cells[name], name, {"blocked": blocked[name]})
    first, *others = (written or flat(base))["experiment"]
    only = {} if others else {"experiment": first["id"]}
    plan["table"] = [only | each for each in plan["table"]]
    plan["task"] = [
        _task(each, {"blocked": blocked[each["id"]]})
        if each["id"] in blocked
        else (only if "extract" in each else {}) | each
        for each in plan["task"]
    ]
    plan["file"] = [*plan.get("file", ()), *(entry for edit in edits for entry in _files(edit))]
    return plan | {key: changes[key] for key in ("environment", "title") if key in changes}


def _is_keyed(entry: object, key: str) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get(key), str)


def _task(old: Tables | None, new: Tables) -> Tables:
    """A new route takes the whole place of the old one. The task's identity stays."""
    is_rerouted = bool({"extract", "formula", "blocked"} & new.keys())
    return {k: v for k, v in (old or {}).items() if not (is_rerouted and k in _ROUTE)} | new


def _files(edit: Edit) -> Iterator[Tables]:
    for each in edit.replacements:
        change = (
            {"find": each.find, "replace": each.replace} if each.find else {"text": each.replace}
        )
        said = edit.model_dump(include={"section", "reason", "trigger"})
        yield {"path": each.path, **change, **said, "maker": "model"}


def pruned(tables: Tables) -> Tables:
    """Without the experiments that no task rests on."""
    needs = {each["id"]: each.get("needs", []) for each in tables["experiment"]}
    read = [each for each in tables.get("task", ()) if not {"blocked", "formula"} & each.keys()]
    used = [each.get("experiment") for each in (*read, *tables.get("figure", ()))]
    used += [name for table in tables.get("table", ()) for name in _named_by(table)]
    for name in used:
        more = needs.get(name, []) if isinstance(name, str) else []
        used += [n for n in (more if isinstance(more, list) else [more]) if n not in used]
    kept = [each for each in tables["experiment"] if each["id"] in used]
    tables = tables | {"experiment": kept if kept and None not in used else tables["experiment"]}
    if not used:
        tables["experiment"] = [e for e in tables["experiment"] if not e.get("needs")][:1]
    # A draft names its decisions after their experiment.
    gone = tuple(f"{name}-" for name in needs.keys() - {e["id"] for e in tables["experiment"]})
    tables["ambiguity"] = [
        each
        for each in tables.get("ambiguity", ())
        if each.get("tasks") or not each["id"].startswith(gone)
    ]
    return tables


def _named_by(table: Tables) -> list[Any]:
    parts = (table.get(key) for key in ("rows", "columns", "cells"))
    lines = [line for part in parts if isinstance(part, dict) for line in part.values()]
    named = [
        line["experiment"] for line in lines if isinstance(line, dict) and "experiment" in line
    ]
    return (
        named
        if {"blocked", "formula"} & table.keys() and "experiment" not in table
        else [table.get("experiment"), *named]
    )


def as_plan(tables: Tables, paper: Paper | None = None) -> Plan:
    """Raises RraError."""
    try:
        return PlanText(plantext.document(tables), "The plan", None).parse(paper)
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise RraError(f"The plan: {error}.") from None
