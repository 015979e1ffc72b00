"""Formulas and algorithms written out as LaTeX again, since plain text loses their structure."""

import re
from collections.abc import Iterator

from rra.paper.latex import commands
from rra.paper.latex.arguments import skip
from rra.paper.latex.plain import Context, Writer
from rra.paper.latex.tokens import LISTING, LITERAL, MISSING, PAR, Stream, Token

DISPLAYS = (*set(commands.DISPLAYS) - {"math"}, "flalign", "dmath", "IEEEeqnarray")
ALGORITHMS = ("algorithm", "algorithmic", "algorithm2e")

_VALUE = r"(?>[^=/()]{1,30}= ?)[-−]?\.?\d[\d.,e−%×·^{} -]*+;?"
_VALUES = re.compile(rf"(?:{_VALUE})+|[\d.,e−%×·±^{{}} -]+")
_UNSEEN = {"\\xspace": "", "\\vspace": "*d", "\\hspace": "*d", "\\color": "od", LISTING: ""}
_OPENS = "for|forall|while|if|repeat|loop|function|procedure"
_STATEMENT = re.compile(
    rf"\\(?:(?P<opens>{_OPENS})|(?P<turns>else|else?if)|(?P<closes>end(?:{_OPENS})|until)"
    r"|statex?|require|ensure|input|output|item)",
    re.IGNORECASE,
)


def states_values(text: str) -> bool:
    """Whether a formula's plain text is like `α = 0.1, β = 2`, and so belongs in its sentence."""
    return len(text) < 300 and bool(_VALUES.fullmatch(text.strip()))


def formula_source(tokens: list[Token], context: Context) -> str:
    text = " ".join("".join(token.text for token in _spelled(tokens, context)).split())
    return re.sub(r"(\\\\(?:\[[^\]]*\])?) ?", "\\1\n", text).strip()


def algorithm_source(tokens: list[Token], context: Context, begin: Token) -> str:
    """A line for each statement, indented by algorithmic's keywords or algorithm2e's braces.

    Blank lines keep each statement as far below `begin` as it is in the file.
    """
    has_keywords = any(token.text == LITERAL + "algorithmic" for token in tokens)
    lines: list[tuple[int, list[str]]] = []
    blocks = braces = 0
    last = Token("", "", 0)
    for token in _spelled(tokens, context):
        word = token.text.strip()
        keyword = _STATEMENT.fullmatch(word) if has_keywords else None
        kind = keyword and keyword.lastgroup
        blocks -= kind in ("turns", "closes")
        braces -= word == "}"
        if word and (keyword or token.line > last.line or last.text in ("\\\\", "\\;")):
            skipped = token.line - begin.line - 1 - len(lines) if token.file == begin.file else 0
            lines += [(0, [])] * skipped
            lines.append((min(blocks + braces, 20), []))
        if lines:
            lines[-1][1].append(token.text)
        blocks += kind in ("opens", "turns")
        braces += word == "{"
        last = token if word else last
    return "\n".join("  " * depth + "".join(parts).rstrip() for depth, parts in lines)


def _spelled(tokens: list[Token], context: Context) -> Iterator[Token]:
    """With citations and references as the text has them."""
    stream = Stream(tokens)
    while stream:
        token = stream.next()
        text = token.text
        if text in _UNSEEN:
            skip(stream, _UNSEEN[text])
            continue
        if text in ("\\begin", "\\end"):
            text = f"{text}{{{stream.name()}}}"
        elif text in (*commands.CITATIONS, *commands.REFERENCES):
            writer = Writer(context)
            writer.take(token, stream)
            text = "".join(writer.parts)
        elif text in (PAR, MISSING):
            text = " "
        elif text[0] == "\\" and text[-1].isalpha() and stream.rest:
            text += " " if stream.rest[-1].text.lstrip(LITERAL)[:1].isalnum() else ""
        yield token._replace(text=text.removeprefix(LITERAL))
