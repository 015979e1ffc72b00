"""Results that rest on an order which nothing fixes: that of a folder, or of a set."""

import ast
import re
from collections.abc import Iterator
from enum import IntEnum

from rra.checks.code.context import CheckContext
from rra.codebase.identifiers import words
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, names_in, string
from rra.records.results import Finding, Severity


class OrderUse(IntEnum):
    """What becomes of an order."""

    LOST = 0  # sorted, counted, or each item is dealt with by itself
    UNKNOWN = 1
    KEPT = 2  # it becomes the order of rows or examples
    DECIDES = 3  # items are picked, numbered or shuffled by position


_LISTINGS = r"os\.(?:listdir|scandir|walk)|glob\.i?glob|i?glob|.*\.(?:iterdir|r?glob)"
_COPIES = re.compile("list|tuple|array|asarray|tqdm|filter|map|reversed|enumerate|zip")
_CALLS = {
    OrderUse.LOST: re.compile(
        r"\w*sort\w*|len|set|any|all|sum|max|min|unique|bool|print|isinstance"
    ),
    OrderUse.KEPT: re.compile("join|concat|concatenate|v?stack"),
    OrderUse.DECIDES: re.compile(r"shuffle|permutation|sample|choice|\w+_split|islice"),
}
_OF_TEXT = re.compile(
    "words?|vocab|tokens?|chars|text|names|split|str|tags|lower|strip|readlines|entities|relations"
)


def order_use(module: Module, node: ast.expr, depth: int = 6) -> OrderUse:
    parent = module.parent(node)
    match parent if depth > 0 else None:
        case ast.Subscript(value=value, slice=ast.Slice()) if value is node:
            return OrderUse.DECIDES
        case ast.Subscript(value=value, slice=ast.Name()) if value is node:
            return (
                OrderUse.KEPT
            )  # not so [0], which is how code takes the one match that it expects
        case ast.Call() as call:
            return _in_call(module, call, depth)
        case ast.BinOp(op=ast.Add()) | ast.IfExp() | ast.Starred() as whole:
            return order_use(module, whole, depth - 1)
        case ast.comprehension() as loop:
            made = module.parent(loop)
            is_ordered = isinstance(made, ast.ListComp | ast.GeneratorExp) and loop.iter is node
            return (
                order_use(module, made, depth - 1)
                if is_ordered and isinstance(made, ast.expr)
                else OrderUse.LOST
            )
        case ast.For() as loop:
            return max(
                (_of_variable(module, n, depth) for n in _filled_in(loop)), default=OrderUse.LOST
            )
        case (
            ast.Assign(targets=[target])
            | ast.AnnAssign(target=target)
            | ast.AugAssign(target=target)
        ):
            return _of_variable(module, target, depth)
        case ast.Return() as leaving:
            calls = module.calls(rf"(?:<own>|self)\.{getattr(module.scope(leaving), 'name', '')}")
            return max(
                (order_use(module, call, depth - 2) for call in calls[:5]), default=OrderUse.UNKNOWN
            )
        case ast.Compare() | ast.If() | ast.UnaryOp() | ast.Assert() | ast.BoolOp():
            return OrderUse.LOST
    return OrderUse.UNKNOWN


def _in_call(module: Module, call: ast.Call, depth: int) -> OrderUse:
    name, user = callee(call), module.parent(call)
    user = module.parent(user) if isinstance(user, ast.comprehension) else user
    if name in ("enumerate", "zip") and (isinstance(user, ast.DictComp) or callee(user) == "dict"):
        return (
            OrderUse.DECIDES if name == "enumerate" or "range" in names_in(call) else OrderUse.LOST
        )
    if _COPIES.fullmatch(name):
        return order_use(module, call, depth - 1)
    return next(
        (order_use for order_use, names in _CALLS.items() if names.fullmatch(name)),
        OrderUse.UNKNOWN,
    )


