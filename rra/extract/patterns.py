"""Candidates by regular expression."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Iterator, Mapping

from .numbers import NON_FINITE, NUMBER, Candidate, cuts_a_number
from .sieve import folded, needed_words
from .source import SearchedFile

_QUOTE_REACH = 120
_WRAPPED = re.compile(r"\b(?:\w+\.)?(?:float\d*|tensor|array)\(\[*([^,()\]]*)[^()]*\)")
_ODD = re.compile(
    rf"(?<![\w.])(?:{NON_FINITE}|-[0-9.]+(?:[eE][-+]?[0-9]+)?|[0-9.]+[eE][-+]?[0-9]+)"
)
_SPACES = re.compile(r"(?<=\S) {2,}")


def _spans_lines(pattern: str) -> bool:
    return bool(re.search(r"(?<!\^)\\n|\n|\(\?[a-z]*s", pattern))


def _first_word(pattern: str) -> str:
    head = re.match(r"\^?([\w ]*)(?![*?{])", "" if "|" in pattern else pattern)
    return head.group(1).strip() if head else ""


@lru_cache(maxsize=4096)  # `re` keeps too few for a table's patterns
def _prepared(pattern: str) -> tuple[re.Pattern[str], re.Pattern[str] | None, str, bool]:
    compiled = re.compile(pattern, re.MULTILINE)
    return compiled, _with_any_value(pattern), _first_word(pattern), _spans_lines(pattern)


def by_pattern(source: SearchedFile, spec: Mapping[str, Any]) -> Iterator[Candidate]:
    compiled, any_value, word, spans_lines = _prepared(spec["pattern"])
    counting = any(map(spec.get, ("pick", "best", "reduce")))  # so no match may be missed
    words, view = needed_words(spec["pattern"]), _also_regular if counting else folded
    lines = [source.joined()] if spans_lines else source.lines(word, words, view)
    for number, text in lines:
        if word not in text:  # a quick test, for very long logs
            continue
        found = [(match.start(1), match.end(1), match.span()) for match in compiled.finditer(text)]
        found = [place for place in found if place[0] >= 0]
        if any_value:
            found = sorted(found + list(_passed_over(text, compiled, any_value, found)))
        if counting and not found and compiled.search(_regular(text)):
            fault = "this line is like those that match, but its spacing or a value differs"
            yield Candidate("", f"line {number}", text[:_QUOTE_REACH], fault)
        seen = 0
        for start, end, whole in found:
            number += text.count("\n", seen, start)
            seen = start
            yield _candidate(text, number, start, end, whole)


def _regular(text: str) -> str:
    """The line as it would be with ordinary numbers and single spaces."""
    text = _ODD.sub("0.5", _WRAPPED.sub(r"\1", text) if "(" in text else text)
    text = (_SPACES.sub(" ", text) if "  " in text else text).rstrip()
    return text + " 0.5" if text.endswith((":", "=")) else text


def _also_regular(text: str) -> str:
    regular = _regular(text)
    return folded(text if regular == text else f"{text}\n{regular}")


def _candidate(text: str, number: int, start: int, end: int, whole: tuple[int, int]) -> Candidate:
    before = text[max(0, start - _QUOTE_REACH) : start].rpartition("\n")[2]
    after = text[end : end + _QUOTE_REACH].partition("\n")[0]
    token = text[start:end]
    cut = cuts_a_number(text, start, end, whole)
    fault = f"the pattern takes {token!r}, which is only part of a number" if cut else ""
    row = number - text.count("\n", whole[0], start)  # the line where the match begins
    return Candidate(token, f"line {number}", (before + token + after).strip(), fault, (row,))


def _with_any_value(pattern: str) -> re.Pattern[str] | None:
    """What comes before the pattern's group, followed by any number, NaN, or nothing at all."""
    for piece in re.finditer(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(\((?!\?)|\(\?P<)", pattern):
        if piece.group(1):
            head = pattern[: piece.start()]
            nothing = "|$" if re.search(r"(?<!\\)[A-Za-z]{2}", head) else ""
            try:
                return re.compile(f"{head}((?<![0-9.]){NUMBER}|{NON_FINITE}{nothing})", re.M)
            except re.error:
                return None
    return None


def _passed_over(
    text: str,
    compiled: re.Pattern[str],
    any_value: re.Pattern[str],
    found: list[tuple[int, int, tuple[int, int]]],
) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """Places that the pattern would match, had the value been an ordinary one.

    `acc: ([0-9.]+)` does not match `acc: nan`. Skipping that line would make `pick = "last"`
    report an earlier epoch as the result, so it counts as a match.
    """
    for match in any_value.finditer(text):
        start, end = match.span(1)
        if start < 0 or any(a < match.end() and match.start() < b for _, _, (a, b) in found):
            continue
        for ordinary in ("0.5", "5"):
            again = compiled.match(text[:start] + ordinary + text[end:], match.start())
            if again and again.span(1) == (start, start + len(ordinary)):
                yield start, end, (match.start(), end + again.end() - again.end(1))
                break
