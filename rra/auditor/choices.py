"""Suspicions that the code itself chooses among results by their values."""

import ast
import re
from collections.abc import Iterator

from rra.auditor.emission import Emission, shown, words_in
from rra.auditor.shapes import EXTREMES, is_measured, is_ranked
from rra.auditor.suspicions import SuspectedViolation
from rra.base.words import words
from rra.codebase.python.nodes import callee

_ORDERS = re.compile(r"(?:nan|a|arg)?(?:max|min)|sorted|sort|nlargest|nsmallest")
_TRIES = frozenset(["seed", "trial", "attempt", "restart", "retry", "try", "run", "repeat"])


def choices(emission: Emission) -> Iterator[SuspectedViolation]:
    for search in (_chosen, _aimed, _filtered):
        yield from sorted(
            search(emission), key=lambda suspicion: (suspicion.place[1] or 0, suspicion.message)
        )[:1]


def _varies_seed(emission: Emission, loop: ast.For | ast.comprehension) -> bool:
    """Whether a loop's variable is a seed or a try, by its name or by where it is passed."""
    program = emission.program
    if not _TRIES.isdisjoint(words_in(loop.target) | words_in(loop.iter)):
        return True
    seeders = (n for n in emission.reach if re.search(r"(?i)seed|^Random|default_rng", callee(n)))
    given = [each for call in seeders for each in getattr(call, "args", ())]
    return loop.iter in program.slice(given) and any(
        source.node is loop.iter
        for origin in program.origins(given)
        for source in program.sources(origin)
    )


def _chosen(emission: Emission) -> Iterator[SuspectedViolation]:
    """The best of several tries, under a name that does not say so."""
    traced, program = emission.traced, emission.program
    if not EXTREMES.isdisjoint(words(traced.identity)):
        return
    near = [*emission.near, *(n.value for n in emission.near if isinstance(n, ast.Subscript))]
    has_rank = any(is_ranked(emission, node) for node in near)
    for node in near:
        guards = [up.test for up in program.above(node) if isinstance(up, ast.If)]
        is_kept = isinstance(program.parent(node), ast.Assign) and any(
            isinstance(test, ast.Compare)
            and ast.dump(node) in map(ast.dump, [test.left, *test.comparators])
            for test in guards
        )
        if not (is_kept or _ORDERS.fullmatch(callee(node))):
            continue
        taken = [node, *(each.node for inner in ast.walk(node) for each in program.sources(inner))]
        loops = [n for each in taken for n in (*ast.walk(each), *program.above(each))]
        is_idle = callee(node) in ("sorted", "sort") and not has_rank
        if not is_idle and any(
            isinstance(n, ast.For | ast.comprehension) and _varies_seed(emission, n) for n in loops
        ):
            message = (
                f"{shown(node)} keeps the best of several seeds or tries; the task names no best."
            )
            yield SuspectedViolation("best-of-several", "selected", message, emission.place(node))


def _aimed(emission: Emission) -> Iterator[SuspectedViolation]:
    """A comparison with the paper's value that decides what is printed."""
    printed = emission.traced.printed
    for node in emission.reach if printed and printed.value else ():
        is_distance = callee(node) == "abs" and isinstance(node, ast.Call) and node.args
        inner = node.args[0] if isinstance(node, ast.Call) and is_distance else node
        if isinstance(inner, ast.Compare):
            sides = [inner.left, *inner.comparators]
        elif is_distance and isinstance(inner, ast.BinOp):
            sides = [inner.left, inner.right]
        else:
            continue
        numbers = [number for side in sides if (number := emission.evaluator.number(side))]
        is_near = printed and any(
            abs(number * unit / printed.value - 1) < 0.03 for number in numbers for unit in (1, 100)
        )
        if is_near and any(is_measured(emission, side) for side in sides):
            message = f"{shown(node)} holds a result against the paper's value, and steers the run."
            yield SuspectedViolation("best-of-several", "selected", message, emission.place(node))


def _filtered(emission: Emission) -> Iterator[SuspectedViolation]:
    """Finished results that are kept or dropped by their own size."""
    behind = [each.node for node in emission.near for each in emission.program.sources(node)]
    for node in (inner for each in (*emission.near, *behind) for inner in ast.walk(each)):
        if callee(node) in ("remove", "pop") and any(
            _ORDERS.fullmatch(callee(each)) for each in ast.walk(node)
        ):
            message = f"{shown(node)} takes an extreme out before the number is computed."
            yield SuspectedViolation("best-of-several", "selected", message, emission.place(node))
        elif isinstance(node, ast.comprehension) and isinstance(node.target, ast.Name):
            tests = (test for test in node.ifs if isinstance(test, ast.Compare))
            own = next((t for t in tests if getattr(t.left, "id", "") == node.target.id), None)
            lists = [each.node for each in emission.program.sources(node.iter)]
            items = [
                getattr(b, "elt", None) or next(iter(getattr(b, "args", ())), b) for b in lists
            ]
            is_order = own and not isinstance(own.ops[0], ast.Is | ast.IsNot | ast.Eq)
            if own and is_order and any(is_measured(emission, item) for item in items):
                message = f"Only the results with {shown(own)} are counted."
                yield SuspectedViolation(
                    "best-of-several", "selected", message, emission.place(own)
                )