def _filled_in(loop: ast.For) -> list[ast.expr]:
    calls = (node for node in ast.walk(loop) if isinstance(node, ast.Attribute))
    return [node.value for node in calls if node.attr in ("append", "extend")]


def _of_variable(module: Module, target: ast.expr, depth: int) -> OrderUse:
    if not isinstance(target, ast.Name | ast.Attribute):
        return OrderUse.UNKNOWN
    order_uses, end = [], getattr(module.statement(target), "end_lineno", 0)
    uses = [n for n in module.mentions(target) if isinstance(getattr(n, "ctx", None), ast.Load)]
    for use in sorted(uses, key=lambda node: (node.lineno, node.col_offset))[:12]:
        parent = module.parent(use)
        if use.lineno <= end and isinstance(target, ast.Name):
            continue
        is_replaced = "sort" in callee(parent) and isinstance(module.statement(use), ast.Assign)
        if is_replaced or getattr(parent, "attr", "") == "sort":
            return OrderUse.DECIDES if OrderUse.DECIDES in order_uses else OrderUse.LOST
        order_uses.append(order_use(module, use, depth - 2))
    return max(order_uses, default=OrderUse.UNKNOWN)


def listings(module: Module) -> Iterator[tuple[OrderUse, Finding]]:
    for call in module.calls(_LISTINGS):
        found = order_use(module, call, 9)
        message = (
            f"{callee(call)}() gives the file system's order, which differs between machines. "
        )
        severity: Severity = "note"
        if found is OrderUse.DECIDES:
            severity = "warning"
            message += "Files are then picked or numbered by position, so no seed fixes the result."
        else:
            message += "If a split or the order of training rests on this list, results differ too."
        if found is not OrderUse.LOST:
            fix = "Wrap it in sorted()."
            yield found, module.finding(call, "directory-order", severity, message, fix)


def directory_orders(module: Module) -> Iterator[Finding]:
    return (found for use, found in listings(module) if use >= OrderUse.KEPT)


def set_orders(context: CheckContext) -> Iterator[Finding]:
    """Sets of numbers have a steady order, so there must be a sign that it holds strings."""
    if context.says("PYTHONHASHSEED"):
        return
    for module in context.modules:
        sets: list[ast.expr] = [*module.all(ast.Set), *module.all(ast.SetComp)]
        for node in (*sets, *module.calls("set|frozenset")):
            if severity := _holds_strings(module, node) and _matters(module, node):
                message = (
                    "A set of strings has another order in each process, whatever the seed, and "
                    "this order is used."
                )
                fix = "Use sorted(), or dict.fromkeys() to keep the first order."
                yield module.finding(node, "set-order", severity, message, fix)


def _matters(module: Module, node: ast.expr) -> Severity | None:
    found, parent = order_use(module, node, 9), module.parent(node)
    if found is OrderUse.DECIDES:
        return "warning"
    # Handing on the set itself fixes no order; making a list of it does.
    is_listed = callee(parent) in ("list", "tuple", "join") and found is not OrderUse.LOST
    if is_listed or (found is OrderUse.KEPT and isinstance(parent, ast.comprehension | ast.For)):
        return "warning" if isinstance(node, ast.Set) else "note"
    return None


def _holds_strings(module: Module, node: ast.expr) -> bool:
    source = argument(node, 0) if isinstance(node, ast.Call) else node
    source = (source and module.value(source)) or source
    if isinstance(source, ast.Set | ast.List | ast.Tuple):
        return len(source.elts) > 1 and any(map(string, source.elts))
    targets = getattr(module.statement(node), "targets", ())
    names = " ".join(map(names_in, (node, *targets)))
    if not source or re.search(r"(?i)\b(?:int|range|len)\b|ids?\b|idx|indices", names):
        return False
    return bool(string(source)) or any(map(_OF_TEXT.fullmatch, words(f"{names} {callee(source)}")))
