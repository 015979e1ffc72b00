"""Paths within the code, and the kinds of file that their endings tell."""

import posixpath

_LANGUAGES = "py pyx ipynb R r Rmd c cc cpp cu f90 m jl lua sh"
CODE_SUFFIXES = tuple(f".{suffix}" for suffix in _LANGUAGES.split())
R_SUFFIXES = (".R", ".r", ".Rmd", ".rmd")
PYTHON_SUFFIXES = (".py", ".ipynb")
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make looks
COMPILED_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".f", ".f90", ".rs")
JUSTFILES = ("justfile", "Justfile")


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def is_code(path: str) -> bool:
    return path.endswith((*CODE_SUFFIXES, ".rmd", ".qmd", ".bash", ".h", ".java", *MAKEFILES))
