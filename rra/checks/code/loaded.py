"""A shipped result that a script loads, while the code that computes it does not run."""

import ast
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from rra.checks.code.context import CheckContext
from rra.checks.code.switches import Switches
from rra.codebase.python.access import ANY, Access, accesses, shown
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import dotted, is_stored, names_in, string, walk
from rra.records.results import Finding

_SAVES = re.compile(r"""(?:\bsave\w*|\bdump|\.to_\w+|\bwrite\w*)\(|\bopen\(.*["'][wax]b?["']""")
_RESULT = re.compile(
    r"(?i)result|metric|score|accura|cache|(?:pre|re)_?comput|saved|re_?(?:run|train)"
)


def loaded_results(context: CheckContext) -> Iterator[Finding]:
    switches, seen = Switches(context), set()
    known = [(m, each) for m in context.modules for each in accesses(m) if _name(each)]
    writes = [(module, each) for module, each in known if each.writes]
    for module, read in known:
        if read.writes or (module.path, read.path) in seen or not (file := _shipped(context, read)):
            continue
        name = posixpath.basename(file)
        writers = [(home, each) for home, each in writes if fnmatchcase(name, _name(each))]
        if writers:
            reasons = [_why_unwritten(switches, home, each, read) for home, each in writers]
            why = reasons[0] if all(reasons) else None
            where = "" if writers[0][0] is module else f", in {writers[0][0].path},"
        else:
            why, where = _commented_out(module, read) or _other_branch(switches, module, read), ""
        if why and not switches.why_off(module, read.call) and not context.overflow_has(name):
            seen.add((module.path, read.path))
            yield module.finding(
                read.call,
                "stale-output",
                "warning",
                f"This loads the shipped {file}, and the code that computes it{where} {why}. "
                "A changed method would give the old result.",
                "Compute it by default, or document the command that does.",
            )


def _name(access: Access) -> str:
    """The file's name as a pattern. Empty if too little of it is known."""
    *_, folder, name = ["", *shown(access.path).split("/")]
    is_known = posixpath.splitext(name)[0].strip("*") or (folder.strip("*.") and name.strip("*"))
    return name if is_known else ""


def _shipped(context: CheckContext, read: Access) -> str | None:
    tail = re.sub(r"^(?:\.\.?/|\*/)+", "", shown(read.path))
    if ANY not in read.path and tail in context.code.tree:
        return tail
    return next((path for path in context.code.tree if fnmatchcase(f"/{path}", f"*/{tail}")), None)


def _why_unwritten(switches: Switches, home: Module, write: Access, read: Access) -> str | None:
    for handler in home.above(write.call):
        attempt = home.parent(handler) if isinstance(handler, ast.ExceptHandler) else None
        if isinstance(attempt, ast.Try) and any(read.call in walk(each) for each in attempt.body):
            return "runs only if that fails"
    return switches.why_off(home, write.call)


def _commented_out(module: Module, read: Access) -> str | None:
    """A save of that file in a comment or a bare string, or a result's former assignment."""
    comments = [
        (n, line) for n, line in enumerate(module.text.split("\n"), 1) if line.lstrip()[:1] == "#"
    ]
    for each in module.all(ast.Expr):
        is_docstring = getattr(module.parent(each), "body", [None])[0] is each
        lines = [] if is_docstring else (string(each.value) or "").split("\n")
        comments += enumerate(lines, each.lineno)
    names = [_name(read).replace("*", ""), *filter(None, map(dotted, read.call.args[:1]))]
    file = re.compile("|".join(rf"(?<![\w.-]){re.escape(name)}(?!\w)" for name in names))
    held = "|".join(map(re.escape, _targets(module.statement(read.call)))) or "(?!)"
    computes = re.compile(rf"[#\s]*(?:{held}) *= *(?!.*(?:load|read|open))[\w.]+\(.*\)\s*")
    for number, line in comments:
        is_near = abs(number - read.call.lineno) <= 5 and _RESULT.search(read.path)
        if (_SAVES.search(line) and file.search(line)) or (is_near and computes.fullmatch(line)):
            return f"is commented out, on line {number}"
    return None


def _other_branch(switches: Switches, module: Module, read: Access) -> str | None:
    """Where nothing saves it, only a name can tell a result from data that has a stand-in."""
    for branch in module.conditions(read.call):
        if isinstance(branch, ast.If) and _RESULT.search(f"{read.path} {names_in(branch.test)}"):
            is_first = any(read.call in walk(each) for each in branch.body)
            own, other = (branch.body, branch.orelse) if is_first else (branch.orelse, branch.body)
            loads = any(each.call in walk(s) for each in accesses(module) for s in other)
            if _targets(*own) & _targets(*other) and not loads:
                return switches.why_off(module, other[0])
    return None


def _targets(*statements: ast.AST) -> set[str]:
    return {dotted(n) for each in statements for n in walk(each) if is_stored(n)} - {""}
