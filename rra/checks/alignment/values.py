"""The numbers that one command's code writes under a setting's name. No value is followed."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from rra.checks.alignment.names import is_name_of, settings_within
from rra.codebase.identifiers import snake
from rra.codebase.parameters import UNKNOWN, Interface, Parameter
from rra.codebase.python.literals import literal, typed
from rra.codebase.python.nodes import callee, dotted, is_stored, key_of
from rra.codebase.python.program import Program

_SMALL = 500  # lines
# These words, in a name or around a call, say that the number is of something else.
_ANOTHER_USE = re.compile(
    r"(?i)(?<![a-z])(?:test|val|valid\w*|eval\w*|dev|predict\w*|infer\w*|bn|min|final|decay|warm\w*"
    r"|log|save|start|sched\w*)(?![a-z])|batch_?norm|plateau|tsne|umap"
)
# With any of these, one step may see more examples than the number in the code.
_SPLIT_BATCH = re.compile(
    r"(?i)accum|grad_?acc|update_?freq|micro_?batch|per[_-]?(?:device|gpu|replica|core)|world_?size"
    r"|nproc|num_(?:processes|nodes|replicas|devices)|(?:n|num)_?gpus|torchrun|deepspeed|accelerat"
    r"|distributed|horovod|pmap|MirroredStrategy|TrainingArguments|lightning|\b(?:mpi|s)run\b"
)


@dataclass(frozen=True)
class Site:
    value: object  # UNKNOWN where the code computes it
    path: str
    line: int
    parameter: Parameter | None = None
    is_unrelated: bool = False  # it may be of something else, as the batch size of the test data is


class Values:
    def __init__(self, interface: Interface, program: Program) -> None:
        self.interface, self.program = interface, program
        self._found: dict[str, list[Site]] = {}

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        """For each setting, the names that have it in them."""
        program, found = self.program, dict[str, list[str]]()
        given = {*program.passed, *self.interface.by_leaf}
        for name in sorted({*program.uses, *given}):
            for setting in settings_within(name):
                if name in given or program.stores(name):
                    found.setdefault(setting, []).append(name)
        return found

    @cached_property
    def is_small(self) -> bool:
        """Whether it is so little code that one name means one thing throughout."""
        return self.program.source.count("\n") < _SMALL

    def sites(self, setting: str) -> list[Site]:
        if setting not in self._found:
            names = self._names.get(setting, ())
            self._found[setting] = [site for name in names for site in self._sites(setting, name)]
        return self._found[setting]

    def certain(self, setting: str) -> Site | None:
        """Where it is set, if the code has one number for it and uses that as it is."""
        sites = [each for each in self.sites(setting) if not each.is_unrelated]
        if not sites or self._is_changed(setting):
            return None
        site = min(sites, key=lambda each: each.parameter is None)
        if not site.parameter and not self.is_small:
            return None
        is_number = isinstance(site.value, int | float) and not isinstance(site.value, bool)
        return site if is_number and all(each.value == site.value for each in sites) else None

    def _sites(self, setting: str, name: str) -> Iterator[Site]:
        is_plain = is_name_of(setting, name)
        is_unrelated = not is_plain and bool(
            _ANOTHER_USE.search(snake(name).replace("weight_decay", ""))
        )
        reads = self.program.reads(name)
        is_unrelated |= bool(reads and all(map(self._is_shown, reads)))
        found = [*self._parameters(name), *self._written(setting, name)]
        if name not in self.interface.by_leaf:  # another call may leave a function's default
            defaults = self.program.defaults.get(name, ())
            found += [Site(literal(each), "", 0, is_unrelated=True) for each in defaults]
        for site in found:
            yield replace(site, is_unrelated=True) if is_unrelated else site
        if not is_plain and not is_unrelated and any(each.value is not None for each in found):
            yield Site(UNKNOWN, "", 0)  # with `disc_lr` beside `lr`, the paper may mean either

    def _parameters(self, name: str) -> Iterator[Site]:
        interface = self.interface
        for each in interface.by_leaf.get(name, ()):
            source, value = interface.source(each), interface.value(each)
            value = typed(value) if isinstance(value, str) else value
            is_unrelated = not each.used or bool(_ANOTHER_USE.search(each.name.removesuffix(name)))
            value = UNKNOWN if each.overwritten else value
            yield Site(value, source.path, source.line, source, is_unrelated)

    def _written(self, setting: str, name: str) -> Iterator[Site]:
        """Assignments, arguments and entries of dicts, but for those that only pass it on."""
        program = self.program
        stored = [program.assigned(store) or store for store in program.stores(name)]
        for node in [*stored, *program.passed.get(name, ())]:
            inner = _uncast(node)
            if not is_stored(inner) and is_name_of(setting, key_of(inner) or ""):
                continue
            labels = " ".join(map(_label, program.above(node)))
            is_unrelated = self._is_shown(node) or bool(_ANOTHER_USE.search(labels))
            value = UNKNOWN if program.is_under_if(node) else literal(inner)
            yield Site(value, program.path_of(node), node.lineno, is_unrelated=is_unrelated)

    def _is_shown(self, node: ast.AST) -> bool:
        return any(
            isinstance(parent, ast.JoinedStr) or callee(parent) in ("print", "format", "info")
            for parent in self.program.above(node)
        )

    def _is_changed(self, setting: str) -> bool:
        """Whether the number in effect may be another than the one that is written."""
        interface, source = self.interface, self.program.source
        has_config = any(each.kind == "config" for each in interface.parameters)
        if interface.open_ended or (interface.merge and not has_config):
            return True
        around = " ".join([interface.command, *interface.by_leaf, source])
        if setting == "batch size" and _SPLIT_BATCH.search(around):
            return True
        if setting == "epochs" and re.search(r"(?i)early_?stop|patience", source):
            return True
        names = self._names.get(setting, ())
        return any(self._is_scaled(n) for name in names for n in self.program.reads(name))

    def _is_scaled(self, node: ast.expr) -> bool:
        """As in `lr / 10` and `SGD(weights, lr * workers)`, but not in `w -= lr * gradient`."""
        match product := self.program.parents[node]:
            case ast.BinOp(left=left, op=ast.Mult() | ast.Div() as op, right=right):
                is_argument = isinstance(self.program.parents[product], ast.Call)
                has_number = literal(left) is not UNKNOWN or literal(right) is not UNKNOWN
                return has_number or (is_argument and isinstance(op, ast.Mult))
        return False


def _uncast(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(func=ast.Name(id="int" | "float"), args=[inner]):
            return inner
    return node


def _label(node: ast.AST) -> str:
    """The names by which a call, an assignment or a definition says what it is for."""
    match node:
        case ast.Call(func=func, args=args):
            return " ".join(map(dotted, [func, *args[:1]]))
        case ast.Assign(targets=[target, *_]):
            return snake(dotted(target)).replace("weight_decay", "")
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
    return ""
