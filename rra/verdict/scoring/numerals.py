"""Numbers as spreadsheets write them. What a comma or a point marks is never guessed."""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property

_GAPS = " \u00a0\u202f\u2009'’"  # between thousands
_DIGITS = re.compile(rf"[.,]?[0-9]+(?:[.,][0-9]+|[{_GAPS}][0-9]{{3}}(?![0-9]))*")
_EITHER = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_DECIMAL = re.compile(r"[0-9]*([.,])[0-9]+")
_GROUPED = re.compile(
    rf"[1-9][0-9]{{0,2}}(?P<group>[.,{_GAPS}])(?:[0-9]{{2,3}}(?P=group))*[0-9]{{3}}"
    r"(?:(?!(?P=group))(?P<mark>[.,])[0-9]+)?"
)
_EXPONENT = re.compile(r"[eE][-+−]?[0-9]")


class AmbiguousNumber(ValueError):
    """The message gives both readings, each written so that it has only one."""


@dataclass(frozen=True)
class Numerals:
    """The marks that one column is seen to use, in its numbers that have only one reading."""

    decimal: frozenset[str]
    thousands: frozenset[str]

    @classmethod
    def of(cls, cells: Iterable[str], usual: Set[str]) -> "Numerals":
        """`usual` is the decimal mark of a column that shows none."""
        decimal, thousands = set(), set()
        for token in set(_DIGITS.findall("\n".join(cells))):
            if _EITHER.fullmatch(token):
                continue
            if plain := _DECIMAL.fullmatch(token):
                decimal.add(plain[1])
            elif grouped := _GROUPED.fullmatch(token):
                thousands.add(grouped["group"])
                decimal.update(grouped["mark"] or "")
        return cls(frozenset(decimal or usual - thousands), frozenset(thousands))

    @cached_property
    def is_pointed(self) -> bool:
        """Whether a point is always decimal."""
        return self.decimal == {"."} and "." not in self.thousands

    def plain(self, cell: str) -> str:
        """The cell with decimal points, and no marks between thousands."""
        return _DIGITS.sub(self._plain, cell)

    def _plain(self, match: re.Match[str]) -> str:
        token = match[0]
        either = _EITHER.fullmatch(token)
        if either and not _EXPONENT.match(match.string, match.end()):
            mark = either[1]
            is_decimal = self.decimal == {mark}
            if is_decimal == (mark in self.thousands):
                whole, fraction = token.replace(mark, ""), token.replace(mark, ".")
                raise AmbiguousNumber(f"{token!r} can mean {whole} or {fraction}0")
            return token.replace(mark, "." if is_decimal else "")
        if _DECIMAL.fullmatch(token):
            return token.replace(",", ".")
        if grouped := _GROUPED.fullmatch(token):
            return token.replace(grouped["group"], "").replace(",", ".")
        return token
