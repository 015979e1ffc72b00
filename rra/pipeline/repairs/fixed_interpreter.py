"""Repair rule: a named interpreter gives way to the artifact's own `python`.

It needs no error as a trigger: the system's Python may well run, with other packages.
"""

import posixpath
import re

from rra.pipeline.repairs.case import Case, first_sign
from rra.records.edits import CommandFix, Edit

_PYTHON = r"(?<![\w/.$}-])(?:(?:~|\$HOME)?(?:/[\w.-]+)+/python[\d.]*|python[23]\.\d+)(?=\s|$)"
_REASON = "It named an interpreter of the authors' machine, which lacks the locked packages."


def in_scripts(case: Case) -> Edit | None:
    scripts = [path for path in case.files if path not in case.python()]
    shell = "\n".join([case.experiment.line, *map(case.code.text, scripts)])
    executed = [
        path
        for path in case.files
        if re.search(
            rf"(?m)(?:^|[;&|]\s*)\.?[\w./-]*/{re.escape(posixpath.basename(path))}\b", shell
        )
    ]
    replacements = case.rewrite(scripts, rf"^(?!#!)(.*?){_PYTHON}", r"\1python")
    replacements += case.rewrite(
        executed, rf"^#!\s*(?:/usr/bin/env )?{_PYTHON}.*", "#!/usr/bin/env python"
    )
    if not replacements:
        return None
    return Edit(
        section="run",
        reason=_REASON,
        trigger=first_sign(replacements),
        moves_results=False,
        replacements=replacements,
    )


def in_command(case: Case) -> CommandFix | None:
    command = re.sub(_PYTHON, "python", case.experiment.command or "")
    if command in ("", case.experiment.command):
        return None
    return CommandFix(experiment=case.experiment.id, command=command, reason=_REASON)
