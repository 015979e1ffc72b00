"""Arithmetic over tasks' values. It is parsed here, and never evaluated as code.

The numbers are decimal, so 83.4 - 81.0 is 2.4, and every machine gets the same digits.
"""

from __future__ import annotations

import operator
import re
import statistics
from decimal import Context, Decimal, DecimalException, localcontext
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from .numbers import NoValue

OF_MANY: dict[str, Callable[[list[Decimal]], Any]] = {
    "mean": lambda values: sum(values) / len(values),
    "median": statistics.median,
    "sum": sum,
    "min": min,
    "max": max,
}
OF_ONE = {"abs": Decimal.copy_abs, "exp": Decimal.exp, "log": Decimal.ln, "sqrt": Decimal.sqrt}
SIGNS = (">", ">=", "<", "<=", "==", "!=")

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_TOKEN = re.compile(
    r"\{[^{}]+\}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?|\w+|\*\*|[<>=!]=|\S"
)
_DEEPEST = 100
_ARITHMETIC = Context(prec=28, Emin=-300, Emax=140)  # a larger value has no variance as a float


class Node(NamedTuple):
    """`kind` is number, task, power, a function, or a chain such as `a - b + c`."""

    kind: str
    parts: tuple[Node, ...] = ()
    text: Any = None  # the number, the id or glob, or the chain's operator before each part


class Comparison(NamedTuple):
    sign: str
    left: Node
    right: Node


def parse_formula(text: str) -> Node:
    """Raises ValueError, with the place."""
    parser = _Parser(text)
    node = parser.sum(0)
    parser.expect("", "an operator: + - * / or **")
    return node


def parse_claim(text: str) -> list[Comparison]:
    """All of which must hold, as in `a > b > c and a > d`. Raises ValueError."""
    parser = _Parser(text)
    found: list[Comparison] = []
    while not found or parser.take("and"):
        left = parser.sum(0)
        if parser.next not in SIGNS:
            raise parser.error(f"a comparison: {' '.join(SIGNS)}")
        while sign := parser.take(*SIGNS):
            found.append(Comparison(sign, left, parser.sum(0)))
            left = found[-1].right
    parser.expect("", "an operator, or `and`")
    return found


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = [("", len(text))]
        self._tokens += reversed([(each[0], each.start()) for each in _TOKEN.finditer(text)])

    @property
    def next(self) -> str:
        return self._tokens[-1][0]

    def take(self, *wanted: str) -> str:
        return self._tokens.pop()[0] if self.next in wanted else ""

    def expect(self, token: str, what: str) -> None:
        if self.next != token:
            raise self.error(what)
        self._tokens.pop()

    def error(self, what: str) -> ValueError:
        token, place = self._tokens[-1]
        found = f"{token[:60]!r} at character {place + 1}" if token else "the end"
        return ValueError(f"found {found}, and expected {what}")

    def sum(self, depth: int) -> Node:
        return self._chain("+-", lambda: self._chain("*/", lambda: self._factor(depth)))

    def _chain(self, operators: str, part: Callable[[], Node]) -> Node:
        parts, before = [part()], [operators[0]]
        while sign := self.take(*operators):
            parts.append(part())
            before.append(sign)
        return Node("chain", tuple(parts), "".join(before)) if parts[1:] else parts[0]

    def _factor(self, depth: int) -> Node:
        if depth > _DEEPEST:
            raise ValueError(f"it is nested more than {_DEEPEST} deep")
        if sign := self.take("-", "+"):
            return Node("chain", (self._factor(depth + 1),), sign)
        base = self._atom(depth)
        return Node("power", (base, self._factor(depth + 1))) if self.take("**", "^") else base

    def _atom(self, depth: int) -> Node:
        token = self.next
        if len(token) > 2 and token.startswith("{"):
            return Node("task", text=self.take(token)[1:-1].strip())
        if re.match(r"\.?[0-9]", token):
            return Node("number", text=Decimal(self.take(token)))
        name = self.take(*OF_MANY, *OF_ONE)
        wanted = f"a {{task}}, a number, or one of {', '.join([*OF_MANY, *OF_ONE])}"
        self.expect("(", "'('" if name else wanted)
        parts = [self.sum(depth + 1)]
        while name in OF_MANY and self.take(","):
            parts.append(self.sum(depth + 1))
        self.expect(")", "')'")
        return Node(name, tuple(parts)) if name else parts[0]


def references(node: Node) -> Iterator[tuple[str, bool]]:
    """Each id or glob, and whether it stands where several values can."""
    waiting = [(node, False)]
    while waiting:
        node, takes_many = waiting.pop()
        if node.kind == "task":
            yield node.text, takes_many
        waiting += [(part, node.kind in OF_MANY) for part in reversed(node.parts)]


def evaluate(node: Node, values_of: Callable[[str], Sequence[Decimal]]) -> Decimal:
    """`values_of` gives those of an id or a glob. Raises NoValue."""
    try:
        with localcontext(_ARITHMETIC):
            return +_values(node, values_of)[0]
    except ZeroDivisionError:
        raise NoValue("non-finite", "it divides by zero") from None
    except DecimalException:
        reason = "it is undefined or too large, as 0 / 0 or the log of a negative number is"
        raise NoValue("non-finite", reason) from None


def _values(node: Node, values_of: Callable[[str], Sequence[Decimal]]) -> Sequence[Decimal]:
    if node.kind == "number":
        return [node.text]
    if node.kind == "task":
        return values_of(node.text)
    parts: list[Decimal] = []
    for part in node.parts:
        parts += _values(part, values_of)
    if node.kind == "chain":
        value = Decimal(0 if node.text[0] in "+-" else 1)
        for sign, each in zip(node.text, parts):
            value = _OPERATORS[sign](value, each)
    elif node.kind == "power":
        value = parts[0] ** parts[1]
    else:
        value = OF_MANY[node.kind](parts) if node.kind in OF_MANY else OF_ONE[node.kind](parts[0])
    if not value.is_finite():
        raise DecimalException
    return [value]
