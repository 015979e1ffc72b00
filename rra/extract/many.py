"""One value from many matches: `best` chooses among them, and `reduce` combines them."""

from __future__ import annotations

import re
from decimal import Context, Decimal, localcontext
from itertools import groupby
from pathlib import Path
from typing import Any, Hashable, Iterable, Mapping, NamedTuple, Sequence

from .numbers import Candidate, NoValue, parse_number

MOST_KEPT = 1000  # numbers in one run's evidence
COMPUTED = ("mean", "median", "sum")  # their value stands on no line
_EXACT = Context(prec=60)
_SHOWN = Context(prec=17)
_NO_NUMBER = "-"


class Match(NamedTuple):
    path: Path
    found: Candidate
    by: Decimal | None = None  # for `best`

    @property
    def place(self) -> str:
        return f"{self.path.name}, {self.found.locator}"

    @property
    def number(self) -> Decimal:
        try:
            if self.found.fault:
                raise NoValue("not-a-number", self.found.fault)
            return parse_number(self.found.token)
        except NoValue as error:
            raise NoValue(error.code, f"{self.place}: {error}") from None


class Part(NamedTuple):
    """The matches in one file."""

    path: str
    matches: int
    lines: str
    numbers: str
    by: str
    last_token: str
    last_quote: str


def combine(numbers: Sequence[Decimal], how: str) -> Decimal:
    if how in ("min", "max"):
        return min(numbers) if how == "min" else max(numbers)
    if how == "median":
        numbers = sorted(numbers)[(len(numbers) - 1) // 2 : len(numbers) // 2 + 1]
    with localcontext(_EXACT):
        total = sum(numbers, Decimal(0))
    return _SHOWN.divide(total, 1 if how == "sum" else len(numbers))


def reduced(matches: list[Match], spec: Mapping[str, Any]) -> tuple[Match, list[Match]]:
    """The result, and the matches that it is made of."""
    how, last = spec["reduce"], spec.get("last")
    if last and len(matches) < last:
        raise NoValue("no-match", f"last = {last}, but there are only {len(matches)} matches")
    used = matches[-last:] if last else matches
    numbers = [each.number for each in used]
    result = combine(numbers, how)
    if how not in COMPUTED:
        return used[numbers.index(result)], used
    what, end = f"{how} of {len(used)} matches", used[-1]
    locator = f"line {end.found.line}, the end of the {what}"
    return Match(end.path, Candidate(str(result), locator, f"{what}: {result}")), used


def best_of(
    scored: list[Match], deciding: list[Match], spec: Mapping[str, Any]
) -> tuple[Match, list[Match]]:
    """The chosen match, and all that competed. Two matches are a pair if they have one row."""
    way, name = direction(spec)
    own, rivals = _by_row(scored), _by_row(deciding)
    if own.keys().isdisjoint(rivals):
        raise NoValue(
            "no-match",
            f"'{name}' never stands beside the value: the two must share a line, a row, a record, "
            "a step, or a position in lists of one length",
        )
    rows = []
    for row, found in rivals.items():
        by = _deciding(_only(found), way)
        if by is not None:
            absent = found[0]._replace(found=found[0].found._replace(token=""))
            rows.append((_only(own[row]) if row in own else absent)._replace(by=by))
    if not rows:
        raise NoValue("non-finite", f"'{name}' is never a finite number")
    place = choose([(_written(each), each.by) for each in rows], way, spec.get("pick"))
    if not rows[place].found.token:
        raise NoValue("no-match", f"{rows[place].place}: '{name}' is best here, with no value")
    return rows[place], rows


def direction(spec: Mapping[str, Any]) -> tuple[str, str]:
    way = "max" if spec["best"].get("max") else "min"
    return way, spec["best"][way]


def choose(rows: Sequence[tuple[str, Any]], way: str, pick: object) -> int:
    """The position of the best of (value, what decides). A tie matters if the values differ."""
    best = combine([by for _, by in rows], way)
    first, *others = (place for place, (_, by) in enumerate(rows) if by == best)
    # A summary may repeat the best without the value.
    tied = [first, *(place for place in others if rows[place][0] != _NO_NUMBER)]
    if pick is None and len({rows[place][0] for place in tied}) > 1:
        raise NoValue(
            "ambiguous-match",
            f"{len(tied)} matches tie at {best}, and their values differ; set "
            'pick = "first" if the code keeps the earliest best, or "last"',
        )
    return tied[-1] if pick == "last" else first


def _by_row(matches: list[Match]) -> dict[Hashable, list[Match]]:
    rows: dict[Hashable, list[Match]] = {}
    for each in matches:
        rows.setdefault((each.path, each.found.row or (each.found.line,)), []).append(each)
    return rows


def _only(matches: list[Match]) -> Match:
    if len({each.found.token for each in matches}) > 1:
        raise NoValue(
            "ambiguous-match",
            f"{matches[0].place}: there are {len(matches)} matches here, and best needs one",
        )
    return matches[0]


def _deciding(match: Match, way: str) -> Decimal | None:
    """None for what cannot be the best: a blank, a NaN, or the infinity at the other end."""
    try:
        return match.number
    except NoValue as error:
        token = match.found.token.lower()
        is_lost = re.search(r"n[ao]n|null|n/?a\b", token) or (
            "inf" in token and bool(re.search("[-−]", token)) == (way == "max")
        )
        if error.code == "empty-value" or (error.code == "non-finite" and is_lost):
            return None
        raise


def _written(match: Match) -> str:
    try:
        return str(match.number.normalize(_EXACT))
    except NoValue:
        return "nan" if match.found.token else _NO_NUMBER


def parts_of(used: list[Match], run: Path) -> tuple[Part, ...]:
    parts = []
    for path, group in groupby(used, lambda each: each.path):
        matches = list(group)
        kept = matches if len(used) <= MOST_KEPT else []
        parts.append(
            Part(
                path.relative_to(run).as_posix(),
                len(matches),
                _spans(each.found.line for each in matches),
                " ".join(map(_written, kept)),
                " ".join(str(each.by) for each in kept if each.by is not None),
                matches[-1].found.token.strip(),
                matches[-1].found.quote,
            )
        )
    return tuple(parts)


def _spans(lines: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(set(lines))), lambda pair: pair[1] - pair[0])
    ends = ([line for _, line in run] for _, run in runs)
    spans = [f"{each[0]}-{each[-1]}" if each[1:] else str(each[0]) for each in ends]
    return ", ".join([*spans[:8], "...", spans[-1]] if spans[10:] else spans)
