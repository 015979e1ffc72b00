"""An agent's changes to a plan, merged into it by id."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rra.base.errors import RraError
from rra.pipeline.plan_store import PlanText
from rra.records import plantext
from rra.records.edits import Edit
from rra.records.plan import Plan
from rra.records.planfile import read_toml

Tables = dict[str, Any]

_ROUTE = ("experiment", "extract", "scale", "blocked")
_TABLES = {"experiment": "id", "task": "id", "ambiguity": "id", "data": "path"}


def revised(base: Plan, toml: str, blocked: Mapping[str, str], edits: Iterable[Edit]) -> Tables:
    """Raises RraError."""
    changes, plan = read_toml(toml, "toml"), base.model_dump(mode="json", exclude_defaults=True)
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
            entries[each[key]] = _task(entries.get(each[key]), each) if table == "task" else each
        plan[table] = list(entries.values())
    only = base.experiment[0].id
    plan["task"] = [
        _task(each, {"blocked": blocked[each["id"]]})
        if each["id"] in blocked
        else ({"experiment": only} if len(base.experiment) == 1 and "extract" in each else {})
        | each
        for each in plan["task"]
    ]
    plan["file"] = [*plan.get("file", ()), *(entry for edit in edits for entry in _files(edit))]
    return plan | {key: changes[key] for key in ("environment", "title") if key in changes}


def _is_keyed(entry: object, key: str) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get(key), str)


def _task(old: Tables | None, new: Tables) -> Tables:
    """A new route takes the whole place of the old one. The task's identity stays."""
    is_rerouted = "extract" in new or "blocked" in new
    return {k: v for k, v in (old or {}).items() if not (is_rerouted and k in _ROUTE)} | new


def _files(edit: Edit) -> Iterator[Tables]:
    for each in edit.replacements:
        change = (
            {"find": each.find, "replace": each.replace} if each.find else {"text": each.replace}
        )
        said = edit.model_dump(include={"section", "reason", "trigger"})
        yield {"path": each.path, **change, **said, "maker": "model"}


def as_plan(tables: Tables, *, prune: bool) -> Plan:
    """`prune`: an experiment that no task rests on is dropped. Raises RraError."""
    if prune:
        needs = {each["id"]: each.get("needs", []) for each in tables["experiment"]}
        used = [task.get("experiment") for task in tables.get("task", ()) if "blocked" not in task]
        for name in used:
            more = needs.get(name, []) if isinstance(name, str) else []
            used += [n for n in (more if isinstance(more, list) else [more]) if n not in used]
        kept = [each for each in tables["experiment"] if each["id"] in used]
        tables = tables | {
            "experiment": kept if kept and None not in used else tables["experiment"]
        }
        if not used:
            tables["experiment"] = [e for e in tables["experiment"] if not e.get("needs")][:1]
        # A draft names its decisions after their experiment.
        gone = tuple(f"{name}-" for name in needs.keys() - {e["id"] for e in tables["experiment"]})
        tables["ambiguity"] = [
            each
            for each in tables.get("ambiguity", ())
            if each.get("tasks") or not each["id"].startswith(gone)
        ]
    try:
        return PlanText(plantext.document(tables), "The plan", None).parse()
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise RraError(f"The plan: {error}.") from None
