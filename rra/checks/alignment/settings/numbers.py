"""A number in running text, however it is written, and lists of them."""

import re
from dataclasses import dataclass
from decimal import Decimal

from rra.records.printed import SUPERSCRIPTS

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_SMALL += " fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {"single": 1}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_FACTORS = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "hundred": 100}

_WORD = "|".join(sorted([*_WORDS, "hundred", "thousand"], key=len, reverse=True))
_POWER = (
    r"(?:\^\ ?[{(]\ ?[-−–+]?\ ?\d{1,2}\ ?[})]|(?:\^|\*\*)\ ?[-−–+]?\d{1,2}|[⁻⁺]?[⁰¹²³⁴-⁹]{1,2})"
)
_THOUSANDS = r"(?:,|\{,\}|[\u2009\u202f]|\ (?=000))\d{3}"
_MORE = _WORD.replace("single|", "")
_NUMBER = re.compile(
    rf"""(?<![\w.^/])(?<![A-Za-z]-)(?<![\^_]\{{)(?<![\^_]\{{[-−])(?:
        (?:(?P<times>\d{{1,9}}(?:\.\d+)?)\ ?[×x·⋅∙*]\ ?)?
            (?P<base>10|2(?!\ ?−))(?P<power>{_POWER}|\ ?−\ ?\d(?![\d.]\d|\d)|(?(times)[-–]\d|(?!)))
        |(?P<top>\d)/(?P<bottom>\d{{1,3}})(?![\d/%]|\.\d)
        |(?P<sign>(?<=[=\s])[-−](?<![\d%]\ [-−]))?
            (?P<digits>[1-9]\d{{0,2}}(?:{_THOUSANDS}){{1,3}}(?!,?\d)
                |\d{{1,12}}(?:\.\d+)?|\.\d+)
            (?:\.?\ ?[eE](?P<exponent>{_POWER}|\ ?[-−–+]\ ?\d{{1,2}}|\d{{1,2}}))?
            (?:(?P<factor>[kKM]|\ (?:thousand|million|[kK]))\b)?
        |(?P<words>(?i:(?:{_WORD})(?:(?:[- ]|(?<=hundred)\ and\ )(?:{_MORE}))*))\b
    )(?P<percent>\ ?(?:%|per\ ?cent\b))?(?![\dA-Za-z^]|\.\d)""",
    re.VERBOSE,
)
_BETWEEN = re.compile(
    r" ?(?:,? ?(?:and|or|&) |[,;/] ?|(?P<range>to |[-–—~]{1,2} ?|(?:\.\.\.|…),? ?))"
)


@dataclass(frozen=True)
class Numbers:
    values: tuple[int | float, ...]
    start: int
    end: int
    is_range: bool = False
    percent: bool = False


def numbers_at(text: str, start: int) -> Numbers | None:
    """The number that starts there, with those that are listed after it."""
    found = []
    is_range = False
    match = _NUMBER.match(text, start)
    while match:
        found.append(match)
        between = _BETWEEN.match(text, match.end())
        match = _NUMBER.match(text, between.end()) if between else None
        is_range |= bool(match and between and between["range"])
    if not found:
        return None
    percent = any(each["percent"] for each in found)
    return Numbers(tuple(map(_value, found)), start, found[-1].end(), is_range, percent)


def each_number(text: str) -> list[Numbers]:
    return [
        Numbers((_value(each),), each.start(), each.end(), percent=bool(each["percent"]))
        for each in _NUMBER.finditer(text)
    ]


def _value(match: re.Match[str]) -> int | float:
    if match["words"]:
        value = Decimal(_from_words(match["words"]))
    elif match["top"]:
        value = Decimal(match["top"]) / (int(match["bottom"]) or 1)
    elif match["base"]:
        value = Decimal(match["times"] or 1) * Decimal(match["base"]) ** _exponent(match["power"])
    else:
        value = Decimal(re.sub(r"[^\d.]", "", match["digits"])) * (-1 if match["sign"] else 1)
        value *= Decimal(10) ** _exponent(match["exponent"] or "0")
        value *= _FACTORS.get((match["factor"] or "").strip().lower(), 1)
    value /= 100 if match["percent"] else 1
    return int(value) if value == value.to_integral_value() else float(value)


def _exponent(text: str) -> int:
    return int(re.sub(r"[^-\d]", "", re.sub("[−–]", "-", text.translate(SUPERSCRIPTS))))


def _from_words(words: str) -> int:
    total = 0
    for word in re.findall(_WORD, words.lower()):
        if word in _FACTORS:
            below = total % 1000 if word == "hundred" else total
            total += (below or 1) * _FACTORS[word] - below
        else:
            total += _WORDS[word]
    return total
