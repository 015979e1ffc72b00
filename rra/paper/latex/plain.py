"""Expanded tokens as plain text: `10^{-3}`, `α`, `[key]` for a citation, `2` for a reference."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rra.paper.latex import commands
from rra.paper.latex.arguments import skip, skip_row_end, skip_rule_sizes
from rra.paper.latex.counters import LabelTarget
from rra.paper.latex.siunitx import NumberFormat
from rra.paper.latex.tokens import LITERAL, Stream, Token, spelled, tokenize

_RELATIONS = frozenset("=<>≤≥≈∈→←±∼≠≪≫⇒")
_SCRIPTS = {"^": "^", "_": "_", "\\textsuperscript": "^", "\\textsubscript": "_"}
_FRACTIONS = ("\\frac", "\\dfrac", "\\tfrac", "\\nicefrac", "\\sfrac", "\\cfrac")
_FACTOR = re.compile(
    r"(?:[\d.,]+|[^\W\d][\u0300-\u036f]?|[^\W\d]{3,})(?:[_^]\{[^{}]*\})*|√\([^()]*\)|\|\w\|"
)
_OPERAND = re.compile(r"[^\W_]|[(\[{∑∏∫∇‖]|\\(?!end|tag|text)[a-z]")
_NUMBERS = ("\\num", "\\SI", "\\qty", "\\numprint", "\\np", "\\tablenum")
_LIGATURES = {"---": "—", "--": "–", "``": "“", "''": "”"}
_NAMES = {"chapter": "Chapter", "subsection": "Section", "subsubsection": "Section"}


@dataclass
class Context:
    labels: Mapping[str, LabelTarget] = field(default_factory=dict)
    cited: dict[str, None] = field(default_factory=dict)  # in order
    numbers: NumberFormat = field(default_factory=NumberFormat)


@dataclass(frozen=True)
class _Style:
    math: bool = False
    bold: bool = False


class Writer:
    """Takes tokens one at a time, so that a caller can keep those that give structure."""

    def __init__(self, context: Context, *, math: bool = False, bold: bool = False) -> None:
        self.context = context
        self.parts: list[str] = []
        self.bold: bool | None = None  # whether the first letter or digit is
        self.style = _Style(math, bold)
        self.has_unknown = False  # whether a command was left out that may print something
        self._outer: list[_Style] = []

    def set_math(self, math: bool) -> None:
        self.style = replace(self.style, math=math)

    def put(self, text: str) -> None:
        if self.bold is None and text[:1].isalnum():
            self.bold = self.style.bold
        self.parts.append(f" {text} " if self.style.math and text in _RELATIONS else text)

    def write(self, tokens: list[Token]) -> str:
        stream = Stream(tokens)
        while stream:
            self.take(stream.next(), stream)
        return tidy("".join(self.parts))

    def take(self, token: Token, stream: Stream) -> None:
        text = token.text
        if text[0].isalnum():
            self.put(text)
        elif text == " ":
            if not self.style.math or self.parts[-1:] == [","]:
                self.parts.append(" ")
        elif text[0] == "\\":
            self._command(token, stream)
        elif text[0] == LITERAL:
            self.put(text[1:])
        elif text == "{":
            self._outer.append(self.style)
        elif text == "}":
            self.style = self._outer.pop() if self._outer else self.style
        elif text == "$":
            if stream.rest and stream.rest[-1].text == "$" and stream.rest[-1].line == token.line:
                stream.next()  # `$a$$b$` goes on in the same mode, and `$$` opens or closes one
                self.set_math(
                    True if self.style.math and _is_resumed(stream) else not self.style.math
                )
            else:
                self.set_math(not self.style.math)
        elif text in "^_" and (self.style.math or stream.peek() == "{"):
            self._script(text, stream)
        elif text in "~&":
            self.parts.append(" ")
        elif text in "-`'" and not self.style.math:
            while stream.rest and stream.rest[-1].text == text[0]:
                text += stream.next().text
            self.put(_LIGATURES.get(text, text))
        else:
            self.put(text)

    def _inner(self, stream: Stream, *, math: bool | None = None) -> str:
        math = self.style.math if math is None else math
        writer = Writer(self.context, math=math, bold=self.style.bold)
        text = writer.write(stream.argument())
        self.has_unknown |= writer.has_unknown
        self.bold = writer.bold if self.bold is None else self.bold
        return text

    def _script(self, mark: str, stream: Stream) -> None:
        if stream.peek().startswith(("\\math", "\\text")):  # `x_\text{a}` needs no braces
            command = stream.single()
            stream.push(_braced([*command, *_braced(stream.argument(), command[0])], command[0]))
        text = re.sub(r" ?([=<>±]) ?", r"\1", self._inner(stream))
        if text:
            self.parts.append({"∘": "°", "′": "′"}.get(text, f"{mark}{{{text}}}"))

    def _command(self, token: Token, stream: Stream) -> None:
        text = token.text
        if text in commands.BOLD or text in commands.TEXT_IN_MATH or text == "\\ensuremath":
            math = text == "\\ensuremath" or (self.style.math and text not in commands.TEXT_IN_MATH)
            stream.push([*stream.argument(), *token.saying("}")])
            self._outer.append(self.style)
            self.style = _Style(math, self.style.bold or text in commands.BOLD)
        elif text in commands.BOLD_SWITCHES or (text == "\\fontseries" and "b" in stream.name()):
            self.style = replace(self.style, bold=True)
        elif text in ("\\diagbox", "\\backslashbox"):
            stream.optional()
            self.put(f"{self._inner(stream)} \\ {self._inner(stream)}")
        elif text in commands.ARGUMENTS:
            skip(stream, "" if text == "\\fontseries" else commands.ARGUMENTS[text])
            self.parts.append(" " if text in ("\\hspace", "\\hskip", "\\linebreak") else "")
        elif text in ("\\(", "\\[", "\\)", "\\]"):
            self.parts.append(" " if text in ("\\[", "\\]") else "")
            self.set_math(text in ("\\(", "\\["))
        elif text in ("\\\\", "\\newline"):
            skip_row_end(stream)
            # 100 over 200 must not read as 100 200, a number with its thousands set off.
            self.parts.append("; " if self._is_between_digits(stream) else " ")
        elif text in commands.SMALLER and self._is_between_digits(stream):
            small = stream.argument() if stream.peek() == "{" else _digits(stream)
            stream.push([*token.saying("_"), *_braced(small, token)])
        elif text in _SCRIPTS:
            self._script(_SCRIPTS[text], stream)
        elif text in commands.CITATIONS:
            skip(stream, "*oo")
            keys = [key.strip() for key in stream.name().split(",") if key.strip()]
            self.context.cited |= dict.fromkeys(keys)
            self.parts.append(f" [{', '.join(keys)}]")
        elif text in commands.REFERENCES:
            stream.accept("*")
            self.put(", ".join(self._reference(text, key) for key in stream.name().split(",")))
        elif text in ("\\begin", "\\end"):
            self.environment(text, stream.name(), stream)
        else:
            self._rarer(token, stream)

    def environment(self, command: str, name: str, stream: Stream) -> None:
        bare = name.rstrip("*")
        self.parts.append(" ")
        if bare in commands.DISPLAYS:
            self.set_math(command == "\\begin")
        if command == "\\end":
            return
        if name in commands.UNREAD:
            stream.environment(name)
        elif name in commands.TABULARS:
            skip(stream, commands.TABULARS[name] + "d")
        else:
            skip(stream, commands.ENVIRONMENT_ARGUMENTS.get(bare, ""))

    def _rarer(self, token: Token, stream: Stream) -> None:
        text = token.text
        if text in _FRACTIONS:
            self.put(self._fraction(stream))
        elif text in ("\\binom", "\\tbinom", "\\dbinom"):
            self.put(f"binom({self._inner(stream)}, {self._inner(stream)})")
        elif text == "\\overline" and self.style.math:
            base = self._inner(stream)
            self.put(f"overline({base})" if len(base) > 1 and base[0].isalpha() else _barred(base))
        elif text in _NUMBERS:
            numbers = self.context.numbers.with_options(spelled(stream.optional() or []))
            numbers = numbers.in_table() if text == "\\tablenum" else numbers
            self.put(numbers.printed(self._number(stream)))
            if text in ("\\SI", "\\qty") and stream.peek() == "{":
                self.put(" " + self._inner(stream, math=False))
        elif text in ("\\numrange", "\\SIrange", "\\qtyrange"):
            stream.optional()
            self.put(f"{self._inner(stream)}–{self._inner(stream)} ")
        elif text == "\\sisetup":
            self.context.numbers = self.context.numbers.with_options(stream.name())
        elif text == "\\nprounddigits":
            options = f"round-mode=places, round-precision={stream.name()}"
            self.context.numbers = self.context.numbers.with_options(options)
        elif text == "\\npnoround":
            self.context.numbers = self.context.numbers.with_options("round-mode=none")
        elif text == "\\sqrt":
            degree = Writer(self.context, math=True).write(stream.optional() or [])
            base = self._inner(stream)
            self.put(f"({base})^{{1/{degree}}}" if degree else f"√({base})")
        elif text in commands.ACCENTS:
            base = self._inner(stream).replace("ı", "i")
            accented = base[:1] + commands.ACCENTS[text] + base[1:] if base else text[1:2]
            self.put(unicodedata.normalize("NFC", accented))
        elif text == "\\ding":
            self.put(commands.DINGBATS.get(stream.name(), "•"))
        elif text == "\\xspace":
            self.parts.append(" " if stream.peek() not in tuple(".,;:!?'/)-}~") else "")
        elif text == "\\operatorname":
            stream.accept("*")
            self.put(self._inner(stream) + _gap(stream))
        elif text == "\\footnote":
            skip(stream, "od")
        elif text in ("\\caption", "\\subfloat"):
            skip(stream, "ddo")
        elif text in ("\\vrule", "\\hrule"):
            skip_rule_sizes(stream)
        elif (symbol := commands.symbols().get(text)) is not None:
            is_word = self.style.math and len(symbol) > 1 and symbol.isalpha()
            self.put(symbol + _gap(stream) if is_word else symbol)
        else:
            self._unknown(token, stream)

    def _number(self, stream: Stream) -> str:
        """The argument of `\\num`. In `1{,}024` the comma is no decimal marker."""
        written = stream.argument()
        stream.push(_braced(written, written[0]) if written else [])
        text = self._inner(stream, math=True) if written else ""
        return text.replace(",", "") if "{,}" in spelled(written) else text

    def _fraction(self, stream: Stream) -> str:
        """Brackets keep `a/(2b)` apart from `(a/2)b`."""
        above, below = self._inner(stream), self._inner(stream)
        above = f"({above})" if re.search(r".[-+ /·×]", above) else above
        text = f"{above}/{below}" if _FACTOR.fullmatch(below) else f"{above}/({below})"
        after = commands.symbols().get(stream.peek(), stream.peek())
        is_factor = stream.peek() == "\\left" or _OPERAND.match(after)
        return f"({text})" if self.style.math and is_factor else text

    def _unknown(self, token: Token, stream: Stream) -> None:
        """Its arguments are shown, but kept apart: `\\cell{2}{81.0}` must not read 281.0."""
        if stream.peek() == "=" and not self.style.math:
            stream.dimension()
        elif stream.peek() == "{":
            groups = []
            while stream.rest and stream.rest[-1].text == "{":
                groups += [*_braced(stream.argument(), token), *token.saying("\\newline")]
            stream.push(groups[:-1])
        elif self.style.math and "@" not in token.text:
            self.put(token.text[1:] + _gap(stream))
        elif self._is_between_digits(stream):
            self.put("?")
        self.has_unknown = True

    def _is_between_digits(self, stream: Stream) -> bool:
        before = "".join(self.parts[-4:]).rstrip()
        after = spelled(stream.rest[:-6:-1]).lstrip("{$ .")
        return before[-1:].isdigit() and after[:1].isdigit()

    def _reference(self, command: str, key: str) -> str:
        label = self.context.labels.get(key.strip())
        if label is None or command == "\\pageref":
            return "??"
        number = f"({label.number})" if command == "\\eqref" else label.number
        if command.lower() in ("\\autoref", "\\cref", "\\vref"):
            return f"{_NAMES.get(label.kind, label.kind.capitalize())} {number}"
        return number


def _barred(base: str) -> str:
    return unicodedata.normalize("NFC", base + "\u0304") if base.isalpha() else base


def _is_resumed(stream: Stream) -> bool:
    """Whether the next `$` stands alone, and so closes a formula that has just been opened."""
    ahead = [token.text for token in stream.rest[:-40:-1]]
    if "$" not in ahead:
        return False
    at = ahead.index("$")
    return " " not in ahead[:1] and "\\par" not in ahead[:at] and ahead[at + 1 : at + 2] != ["$"]


def _digits(stream: Stream) -> list[Token]:
    taken = []
    stream.skip_spaces()
    while stream and stream.rest[-1].text[0] in "0123456789.$":
        taken.append(stream.next())
    return [each for each in taken if each.text != "$"]


def _gap(stream: Stream) -> str:
    """What keeps a word apart from a letter or a digit that follows."""
    return " " if stream.peek().isalnum() else ""


def _braced(tokens: list[Token], at: Token) -> list[Token]:
    return [*at.saying("{"), *tokens, *at.saying("}")]


def tidy(text: str) -> str:
    text = re.sub(r"(?<=[(\[]) +| +(?=[)\]])", "", " ".join(text.split()))
    return re.sub(r"(?<=[\d%]) ?± ?(?=[\d.])", " ± ", text)


def plain_text(source: str) -> str:
    """Text with no macros of its own, such as a bibliography's field."""
    return Writer(Context()).write(tokenize(source))


def formula_text(formula: str) -> tuple[str, bool]:
    """A formula from Markdown, and whether it is bold."""
    if formula.count("{") + formula.count("\\") + formula.count("^") + formula.count("_") > 200:
        return " ".join(formula.split()), False
    writer = Writer(Context(), math=True)
    text = writer.write(tokenize(re.sub(r"\\*%", r"\\%", formula)))
    return text, bool(writer.bold)
