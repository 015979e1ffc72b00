"""A plan as TOML that a person can read and edit."""

import datetime
import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from rra.base.keys import mask_keys
from rra.base.record import Record


def value(item: Any) -> str:
    if isinstance(item, str):
        if "\n" in item and not re.search(r"'''|'$|[\x00-\x08\x0b-\x1f\x7f]", item):
            return f"'''\n{item}'''"
        if re.search(r'[\\"]', item) and not re.search(r"['\x00-\x1f\x7f]", item):
            return f"'{item}'"
        return json.dumps(item, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(item, Mapping):
        pairs = (f"{_key(key)} = {value(each)}" for key, each in item.items())
        return f"{{ {', '.join(pairs)} }}" if item else "{}"
    if isinstance(item, list | tuple):
        return f"[{', '.join(map(value, item))}]"
    if isinstance(item, datetime.date):
        return item.isoformat()
    if written := getattr(item, "written", None):  # 0.50 keeps its digits
        return str(written)
    return json.dumps(int(item) if isinstance(item, float) and item.is_integer() else item)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else value(key)


def lines(keys: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {value(item)}" for key, item in keys.items()]


def dotted(name: str, entries: Mapping[str, Any]) -> list[str]:
    """One line for each entry, so that each can be edited or left out by itself."""
    return [f"{name}.{_key(key)} = {value(item)}" for key, item in entries.items()]


def commented(toml: Sequence[str]) -> list[str]:
    """Never wrapped, so that they are TOML again without their marks."""
    return [f"# {part}" for line in toml for part in mask_keys(line).split("\n")]


def comment(*paragraphs: str) -> list[str]:
    """Text from a paper or a log cannot leave its comment, or bring a key into the plan."""
    plain = (re.sub(r"[\x00-\x1f\x7f]", " ", mask_keys(text)) for text in paragraphs)
    return [
        f"# {line}" for text in plain for line in textwrap.wrap(text, 98, break_on_hyphens=False)
    ]


def table(name: str, record: Record, below: Sequence[str] = ()) -> list[str]:
    return [f"[[{name}]]", *lines(record.model_dump(mode="json", exclude_defaults=True)), *below]


def document(tables: Mapping[str, Any], *remarks: str) -> str:
    """A whole plan. A list at its top level is a list of tables."""
    top = {key: item for key, item in tables.items() if not isinstance(item, list)}
    blocks = [[*comment(*remarks), *lines(top)]]
    for name, entries in tables.items():
        blocks += [[f"[[{name}]]", *lines(each)] for each in entries] if name not in top else []
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
