"""Durations and sizes, as people write and read them."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*(ms|sec|s|min|m|h|d)\s*"


def parse_duration(value: str | float) -> float:
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text += "s"
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    seconds = float(sum(float(amount) * _SECONDS[unit] for amount, unit in parts))
    if seconds <= 0:
        raise ValueError(f"{value!r} is not a duration; write it like 90s, 10m or 1h30m")
    return seconds


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt])i?b?", text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a size; write it like 512MB or 16GB")
    return int(float(match[1]) * 1024 ** ("kmgt".index(match[2]) + 1))


def show_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{max(seconds, 0.1):.2g} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def show_size(size: int) -> str:
    return f"{size / 2**30:.1f} GB" if size >= 2**30 else f"{max(size / 2**20, 1):.0f} MB"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    close = get_close_matches(word, choices, n=1)
    return f"did you mean {close[0]!r}?" if close else f"known: {', '.join(choices) or 'none'}"
