"""A plan as TOML, with errors that name the place and the fix."""

import re
import tomllib
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.inputs import read_bounded
from rra.base.limits import check_task_count
from rra.base.record import Record, refuse_newer
from rra.records.expansion.expand import expanded
from rra.records.expansion.variables import PlanFault
from rra.records.paper import Paper
from rra.records.plan import Plan
from rra.records.planchecks import plan_faults, suggestion
from rra.records.written import WrittenPlan

_SEE = "docs/reference/plan.md describes every key."
_MOST_FAULTS = 20


class _Float(float):
    """Keeps a number's digits: `reported = 0.50` is more precise than `0.5`."""

    written: str


def _keep_digits(text: str) -> float:
    number = _Float(text)
    number.written = text.replace("_", "")
    return number


def read_plan_text(path: Path) -> str:
    try:
        return decode(read_bounded(path))
    except OSError as error:
        raise RraError(
            f"Cannot read the plan {path}: {error.strerror}.", hint="Give --plan a TOML file."
        ) from None


def plan_for_command(command: str) -> str:
    import tomli_w

    return "[[experiment]]\n" + tomli_w.dumps({"id": "main", "command": command})


def read_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=_keep_digits)
    except (ValueError, RecursionError) as error:  # also an integer of thousands of digits
        hint = _SEE
        if "\\" in str(error):
            hint = r"Put patterns in single quotes, where \ is plain: pattern = 'acc: (\S+)'."
        elif re.search("[“”‘’]", text):
            hint = "TOML needs straight quotes; the file has curly ones."
        elif "\xa0" in text:
            hint = "The file has no-break spaces, as text from a web page does; use plain ones."
        raise RraError(f"{name} is not valid TOML: {error}.", hint=hint) from None


def parse_plan(text: str, name: str, paper: Paper | None = None) -> Plan:
    """Expanded. Without the paper, the tasks of a [[table]] have no reported value."""
    return plan_of(read_toml(text, name), name, paper)


def plan_of(document: dict[str, Any], name: str, paper: Paper | None = None) -> Plan:
    refuse_newer(document, name)
    check_task_count(name, document.get("task"))
    try:
        document = expanded(WrittenPlan.model_validate(document), paper)
        plan = Plan.model_validate(document)
        faults = list(islice(plan_faults(plan), _MOST_FAULTS))
    except PlanFault as fault:
        faults = list(fault.args)
    except ValidationError as error:
        faults = _explain(error.errors(), document)
    if faults:
        raise RraError("\n".join(f"{name}: {fault}" for fault in faults[:_MOST_FAULTS]), hint=_SEE)
    return plan


def _explain(errors: list[ErrorDetails], document: dict[str, Any]) -> list[str]:
    faults: dict[str, str] = {}
    for error in errors:
        # A list whose items are all invalid is also reported as too short.
        if error["type"] != "too_short" or not error["input"]:
            place, owner = _locate(error, document)
            faults.setdefault(place, _message(error, owner))
    return [f"{place}: {message}" if place else message for place, message in faults.items()]


def _locate(error: ErrorDetails, document: dict[str, Any]) -> tuple[str, type[Record]]:
    """The place in the user's words, and the table that holds the offending key."""
    words: list[str] = []
    node: Any = document
    owner: type[Record] = WrittenPlan
    model: type[Record] | None = WrittenPlan
    for step in error["loc"]:
        if isinstance(step, int) and isinstance(node, list):
            node = node[step]
            label = node.get("id") if isinstance(node, dict) else None
            words[-1] += f" {label!r}" if isinstance(label, str) else f" number {step + 1}"
        elif isinstance(node, dict) and (step in node or error["type"] == "missing"):
            node = node.get(step)
            words.append(str(step))
            if model:
                owner, field = model, model.model_fields.get(str(step))
                model = _record_in(field.annotation) if field else None
    return ", ".join(words), owner


def _record_in(annotation: Any) -> type[Record] | None:
    if isinstance(annotation, type) and issubclass(annotation, Record):
        return annotation
    return next(filter(None, map(_record_in, get_args(annotation))), None)


def _message(error: ErrorDetails, owner: type[Record]) -> str:
    key = str(error["loc"][-1]) if error["loc"] else ""
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key; {suggestion(key, owner.model_fields)}"
        case "missing":
            field = owner.model_fields.get(key)
            return f"this key is required. {field.description if field else ''}"
        case "value_error":
            return str(error["ctx"]["error"])
        case "tuple_type" if isinstance(error["input"], dict) and owner is WrittenPlan:
            return f"write [[{key}]], with double brackets"
        case "tuple_type":
            return f"must be a list, not {error['input']!r}"
        case "model_type" | "dict_type":
            return f"must be a table, such as {{ key = value }}, not {error['input']!r}"
        case "string_pattern_mismatch":
            return f"{error['input']!r} is not allowed; {_SHAPES.get(key, 'it cannot be blank')}"
        case _ if key.startswith("literal[") and "pick" in error["loc"]:
            return 'must be "first", "last" or a position from 1'
    return f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r:.80}"


_SHAPES = {
    "id": "use letters, digits, '-', '_' and '.'",
    "python": 'write a version, such as "3.8"',
    "sha256": "give the 64 lower-case hex digits that sha256sum prints",
    "url": "give an http, https or ftp address with no password in it",
    "[key]": "a variable's name has letters, digits and '_'",
}
