"""One Python file or notebook as a syntax tree, with the questions that checks ask of it."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import TypeVar, cast

from rra.base.files import decode
from rra.codebase.python.cells import Notebook, read_notebook
from rra.codebase.python.nodes import children, dotted, is_stored, spelt
from rra.codebase.python.python2 import as_python_3
from rra.codebase.python.syntax import parse, shared_tree
from rra.codebase.revision import Revision
from rra.records.checked import finding
from rra.records.results import Finding, Severity

Node = TypeVar("Node", bound=ast.AST)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

_BRANCHES = (ast.If, ast.IfExp, ast.While, ast.ExceptHandler, ast.Try, ast.BoolOp, ast.match_case)
# What IPython takes, and `notebook_code` leaves: `x = !ls`, `name?`, `pip install x`.
_IPYTHON = re.compile(
    r"(?m)^([ \t]*[\w, ]+=[ \t]*)[!%].*|^([ \t]*)(?:\?+[\w.]+|[\w.]+\?+"
    r"|(?:pip|conda|cd|ls|cat|mkdir|rm|run|pwd|matplotlib) +[\w./~-].*|% .*)[ \t]*$"
)


def words(text: str) -> set[str]:
    """The parts of names in any style: `testLoader` and `test_loader` both have `test`."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], object]:
    """Files call much the same names."""
    return lru_cache(maxsize=2**14)(re.compile(pattern).fullmatch)


class Module:
    def __init__(self, code: Revision, path: str) -> None:
        self.path = path
        self.text = code.text(path)
        self.notebook: Notebook | None = None
        self.faults: list[tuple[int, str]] = []  # where it is not Python 3, and why
        self.is_respelt = False  # it parsed only as Python 2
        if path.endswith(".ipynb"):
            self.notebook = read_notebook(decode(code.read(path) or b""))
            body = self._cells(self.notebook) if self.notebook and self.notebook.is_python else []
        else:
            body = self._parsed(self.text, 1)
        self.tree = ast.Module(body=body, type_ignores=[])
        self._parents: dict[ast.AST, ast.AST] = {}
        self._kinds: dict[type, list[ast.AST]] = defaultdict(list)
        self._variables: dict[str, dict[ast.AST, list[ast.expr]]] = {}
        self._index()

    def _index(self) -> None:
        parents, kinds = self._parents, self._kinds
        pending: list[ast.AST] = [self.tree]
        while pending:
            kind = type(node := pending.pop())
            kinds[kind].append(node)
            if kind is not ast.Name and kind is not ast.Constant:
                for child in reversed(children(node)):
                    parents[child] = node
                    pending.append(child)

    def _cells(self, notebook: Notebook) -> list[ast.stmt]:
        """Each by itself, so that one broken cell does not hide the others."""
        lines, body = self.text.split("\n"), []
        for cell in notebook.cells:
            source = "\n".join(lines[cell.first - 1 : cell.last])
            if source != cell.source and parse(cell.source):  # its % was an operator after all
                source = cell.source
            if source and parse(source) is None:
                source = _IPYTHON.sub(r"\1\2None", _without_continuations(source))
                indent = re.match(r"(?:[ \t]*\n)*([ \t]*)", source)
                source = re.sub(f"(?m)^{indent[1] if indent else ''}", "", source)
            body += self._parsed(source, cell.first)
        return body

    def _parsed(self, source: str, first: int) -> list[ast.stmt]:
        padding = "\n" * (first - 1)
        try:
            return list(shared_tree(padding + source).body)
        except (RecursionError, MemoryError):  # too deep for this parser, which is no fault
            return []
        except (SyntaxError, ValueError) as error:
            fault = getattr(error, "lineno", None) or first, getattr(error, "msg", str(error))
        self.faults.append(fault)
        older = parse(padding + as_python_3(source))
        self.is_respelt |= older is not None
        return older.body if older else []

    def all(self, *kinds: type[Node]) -> list[Node]:
        return cast(list[Node], [node for kind in kinds for node in self._kinds.get(kind, ())])

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def statement(self, node: ast.AST) -> ast.AST:
        return next((up for up in (node, *self.above(node)) if isinstance(up, ast.stmt)), node)

    def scope(self, node: ast.AST) -> ast.AST:
        up = self._parents.get(node)
        while up and type(up) not in FUNCTIONS:
            up = self._parents.get(up)
        return up or self.tree

    @cached_property
    def _aliases(self) -> dict[str, str]:
        found = {a.asname: a.name for n in self.all(ast.Import) for a in n.names if a.asname}
        for node in self.all(ast.ImportFrom):
            found |= {a.asname or a.name: f"{node.module or ''}.{a.name}" for a in node.names}
        own = (node.name for node in self.tree.body if isinstance(node, ast.FunctionDef))
        return found | {name: f"<own>.{name}" for name in own}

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

    @cached_property
    def _mentions(self) -> dict[str, list[ast.expr]]:
        """By their last name."""
        found: dict[str, list[ast.expr]] = defaultdict(list)
        for name in self.all(ast.Name):
            found[name.id].append(name)
        for attribute in self.all(ast.Attribute):
            found[f".{attribute.attr}"].append(attribute)
        return found

    def mentions(self, target: ast.expr) -> list[ast.expr]:
        """Of the same variable: in its function, or anywhere for a global or an attribute."""
        name = dotted(target)
        if isinstance(target, ast.Attribute):
            return [n for n in self._mentions.get(f".{target.attr}", ()) if dotted(n) == name]
        if len(same := self._mentions.get(name, [])) > 500:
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

    def conditions(self, node: ast.AST) -> list[ast.AST]:
        """The branches that decide whether it runs. The `__main__` guard decides nothing."""
        return [
            up
            for child, up in zip((node, *self.above(node)), self.above(node), strict=False)
            if isinstance(up, _BRANCHES)
            and child is not getattr(up, "test", None)
            and not (isinstance(up, ast.If) and "__main__" in spelt(up.test))
            and not (isinstance(up, ast.Try) and not up.handlers)
        ]

    def guards(self, node: ast.AST) -> str:
        """The names and strings in the tests of those branches."""
        return " ".join(spelt(getattr(branch, "test", None)) for branch in self.conditions(node))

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
        self, node: ast.AST, code: str, severity: Severity, message: str, mend: str
    ) -> Finding:
        return finding(code, severity, self.path, getattr(node, "lineno", None), message, mend)


def _without_continuations(source: str) -> str:
    """A shell line that ends in a backslash goes on in the next."""
    return re.sub(
        r"(?m)pass  # [!%].*\\\n(?:.*\\\n)*.*", lambda m: "pass" + "\n" * m[0].count("\n"), source
    )
