"""One line of output, cut into labels and values."""

import re
from dataclasses import dataclass, replace

from rra.base.words import COSTS, COUNTERS, METRICS, is_number, names_metric, words
from rra.drafting.labelled.frames import without_log_prefix
from rra.extract.numbers import NoValue, parse_number

_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+\.\d+|\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_VALUE = re.compile(
    r"(?P<count>(?<![\w.])\d+/\d+ ?\( ?)?"  # 981/1000 (98.1%)
    r"(?P<wrapper>\b(?:(?:np|numpy)\.)?(?:float\d*|int\d+|tensor|array)\(\[?)?"
    rf"(?<![\w.@/^-])(?P<number>{_NUMBER}|nan|inf)(?![\d/]|[.:-]\d)"
    r"(?P<unit> ?%|(?:m?s|sec|min|dB)\b|(?![A-Za-z_]))"
    rf"(?P<spread> ?\(?(?:±|\+/?-|\\pm) ?{_NUMBER} ?%?\)?)?"
    r"(?(wrapper)[^()]*\))"
)
_COUNTER = re.compile(r"([A-Za-z]+)\W{0,3}\d")
_ANY_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_FUNCTION = r"(?:a?(?:sin|cos|tan)h?|exp|log\d*|ln|sqrt|abs)\("
_UNKNOWN = r"\b[txyz]_?\d*\b"
# What follows a coefficient, and what precedes a later term. A lone star marks a best result.
_FACTOR = re.compile(
    rf"(?:\*\*?|\^)[\w(]| ?[*·] ?(?:[A-Za-z]_?\d*\b|[\w.]+\()| (?:[-+/] )?{_FUNCTION}"
    rf"| (?:[-+/] )?{_UNKNOWN} ?(?:[*^]|[-+] )| [-+/] {_UNKNOWN}\s*$"
)
_OPERATOR = re.compile(rf"(?:{_UNKNOWN}|{_FUNCTION}.*\))(?: [-+*/]| ?\*\*?) ?$|\) [+*] $")
_NEXT_ITEM = re.compile(rf"(?:, ?| +){_NUMBER}\s*(?:[,\])]|[-+]?[\d.]|$)")


@dataclass(frozen=True)
class Value:
    label: str
    context: str
    token: str
    unit: str
    has_spread: bool
    short: str  # a pattern from its own label on
    full: str  # a pattern from the line's start on
    lead: str = ""
    tail: str = ""  # what follows it, up to the next label
    is_setting: bool = False  # it says which case the line is about, as k=3 does


