"""Claims from the output that a README shows for a command."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rra.base.words import COSTS, COUNTERS, SPLITS, names_metric, words
from rra.codebase.commands import Command
from rra.drafting.claim import Claim, slug
from rra.drafting.labelled import Labelled, in_text
from rra.drafting.labelled.frames import without_log_prefix

_LEAST_DECIMALS = 3
# An object as Python prints it, or a further line of one: SVC(C=0.1, kernel='rbf').
_OBJECT = re.compile(r"\b[A-Z]\w*\(\w+=|\w=(?:None|True|False|'\w*')[,)]")
_SETTING_DIGITS = 3


def is_result(number: Labelled, settings: frozenset[str] = frozenset()) -> bool:
    """Not a time, a count of something, or a setting that the code echoes."""
    said = words(number.label)
    if not said or number.unit not in ("", "%", "dB") or number.token in ("nan", "inf"):
        return False
    if COSTS.intersection(said) or said[-1] in COUNTERS:
        return False
    if not any(len(word) > 1 and word[0].isalpha() for word in said):  # as in 3 x + 0.5
        return False
    is_setting = any(f" {' '.join(said)}".endswith(f" {name}") for name in settings)
    is_setting = is_setting or _is_argument(number)
    return names_metric(number.label) or ("." in number.token and not is_setting)


def _is_argument(number: Labelled) -> bool:
    """A setting is a round number, which the p-value in `TtestResult(pvalue=0.03127)` is not."""
    digits = number.token.lower().partition("e")[0].replace(".", "").strip("-0")
    is_keyword = f"={number.token}" in number.quote
    return is_keyword and len(digits) <= _SETTING_DIGITS and bool(_OBJECT.search(number.quote))


def title(number: Labelled) -> list[str]:
    """The words that tell it from the run's other numbers."""
    splits = [word for word in words(number.context[0]) if word in SPLITS][-1:]
    heading = number.context[1:2] if number.first_context is not None else ()
    return [*heading, *([] if SPLITS.intersection(words(number.label)) else splits), number.label]


def titles(numbers: Sequence[Labelled]) -> Iterator[list[str]]:
    """Where several have one title, each also gets the words in which its line differs."""
    for number in numbers:
        twins = [other for other in numbers if title(other) == title(number)]
        own = [w for w in _around(number) if any(w not in _around(other) for other in twins)]
        yield [text for text in (*dict.fromkeys(own), *title(number)) if words(text)]


def _around(number: Labelled) -> list[str]:
    """Its line up to its label, and the name of its file."""
    before = without_log_prefix(number.quote)[0].partition(number.label)[0]
    settings = [*re.findall(r"\w+ ?[:=] ?-?\d+(?:\.\d\d?)?(?![\d.])", before)]
    said = re.findall(r"[^\W_]+(?:\.\d+)?", number.context[0])
    file = number.selectors[0].file or ""
    names = [word for word in said if not word[0].isdigit()]
    others = [each for each in settings if not names_metric(each)]
    return [*re.findall(r"[^\W_]+", file), *names, *others]


def shown_claims(commands: Iterable[Command], taken: set[str]) -> Iterator[Claim]:
    for command in commands:
        lines = enumerate(command.output.split("\n"), command.output_number)
        for number in in_text(lines, "stdout") if not command.has_blanks else ():
            if number.is_final and is_result(number):
                line = number.locator.removeprefix("line ")
                yield Claim(
                    id=slug(title(number), taken),
                    location=f"{command.path}:{line}, the output shown for {command.line}",
                    reported=_exactly(number.token),
                    metric_name=number.label,
                    shown=(command, number),
                )


def _exactly(token: str) -> str:
    """A program's `1.0` is exact. Read as rounded, it would let 0.95 pass for it."""
    found = re.fullmatch(r"(-?\d+)(?:\.(\d)?)?", token)
    return (
        f"{found[1]}.{found[2] or ''}".ljust(len(found[1]) + 1 + _LEAST_DECIMALS, "0")
        if found and "." in token
        else token
    )
