"""The dependencies that the authors declared, in whatever form they saved them."""

import posixpath
import re
from collections.abc import Iterator

from rra.codebase.dependencies import lists, packaging_files, prose
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_LIST = re.compile(
    r"(?i).*(req|env|depend|deps|freeze|conda|packages|spec-?file|pip).*\.(txt|in|lock)|.*\.ya?ml"
)
_SECONDARY = re.compile(r"(?i)win(dows|32|64)|dev\b|test|docs?\b|lint|gpu|cuda")


def declarations(code: Revision, folders: list[str], notebooks: list[str]) -> list[Declaration]:
    """Those in the given folders, in order of precedence: nearest, then most exact, first."""
    by_folder: dict[str, list[str]] = {}
    for path in code.tree:
        folder = posixpath.dirname(path)
        # A folder such as requirements/ or envs/ belongs to the one above it.
        if re.fullmatch(r"requirements|envs?|environments?|binder|\.binder", folder):
            folder = ""
        by_folder.setdefault(folder or ".", []).append(path)
    found = [each for folder in folders for each in _in_folder(code, by_folder.get(folder, []))]
    found += [prose.notebook_installs(code, path) for path in notebooks]
    readmes = [path for folder in folders for path in by_folder.get(folder, [])]
    found += [prose.readme(code, path) for path in readmes if prose.is_readme(path)]
    return [each for each in found if each != Declaration(each.path)]


def _in_folder(code: Revision, paths: list[str]) -> Iterator[Declaration]:
    named = {posixpath.basename(path): path for path in paths}
    for name, read in packaging_files.LOCKS.items():
        if name in named:
            yield read(code, named[name])

    def rank(path: str) -> tuple[bool, bool, str]:
        is_other = "linux" not in path.lower() and bool(_SECONDARY.search(path))
        return is_other, not path.endswith("requirements.txt"), path

    for path in sorted((path for path in paths if _LIST.fullmatch(path)), key=rank):
        yield lists.read_list(code, path)
    for name, read in packaging_files.PROJECTS.items():
        if name in named:
            yield read(code, named[name])
