"""Repair rule: a script whose relative paths assume another working folder moves there."""

import ast
import posixpath
import re

from rra.codebase.filenames import join
from rra.codebase.python.syntax import parse
from rra.pipeline.repairs.case import Case
from rra.pipeline.repairs.places import named_files
from rra.records.edits import Edit, Replacement

_MOVE = "import os; os.chdir(os.path.join(os.path.dirname(os.path.abspath(__file__)), {!r}))"


def repair(case: Case) -> Edit | None:
    scripts = [path for path in case.files if path.endswith(".py")]
    missing, entry = case.missing, case.started_in or (scripts[0] if len(scripts) == 1 else None)
    if not missing or not entry or posixpath.isabs(missing) or case.experiment.notebook:
        return None
    text, home = case.code.text(entry), posixpath.dirname(entry) or "."
    if "os.chdir(" in text or case.exists(posixpath.join(case.folder, missing)):
        return None
    folders = (home, posixpath.dirname(home) or ".", ".")
    found = [each for each in folders if case.exists(join(each, missing))]
    first = _after_preamble(text)
    if len({join(each, missing) for each in found}) != 1 or _reads_others(case, found[0]):
        return None
    if first is None or text.split("\n").count(first) != 1:
        return None
    folder = found[0]
    move = _MOVE.format(posixpath.relpath(folder, home))
    return Edit(
        section="run",
        reason=f"Its relative paths assume that it is started in the folder {folder}.",
        trigger=case.error,
        moves_results=False,
        replacements=(Replacement(path=entry, find=first, replace=f"{move}\n{first}", lines=True),),
    )


def _reads_others(case: Case, folder: str) -> bool:
    """Whether a path that names a file now would name one with other content from there."""
    tree = case.code.tree
    return any(
        tree[join(case.folder, word)] != tree[join(folder, word)]
        for word, starts in named_files(case).items()
        if {case.folder, folder} <= starts and not word.endswith(".py")
    )


def _after_preamble(text: str) -> str | None:
    """The first line of code that may have a statement put before it."""
    tree, lines = parse(text), text.split("\n")
    for node in tree.body if tree else ():
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not is_docstring and getattr(node, "module", None) != "__future__":
            first = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))])
            return lines[first - 1]
    plain = r"(?:import|from)\s+(?!__future__)"
    return next((line for line in lines if re.match(plain, line)), None)
