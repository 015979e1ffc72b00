"""What the rest of a repository holds: the commands at hand may not be all of the paper's."""

import re
from collections.abc import Iterator
from functools import cached_property

from rra.checks.alignment.names import is_name_of
from rra.codebase.python.literals import typed
from rra.codebase.revision import Revision

_CODE = (".py", ".ipynb", ".pyx", ".R", ".jl", ".m", ".c", ".cpp", ".cu", ".lua")
_SETS = (".sh", ".job", ".slurm", ".sbatch", ".yaml", ".yml", ".toml", ".gin", ".json", "Makefile")
_SETTING = re.compile(
    r"""(?<![\w-])-{0,2}([A-Za-z][\w-]{0,40})["']?"""
    r"(?=(?:,[^()]{0,120}?default)?[ :=]+(\.?\d[\d.e-]*|\"?\$))"
)
_LONGEST = 100_000  # characters; a longer config is data


class Elsewhere:
    def __init__(self, code: Revision, reached: set[str], libraries: tuple[str, ...]) -> None:
        self._code = code
        self._paths = [
            path
            for path in code.tree
            if path not in reached and path != "rra.toml" and not path.startswith(libraries)
        ]

    def _texts(self, suffixes: tuple[str, ...]) -> Iterator[str]:
        for path in (path for path in self._paths if path.endswith(suffixes)):
            if len(text := self._code.text(path)) < _LONGEST or path.endswith(_CODE):
                yield re.sub(r"#.*", "", text)

    @cached_property
    def words(self) -> set[str]:
        """Those of the code that no command reaches."""
        return {word for text in self._texts(_CODE) for word in re.findall(r"\w+", text)}

    @cached_property
    def _settings(self) -> set[tuple[str, str]]:
        return {pair for text in self._texts(_CODE + _SETS) for pair in _SETTING.findall(text)}

    def values(self, setting: str) -> list[object]:
        """Those that other scripts and configs give it."""
        return [typed(value) for name, value in self._settings if is_name_of(setting, name)]
