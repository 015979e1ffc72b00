"""What the text of one table entry holds: a number with its spread, a word, a tick or a gap."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from rra.records.printed import SUPERSCRIPTS, parse_printed

Kind = Literal["number", "figures", "gap", "mark", "text"]


@dataclass(frozen=True)
class Content:
    """`figures` is numeric but not one number: a range, a bound, a pair, a time of day."""

    kind: Kind
    value: float | None = None
    spread: float | None = None
    printed: str | None = None
    percent: bool = False

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "figures")

    @property
    def digits(self) -> int:
        """Those between the value's first and last that are not zero: few, if it was chosen."""
        mantissa = re.split("[e ]", self.printed or "")[0]
        return len(mantissa.replace(".", "").strip("-0"))


_SIGNS = str.maketrans(
    {"−": "-", "‐": "-", "‑": "-", "﹣": "-", "⋅": "·", "∙": "·", "∗": "*", "％": "%", "∼": "~"}
)
_NOTE = r"[*†‡§¶⋆★☆♢◇◊♦♠♣♯✝•↑↓▲▼△▽⇑⇓✓✔✗✘]"
_DIGITS = r"(?:[1-9]\d{0,2}(?:[, ']\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)"
_NUMBER = rf"{_DIGITS}(?:e[-+]?\d+)?"
# A unit is never applied: 25.6M is 25.6, as 81% is 81.
_UNIT = (
    r"(?:%|‰|°[CF]?|[×xX]|[kKMGTB]|[KMGTk]i?[Bb]|[nµμm]?s|m|h|d|pp|dB|[kMG]?Hz|[kcmµμn]m|[kmµμ]?g"
    r"|[mk]?(?:eV|W|J)|[KMGT]?FLOP[sS]?|fps|FPS|it/s|px|bpd|bpc"
    r"|(?:sec|second|min|minute|hr|hour|day|week|year|epoch|step|iter|bit|nat|byte|pt|point)s?\.?)"
)
_UNITS = rf"(?: ?{_UNIT}(?![^\W\d]))?"
_VALUE = re.compile(rf"[~≈]? ?[$€£]?(?P<number>[-+]?{_NUMBER})(?:\.(?![\d.]))?{_UNITS}")
_SPREADS = re.compile(
    rf" ?(?:± ?(?P<plain>{_NUMBER}){_UNITS}"
    rf"|[(\[] ?(?:±|s\.?d\.?|std\.?|s\.?e\.?|σ)[ =:]*(?P<named>{_NUMBER}){_UNITS} ?[)\]]"
    rf"|[_^]\{{\(? ?± ?(?P<small>{_NUMBER}){_UNITS}\)?\}}"
    rf"|_\{{\(?(?P<lowered>{_NUMBER}){_UNITS}\)?\}}"
    rf"|\( ?(?P<bracketed>{_NUMBER})(?P<unit>{_UNITS}) ?\)){_UNITS}",
    re.IGNORECASE,
)
# After a number these say something about it: an interval, a gain, a setting, a citation.
_REMARKS = re.compile(
    rf"(?>(?> ?(?:\([^()]*\)|\[[^\[\]]*\]|[_^]\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}})"
    rf"|(?: ?[↑↓▲▼] ?[-+]?| \+(?=\d*\.\d)){_NUMBER}%?| ?{_NOTE}++(?![\d.])| ?{_UNIT}(?![^\W\d]))*)"
)
# `30 frames` has a value, yet is as likely a label as a result.
_COUNTED = re.compile(
    rf"([~≈]? ?{_NUMBER}(?: ?± ?{_NUMBER})?) (?!(?:[mb]illion|thousand|or|to|and|of)\b)"
    r"[^\W\d_]{2,}(?:[ /][^\W\d_]+){0,2}"
)
# In `1 . 2 3` the last digit may be a footnote's mark.
_EVERY_DIGIT_APART = re.compile(
    r"(?<![\d.])(?<!\d )(?:(?:\d ){2,9}\.(?: \d){1,9}|\d \.(?: \d){3,9})(?! ?[\d.])"
)
# Beside decimal commas, `60.000` may be sixty thousand.
_POINT_GROUPS = re.compile(r"[^\d.,]*[1-9]\d{0,2}\.\d{3}(?!\d)")
NAMED = re.compile(r"([^\W\d][\w @.%-]{0,30}): (.+)")
_GAP = re.compile(r"[-–—―_/.…?\s]*|n[./]? ?a\.?|nan|oo[mt]|dnf|tb[ad]|n[./][rd]\.?|time-?out", re.I)
_MARK = re.compile(r"[✓✔✅☑√✗✘✕✖❌×xX•●○◦∘+]\ufe0f?")


