"""Read as much of a plan as can be read, so that its faults hide no others."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from rra.base.errors import RraError
from rra.pipeline.plan_paper import paper_for
from rra.pipeline.plan_secrets import refuse_keys_in_text
from rra.pipeline.plan_store import PlanText
from rra.records.expansion.labels import tables_for
from rra.records.paper import Paper
from rra.records.plan import Plan, as_text
from rra.records.planfile import plan_of, read_toml
from rra.records.printed import parse_printed
from rra.records.results import Printed
from rra.records.written import PlanChange, WrittenPlan

Document = dict[str, Any]


@dataclass
class ReadPlan:
    """With faults, `plan` is only the part that has none, and is never run."""

    plan: Plan | None = None
    paper: Paper | None = None
    changes: list[PlanChange] | None = None  # None if the text is not TOML
    printed: dict[str, Printed] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def read_plan(given: PlanText, papers: Iterable[Paper]) -> ReadPlan:
    read = ReadPlan()
    refuse_keys_in_text(given.text, given.name)  # no message may quote one
    try:
        document = read_toml(given.text, given.name)
    except RraError as error:
        read.faults.append(f"{error.message} {error.hint}")
        return read
    read.changes = [*_changes(_entries(document, "change"))]
    try:
        read.paper = paper_for(given.text, given.name, papers)
    except RraError as error:
        read.faults.append(f"{error.message} {error.hint}")
    try:
        read.plan = given.screened(read.paper)
    except RraError as error:
        read.faults += error.message.splitlines()
        _salvage(read, _without_unknown_keys(document), given.name)
    for task in read.plan.task if read.plan else ():
        _note_value(read, task.id, task.reported)
    return read


def _entries(document: Document, key: str) -> list[Document]:
    given = document.get(key)
    return [e for e in (given if isinstance(given, list) else [given]) if isinstance(e, dict)]


def _changes(entries: list[Document]) -> Iterator[PlanChange]:
    """One with a fault of its own still covers its paths, which are then not asked for twice."""
    for entry in entries:
        for keys in (entry, {"paths": entry.get("paths", entry.get("path")), "reason": "?"}):
            with suppress(ValidationError):
                yield PlanChange.model_validate(keys)
                break


def _without_unknown_keys(document: Document) -> Document:
    try:
        WrittenPlan.model_validate(document)
    except ValidationError as error:
        for each in (each for each in error.errors() if each["type"] == "extra_forbidden"):
            with suppress(LookupError, TypeError):
                node: Any = document
                for step in each["loc"][:-1]:
                    node = node[step]
                del node[each["loc"][-1]]
    return document


def _salvage(read: ReadPlan, document: Document, name: str) -> None:
    """Adds part after part to the experiments, and keeps those that hold."""
    experiments = _entries(document, "experiment")
    kept: Document = {
        "experiment": [{k: v for k, v in e.items() if k != "grid"} for e in experiments]
    }
    with suppress(RraError):
        read.plan = plan_of(kept, name)
    kept = {"experiment": experiments}
    parts = [("table", [each]) for each in _entries(document, "table")]
    parts += [(key, _entries(document, key)) for key in ("task", "figure", "data")]
    for key, entries in parts if read.plan else ():
        more = kept | {key: [*kept.get(key, ()), *entries]}
        try:
            read.plan, kept = plan_of(more, name, read.paper), more
        except RraError as error:
            if key == "table":
                lines = error.message.splitlines()
                read.faults += [line for line in lines if line.startswith(f"{name}: table")]
                _note_cells(read, entries[0])
            for entry in entries:
                _note_value(read, str(entry.get("id")), as_text(entry.get("reported")))


def _note_cells(read: ReadPlan, table: Document) -> None:
    number = as_text(table.get("number"))
    with suppress(ValueError):
        for each in tables_for(read.paper, number and str(number)) if read.paper else ():
            for cell in each.cells:
                place = ", ".join([f"Table {each.number}", *cell.row, *cell.column])
                _note_value(read, place, cell.printed)


def _note_value(read: ReadPlan, name: str, reported: object) -> None:
    if isinstance(reported, str):
        with suppress(ValueError):
            read.printed[name] = parse_printed(reported)
