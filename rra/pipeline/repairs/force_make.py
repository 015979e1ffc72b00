"""Repair rule: make must rebuild results that were committed along with the code."""

import posixpath
import re
from fnmatch import fnmatchcase

from rra.codebase.filenames import join
from rra.codebase.revision import Revision
from rra.pipeline.repairs.case import Case
from rra.records.edits import Edit, Replacement

_FORCE = "MAKEFLAGS += --always-make"
_RULE = re.compile(r"^([^\s#.:=][^#:=\n]*)::?(?!=)[ \t]*[^\s#;=]", re.MULTILINE)


def repair(case: Case) -> Edit | None:
    code, makefile = case.code, case.reach.makefile
    error = case.error if re.search("is up to date|Nothing to be done", case.error) else None
    if not makefile or _FORCE in code.text(makefile):
        return None
    if not error and not (committed := _committed_target(code, makefile)):
        return None
    return Edit(
        section="correctness",
        reason="make takes a committed result as up to date and skips the work behind it. "
        "It is now told to rebuild every target.",
        moves_results=False,
        trigger=error or f"{committed} is a target of {makefile} and is shipped with the code.",
        replacements=(Replacement(path=makefile, find="", replace=f"\n{_FORCE}\n"),),
    )


def _committed_target(code: Revision, makefile: str) -> str | None:
    text = code.text(makefile)
    variables = dict(re.findall(r"^(\w+)\s*[:?]?=\s*(.*)", text, re.MULTILINE))
    for _ in range(3):
        text = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), text)
    for target in " ".join(_RULE.findall(text)).split():
        pattern = join(posixpath.dirname(makefile), target)
        if "%" not in target and pattern in code.tree:
            return pattern
        if "%" in target[: len(target) - 1]:
            matches = (path for path in code.tree if fnmatchcase(path, pattern.replace("%", "*")))
            if found := next(matches, None):
                return found
    return None
