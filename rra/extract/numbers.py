"""The number grammar: a whole token is a number, or it is refused."""

from __future__ import annotations

import math
import re
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import NamedTuple

NUMBER = r"[-+−]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEdD][-+−]?[0-9]+)?"
NON_FINITE = r"[-+−]?(?i:nan|infinity|inf|none|null|n/a|na)\b"

LARGEST_VALUE = 1e150  # its square must still be finite, for the statistics

_LONGEST = 1000  # characters; unwrapping far more would be slow
_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+\.[0-9]+|(?:,[0-9]{3}){2,})")
_CALL = re.compile(
    r"(?:(?:np|numpy|torch|tf|jnp|decimal)\.)?"
    r"(?:b?float\d*|u?int\d*|double|longdouble|tensor|Tensor|array|Array|DeviceArray|Decimal)"
    r"\((?P<inner>\[+[^\],]*\]+|[^,()\[\]]+)"
    # A call may go on with keywords, and a pattern such as (\S+) cuts it at the first comma.
    r"(?:\)|,|,\s*[a-z_]+=.*)"
)
# What stands on each side of most numbers, and is part of none.
_APART = ("", " ", "\t", "=", ":")
_ENDED = re.compile(r"\Z|\s(?![×·*x])")
_CLOSERS = {")": "(", "]": "[", "}": "{"}


class NoValue(Exception):
    """There is no number to be had. `code` is stable; the message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Candidate(NamedTuple):
    """A place that a selector matched. With a `fault`, it counts but cannot be picked."""

    token: str
    locator: str
    quote: str
    fault: str = ""
    row: tuple[object, ...] = ()  # what pairs it with a match of another selector, if not its line

    @property
    def line(self) -> int:
        return int(self.locator[len("line ") :].partition(",")[0])


@lru_cache(maxsize=2**14)
def parse_number(text: str) -> Decimal:
    if len(text.strip()) > _LONGEST:
        raise NoValue("not-a-number", f"{text.strip()[:80]!r}... is too long to be one number")
    token = _unwrap(text)
    if not token:
        raise NoValue("empty-value", "the value is empty")
    if re.fullmatch(NON_FINITE, token):
        raise NoValue("non-finite", f"the value is {token!r}, which is not a finite number")
    if _GROUPED.fullmatch(token):
        token = token.replace(",", "")
    if not re.fullmatch(NUMBER, token):
        why = " (a comma can mark thousands or decimals)" if re.search(r"\d,\d", token) else ""
        raise NoValue("not-a-number", f"{text.strip()[:80]!r} is not one number{why}")
    try:
        number = Decimal(token.replace("−", "-").lower().replace("d", "e"))
    except InvalidOperation:
        number = Decimal("inf")
    if not math.isfinite(float(number)):
        raise NoValue("non-finite", f"{token[:80]!r} is too large to be a result")
    return number


def _unwrap(text: str) -> str:
    """Peel punctuation, quotes, brackets and scalar wrappers such as `np.float64(...)`."""
    token = text.strip()
    while token:
        call = _CALL.fullmatch(token)
        last = token[-1]
        if call:
            token = call.group("inner")
        elif len(token) > 1 and token[0] + last in ("[]", "()", "''", '""'):
            token = token[1:-1]
        elif (
            last in ",;%|│"
            or (last == "." and not re.fullmatch(NUMBER, token))
            or (last in _CLOSERS and token.count(last) > token.count(_CLOSERS[last]))
        ):
            token = token[:-1]
        else:
            break
        token = token.strip()
    return token


def cuts_a_number(line: str, start: int, end: int, whole: tuple[int, int]) -> bool:
    """Whether `line[start:end]` is only part of a number. `whole` spans the full match.

    A comma beside the capture separates two numbers only if the pattern itself matched it.
    """
    before, token, after = line[max(0, start - 12) : start], line[start:end], line[end : end + 12]
    if before[-1:] in _APART and _ENDED.match(after):
        return False
    if re.search(r"[0-9.]$", token) and re.match(
        r"[0-9]|[eEdD][-+−]?[0-9]|\s?[×·*x]\s?10(?:\^|\*\*|[⁻⁰¹²³⁴-⁹])", after
    ):
        return True
    if re.search(r"[0-9]$", token) and re.match(r"\.(?:[0-9]|[eE][-+]?[0-9])", after):
        return True
    if re.search(r"[0-9]\.?[eE]$", before) and re.match(r"[-+−]?[0-9]", token):
        return True
    if re.match(r"[0-9.]", token) and re.search(
        r"(?:[0-9]|(?<!\.)\.|[0-9]\.?[eE][-+−]|(?<![\w)\]-])[-−]|float|int|complex)$", before
    ):
        return True
    if re.fullmatch(r"[-+−]?[0-9]+", token) and whole[1] == end and re.match(r",[0-9]", after):
        return True
    if whole[1] == end and re.search(r"[0-9]$", token) and re.match(r"[_/:][0-9]|[kKMGB]\b", after):
        return True
    return bool(whole[0] == start and re.search(r"(?<![0-9.])[0-9]{1,3},$", before))
