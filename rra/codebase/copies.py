"""Other people's code that lies among the authors' own."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection

from rra.codebase.dependencies.packaging_files import PROJECTS
from rra.codebase.revision import Revision

# What folders for other people's code are called, as a pattern.
OTHERS = (
    r"third[-_]?party|3rd[-_]?party|_?vendor|vendored|externals?|extern|(?:site|dist)-packages"
    r"|node_modules"
)

_NAMED = re.compile(rf"(?i)(?:.*?/)??(?:{OTHERS})/")
_INSTALLED = re.compile(r"(.+/)[^/]+\.dist-info/RECORD")  # as by `pip install --target`
_LICENCE = re.compile(r"(?i)(.+/)(?:licen[cs]e|copying)(?:\.\w+)?")
_LARGE_FILES = 300
_LARGE_BYTES = 500_000


def copied_libraries(code: Revision, names: Collection[str] = ()) -> tuple[str, ...]:
    """The folders, each with its last slash, that hold a large copy of another project.

    Such a folder is named for that purpose, or pip has filled it, or it has hundreds of files and
    its own licence and packaging. The last is the study itself if it has one of its `names`, or
    if there is no other Python.
    """
    python = [path for path in code.tree if path.endswith(".py")]
    counts = Counter(path[: end.end()] for path in python for end in re.finditer("/", path))
    others = {found[0] for path in python if (found := _NAMED.match(path))}
    others |= {found[1] for path in code.tree if (found := _INSTALLED.fullmatch(path))}

    def size(folder: str) -> int:
        inside = (path for path in python if path.startswith(folder) and path not in code.altered)
        return sum((code.raw / path).lstat().st_size for path in inside)

    def is_project(folder: str) -> bool:
        is_study = posixpath.basename(folder[:-1]).lower() in map(str.lower, names) or not any(
            code.is_python(path) and not path.startswith(folder) for path in code.tree
        )
        return not is_study and any(folder + name in code.tree for name in PROJECTS)

    licensed = {found[1] for path in code.tree if (found := _LICENCE.fullmatch(path))}
    large = {each for each in others if counts[each] >= _LARGE_FILES or size(each) >= _LARGE_BYTES}
    large |= {each for each in licensed if counts[each] >= _LARGE_FILES and is_project(each)}
    return tuple(sorted(each for each in large if not each.startswith(tuple(large - {each}))))
