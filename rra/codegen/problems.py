"""What is wrong with written code, as far as can be told without running it."""

import ast
import json
import posixpath
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from graphlib import CycleError, TopologicalSorter

import yaml
from pyflakes import checker, messages

from rra.base.requirements import name_of
from rra.codebase.python.imports import Import, imports_in
from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision
from rra.codegen.files import RESERVED
from rra.codegen.interfaces import bound_names, is_blank, stubs
from rra.environment.names import is_known, is_standard, providers
from rra.records.blueprint import Blueprint
from rra.records.implementation import Problem

_SYNTHETIC = re.compile(
    r"\b(make_(?:classification|regression|blobs|moons|circles)|FakeData|FakeDataset)\("
)
_READERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


def layout_faults(paths: Collection[str], design: Blueprint) -> Iterator[str]:
    """Why these cannot be the files of one codebase. They are refused before any is written."""
    packages = {name_of(each) for each in design.environment.packages}
    data = [path for source in design.data for path in source.paths]
    spelt = Counter(path.casefold() for path in paths)
    for path in paths:
        stem = path.removesuffix(".py")
        top = stem.partition("/")[0]
        if path in RESERVED:
            yield f"{path} is written by rra."
        elif spelt[path.casefold()] > 1:
            yield f"{path} is named twice, or differs from another only in case."
        elif any(f"{path}/".startswith(f"{each}/") for each in data):
            yield f"{path} is the place of a dataset, which is the user's to supply."
        elif any(other.startswith((f"{path}/", f"{stem}/__init__.py")) for other in paths):
            yield f"{path} has the name of a folder."
        elif stem != path and not all(part.isidentifier() for part in stem.split("/")):
            yield f"{path} cannot be imported under that name."
        elif stem != path and (is_standard(top) or packages & {*providers(top), name_of(top)}):
            yield f"{path} would hide the module {top} of Python or of a package."


def module_file(paths: Collection[str], stem: str) -> str | None:
    stem = posixpath.normpath(stem)
    return next((p for p in (f"{stem}.py", f"{stem}/__init__.py") if p in paths), None)


def unreadable(path: str, text: str) -> Problem | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if path.endswith(".py"):
                compile(text, path, "exec", dont_inherit=True)
            _READERS.get(posixpath.splitext(path)[1], str)(text)
    except SyntaxError as error:
        return Problem(kind="syntax", path=path, line=error.lineno, message=f"{error.msg}.")
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        return Problem(kind="syntax", path=path, message=" ".join(str(error).split())[:200])
    return None


class Inspection:
    def __init__(self, code: Revision, design: Blueprint) -> None:
        self._code, self._design = code, design
        self._planned = {each.path for each in design.files} | code.tree.keys()
        self._packages = {name_of(each) for each in design.environment.packages}
        self._trees = {p: parse(code.text(p)) for p in code.tree if p.endswith(".py")}
        self.uses: dict[str, list[str]] = {}  # the files and packages that each file imports
        self._loads: dict[str, list[str]] = {}  # the files whose names it needs on loading
        found = [each for path in sorted(code.tree) for each in self._problems(path)]
        self.problems = list(dict.fromkeys([*found, *self._cycle()]))

    def _problems(self, path: str) -> Iterator[Problem]:
        text, tree = self._code.text(path), self._trees.get(path)
        if problem := unreadable(path, text):
            yield problem
        if not tree:
            return
        if is_blank(tree) and not path.endswith("__init__.py"):
            yield Problem(kind="empty", path=path, message="It has no code.")
        for stub in stubs(tree):
            message = f"{stub.name} does nothing."
            yield Problem(kind="empty", path=path, line=stub.lineno, message=message)
        for each in checker.Checker(tree, path).messages:
            if isinstance(each, messages.UndefinedName):
                message = f"{each.message % each.message_args}."
                yield Problem(kind="import", path=path, line=each.lineno, message=message)
        for imported in imports_in(text, path):
            yield from self._unresolved(imported)
        made_up = _SYNTHETIC.search(ast.unparse(tree))
        if made_up and all(each.origin != "generated" for each in self._design.data):
            message = f"{made_up[1]} makes up data, and the paper simulates none."
            yield Problem(kind="data", path=path, message=message)

    def _unresolved(self, imported: Import) -> Iterator[Problem]:
        path, dotted = imported.path, imported.module.lstrip(".")
        level, here = len(imported.module) - len(dotted), posixpath.dirname(path) or "."
        homes = [posixpath.join(here, *[".."] * (level - 1))] if level else [".", here]
        stems = [posixpath.normpath(f"{home}/{dotted.replace('.', '/')}") for home in homes]
        stem = next((each for each in stems if self._is_module(each)), None)

        def problem(kind: str, message: str) -> Problem:
            keys = {"kind": kind, "path": path, "line": imported.line, "message": message}
            return Problem.model_validate(keys)

        if level and here == ".":
            yield problem("layout", "A file at the top of the code can have no relative import.")
        elif stem and (level or not is_standard(imported.top)):
            yield from (problem("import", why) for why in self._local(imported, stem))
        elif level or self._is_module(imported.top):
            yield problem("import", f"The code has no module {imported.module}.")
        elif not is_standard(imported.top):
            self.uses.setdefault(path, []).append(imported.top)
            namesake = next((p for p in self._planned if p.endswith(f"/{imported.top}.py")), None)
            if imported.optional or self._is_declared(imported.top):
                return
            if namesake:
                yield problem("layout", f"{namesake} is imported from the top, by its whole path.")
            else:
                said = f"No package of the blueprint gives {imported.top}, and no file does."
                yield problem("dependency", said)

    def _is_module(self, stem: str) -> bool:
        has_code = any(p.startswith(f"{stem}/") and p.endswith(".py") for p in self._planned)
        return has_code or f"{stem}.py" in self._planned

    def _is_declared(self, module: str) -> bool:
        """A package that we do not know may give any module that we do not know."""
        known = providers(module)
        is_open = not known and not all(map(is_known, self._packages))
        return is_open or bool(self._packages & {*known, name_of(module)})

    def _local(self, imported: Import, stem: str) -> Iterator[str]:
        file = module_file(self._planned, stem)
        inner = {name: module_file(self._planned, f"{stem}/{name}") for name in imported.names}
        for each in filter(None, [file, *inner.values()]):
            self.uses.setdefault(imported.path, []).append(each)
            if each not in self._code.tree:
                yield f"It imports {each}, which is not written yet."
        tree = self._trees.get(file or "")
        names = [name for name, found in inner.items() if not found and name != "*"]
        if names and file and imported.always and not file.endswith("__init__.py"):
            self._loads.setdefault(imported.path, []).append(file)
        bound = set(bound_names(tree)) if tree else {"*"} if file else set()
        if "*" not in bound:
            yield from (f"{file or stem} has no {name}." for name in names if name not in bound)

    def _cycle(self) -> Iterator[Problem]:
        try:
            TopologicalSorter(self._loads).prepare()
        except CycleError as error:
            message = f"These import names from each other: {', '.join(error.args[1][1:])}."
            yield Problem(kind="layout", path=error.args[1][0], message=message)
