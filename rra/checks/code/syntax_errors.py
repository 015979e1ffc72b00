"""Files that Python 3 cannot load."""

import ast
import re
import sys
from collections.abc import Iterator

from rra.base.files import is_lfs_pointer
from rra.base.units import counted
from rra.checks.code.context import CheckContext
from rra.codebase.python.module import Module
from rra.codebase.python.syntax import CALLS_OF_2, MODULES_OF_2, is_python_2
from rra.records.checked import finding
from rra.records.results import Finding, Severity

# The code may be for a later Python than the one that checks it.
_NEWER = re.compile(r"""f-string|\b[ft]["']|^\s*(?:type \w+|(?:def|class) \w+\[)""")
_SAYS_2 = r"(?i)python\W{0,5}(?:version\W{0,3})?2\b"


def syntax_faults(context: CheckContext) -> Iterator[Finding]:
    old: list[tuple[Module, int | None]] = []
    for module in context.modules:
        line, why = module.faults[0] if module.faults else (_name_of_2(module), "")
        if is_lfs_pointer(context.code.raw / module.path):
            continue
        if module.path.endswith(".ipynb") and not module.notebook:
            message, fix = "This is not a notebook's JSON.", "Look for merge marks, or restore it."
            yield finding("syntax-error", "error", module.path, None, message, fix)
        elif line and (module.is_python_2 or is_python_2(module.text)) and "tabs" not in why:
            old.append((module, line))
        elif line and why:
            source = "".join(module.text.split("\n")[line - 1 : line])
            severity: Severity = "note" if _NEWER.search(f"{source}\n{why}") else "error"
            message = f"Python 3.{sys.version_info.minor} cannot parse this: {why.rstrip('.')}."
            fix = "Fix it, or state which Python it needs."
            yield finding("syntax-error", severity, module.path, line, message, fix)
    yield from _python_2(context, old) if old else ()


def _python_2(context: CheckContext, old: list[tuple[Module, int | None]]) -> Iterator[Finding]:
    """Once, at a file that a documented command loads."""
    module, line = min(old, key=lambda each: each[0].path not in context.reached)
    files = "\n".join(map(context.code.text, ("setup.py", "environment.yml", "runtime.txt")))
    is_pinned = context.code.text(".python-version").startswith("2")
    others = f", like {counted(len(old) - 1, 'other file')}" if old[1:] else ""
    if is_pinned or context.says(_SAYS_2) or re.search(_SAYS_2, files):
        message = f"This is Python 2{others}. The authors say so, but few machines still have it."
        yield finding("python-2", "note", module.path, line, message, "Port it to Python 3.")
    else:
        message = f"This is Python 2{others}, and nothing says that Python 2 is needed."
        fix = "Port it to Python 3, or state the version."
        yield finding("python-2", "warning", module.path, line, message, fix)


def _name_of_2(module: Module) -> int | None:
    old = MODULES_OF_2.split("|")
    nodes: list[ast.stmt | ast.expr] = [
        *(node for node in module.all(ast.Import) if node.names[0].name in old),
        *module.calls(CALLS_OF_2),
    ]
    return min((node.lineno for node in nodes if not module.conditions(node)), default=None)
