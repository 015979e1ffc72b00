"""Python 2 rewritten so that Python 3 can parse it, with every line in its place.

The result is for reading, never for running. No kept library parses Python 2 into an `ast`.
"""

import re
from collections.abc import Iterator

STRING_OR_COMMENT = re.compile(
    r"(?P<comment>#[^\n]*)"
    + "".join(rf"|{q * 3}(?>(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*){q * 3}" for q in "'\"")
    + "".join(rf"|{q}(?>(?:[^{q}\\\n]++|\\.)*){q}" for q in "'\""),
    re.DOTALL,
)
_STATEMENT = re.compile(
    r"(?m)(?:^|[:;])[ \t]*(?:(?P<call>print|exec)\b(?![ \t]*(?:=|\.\D))(?P<file>[ \t]*>>)?"
    r"|(?P<raise>raise)\b)"
)
_RESPELT = (
    (r"(?m)^[ \t]*except\b(?:[^\n:,(]|\([^()]*\))*(,)", " as "),
    (r"(<>)", "!="),
    (r"(?<![\w.])(?:0[xX][\da-fA-F]+|\d+)([lL])\b", ""),
    (r"(?<![\w.])(?<![eE][-+])(0+)(?=[1-9]\d*[lL]?(?![\w.]))", ""),
    (r"""\b([uU])[rR]["']""", ""),
    (r"(`)[^`\n]+(`)", ""),
    (r"\blambda\b[ \t]*(\()[\w, ]+(\))", " "),
    (r"\bdef \w+\([^()]*(\()(?<!=\()[a-zA-Z_][\w, ]*(\))", " "),
    (r"\b(async|await)\b(?! +\w)", "async_"),
)


def _masked(match: re.Match[str]) -> str:
    return " " * len(match[0]) if match["comment"] else f'"{"_" * (len(match[0]) - 2)}"'


def _end(masked: str, start: int) -> int:
    """Where the simple statement that is under way at `start` ends."""
    depth = 0
    for mark in re.compile(r"\\\n|[][(){};\n]").finditer(masked, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and mark[0] in ";\n"):
            return start + len(masked[start : mark.start()].rstrip(" \t"))
    return len(masked.rstrip())


def _edits(masked: str) -> Iterator[tuple[int, int, str]]:
    for found in _STATEMENT.finditer(masked):
        end = _end(masked, found.end())
        if found["call"] or "," in masked[found.end() : end]:
            yield found.end() - len(found["file"] or ""), found.end(), "("
            yield end, end, ")"
    for pattern, new in _RESPELT:
        for found in re.finditer(pattern, masked):
            yield from ((*found.span(n), new) for n in range(1, len(found.groups()) + 1))


def as_python_3(text: str) -> str:
    text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), text)
    pieces, done = [], 0
    for start, end, new in sorted(_edits(STRING_OR_COMMENT.sub(_masked, text))):
        pieces += [text[done:start], new]
        done = max(done, end)
    # In a Python 2 string, \U and \N are two plain characters, as in "C:\Users".
    return re.sub(r"(?<!\\)\\(?=[UuN])", r"\\\\", "".join([*pieces, text[done:]]))
