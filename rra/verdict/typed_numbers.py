"""The constants of a formula that could have been chosen to give the paper's number."""

import math
from collections.abc import Iterator
from contextlib import suppress

from rra.extract import NoValue
from rra.extract.formula import Node, evaluate, references
from rra.records.formulas import Formula

_UNITS = (60, 3600, 1024, 2**20, 2**30)


def typed_numbers(formula: Formula, scale: float, runs: set[int]) -> list[float]:
    """All but a change of unit, a count of operands or `runs`, and `100 - x` or `a / b - 1`."""
    counts = {2, len(formula.operands), *runs}
    found = [] if _is_plain_factor(scale, counts) else [scale]
    return [*found, *_typed(formula.tree, formula, counts)]


def _typed(node: Node, formula: Formula, counts: set[int]) -> Iterator[float]:
    constants = {i: _constant(part) for i, part in enumerate(node.parts) if not _is_measured(part)}
    for place, part in enumerate(node.parts):
        if place not in constants:
            yield from _typed(part, formula, counts)
    if not constants:
        return
    if node.kind == "power" or (node.kind == "chain" and node.text[0] == "*"):
        terms = len({name for text, _ in references(node) for name in formula.names[text]})
        allowed = {*counts, terms, terms - 1}
        yield from (each for each in constants.values() if not _is_plain_factor(each, allowed))
    elif not (node.kind == "chain" and _is_complement(node, constants)):
        yield from constants.values()


def _is_measured(node: Node) -> bool:
    return any(references(node))


def _constant(node: Node) -> float:
    with suppress(NoValue):
        return float(evaluate(node, lambda _: ()))
    return math.nan


def _is_plain_factor(factor: float, counts: set[int]) -> bool:
    if not (size := abs(factor)) > 0:
        return False
    plain = [10.0 ** round(math.log10(size)), *_UNITS, *counts, *map(math.sqrt, counts)]
    return any(math.isclose(each, size) or math.isclose(each * size, 1) for each in plain)


def _is_complement(chain: Node, constants: dict[int, float]) -> bool:
    if list(constants.values()) not in ([1], [100]):
        return False
    (place,) = constants
    if chain.text[place] == "-":
        return len(chain.parts) == 2 and _is_ratio(chain.parts[1 - place])
    return str(chain.text).count("+") == 1


def _is_ratio(node: Node) -> bool:
    if node.kind == "chain":
        pairs = zip(node.text, node.parts, strict=True)
        if any(sign == "/" and _is_measured(part) for sign, part in pairs):
            return True
    return any(map(_is_ratio, node.parts))
