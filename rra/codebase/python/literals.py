"""The values that can be read off an expression without running it."""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from rra.codebase.python.nodes import dotted


class _Unknown(Enum):
    UNKNOWN = "UNKNOWN"

    def __repr__(self) -> str:
        return self.name


UNKNOWN = _Unknown.UNKNOWN  # only running the code would tell

Lookup = Callable[[ast.expr], object]

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, group: item in group,
    ast.NotIn: lambda item, group: item not in group,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (int, float, str, bool, list, tuple, sorted, len, round)
}
_LONGEST = 10_000


def by_name(names: Mapping[str, object]) -> Lookup:
    return lambda node: names.get(node.id, UNKNOWN) if isinstance(node, ast.Name) else UNKNOWN


def literal(node: ast.expr | None, lookup: Lookup = lambda _: UNKNOWN) -> object:
    """The value of plain arithmetic on literals and on whatever `lookup` knows, else UNKNOWN."""
    try:
        return None if node is None else _evaluate(node, lookup)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return UNKNOWN


def _evaluate(node: ast.expr, lookup: Lookup) -> Any:
    def known(part: ast.expr) -> Any:
        if (value := _evaluate(part, lookup)) is UNKNOWN:
            raise ValueError
        return value

    match node:
        case ast.Constant(value=value):
            return value
        case ast.List(elts=items) | ast.Set(elts=items):
            return [known(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(known(item) for item in items)
        case ast.Dict(keys=keys, values=values) if None not in keys:
            return {known(k): literal(v, lookup) for k, v in zip(keys, values, strict=True) if k}
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](known(operand))
        case ast.BinOp(left=left, op=op, right=right):
            return _operate(op, known(left), known(right))
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            return _OPERATORS[type(op)](known(left), known(right))
        case ast.BoolOp(op=op, values=values):
            found = [literal(each, lookup) for each in values]
            stops = [v for v in found if v is not UNKNOWN and bool(v) == isinstance(op, ast.Or)]
            if UNKNOWN in found:  # `x and False` is false whatever x is; `x or 1` has no one value
                return False if stops and isinstance(op, ast.And) else UNKNOWN
            return (stops or found[-1:])[0]
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return known(body if known(test) else orelse)
        case ast.JoinedStr(values=values):
            return "".join(str(known(each)) for each in values)
        case ast.FormattedValue(value=inner, format_spec=None):
            return known(inner)
    if (found_value := lookup(node)) is not UNKNOWN:
        return found_value
    if isinstance(node, ast.Subscript):
        return known(node.value)[known(node.slice)]
    if isinstance(node, ast.Call) and not node.keywords:
        name = dotted(node.func)
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*map(known, node.args))
        if name in ("range", "xrange") and len(span := range(*map(known, node.args))) < _LONGEST:
            return list(span)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("keys", "lower", "upper"):
            result = getattr(known(node.func.value), node.func.attr)()
            return result if isinstance(result, str) else list(result)
    return UNKNOWN


def _operate(op: ast.operator, left: Any, right: Any) -> Any:
    """Refuses what would take long or fill the memory."""
    sizes = [len(each) for each in (left, right) if isinstance(each, str | list | tuple)]
    numbers = [abs(each) for each in (left, right) if isinstance(each, int | float)]
    huge = max(numbers, default=0) > 1e30 or sum(sizes) > _LONGEST
    repeats = isinstance(op, ast.Mult) and sizes and numbers and sizes[0] * numbers[0] > _LONGEST
    pads = isinstance(op, ast.Mod) and isinstance(left, str) and re.search(r"%\S?(\d{3}|\*)", left)
    if huge or repeats or pads or (isinstance(op, ast.Pow) and abs(right) > 64):
        return UNKNOWN
    return _OPERATORS[type(op)](left, right)


def typed(text: str) -> object:
    """A word of a command line or of an INI file, as the literal that it spells."""
    words = {"true": True, "false": False, "none": None, "null": None}
    if text.lower() in words:
        return words[text.lower()]
    if re.fullmatch(r"[-+\d.\[(].{0,200}", text):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.literal_eval(text)
        except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
            return text
    return text
