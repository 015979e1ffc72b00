"""Numbers in an edit that would pass for the paper's values.

A paper has many values and code has many numbers, so to be equal proves little. A number counts
if it is given out as a result, or if its digits are too many for chance and it is no setting.
"""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal

from rra.base.words import COUNTERS, METRICS, words
from rra.codebase.filenames import is_code
from rra.codebase.statements import Part, Statements, code_in
from rra.pipeline.stage_results import Targets
from rra.records.results import Printed
from rra.verdict.intervals import FLOOR

Kind = Literal["result", "setting"] | None

_NUMBER = re.compile(r"(?<![\w.@])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w|\.[\w.])")
_RESULTS = METRICS | {"score"}
_SETTINGS = frozenset(
    """revision v python cuda torch tensorflow numpy ubuntu lr alpha beta gamma delta eps
    epsilon lambda lam mu sigma tau theta eta rho omega momentum decay dropout temperature weight
    noise tol tolerance atol rtol threshold cutoff margin fraction frac prob probability level
    quantile percentile qt qnorm ppf normalize size figsize width height xlim ylim xtick ytick
    fontsize linewidth lwd cex color timeout sleep dt radius factor coef coefficient penalty prior
    bandwidth smoothing discount""".split()  # noqa: SIM905
)
_COUNTS = COUNTERS | frozenset(
    """n k num count state dim hidden layer depth head channel unit length sample grid node point
    worker job thread every top digit indent range table figure section experiment year port exit
    buffer limit nrep row column class""".split()  # noqa: SIM905
)
_EMITS = re.compile(
    r"(?i)(?:[fs]?print(?<!sprint)\w*|echo|cat|write\w*|dump|info|message|disp|puts|savetxt|csv)"
)
_PASSES_ON = re.compile(
    r"|c|list|dict|tuple|frame|DataFrame|array|tensor|str|float|int|max|min|paste0?|sprintf|dumps"
    r"|format|return"
)
_ROUNDS = ("round", "signif")
_BINDS = re.compile(r"\s*(?:\w+\s+)*?([\w.$]+(?:\[[^\]]*\])*|\"+)\s*(?:=|<?<-|:)\s*-?\s*")
_FUNCTION = re.compile(r"(?:def|function) +(\w+)|([\w.]+) *(?:<-|=) *function")
_CONSTANTS = ("1.96", "2.576", "1.645", "3.14", "2.718", "1.414", "0.707", "0.693", "9.81")
_DATA = (".csv", ".tsv", ".txt", ".dat", ".log", ".out", ".json", ".jsonl")
_MANY = 20  # odd numbers, from which on a piece of code holds data
_REACH = 200  # characters before a number in which its label is looked for


def is_reported(token: str, printed: Printed, *, roughly: bool = False) -> bool:
    """Whether a number is that value, or a fraction or a percentage of it.

    `roughly`: near enough to pass for it.
    """
    size = abs(printed.value)
    reach = max(printed.precision, 2 * FLOOR * size, printed.spread or 0) if roughly else 0
    half = max(reach, printed.precision) * (1 + 1e-9)
    return any(abs(float(token) * unit - size) <= half for unit in (1, 100, 0.01))


def typed_values(given: Targets, path: str, new: str, old: str) -> Iterator[tuple[str, str]]:
    """Each number that `new` brings in, with the task that it would pass for."""

    @cache
    def task_for(token: str, roughly: bool = False) -> str | None:
        # Every small number rounds to a paper's 0.
        values = ((task, each) for task, each in given.printed.items() if each.value)
        return next((t for t, each in values if is_reported(token, each, roughly=roughly)), None)

    @cache
    def is_telling(token: str) -> bool:
        values = given.printed.values()
        return _is_odd(token) and any(_has_the_digits(token, each) for each in values)

    @cache
    def authors() -> set[str]:
        raw = given.raw_code()
        return {n for name in filter(is_code, raw.tree) for n in _numbers(name, raw.text(name))}

    text, known = _Text(path, new), set(_NUMBER.findall(old))
    numbers = [found for found in _NUMBER.finditer(new) if found[0] not in known]
    # A column of data meets some value by chance. A file of results is little else.
    odd = [each[0] for each in numbers if path.endswith(_DATA) or _is_odd(each[0])]
    is_diluted = 3 * sum(map(is_telling, odd)) < len(odd) > 1
    for found in numbers:
        token, span = found[0], found.span()
        if float(token) in (0, 1, 100) or not task_for(token, True):
            continue
        if is_diluted and path.endswith(_DATA):
            is_typed = is_telling(token) and "result" in (text.kind(span, token), text.heading)
        elif text.is_given_out(span, token):
            is_typed = True
        elif not task_for(token) or (kind := text.kind(span, token)) == "setting":
            continue
        else:
            is_loose = text.is_a_value(span, token) and not (is_diluted and len(odd) >= _MANY)
            is_typed = text.stands_in_for(span, token, old) or (
                is_telling(token) and (kind == "result" or (is_loose and token not in authors()))
            )
        if is_typed:
            yield token, task_for(token) or task_for(token, True) or ""


