"""Evaluation that gives a number other than the one it is taken for."""

import ast
import re
from collections.abc import Iterator

from rra.codebase.identifiers import words
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, dotted, is_stored, is_true, names_in, string
from rra.records.results import Finding

_TEST = {"test", "testing", "tst", "testset", "testloader", "testdata"}
_VALIDATION = {"val", "valid", "validation", "dev", "eval", "valset", "valloader"}
_HELD_OUT = _TEST | _VALIDATION | {"evaluate", "evaluation", "validate"}
_SCORES = re.compile(
    r"acc|accs|accuracy|accuracies|scores?|auc|aucs|auroc|f|loss|losses|err|errors?|metrics?"
    r"|results?|[mr]+[sa]e|psnr|bleu|ppl|perf|map|m?iou"
)
_PREDICTIONS = {"pred", "preds", "predicted", "prediction", "predictions", "label", "labels"}
_FIX = "Pick the epoch on a validation set, or say in the paper that the test set picked it."


def _sources(module: Module, node: ast.expr, depth: int = 2) -> set[str]:
    """The words of what a variable is computed from."""
    variable = node.value if isinstance(node, ast.Subscript) else node
    stores = filter(is_stored, module.mentions(variable))
    found: set[str] = set()
    for binding in map(module.statement, stores):
        if isinstance(binding, ast.Assign):
            found |= words(names_in(binding.value))
            is_copy = isinstance(binding.value, ast.Name | ast.Subscript)
            found |= _sources(module, binding.value, depth - 1) if is_copy and depth else set()
    return found


def _is_test_score(module: Module, node: ast.expr) -> bool:
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return False
    said = words(names_in(node))
    if not any(map(_SCORES.fullmatch, said)) or said & (_VALIDATION | {"train"}):
        return False
    # Many call a validation set "test": one that they load as such, or split off while fitting.
    sources, home = _sources(module, node), module.scope(node)
    if getattr(home, "name", "") == "test":  # its score is summed in a loop over some loader
        sources |= words(
            " ".join(names_in(n.iter) for n in ast.walk(home) if isinstance(n, ast.For))
        )
    is_validation = bool(sources & {"val", "valid", "validation", "dev", "valloader", "valset"})
    if not said & _TEST:
        is_loaded = sources & (_TEST - {"test"}) or {"test", "loader"} <= sources
        return (
            bool(is_loaded) and not is_validation and isinstance(module.parent(node), ast.Compare)
        )
    is_split_off = re.match("fit|train", getattr(home, "name", "")) and "_split" in names_in(home)
    return not is_split_off and not is_validation


def best_of_test(module: Module) -> Iterator[Finding]:
    found: list[ast.expr] = []
    for call in module.calls(r"(?:numpy\.)?(?:nan)?(?:arg)?(?:max|min)|.*\.(?:max|min)"):
        own = [call.func.value] if isinstance(call.func, ast.Attribute) and not call.args else []
        # max(row["test_acc"] for row in rows), and max(rows, key=lambda row: row["test_acc"])
        key = argument(call, None, "key")
        given = [key.body] if isinstance(key, ast.Lambda) else [*call.args, *own]
        given = [getattr(each, "elt", each) for each in given]
        operands = [each for each in given if _is_test_score(module, each)]
        has_axis = argument(call, None, "axis", "dim") or any(
            isinstance(a, ast.Constant) for a in call.args
        )
        if operands and not has_axis and _is_best(callee(call), names_in(operands[0])):
            is_other = _is_only_a_range(module, call) or _is_a_prediction(module, call)
            found += [] if is_other else [call]
    for node in module.all(ast.Compare):
        sides = [node.left, *node.comparators]
        is_ordering = isinstance(node.ops[0], ast.Gt | ast.GtE | ast.Lt | ast.LtE)
        for score, best in (sides, sides[::-1]) if len(sides) == 2 and is_ordering else ():
            is_record = words(names_in(best)) & {"best", "max", "min"}
            if (
                is_record
                and _is_test_score(module, score)
                and not words(names_in(score)) & {"best", "max", "min"}
            ):
                found += [node] if isinstance(module.statement(node), ast.If | ast.Assign) else []
    for place in sorted(found, key=lambda each: each.lineno)[:1]:
        message = "The best score is picked on the test set, which makes it optimistic."
        yield module.finding(place, "test-selection", "warning", message, _FIX)


def _is_best(function: str, operand: str) -> bool:
    is_cost = re.search(r"(?i)loss|err|[mr]+[sa]e\b|ppl", operand)
    return function.endswith("min" if is_cost else "max")


def _is_only_a_range(module: Module, call: ast.Call) -> bool:
    """As in scaling scores to 0..1, or setting a plot's limits."""
    statement = names_in(module.statement(call))
    both = re.search(r"\bmax\b", statement) and re.search(r"\bmin\b", statement)
    return bool(both or re.search(r"[xy]lim\b", statement))


def _is_a_prediction(module: Module, call: ast.Call) -> bool:
    """A model's outputs are called scores too, and an ensemble may predict by the largest."""
    statement = module.statement(call)
    said = words(names_in(statement.targets[0])) if isinstance(statement, ast.Assign) else set()
    return bool(said & _PREDICTIONS) and not said & {"acc", "accuracy", "auc", "best"}


def dropped_rows(module: Module) -> Iterator[Finding]:
    for keyword in module.all(ast.keyword):
        call = module.parent(keyword)
        if keyword.arg not in ("drop_last", "drop_remainder") or not isinstance(call, ast.Call):
            continue
        if is_true(keyword.value) and _is_held_out(module, call):
            yield _dropped(module, keyword)
    # if split == "test": drop_last = True
    for node in module.all(ast.Assign):
        if is_true(node.value) and dotted(node.targets[0]).endswith("drop_last"):
            branch = module.parent(node)
            if isinstance(branch, ast.If) and node in branch.body and _asks_for_test(branch.test):
                yield _dropped(module, node)


def _asks_for_test(test: ast.expr) -> bool:
    is_equal = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)
    return is_equal and bool(words(names_in(test)) & _HELD_OUT)


def _is_held_out(module: Module, call: ast.Call) -> bool:
    """By what the loader is called, else by what it loads, else by the function that makes it."""
    parent = module.parent(call)
    target = names_in(parent.targets[0]) if isinstance(parent, ast.Assign) else ""
    source = argument(call, 0, "dataset") if "batch" not in callee(call) else call.func
    for clue in (target, names_in(source), getattr(module.scope(call), "name", "")):
        if said := words(clue) & (_HELD_OUT | {"train", "training", "trainset", "trainloader"}):
            return said <= _HELD_OUT
    return False


def _dropped(module: Module, node: ast.AST) -> Finding:
    return module.finding(
        node,
        "test-rows-dropped",
        "warning",
        "The last, short batch of the evaluation data is dropped, so the score leaves rows out "
        "and moves with the batch size.",
        "Keep the last batch when evaluating.",
    )


def spread_formulas(module: Module) -> Iterator[Finding]:
    """NumPy divides by n, where pandas, PyTorch, R and most readers divide by n - 1."""
    for call in module.calls(r"numpy\.(?:nan)?std"):
        texts = (string(node) or "" for node in ast.walk(module.statement(call)))
        is_shown = any(re.search(r"±|\+/?-|\\pm", text) for text in texts)
        if is_shown and not argument(call, 4, "ddof", "correction"):
            yield module.finding(
                call,
                "spread-formula",
                "note",
                "The number after ± divides by n, not n - 1. With 5 runs it is 11% smaller.",
                "Pass ddof=1, or say in the paper which spread it is, and of how many runs.",
            )
            return
