"""A value as a table prints it: `97.2 ± 0.4`, `81.5%`, `5.5·10^4`, `0.61–0.65`."""

import math
import re
from decimal import Decimal, DecimalException
from functools import lru_cache

from rra.records.results import Printed

SUPERSCRIPTS = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789")
_LONGEST = 500  # characters; the patterns below are slow on far more
_NUMBER = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_RANGE = rf"{_NUMBER} ?(?:--?|–|—|to|,) ?{_NUMBER}"
_POINT = re.compile(
    rf"(?P<value>{_NUMBER})"
    rf"(?: ?(?:± ?(?P<spread>{_NUMBER})|\((?:± ?)?(?P<bracketed>{_NUMBER})\)))?"
    rf"(?: ?[(\[]{_RANGE}[)\]])?"
)
_ONLY_RANGE = re.compile(
    rf"(?P<open>\[)?(?P<low>{_NUMBER}) ?(?:--?|–|—|to|(?(open),|(?!))) ?(?P<high>{_NUMBER})\]?"
)


@lru_cache(maxsize=2**15)
def parse_printed(text: str) -> Printed:
    """Raises ValueError for anything that is not plainly one value or one range."""
    plain = _normalise(" ".join(text.split())) if len(text) <= _LONGEST else ""
    factor = Decimal(1)
    try:
        if shared := re.fullmatch(r"\((.+±.+)\)e([-+]?\d+)", plain):
            plain, factor = shared[1], Decimal(f"1e{shared[2]}")
        if point := _POINT.fullmatch(plain):
            value = _decimal(point["value"])
            spread = _spread(point, value)
            return _printed(value * factor, _unit(value) * factor, spread and spread * factor)
        if span := _ONLY_RANGE.fullmatch(plain):
            low, high = _decimal(span["low"]), _decimal(span["high"])
            if low < high:
                return _printed((low + high) / 2, min(_unit(low), _unit(high)), None)
    except DecimalException:
        pass
    raise ValueError(
        f"{text[:80]!r} is not a value that can be compared; write it like "
        '"97.2", "97.2 ± 0.4", "5.5e4" or "0.61–0.65", with a decimal point and no unit'
    )


def half_range(text: str) -> float:
    """Half the width of a range such as `0.61–0.65`, whose value is its midpoint. Else 0."""
    plain = _normalise(" ".join(text.split()))
    span = None if _POINT.fullmatch(plain) else _ONLY_RANGE.fullmatch(plain)
    return float(_decimal(span["high"]) - _decimal(span["low"])) / 2 if span else 0.0


def _normalise(text: str) -> str:
    text = re.sub(
        r"\\[,;! ]|[$†‡]|\*(?!\s*10\^)|\\?%|^\s*[~≈]", "", text.replace("**", "^").strip("^ ")
    )
    text = re.sub(r"\\pm|\+/?-", "±", text.replace("−", "-"))
    text = re.sub(r"[⁻⁺⁰¹²³⁴-⁹]+", lambda power: "^" + power[0].translate(SUPERSCRIPTS), text)
    text = re.sub(r"\s*(?:[·⋅×x*]|\\times|\\cdot|(?<![\d.]))\s*10\^\{?([-+]?\d+)\}?", r"e\1", text)
    return " ".join(re.sub(r"^e", "1e", text).lower().split())


def _decimal(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))


def _unit(number: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(number.as_tuple().exponent))


def _spread(point: re.Match[str], value: Decimal) -> Decimal | None:
    if re.fullmatch(r"\d+\.\d+\(\d+\)", point[0].lstrip("+-")):  # 1.234(5): units of the last digit
        return _decimal(point["bracketed"]) * _unit(value)
    written = point["spread"] or point["bracketed"]
    return abs(_decimal(written)) if written else None


def _printed(value: Decimal, unit: Decimal, spread: Decimal | None) -> Printed:
    if not all(math.isfinite(float(number or 0)) for number in (value, unit, spread)):
        raise DecimalException
    return Printed(
        value=float(value),
        precision=float(unit / 2),
        spread=None if spread is None else float(spread),
    )
