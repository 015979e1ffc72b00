"""Repair rules: lines that set up another platform (Colab, renv, conda) are switched off."""

import re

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
# Colab's calls that only show, sign in or hand a file over. They give None, so that code which
# uses a result, such as the files of an upload, fails.
_IDLE = "lambda *_, **__: None"
_COLAB_CALLS = {
    "auth": ("authenticate_user",),
    "data_table": ("enable_dataframe_formatter", "disable_dataframe_formatter"),
    "drive": ("mount", "flush_and_unmount"),
    "files": ("download", "upload", "view"),
    "output": ("clear", "enable_custom_widget_manager", "no_vertical_scroll"),
    "runtime": ("unassign",),
}
_REASON = (
    "These lines install packages, or tie the code to the authors' own set-up. The artifact's "
    "environment takes their place."
)


def repair(case: Case) -> Edit | None:
    r_files = [path for path in case.files if case.code.is_r(path)]
    shell = [path for path in case.files if path not in (*r_files, *case.python())]
    python = [path for path in case.python() if not _asks_where_it_is(case.code.text(path))]
    replacements = case.rewrite(python, _PYTHON, _without_platform)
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


def _without_platform(line: re.Match[str]) -> str:
    """The names that an import from Colab gave are stood in for, so that their calls go through."""
    imported = re.match(r"from google\.colab\S* import ([^#]*)", line[2])
    names = re.findall(r"(\w+)(?: +as +(\w+))?", imported[1]) if imported else []
    made = [f"{alias or name} = {_stand_in(name)}" for name, alias in names if _stand_in(name)]
    return f"{line[1]}{'; '.join(made) or 'pass'}  # not needed here: {line[2]}"


def _stand_in(name: str) -> str:
    if name == "cv2_imshow" or any(name in calls for calls in _COLAB_CALLS.values()):
        return _IDLE
    members = [f"{call}={_IDLE}" for call in _COLAB_CALLS.get(name, ())]
    if name == "userdata":
        members = ["get=__import__('os').environ.__getitem__"]
    return f"__import__('argparse').Namespace({', '.join(members)})" if members else ""


def in_command(case: Case) -> CommandFix | None:
    command = re.sub(_ACTIVATION, r"\1true", case.experiment.command or "", flags=re.MULTILINE)
    if command in ("", case.experiment.command):
        return None
    return CommandFix(experiment=case.experiment.id, command=command, reason=_REASON)


def _asks_where_it_is(text: str) -> bool:
    """Code that tries google.colab to choose its paths must go on failing at that line."""
    tried = (each.optional and each.top == "google" for each in imports_in(text, ""))
    return "IN_COLAB" in text.upper() or ("google.colab" in text and any(tried))
