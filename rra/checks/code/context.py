"""The code under check: which of its files count, and how they are said to be run."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from rra.codebase.copies import OTHERS
from rra.codebase.dependencies.prose import is_readme
from rra.codebase.python.imports import ImportGraph, Reach
from rra.codebase.python.module import Module, read_module
from rra.codebase.python.nodes import names_in
from rra.codebase.shell import SHELL_SUFFIXES, only_code
from rra.codebase.unfetched import submodules
from rra.codebase.view import View
from rra.records.plan import Experiment, Plan

if TYPE_CHECKING:  # every build loads this file, and few ask for parameters
    from rra.codebase.parameters import Interface

_EXCLUDED = re.compile(
    rf"(?i)(?:^|/)(?:\.[^/]+|tests|testing|unit_?tests?|docs?|{OTHERS}|renv|build/lib[^/]*"
    r"|[^/]+\.egg-info|deprecated|archived?|wandb)/"
)
_PART = 250_000  # characters
_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$")
_TESTING = re.compile(r"(?m)^(?:import|from) (?:pytest|unittest|nose)\b|^def test_\w+\(\)|TestCase")
# These read no command line and seed nothing, unless the code tells them to.
_PASSIVE = {"numpy", "scipy", "sklearn", "pandas", "matplotlib", "torch", "torchvision", "tqdm"}
_PASSIVE |= {"yaml", *sys.stdlib_module_names} - {"subprocess", "importlib", "runpy", "unittest"}
_SHELL = (*SHELL_SUFFIXES, ".pbs")
_COMMENT = re.compile(r"""(?m)("[^"\n]*"|'[^'\n]*')|(?:^|[ \t])#.*""")  # in a config or a README


@dataclass(frozen=True)
class DocumentedCommand:
    """A command as the authors wrote it down."""

    experiment: Experiment
    path: str
    line: int | None
    origin: str  # "plan", or as `Command` has it
    script: str | None = None
    has_blanks: bool = False
    sweep: Experiment | None = None  # the whole script or block, if this is a sample of its loops

    @property
    def is_documented(self) -> bool:
        """Whether a reader is told to run it, and so will."""
        return self.origin in ("plan", "readme")


