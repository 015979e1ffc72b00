"""A command that the authors wrote down, or that starts a likely entry point."""

import re
from dataclasses import dataclass
from typing import Literal

from rra.codebase.languages import NOTEBOOK_SUFFIXES
from rra.records.plan import Experiment

Origin = Literal["readme", "script", "make", "notebook", "entry"]

_PLACEHOLDER = re.compile(
    r"<[A-Za-z][^<>]*>|(?<!\S)\[[-A-Za-z][^\]]*\]?"
    r"|(?<![^\s/])(?:\.\.\.|…)|(?<![\w$])\{[\w|, -]+\}|(?i:path[/_-]to|your[_-])|\w\|\w"
)
_SET_FOR_ALL = {"PWD", "PYTHONPATH", "PATH", "HOME"}
_BLANK = re.compile(rf"{_PLACEHOLDER.pattern}|\$(?!\{{?(?:PWD|PYTHONPATH)\b)[\w{{(@*]")
# As in a usage line: --dataset DATASET, --out OUT_DIR.
_METAVARIABLE = re.compile(r"--([\w-]+)[ =]([A-Z][A-Z_]+)(?!\S)")


@dataclass(frozen=True)
class Command:
    line: str  # for a notebook, its path
    workdir: str
    path: str  # the file that it is written in
    number: int  # the line there
    origin: Origin
    script: str | None = None  # the file that it runs; None if the code has no such file
    heading: str = ""  # the title above it
    remark: str = ""  # the sentence or comment that introduces it
    output: str = ""  # what the authors show it to print
    output_number: int = 0
    afterword: str = ""  # the README's words after its block
    block: int = 0  # the first line of its block or recipe. A script is one block
    whole: "Command | None" = None  # what must run in its place, where alone it would lose a part
    parts: "tuple[Command, ...]" = ()  # those that a block, a script or a target runs
    doubt: str = ""  # why it may not be all that the authors ran
    is_compiled: bool = False  # it starts a program that is built first
    is_sample: bool = False  # one of some points that stand for a large grid of nested loops

    @property
    def is_notebook(self) -> bool:
        return self.line == self.script and self.line.endswith(NOTEBOOK_SUFFIXES)

    @property
    def recipe(self) -> list[str]:
        """The name and the arguments of the recipe of just that it calls, if it does."""
        found = re.fullmatch(r"(?:mkdir [^&]+&& )?just((?: [\w$][\w{}.-]*)+)", self.line)
        return found[1].split() if found else []

    @property
    def has_blanks(self) -> bool:
        """Whether the reader is meant to fill something in."""
        if self.parts and self.script is None:  # a whole block sets its own variables
            unset = set(re.findall(r"\$\{?([A-Z]\w*)(?![\w:])", self.line)) - _SET_FOR_ALL
            unset -= set(re.findall(r"(\w+)(?:=| in )", self.line))
            return bool(unset) or any(_PLACEHOLDER.search(part.line) for part in self.parts)
        named = _METAVARIABLE.findall(self.line)
        return not self.is_notebook and bool(
            _BLANK.search(self.line)
            or any(flag.upper().replace("-", "_") == value for flag, value in named)
            or any(re.search("(?:^|_)(?:PATH|DIR|FILE|NAME|FOLDER)$", value) for _, value in named)
        )

    def experiment(self) -> Experiment:
        if self.is_notebook:
            return Experiment(id="main", notebook=self.line)
        return Experiment(id="main", command=self.line, workdir=self.workdir)
