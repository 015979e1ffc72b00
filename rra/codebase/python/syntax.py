"""Parse Python source of any age."""

import ast
import re
import warnings
from functools import lru_cache

REMEMBERED = 2048  # files whose syntax is kept in memory
UNPARSED = (SyntaxError, ValueError, RecursionError, MemoryError)

_ONLY_IN_2 = re.compile(
    r"""^\s*(?:print\s+[^\s(=,]|exec\s+["'\w]|except\s+[\w.]+\s*,\s*\w+\s*:|raise\s+\w+\s*,)""",
    re.MULTILINE,
)
CALLS_OF_2 = "xrange|raw_input|execfile|unichr"
MODULES_OF_2 = "cPickle|urllib2|cStringIO"
_NAMES_OF_2 = re.compile(rf"(?m)(?<![\w.])({CALLS_OF_2})\(|^import ({MODULES_OF_2})\b")
_MOST_SKIPPED_LINES = 20


def parse_or_raise(text: str) -> ast.Module:
    """Without the warnings that old escapes and literals give."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


@lru_cache(maxsize=REMEMBERED)
def shared_tree(text: str, path: str) -> ast.Module:
    """Made once for all who ask, so nobody may alter it. Two files never share their nodes."""
    return parse_or_raise(text)


def parse(text: str) -> ast.Module | None:
    try:
        return parse_or_raise(text)
    except UNPARSED:
        return None


def parse_leniently(text: str) -> ast.Module | None:
    """A few bad lines are skipped."""
    for _ in range(_MOST_SKIPPED_LINES + 1):
        try:
            return parse_or_raise(text)
        except SyntaxError as error:
            before, text = text, _without_line(text, error.lineno or 1)
            if text == before:
                break
        except UNPARSED:
            break
    return None


def _without_line(text: str, number: int) -> str:
    lines = text.split("\n")
    if number <= len(lines):
        line = lines[number - 1]
        indent = line[: len(line) - len(line.lstrip())]
        lines[number - 1] = indent + ("if skipped:" if line.rstrip().endswith(":") else "pass")
    return "\n".join(lines)


def is_python_2(text: str) -> bool:
    """By its syntax, or by names that it uses and does not bind for itself."""
    if parse(text) is None:
        return bool(_ONLY_IN_2.search(text))
    code = re.sub(r"#.*", "", text)
    if re.search(r"^from (?:past|six|builtins|future)\S* import \*", code, re.MULTILINE):
        return False
    names = {"".join(groups) for groups in _NAMES_OF_2.findall(code)}
    binds = r"\b{0}\s*=|\bas {0}\b|\bdef {0}\b|^\s*from .* import .*\b{0}\b|version_info"
    return any(not re.search(binds.format(name), code, re.MULTILINE) for name in names)
