"""Conditionals, so that what a paper switches off is not read."""

import operator
import re
from collections.abc import Callable

from rra.paper.latex.counters import Counters
from rra.paper.latex.includes import Includes
from rra.paper.latex.macros import NO_VALUE
from rra.paper.latex.state import TexState
from rra.paper.latex.tokens import MISSING, Token, spelled

_COMPARISONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_NOT = {True: False, False: True, None: None}
_NUMBER = re.compile(r"(?<![\w.!=-])-?(?:\d*\.\d+|\d\d+)(?![\w.]|\\(?:\w*width|baseline))")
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
            stream.push(_unsure(yes, no) if holds is None else yes if holds else no)
        elif text == "\\ifcase":
            for _ in range(min(int(self._number() or 0), 100)):
                if self._skip(token, ("\\or", "\\else")) != "\\or":
                    break
        elif self._opens(text, stream.peek()):
            if not (holds := self._holds(text)):
                yes = (self._branch(("\\else",)) or []) if holds is None else []
                if self._skip(token, ("\\else",)) == "\\else" and yes:
                    no = self._branch(()) or []
                    del stream.rest[len(stream.rest) - len(no) :]
                    stream.push(_unsure(yes, no))
        else:
            return text == "\\fi"
        return True

    def _opens(self, text: str, following: str) -> bool:
        if not text.startswith("\\if") or text == "\\iff" or text in _BRACED:
            return False
        is_known = text in _PRIMITIVES or text[3:] in self.flags
        return is_known or (following != "{" and text not in self._tex.macros)

    def _holds(self, text: str) -> bool | None:
        """None if that is not known here."""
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
            if left is None or right is None or relation not in _COMPARISONS:
                return None
            return bool(_COMPARISONS[relation](left, right))
        return self.flags.get(text[3:], text in _TRUE if text in _PRIMITIVES else None)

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

    def _branch(self, stops: tuple[str, ...]) -> list[Token] | None:
        """The tokens before the matching `\\fi` or one of `stops`. None if there is neither."""
        depth, rest = 0, self._stream.rest
        for index in range(len(rest) - 1, -1, -1):
            text = rest[index].text
            if not depth and (text == "\\fi" or text in stops):
                return rest[:index:-1]
            if text == "\\fi":
                depth -= 1
            elif text.startswith("\\if") and rest[min(index + 1, len(rest) - 1)].text != "\\newif":
                depth += self._opens(text, rest[index - 1].text)
        self._stream.waste(len(rest))
        return None

    def _skip(self, start: Token, stops: tuple[str, ...]) -> str:
        rest, branch = self._stream.rest, self._branch(stops)
        if branch is None:
            self._tex.warn(start, f"{start.text} has no \\fi, so what follows it was read.")
            return ""
        del rest[len(rest) - len(branch) :]
        return rest.pop().text

    def _test(self) -> bool | None:
        """The test of `\\ifthenelse`."""
        test = self._tex.spelled(self._stream.argument())
        negated = re.match(r"\\(?:not|NOT)\s*", test)
        test = test[negated.end() :] if negated else test
        holds: bool | None = None
        if found := re.fullmatch(r"\\equal\{(.*)\} ?\{(.*)\}", test):
            holds = found[1] == found[2]
        elif found := re.fullmatch(r"\\boolean\{(.*)\}|\\isempty\{()\}", test):
            holds = found[1] is None or self.flags.get(found[1])
        elif found := re.fullmatch(r"(-?\d*\.?\d+) ?([<=>]) ?(-?\d*\.?\d+)", test):
            holds = _COMPARISONS[found[2]](float(found[1]), float(found[3]))
        return None if holds is None else holds != bool(negated)


def _unsure(yes: list[Token], no: list[Token]) -> list[Token]:
    """A test that is not understood takes its second branch. But if the first gives other
    numbers, nobody knows which are printed, and a cell with one of them has no value."""
    others = set(_NUMBER.findall("".join(token.text for token in yes)))
    found = list(_NUMBER.finditer("".join(token.text for token in no))) if others else []
    starts = {each.start() for each in found} if {each[0] for each in found} != others else set()
    marked, position = [], 0
    for token in no:
        marked += [token._replace(text=MISSING), token] if position in starts else [token]
        position += len(token.text)
    return marked


def _unknown(count: int) -> Callable[[Conditions], None]:
    """A test that is not evaluated, with this many operands."""

    def test(self: Conditions) -> None:
        for _ in range(count):
            self._stream.argument()

    return test


# These take their two branches as arguments.
_BRACED: dict[str, Callable[[Conditions], bool | None]] = {
    f"\\{name}": test
    for names, test in (
        ("ifthenelse", Conditions._test),
        ("iftoggle ifbool", lambda self: self.flags.get(self._stream.name())),
        ("nottoggle notbool", lambda self: _NOT[self.flags.get(self._stream.name())]),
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
