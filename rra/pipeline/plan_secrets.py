"""Keep keys out of a plan, whose words go into the launchers, the manifest and the guide."""

from collections.abc import Iterable, Iterator
from typing import Any

from rra.base.errors import RraError
from rra.base.keys import ALLOWED, Key, keys_in_text, mask_keys
from rra.base.secrets import secrets
from rra.records.plan import Plan

NOT_SECRETS = "not_secrets.txt"

_HINT = (
    "A plan is published with the artifact. Take the key out of it, or out of the command that it "
    f"was drafted from. If it is no secret, put `{ALLOWED}` in a comment after it."
)


def refuse_keys_in_text(text: str, name: str) -> None:
    """Before it is parsed, since an error could quote the key."""
    _refuse((f"{name}: line {key.line}", key) for key in keys_in_text(text, secrets()))


def refuse_keys_in_plan(plan: Plan, name: str, text: str = "") -> None:
    """`text` is the plan that it was made from, whose comments may allow a value."""
    own, tables = secrets(), plan.model_dump(mode="json", exclude_defaults=True)
    found = [
        (f"{name}: {mask_keys(', '.join(place), own)}", key)
        for place, words in _texts(tables, ())
        for key in keys_in_text(words, own)
    ]
    if found:
        _refuse([*found, *((name, key) for key in keys_in_text(text, own) if key.is_allowed)])


def allowing(text: str) -> dict[str, bytes]:
    """A file with the plan's lines that allow a value. The launchers lack the plan's comments."""
    keys = keys_in_text(text, secrets()) if ALLOWED in text else []
    lines = text.split("\n")
    kept = dict.fromkeys(lines[key.line - 1].strip() for key in keys if key.is_allowed)
    opening = "These lines of the plan look as if they held a key. Its author says that none does."
    return {NOT_SECRETS: "\n".join([opening, "", *kept, ""]).encode()} if kept else {}


def _texts(value: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, (*place, name))
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            label = item.get("id") if isinstance(item, dict) else None
            which = repr(label) if label else f"number {number}"
            yield from _texts(item, (*place[:-1], f"{place[-1]} {which}"))
    elif isinstance(value, str):
        yield place, f"{place[-1]}={value}"  # a variable's name can say that it is a secret


def _refuse(found: Iterable[tuple[str, Key]]) -> None:
    found = list(found)
    allowed = {key.value for _, key in found if key.is_allowed}
    faults = [f"{place}: it holds {key.kind}." for place, key in found if key.value not in allowed]
    if faults:
        raise RraError("\n".join([*dict.fromkeys(faults)][:20]), hint=_HINT)
