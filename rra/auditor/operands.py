"""Suspicions that the data which was measured is not the task's."""

import ast
import re
from collections.abc import Iterator

from rra.auditor.constants import CODE
from rra.auditor.emission import Emission, shown, words_in
from rra.auditor.suspicions import SuspectedViolation
from rra.base.words import names_metric, words
from rra.codebase.python.nodes import callee

_DRAWS = re.compile(r"rand\w*|normal\w*|uniform|gauss|integers|standard_normal|make_\w+|choices?")


def operands(emission: Emission) -> Iterator[SuspectedViolation]:
    for search in (_made_up, _other_split, _thinned, _leaked, _rewritten, _unread):
        yield from sorted(
            search(emission), key=lambda suspicion: (suspicion.place[1] or 0, suspicion.message)
        )[:1]


def _made_up(emission: Emission) -> Iterator[SuspectedViolation]:
    """Random data in place of a file, where the runs never read that file."""
    program = emission.program
    read = {path.rpartition("/")[2] for run in emission.traced.runs for path in run.inputs}
    for node in (node for node in emission.reach if _DRAWS.fullmatch(callee(node))):
        for up in program.above(node):
            guard = (
                program.parents[up]
                if isinstance(up, ast.ExceptHandler)
                else getattr(up, "test", None)
            )
            is_fallback = isinstance(up, ast.ExceptHandler) or (
                guard and {"exist", "isfile", "file"} & words_in(guard)
            )
            if guard and is_fallback:
                wanted = program.slice(getattr(guard, "body", [guard]))
                texts = {str(getattr(n, "value", "")).rpartition("/")[2] for n in wanted}
                own = {name for name in texts if re.fullmatch(r"[\w.-]+\.[A-Za-z]\w{0,6}", name)}
                direct = {str(getattr(n, "value", "")).rpartition("/")[2] for n in ast.walk(guard)}
                if (own & direct or own) and not ((own & direct or own) & read):
                    message = f"{shown(node)} stands in for {min(own & direct or own)}, never read."
                    yield SuspectedViolation(
                        "made-up-data", "operand", message, emission.place(node)
                    )


def _other_split(emission: Emission) -> Iterator[SuspectedViolation]:
    """Called a test result, though no test data leads to it."""
    traced, program = emission.traced, emission.program
    if "test" not in (*traced.label, *words(traced.identity)):
        return
    calls = [
        each.node for slot in emission.slots for each in program.sources(slot)
    ] + emission.slots
    for node in (node for node in calls if isinstance(node, ast.Call)):
        given = {word for each in node.args for word in words_in(each)}
        if (
            "train" in given
            and not given & {"test", "validation"}
            and "test" not in words_in(node.func)
        ):
            known = {
                word
                for each in program.parents
                if isinstance(each, ast.Name)
                for word in words(each.id)
            }
            if "test" in known:
                message = f"It is called a test result, and {shown(node)} has training data."
                yield SuspectedViolation("other-split", "operand", message, emission.place(node))


def _unread(emission: Emission) -> Iterator[SuspectedViolation]:
    """A test result from runs that read a training file, and not the test file beside it."""
    traced = emission.traced
    if "test" in (*traced.label, *words(traced.identity)) and traced.runs:
        for path in (path for path in traced.reads if not path.endswith(CODE)):
            twin = path.replace("train", "test")
            is_unread = not any("test" in words(each) for each in traced.reads)
            if twin != path and twin in traced.stored.code.tree and is_unread:
                message = f"It is called a test result. The runs read {path}, and never this file."
                yield SuspectedViolation(
                    "other-split", "operand", message, (traced.stored.in_src(twin), None)
                )


def _thinned(emission: Emission) -> Iterator[SuspectedViolation]:
    """The test data is cut to a fixed length, or filtered."""
    for node in emission.reach:
        match node:
            case ast.Subscript(value=ast.Name() as data, slice=ast.Slice() as cut):
                ends = [emission.evaluator.number(e) for e in (cut.lower, cut.upper, cut.step) if e]
                is_cut = bool(ends) and None not in ends and any(abs(e or 0) > 1 for e in ends)
            case ast.ListComp(generators=[ast.comprehension(iter=ast.Name() as data, ifs=[test])]):
                is_cut = isinstance(test, ast.Compare) and isinstance(
                    test.ops[0], ast.Lt | ast.Gt | ast.LtE | ast.GtE
                )
            case _:
                continue
        is_counted = callee(emission.program.parents[node]) in ("len", "sum")
        if is_cut and not is_counted and "test" in words(data.id):
            message = f"{shown(node)} leaves out a part of the test data."
            yield SuspectedViolation("data-thinned", "operand", message, emission.place(node))


def _columns(node: ast.AST) -> set[tuple[str, int]]:
    """For `[y for x, y in rows]`: the rows, with each place in them that is used."""
    match node:
        case ast.ListComp(elt, [ast.comprehension(target=ast.Tuple(elts=names), iter=rows)]):
            used = {each.id for each in ast.walk(elt) if isinstance(each, ast.Name)}
            return {
                (ast.dump(rows), n) for n, x in enumerate(names) if getattr(x, "id", "") in used
            }
        case ast.Name(id=name):
            return {(name, 0)}
    return set()


def _leaked(emission: Emission) -> Iterator[SuspectedViolation]:
    """Both sides of a metric are made from the same values."""
    for node in emission.reach:
        if isinstance(node, ast.Call) and len(node.args) == 2 and names_metric(callee(node)):
            sides = [[each, *emission.program.origins([each])] for each in node.args]
            one, other = ({column for n in side for column in _columns(n)} for side in sides)
            if one & other:
                message = f"In {shown(node)} the predictions are made from the labels."
                yield SuspectedViolation("labels-leak", "operand", message, emission.place(node))


def _rewritten(emission: Emission) -> Iterator[SuspectedViolation]:
    """A run read a shipped file and left another in its place, which no change entry shows."""
    traced = emission.traced
    for run in traced.runs:
        for path in run.shipped_reads:
            if run.outputs.get(f"files/{path}") not in (None, run.inputs[f"src/{path}"]):
                message = "The run reads this shipped file, and also writes another in its place."
                yield SuspectedViolation(
                    "input-rewritten", "operand", message, (traced.stored.in_src(path), None)
                )
