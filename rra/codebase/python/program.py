"""The part of the code that a script can run: its imports, less what nothing refers to."""

import ast
from collections.abc import Sequence
from functools import cached_property

from rra.codebase.python.index import Index, Unit
from rra.codebase.python.literals import UNKNOWN, literal
from rra.codebase.python.module import read_module
from rra.codebase.python.nodes import dotted
from rra.codebase.revision import Revision


class Program(Index):
    def __init__(
        self,
        code: Revision,
        script: str,
        files: Sequence[str],
        entry: str = "",
        *,
        is_whole: bool = True,
    ) -> None:
        """`is_whole`: these are all the files that it loads."""
        self.script = script
        self.entry = entry  # the function that a console script calls
        self.modules = {
            path: read_module(code, path, skips_bad_lines=True)
            for path in dict.fromkeys([script, *files])
        }
        self.is_read = is_whole and all(module.is_read for module in self.modules.values())
        super().__init__(self._live())

    def _live(self) -> list[Unit]:
        everything = [unit for module in self.modules.values() for unit in module.units]
        live: set[Unit] = set()
        own: set[tuple[str, str]] = {(self.script, self.entry or "main")}
        shared: set[str] = set()
        fresh = list(filter(self._is_root, everything))
        while fresh:
            for unit in fresh:
                live.add(unit)
                module = self.modules[unit.path]
                own |= {(unit.path, name) for name in unit.names}
                shared |= (unit.attributes | unit.strings) - {"main"}
                for name in unit.names:
                    if name in module.imported:
                        origin = module.imported[name]
                        own |= {(each, "main") for each in self._homes(origin, unit)}
                        shared |= {origin.rpartition(".")[2]} - {"main"}
                    elif "*" in module.imported and all(u.defines != name for u in module.units):
                        shared.add(name)
            fresh = [
                unit
                for unit in everything
                if unit not in live and (unit.defines in shared or (unit.path, unit.defines) in own)
            ]
        return [unit for unit in everything if unit in live]

    def _homes(self, origin: str, unit: Unit) -> list[str]:
        """The files whose `main` is meant. Many have one, so its name alone does not tell."""
        if not origin.endswith(".main") and "main" not in unit.attributes:
            return []
        stems = origin.split(".")[-2:]
        ends = tuple(f"/{stem}{end}" for stem in stems for end in (".py", "/__init__.py"))
        return [path for path in self.modules if f"/{path}".endswith(ends)]

    def _is_root(self, unit: Unit) -> bool:
        if not unit.defines:
            return not unit.is_main_block or (unit.path == self.script and not self.entry)
        if unit.path == self.script:
            return bool(unit.decorators) or "Fire" in self.modules[unit.path].text
        return any("regist" in name.lower() or "." in name for name in unit.decorators) and not any(
            name.endswith(("command", "group", "main", "no_grad")) for name in unit.decorators
        )

    @cached_property
    def calls(self) -> list[tuple[str, ast.Call]]:
        return [(unit.path, call) for unit in self.units for call in unit.calls]

    @cached_property
    def names(self) -> set[str]:
        return {name for unit in self.units for name in unit.names}

    @cached_property
    def source(self) -> str:
        """The text of the live statements, for searching."""
        lines = {path: module.text.split("\n") for path, module in self.modules.items()}
        return "\n".join(
            line
            for unit in self.units
            for line in lines[unit.path][unit.statement.lineno - 1 : unit.statement.end_lineno]
            if not line.lstrip().startswith("#")
        )

    def literal(self, path: str, node: ast.expr | None) -> object:
        return literal(node, lambda part: self._constant(path, part))

    def _constant(self, path: str, node: ast.expr) -> object:
        module = self.modules[path]
        if isinstance(node, ast.Name) and node.id in module.constants:
            return module.constants[node.id][0]
        first, _, rest = dotted(node).partition(".")
        if first not in module.imported and not ("*" in module.imported and first and not rest):
            return UNKNOWN
        *home, name = f"{module.imported.get(first, first)}.{rest}".strip(".").split(".")
        found = [
            self.modules[file].constants[name][0]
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
