"""Repair rule: make fails on something else than the program that the command then starts."""

import re

from rra.codebase.commands.targets import recipes_of
from rra.pipeline.repairs.case import Case
from rra.records.edits import CommandFix


def repair(case: Case) -> CommandFix | None:
    command, makefile = case.experiment.command or "", case.reach.makefile
    found = re.fullmatch(
        r"(?s)(\s*make(?: -j ?\d*)?)((?: >/dev/null)?\s*(?:\n|&&)\s*\./([\w.-]+)(?: [^\n;&]*)?)",
        command,
    )
    if not (found and makefile and re.match(r"make(?:\[\d+\])?: \*\*\* ", case.error)):
        return None
    if found[3] not in (recipe.name for recipe in recipes_of(case.code.text(makefile))):
        return None
    return CommandFix(
        experiment=case.experiment.id,
        command=f"{found[1]} {found[3]}{found[2]}",
        reason=f"make fails on its default target, and only {found[3]} is needed.",
    )
