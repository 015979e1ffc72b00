"""What an experiment's code imports, followed from its command through the local modules."""

import ast
import fnmatch
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from rra.codebase.commands.programs import started_by
from rra.codebase.dependencies.packaging_files import console_scripts
from rra.codebase.filenames import JUSTFILES, MAKEFILES, join
from rra.codebase.languages import language_of
from rra.codebase.python.nodes import blocks
from rra.codebase.python.syntax import UNPARSED, parse_or_raise, shared_tree
from rra.codebase.revision import Revision
from rra.codebase.shell import SHELL_SUFFIXES
from rra.extract.quarto import SETTINGS, documents_of
from rra.records.plan import Experiment

_SCRIPTS = (*SHELL_SUFFIXES, ".mk", *MAKEFILES, *JUSTFILES)
# Characters of Python. With its indexes, syntax takes up to 100 times as many bytes.
_MOST_KEPT = {"own": 3_000_000, "copied": 1_000_000}
_EXTENSION = re.compile(r"""Extension\(\s*(?:name\s*=\s*)?["']([\w.]+)""")


@dataclass(frozen=True)
class Import:
    module: str  # dotted; leading dots if relative
    path: str
    line: int
    names: tuple[str, ...] = ()
    optional: bool = False  # inside a `try` that catches its absence
    always: bool = True  # runs whenever the file is loaded

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


@dataclass
class Reach:
    """The code that a command can get to."""

    files: list[str] = field(default_factory=list)
    outside: list[Import] = field(default_factory=list)  # not found in the code
    roots: set[str] = field(default_factory=set)  # folders that must be on the import path
    programs: dict[str, str] = field(default_factory=dict)  # its own entry points, by name
    makefile: str | None = None
    extensions: list[str] = field(default_factory=list)  # folders whose setup.py must compile first


def imports_in(text: str, path: str, *, keep: bool = True) -> list[Import]:
    try:
        tree = shared_tree(text, path) if keep else parse_or_raise(text)
    except UNPARSED:
        return list(_by_lines(text, path))
    return list(_walk(tree, path, optional=False, always=True))


def _walk(node: ast.AST, path: str, *, optional: bool, always: bool) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield Import(alias.name, path, node.lineno, (), optional, always)
    elif isinstance(node, ast.ImportFrom):
        module, names = "." * node.level + (node.module or ""), (a.name for a in node.names)
        yield Import(module, path, node.lineno, tuple(names), optional, always)
    elif inner := blocks(node):
        if isinstance(node, ast.Try):
            caught = [ast.unparse(h.type) if h.type else "Exception" for h in node.handlers]
            optional |= bool(re.search("ImportError|ModuleNotFound|Exception", str(caught)))
        always &= isinstance(node, ast.Module)
        for child in inner:
            yield from _walk(child, path, optional=optional, always=always)


def _by_lines(text: str, path: str) -> Iterator[Import]:
    """For a file that does not parse, as Python 2 may not."""
    for number, line in enumerate(text.split("\n"), 1):
        always = not line[:1].isspace()
        if found := re.match(r"\s*from\s+([\w.]+)\s+import\s+\(?([\w\s,*]*)", line):
            names = tuple(re.findall(r"(?:^|,)\s*(\w+)", found[2]))
            yield Import(found[1], path, number, names, always=always)
        elif found := re.fullmatch(r"\s*import\s+([\w\s.,]+)(?:[#;].*)?", line):
            for name in re.findall(r"(?:^|,)\s*([\w.]+)", found[1]):
                yield Import(name, path, number, always=always)


