"""The languages of research code. A new one is a `Language` and an entry in `LANGUAGES`."""

from collections.abc import Iterable

from rra.codebase.languages.language import Language
from rra.codebase.languages.python import Python
from rra.codebase.languages.r import R
from rra.codebase.python.module import Module
from rra.codebase.revision import Revision

LANGUAGES: tuple[Language, ...] = (Python(), R())

SCRIPT_SUFFIXES = tuple(suffix for each in LANGUAGES for suffix in each.scripts)
NOTEBOOK_SUFFIXES = tuple(suffix for each in LANGUAGES for suffix in each.notebooks)


def language_of(path: str) -> Language | None:
    return next((each for each in LANGUAGES if path.endswith(each.scripts + each.notebooks)), None)


def modules_of(code: Revision, paths: Iterable[str]) -> list[Module]:
    """Those of the files whose language has an index."""
    found = (language.index(code, path) for path in paths if (language := language_of(path)))
    return [module for module in found if module]