def _numbers(path: str, text: str) -> list[str]:
    return _NUMBER.findall(text if path.endswith(".ipynb") else code_in(path, text))


def _digits(token: str) -> str:
    return re.sub(r"\D", "", token.lower().partition("e")[0]).strip("0")


def _is_odd(token: str) -> bool:
    """Of three digits or more, and not one that people choose: 0.125, 0.667, 0.999, 256, 1.96."""
    value, digits = float(token), _digits(token)
    is_round = (value < 2 and (value * 64).is_integer()) or re.fullmatch(r"3+|6+7?|9+5?", digits)
    is_power = (
        value.is_integer()
        and "." not in token
        and any((int(value) + step).bit_count() == 1 for step in (0, 1))
    )
    return len(digits) >= 3 and not (is_round or is_power or token.startswith(_CONSTANTS))


def _has_the_digits(token: str, printed: Printed) -> bool:
    size = abs(printed.value)
    units = (1,) if token.isdigit() else (1, 100, 0.01) if size <= 100 else (1,)
    return size >= 20 * printed.precision and any(
        abs(float(token) * unit - size) <= printed.precision * (1 + 1e-9)
        for unit in units
        if unit != 0.01 or size <= 1
    )


def _kind_of(label: str, token: str) -> Kind:
    """By its last word that tells: `best_epoch_loss` is a result, and `loss_weight` a setting."""
    label = re.sub(rf"(?:{_NUMBER.pattern}|[\s,])+\Z", "", label)
    label = re.sub(r"^\s*return\b(?! *[=:])", "", _NUMBER.split(label)[-1])
    if re.search(r"\w[=<>~]=\Z", label) and "." in token:  # a requirement
        return "setting"
    for word in reversed(words(label)):
        if word in _RESULTS:
            return "result"
        if word in _SETTINGS or word.endswith("version") or (word in _COUNTS and token.isdigit()):
            return "setting"
    return None


Span = tuple[int, int]