def literal(text: str) -> str:
    """A pattern for this text, whatever its spacing and the numbers of its epochs or runs."""
    pieces = re.split(r"(\s+|\d+(?:\.\d+)?)", text)
    made = []
    for position, piece in enumerate(pieces):
        if piece.isspace():
            made.append(" " if piece == " " else r"\s+")
        elif position % 2 and _is_count(
            "".join(pieces[:position]), "".join(pieces[position + 1 :])
        ):
            made.append(r"[\d.]+")
        else:
            made.append(re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", piece))
    return "".join(made)


def _is_count(before: str, after: str) -> bool:
    earlier = [word for word in words(before) if not is_number(word)]
    is_fraction = before.endswith("/") or after.startswith("/")
    is_counted = before[-1:] in " (" and re.match(r" [a-z]+s\b", after)  # not `CIFAR-10 seed 0`
    return is_fraction or bool(
        {*earlier[-1:], *(words(after)[:1] if is_counted else ())} & COUNTERS
    )


def counts(text: str, kinds: frozenset[str] = COUNTERS) -> bool:
    """Whether the text numbers an epoch, a fold or the like. `over 5 runs` does not."""
    named = any(set(words(word)[-1:]) & kinds for word in _COUNTER.findall(text))
    return named or bool(re.match(r"\W*\d+ ?/ ?\d+", text))


def _group(text: str, found: re.Match[str]) -> str:
    start = found.start("wrapper") if found["wrapper"] else found.start("number")
    try:
        parse_number(text[start:].split()[0])
    except NoValue:
        return (r"[\w.]+\(\[?" if found["wrapper"] else "") + f"({_ANY_NUMBER})"
    return r"(\S+)"


def _is_part(text: str, found: re.Match[str]) -> bool:
    """A term of a formula, or a list's first item: its label is that of the whole."""
    before, after = text[: found.start("number")], text[found.end("number") :]
    if _FACTOR.match(after) or _OPERATOR.search(before):
        return True
    return before.rstrip().endswith(("[", "(")) and bool(_NEXT_ITEM.match(after))


def _is_value(before: str, found: re.Match[str], after: str) -> bool:
    """Numbers also stand within labels: `(40% noise)`, `top 5 accuracy`, `group 0 model`."""
    if re.search(r"[:=]\W*$", before) or found["count"] or found["wrapper"]:
        return True
    if before.count("(") > before.count(")") or before.count("[") > before.count("]"):
        return False
    is_whole = found["number"].lstrip("+-").isdigit() and not found["unit"]
    if is_whole:
        return set(words(before)[-1:]) <= METRICS and not re.match(r"\s*[:A-Za-z(]", after)
    return not re.match(r"\s*:", after)


def values_in(line: str) -> list[Value]:
    text, full = without_log_prefix(line)
    values: list[Value] = []
    position, context = 0, ""
    for found in _VALUE.finditer(text):
        before = text[position : found.start()]
        if not re.search(r"[^\W\d]", before) or not _is_value(before, found, text[found.end() :]):
            continue
        if _is_part(text, found):
            continue
        # What stands before an earlier separator is about the whole line: `Test set: loss=...`.
        cut = re.match(r"(.*(?:[:,;|│\]]|\s-+>?\s|\s{2,}))(?=.*[^\W\d])", _flat(before))
        lead, label = before[: cut.end() if cut else 0], before[cut.end() if cut else 0 :]
        context += f" {lead}"
        values[-1:] = [replace(each, tail=lead) for each in values[-1:]]
        gap = r"\s*" + (r"\d+/\d+ ?\( ?" if found["count"] else "")
        own = re.sub(r"^\W+", "", label).rstrip()
        group = gap + _group(text, found)
        full += literal(before.rstrip())
        is_setting = _is_setting(label, found)
        values.append(
            Value(
                label=label.strip(" \t:=,;|'\"{"),
                context=context.strip(),
                token=found["number"],
                unit=found["unit"].strip(),
                has_spread=bool(found["spread"]),
                short=r"\b" + literal(own) + group,
                full=full + group,
                lead=values[0].lead if values else lead,
                is_setting=is_setting,
            )
        )
        full += r"\s*" + (literal(found[0]) + r"(?![\d.])" if is_setting else r"\S.*?")
        # A split or a method named once holds for the rest of the line; a metric does not.
        rest = " ".join(w for w in words(re.sub(r"@\d+", "", label)) if w not in METRICS | COSTS)
        context += (
            f" {label} {found['number']}" if is_setting or counts(f"{label} 0") else f" {rest}"
        )
        position = found.end()
    return values[:-1] + [replace(each, tail=text[position:]) for each in values[-1:]]


def _flat(text: str) -> str:
    """With what is in round brackets blanked, since a comma there cuts nothing."""
    return re.sub(r"\([^()]*\)", lambda inner: "x" * len(inner[0]), text)


def _is_setting(label: str, found: re.Match[str]) -> bool:
    said = set(words(label))
    if names_metric(label) or said & (COUNTERS | COSTS) or found["spread"] or found["unit"]:
        return False
    digits = len(found["number"].lstrip("-0.").partition("e")[0].replace(".", ""))
    return label.rstrip().endswith("=") and digits <= 2
