"""Numbers in a log that are plainly no measured value: versions, sizes and line numbers."""

import re
from collections.abc import Mapping

from rra.base.words import names_metric

_BEFORE_A_VERSION = re.compile(
    r"""(?ix)(?:
      \b(?:versions?|release|revision|python|cuda|cudnn|gcc|glibc|ubuntu)[\s:=_'"‘(]*
    | [a-z](?:===?|[<>~!]=)
    | [<>]=?[\d.]+,\s?[<>]=?
    | \([<>]=\s?
    | \d\.
    )\Z"""
)
_BEFORE_A_PLACE_OR_SIZE = re.compile(
    r"""(?ix)(?:
      \b(?:line|port|axis|errno|signal|exit\ status|exit\ code|(?:batch|input|hidden|grid).size)
      [\s:=]*
    | \b(?:shape|size)s?[\s:=]*[(\[]+[\d, ]*
    | \.(?:py|r|rmd|c|cc|cpp|h|f90|jl|sh|m)[:\#](?:\d+:)?
    )\Z"""
)
_AFTER = re.compile(r"(?i) ?(?:[kmgt]i?b|bytes)\b|\.\d|(?:rc|\.post|\.dev)\d|\+c[pu]|-(?:cp|py)\d")
_NAME = re.compile(r"([A-Za-z][\w.-]*?)[\s'\"’(-]*\Z")
_REACH = 40


def is_no_value(found: re.Match[str], installed: Mapping[str, str] | None = None) -> bool:
    """`installed` has each package's version, by its name in lower case."""
    before = found.string[max(found.start() - _REACH, 0) : found.start()].rpartition("\n")[2]
    if _AFTER.match(found.string, found.end()):
        return True
    name = installed and _NAME.search(before)
    if installed and name and f"{installed.get(name[1].lower())}.".startswith(f"{found[0]}."):
        return True
    is_named = _BEFORE_A_VERSION.search(before) or (
        found[0].isdigit() and _BEFORE_A_PLACE_OR_SIZE.search(before)
    )
    return bool(is_named) and not names_metric(" ".join(before.split()[-1:]))
