"""Describes a batch, or what the method makes of it. The engine adds the lines that call this."""

from __future__ import annotations

import dataclasses
import json
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

MOST_PARTS = 12


def _parts(name: str, value: Any) -> list[tuple[str, Any]] | None:
    if isinstance(value, Mapping):
        return [(f"{name}[{key!r}]", each) for key, each in value.items()]
    if isinstance(value, (tuple, list)):
        return [(f"{name}[{index}]", each) for index, each in enumerate(value)]
    if dataclasses.is_dataclass(value) or not (hasattr(value, "shape") or callable(value)):
        fields = getattr(value, "__dict__", {}).items()
        return [(f"{name}.{key}", each) for key, each in fields if key != "__dict__"] or None
    return None


def describe(name: str, value: Any, depth: int = 0) -> Iterator[str]:
    """No value is shown, so that nobody can choose by one."""
    kind, parts = type(value).__name__, _parts(name, value)
    if hasattr(value, "shape") and not callable(value.shape):
        yield f"{name}: {kind}, shape {tuple(value.shape)}, {getattr(value, 'dtype', 'mixed')}"
    elif parts is None or depth > 3:
        yield f"{name}: {kind}"
    else:
        yield f"{name}: {kind} of {len(parts)}"
        is_uniform = isinstance(value, list) and len({repr(type(p)) for _, p in parts}) == 1
        is_long = is_uniform and (len(parts) > 3 or isinstance(value[0], numbers.Number))
        for part, each in parts[: 1 if is_long else MOST_PARTS]:
            yield from describe(part, each, depth + 1)


def leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    if hasattr(value, "shape"):
        for method in ("to_dense", "to_numpy", "numpy", "tolist"):
            if hasattr(value, method) and (method != "numpy" or not hasattr(value, "tolist")):
                value = getattr(value, method)()
        value = getattr(value, "data", value) if hasattr(value, "nnz") else value
        value = value.tolist() if hasattr(value, "tolist") else value
    parts = None if isinstance(value, (str, numbers.Number)) else _parts("", value)
    if parts is None or depth > 8:
        if value is not None and not isinstance(value, (tuple, list, Mapping)):
            yield value
        return
    for _, each in parts[:2000]:
        yield from leaves(each, depth + 1)


def report(name: str, value: Any) -> None:
    count = found = broken = 0
    for count, leaf in enumerate(leaves(value), 1):
        if isinstance(leaf, numbers.Number):
            found += 1
            broken += isinstance(leaf, float) and not math.isfinite(leaf)
        if count >= 1_000_000:
            break
    seen = list(describe(name, value))[:40]
    said = {"seen": seen, "items": count, "numbers": found, "not_finite": broken}
    print("\nrra-probe:", json.dumps(said))
