"""One Python file or notebook as a syntax tree, with its imports, constants and variables."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache

from rra.base.files import decode
from rra.codebase.python.cells import Notebook, read_notebook
from rra.codebase.python.index import Index, Unit
from rra.codebase.python.literals import UNKNOWN, by_name, literal
from rra.codebase.python.nodes import assignments, blocks, dotted, is_stored, names_in
from rra.codebase.python.python2 import as_python_3
from rra.codebase.python.syntax import (
    REMEMBERED,
    parse,
    parse_leniently,
    parse_or_raise,
    shared_tree,
)
from rra.codebase.revision import Revision
from rra.records.checked import finding
from rra.records.results import Finding, Severity

# What IPython takes, and `notebook_code` leaves: `x = !ls`, `name?`, `pip install x`.
_IPYTHON = re.compile(
    r"(?m)^([ \t]*[\w, ]+=[ \t]*)[!%].*|^([ \t]*)(?:\?+[\w.]+|[\w.]+\?+"
    r"|(?:pip|conda|cd|ls|cat|mkdir|rm|run|pwd|matplotlib) +[\w./~-].*|% .*)[ \t]*$"
)


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], object]:
    """Files call much the same names."""
    return lru_cache(maxsize=2**14)(re.compile(pattern).fullmatch)


def read_module(
    code: Revision, path: str, *, skips_bad_lines: bool = False, keep: bool = True
) -> "Module":
    """Code that does not parse is left out: the whole file or cell, or only its bad lines.

    With `keep`, it stays in memory for the next caller.
    """
    is_notebook = path.endswith(".ipynb")
    notebook = read_notebook(decode(code.read(path) or b"")) if is_notebook else None
    if not keep:
        return Module(path, code.text(path), notebook, skips_bad_lines, keep=False)
    module = _remembered(path, code.text(path), notebook, False)
    if skips_bad_lines and not module.is_read:
        return _remembered(path, module.text, notebook, True)
    return module


@lru_cache(maxsize=REMEMBERED)
def _remembered(path: str, text: str, notebook: Notebook | None, skips: bool) -> "Module":
    return Module(path, text, notebook, skips)


class Module(Index):
    def __init__(
        self,
        path: str,
        text: str,
        notebook: Notebook | None,
        skips_bad_lines: bool,
        *,
        keep: bool = True,
    ) -> None:
        self.path, self.text, self.notebook = path, text, notebook
        self.faults: list[tuple[int, str]] = []  # where it is not Python 3, and why
        self.is_python_2 = False  # it parsed only when rewritten, so its columns have moved
        self.is_read = True  # neither the file nor a cell is missing from the tree
        self.has_ipython = False  # a line such as `x = !ls` was taken for `x = None`
        self._skips_bad_lines, self._keep = skips_bad_lines, keep
        self._variables: dict[str, dict[ast.AST, list[ast.expr]]] = {}
        if not path.endswith(".ipynb"):
            body = self._parsed(text, 1)
        elif notebook and notebook.is_python:
            body = self._cells(notebook)
        else:
            body, self.is_read = [], False
        self.tree = ast.Module(body=body, type_ignores=[])
        super().__init__([Unit(path, self.tree, statement) for statement in body])

    def _cells(self, notebook: Notebook) -> list[ast.stmt]:
        """Each by itself, so that one broken cell does not hide the others."""
        lines, body = self.text.split("\n"), []
        for cell in notebook.cells:
            source = "\n".join(lines[cell.first - 1 : cell.last])
            if source != cell.source and parse(cell.source):  # its % was an operator after all
                source = cell.source
            if source and parse(source) is None:
                source, count = _IPYTHON.subn(r"\1\2None", _without_continuations(source))
                self.has_ipython |= count > 0
                indent = re.match(r"(?:[ \t]*\n)*([ \t]*)", source)
                source = re.sub(f"(?m)^{indent[1] if indent else ''}", "", source)
            body += self._parsed(source, cell.first)
        return body

    def _parsed(self, source: str, first: int) -> list[ast.stmt]:
        padding = "\n" * (first - 1)
        try:
            text = padding + source
            return list((shared_tree(text, self.path) if self._keep else parse_or_raise(text)).body)
        except (RecursionError, MemoryError):  # too deep for this parser, which is no fault
            self.is_read = False
            return []
        except (SyntaxError, ValueError) as error:
            fault = getattr(error, "lineno", None) or first, getattr(error, "msg", str(error))
        self.faults.append(fault)
        rewritten = padding + as_python_3(source)
        tree = parse(rewritten)
        self.is_python_2 |= tree is not None
        if not tree and self._skips_bad_lines:
            tree = parse_leniently(rewritten)
        self.is_read &= tree is not None
        return tree.body if tree else []

    @cached_property
    def _statements(self) -> list[ast.AST]:
        """At every depth. Much cheaper than all nodes, and a library is mostly never run."""
        found: list[ast.AST] = [self.tree]
        for each in found:
            found += blocks(each)
        return found

    @cached_property
    def imported(self) -> dict[str, str]:
        """The dotted origin of each imported name."""
        found: dict[str, str] = {}
        for node in self._statements:
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
                found |= {each.asname or each.name: origin + each.name for each in node.names}
        return found

    @cached_property
    def constants(self) -> dict[str, tuple[object, int]]:
        """The value and the line of each global that is set once, to a literal."""
        names = (n for unit in self.units if not unit.defines for n in unit.all(ast.Name))
        stores = Counter(name.id for name in names if is_stored(name))
        for node in self._statements:
            if isinstance(node, ast.Global):
                stores.update(node.names)
        values: dict[str, object] = {}
        found = {}
        for name, node in (pair for each in self.tree.body for pair in assignments(each)):
            if stores[name] == 1 and (value := literal(node, by_name(values))) is not UNKNOWN:
                values[name], found[name] = value, (value, node.lineno)
        return found

    @cached_property
    def _aliases(self) -> dict[str, str]:
        own = (node.name for node in self.tree.body if isinstance(node, ast.FunctionDef))
        return self.imported | {name: f"<own>.{name}" for name in own}

    def name(self, node: ast.AST) -> str:
        """With imports resolved: `np.load` is `numpy.load`."""
        head, dot, rest = dotted(node).partition(".")
        return self._aliases.get(head, head) + dot + rest

    @cached_property
    def _calls(self) -> dict[str, list[ast.Call]]:
        found = defaultdict(list)
        for call in self.all(ast.Call):
            found[self.name(call.func)].append(call)
        return found

    def calls(self, pattern: str) -> list[ast.Call]:
        """Those whose resolved name matches as a whole, in the order of the file."""
        names = filter(_matcher(pattern), self._calls)
        found = [call for name in names for call in self._calls[name]]
        return sorted(found, key=lambda call: call.lineno)

    def mentions(self, target: ast.expr) -> list[ast.expr]:
        """Of the same variable: in its function, or anywhere for a global or an attribute."""
        name = dotted(target)
        if isinstance(target, ast.Attribute):
            return [n for n in self.uses.get(target.attr, ()) if dotted(n) == name]
        same: list[ast.expr] = [n for n in self.uses.get(name, ()) if type(n) is ast.Name]
        if len(same) > 500:
            return same
        if name not in self._variables:
            homes = [self.scope(node) for node in same if is_stored(node)]
            homes += [self.scope(node) for node in self.all(ast.arg) if node.arg == name]
            found = self._variables[name] = {home: [] for home in (*homes, self.tree)}
            for node in same:
                found.get(self.scope(node), found[self.tree]).append(node)
        return self._variables[name].get(self.scope(target), self._variables[name][self.tree])

    def value(self, node: ast.expr) -> ast.expr | None:
        """What a variable holds, if one assignment is all that gives it a value."""
        is_own = isinstance(node, ast.Name) or dotted(node).startswith("self.")
        stores = [each for each in self.mentions(node) if is_stored(each)] if is_own else []
        binding = self.parent(stores[0]) if len(stores) == 1 else None
        return binding.value if isinstance(binding, ast.Assign | ast.AnnAssign) else None

    def guards(self, node: ast.AST) -> str:
        """The names and strings in the tests of its `conditions`."""
        return " ".join(names_in(getattr(branch, "test", None)) for branch in self.conditions(node))

    def surely_runs(self, node: ast.AST, depth: int = 4) -> bool:
        """Whether starting this file gets there, whatever its arguments."""
        if self.conditions(node):
            return False
        home = self.scope(node)
        if not isinstance(home, ast.FunctionDef):
            return home is self.tree
        callers = self._calls.get(f"<own>.{home.name}", ()) if depth else ()
        return any(self.surely_runs(call, depth - 1) for call in callers[:5])

    def finding(
        self, node: ast.AST, code: str, severity: Severity, message: str, fix: str
    ) -> Finding:
        return finding(code, severity, self.path, getattr(node, "lineno", None), message, fix)


def _without_continuations(source: str) -> str:
    """A shell line that ends in a backslash goes on in the next."""
    return re.sub(
        r"(?m)pass  # [!%].*\\\n(?:.*\\\n)*.*", lambda m: "pass" + "\n" * m[0].count("\n"), source
    )
