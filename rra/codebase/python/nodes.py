"""What one node of a syntax tree says by itself."""

import ast
from collections.abc import Iterator
from functools import cache

_TERMINAL = ("ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment")
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


@cache
def _fields(kind: type[ast.AST]) -> tuple[str, ...]:
    return tuple(name for name in kind._fields if name not in _TERMINAL)


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but quicker, and with no node for an operator or a context."""
    found: list[ast.AST] = []
    for name in _fields(type(node)):  # type: ignore[arg-type]
        value = getattr(node, name, None)
        if isinstance(value, ast.AST):
            found.append(value)
        elif value and type(value) is list:
            found += [each for each in value if isinstance(each, ast.AST)]
    return found


def walk(node: ast.AST) -> list[ast.AST]:
    """In the order of `ast.walk`, by `children`."""
    found = [node]
    for each in found:
        if type(each) is not ast.Name and type(each) is not ast.Constant:
            found += children(each)
    return found


def blocks(node: ast.AST) -> list[ast.AST]:
    """The statements, handlers and cases that stand directly in a statement or a file."""
    if "body" not in node._fields and "cases" not in node._fields:
        return []
    return [each for name in _BLOCKS for each in getattr(node, name, ())]


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for a chain of attributes. What is not a name is left empty, as in `.c`."""
    tail = ""
    while isinstance(node, ast.Attribute):
        tail, node = f".{node.attr}{tail}", node.value
    return node.id + tail if isinstance(node, ast.Name) else tail


def callee(node: ast.AST | None) -> str:
    """The last name of what a call calls."""
    return dotted(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def keywords(call: ast.Call) -> dict[str, ast.expr]:
    return {each.arg: each.value for each in call.keywords if each.arg}


def argument(call: ast.Call, position: int | None, *names: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_true(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True


def names_in(node: ast.AST | None) -> str:
    """The names and strings in an expression. Unlike `ast.unparse`, safe at any depth."""
    parts = (
        getattr(each, "id", None) or getattr(each, "attr", None) or string(each)
        for each in (walk(node) if node else ())
    )
    return " ".join(filter(None, parts))


def is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def key_of(node: ast.AST) -> str | None:
    """The name in `lr`, `args.lr`, `config["lr"]` and `config.get("lr")`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
        case ast.Call(func=ast.Attribute(attr="get" | "pop"), args=[ast.Constant(str(name)), *_]):
            return name
        case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=str(name)), *_]):
            return name
    return None


def defaults_of(function: ast.FunctionDef | ast.Lambda) -> list[tuple[ast.arg, ast.expr | None]]:
    spec = function.args
    leading = [*spec.posonlyargs, *spec.args]
    padded = [*[None] * (len(leading) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    return list(zip([*leading, *spec.kwonlyargs], padded, strict=True))


def assignments(statement: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """The names and attributes that a statement sets, each with its expression."""
    if isinstance(statement, ast.Assign | ast.AnnAssign) and (value := statement.value):
        for target in (
            statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        ):
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                yield from zip(map(dotted, target.elts), value.elts, strict=False)
            elif isinstance(target, ast.Name | ast.Attribute):
                yield dotted(target), value
