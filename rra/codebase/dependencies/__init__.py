"""The dependencies that the authors declared, in whatever form they saved them."""

import posixpath
import re

from rra.codebase.dependencies import prose
from rra.codebase.dependencies.formats import read_files
from rra.codebase.revision import Revision
from rra.records.survey import Declaration


def by_folder(code: Revision) -> dict[str, list[str]]:
    """A folder such as requirements/ or docker/ belongs to the top."""
    found: dict[str, list[str]] = {}
    for path in code.tree:
        folder = posixpath.dirname(path)
        if re.fullmatch(
            r"requirements|envs?|environments?|\.?binder|docker|\.devcontainer", folder
        ):
            folder = ""
        found.setdefault(folder or ".", []).append(path)
    return found


def declarations(code: Revision, folders: list[str], notebooks: list[str]) -> list[Declaration]:
    """Each file's own account, for the given folders. `precedence` has the order for a build."""
    paths = by_folder(code)
    found = [each for folder in folders for each in read_files(code, paths.get(folder, []))]
    found += [prose.notebook_installs(code, path) for path in notebooks]
    readmes = [path for folder in folders for path in paths.get(folder, [])]
    found += [prose.readme(code, path) for path in readmes if prose.is_readme(path)]
    return [each for each in found if each != Declaration(each.path)]
