"""Code that draws random data where the real data is missing, or fails to load."""

import re
from itertools import takewhile

RANDOM = re.compile(
    r"\b(?:rand|randn|randint|random|normal|uniform|integers|gauss|standard_normal|rnorm|runif"
    r"|rbinom|make_(?:classification|regression|blobs|moons)|FakeData)\("
)
_EXISTS = r"\b(?:exists|isfile|is_file|isdir|is_dir)\b"
_FAILED = re.compile(rf"\bexcept\b(?=.*:)|(?:\bnot\b|!(?!=)).*{_EXISTS}|\berror\s*=\s*function\b")
_FOUND = re.compile(rf"^\s*if\b.*{_EXISTS}")
_ELSE = re.compile(r"^[\s}]*else\b")
_LEFT_EMPTY = re.compile(r"([\w.]+)\s*(?:=|<-)\s*(?:None|NULL)\b")
_CACHE = re.compile(r"(?i)cache|memo(?!ry)")  # what is missing there is made as the authors make it


def falls_back_on_random(code: str) -> bool:
    lines = [line for line in code.split("\n") if line.strip()]
    for number, line in enumerate(lines):
        if (guard := _FAILED.search(line)) and not _CACHE.search(line):
            block = _block(lines, number, guard.end())
            for name in _LEFT_EMPTY.findall(block):
                test = re.compile(rf"\bif\b.*(?:{re.escape(name)} is None|null\({re.escape(name)})")
                later = (n for n in range(number + 1, len(lines)) if test.search(lines[n]))
                block += "".join(_block(lines, each) for each in later)
        elif _FOUND.search(line) and not _CACHE.search(line):
            after = number + _block(lines, number).count("\n") + 1
            is_else = after < len(lines) and _ELSE.search(lines[after])
            block = _block(lines, after) if is_else else ""
        else:
            continue
        if RANDOM.search(block):
            return True
    return False


def _block(lines: list[str], first: int, column: int = 0) -> str:
    """The rest of a line, and the lines that are indented below it."""
    depth = _indent(lines[first])
    below = takewhile(lambda line: _indent(line) > depth, lines[first + 1 :])
    return "\n".join([lines[first][column:], *below])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
