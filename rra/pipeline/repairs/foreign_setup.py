"""Repair rules: lines that set up another platform (Colab, renv, conda) are switched off."""

import re

from rra.codebase.filenames import R_SUFFIXES
from rra.codebase.python.imports import imports_in
from rra.pipeline.repairs.case import Case, first_sign
from rra.records.edits import CommandFix, Edit

# Only a line that does nothing else: what follows a semicolon may be a change of folder.
_PYTHON = (
    r"^(\s*)((?:from google\.colab\b[^;]* import [^;]*|import google\.colab[^;]*"
    r"|drive\.mount\([^;]*\)|[!%](?:python\d? -m )?(?:pip\d?|conda|mamba) install .*"
    r"|%tensorflow_version .*)\s*)$"
)
_R = (
    r"""^(\s*)((?:source\(["']renv/activate\.R["']\)|install\.packages\([^;]*\)"""
    r"""|(?:devtools::|remotes::)?install_(?:git|github|gitlab|bitbucket)\([^;]*\)"""
    r"""|renv::restore\([^;]*\));?\s*)$"""
)
_ACTIVATION = (
    r"""(^\s*|[;&]\s*)(?:source|\.)\s+["']?[\w./~${}-]*/"""
    r"""(?:bin/activate|profile\.d/(?:conda|mamba|modules|lmod)\.sh)["']?(?: +[\w./~${}-]+)?"""
    r"""(?=\s*(?:$|[;&|#]))"""
)
_REASON = (
    "These lines install packages, or tie the code to the authors' own set-up. The artifact's "
    "environment takes their place."
)


def repair(case: Case) -> Edit | None:
    r_files = [path for path in case.files if path.endswith(R_SUFFIXES)]
    shell = [path for path in case.files if path not in (*r_files, *case.python())]
    python = [path for path in case.python() if not _asks_where_it_is(case.code.text(path))]
    replacements = case.rewrite(python, _PYTHON, r"\1pass  # not needed here: \2")
    replacements += case.rewrite(r_files and [*r_files, ".Rprofile"], _R, r"\1invisible()  # \2")
    replacements += case.rewrite(shell, _ACTIVATION, r"\1true")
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
    command = re.sub(_ACTIVATION, r"\1true", case.experiment.command or "", flags=re.MULTILINE)
    if command in ("", case.experiment.command):
        return None
    return CommandFix(experiment=case.experiment.id, command=command, reason=_REASON)


def _asks_where_it_is(text: str) -> bool:
    """Code that tries google.colab to choose its paths must go on failing at that line."""
    tried = (each.optional and each.top == "google" for each in imports_in(text, ""))
    return "IN_COLAB" in text.upper() or ("google.colab" in text and any(tried))
