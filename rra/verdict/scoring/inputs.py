"""Results and references, from CSV, a results.json, a build or an artifact."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from rra.base.errors import RraError
from rra.base.inputs import is_json, parse_json, read_input, shaped
from rra.base.limits import check_task_count
from rra.base.record import refuse_newer
from rra.extract.numbers import LARGEST_VALUE, NoValue
from rra.records.printed import parse_printed
from rra.records.results import Printed, TaskStatus
from rra.verdict.judge import is_pooled
from rra.verdict.scoring.rule import (
    Key,
    Lacking,
    Obtained,
    Reference,
    Result,
    as_result,
    label,
    mean_of,
)
from rra.verdict.scoring.sheets import Row, Sheet, identifier, read_sheet
from rra.verdict.scoring.totals import without_totals

_PLACES = ("record/results.json", "results.json", "rra.json", "artifact/rra.json")
_UNREPORTED = ("", "-", "–", "—", "n/a", "#n/a", "na", "nan", "none", "null")
_Number = Annotated[float, Field(strict=True)]


@dataclass(frozen=True)
class _Recorded:
    """The part of a task in results.json that scoring needs."""

    id: str
    paper: str | None = None
    status: TaskStatus = "measured"
    reason: str | None = None
    reason_code: str | None = None
    reported: Annotated[_Number, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)] | None = None
    printed: str | None = None
    value: _Number | None = None
    values: tuple[_Number, ...] = ()
    statistic: str = "single"
    seed_ignored: bool = False


@dataclass(frozen=True)
class _Document:
    tasks: list[_Recorded]


@dataclass(frozen=True)
class Loaded:
    """A file, read once, since it may be a pipe."""

    path: Path
    content: Any  # a Sheet, or a JSON document


def load(path: Path) -> Loaded:
    if path.is_dir():
        inside = next((path / place for place in _PLACES if (path / place).is_file()), None)
        if inside is None:
            raise RraError(
                f"{path} is a folder with no results.json or rra.json.",
                hint="Give a CSV file, or the folder of a build, a run or an artifact.",
            )
        path = inside
    text = read_input(path)
    content = parse_json(text, path) if is_json(path, text) else read_sheet(text, str(path))
    return Loaded(path, content)


def tasks_only(files: list[Loaded]) -> tuple[list[Loaded], list[str]]:
    """The files without a spreadsheet's total rows, and the names of those."""
    sheets = [each.content for each in files if isinstance(each.content, Sheet)]
    documents = [each for each in files if sheets and not isinstance(each.content, Sheet)]
    recorded = {task for each in documents for _, task in _recorded(each)}
    kept, totals = without_totals(sheets, recorded)
    return [
        Loaded(each.path, kept.pop(0)) if isinstance(each.content, Sheet) else each
        for each in files
    ], totals


def results_of(loaded: Loaded) -> dict[Key, Result]:
    if isinstance(sheet := loaded.content, Sheet):
        return {key: _pooled(sheet, rows) for key, rows in _by_task(sheet).items()}
    return {key: _result(task) for key, task in _recorded(loaded).items()}


def references_of(loaded: Loaded) -> list[Reference]:
    if isinstance(sheet := loaded.content, Sheet):
        references = [_observed(sheet, key, rows) for key, rows in _by_task(sheet).items()]
    else:
        references = [_reference(key, task) for key, task in _recorded(loaded).items()]
    if not references:
        raise RraError(f"{loaded.path} has no task.", hint="Give a row for each observation.")
    return references


def _by_task(sheet: Sheet) -> dict[Key, list[Row]]:
    grouped: dict[Key, list[Row]] = {}
    for row in sheet.rows:
        grouped.setdefault((row.paper or None, row.task), []).append(row)
    check_task_count(sheet.name, grouped)
    for paper, task in grouped:
        if paper and (unnamed := grouped.get((None, task))):  # as merged cells are saved
            message = f"{task!r} has no paper here, but has one on another row"
            raise sheet.error(unnamed[0].line, message, "Name the paper on every row.")
    return grouped


