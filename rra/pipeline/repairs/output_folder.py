"""Repair rule: a folder that the code writes into, and git did not keep, is made."""

import posixpath
import re

from rra.base.record import is_inner
from rra.codebase.filenames import join
from rra.pipeline.repairs.case import Case
from rra.records.edits import Edit, Replacement

_WRITES = re.compile(
    r"""(?i)save|dump|write|\.to_\w+\(|mkdir|makedirs|FileHandler|non-existent directory"""
    r"""|["'][wax]b?\+?["']"""
)


def is_writing(case: Case) -> bool:
    missing = re.escape(case.missing or "\0")
    redirects = any(re.search(rf">\s*{missing}", case.code.text(path)) for path in case.files)
    return redirects or bool(
        _WRITES.search(f"{case.stopped_at}\n{re.sub(missing, '', case.error)}")
    )


def repair(case: Case) -> Edit | None:
    if not case.missing or not is_writing(case):
        return None
    path = join(case.folder, case.missing)
    folder = (
        path
        if re.search("non-existent|[Pp]arent directory", case.error)
        else posixpath.dirname(path)
    )
    if not is_inner(folder) or case.exists(folder):
        return None
    keep = Replacement(
        path=f"{folder}/.keep", find="", replace="The code writes into this folder.\n"
    )
    return Edit(
        section="run",
        reason=f"The code writes into {folder}/, which was not in the repository.",
        trigger=case.error,
        moves_results=False,
        replacements=(keep,),
    )
