"""Code that no documented command runs, because of a constant, a default or an early end."""

import ast
import re
import shlex

from rra.checks.code.context import CheckContext, DocumentedCommand
from rra.codebase.parameters import UNKNOWN, Interface
from rra.codebase.python.literals import literal
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import (
    argument,
    callee,
    defaults_of,
    is_stored,
    key_of,
    names_in,
    string,
)
from rra.records.plan import Experiment

_DEEPEST = 4


class Switches:
    def __init__(self, context: CheckContext) -> None:
        self._subject = context
        self._started: dict[Module, list[Interface | None]] = {}

    def why_off(self, module: Module, node: ast.AST, depth: int = _DEEPEST) -> str | None:
        """Why this never runs, as the end of a sentence. None if it may run."""
        for child, parent in zip((node, *module.above(node)), module.above(node), strict=False):
            if self._skips(module, parent, child):
                return f"is switched off by the condition on line {getattr(parent, 'lineno', 0)}"
            for before in _before(parent, child):
                if self._ends(module, before):
                    return f"is never reached after line {before.lineno}"
            if isinstance(parent, ast.FunctionDef):
                return self._why_not_called(module, parent, depth) if depth else None
        return None

    def _skips(self, module: Module, branch: ast.AST, child: ast.AST) -> bool:
        if not isinstance(branch, ast.If | ast.IfExp | ast.While) or child is branch.test:
            return False
        body = branch.body if isinstance(branch.body, list) else [branch.body]
        return self._truth(module, branch.test) is (child not in body)

    def _ends(self, module: Module, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If):
            truth = self._truth(module, statement.test)
            taken = [] if truth is None else statement.body if truth else statement.orelse
            return any(self._ends(module, each) for each in taken)
        if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
            return callee(call) in ("exit", "quit") and not literal(argument(call, 0))
        return isinstance(statement, ast.Return | ast.Continue)

    def _why_not_called(self, home: Module, function: ast.FunctionDef, depth: int) -> str | None:
        name = function.name
        is_called_for_it = function.decorator_list or name.startswith("__") or "Fire" in home.text
        is_override = isinstance(owner := home.parent(function), ast.ClassDef) and owner.bases
        if is_called_for_it or is_override or self._subject.says(rf"\b{name}\("):
            return None
        if self._subject.overflow_has(name):
            return None
        reasons = [self.why_off(module, use, depth - 1) for module, use in self._uses(name)]
        if not reasons:
            return None if name == "main" else f"is in {name}(), which nothing calls"
        return reasons[0] if all(reasons) else None

    def _uses(self, name: str) -> list[tuple[Module, ast.expr]]:
        return [
            (module, node)
            for module in self._subject.modules
            if name in module.text
            for node in module.all(ast.Name, ast.Attribute, ast.Constant)
            if name in (key_of(node), string(node))
        ]

    def _truth(self, module: Module, test: ast.expr) -> bool | None:
        """None unless it is the same for every documented command."""
        if "__name__" in names_in(test):
            return None
        if module not in self._started:
            self._started[module] = self._interfaces(module)
        values = [self._value(module, test, each, _DEEPEST) for each in self._started[module]]
        truths = {None if value is UNKNOWN else bool(value) for value in values}
        return truths.pop() if len(truths) == 1 else None

    def _interfaces(self, module: Module) -> list[Interface | None]:
        context = self._subject
        started = [e for e in context.invocations if module.path in context.reach(e).files]
        if not started and not module.notebook:
            bare = Experiment(id="bare", command="true").model_copy(
                update={"command": f"python {shlex.quote(module.path)}"}
            )
            started = [DocumentedCommand(bare, module.path, None, "script")]
        found = [interface for each in started for interface in context.interfaces(each)]
        return [e for e in found if e.program and module.path in e.program.modules] or [None]

    def _value(
        self, module: Module, node: ast.expr | None, interface: Interface | None, depth: int
    ) -> object:
        def lookup(part: ast.expr) -> object:
            if module.name(getattr(part, "func", part)) in ("os.getenv", "os.environ.get"):
                return self._variable(part)
            if isinstance(part, ast.Name) and (function := _taking(module, part)):
                passed = self._passed(module, function, part.id)
                values = [self._value(m, each, interface, depth - 1) for m, each in passed]
                if values:
                    return values[0] if values.count(values[0]) == len(values) else UNKNOWN
            elif isinstance(part, ast.Name) and any(map(is_stored, module.mentions(part))):
                held = module.value(part)
                is_plain = (
                    held and not module.conditions(held) and f"global {part.id}" not in module.text
                )
                value = self._value(module, held, interface, depth - 1) if is_plain else UNKNOWN
                return UNKNOWN if value in ([], {}) else value  # an empty one gets filled
            return _setting(interface, key_of(part) or "") if interface else UNKNOWN

        return literal(node, lookup) if depth and node else UNKNOWN

    def _variable(self, call: ast.expr) -> object:
        """The default of an environment variable that no README or script names."""
        if not isinstance(call, ast.Call) or not (name := string(argument(call, 0, "key"))):
            return UNKNOWN
        is_named = self._subject.says(rf"\b{re.escape(name)}=")
        return UNKNOWN if is_named else literal(argument(call, 1, "default"))

    def _passed(
        self, home: Module, function: ast.FunctionDef, name: str
    ) -> list[tuple[Module, ast.expr | None]]:
        """What each call gives a parameter; None where that cannot be read."""
        if self._subject.overflow_has(function.name):
            return [(home, None)]
        pairs = [pair for pair in defaults_of(function) if pair[0].arg not in ("self", "cls")]
        position = next((n for n, (each, _) in enumerate(pairs) if each.arg == name), None)
        found: list[tuple[Module, ast.expr | None]] = []
        for module, use in () if function.decorator_list else self._uses(function.name):
            call = module.parent(use)
            if not isinstance(call, ast.Call) or call.func is not use or position is None:
                return [(home, None)]
            if any(isinstance(a, ast.Starred) for a in call.args) or any(
                not k.arg for k in call.keywords
            ):
                return [(home, None)]
            given = argument(call, position, name)
            found.append((module, given) if given else (home, pairs[position][1]))
        return found


def _setting(interface: Interface, name: str) -> object:
    """The value of a flag, a config's key or an imported constant."""
    named = interface.by_leaf.get(name, [])
    is_open = any(
        each.overwritten or (each.required and not interface.given(each)) for each in named
    )
    values = [interface.value(each) for each in named]
    if is_open or interface.open_ended or not values or values.count(values[0]) < len(values):
        return UNKNOWN
    return values[0]


def _taking(module: Module, name: ast.Name) -> ast.FunctionDef | None:
    """The function of which this is a parameter that is never set again."""
    function = module.scope(name)
    if not isinstance(function, ast.FunctionDef):
        return None
    is_parameter = any(each.arg == name.id for each, _ in defaults_of(function))
    return function if is_parameter and not any(map(is_stored, module.mentions(name))) else None


def _before(parent: ast.AST, child: ast.AST) -> list[ast.stmt]:
    """The statements before `child` in its block."""
    for block in (getattr(parent, name, None) for name in ("body", "orelse")):
        if isinstance(block, list) and child in block:
            return block[: block.index(child)]
    return []
