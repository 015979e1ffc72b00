"""The part of the code that a script can run: its imports, less what nothing refers to."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from rra.codebase.python.literals import UNKNOWN, by_name, literal
from rra.codebase.python.nodes import blocks, dotted, walk
from rra.codebase.python.syntax import REMEMBERED, parse_leniently
from rra.codebase.revision import Revision

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Unit:
    """One statement at the top of a file, with the names that it refers to."""

    def __init__(self, statement: ast.stmt) -> None:
        self.statement = statement
        self.defines = statement.name if isinstance(statement, _DEFINITIONS) else None

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return walk(self.statement)

    @cached_property
    def calls(self) -> list[ast.Call]:
        found = [node for node in self.nodes if type(node) is ast.Call]
        return sorted(found, key=lambda call: (call.lineno, call.end_col_offset or 0))

    @cached_property
    def names(self) -> set[str]:
        return {n.id for n in self.nodes if type(n) is ast.Name and type(n.ctx) is ast.Load}

    @cached_property
    def attributes(self) -> set[str]:
        return {node.attr for node in self.nodes if type(node) is ast.Attribute}

    @cached_property
    def strings(self) -> set[str]:
        return {n.value for n in self.nodes if type(n) is ast.Constant and type(n.value) is str}

    def statements(self) -> list[ast.AST]:
        """Of `nodes`, those that are no part of an expression, at a fraction of the cost."""
        found: list[ast.AST] = [self.statement]
        for each in found:
            found += blocks(each)
        return found

    @property
    def is_main_block(self) -> bool:
        return isinstance(self.statement, ast.If) and {"__name__"} <= self.names

    @property
    def decorators(self) -> list[str]:
        found = getattr(self.statement, "decorator_list", ())
        return [dotted(each.func if isinstance(each, ast.Call) else each) for each in found]


@dataclass
class Module:
    units: list[Unit] = field(default_factory=list)
    imported: dict[str, str] = field(default_factory=dict)  # local name → dotted origin
    starred: bool = False
    constants: dict[str, object] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)  # where each constant is set
    readable: bool = True


@lru_cache(maxsize=REMEMBERED)
def module_of(text: str) -> Module:
    tree = parse_leniently(text)
    module = Module([Unit(each) for each in tree.body] if tree else [], readable=tree is not None)
    stores: Counter[str] = Counter()
    for unit in module.units:
        for node in unit.statements() if unit.defines else unit.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                module.imported |= {a.asname or a.name: origin + a.name for a in node.names}
            elif isinstance(node, ast.Global):
                stores.update(node.names)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                stores[node.id] += 1
    module.starred = "*" in module.imported
    for unit in module.units:
        for name, value in assignments(unit.statement):
            found = literal(value, by_name(module.constants))
            if stores[name] == 1 and found is not UNKNOWN:
                module.constants[name], module.lines[name] = found, value.lineno
    return module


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


class Program:
    def __init__(self, code: Revision, script: str, files: Sequence[str], entry: str = "") -> None:
        self.script = script
        self.texts = {path: code.text(path) for path in dict.fromkeys([script, *files])}
        self.modules = {path: module_of(text) for path, text in self.texts.items()}
        self.entry = entry  # the function that a console script calls
        self.units = self._live()

    def _live(self) -> list[tuple[str, Unit]]:
        everything = [(path, u) for path, module in self.modules.items() for u in module.units]
        live: set[Unit] = set()
        own: set[tuple[str, str]] = {(self.script, self.entry or "main")}
        shared: set[str] = set()
        fresh = [(path, unit) for path, unit in everything if self._is_root(path, unit)]
        while fresh:
            for path, unit in fresh:
                live.add(unit)
                module = self.modules[path]
                own |= {(path, name) for name in unit.names}
                shared |= (unit.attributes | unit.strings) - {"main"}
                for name in unit.names:
                    if name in module.imported:
                        origin = module.imported[name]
                        own |= {(each, "main") for each in self._homes(origin, unit)}
                        shared |= {origin.rpartition(".")[2]} - {"main"}
                    elif module.starred and all(u.defines != name for u in module.units):
                        shared.add(name)
            fresh = [
                (path, unit)
                for path, unit in everything
                if unit not in live and (unit.defines in shared or (path, unit.defines) in own)
            ]
        return [(path, unit) for path, unit in everything if unit in live]

    def _homes(self, origin: str, unit: Unit) -> list[str]:
        """The files whose `main` is meant. Many have one, so its name alone does not tell."""
        if not origin.endswith(".main") and "main" not in unit.attributes:
            return []
        stems = origin.split(".")[-2:]
        ends = tuple(f"/{stem}{end}" for stem in stems for end in (".py", "/__init__.py"))
        return [path for path in self.modules if f"/{path}".endswith(ends)]

    def _is_root(self, path: str, unit: Unit) -> bool:
        if not unit.defines:
            return not unit.is_main_block or (path == self.script and not self.entry)
        if path == self.script:
            return bool(unit.decorators) or "Fire" in self.texts[path]
        return any("regist" in name.lower() or "." in name for name in unit.decorators) and not any(
            name.endswith(("command", "group", "main", "no_grad")) for name in unit.decorators
        )

    @cached_property
    def calls(self) -> list[tuple[str, ast.Call]]:
        return [(path, call) for path, unit in self.units for call in unit.calls]

    @cached_property
    def source(self) -> str:
        """The text of the live statements, for searching."""
        lines = {path: text.split("\n") for path, text in self.texts.items()}
        return "\n".join(
            line
            for path, unit in self.units
            for line in lines[path][unit.statement.lineno - 1 : unit.statement.end_lineno]
            if not line.lstrip().startswith("#")
        )

    def literal(self, path: str, node: ast.expr | None) -> object:
        return literal(node, lambda part: self._constant(path, part))

    def _constant(self, path: str, node: ast.expr) -> object:
        module = self.modules[path]
        if isinstance(node, ast.Name) and node.id in module.constants:
            return module.constants[node.id]
        first, _, rest = dotted(node).partition(".")
        if first not in module.imported and not (module.starred and first and not rest):
            return UNKNOWN
        *home, name = f"{module.imported.get(first, first)}.{rest}".strip(".").split(".")
        found = [
            self.modules[file].constants[name]
            for file in self._setters.get(name, ())
            if not home or f"/{file}".endswith(f"/{home[-1]}.py")
        ]
        return found[0] if len(found) == 1 else UNKNOWN

    @cached_property
    def _setters(self) -> dict[str, list[str]]:
        """The files that set each constant."""
        found: dict[str, list[str]] = {}
        for file, module in self.modules.items():
            for name in module.constants:
                found.setdefault(name, []).append(file)
        return found
