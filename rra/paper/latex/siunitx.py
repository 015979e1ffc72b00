"""siunitx and numprint round and scale when they typeset, so the page differs from the source."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import (
    ROUND_DOWN,
    ROUND_HALF_EVEN,
    ROUND_HALF_UP,
    ROUND_UP,
    Context,
    Decimal,
    DecimalException,
)
from itertools import groupby

from rra.paper.latex.tokens import Token, spelled

_EXACT = Context(prec=200)
_DIGITS = r"(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})"
_NUMBER = re.compile(
    rf"(?P<before>[<>=~∼≈≤≥]*)(?P<sign>[-+]?)(?P<value>{_DIGITS})?"
    rf"(?:±(?P<spread>{_DIGITS})|\((?P<compact>{_DIGITS})\))?(?:[eEdD](?P<power>[-+]?\d{{1,3}}))?"
)
_PART_OF_NUMBER = re.compile(r"[\deEdD]+|[-+−±.,(): ]|\\pm|\\,")
_OPTION = re.compile(r"([a-z-]+) *(?:= *((?:\{[^{}]*\}|[^,{}])*))?")
_RENAMED = {  # version 2's names, which version 3 still takes
    "scientific-notation": "exponent-mode",
    "omit-uncertainty": "drop-uncertainty",
    "zero-decimal-to-integer": "drop-zero-decimal",
}
# These change a number in ways that are not followed, unless they have this value.
_NOT_FOLLOWED = {"expression": "#1", "prefix-mode": "input", "exponent-base": "10"}


@dataclass(frozen=True)
class NumberFormat:
    options: Mapping[str, str] = field(default_factory=dict)

    def with_options(self, written: str) -> "NumberFormat":
        written = re.sub(r"\bsi *= *\{", "", written)  # as tabularray passes them on
        given = {
            _RENAMED.get(key, key): value.strip("{} ") if value else "true"
            for key, value in _OPTION.findall(written)
        }
        return NumberFormat({**self.options, **given})

    def in_table(self) -> "NumberFormat":
        """With the options that hold only in an `S` column."""
        options = dict(self.options)
        if self._is_on("table-omit-exponent"):
            options |= {"exponent-mode": "fixed", "drop-exponent": "true"}
        layout = re.search(r"\d+(?:\.(\d+))?", options.get("table-format", ""))
        if self._is_on("table-auto-round") and layout:
            options |= {"round-mode": "places", "round-precision": layout[1] or "0"}
        return NumberFormat(options)

    def printed(self, text: str) -> str:
        """The number as the page has it. `?` before it says that this is not known."""
        if self.options.get("parse-numbers") == "false":
            return text
        if any(self.options.get(key, usual) != usual for key, usual in _NOT_FOLLOWED.items()):
            return f"?{text}"
        found = _NUMBER.fullmatch(self._plain(text))
        if not found or not (found["value"] or found["power"]):
            return f"?{text}" if self._is_on("drop-exponent") else text.replace("+-", " ± ")
        try:
            return self._formatted(found)
        except (DecimalException, ValueError):
            return f"?{text}"

    def _is_on(self, option: str) -> bool:
        return self.options.get(option) == "true"

    def _plain(self, text: str) -> str:
        ignored = self.options.get("input-ignore", "")
        text = "".join(each for each in text if each not in ignored and each != " ")
        if "," in self.options.get("input-decimal-markers", ".,"):
            text = text.replace(",", ".")
        return text.replace("−", "-").replace("+-", "±")

    def _formatted(self, found: re.Match[str]) -> str:
        if not found["value"] and not self._is_on("drop-exponent"):
            return f"{found['before']}{found['sign']}10^{{{int(found['power'])}}}"
        value = Decimal(found["sign"] + (found["value"] or "1"))
        spread = None if self._is_on("drop-uncertainty") else _spread(found, value)
        written = int(found["power"] or 0)
        power = self._power(value, written) if value else written
        value = value.scaleb(written - power, _EXACT)
        spread = spread.scaleb(written - power, _EXACT) if spread else None
        rounded, spread = self._rounded(value, spread)
        least = Decimal(self.options.get("round-minimum", "0"))
        if value and not rounded and least:
            return f"<{least}"
        if self._is_on("drop-zero-decimal") and rounded == int(rounded):
            rounded = Decimal(int(rounded))
        text = f"{rounded:f} ± {spread:f}" if spread else f"{rounded:f}"
        if power and not self._is_on("drop-exponent"):
            text = f"({text})e{power}" if spread else f"{text}e{power}"
        return found["before"] + text

    def _power(self, value: Decimal, written: int) -> int:
        """The exponent that the number is printed with."""
        own = value.adjusted() + written
        match self.options.get("exponent-mode"):
            case "fixed":
                return int(self.options.get("fixed-exponent", "0")[:4])
            case "scientific" | "true":
                return own
            case "engineering":
                return own - own % 3
            case "threshold":
                low, high = map(int, self.options.get("exponent-thresholds", "-3:3").split(":"))
                return 0 if low < own < high else own
        return written

    def _rounded(self, value: Decimal, spread: Decimal | None) -> tuple[Decimal, Decimal | None]:
        """A number with an uncertainty is rounded only by that uncertainty."""
        mode = self.options.get("round-mode")
        precision = int(self.options.get("round-precision", "2")[:3])
        if mode == "uncertainty" and spread:
            places = precision - spread.adjusted() - 1
            spread = self._to_places(spread, places, "uncertainty-round-direction")
            places = precision - spread.adjusted() - 1  # 0.096 has become 0.1
            return self._to_places(value, places), self._to_places(spread, places)
        if spread or mode not in ("places", "figures") or (mode == "figures" and not value):
            return value, spread
        places = precision if mode == "places" else precision - value.adjusted() - 1
        has = -int(value.as_tuple().exponent)
        # Only version 3 pads a whole number, so it keeps its own digits.
        if has < places and (has <= 0 or self.options.get("round-pad") == "false"):
            return value, None
        return self._to_places(value, places), None

    def _to_places(self, number: Decimal, places: int, option: str = "round-direction") -> Decimal:
        nearest = ROUND_HALF_EVEN if self.options.get("round-half") == "even" else ROUND_HALF_UP
        way = {"up": ROUND_UP, "down": ROUND_DOWN}.get(self.options.get(option, ""), nearest)
        return number.quantize(Decimal(1).scaleb(-places), way, _EXACT)


def _spread(found: re.Match[str], value: Decimal) -> Decimal | None:
    if found["compact"] and "." not in found["compact"]:  # in units of the last digit
        return Decimal(found["compact"]).scaleb(int(value.as_tuple().exponent))
    written = found["spread"] or found["compact"]
    return Decimal(written) if written else None


def with_number_marked(cell: list[Token]) -> list[Token]:
    """A cell of an `S` column, its number in `\\tablenum`. What stands in braces is only text."""
    depth, parts = 0, []
    for token in cell:
        depth += (token.text in ("{", "[")) - (token.text in ("}", "]"))
        parts.append(not depth and bool(_PART_OF_NUMBER.fullmatch(token.text)))
    start = 0
    for is_part, run in groupby(parts):
        end = start + len(list(run))
        is_script = start > 0 and cell[start - 1].text in ("^", "_")
        if is_part and not is_script and re.search(r"\d", spelled(cell[start:end])):
            while cell[end - 1].text in " (,:":
                end -= 1
            marked = [*cell[start].saying("\\tablenum", "{"), *cell[start:end]]
            return [*cell[:start], *marked, *cell[start].saying("}"), *cell[end:]]
        start = end
    return cell
