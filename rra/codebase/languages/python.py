"""Python as a `Language`. Its syntax and imports are read in `rra.codebase.python`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rra.codebase.dependencies.packaging_files import package_names, python_bounds
from rra.codebase.filenames import PYTHON_SUFFIXES
from rra.codebase.python.module import Module, read_module
from rra.codebase.python.syntax import is_python_2
from rra.codebase.revision import Revision
from rra.records.survey import Survey


class Python:
    interpreter = "python"
    scripts: tuple[str, ...] = (".py",)
    notebooks: tuple[str, ...] = (".ipynb", ".qmd")  # the latter unless its code is R

    def index(self, code: Revision, path: str) -> Module | None:
        return read_module(code, path) if code.is_python(path) else None

    def with_needs(
        self, survey: Survey, code: Revision, paths: Sequence[str], commands: str
    ) -> Survey:
        notebooks = (path for path in paths if path.endswith(self.notebooks))
        kernel = ["ipykernel"] if any(map(code.is_python, notebooks)) else []
        return replace(
            survey,
            python=_version(survey, code, paths),
            python_bounds=python_bounds(code, paths),
            own_packages=tuple(package_names(code)),
            tools=(*kernel, *survey.tools),
        )


def _version(survey: Survey, code: Revision, paths: Sequence[str]) -> str | None:
    """What the code itself shows counts more than what is said about it."""
    if any(is_python_2(code.text(path)) for path in paths if path.endswith(PYTHON_SUFFIXES)):
        return "2.7"
    for path in (".python-version", "runtime.txt"):
        if found := re.search(r"\b([23]\.\d+)", code.text(path)):
            return found[1]
    return next((each.python for each in survey.declared if each.python), None)
