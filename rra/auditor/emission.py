"""The expression that gave a task's number: found by its text around the number, or by its key."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rra.auditor.constant_evaluator import ConstantEvaluator
from rra.auditor.suspicions import Place
from rra.auditor.traced_task import TracedTask
from rra.base.words import words
from rra.codebase.python.flow import Flow
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import callee, string

Parts = list[str | ast.expr]

_EMITS = ("print", "write", "info", "warning", "debug", "log", "echo")
_PERCENT = re.compile(r"%[-+ #0-9.]*[a-zA-Z]")
_BRACES = re.compile(r"\{(\w*)[^{}]*\}")


def shown(node: ast.AST) -> str:
    return f"`{ast.unparse(node).splitlines()[0][:80]}`"


def words_in(node: ast.AST) -> set[str]:
    """Those of its names."""
    names = (getattr(inner, key, None) for inner in ast.walk(node) for key in ("id", "attr", "arg"))
    return {word for name in names if name for word in words(name)}


def _filled(template: str, slot: re.Pattern[str], values: list[ast.expr], call: ast.AST) -> Parts:
    named = {each.arg: each.value for each in getattr(call, "keywords", ())}
    named |= {str(number): value for number, value in enumerate(values)}
    parts: Parts = []
    last = 0
    for number, found in enumerate(slot.finditer(template)):
        name = (found[1] if found.groups() else "") or str(number)
        parts += [template[last : found.start()], named.get(name) or ast.Name(id="")]
        last = found.end()
    return [*parts, template[last:].replace("%%", "%")]


def _parts(node: ast.expr) -> Parts:
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=values):
            return [
                getattr(v, "value", "") if string(v) is None else string(v) or "" for v in values
            ]
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod(), right=right):
            return _filled(text, _PERCENT, getattr(right, "elts", [right]), node)
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            return _filled(text, _BRACES, node.args, node)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            parts = [*_parts(left), *_parts(right)]
            return parts if any(isinstance(each, str) for each in parts) else [node]
    return [node]


def _templates(program: Flow) -> Iterator[tuple[ast.expr, Parts]]:
    for node in program.parents:
        if isinstance(node, ast.Call) and callee(node) in _EMITS and node.args:
            first = string(node.args[0]) or ""
            if callee(node) != "print" and _PERCENT.search(first):
                yield node, _filled(first, _PERCENT, node.args[1:], node)
            else:
                yield node, [part for each in node.args for part in (*_parts(each), " ")]
        elif isinstance(node, ast.JoinedStr | ast.BinOp | ast.Call) and _parts(node)[1:]:
            yield node, _parts(node)


def _fit(parts: Parts, traced: TracedTask) -> tuple[int, list[ast.expr]] | None:
    """How many letters of the cited line it explains, and the token's slots: none if it is text."""
    text, token = "".join(traced.cited.quote.split()), traced.cited.token
    start, at, letters = len("".join(traced.before_number.split())), 0, 0
    slots: list[ast.expr] | None = None
    waiting: list[ast.expr] = []
    for part in [*parts, None]:
        if isinstance(part, ast.expr):
            waiting.append(part)
        elif (fixed := "".join((part or "").split())) or part is None:
            found = text.find(fixed, at) if fixed else len(text)
            if found < 0:
                return None
            if waiting and at <= start < found:
                slots = waiting
            elif found <= start and start + len(token) <= found + len(fixed):
                slots = []
            letters += len(re.findall("[A-Za-z]", fixed))
            at, waiting = found + len(fixed), []
    is_bare = not re.search("[A-Za-z]", text.replace(token, ""))
    return (letters, slots) if slots is not None and (letters or is_bare) else None