@lru_cache(maxsize=1 << 16)
def read_cell(text: str, *, decimal_comma: bool = False) -> Content:
    plain = _closed_up(" ".join(text.translate(_SIGNS).replace("\u200b", "").split()))
    if _GAP.fullmatch(plain):
        return Content("gap")
    if _MARK.fullmatch(plain):
        return Content("mark")
    percent = "%" in plain
    if len(plain) > 200:
        return Content("text", percent=percent)
    if decimal_comma and _POINT_GROUPS.match(plain):
        return Content("figures", percent=percent)
    if decimal_comma:
        plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
    plain = _normalise(plain)
    counted = _COUNTED.fullmatch(plain)
    kind: Kind = "text" if counted and not _printed(plain) else "number"
    if printed := _printed(counted[1] if counted else plain):
        try:
            parsed = parse_printed(printed)
        except ValueError:
            return Content("figures", percent=percent)
        percent = "%" in re.sub(r"\(.*?\)|\[.*?\]|[_^]\{.*?\}", "", plain)
        return Content(kind, parsed.value, parsed.spread, printed, percent)
    bare = re.sub(rf"(?<=\d) ?{_UNIT}(?![^\W\d])|(?<=\d)e(?=[-+]?\d)", "", plain)
    is_figures = bool(re.search(r"\d", bare)) and not re.search(r"[^\W\d_]", bare)
    is_citation = re.fullmatch(r"\[\d+\]", plain)
    if (named := NAMED.fullmatch(plain)) and _printed(named[2]):
        is_figures = True
    return Content("figures" if is_figures and not is_citation else "text", percent=percent)


def has_decimal_commas(texts: list[str]) -> bool:
    """`97,2` is a number only in a table that writes its numbers so."""
    commas = sum(bool(re.match(r"[-−]?(0,\d+|\d+,(\d\d?|\d{4,}))(?![\d,])", t)) for t in texts)
    points = sum(bool(re.match(r"[-−]?\d*\.\d", text)) for text in texts)
    numbers = sum(bool(re.match(r"[-−]?\d", text)) for text in texts)
    return commas >= max(2, numbers / 3) and commas > 4 * points


def _closed_up(text: str) -> str:
    """Converters put blanks into a number that was set as maths: `0 . 912`, `0 . 9 1 2`."""
    text = _EVERY_DIGIT_APART.sub(lambda found: found[0].replace(" ", ""), text)
    text = re.sub(r"(?<=\d) \. ?(?=\d)", ".", text)
    is_worded = re.search(r"[^\W\d_]{2}", text)  # `1. 2 layers` is an item of a list
    return text if is_worded else re.sub(r"(?<![\d.])(\d+)\. (?=\d)", r"\1.", text)


