"""What `rra` must know of a programming language to find, run and read its code."""

from collections.abc import Sequence
from typing import Protocol

from rra.codebase.python.module import Module
from rra.codebase.revision import Revision
from rra.records.survey import Survey


class Language(Protocol):
    interpreter: str  # the program that runs a script
    scripts: tuple[str, ...]  # suffixes
    notebooks: tuple[str, ...]

    def index(self, code: Revision, path: str) -> Module | None:
        """None if its files can only be searched as text. The audit then says so."""

    def with_needs(
        self, survey: Survey, code: Revision, paths: Sequence[str], commands: str
    ) -> Survey:
        """Add what this language needs installed. `paths` are all that `commands` reach."""
