"""One pass over the source, as TeX makes it, that leaves only commands with a known meaning."""

from functools import cache

from rra.paper.files import Files
from rra.paper.latex.commands import PRELUDE, is_built_in
from rra.paper.latex.conditions import Conditions
from rra.paper.latex.counters import Counters
from rra.paper.latex.includes import Includes
from rra.paper.latex.macros import DEFINERS, HIDDEN, Macro
from rra.paper.latex.state import TexState
from rra.paper.latex.tokens import LITERAL, Token, spelled, tokenize

_GLOBAL = ("\\gdef", "\\xdef")
_CLOSE = "\\ close"  # follows the end code of an environment that the paper defined


@cache
def _prelude() -> list[Token]:
    return tokenize(PRELUDE, internal=True)


class Expander(TexState):
    """In its output, `\\begin` and `\\end` are followed by the name as one literal."""

    def __init__(self, files: Files, main: str) -> None:
        super().__init__()
        self.counters = Counters(self)
        self.includes = Includes(self, files, main)
        self._conditions = Conditions(self, self.counters, self.includes)
        self._inert: set[str] = set()  # commands that were found to need nothing here
        self.expand(_prelude())

    def expand(self, tokens: list[Token]) -> list[Token]:
        """These tokens alone, with nothing taken from those that wait."""
        waiting, before = self.stream.rest, self._out
        rest = self.stream.rest = tokens[::-1]
        out = self._out = []
        while rest:
            token = rest.pop()
            if token.text[0] != "\\":
                out.append(token)
            elif macro := self.macros.get(token.text):
                self._call(macro, token)
            elif token.text in self._inert:
                out.append(token)
            else:
                self._built_in(token)
        self.stream.rest, self._out = waiting, before
        return out

    def _call(self, macro: Macro, token: Token) -> None:
        if macro.is_alias:
            self._built_in(token._replace(text=macro.body[0].text))
            return
        if token.depth >= self._most_depth // 2 and macro.is_program and token.text in self.macros:
            # Its loop would end on a test that is not evaluated here.
            self.warn(token, f"{token.text} could not be followed, and was left out.")
            del self.macros[token.text]
            return
        self.check_depth(token, f"The macro {token.text}")
        body = macro.expanded(token, self.stream)
        self.spend(token, len(body) + 3)
        self.stream.push(body)

    def _built_in(self, token: Token) -> None:
        text, stream = token.text, self.stream
        if text in DEFINERS:
            self._definition(token)
        elif text == "\\let":
            self._let()
        elif text == "\\global":
            self._is_global = stream.peek() in (*DEFINERS, "\\let")
        elif text == "\\begin":
            self._begin(token, self.spelled(stream.argument()))
        elif text in ("\\end", _CLOSE):
            self._end(token, self.spelled(stream.argument()))
        elif text == "\\csname":
            stream.push(token.saying("\\" + self.spelled(stream.until("\\endcsname") or [])))
        elif text == "\\expandafter":
            first = stream.single()
            if stream.peek() == "\\csname" or stream.peek() in self.macros:
                stream.skip_spaces()
                second = stream.next()
                macro = self.macros.get(second.text)
                self._call(macro, second) if macro else self._built_in(second)
            stream.push(first)
        elif not (
            self.counters.handle(token)
            or self.includes.handle(token)
            or self._conditions.handle(token)
        ):
            self._out.append(token)
            if not text.startswith(("\\if", "\\\\")) and not text.endswith(("true", "false")):
                self._inert.add(text)

    def _definition(self, token: Token) -> None:
        for name, macro in DEFINERS[token.text](self.stream):
            if token.text in ("\\edef", "\\xdef") and not macro.parameters:
                body = self.expand(list(macro.body))
                macro = Macro(tuple(each for each in body if each.text != name))
            is_provided = token.text.lower().startswith("\\provide")
            if not (is_provided and (name in self.macros or is_built_in(name))):
                self._is_global |= token.text in _GLOBAL
                self.define(name, macro)
        self._is_global = False

    def _let(self) -> None:
        name = spelled(self.stream.single())
        self.stream.accept("=")
        target = self.stream.single()
        if (other := spelled(target)) in ("\\iftrue", "\\iffalse"):
            self.flags[name[3:]] = other == "\\iftrue"
        elif other in ("\\relax", "\\undefined", "\\@undefined"):
            self.macros.pop(name, None)
        elif other:
            self.define(name, self.macros.get(other) or Macro(tuple(target), (), other[0] == "\\"))
        self._is_global = False

    def _begin(self, token: Token, name: str) -> None:
        macro = self.macros.get(f"begin {name}")
        if macro is HIDDEN:
            while self.stream and not (
                self.stream.next().text == "\\end" and self.stream.name() == name
            ):
                pass
            return
        self.check_depth(token._replace(depth=len(self.environments)), f"The environment {name}")
        self.in_document |= name == "document"
        self.environments.append(name)
        self._undo.append({})
        if not macro:
            self.emit(token, "\\begin", LITERAL + name)
        self.counters.begin(token, name)
        if macro:
            self._call(macro, token._replace(text=f"\\begin{{{name}}}"))

    def _end(self, token: Token, name: str) -> None:
        macro = self.macros.get(f"end {name}")
        if macro and token.text != _CLOSE:
            self.stream.push(token.saying(_CLOSE, LITERAL + name))
            self._call(macro, token._replace(text=f"\\end{{{name}}}"))
            return
        if not macro:
            self.counters.end_row(token)
            self.emit(token, "\\end", LITERAL + name)
        while name in self.environments[1:]:
            closed = self.environments.pop()
            self.counters.end()
            for defined, before in self._undo.pop().items():
                if before:
                    self.macros[defined] = before
                else:
                    self.macros.pop(defined, None)
            if closed == name:
                break
        if name == "document":
            self.stream.rest.clear()