def _normalise(text: str) -> str:
    text = re.sub(r"\+ ?/ ?-|\+-", "±", text)
    text = re.sub(r"(?i) ?± ?(?:nan|n/?a|[-–—]+)$", "", text)
    text = re.sub(r"[⁻⁺⁰¹²³⁴-⁹]+", lambda run: "^{" + run[0].translate(SUPERSCRIPTS) + "}", text)
    text = re.sub(r"\^\(?([-+]?\d+)\)?", r"^{\1}", text)
    text = re.sub(r"(?<=[{e])–|^–(?= ?[\d.])", "-", text)
    text = re.sub(r"\^\{ ?([-+]?) ?(\d+) ?\}", r"^{\1\2}", text)
    text = re.sub(r"(?<=[\d)]) ?[·×x*] ?10 ?\^\{([-+]?\d+)\}", r"e\1", text)
    text = re.sub(r"(?<=[\d)]) ?[·×] ?10 ?- ?(\d\d?)(?![\d.])", r"e-\1", text)
    text = re.sub(r"(?<![\d.])(?<!\d )10 ?\^\{([-+]?\d+)\}", r"1e\1", text)
    text = re.sub(r"(?<=\d) ?[eE](?:\^\{([-+]\d+)\}| ?([-+]) ?(\d+)|(\d+))", r"e\1\2\3\4", text)
    text = re.sub(rf"^(?:\^\{{(?:{_NOTE}+|[a-z])\}}|{_NOTE}+) ?", "", text)
    text = re.sub(rf"(?<=[\d%])(?:\^\{{{_NOTE}+\}}|{_NOTE}+)(?= ?[±(_])", "", text)
    return re.sub(r"^([-+]) (?=[\d.])", r"\1", text)


def _printed(text: str) -> str | None:
    shared = rf"\(([-+]?{_DIGITS}) ?± ?({_DIGITS})\)(e[-+]?\d+)?(?=e|{_UNITS}$)"
    text = re.sub(rf"^{shared}", r"\1\3 ± \2\3", text)
    text = re.sub(rf"^\(([-+]?{_NUMBER}%?)\)$", r"\1", text)
    if compact := re.fullmatch(r"([-+]?\d+\.(\d+))\((\d+)\)(e[-+]?\d+)", text):
        error = Decimal(compact[3]).scaleb(-len(compact[2]))
        text = f"{compact[1]}{compact[4]} ± {error:f}{compact[4]}"
    if not (first := _VALUE.match(text)):
        return None
    value, rest = _digits(first["number"]), text[first.end() :]
    if re.fullmatch(r"\d+", value) and re.match(r"\^\{[-+]?[\d.]+\}(?!_)", rest):
        return None  # a power, or a count with a footnote
    if value.lstrip("-") == "10" and re.match(r" ?\^\{[^{}±]*\d", rest):
        return None  # a power of ten whose sign is miscoded
    spread = None
    if found := _SPREADS.match(rest):
        is_interval = found["lowered"] and rest[found.end() :].startswith("^{")
        spread = None if is_interval else _spread(found, value, first[0])
        rest = rest[found.end() :]
    if not _REMARKS.fullmatch(rest):
        return None
    if spread and "e" in spread and "e" not in value and _may_share_power(value, spread):
        return None
    return f"{value} ± {spread}" if spread else value


def _spread(found: re.Match[str], value: str, written: str) -> str | None:
    if sure := found["plain"] or found["named"] or found["small"]:
        return _digits(sure)
    spread = _digits(found["lowered"] or found["bracketed"])
    unit = (found["unit"] or "").strip()
    if unit and not written.endswith(unit):
        return None  # a count and its share: 45 (12%)
    if "." in value and spread.isdigit() and "e" not in value:
        if found[0].startswith("("):  # 1.234(5): units of the last digit
            return f"{Decimal(spread).scaleb(-len(value.partition('.')[2])):f}"
        return spread if not int(spread) else None  # a rank or a count
    size = abs(float(value))
    is_second_value = size >= 10 and 0.75 * size < float(spread)
    return None if is_second_value else spread


def _may_share_power(value: str, spread: str) -> bool:
    """In `1.2 ± 0.3e-3` the power may belong to both numbers."""
    digits, _, power = spread.partition("e")
    alike = len(digits.partition(".")[2]) == len(value.partition(".")[2])
    return float(digits) < abs(float(value)) and (alike or int(power) > 0)


def _digits(number: str) -> str:
    return re.sub(r"[, ']|^\+", "", number)
