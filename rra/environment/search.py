"""The order in which recipes are tried, given how each earlier one failed."""

import datetime
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace

from rra.base.files import digest
from rra.environment.candidates import Candidate, candidates_in_order, recipes
from rra.environment.errors import error_kind
from rra.environment.fit import FilesOf
from rra.environment.futile import asks_for_what_is_gone, would_repeat
from rra.environment.interpreters import Interpreters
from rra.environment.recipe_fixes import LACKS_A_LIBRARY, blames_python, fixed, with_fix
from rra.environment.removals import last_worked
from rra.records.manifest import Recipe
from rra.records.plan import Overrides
from rra.records.survey import Survey

_REDATED = "dated by a name that the code uses, and that was then removed"
_UNDATED = "the package index gives no upload dates, so versions are today's"
_MOST_FIXES = 12
_MOST_RUN_FAILURES = 4  # environments in which the code fails, before the fault is called its own


def identity(recipe: Recipe) -> str:
    """What decides the outcome."""
    unused = {"rung", "mends", "fix_kinds"}
    if not (recipe.requirements or recipe.conda):
        unused.add("date")
    return digest(recipe.model_dump(mode="json", exclude=unused))


@dataclass
class RecipeSearch:
    survey: Survey
    overrides: Overrides
    interpreters: Interpreters
    error_of: Callable[[Recipe], str | None]  # None until it has been tried and refused
    for_cpu: Callable[[Recipe], Recipe | None]
    files_of: FilesOf = lambda _: []
    failures: list[tuple[Recipe, str]] = field(default_factory=list)  # after their last fix
    dead_ends: list[Recipe] = field(default_factory=list)  # they installed, and a run failed
    is_redated: bool = False  # the date comes from an error, and is not the code's own

    def __iter__(self) -> Iterator[Recipe]:
        undated = False
        for candidate in candidates_in_order(self.survey, self.overrides):
            if undated:
                candidate = replace(candidate, date=None)
            given = (self.survey, self.overrides, self.interpreters, self.files_of)
            for recipe in recipes(candidate, *given):
                if any(would_repeat(recipe, *failure) for failure in self.failures):
                    continue
                is_gone = any(asks_for_what_is_gone(recipe, *each) for each in self.failures)
                if is_gone and not candidate.relaxes:
                    continue
                is_redated = self.is_redated and recipe.date
                first = with_fix(recipe, "date", _REDATED) if is_redated else recipe
                error = yield from self._try(first, candidate)
                when = None if undated or self.overrides.date else last_worked(error)
                if when and when < (self.survey.date or datetime.date.max):
                    survey = replace(self.survey, date=when)
                    yield from replace(self, survey=survey, is_redated=True)
                    return
                if error_kind(error) == "undated-index":
                    undated = True
                    newest = with_fix(recipe, "date", _UNDATED, date=None)
                    error = yield from self._try(newest, candidate)
                if len(self.dead_ends) >= _MOST_RUN_FAILURES:
                    return
                if error_kind(error) == "run" and not blames_python(error):
                    break  # the same packages on another Python would fail in the same way

    def _try(self, recipe: Recipe, candidate: Candidate) -> Generator[Recipe, None, str]:
        """Try a recipe, and fix it for as long as its errors allow. Returns the last error."""
        error, started = "", None
        for _ in range(_MOST_FIXES):
            for each in filter(None, (self.for_cpu(recipe), recipe)):
                if self.error_of(each) is None:
                    yield each
                error = self.error_of(each) or ""
                # The CUDA build is worth its download only if the CPU build is at fault.
                blames_cpu_build = each is not recipe and LACKS_A_LIBRARY.search(error)
                if error_kind(error) == "run" and not blames_cpu_build:
                    started = each
                    break
            if not (better := fixed(recipe, error, relax=candidate.relaxes)):
                break
            recipe = better
        self.failures.append((recipe, error))
        if started and identity(started) not in map(identity, self.dead_ends):
            self.dead_ends.append(started)
        return error
