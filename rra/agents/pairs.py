"""Arguments that were given in a shell, as KEY=VALUE. The tool's schema says what each text is."""

import json
import tomllib
from contextlib import suppress
from typing import Any

from rra.agents.tools import Tool, ToolError

_PAIRS = "KEY=VALUE"  # no argument has this name


def as_pairs(texts: dict[str, str]) -> object:
    """It stays JSON, since the tool may be another process's."""
    return {_PAIRS: texts}


def arguments_for(tool: Tool[Any], given: object) -> object:
    """Any but pairs are left as they are. Raises ToolError."""
    if not (isinstance(given, dict) and isinstance(texts := given.get(_PAIRS), dict)):
        return given
    known = tool.schema["properties"]
    return {key: _value(key, str(text), known.get(key, {})) for key, text in texts.items()}


def _value(key: str, text: str, schema: dict[str, Any]) -> object:
    """Only a list or a table is parsed, so `old=0.5` does not become a number."""
    forms = {each.get("type"): each for each in schema.get("anyOf", [schema])}
    if not forms.keys() & {"array", "object"}:
        return text
    found = _parsed(text)
    if isinstance(found, list | dict) or (text == "null" and "null" in forms):
        return found
    if "string" in forms:
        return text
    if "array" in forms and forms["array"].get("items", {}).get("type") != "object":
        return text.split(",")
    raise ToolError(f"{key} must be JSON, or TOML such as {{ pattern = 'acc: (\\S+)' }}.")


def _parsed(text: str) -> object:
    """As JSON, or as a plan writes it. TOML's dates, which JSON lacks, become text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, RecursionError):
        return json.loads(json.dumps(tomllib.loads(f"value = {text}")["value"], default=str))
    return None
