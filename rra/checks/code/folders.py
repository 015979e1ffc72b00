"""Relative paths: inputs that are not there, folders that nothing makes, results that are."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from rra.base.record import is_inner
from rra.checks.code.context import CheckContext
from rra.codebase.filenames import join
from rra.codebase.python.access import ANY, TOP, Access, accesses, is_checked, path_of, shown
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, string
from rra.records.checked import finding
from rra.records.results import Finding, Severity

_MAKES = r"(?i)(?:.*\.)?\w*(?:mk|make|create|ensure|check|prepare|setup)\w*(?:dir|folder|path)\w*"
_ASKS = r".*\.(?:exists|isfile|is_file)"
_RESULTS = re.compile(r"(?i)result|metric|score|acc|eval|\.log$|log\.txt$")


def relative_paths(context: CheckContext) -> Iterator[Finding]:
    return _Paths(context).findings()


class _Paths:
    def __init__(self, context: CheckContext) -> None:
        self._subject = context
        self._all = [(module, each) for module in context.modules for each in accesses(module)]
        self._written = {posixpath.basename(each.path) for _, each in self._all if each.writes}
        self._starts: dict[str, set[str]] = {}  # a file → the folders that commands run it in
        for each in context.invocations:
            for path in context.reach(each).files if each.is_documented else ():
                self._starts.setdefault(path, set()).add(each.experiment.folder)

    def findings(self) -> Iterator[Finding]:
        seen = set()
        for module, access in sorted(self._all, key=lambda each: each[1].call.lineno):
            is_relative = not re.match(rf"[/~${ANY}]|\w+:|$", access.path)
            if not is_relative or module.calls(r"os\.chdir") or "pass  # %cd" in module.text:
                continue
            found = (self._write if access.writes else self._read)(module, access)
            if found and (key := (module.path, found.message)) not in seen:
                seen.add(key)
                yield found
        yield from self._planned()

    def _places(self, module: Module, path: str) -> dict[str, str]:
        """The path as seen from each folder that the module may be run in, likeliest first."""
        if path.startswith(TOP):
            return {".": shown(path)}
        home = posixpath.dirname(module.path)
        above = ["/".join(home.split("/")[:n]) or "." for n in range(home.count("/") + 1, -1, -1)]
        folders = [*sorted(self._starts.get(module.path, ())), *above]
        return {folder: join(folder, path) for folder in folders}

    def _read(self, module: Module, access: Access) -> Finding | None:
        context, path = self._subject, access.path
        if is_checked(module, access.call):
            return None
        known = posixpath.dirname(path.partition(ANY)[0]) if ANY in path else path
        places = self._places(module, known)
        right = [folder for folder, place in places.items() if context.exists(place)]
        if not known or (right and (path.startswith(TOP) or module.notebook)):
            return None
        if not right:
            return None if ANY in path else self._absent(module, access, list(places.values()))
        return self._misplaced(module, access, right)

    def _misplaced(self, module: Module, access: Access, right: list[str]) -> Finding | None:
        """`right` has the folders from which the path is found."""
        starts, folder = self._starts.get(module.path, set()), re.escape(right[0])
        is_said = rf"(?i)\bcd +\S*{folder}|\b{folder}\W{{1,4}}(?:folder|dir)"
        if starts & set(right) or (right[0] != "." and self._subject.says(is_said)):
            return None
        severity: Severity = "note"
        how = "no documented command says so"
        if starts:
            severity = "error" if module.surely_runs(access.call) else "warning"
            how = f"the documented command runs in {_name(min(starts))}"
        elif "." in right or not access.path.startswith("..") or not self._is_script(module):
            return None  # anyone would try the script's own folder
        message = f"{shown(access.path)} is found only from {_name(right[0])}, and {how}."
        fix = f"Build the path from __file__, or put `cd {right[0]}` before the command."
        return module.finding(access.call, "working-folder", severity, message, fix)

    def _is_script(self, module: Module) -> bool:
        stem = re.escape(posixpath.basename(module.path).removesuffix(".py"))
        imports = re.compile(rf"(?m)^\s*(?:from|import) .*\b{stem}\b")
        return not any(imports.search(other.text) for other in self._subject.modules)

    @cached_property
    def _named(self) -> Counter[str]:
        """How often each word of a path stands in a string of the code."""
        strings = (string(n) or "" for m in self._subject.modules for n in m.all(ast.Constant))
        return Counter(word for text in strings for word in re.findall(r"[\w.-]+", text[:300]))

    @cached_property
    def _used(self) -> Counter[tuple[str, bool]]:
        words = ((re.findall(r"[\w.-]+", each.path), each.writes) for _, each in self._all)
        return Counter((word, writes) for found, writes in words for word in found)

    @cached_property
    def _downloads(self) -> bool:
        in_code = any(self._subject.calls(r".*(?i:download|urlretrieve|extractall).*"))
        return in_code or self._subject.says(r"(?i)download|\b(?:wget|curl|unzip|tar)\b")

    def _is_accounted_for(self, path: str) -> bool:
        """Whether it may be made, downloaded or explained somewhere."""
        context = self._subject
        *folders, name = [part for part in path.split("/") if part.strip(".")] or [""]
        patterns = (each.replace(ANY, "*") for each in self._written if each.strip(ANY))
        return (
            not name
            or self._downloads
            or any(fnmatchcase(name, each) or name.startswith(f"{each}.") for each in patterns)
            or self._named[name] > self._used[name, False]
            or context.says(re.escape(name))
            or any(context.says(rf"\b{p}[/`]|[/`]{p}\b") for p in map(re.escape, folders))
            or any(each.endswith(f"/{name}") for each in context.code.tree)
            or context.overflow_has(name)
        )

    def _absent(self, module: Module, access: Access, places: list[str]) -> Finding | None:
        path, ignored = shown(access.path), self._subject.view.ignored
        if self._is_accounted_for(path):
            return None
        is_ignored = any(f"{place}/".startswith(f"{each}/") for place in places for each in ignored)
        why = "git ignores it" if is_ignored else "it is not in the repository"
        message = f"This reads {path}, but {why}, and no README says where it comes from."
        fix = "Commit it, or say how to get or make it."
        return module.finding(access.call, "missing-file", "warning", message, fix)

    def _write(self, module: Module, access: Access) -> Finding | None:
        context = self._subject
        folder = posixpath.dirname(access.path.partition(ANY)[0])
        places = self._places(module, folder).values()
        if any(map(context.exists, places)) or not any(map(is_inner, places)):
            return self._shipped(module, access)
        if self._may_be_made(module, posixpath.basename(folder)) or is_checked(module, access.call):
            return None
        return module.finding(
            access.call,
            "output-folder",
            "error" if module.surely_runs(access.call) else "warning",
            f"This writes into {shown(folder)}/, which is not in the repository and which nothing "
            "makes. The run fails at its first save.",
            f"Call os.makedirs({shown(folder)!r}, exist_ok=True) first.",
        )

    @cached_property
    def _made(self) -> list[tuple[Module, str]]:
        return [(module, _operand(module, call)) for module, call in self._subject.calls(_MAKES)]

    def _may_be_made(self, module: Module, name: str) -> bool:
        is_said = rf"(?i)(?:mkdir|create|make an?\b).{{0,200}}\b{re.escape(name)}\b"
        return (
            self._subject.says(is_said)
            or any(
                name in path.split("/") or (path[:1] == ANY and m is module)
                for m, path in self._made
            )
            # The name may reach a call that makes folders through a flag, a config or a library.
            or self._named[name] > self._used[name, True] + self._used[name, False]
        )

    def _shipped(self, module: Module, access: Access) -> Finding | None:
        places = self._places(module, access.path).values()
        shipped = next((place for place in places if place in self._subject.code.tree), None)
        for call in module.calls(_ASKS) if shipped else ():
            if _operand(module, call) == access.path and self._skips(module, call, access):
                message = (
                    f"{shipped} is shipped, and the code does not compute it while it exists. A "
                    "changed method would give the old result."
                )
                fix = "Remove the file from the repository, or name it after the settings and code."
                return module.finding(call, "stale-output", "warning", message, fix)
        is_result = shipped and _RESULTS.search(posixpath.basename(shipped))
        if not is_result or callee(access.call) == "savefig":
            return None
        appends = (string(argument(access.call, 1, "mode")) or "").startswith("a")
        how = "adds to it, so old rows mix with new" if appends else "that fails leaves it there"
        message = f"The result file {shipped} is shipped. A run {how}."
        fix = "Keep the authors' results apart from where a run writes."
        return module.finding(access.call, "stale-output", "note", message, fix)

    def _skips(self, module: Module, asked: ast.Call, write: Access) -> bool:
        """Whether the file's presence decides if it is written, or leads to its being loaded."""
        branch = module.statement(asked)
        inside = set(ast.walk(branch))
        reads = (each for m, each in self._all if m is module and each.path == write.path)
        leaves = any(isinstance(n, ast.Return) or callee(n) == "exit" for n in inside)
        return isinstance(branch, ast.If) and (leaves or any(each.call in inside for each in reads))

    def _planned(self) -> Iterator[Finding]:
        plan = self._subject.plan
        for task in plan.task if plan else ():
            experiment = plan.experiments.get(task.experiment or "") if plan else None
            file = task.extract.file if task.extract else None
            path = posixpath.join(experiment.workdir if experiment else ".", file or "")
            if (path := posixpath.normpath(path)) in self._subject.code.tree:
                message = (
                    f"{task.id} is read from this file, which is shipped and can pass for fresh."
                )
                fix = "Remove it from the repository. `rra build` removes it before each run."
                yield finding("stale-output", "note", path, None, message, fix)


def _operand(module: Module, call: ast.Call) -> str:
    """The path of `os.mkdir(path)`, or of `path.mkdir()`."""
    own = call.func.value if isinstance(call.func, ast.Attribute) else None
    return path_of(module, argument(call, 0, "name", "path") or own)


def _name(folder: str) -> str:
    return "the top folder" if folder == "." else f"{folder}/"
