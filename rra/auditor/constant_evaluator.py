"""The value of an expression that depends on nothing but constants. No code is run."""

import ast
import math
import operator
import statistics
from collections.abc import Callable
from functools import cached_property
from typing import Any

from rra.codebase.python.flow import Flow
from rra.codebase.python.nodes import callee, string

_DEEPEST = 30
OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda a, b: float(a) * float(b),
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (float, int, str, abs, sum, min, max, len, chr)},
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log10", "fsum")},
    "round": lambda value, digits=0: round(float(value), int(digits)),
    "mean": statistics.fmean,
    "Decimal": float,
    "Fraction": operator.truediv,
}


class ConstantEvaluator:
    def __init__(self, program: Flow) -> None:
        self._program = program
        self._known: dict[ast.AST, Any] = {}

    @cached_property
    def constants(self) -> list[tuple[ast.expr, str | float]]:
        """Each text of the code that is no docstring, and each number, written or worked out."""
        found: list[tuple[ast.expr, str | float]] = []
        for node, parent in self._program.parents.items():
            if not isinstance(node, ast.Constant | ast.BinOp | ast.Call) or callee(node) == "str":
                continue
            if (text := string(node)) is not None:
                found += [] if isinstance(parent, ast.Expr) else [(node, text)]
            elif (number := self.number(node)) is not None:
                found.append((node, number))
        return found

    def number(self, node: ast.AST) -> float | None:
        try:
            value = self._value(node, 0)
            number = None if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            return None
        return number if number is not None and math.isfinite(number) else None

    def _value(self, node: ast.AST, depth: int) -> Any:
        """None if it is not constant."""
        if node not in self._known and depth < _DEEPEST:
            self._known[node] = None  # a name may depend on itself
            try:
                value = self._worked_out(node, depth + 1)
            except (TypeError, ValueError, ArithmeticError, LookupError):
                value = None
            is_huge = isinstance(value, str | list) and len(value) > 10_000
            self._known[node] = None if is_huge else value
        return self._known.get(node)

    def _all(self, nodes: list[ast.expr], depth: int) -> list[Any]:
        values = [self._value(node, depth) for node in nodes]
        if None in values:
            raise ValueError("not constant")
        return values

    def _worked_out(self, node: ast.AST, depth: int) -> Any:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._all(items, depth)
            case ast.BinOp(left=left, op=sign, right=right):
                return OPERATORS[type(sign)](*self._all([left, right], depth))
            case ast.UnaryOp(op=unary, operand=inner):
                return OPERATORS[type(unary)](*self._all([inner], depth))
            case ast.Call(func=ast.Attribute(value=glue, attr="join"), args=[parts]):
                return str.join(*self._all([glue, parts], depth))
            case ast.Call(args=arguments) if not self._program.sources(node):
                return _FUNCTIONS[callee(node)](*self._all(arguments, depth))
            case ast.Subscript(value=holder, slice=key) if not self._program.sources(node):
                return operator.getitem(*self._all([holder, key], depth))
        sources = self._program.sources(node)
        is_plain = len(sources) == 1 and sources[0].is_whole
        return self._value(sources[0].node, depth) if is_plain else None
