"""What the rest of a repository holds: the commands at hand may not be all of the paper's."""

import re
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
    def __init__(self, code: Revision, reached: set[str]) -> None:
        self._code = code
        self._reached = reached

    @cached_property
    def _texts(self) -> dict[str, str]:
        paths = [p for p in self._code.tree if p.endswith(_CODE + _SETS) and p not in self._reached]
        texts = ((path, self._code.text(path)) for path in paths)
        kept = ((p, text) for p, text in texts if p.endswith(_CODE) or len(text) < _LONGEST)
        return {path: re.sub(r"#.*", "", text) for path, text in kept}

    @cached_property
    def words(self) -> set[str]:
        """Those of the code that no command reaches."""
        texts = (text for path, text in self._texts.items() if path.endswith(_CODE))
        return {word for text in texts for word in re.findall(r"\w+", text)}

    @cached_property
    def _settings(self) -> set[tuple[str, str]]:
        texts = (text for path, text in self._texts.items() if path != "rra.toml")
        return {pair for text in texts for pair in _SETTING.findall(text)}

    def values(self, setting: str) -> list[object]:
        """Those that other scripts and configs give it."""
        return [typed(value) for name, value in self._settings if is_name_of(setting, name)]
