"""The index of Python syntax: each node's parent and file, and the nodes by kind and by name."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar, cast

from rra.codebase.python.nodes import (
    children,
    defaults_of,
    dotted,
    is_stored,
    key_of,
    names_in,
    string,
)

Node = TypeVar("Node", bound=ast.AST)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BRANCHES = (ast.If, ast.IfExp, ast.While, ast.ExceptHandler, ast.Try, ast.BoolOp, ast.match_case)
_NAMED = {ast.Name, ast.Attribute, ast.Subscript, ast.Call}


class Unit:
    """One statement at the top of a file. It is walked once, for all the indexes that hold it."""

    def __init__(self, path: str, tree: ast.Module, statement: ast.stmt) -> None:
        self.path, self.tree, self.statement = path, tree, statement
        self.defines = statement.name if isinstance(statement, _DEFINITIONS) else None

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Every node, in the order of the text."""
        found: dict[ast.AST, ast.AST] = {}
        pending: list[tuple[ast.AST, ast.AST]] = [(self.statement, self.tree)]
        while pending:
            node, parent = pending.pop()
            found[node] = parent
            if type(node) is not ast.Name and type(node) is not ast.Constant:
                pending += [(child, node) for child in reversed(children(node))]
        return found

    @cached_property
    def _kinds(self) -> dict[type, list[ast.AST]]:
        found = defaultdict(list)
        for node in self.parents:
            found[type(node)].append(node)
        return dict(found)

    def all(self, kind: type[Node]) -> list[Node]:
        return cast(list[Node], self._kinds.get(kind, []))

    @cached_property
    def calls(self) -> list[ast.Call]:
        return sorted(self.all(ast.Call), key=lambda call: (call.lineno, call.end_col_offset or 0))

    @cached_property
    def names(self) -> set[str]:
        return {node.id for node in self.all(ast.Name) if type(node.ctx) is ast.Load}

    @cached_property
    def attributes(self) -> set[str]:
        return {node.attr for node in self.all(ast.Attribute)}

    @cached_property
    def strings(self) -> set[str]:
        return {node.value for node in self.all(ast.Constant) if type(node.value) is str}

    @cached_property
    def uses(self) -> dict[str, list[ast.expr]]:
        """What reads or sets each name, attribute or key."""
        found = defaultdict(list)
        for node in self.parents:
            if type(node) in _NAMED and (key := key_of(node)):
                found[key].append(cast(ast.expr, node))
        return dict(found)

    @property
    def is_main_block(self) -> bool:
        return isinstance(self.statement, ast.If) and "__name__" in self.names

    @property
    def decorators(self) -> list[str]:
        found = getattr(self.statement, "decorator_list", ())
        return [dotted(each.func if isinstance(each, ast.Call) else each) for each in found]


class Index:
    """Of some top-level statements, from one file or from many."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.units = units
        self._paths: dict[ast.AST, str] = {unit.tree: unit.path for unit in units}
        self._kinds: dict[type, list[ast.AST]] = {}

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Every node, in the order of the text."""
        found: dict[ast.AST, ast.AST] = {}
        for unit in self.units:
            found |= unit.parents
        return found

    def all(self, *kinds: type[Node]) -> list[Node]:
        for kind in set(kinds) - self._kinds.keys():
            self._kinds[kind] = [node for unit in self.units for node in unit.all(kind)]
        return cast(list[Node], [node for kind in kinds for node in self._kinds[kind]])

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self.parents.get(node)

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def path_of(self, node: ast.AST) -> str:
        *_, top = node, *self.above(node)
        return self._paths.get(top, "")

    def statement(self, node: ast.AST) -> ast.AST:
        return next((up for up in (node, *self.above(node)) if isinstance(up, ast.stmt)), node)

    def scope(self, node: ast.AST) -> ast.AST:
        """The function that it stands in, else its file."""
        while node in self.parents:
            node = self.parents[node]
            if type(node) in FUNCTIONS:
                break
        return node

    def conditions(self, node: ast.AST) -> list[ast.AST]:
        """The branches that decide whether it runs. The `__main__` guard decides nothing."""
        return [
            up
            for child, up in zip((node, *self.above(node)), self.above(node), strict=False)
            if isinstance(up, _BRANCHES)
            and child is not getattr(up, "test", None)
            and not (isinstance(up, ast.If) and "__main__" in names_in(up.test))
            and not (isinstance(up, ast.Try) and not up.handlers)
        ]

    def is_under_if(self, node: ast.AST) -> bool:
        return any(isinstance(each, ast.If | ast.IfExp) for each in self.conditions(node))

    def assigned(self, target: ast.expr) -> ast.expr | None:
        """What a plain assignment gives that target."""
        parent = self.parent(target)
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return parent.value
        if isinstance(parent, ast.Tuple):
            whole = self.assigned(parent)
            if isinstance(whole, ast.Tuple) and len(whole.elts) == len(parent.elts):
                return whole.elts[parent.elts.index(target)]
        return None

    @cached_property
    def uses(self) -> dict[str, list[ast.expr]]:
        """By `key_of`: `lr`, `args.lr` and `config["lr"]` are all under "lr"."""
        found: dict[str, list[ast.expr]] = defaultdict(list)
        for unit in self.units:
            for key, nodes in unit.uses.items():
                found[key] += nodes
        return dict(found)

    def reads(self, key: str) -> list[ast.expr]:
        return [node for node in self.uses.get(key, ()) if not is_stored(node)]

    def stores(self, key: str) -> list[ast.expr]:
        return [node for node in self.uses.get(key, ()) if is_stored(node)]

    @cached_property
    def passed(self) -> dict[str, list[ast.expr]]:
        """The values of keyword arguments and of entries in dict literals, by their names."""
        found = defaultdict(list)
        for keyword in self.all(ast.keyword):
            if keyword.arg:
                found[keyword.arg].append(keyword.value)
        for table in self.all(ast.Dict):
            for key, value in zip(table.keys, table.values, strict=True):
                if name := string(key):
                    found[name].append(value)
        return dict(found)

    @cached_property
    def defaults(self) -> dict[str, list[ast.expr]]:
        """Of functions' parameters."""
        found = defaultdict(list)
        for function in self.all(ast.FunctionDef):
            for parameter, default in defaults_of(function):
                if default:
                    found[parameter.arg].append(default)
        return dict(found)
