"""Imports that lead into the code, and find nothing there."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator

from rra.checks.code.context import CheckContext
from rra.codebase.filenames import join
from rra.codebase.python.imports import Import
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import names_in
from rra.records.checked import finding
from rra.records.results import Finding, Severity

_GENERATED = re.compile(
    r"_pb2(?:_grpc)?$|^_|version$|cuda|_(?:cpu|gpu|ext|cy|c|cpp|ops?)$|^lib|cython"
)
_OPTIONAL = re.compile(
    r"(?i)type_checking|suppress|available|find_spec|version|platform|\bhas_|\bpy[23]"
)
_BINDS_UNSEEN = re.compile(
    r"import \*|__getattr__|sys\.modules|\bexec\b|(?:globals|locals|setattr)\("
)


def missing_sources(context: CheckContext, is_package: Callable[[str], bool]) -> Iterator[Finding]:
    """`is_package` tells a name that may as well be an installed package's, such as `datasets`."""
    # Any suffix will do: a .pyx or a .cpp may be compiled to a module of that name.
    stems = {re.sub(r"\.[^/]*$", "", p) for p in context.code.tree if not p.endswith(".pyc")}

    def is_held(target: str) -> bool:
        is_elsewhere = any(f"{target}/".startswith(f"{p}/") for p in (*context.submodules, ".."))
        # With a/b.py, `a.b.c` is whatever that file has put into sys.modules.
        is_in_a_file = f"{posixpath.dirname(target)}.py" in context.code.tree
        return target in stems or context.exists(target) or is_elsewhere or is_in_a_file

    for module in context.modules:
        found: dict[str, Finding] = {}
        for each in needed_by(module):
            targets = [] if is_package(each.top) else _targets(context, each)
            if any(map(is_held, targets)):
                lost = _lost_name(context, each, targets, is_held)
            else:
                is_lost = targets and not _GENERATED.search(posixpath.basename(targets[0]))
                lost = missing(context, each, targets[0]) if is_lost else None
            if lost:
                found.setdefault(lost.message, lost)
        yield from found.values()


def needed_by(module: Module) -> list[Import]:
    """Its imports, but for those that it can do without. `optional`: behind some condition."""
    found = []
    nodes: list[ast.Import | ast.ImportFrom] = module.all(ast.Import, ast.ImportFrom)
    for node in sorted(nodes, key=lambda node: node.lineno):
        branches = module.conditions(node)
        is_tried = any(isinstance(each, ast.Try | ast.ExceptHandler) for each in branches)
        guards = [getattr(each, "test", None) for each in branches]
        guards += [up.items[0] for up in module.above(node) if isinstance(up, ast.With)]
        if is_tried or any(_OPTIONAL.search(names_in(each)) for each in guards):
            continue
        names, how = (
            [alias.name for alias in node.names],
            (bool(branches), module.surely_runs(node)),
        )
        if isinstance(node, ast.ImportFrom):
            start = "." * node.level + (node.module or "")
            found.append(Import(start, module.path, node.lineno, tuple(names), *how))
        else:
            found += [Import(name, module.path, node.lineno, (), *how) for name in names]
    return found


def _targets(context: CheckContext, imported: Import) -> list[str]:
    """Where the module may lie, without a suffix. Code can add any folder to sys.path."""
    name = imported.module.lstrip(".")
    if level := len(imported.module) - len(name):
        bases = [posixpath.join(posixpath.dirname(imported.path), *[".."] * (level - 1))]
    else:
        bases = context.graph.homes(imported.top)
    # The importing file's neighbour is the likeliest, and so the one to name.
    bases = sorted(bases, key=lambda base: base != (posixpath.dirname(imported.path) or "."))
    return [join(base, *name.split(".")) for base in bases]


def _lost_name(
    context: CheckContext, imported: Import, targets: list[str], is_held: Callable[[str], bool]
) -> Finding | None:
    """`from a import b`, where no `a` of the code so much as mentions `b`."""
    code = context.code
    files = [p for t in targets for p in (f"{t}.py", f"{t}/__init__.py") if p in code.tree]
    is_plain = all(t in context.folders or f"{t}.py" in files for t in filter(is_held, targets))
    texts = [code.text(path) for path in files] if imported.names else []
    is_linked = any((code.raw / path).is_symlink() for path in files)
    if not is_plain or is_linked or any(map(_BINDS_UNSEEN.search, texts)):
        return None
    for name in imported.names:
        if name == "*" or _GENERATED.search(name) or any(name in text for text in texts):
            continue
        inside = [posixpath.normpath(f"{t}/{name}") for t in targets if t in context.folders]
        if any(map(is_held, inside)):
            continue
        if inside:
            return missing(context, imported, inside[0])
        message = f"{name} is imported from {files[0]}, which does not have it."
        fix = "Commit the version of that file which has it, or remove the import."
        return _finding(imported, message, fix)
    return None


def is_ignored(context: CheckContext, stem: str) -> bool:
    """Whether the authors have the module, and git leaves it out."""
    return any(f"/{path}".endswith((f"/{stem}.py", f"/{stem}")) for path in context.view.ignored)


def missing(context: CheckContext, imported: Import, stem: str) -> Finding:
    why = "git ignores it" if is_ignored(context, stem) else "it is not in the repository"
    return _finding(
        imported, f"{stem}.py is imported, but {why}.", "Commit it, or remove the import."
    )


def _finding(imported: Import, message: str, fix: str) -> Finding:
    severity: Severity = "error" if imported.always else "warning"
    return finding("source-missing", severity, imported.path, imported.line, message, fix)