class Sources:
    """What some expressions are computed from. The tasks that one statement prints share it."""

    def __init__(self, program: Flow, slots: list[ast.AST]) -> None:
        self._program, self.slots = program, slots

    @cached_property
    def reach(self) -> set[ast.AST]:
        return self._program.slice(self.slots)

    @cached_property
    def origins(self) -> list[ast.AST]:
        return self._program.origins(self.slots)

    @cached_property
    def near(self) -> list[ast.AST]:
        inner = [node for origin in self.origins for node in ast.walk(origin)]
        behind = [each.node for node in inner for each in self._program.sources(node)]
        return list(dict.fromkeys([*inner, *behind]))

    @cached_property
    def lines(self) -> set[tuple[str, int]]:
        placed = (node for node in self.reach if node in self._program.parents)
        return {(self._program.path_of(node), getattr(node, "lineno", 0)) for node in placed}


@dataclass
class Emission:
    """How the executed Python arrives at a task's number."""

    traced: TracedTask
    program: Flow
    evaluator: ConstantEvaluator
    sources: Sources
    fixed_print: ast.AST | None = None  # a statement that can print this line and no other

    def place(self, node: ast.AST) -> Place:
        path = self.traced.stored.in_src(self.program.path_of(node))
        return path, None if path.endswith(".ipynb") else getattr(node, "lineno", None)

    @property
    def slots(self) -> list[ast.AST]:
        """Empty where that was not found."""
        return self.sources.slots

    @property
    def reach(self) -> set[ast.AST]:
        return self.sources.reach

    @property
    def origins(self) -> list[ast.AST]:
        return self.sources.origins

    @property
    def near(self) -> list[ast.AST]:
        """The last step of the computation, with what its names stand for."""
        return self.sources.near

    @property
    def lines(self) -> set[tuple[str, int]]:
        return self.sources.lines


class Emitters:
    """For one set of executed files, which many tasks share."""

    def __init__(self, modules: list[Module]) -> None:
        self._program = Flow(modules)
        self._evaluator = ConstantEvaluator(self._program)
        self._templates = list(_templates(self._program))
        self._known: dict[tuple[ast.AST, ...], Sources] = {}

    def _sources(self, slots: list[ast.AST]) -> Sources:
        return self._known.setdefault(tuple(slots), Sources(self._program, slots))

    def _stored_as(self, path: str, traced: TracedTask) -> list[ast.AST]:
        """`{"acc": x}` or `savez(acc=x)`; for a listing, `log_metric("acc", x)` or `save(f, x)`."""
        program, name = self._program, path.rpartition(".")[2]
        key = ast.Subscript(ast.Name(id=""), ast.Constant(name))
        given: list[ast.AST] = [n.value for n in program.all(ast.keyword) if n.arg == name]
        file = traced.cited.originals[0].path.rpartition("/")[2] if traced.cited.originals else ""
        for call in program.all(ast.Call) if file else ():
            first = string(call.args[0]) if call.args[1:] else None
            is_whole = callee(call) == "save" and (first or "").rpartition("/")[2] == file
            if is_whole or (first == path and re.match("add_|log|scalar", callee(call))):
                given.append(call.args[1])
        return [each.node for each in program.sources(key)] or given

    def of(self, traced: TracedTask) -> Emission:
        program, extract = self._program, traced.task.extract
        if extract and (extract.key or (extract.column and traced.cited.originals)):
            stored = self._stored_as(extract.key or extract.column or "", traced)
            return Emission(traced, program, self._evaluator, self._sources(stored))
        fits = [(fit, node) for node, parts in self._templates if (fit := _fit(parts, traced))]
        best = max((letters for (letters, _), _ in fits), default=0)
        chosen = [(slots, node) for (letters, slots), node in fits if letters == best]
        fixed = [n for slots, n in chosen if None not in map(self._evaluator.number, slots)]
        is_mixed = len(fixed) < len(chosen)
        fixed_print = next(
            (n for slots, n in chosen if n in fixed and (is_mixed or not slots)), None
        )
        known = dict.fromkeys(s for slots, _ in chosen for s in slots if s in program.parents)
        return Emission(traced, program, self._evaluator, self._sources([*known]), fixed_print)
