"""The makefile, modules and programs that a command or a script starts, other than by path."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from rra.codebase.commands.targets import recipes_of
from rra.codebase.filenames import JUSTFILES, MAKEFILES, join
from rra.codebase.languages import NOTEBOOK_SUFFIXES, language_of
from rra.codebase.shell import quoted_in, steps_of

_PYTHON = re.compile(r"(?:.*\W)?python[\d.]*\}?")


@dataclass
class Started:
    programs: set[str] = field(default_factory=set)
    folders: list[str] = field(default_factory=list)  # that `cd` goes to
    makefiles: list[str] = field(default_factory=list)  # where the first `make` looks
    modules: list[str] = field(default_factory=list)  # by `python -m`
    snippets: list[str] = field(default_factory=list)  # by `python -c`
    projects: list[str] = field(default_factory=list)  # folders that `quarto render` may mean


@lru_cache(maxsize=256)
def started_by(text: str, path: str) -> Started:
    """`path` is empty for a command. The result is shared, so nobody may alter it."""
    found = Started()
    for script in _scripts(text, path):
        for step in steps_of(script):
            words = [word.text for word in step.words]
            found.programs.add(step.program)
            if step.program == "cd":
                found.folders += words[1:2]
            for at, word in enumerate(words):
                if word in ("make", "gmake") and not found.makefiles:
                    found.makefiles = _makefiles(found.folders, words[at + 1 :])
                elif words[at : at + 2] == ["quarto", "render"]:
                    rest = words[at + 2 :]
                    if not any(each.endswith((*NOTEBOOK_SUFFIXES, ".md")) for each in rest):
                        found.projects += [".", *rest]
                elif _PYTHON.fullmatch(word):
                    _note_python(found, words[at + 1 :])
    return found


def _scripts(text: str, path: str) -> Iterator[str]:
    """Its own shell, and any string that may be run, as by `bash -c` or R's `system`."""
    if language_of(path):
        strings = re.findall(r"""["']([^"'\n]+)["']""", text)
    else:
        is_makefile = posixpath.basename(path) in MAKEFILES or path.endswith(".mk")
        own = [recipe.script for recipe in recipes_of(text)] if is_makefile else [text]
        if posixpath.basename(path) in JUSTFILES:
            own = [recipe.script for recipe in recipes_of(text, indent=" \t")]
        yield from own
        strings = [string for script in own for string in quoted_in(script)]
    yield from (string for string in strings if "python" in string or "&&" in string)


def _makefiles(folders: list[str], arguments: list[str]) -> list[str]:
    def given(short: str, long: str) -> list[str]:
        return re.findall(rf"(?m)^(?:{short}\n?|{long}[=\n])(.+)", "\n".join(arguments))

    folder = join(".", *folders, *given("-C", "--directory"))
    return [join(folder, name) for name in given("-f", "--file") or MAKEFILES]


def _note_python(found: Started, arguments: list[str]) -> None:
    for option, value in zip(arguments, [*arguments[1:], ""], strict=False):
        if option == "-c":
            found.snippets.append(value)
        elif option.startswith("-m"):
            found.modules.append(re.split(r"[^\w.]", option[2:] or value)[0])
        elif option.startswith("-"):
            continue
        return