def _cell(sheet: Sheet, row: Row) -> float:
    if abs(value := sheet.number(row)) > LARGEST_VALUE:
        raise NoValue("too-large", f"{value:g} is too large to be a result")
    return value


def _pooled(sheet: Sheet, rows: list[Row]) -> Result:
    """Rows are runs. If one has no number, the others are not a fair sample."""
    runs, faults = [], []
    for row in rows:
        try:
            runs.append(_cell(sheet, row))
        except NoValue as error:
            faults.append(Lacking(error.code, f"Line {row.line} of the results: {error}."))
    return faults[0] if faults else Obtained(mean_of(runs), tuple(runs))


def _observed(sheet: Sheet, key: Key, rows: list[Row]) -> Reference:
    values = []
    for row in rows:
        try:
            values.append(_cell(sheet, row))
        except NoValue as error:
            hint = f"Each row is one observation of its task, {row.task[:80]!r}. Fix or remove it."
            raise sheet.error(row.line, str(error), hint) from None
    reported, printed = None, None
    for cell, line in {row.reported: row.line for row in rows}.items():
        if cell.lower() in _UNREPORTED:
            continue
        plain = sheet.reported(cell, line)
        try:
            parsed = parse_printed(plain)
        except ValueError as error:
            raise sheet.error(line, str(error), "Fix it, or leave reported empty.") from None
        if abs(parsed.value) > LARGEST_VALUE:
            raise sheet.error(line, f"{cell[:80]!r} is too large to be a result", "Fix it.")
        if printed is None:
            reported, printed = plain, parsed
        elif printed.value != parsed.value:
            message = f"{label(*key)!r} is reported as {plain!r}, but earlier as {reported!r}"
            raise sheet.error(line, message, "A task has one published value.")
    return Reference(key[1], tuple(values), key[0], reported, printed)


def _recorded(loaded: Loaded) -> dict[Key, _Recorded]:
    path, document = loaded.path, loaded.content
    refuse_newer(document, str(path))
    if isinstance(document, dict) and "tasks" not in document and "observations" in document:
        document = document["observations"]
        if document is None:
            raise RraError(
                f"The observations of {path} are withheld.", hint="Use the full artifact."
            )
    tasks = shaped(document, _Document, path, "a results.json").tasks
    check_task_count(path, tasks)
    keys = [(task.paper and identifier(task.paper), identifier(task.id)) for task in tasks]
    if twice := [key for key, count in Counter(keys).items() if count > 1]:
        raise RraError(f"{path} has the task {label(*twice[0])!r} twice.")
    return dict(zip(keys, tasks, strict=True))


def _result(task: _Recorded) -> Result:
    if task.status == "invalid":
        reason = f"The results mark it invalid. {task.reason or ''}".strip()
        return Lacking(code="invalid-result", reason=reason, status="invalid")
    is_stopped = task.status in ("blocked", "resource-limit")
    result = as_result(None if is_stopped else task.value)
    if is_stopped and isinstance(result, Lacking):
        return Lacking(task.reason_code or result.code, task.reason or result.reason, task.status)
    return result


def _reference(key: Key, task: _Recorded) -> Reference:
    """The observations that a build counts. A task without a sound value has none."""
    values: tuple[float, ...] = ()
    if isinstance(result := _result(task), Obtained):
        pooled = task.values if is_pooled(task.statistic, task.seed_ignored) else ()
        values = pooled or (result.value,)
    if task.reported is None:
        return Reference(key[1], values, key[0])
    try:
        precision = parse_printed(task.printed or "").precision
    except ValueError:
        precision = 0.0
    printed = Printed(value=task.reported, precision=precision)
    return Reference(key[1], values, key[0], task.printed or f"{task.reported:.15g}", printed)
