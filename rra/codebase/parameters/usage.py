"""What a program does with its parameters: which it reads, sets again, and opens as configs."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from rra.codebase.filenames import join
from rra.codebase.parameters.configs import SUFFIXES
from rra.codebase.parameters.interface import Interface, Merge
from rra.codebase.parameters.parameter import Parameter
from rra.codebase.python.index import Unit
from rra.codebase.python.literals import UNKNOWN, literal
from rra.codebase.python.nodes import callee, children, dotted
from rra.codebase.python.program import Program
from rra.codebase.revision import Revision

_SPACE = r"(?:\w*args|opts?|options|FLAGS|\w*params|hp|cfg|conf\w*)"
_ALL_OF = rf"(?:vars\({_SPACE}\)|{_SPACE}\.__dict__)"
_MERGES: dict[Merge, str] = {
    "defaults": r"set_defaults\(\s*\*\*|default_map|is_config_file|parse_args\(.*namespace=",
    "under": rf"(?:update|merge\w*)\((?:[^\n]*,\s*)?{_ALL_OF}|,\s*\*\*{_ALL_OF}\s*\}}",
    "over": rf"setattr\(\s*{_SPACE}\s*,\s*\w|{_ALL_OF}(?:\.update\(|\[\w+\]\s*=[^=])",
}
_DECLARES = re.compile(r"add_argument|add_option|option|argument|DEFINE_\w+|mark_flag\w+")
_OUTPUT = re.compile(r"(?i)(?<![a-z])(?:out(?:put)?|results?|save|logs?|metrics|report|vocab)")


def merge_of(program: Program) -> Merge | None:
    may_merge = any(word in program.source for word in ("setattr(", "vars(", "__dict__"))
    kinds = (kind for kind in _MERGES if may_merge or kind == "defaults")  # the others are slow
    return next((kind for kind in kinds if re.search(_MERGES[kind], program.source)), None)


class Usage:
    def __init__(self, program: Program) -> None:
        self.read: set[str] = set()
        self.names = program.names
        self.stored: set[str] = set()
        self.splats = False
        for unit in program.units:
            called = {call.func for call in unit.calls}
            declaring = {
                part
                for call in unit.calls
                if _DECLARES.fullmatch(callee(call))
                for part in (*call.args, *(each.value for each in call.keywords))
            }
            for node in unit.parents:
                self._note(node, node in called or node in declaring)
        whole = rf"\*\*\s*(?:{_ALL_OF}|FLAGS)|from_argparse_args|flag_values_dict|\b(?:eval|exec)\("
        whole += rf"|getattr\(\s*{_SPACE}\s*,\s*(?!['\"]\w+['\"]\s*[,)])\S|globals\(\)|locals\(\)"
        self.reads_all = bool(re.search(whole, program.source)) or not program.is_read
        self.reads_all |= self.splats and bool(re.search(_ALL_OF, program.source))
        self.splats |= bool(re.search(r"instantiate\(|\.items\(\)", program.source))

    def _note(self, node: ast.AST, is_inert: bool) -> None:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if dotted(node.value) != "self":
                self.stored.add(node.attr)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            if re.search(f"{_SPACE}$", dotted(node.value)):
                self.stored.add(str(literal(node.slice)))
        elif isinstance(node, ast.keyword) and node.arg is None:
            self.splats |= dotted(node.value) not in ("kwargs", "kw", "kwds")
        elif isinstance(node, ast.Attribute) and not is_inert:
            self.read.add(node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and not is_inert:
            self.read.update([node.value.rpartition(".")[2], *re.findall(r"\.(\w+)\}", node.value)])

    def marked(self, parameter: Parameter) -> Parameter:
        used = parameter.leaf in self.read or self.reads_all
        if parameter.kind in ("config", "override"):
            used |= self.splats or bool(parameter.choices)
        elif parameter.kind == "constant" or parameter.name.isupper():  # absl gives holders
            used |= parameter.name in self.names
        used |= f"_{parameter.name.upper()}" in self.names or parameter.name.upper() in self.names
        overwritten = parameter.kind != "constant" and parameter.leaf in self.stored
        return replace(parameter, used=used, overwritten=parameter.overwritten or overwritten)


def config_files(code: Revision, interface: Interface, program: Program, folder: str) -> list[str]:
    """The configs that the code opens, then those that the command names, which count more."""
    names = [*_opened(interface, program)]
    for each in interface.parameters:
        if each.kind in ("option", "positional") and not _OUTPUT.search(each.name):
            value = interface.value(each)
            names += [str(v) for v in (value if isinstance(value, list) else [value])]
    if interface.invocation and not interface.complete:
        words = [word.text for word in interface.invocation.words]
        pairs = zip(["", *words], words, strict=False)
        names += [w.rpartition("=")[2] for flag, w in pairs if not _OUTPUT.search(f"{flag} {w}")]
    found = []
    for name in names:
        if name.endswith(SUFFIXES):
            starts = (folder, posixpath.dirname(program.script), ".")
            paths = [p for start in starts if (p := join(start, name.lstrip("/"))) in code.tree]
            tail = "/" + join(name).lstrip("./")
            alike = paths[:1] or [path for path in code.tree if f"/{path}".endswith(tail)]
            found += alike if len(alike) == 1 else []
    ignored = ("pyproject.toml", "setup.cfg", "rra.toml", "environment.yml", "environment.yaml")
    return [path for path in dict.fromkeys(found) if not path.endswith(ignored)]


_OPENED: WeakKeyDictionary[Program, dict[str, list[str]]] = WeakKeyDictionary()


def _opened(interface: Interface, program: Program) -> list[str]:
    """Commands share the answer if they differ only in what the opening code never mentions."""
    units = [unit for unit in program.units if any(s.endswith(SUFFIXES) for s in unit.strings)]
    mentioned = {name for unit in units for name in unit.attributes}
    values = {e.name: interface.value(e) for e in interface.parameters if e.name in mentioned}
    known, key = _OPENED.setdefault(program, {}), repr(values)
    if key not in known:
        known[key] = list(_named(program, units, values))
    return known[key]


def _named(program: Program, units: list[Unit], values: dict[str, object]) -> Iterator[str]:
    def text(path: str, node: ast.expr) -> str | None:
        """A path's known end: `Path(__file__).parent / "a.yaml"` gives `a.yaml`."""

        def lookup(part: ast.expr) -> object:
            if isinstance(part, ast.Attribute) and part.attr in values:
                return values[part.attr]
            return program.literal(path, part) if isinstance(part, ast.Name) else UNKNOWN

        parts: list[ast.expr] = []
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            parts = [node.left, node.right]
        elif isinstance(node, ast.Call) and callee(node) in ("join", "Path"):
            parts = node.args
        elif isinstance(node, ast.Call) and callee(node) == "format":
            form = literal(getattr(node.func, "value", None))
            fills = iter([str(literal(each, lookup)) for each in node.args])
            return re.sub(r"\{\d?\}", lambda _: next(fills, "?"), str(form))
        if not parts:
            return value if isinstance(value := literal(node, lookup), str) else None
        return "/".join(text(path, part) or "\0" for part in parts).rpartition("\0")[2]

    for unit in units:
        pending: list[ast.AST] = [unit.statement]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Call) and (_DECLARES.fullmatch(callee(node)) or _writes(node)):
                continue
            name = text(unit.path, node) if isinstance(node, ast.expr) else None
            if name and name.endswith(SUFFIXES):
                yield from [] if _OUTPUT.search(name) else [name]
            elif isinstance(node, ast.If | ast.IfExp) and _decided(node, values) is not None:
                branch = node.body if _decided(node, values) else node.orelse
                pending += branch if isinstance(branch, list) else [branch]
            elif not isinstance(node, ast.JoinedStr):
                pending += reversed(children(node))


def _decided(node: ast.If | ast.IfExp, values: dict[str, object]) -> bool | None:
    value = literal(node.test, lambda part: values.get(getattr(part, "attr", ""), UNKNOWN))
    return None if value is UNKNOWN else bool(value)


def _writes(call: ast.Call) -> bool:
    if (name := callee(call)) != "open":
        return name.startswith(("write", "save", "dump", "to_json", "print"))
    modes = (literal(each) for each in (*call.args, *(k.value for k in call.keywords)))
    return any(mode in ("w", "a", "wb", "w+", "x") for mode in modes)