class CheckContext:
    def __init__(
        self, view: View, invocations: list[DocumentedCommand], plan: Plan | None, plan_name: str
    ) -> None:
        self.view, self.code, self.plan = view, view.code, plan
        self.plan_name = plan_name
        self.libraries = view.libraries
        # A loop over numbers gives hundreds of commands that no check can tell apart.
        alike = {
            (each.path, each.line, re.sub(r"\d+", "", each.experiment.line)): each
            for each in reversed(invocations)
            if each.origin == "plan" or not self.is_excluded(each.path)
        }
        kept = set(map(id, alike.values()))
        self.invocations = [each for each in invocations if id(each) in kept]
        self.graph = ImportGraph(self.code, self.libraries)
        self._reaches: dict[tuple[str, str], Reach] = {}
        self._interfaces: dict[tuple[str, str], list[Interface]] = {}
        self._modules: dict[str, Module] = {}
        self.unparsed: set[str] = set()  # of the overflow, once `parts` has been through it

    def is_excluded(self, path: str) -> bool:
        """Tests, documentation and other people's code, on which no result rests."""
        if path.startswith(self.libraries) or _EXCLUDED.search(path):
            return True
        # In research code, `test` as often names the evaluation.
        is_test = _TEST.search(path) and _TESTING.search(self.code.text(path))
        return bool(is_test) or path.startswith(self._test_folders)

    @cached_property
    def _test_folders(self) -> tuple[str, ...]:
        paths = (path for path in self.code.tree if re.search(r"(?:^|/)test/[^/]*\.py$", path))
        return tuple(
            {f"{posixpath.dirname(p)}/" for p in paths if _TESTING.search(self.code.text(p))}
        )

    @cached_property
    def paths(self) -> list[str]:
        """The authors' own files. One that a reader is told to run counts wherever it lies."""
        told = {each.script for each in self.invocations if each.is_documented}
        return [
            path
            for path in self.code.tree
            if not self.is_excluded(path)
            or (path in told and not _TESTING.search(self.code.text(path)))
        ]

    def module(self, path: str) -> Module:
        if not self.graph.keeps(path):
            return read_module(self.code, path, keep=False)
        if path not in self._modules:
            self._modules[path] = read_module(self.code, path)
        return self._modules[path]

    @cached_property
    def python(self) -> list[str]:
        paths = (path for path in self.paths if self.code.is_python(path))
        return [path for path in paths if not (self.code.raw / path).is_symlink()]

    @cached_property
    def overflow(self) -> list[str]:
        """Of very large code, what memory has no room for. What the commands load comes first."""
        for each in self.invocations:
            self.reach(each)
        by_depth = sorted(self.python, key=lambda path: path.count("/"))
        return sorted(path for path in by_depth if not self.graph.keeps(path))

    @cached_property
    def modules(self) -> list[Module]:
        overflow = set(self.overflow)
        return [self.module(path) for path in self.python if path not in overflow]

    def parts(self) -> Iterator["CheckContext"]:
        """The same code, with a few files of the overflow at a time as its only modules."""
        part, size = copy(self), 0
        part.modules = []
        for path in self.overflow:
            part.modules.append(module := self.module(path))
            if not (module.is_read and module.text):
                self.unparsed.add(path)
            size += len(module.text)
            if size > _PART or path == self.overflow[-1]:
                yield part
                part.modules, size = [], 0

    def overflow_has(self, *words: str) -> bool:
        """For a check that concludes from what no module does."""
        texts = map(self.code.text, self.overflow)
        return any(word in text for text in texts for word in words)

    @cached_property
    def scripts(self) -> list[str]:
        return [path for path in self.paths if path.endswith(_SHELL)]

    @cached_property
    def readmes(self) -> list[str]:
        """Whatever may tell a reader what to do."""
        guides = re.compile(
            r"(?i)[^/]*\.(?:md|rst)|(?:.*/)?(?:install|setup|getting)[^/]*\.(?:md|rst)"
        )
        own = set(self.paths)
        return [p for p in self.code.tree if (is_readme(p) and p in own) or guides.fullmatch(p)]

    @cached_property
    def prose(self) -> str:
        return "\n".join(map(self.code.text, self.readmes))

    @cached_property
    def shell(self) -> str:
        """Everything that a shell may be given: scripts, makefiles, and notebooks' own lines."""
        made = re.compile(
            r"(?i)(?:^|/)(?:(?:gnu)?makefile|dockerfile[^/]*|snakefile)$|\.(?:mk|bat)$"
        )
        texts = [self.code.text(p) for p in self.paths if p.endswith(_SHELL) or made.search(p)]
        for module in self.modules:
            texts += re.findall(r"pass  # [!%](.*)", module.text) if module.notebook else ()
        planned = (each.experiment.line for each in self.invocations if each.origin == "plan")
        return "\n".join([*texts, *planned])

    def reach(self, invocation: DocumentedCommand) -> Reach:
        """Shared by the commands of one script, of which a sweep has hundreds."""
        experiment = invocation.experiment
        key = invocation.script or experiment.line, experiment.workdir
        if key not in self._reaches:
            self._reaches[key] = self.graph.reach(experiment)
        return self._reaches[key]

    def loaded(self, invocation: DocumentedCommand) -> list[Module]:
        paths = filter(self.code.is_python, self.reach(invocation).files)
        return [self.module(path) for path in paths if self.graph.keeps(path)]

    def is_kept(self, invocation: DocumentedCommand) -> bool:
        """Whether memory had room for all that it loads."""
        return all(map(self.graph.keeps, filter(self.code.is_python, self.reach(invocation).files)))

    def is_plain(self, invocation: DocumentedCommand) -> bool:
        """Whether all that a command does with its arguments is to be seen in the code."""
        outside = {each.top for each in self.reach(invocation).outside}
        is_whole = not any(module.faults for module in self.loaded(invocation))
        return is_whole and self.is_kept(invocation) and outside <= _PASSIVE

    def interfaces(self, invocation: DocumentedCommand) -> "list[Interface]":
        from rra.codebase.parameters import interfaces_of

        key = invocation.experiment.line, invocation.experiment.workdir
        if key not in self._interfaces:
            self._interfaces[key] = interfaces_of(self.code, invocation.experiment, self.graph)
        return self._interfaces[key]

    @cached_property
    def reached(self) -> set[str]:
        """The files that the documented commands load. With no such command, all may be."""
        reaches = [self.reach(each) for each in self.invocations if each.is_documented]
        found = {path for reach in reaches for path in reach.files}
        return found if any(path.endswith(".py") for path in found) else set(self.paths)

    def is_unreached(self, path: str, line: int) -> bool:
        """Whether no documented command gets to this line of a .py file."""
        if not path.endswith(".py") or path == "setup.py" or path not in self.code.tree:
            return False
        if path not in self.reached or not any(each.is_documented for each in self.invocations):
            return path not in self.reached
        blocks = (node for node in self.module(path).tree.body if isinstance(node, ast.If))
        guards = [node for node in blocks if "__main__" in names_in(node.test)]
        is_guarded = any(node.lineno <= line <= (node.end_lineno or 0) for node in guards)
        stem = posixpath.basename(path).removesuffix(".py")
        is_started = stem == "__main__" or self.says(
            rf"\b{re.escape(stem)}\.py|-m +\S*{re.escape(stem)}"
        )
        return is_guarded and not is_started

    @cached_property
    def folders(self) -> set[str]:
        found = {"."}
        for path in self.code.tree:
            while (path := posixpath.dirname(path)) and path not in found:
                found.add(path)
        return found

    def exists(self, path: str) -> bool:
        """For a reader. Git keeps no empty folder; a link may lead on to anything."""
        path = posixpath.normpath(path)
        steps = path.split("/")
        if any("/".join(steps[:n]) in self.code.tree for n in range(1, len(steps) + 1)):
            return True
        is_loose = not self.view.repository and not path.startswith(("..", "/")) and len(path) < 250
        return path in self.folders or (
            is_loose and "\0" not in path and self.code.has_folder(path)
        )

    @cached_property
    def submodules(self) -> list[str]:
        return submodules(self.code)

    def calls(self, pattern: str) -> Iterator[tuple[Module, ast.Call]]:
        return ((module, call) for module in self.modules for call in module.calls(pattern))

    def says(self, pattern: str) -> bool:
        """Whether the READMEs or the scripts have it."""
        return bool(re.search(pattern, self.prose) or re.search(pattern, self.shell))

    def lines(self, path: str) -> Iterator[tuple[int, str]]:
        """Numbered, without comments, and with continued lines joined."""
        text = self.code.text(path)
        text = only_code(text) if path.endswith(_SHELL) else _COMMENT.sub(r"\1", text)
        number = 1
        for line in re.split(r"(?<!\\)\n", re.sub(r"(?m)(?<![ \t])[ \t]+$", "", text)):
            if line.strip():
                yield number, line.replace("\\\n", " ")
            number += line.count("\n") + 1
