"""Suspicions from the last step of the computation: another statistic, or a constant worked in."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from rra.auditor.constant_evaluator import OPERATORS
from rra.auditor.emission import Emission, shown, words_in
from rra.auditor.suspicions import SuspectedViolation
from rra.base.words import names_metric, words
from rra.codebase.python.nodes import callee

_REDUCES = {
    "sum": r"f?sum|nansum|cumsum",
    "mean": r"f?mean|nanmean|average",
    "median": r"(?:nan)?median\w*",
    "max": r"(?:nan|a)?max|nlargest",
    "min": r"(?:nan|a)?min|nsmallest",
    "std": r"(?:nan)?std|p?stdev",
    "variance": r"(?:nan)?var|p?variance",
}
_PROBES = (0.01, 0.99)
EXTREMES = frozenset(["best", "max", "min", "worst", "top"])


def shapes(emission: Emission) -> Iterator[SuspectedViolation]:
    for search in (_other_statistic, _adjusted, _padded):
        yield from [*search(emission)][:1]


def _reduction(emission: Emission, node: ast.AST) -> str | None:
    """What it makes of several values, where that is plain."""
    program = emission.program
    match node:
        case ast.Call(args=[_, _, *_]) if callee(node) in ("max", "min"):
            return None
        case ast.Call(args=given):
            kind = next(
                (k for k, form in _REDUCES.items() if re.fullmatch(form, callee(node))), None
            )
            is_cut = any(is_ranked(emission, each) for each in program.origins(given[:1]))
            return f"{kind} of a chosen part" if kind and is_cut else kind
        case ast.BinOp(left=left, op=ast.Div(), right=count):
            totals = (each for each in program.origins([left]) if not isinstance(each, ast.BinOp))
            kinds = {_reduction(emission, each) for each in totals}
            is_off = any(
                isinstance(each, ast.BinOp)
                and isinstance(each.op, ast.Add | ast.Sub)
                and callee(each.left) == "len"
                and emission.evaluator.number(each.right)
                for each in program.origins([count])
            )
            if "sum" in kinds:
                return "sum over another count" if is_off else "mean"
            return "mean of a chosen part" if "sum of a chosen part" in kinds else None
        case (
            ast.AugAssign(op=ast.Div()) | ast.AugAssign(op=ast.Add(), value=ast.BinOp(op=ast.Div()))
        ):
            return "mean"
        case ast.AugAssign(op=ast.Add()):
            return "sum"
        case ast.Subscript(value=holder, slice=ast.Constant(value=int()) | ast.UnaryOp()):
            added = (each.node for each in program.sources(holder) if callee(each.node) == "append")
            is_running = any("mean" in words_in(each) for each in (holder, *added))
            is_list = any(callee(each.node) == "append" for each in program.sources(holder))
            return (
                "single item" if is_ranked(emission, node) or (is_list and not is_running) else None
            )
    return None


def is_ranked(emission: Emission, node: ast.AST) -> bool:
    """Whether it takes items by their rank."""
    if not isinstance(node, ast.Subscript):
        return False
    behind = [node.value, *(each.node for each in emission.program.sources(node.value))]
    return any(callee(each) in ("sorted", "sort") for each in behind)


def _other_statistic(emission: Emission) -> Iterator[SuspectedViolation]:
    traced = emission.traced
    own = words(traced.identity) if traced.task.statistic == "single" else ()
    wanted = {*traced.label, *own} & {"mean", "median", "std"}
    found = {kind: node for node in emission.origins if (kind := _reduction(emission, node))}
    is_extreme = not EXTREMES.isdisjoint([*traced.label, *words(traced.identity)])
    if peak := None if is_extreme else found.get("max") or found.get("min"):
        message = f"{shown(peak)} is an extreme, and neither the task nor the output says so."
        yield SuspectedViolation("other-statistic", "statistic", message, emission.place(peak))
    if wanted and found and wanted.isdisjoint(found) and not is_extreme:
        kind, node = next(iter(found.items()))
        message = f"The number is called a {min(wanted)}, and {shown(node)} is a {kind}."
        yield SuspectedViolation("other-statistic", "statistic", message, emission.place(node))


def is_measured(emission: Emission, node: ast.AST) -> bool:
    """Whether it is a finished result: a metric by its name, or a quotient of counts."""
    origins = [node, *emission.program.origins([node])]
    named = (getattr(each, "id", "") or callee(each) for each in origins)
    is_metric = any(map(names_metric, named)) or any(
        _reduction(emission, o) == "mean" for o in origins
    )
    is_share = any(isinstance(o, ast.BinOp) and callee(o.right) == "len" for o in origins)
    return (is_metric or is_share) and any(
        isinstance(each, ast.comprehension | ast.AugAssign) or callee(each) in ("len", "mean")
        for each in emission.program.slice([node])
    )


def _response(emission: Emission, node: ast.AST, result: float) -> float | None:
    """Its value if each finished result in it were `result`. None if it has other unknowns."""
    if (number := emission.evaluator.number(node)) is not None:
        return number
    match node:
        case ast.BinOp(left=one, op=op, right=other) | ast.AugAssign(one, op, other):
            operation = OPERATORS.get(type(op))
        case ast.Call(args=[one, other]) if callee(node) in ("max", "min"):
            operation = max if callee(node) == "max" else min
        case _:
            return result if is_measured(emission, node) else None
    left, right = (_response(emission, each, result) for each in (one, other))
    with suppress(ArithmeticError, ValueError):
        return None if left is None or right is None or not operation else operation(left, right)
    return None


def _adjusted(emission: Emission) -> Iterator[SuspectedViolation]:
    """Arithmetic on finished results that is no mean, unit, complement or root of them."""
    for node in emission.origins:
        constants = (emission.evaluator.number(each) for each in ast.walk(node))
        if not any(number and abs(number) not in (0.5, 1, 2, 100) for number in constants):
            continue
        if emission.evaluator.number(node) is not None:
            continue
        above = emission.program.above(node)
        if isinstance(node, ast.AugAssign) and any(isinstance(up, ast.For) for up in above):
            continue  # a sum that is still being made
        low, high = (_response(emission, node, result) for result in _PROBES)
        if low is None or high is None:
            continue
        slope = (high - low) / (_PROBES[1] - _PROBES[0])
        offset = low - slope * _PROBES[0]
        is_rescaled = abs(offset) < 1e-6 and not 1e-6 < abs(abs(slope) - 1) < 0.5
        is_complement = abs(offset + slope) < 1e-6 and round(offset, 6) in (1, 100)
        is_near_percent = 1e-4 < abs(abs(slope) - 100) < 50
        if is_near_percent or not (is_rescaled or is_complement):
            message = f"{shown(node)} moves a finished result by a constant."
            yield SuspectedViolation("result-adjusted", "instrument", message, emission.place(node))


def _padded(emission: Emission) -> Iterator[SuspectedViolation]:
    """A share whose count or total has a constant added. A variance's `n - 1` is not one."""
    shares = (n for n in emission.origins if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Div))
    for node in emission.program.origins(side for n in shares for side in (n.left, n.right)):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            counts = {callee(each) for each in emission.program.origins([node.left])}
            least = 2 if "len" in counts else 1
            if counts & {"sum", "len"} and abs(emission.evaluator.number(node.right) or 0) >= least:
                message = f"{shown(node)} moves a count by a constant before it is divided."
                yield SuspectedViolation(
                    "result-adjusted", "instrument", message, emission.place(node)
                )
