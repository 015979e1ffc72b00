"""The formats of dependency files. A new one is a reader and a line in `FORMATS`."""

import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import basename

from rra.codebase.dependencies import installs, lists, locks, packaging_files
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

Reader = Callable[[Revision, str], Declaration]  # may raise one of `packaging_files.MALFORMED`

_LIST = (
    r"(?i).*(req|env|depend|deps|freeze|conda|packages|spec-?file|pip).*\.(txt|in|lock)|.*\.ya?ml"
)
_SECONDARY = re.compile(r"(?i)win(dows|32|64)|dev\b|test|docs?\b|lint|gpu|cuda")

# By a pattern for a file's name or path, the most exact first. The first that fits reads it.
FORMATS: dict[str, Reader] = {
    r"uv\.lock": locks.read_toml_lock,
    r"poetry\.lock": locks.read_toml_lock,
    r"pdm\.lock": locks.read_toml_lock,
    r"pylock\.(?:[^./]+\.)?toml": locks.read_toml_lock,
    r"pixi\.lock": locks.read_pixi_lock,
    r"Pipfile\.lock": locks.read_pipfile_lock,
    _LIST: lists.read_list,
    r"Pipfile": packaging_files.read_pipfile,
    r"pixi\.toml": packaging_files.read_pixi,
    r"pyproject\.toml": packaging_files.read_pyproject,
    r"setup\.cfg": packaging_files.read_setup_cfg,
    r"setup\.py": packaging_files.read_setup_py,
    installs.SCRIPTS: installs.read_script,
}


def read_files(code: Revision, paths: Iterable[str]) -> Iterator[Declaration]:
    """In order of precedence. A file that cannot be read is reported, and the others are used."""
    left = set(paths)
    for pattern, read in FORMATS.items():
        fitting = (p for p in left if any(re.fullmatch(pattern, x) for x in (p, basename(p))))
        for path in sorted(fitting, key=_rank):
            left.remove(path)
            try:
                yield read(code, path)
            except packaging_files.MALFORMED:
                yield Declaration(path, unusable=("(the whole file)",))


def is_secondary(name: str) -> bool:
    """Whether a file or an extra is for development, or for another kind of machine."""
    return "linux" not in name.lower() and bool(_SECONDARY.search(name))


def _rank(path: str) -> tuple[bool, bool, str]:
    return is_secondary(path), not path.endswith("requirements.txt"), path
