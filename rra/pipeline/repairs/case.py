"""What a repair rule is shown."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rra.codebase.python.imports import Reach
from rra.codebase.revision import Revision
from rra.records.edits import Replacement
from rra.records.plan import Experiment

_MISSING = (
    r"""(?:No such file or directory|Read-only file system|Permission denied): b?u?['"](.+?)['"]""",
    r"""non-existent directory: '(.+)'""",
    r"""(?:File |directory |file )b?'?([^'\s]+)'? does not exist""",
    r"""Error: (\S+) not found\.""",
    r"""cannot open (?:compressed )?file '(.+?)'""",
    r"""(?:^|: )([^\s:]+): No such file or directory$""",
    r"""cd: can't cd to (.+)""",
)


@dataclass(frozen=True)
class Case:
    code: Revision
    experiment: Experiment
    reach: Reach
    names: tuple[str, ...]  # what the repository is called
    error: str = ""  # the decisive line of its last failure, if it has run and failed
    stopped_at: str = ""  # the source of the statement that raised it
    runs_alike: bool = False  # all its runs gave the same values
    started_in: str | None = None  # the outermost file of the code in that failure's traceback
    owner: str | None = None  # of the repository, where its address is known

    @property
    def files(self) -> list[str]:
        return self.reach.files

    @property
    def folder(self) -> str:
        """Where its relative paths start."""
        return self.experiment.folder

    @property
    def missing(self) -> str | None:
        """The path that the error complains of."""
        found = (re.search(pattern, self.error) for pattern in _MISSING)
        return next((match[1] for match in found if match), None)

    def python(self) -> list[str]:
        return [path for path in self.files if self.code.is_python(path)]

    def exists(self, path: str) -> bool:
        path = posixpath.normpath(path)
        return path in self.code.tree or (not path.startswith("..") and self.code.has_folder(path))

    def rewrite(
        self, paths: Iterable[str], pattern: str, new: str | Callable[[re.Match[str]], str]
    ) -> tuple[Replacement, ...]:
        """Replacements that apply a substitution to each line of code that it changes."""
        replacements = []
        for path in paths:
            is_notebook = path.endswith(".ipynb")
            for shown in dict.fromkeys(self.code.text(path).split("\n")):
                has_magics = path.endswith((".ipynb", ".qmd"))
                line = shown.replace("pass  # ", "", 1) if has_magics else shown
                changed = re.sub(pattern, new, line)
                if changed != line and not re.match(r"\s*#(?!!)", line):
                    if is_notebook:  # the line is a JSON string there
                        is_ascii = (self.code.read(path) or b"").isascii()
                        line, changed = (
                            json.dumps(text, ensure_ascii=is_ascii)[1:-1]
                            for text in (line, changed)
                        )
                    replacements.append(
                        Replacement(path=path, find=line, replace=changed, lines=True)
                    )
        return tuple(replacements)


def first_sign(replacements: tuple[Replacement, ...]) -> str:
    """The trigger of a rule that needs no error."""
    return f"{replacements[0].path} has: {replacements[0].find.strip()}"
