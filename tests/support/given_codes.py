"""Find the codes that the source gives, in its syntax trees.

A code is a string that reaches a parameter, a field or a key named `code` or `reason_code`.
Within a module it is followed through variables, tuples, tables and the module's own functions.
"""

import ast
import re
from collections import defaultdict

SLOTS = ("code", "reason_code")
_FORM = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*")
_DEEPEST = 5  # steps; names are not told apart by function, so they can lead in a circle
_ITEM = "item"  # a step to any item of a collection; a number is a step to that place in a tuple


def given_codes(sources):
    """`sources` has each module's text by dotted name. Returns each code with a module of it."""
    trees = {name: list(ast.walk(ast.parse(text))) for name, text in sources.items()}
    places, constants = defaultdict(dict), {}  # the slots' positions, by callee and module
    for module, nodes in trees.items():
        for name, parameters in filter(None, map(_signature, nodes)):
            slots = {n for n, each in enumerate(parameters) if _is_slot(*each)}
            # Methods of one name are told apart by how many parameters they have.
            key = len(parameters) if name[0] == "." else module
            places[name].setdefault(key, set()).update(slots)
        for node in nodes[0].body:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str())):
                    constants[name] = node.value
    found = {}
    for name, nodes in trees.items():
        module = _Module(name, nodes, constants)
        for value in (value for node in nodes for value in module.in_slots(node, places)):
            found |= dict.fromkeys(filter(_FORM.fullmatch, module.strings(value)), name)
    return found


def _is_slot(name, annotation):
    return name in SLOTS and annotation and ast.unparse(annotation) in ("str", "str | None")


def _signature(node):
    """A callee's name, with a dot for a method, and its parameters with their annotations."""
    if isinstance(node, ast.FunctionDef):
        parameters = [(each.arg, each.annotation) for each in node.args.args]
        if parameters and parameters[0][0] == "self":
            return f".{node.name}", parameters[1:]
        return node.name, parameters
    if isinstance(node, ast.ClassDef):
        for each in node.body:
            if isinstance(each, ast.FunctionDef) and each.name == "__init__":
                return node.name, _signature(each)[1]
        fields = (each for each in node.body if isinstance(each, ast.AnnAssign))
        return node.name, [(each.target.id, each.annotation) for each in fields]
    return None


def _callee(call):
    return getattr(call.func, "id", None) or f".{getattr(call.func, 'attr', '')}"


class _Module:
    def __init__(self, name, nodes, constants):
        self._name, self._constants, self._bound = name, constants, defaultdict(list)
        self._imported, own = {}, dict(filter(None, map(_signature, nodes)))
        for node in nodes:
            match node:
                case ast.Assign(targets=[target]) | ast.AnnAssign(target) | ast.NamedExpr(target):
                    self._bind(target, node.value, ())
                case ast.For() | ast.comprehension():
                    self._bind(node.target, node.iter, (_ITEM,))
                case ast.FunctionDef(name=name):
                    returns = (each for each in ast.walk(node) if isinstance(each, ast.Return))
                    self._bound[f"{name}()"] += [(each.value, ()) for each in returns]
                case ast.ImportFrom(module=source, names=names):
                    self._imported |= {each.name: source for each in names}
                case ast.Call(args=given):
                    for (parameter, _), value in zip(
                        own.get(_callee(node), ()), given, strict=False
                    ):
                        self._bound[parameter].append((value, ()))

    def in_slots(self, node, places):
        match node:
            case ast.keyword(arg=name, value=value) if name in SLOTS:
                return [value]
            case ast.Dict(keys=keys, values=values):
                return [
                    v for k, v in zip(keys, values, strict=True) if getattr(k, "value", 0) in SLOTS
                ]
            case ast.Call(args=given) if _callee(node) != ".__init__":
                known = places.get(name := _callee(node), {})
                key = len(given) if name[0] == "." else self._imported.get(name, self._name)
                slots = known[key] if key in known else set().union(*known.values())
                return [each for n, each in enumerate(given) if n in slots]
        return []

    def _bind(self, target, value, steps):
        if isinstance(target, ast.Name):
            self._bound[target.id].append((value, steps))
        elif isinstance(target, ast.Tuple):
            for place, each in enumerate(target.elts):
                self._bind(each, value, (*steps, place))

    def strings(self, start):
        """What `start` can be. Each node is visited once for each way of stepping into it."""
        pending, seen = [(start, ())], set()
        while pending:
            node, steps = place = pending.pop()
            if place in seen or len(steps) > _DEEPEST:
                continue
            seen.add(place)
            pending += [(inner, tuple(rest)) for inner, rest in self._sources(node, steps)]
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and not steps:
                yield node.value

    def _named(self, name, steps):
        return [(value, (*first, *steps)) for value, first in self._bound.get(name, ())]

    def _sources(self, node, steps):
        match node, steps:
            case ast.Name(id=name), _:
                return self._named(name, steps) or [(self._constants.get(name), steps)]
            case ast.IfExp(), _:
                return [(node.body, steps), (node.orelse, steps)]
            case ast.BoolOp(values=values), _:
                return [(each, steps) for each in values]
            case ast.Tuple(elts=items), (int(place), *rest):
                return [(each, rest) for each in items[place : place + 1]]
            case ((ast.Tuple(items) | ast.List(items) | ast.Dict(items)), ("item", *rest)):
                return [(each, rest) for each in items]
            case ((ast.GeneratorExp(item) | ast.ListComp(item)), ("item", *rest)):
                return [(item, rest)]
            case ast.Call(ast.Attribute(table, "items")), ("item", 0):
                return [(table, (_ITEM,))]
            case ast.Call(ast.Name("next"), [items, *default]), _:
                return [(items, (_ITEM, *steps)), *((each, steps) for each in default)]
            case ast.Call(ast.Name(id=name) | ast.Attribute(attr=name)), _:
                return self._named(f"{name}()", steps)
        return []
