"""What macro expansion keeps track of, for the parts that handle counters, includes and tests."""

from abc import ABC, abstractmethod

from rra.base.errors import RraError
from rra.base.limits import limit
from rra.paper.latex.commands import is_built_in, is_structural
from rra.paper.latex.macros import Macro
from rra.paper.latex.tokens import LITERAL, Stream, Token, tokenize


class TexState(ABC):
    def __init__(self) -> None:
        self.stream = Stream()
        self.macros: dict[str, Macro] = {}
        self.flags: dict[str, bool] = {}
        self.environments = [""]
        self.in_document = False
        self.warnings: list[str] = []
        self._out: list[Token] = []
        self._undo: list[dict[str, Macro | None]] = [{}]
        self._is_global = False
        self._most_depth = limit("RRA_MAX_NESTING")
        self._budget = limit("RRA_MAX_EXPANSION")

    @abstractmethod
    def expand(self, tokens: list[Token]) -> list[Token]: ...

    def spelled(self, tokens: list[Token], separator: str = "") -> str:
        texts = (token.text for token in self.expand(tokens) if token.text != "\\xspace")
        return separator.join(texts).replace(LITERAL, "").strip()

    def emit(self, at: Token, *texts: str) -> None:
        self._out += at.saying(*texts)

    def warn(self, at: Token, message: str) -> None:
        self.warnings.append(f"{at.file}:{at.line}: {message}")

    def define(self, name: str, macro: Macro, *, from_package: bool = False) -> None:
        """A paper may restyle `\\section` or `\\caption`, but they keep their meaning."""
        if is_structural(name) or (from_package and (is_built_in(name) or name in self.macros)):
            return
        if macro.is_program and is_built_in(name):
            return
        if not self._is_global:
            self._undo[-1].setdefault(name, self.macros.get(name))
        self.macros[name] = macro

    def define_as(self, name: str, source: str) -> None:
        self.macros[name] = Macro(tuple(tokenize(source)))

    def check_depth(self, at: Token, what: str) -> None:
        if at.depth >= self._most_depth:
            raise RraError(
                f"{at.file}:{at.line}: {what} is nested more than {self._most_depth} deep.",
                hint="See whether it calls itself. Set RRA_MAX_NESTING to raise this limit.",
            )

    def spend(self, at: Token, tokens: int) -> None:
        self._budget -= tokens
        if self._budget < 0:
            raise RraError(
                f"{at.file}:{at.line}: macros and includes expand to more than "
                f"{limit('RRA_MAX_EXPANSION'):,} tokens.",
                hint="See whether they multiply. Set RRA_MAX_EXPANSION to raise this limit.",
            )