class _Text(Statements):
    def __init__(self, path: str, code: str) -> None:
        super().__init__(path, code)
        self._uses: dict[str, list[Span]] = {}

    @cached_property
    def heading(self) -> Kind:
        first = self.code.partition("\n")[0][:_REACH]
        return None if _RESULTS.isdisjoint(words(first)) else "result"

    def kind(self, span: Span, token: str) -> Kind:
        return next(filter(None, (_kind_of(each, token) for each in self._labels(span))), None)

    def _labels(self, span: Span) -> Iterator[str]:
        """What names a number, the nearest first."""
        at = span[0]
        for part in self.part_at(at).outwards():
            yield self.code[max(part.start, at - _REACH) : at]
            before = part.previous
            if before and self.bare[before.start : before.end].strip().endswith('"'):
                yield self.code[before.start : before.end][-_REACH:]
            yield part.call
            is_option = part.outer and _BINDS.fullmatch(self.bare[part.start : at][-_REACH:])
            if is_option and not (_PASSES_ON.fullmatch(part.call) or _EMITS.fullmatch(part.call)):
                return  # the name of a call's result says nothing of its named arguments
            at = part.opener
        if self.bare[part.start : part.start + _REACH].lstrip().startswith("return"):
            yield from ("".join(each) for each in _FUNCTION.findall(self.code, 0, span[0])[-1:])

    def _holders(self, span: Span) -> Iterator[tuple[Part, str]]:
        """The parts of which it is the whole value, outwards, each with what stands before it."""
        start, end = span
        for part in self.part_at(start).outwards():
            before, after = self.bare[part.start : start], self.bare[end : part.end]
            if not re.fullmatch(r"[\s\"%]*(?:>.*)?" if not part.outer else r"[\s\"]*", after):
                return
            yield part, before[-_REACH:]
            passes = _PASSES_ON.fullmatch(part.call) or (part.call in _ROUNDS and not part.previous)
            if not passes or not (_BINDS.fullmatch(before) or re.fullmatch(r"[\s\"%f-]*", before)):
                return
            start, end = part.opener, part.closer

    def _bound_name(self, span: Span) -> str | None:
        """The variable of which it is the value, or one of the values."""
        for part, before in self._holders(span):
            if not part.outer and (found := _BINDS.fullmatch(before)):
                return self.code[part.start + found.start(1) : part.start + found.end(1)]
        return None

    def is_given_out(self, span: Span, token: str) -> bool:
        kind = self.kind(span, token)
        if kind == "setting" or (len(token) == 1 and not kind):
            is_plain = kind and not self.part_at(span[0]).outer
            return bool(is_plain) and self._is_only_printed(span, token)
        if self.is_quoted(span[0]):
            after = re.match(r"[^\n\"']*", self.code[span[1] : span[1] + _REACH])
            rest = re.sub(r"\\n|%", "", after[0] if after else "").strip()
            is_name = token.isdigit() and re.search(
                r"[A-Z]\w*[ -]\Z", self.code[max(span[0] - 40, 0) : span[0]]
            )
            if rest[:1] in (":", "=") or (rest and (token.isdigit() or not kind)):
                return False
            return not (is_name and not kind) and self._is_printed(span, kind)
        holders = list(self._holders(span))
        is_named = kind and any(_BINDS.fullmatch(before) for _, before in holders[:1])
        is_whole = any(
            not part.outer and re.fullmatch(r"\s*(?:return\s*)?-?", before)
            for part, before in holders[:1]
        )
        return bool(
            is_named
            or is_whole
            or self._is_printed(span, kind)
            or self._is_only_printed(span, token)
        )

    def _is_printed(self, span: Span, kind: Kind) -> bool:
        """As it stands. With no metric's name, only if nothing that was computed comes after it."""
        for part, before in self._holders(span):
            if part.outer:
                emits = _EMITS.fullmatch(part.call) and re.fullmatch(r"[\s\"%f-]*", before)
                rest = self.bare[span[1] : part.closer]
            else:
                emits, rest = re.fullmatch(r"\s*(?:echo|printf?)\s[^|*/+<>$]*", before), ""
            if emits:
                rest = re.sub(r"[\w.]+\s*=\s*[\w.]*|open\(", "", rest)
                return bool(kind) or not re.search(r"[^\W\d]", rest) or "dump" in part.call
        return False

    def _is_only_printed(self, span: Span, token: str) -> bool:
        """It is the value of a variable, with which nothing is done but to print it."""
        if not (name := self._bound_name(span)):
            return False
        if name not in self._uses:
            use = rf"(?<![\w.]){re.escape(name)}(?!\w)(?:\[[^\]]*\])*"
            self._uses[name] = [each.span() for each in re.finditer(use, self.bare)]
        later = [each for each in self._uses[name] if each[0] > span[1]]
        labels = [
            _kind_of(label.removesuffix(name), token)
            for use in later
            for label in self._labels(use)
        ]
        kind = next(filter(None, labels), None)
        return bool(later) and kind != "setting" and all(self._is_printed(u, kind) for u in later)

    def stands_in_for(self, span: Span, token: str, old: str) -> bool:
        """It is the new value of a variable that a call used to give."""
        name = self._bound_name(span) if len(_digits(token)) > 1 else None
        return bool(name and re.search(rf"(?m)^\s*{re.escape(name)}\s*(?:=|<-).*\w\(", old))

    def is_a_value(self, span: Span, token: str) -> bool:
        """A whole number within a call, an index or a sum is a size."""
        return not token.isdigit() or bool(self._bound_name(span))
