"""Conditionals, so that what a paper switches off is not read."""

import operator
import re
from collections.abc import Callable

from rra.paper.latex.counters import Counters
from rra.paper.latex.includes import Includes
from rra.paper.latex.macros import NO_VALUE
from rra.paper.latex.state import TexState
from rra.paper.latex.tokens import Token, spelled

_COMPARISONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_TRUE = ("\\iftrue", "\\ifmmode", "\\ifpdf", "\\ifpdftex", "\\ifPDFTeX", "\\ifhmode")
_PRIMITIVES = (
    *_TRUE,
    "\\iffalse",
    "\\if",
    "\\ifx",
    "\\ifnum",
    "\\ifdim",
    "\\ifcase",
    "\\ifdefined",
)


class Conditions:
    def __init__(self, tex: TexState, counters: Counters, includes: Includes) -> None:
        self._tex, self._counters, self._includes = tex, counters, includes
        self._stream, self.flags = tex.stream, tex.flags

    def handle(self, token: Token) -> bool:
        """Act on a command, if it is one that belongs here."""
        text, stream = token.text, self._stream
        if text in ("\\else", "\\or"):
            self._skip(token, ())
        elif text == "\\newif":
            self.flags[stream.name()[3:]] = False
        elif text in ("\\newtoggle", "\\newboolean", "\\newbool", "\\togglefalse", "\\boolfalse"):
            self.flags[stream.name()] = False
        elif text in ("\\toggletrue", "\\booltrue"):
            self.flags[stream.name()] = True
        elif text in ("\\setboolean", "\\settoggle", "\\setbool"):
            name = stream.name()
            self.flags[name] = stream.name().lower() == "true"
        elif (switch := re.fullmatch(r"\\(.+)(true|false)", text)) and switch[1] in self.flags:
            self.flags[switch[1]] = switch[2] == "true"
        elif text in _BRACED:
            holds = _BRACED[text](self)
            yes = stream.argument() if not re.search("[a-z]F$", text) else []
            no = stream.argument() if not text.endswith("T") else []
            stream.push(yes if holds else no)
        elif text == "\\ifcase":
            for _ in range(min(int(self._number() or 0), 100)):
                if self._skip(token, ("\\or", "\\else")) != "\\or":
                    break
        elif self._opens(text, stream.peek()):
            if not self._holds(text):
                self._skip(token, ("\\else",))
        else:
            return text == "\\fi"
        return True

    def _opens(self, text: str, following: str) -> bool:
        if not text.startswith("\\if") or text == "\\iff" or text in _BRACED:
            return False
        is_known = text in _PRIMITIVES or text[3:] in self.flags
        return is_known or (following != "{" and text not in self._tex.macros)

    def _holds(self, text: str) -> bool:
        stream, macros = self._stream, self._tex.macros
        if text == "\\ifdefined":
            return spelled(stream.single()) in macros
        if text == "\\ifcsname":
            return "\\" + self._tex.spelled(stream.until("\\endcsname") or []) in macros
        if text == "\\ifx":
            return self._meaning() == self._meaning()
        if text == "\\if":
            return self._tex.spelled(stream.single()) == self._tex.spelled(stream.single())
        if text in ("\\ifnum", "\\ifdim"):
            left, relation, right = self._number(), spelled(stream.single()), self._number()
            compare = _COMPARISONS.get(relation)
            return bool(compare and left is not None and right is not None and compare(left, right))
        return self.flags.get(text[3:], text in _TRUE)

    def _meaning(self) -> str:
        name = spelled(self._stream.single())
        if macro := self._tex.macros.get(name):
            return spelled(macro.body)
        return "" if name in ("\\empty", "\\@empty") else "\\" if name.startswith("\\") else name

    def _number(self) -> float | None:
        stream = self._stream
        written = stream.dimension()
        if not written:
            operand = stream.single()
            if spelled(operand) == "\\value":
                return self._counters.value(stream.name())
            written, rest = self._tex.spelled(operand), stream.dimension()
            written += "" if stream.peek() == "=" else rest
        found = re.match(r"[-+]?\d{0,15}\.?\d{1,15}", written)
        return float(found[0]) if found else None

    def _skip(self, start: Token, stops: tuple[str, ...]) -> str:
        depth, rest = 0, self._stream.rest
        for index in range(len(rest) - 1, -1, -1):
            text = rest[index].text
            if not depth and (text == "\\fi" or text in stops):
                del rest[index:]
                return text
            if text == "\\fi":
                depth -= 1
            elif text.startswith("\\if") and rest[min(index + 1, len(rest) - 1)].text != "\\newif":
                depth += self._opens(text, rest[index - 1].text)
        self._stream.waste(len(rest))
        self._tex.warn(start, f"{start.text} has no \\fi, so what follows it was read.")
        return ""

    def _test(self) -> bool:
        """The test of `\\ifthenelse`."""
        test = self._tex.spelled(self._stream.argument())
        negated = re.match(r"\\(?:not|NOT)\s*", test)
        test = test[negated.end() :] if negated else test
        holds = False
        if found := re.fullmatch(r"\\equal\{(.*)\} ?\{(.*)\}", test):
            holds = found[1] == found[2]
        elif found := re.fullmatch(r"\\boolean\{(.*)\}|\\isempty\{()\}", test):
            holds = self.flags.get(found[1], found[1] is None)
        elif found := re.fullmatch(r"(-?\d*\.?\d+) ?([<=>]) ?(-?\d*\.?\d+)", test):
            holds = _COMPARISONS[found[2]](float(found[1]), float(found[3]))
        return holds != bool(negated)


def _unknown(count: int) -> Callable[[Conditions], bool]:
    """A test that is not evaluated counts as false, once its operands are taken."""

    def test(self: Conditions) -> bool:
        for _ in range(count):
            self._stream.argument()
        return False

    return test


# These take their two branches as arguments.
_BRACED: dict[str, Callable[[Conditions], bool]] = {
    f"\\{name}": test
    for names, test in (
        ("ifthenelse", Conditions._test),
        ("iftoggle ifbool", lambda self: self.flags.get(self._stream.name(), False)),
        ("nottoggle notbool", lambda self: not self.flags.get(self._stream.name(), False)),
        ("ifdef", lambda self: self._stream.name() in self._tex.macros),
        ("ifundef", lambda self: self._stream.name() not in self._tex.macros),
        ("@ifundefined", lambda self: f"\\{self._stream.name()}" not in self._tex.macros),
        ("ifstrempty ifblank", lambda self: not self._stream.name()),
        ("ifdefempty", lambda self: not self._tex.spelled(self._stream.argument())),
        ("ifstrequal", lambda self: self._stream.name() == self._stream.name()),
        ("IfFileExists", lambda self: self._includes.exists(self._stream.argument())),
        ("IfNoValueTF IfNoValueT IfNoValueF", lambda self: self._stream.name() == NO_VALUE),
        ("IfValueTF IfValueT IfValueF", lambda self: self._stream.name() != NO_VALUE),
        ("IfBooleanTF IfBooleanT IfBooleanF", lambda self: "True" in self._stream.name()),
        ("@ifnextchar @ifpackageloaded @ifclassloaded", _unknown(1)),
        ("@ifstar", _unknown(0)),
        ("ifdimcomp ifnumcomp", _unknown(3)),
        ("ifdimgreater ifdimless ifnumgreater ifnumless ifnumequal", _unknown(2)),
    )
    for name in names.split()
}