class ImportGraph:
    def __init__(self, code: Revision, libraries: tuple[str, ...] = ()) -> None:
        """The folders in `libraries` count as installed packages, unless a command starts there."""
        self.code, self.libraries = code, libraries
        self._kept: dict[str, bool] = {}
        self._room = dict(_MOST_KEPT)
        self._programs = console_scripts(code)
        self._parsed: dict[str, list[Import]] = {}
        self._folders: set[str] = set()
        self._homes: dict[str, list[str]] = {}  # a module's name → the folders that hold one
        for path in sorted(code.tree, key=lambda path: (path.count("/"), path)):
            if path.endswith((".py", ".pyx", ".so")):
                folder, name = posixpath.split(path)
                self._homes.setdefault(name.partition(".")[0], []).append(folder or ".")
                while folder and folder not in self._folders:
                    self._folders.add(folder)
                    folder, name = posixpath.split(folder)
                    self._homes.setdefault(name, []).append(folder or ".")

    def homes(self, module: str) -> list[str]:
        return self._homes.get(module, [])

    def keeps(self, path: str) -> bool:
        """Whether a file's syntax may stay in memory. The first that are asked about may."""
        if path not in self._kept:
            size, whose = len(self.code.text(path)), "copied" if self._library(path) else "own"
            self._kept[path] = size <= self._room[whose]
            self._room[whose] -= size if self._kept[path] else 0
        return self._kept[path]

    def _library(self, path: str) -> str | None:
        return next((folder for folder in self.libraries if path.startswith(folder)), None)

    @cached_property
    def _extensions(self) -> dict[str, list[str]]:
        """By the folder of each setup.py that compiles something, the modules that it names."""
        texts = {p: self.code.text(p) for p in self.code.tree if f"/{p}".endswith("/setup.py")}
        return {
            posixpath.dirname(path) or ".": _EXTENSION.findall(text)
            for path, text in texts.items()
            if re.search(r"\bext_modules\s*=", text)
        }

    def _compiled_in(self, imported: Import, files: list[str], reach: Reach) -> list[str]:
        """The setup.py of each subfolder that compiles what an import loads."""
        parts = {*imported.module.split("."), *imported.names}
        found = []
        for folder, modules in self._extensions.items() if not imported.optional else ():
            inside = [path for path in (imported.path, *files) if path.startswith(f"{folder}/")]
            named = [each for each in modules if each.rpartition(".")[2] in parts]
            is_top = any(each.partition(".")[0] == imported.top for each in named)
            is_cython = any(path.endswith(".pyx") and path in files for path in inside)
            if folder == "." or not (is_cython or (named and (inside or is_top))):
                continue
            if is_top and imported in reach.outside:
                reach.outside.remove(imported)
                reach.roots.add(folder)
            if folder not in reach.extensions:
                reach.extensions.append(folder)
                found.append(f"{folder}/setup.py")
        return found

    def reach(self, experiment: Experiment) -> Reach:
        variants = [variant.command or "" for variant in experiment.variants]
        commands = "\n".join([experiment.line, experiment.smoke or "", *variants])
        reach = Reach()
        entries, modules = self._entries(commands, experiment, reach)
        starts = [posixpath.dirname(path) or "." for path in entries]
        starts += [experiment.folder] if experiment.notebook else []
        if (entries or modules) and "." in self._extensions:
            reach.extensions.append(".")
            entries.append("setup.py")
        if (modules or not entries) and not reach.programs:  # a program has no folder on its path
            starts.append(experiment.workdir)
        pending = [(path, True) for path in entries]
        for imported in modules:
            pending += [(path, True) for path in self._follow(imported, starts, reach)]
        seen: dict[str, bool] = {}
        while pending:
            path, always = pending.pop(0)
            if path in seen and (seen[path] or not always):
                continue
            seen[path] = always
            if path not in self._parsed:
                keep = self.keeps(path)
                is_left = not keep and self._library(path)
                self._parsed[path] = (
                    [] if is_left else imports_in(self.code.text(path), path, keep=keep)
                )
            for found in self._parsed[path]:
                each = replace(found, always=False) if found.always and not always else found
                files = self._follow(each, starts, reach)
                if self.libraries and {*map(self._library, files)} - {None, self._library(path)}:
                    reach.outside.append(each)
                    continue
                files += self._compiled_in(each, files, reach)
                pending += [(more, each.always) for more in files]
        reach.files += seen
        return reach

    def _entries(
        self, commands: str, experiment: Experiment, reach: Reach
    ) -> tuple[list[str], list[Import]]:
        """Python files and modules that the command names, directly or in the scripts it calls."""
        entries: dict[str, None] = {}
        modules: list[Import] = []
        workdir, pending = experiment.workdir, [(commands, "")]
        if experiment.notebook:
            pending.append((f"'{posixpath.relpath(experiment.notebook_path, workdir)}'", ""))
        while pending:
            text, source = pending.pop()
            started = started_by(text, source)
            makefiles = (join(workdir, path) for path in started.makefiles)
            found = next((path for path in makefiles if path in self.code.tree), None)
            if found and not reach.makefile:
                reach.makefile = found
                reach.files.append(found)
                pending.append((self.code.text(found), found))
            folders = [workdir, *(join(workdir, folder) for folder in started.folders)]
            folders += [posixpath.dirname(script) for script in reach.files]
            # A file counts wherever it is named: in a variable, a loop or a string of R.
            names = re.findall(r"[\w./+-]+", text) + re.findall(r"""["']([^"'\n]+)["']""", text)
            names += JUSTFILES if "just" in started.programs else ()
            paths = [join(folder, name.lstrip("/")) for name in names for folder in folders]
            for glob in re.findall(r"[\w./\[\]?-]*[*\[][\w./*?\[\]-]*\.(?:py|sh|R)\b", text):
                paths += fnmatch.filter(self.code.tree, join(workdir, glob))
            for top in (join(folder, each) for each in started.projects for folder in folders):
                paths += self._rendered(top)
            for path in paths:
                if path not in self.code.tree or path in reach.files:
                    continue
                first = "" if "." in posixpath.basename(path) else self.code.text(path)[:80]
                if self.code.is_python(path) or re.match("#!.*python", first):
                    entries[path] = None
                elif path.endswith(_SCRIPTS) or language_of(path) or first.startswith("#!"):
                    reach.files.append(path)
                    pending.append((self.code.text(path), path))
            modules += [Import(name, "", 0, ("__main__",)) for name in started.modules if name]
            for name, target in self._programs.items():
                if name in started.programs:
                    reach.programs[name] = target
                    modules.append(Import(target.partition(":")[0], "", 0))
            for snippet in started.snippets:
                modules += imports_in(snippet, "")
        return list(entries), modules

    def _rendered(self, project: str) -> list[str]:
        if (settings := join(project, SETTINGS)) not in self.code.tree:
            return []
        prefix = settings.removesuffix(SETTINGS)
        below = (path.removeprefix(prefix) for path in self.code.tree if path.startswith(prefix))
        return [prefix + name for name in documents_of(self.code.text(settings), below)]

    def _follow(self, imported: Import, starts: list[str], reach: Reach) -> list[str]:
        """The local files that an import loads. One that is not local is noted instead."""
        here = posixpath.dirname(imported.path) or "."
        dotted = imported.module.lstrip(".")
        if level := len(imported.module) - len(dotted):
            return self._files(join(here, *[".."] * (level - 1)), dotted, imported.names)
        homes = self.homes(imported.top)
        vendored = [home for home in homes if self._is_project(home.removesuffix("/src"))]
        home = next((each for each in [*starts, ".", "src", *vendored] if each in homes), None)
        if home is None or not (files := self._files(home, dotted, imported.names)):
            reach.outside.append(imported)
            # Code may extend sys.path, so a module of that name elsewhere is followed as well.
            return self._files(homes[0], dotted, imported.names) if homes else []
        # A script's own folder is on its path. A shared one must be there for every entry.
        if home in (".", "src", *vendored) and set(starts) != {home}:
            reach.roots.add(home)
        return files

    def _is_project(self, folder: str) -> bool:
        return any(f"{folder}/{name}" in self.code.tree for name in ("setup.py", "pyproject.toml"))

    def _files(self, folder: str, dotted: str, names: tuple[str, ...]) -> list[str]:
        parts = dotted.split(".") if dotted else []
        stems = [join(folder, *parts[:count]) for count in range(1, len(parts) + 1)]
        stems += [join(folder, *parts, name) for name in names]
        paths = [
            path for stem in stems for path in (f"{stem}/__init__.py", f"{stem}.py", f"{stem}.pyx")
        ]
        paths += [] if dotted else [join(folder, "__init__.py")]
        return [path for path in paths if path in self.code.tree]
