"""What a Python file offers to others, read from its syntax tree."""

import ast
from collections.abc import Iterator

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef


def _signature(node: _Function) -> str:
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{node.name}({ast.unparse(node.args)}){returns}"


def _is_public(name: str) -> bool:
    return not name.startswith("_") or name in ("__init__", "__call__")


def interface(body: list[ast.stmt], indent: str = "") -> Iterator[str]:
    for node in body:
        if isinstance(node, _Function) and _is_public(node.name):
            yield f"{indent}def {_signature(node)}"
        elif isinstance(node, ast.ClassDef) and _is_public(node.name):
            bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
            yield f"{indent}class {node.name}{bases}"
            yield from interface(node.body, f"{indent}    ")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            text = ast.unparse(node)
            if _is_public(text):
                yield indent + (text if len(text) <= 100 else f"{text[:99]}…")


def bound_names(node: ast.AST) -> Iterator[str]:
    """Every name that a module binds. `*` says that it may have any other."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Definition):
            yield "*" if child.name == "__getattr__" else child.name
        elif isinstance(child, ast.alias):
            yield child.asname or child.name.partition(".")[0]
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id
        else:
            yield from bound_names(child)


def definition(tree: ast.Module, name: str) -> _Definition | None:
    """At any depth, so that a method is found too."""
    found = (node for node in ast.walk(tree) if isinstance(node, _Definition))
    return next((node for node in found if node.name == name), None)


def _does_nothing(body: list[ast.stmt]) -> bool:
    return all(
        isinstance(each, ast.Pass)
        or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        or (isinstance(each, ast.Raise) and "NotImplemented" in ast.unparse(each))
        for each in body
    )


def is_blank(tree: ast.Module) -> bool:
    return _does_nothing(tree.body)


def stubs(tree: ast.Module) -> list[_Function]:
    """Functions with no body. A method may rightly have none, for a subclass to fill."""
    return [node for node in tree.body if isinstance(node, _Function) and _does_nothing(node.body)]


def ignores_its_argument(node: _Definition) -> bool:
    if isinstance(node, ast.ClassDef):
        return False
    first = [*node.args.posonlyargs, *node.args.args, *filter(None, [node.args.vararg])][:1]
    used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return not first or first[0].arg not in used
