"""Where the names of the executed Python get their values. By name, and in no order."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rra.codebase.python.index import Index
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import callee, string

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_MUTATING = ("append", "extend", "add", "insert", "update", "setdefault", "remove", "pop", "sort")
_WRAPPERS = ("float", "round", "str", "format", "item", "float32", "float64", "Decimal", "cpu")


@dataclass(frozen=True)
class Binding:
    node: ast.AST
    is_whole: bool = True  # the name is this value, and not a part of it or a sum with it


class Flow(Index):
    def __init__(self, modules: Iterable[Module]) -> None:
        """Only files that were read in full count. The caller must report the others."""
        self.modules = {m.path: m for m in modules if m.is_read and not m.has_ipython}
        super().__init__([unit for module in self.modules.values() for unit in module.units])
        self._local: dict[tuple[ast.AST, str], list[Binding]] = defaultdict(list)
        self._members: dict[str, list[Binding]] = defaultdict(list)  # attributes and keys
        self._functions: dict[str, list[Function]] = defaultdict(list)
        self._aliases: dict[str, str] = {}
        for node in self.parents:
            self._define(node)
        for call in self.all(ast.Call):
            self._pass_arguments(call)

    def _scopes(self, node: ast.AST) -> list[ast.AST]:
        return [up for up in self.above(node) if isinstance(up, Function | ast.Module)]

    def _bind(self, target: ast.AST, value: ast.AST, is_whole: bool = True) -> None:
        match target:
            case ast.Name(id=name):
                scopes = self._scopes(target)
                stated = (n for n in ast.iter_child_nodes(scopes[0]) if isinstance(n, ast.Global))
                is_global = any(name in each.names for each in stated)
                self._local[scopes[-1 if is_global else 0], name].append(Binding(value, is_whole))
            case ast.Attribute(attr=name):
                self._members[name].append(Binding(value, is_whole))
            case ast.Subscript(value=holder, slice=key):
                if name := string(key) or "":
                    self._members[name].append(Binding(value, is_whole))
                self._bind(holder, value, False)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                values = value.elts if isinstance(value, ast.Tuple) and is_whole else []
                is_paired = len(values) == len(parts)
                for number, part in enumerate(parts):
                    self._bind(part, values[number] if is_paired else value, is_paired)

    def _define(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._bind(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._bind(target, value)
            case ast.NamedExpr(target=target, value=value):
                self._bind(target, value)
            case ast.AugAssign(target=target):
                self._bind(target, node, False)
            case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
                self._bind(target, value, False)
            case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
                self._bind(target, value, False)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                holder = self.parents[node]
                is_maker = isinstance(holder, ast.ClassDef) and name == "__init__"
                self._functions[getattr(holder, "name", "") if is_maker else name].append(node)
            case ast.alias(name=name, asname=str(other)):
                self._aliases[other] = name
            case ast.Dict(keys=keys, values=values):
                for key, value in zip(keys, values, strict=True):
                    self._members[string(key) or ""].append(Binding(value))
            case ast.Call(func=ast.Attribute(value=holder, attr=method)) if method in _MUTATING:
                self._bind(holder, node, False)
            case ast.Call(args=flags) if callee(node) == "add_argument":
                name = (string(flags[-1]) or "" if flags else "").lstrip("-").replace("-", "_")
                defaults = (each.value for each in node.keywords if each.arg == "default")
                self._members[name] += [Binding(value, False) for value in defaults]

    def _callees(self, call: ast.Call) -> list[Function]:
        return self._functions.get(self._aliases.get(callee(call), callee(call)), [])

    def _pass_arguments(self, call: ast.Call) -> None:
        for function in self._callees(call):
            names = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
            given: dict[str | None, ast.expr] = dict(
                zip(names[::-1], function.args.defaults[::-1], strict=False)
            )
            given |= dict(zip(names, call.args, strict=False))
            given |= {each.arg: each.value for each in call.keywords}
            for name, value in given.items():
                self._local[function, name or ""].append(Binding(value))

    def sources(self, node: ast.AST) -> list[Binding]:
        """What a name, an attribute, an item or a call may stand for."""
        match node:
            case ast.Name(id=name):
                own = (self._local.get((scope, name)) for scope in self._scopes(node))
                return next(filter(None, own), None) or self._anywhere(
                    self._aliases.get(name, name)
                )
            case ast.Attribute(attr=name):
                return self._anywhere(name)
            case ast.Subscript(slice=key) if string(key):
                return self._members.get(string(key) or "", [])
            case ast.Call():
                inner = (each for function in self._callees(node) for each in ast.walk(function))
                given = (each.value for each in inner if isinstance(each, ast.Return | ast.Yield))
                return [Binding(value) for value in given if value]
        return []

    def _anywhere(self, name: str) -> list[Binding]:
        tops = (self._local.get((each.tree, name), []) for each in self.modules.values())
        return [*self._members.get(name, []), *(binding for top in tops for binding in top)]

    def slice(self, starts: Iterable[ast.AST]) -> set[ast.AST]:
        """Every node that these may depend on, with the conditions and loops around each."""
        found: set[ast.AST] = set()
        pending = list(starts)
        while pending:
            if (start := pending.pop()) in found:
                continue
            for up in self.above(start):
                if isinstance(up, ast.If | ast.While | ast.For):
                    pending.append(up.iter if isinstance(up, ast.For) else up.test)
                    pending += (n for n in ast.walk(up) if isinstance(n, ast.Break | ast.Continue))
            for node in (node for node in ast.walk(start) if node not in found):
                found.add(node)
                pending += (binding.node for binding in self.sources(node))
        return found

    def origins(self, starts: Iterable[ast.AST]) -> list[ast.AST]:
        """The expressions whose value these are, through names, calls, rounding and units."""
        found, seen, pending = [], set[ast.AST](), list(starts)
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                behind = _unwrapped(node) or [each.node for each in self.sources(node)]
                is_part = any(not each.is_whole for each in self.sources(node))
                found += [node] if is_part or not behind else []
                pending += [n for n in behind if not is_part or self._is_whole(node, n)]
        return found

    def _is_whole(self, node: ast.AST, source: ast.AST) -> bool:
        given = (each for each in self.sources(node) if each.node is source)
        return any(each.is_whole or isinstance(source, ast.AugAssign) for each in given)


def _unwrapped(node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.IfExp(body=one, orelse=other):
            return [one, other]
        case ast.Call(args=[inner, *_]) if callee(node) in _WRAPPERS:
            return [inner]
        case ast.Call(func=ast.Attribute(value=inner)) if callee(node) in _WRAPPERS:
            return [inner]
        case (
            ast.BinOp(left=inner, op=ast.Mult() | ast.Div(), right=ast.Constant(value=100))
            | ast.BinOp(left=ast.Constant(value=100), op=ast.Mult(), right=inner)
        ):
            return [inner]
    return []
