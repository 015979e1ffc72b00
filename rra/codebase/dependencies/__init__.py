"""The dependencies that the authors declared, in whatever form they saved them."""

import posixpath
import re

from rra.codebase.dependencies import prose
from rra.codebase.dependencies.formats import read_files
from rra.codebase.revision import Revision
from rra.records.survey import Declaration


def declarations(code: Revision, folders: list[str], notebooks: list[str]) -> list[Declaration]:
    """Those in the given folders, in order of precedence: nearest, then most exact, first."""
    by_folder: dict[str, list[str]] = {}
    for path in code.tree:
        folder = posixpath.dirname(path)
        # A folder such as requirements/ or envs/ belongs to the one above it.
        if re.fullmatch(r"requirements|envs?|environments?|binder|\.binder", folder):
            folder = ""
        by_folder.setdefault(folder or ".", []).append(path)
    found = [each for folder in folders for each in read_files(code, by_folder.get(folder, []))]
    found += [prose.notebook_installs(code, path) for path in notebooks]
    readmes = [path for folder in folders for path in by_folder.get(folder, [])]
    found += [prose.readme(code, path) for path in readmes if prose.is_readme(path)]
    return [each for each in found if each != Declaration(each.path)]
