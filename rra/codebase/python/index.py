"""A program's syntax by name: where each name is set, read and called."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from rra.codebase.parameters.signatures import defaults_of
from rra.codebase.python.nodes import callee, children, is_stored, spelt
from rra.codebase.python.program import Program, Unit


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


class _Names:
    def __init__(self) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.reads: dict[str, list[ast.expr]] = defaultdict(list)
        self.stores: dict[str, list[ast.expr]] = defaultdict(list)
        self.keywords: dict[str, list[ast.keyword]] = defaultdict(list)
        self.entries: dict[str, list[ast.expr]] = defaultdict(list)  # values in dict literals
        self.defaults: dict[str, list[ast.expr]] = defaultdict(list)  # of functions' parameters
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)


_UNITS: WeakKeyDictionary[Unit, _Names] = WeakKeyDictionary()


def _names(unit: Unit) -> _Names:
    if unit in _UNITS:
        return _UNITS[unit]
    names = _UNITS[unit] = _Names()
    for node in unit.nodes:
        for child in children(node):
            names.parents[child] = node
        if isinstance(node, ast.expr) and (key := key_of(node)):
            (names.stores if is_stored(node) else names.reads)[key].append(node)
        if isinstance(node, ast.Call):
            names.calls[callee(node)].append(node)
        elif isinstance(node, ast.keyword) and node.arg:
            names.keywords[node.arg].append(node)
        elif isinstance(node, ast.FunctionDef):
            for parameter, default in defaults_of(node):
                names.defaults[parameter.arg] += [default] if default else []
        elif isinstance(node, ast.Dict):
            for label, value in zip(node.keys, node.values, strict=True):
                if isinstance(label, ast.Constant) and isinstance(label.value, str):
                    names.entries[label.value].append(value)
    return names


class Index(_Names):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self._paths: dict[ast.AST, str] = {unit.statement: path for path, unit in program.units}
        for _, unit in program.units:
            names = _names(unit)
            self.parents |= names.parents
            for table in ("reads", "stores", "keywords", "entries", "defaults", "calls"):
                for key, nodes in getattr(names, table).items():
                    getattr(self, table)[key] += nodes

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def is_conditional(self, node: ast.AST) -> bool:
        """Whether it stands in a branch, other than that of `__main__`."""
        branches = (each for each in self.above(node) if isinstance(each, ast.If | ast.IfExp))
        return any("__name__" not in spelt(each.test) for each in branches)

    def path(self, node: ast.AST) -> str:
        while node in self.parents:
            node = self.parents[node]
        return self._paths.get(node, "")

    def assigned(self, target: ast.expr) -> ast.expr | None:
        """What a plain assignment gives that target."""
        parent = self.parents.get(target)
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return parent.value
        if isinstance(parent, ast.Tuple):
            whole = self.assigned(parent)
            if isinstance(whole, ast.Tuple) and len(whole.elts) == len(parent.elts):
                return whole.elts[parent.elts.index(target)]
        return None


_PROGRAMS: WeakKeyDictionary[Program, Index] = WeakKeyDictionary()


def index_of(program: Program) -> Index:
    if program not in _PROGRAMS:
        _PROGRAMS[program] = Index(program)
    return _PROGRAMS[program]
