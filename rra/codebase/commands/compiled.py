"""A program that is compiled and then started. Its build and its start are one command."""

import posixpath
import re
from collections.abc import Sequence

from rra.codebase.filenames import MAKEFILES, join
from rra.codebase.revision import Revision
from rra.codebase.shell import Step

_COMPILER = re.compile(r"gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?|gfortran|nvcc|mpicc|mpicxx|rustc")
_BUILD_FILES = (*MAKEFILES, "CMakeLists.txt", "Makefile.am", "Makefile.in")


def builds(step: Step) -> bool:
    if re.fullmatch(r"make (?:\w*clean|(?:un)?install|tests?|check|docs?|help)", step.text):
        return False
    return step.program in ("make", "cmake", "./configure") or bool(
        _COMPILER.fullmatch(step.program)
    )


def makers_of(step: Step, before: Sequence[Step], code: Revision) -> list[str]:
    """The folders of the build files that name the program which `step` starts by its path.

    It is [""] if one of the build steps `before` it names the program itself.
    """
    name = posixpath.basename(step.program)
    if not before or builds(step) or not re.fullmatch(r"[\w.][\w./-]*/[\w.-]+", step.program):
        return []
    for each in before:
        output = re.search(r" -o *(\S+)", each.text)
        if _COMPILER.fullmatch(each.program) and name == posixpath.basename(
            output[1] if output else "a.out"
        ):
            return [""]
    named = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
    paths = (path for path in code.tree if posixpath.basename(path) in _BUILD_FILES)
    return [join(posixpath.dirname(path)) for path in paths if named.search(code.text(path))]
