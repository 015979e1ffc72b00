"""The order in which recipes are tried, given how each earlier one failed."""

import datetime
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace

from rra.base.files import digest
from rra.environment.candidates import Candidate, recipes, rungs
from rra.environment.interpreters import Interpreters
from rra.environment.recipe_fixes import LACKS_A_LIBRARY, blames_python, mend
from rra.environment.removals import last_worked
from rra.records.manifest import Recipe
from rra.records.plan import Overrides
from rra.records.survey import Survey

UNDATED_INDEX = "The package index gives no upload dates"
IN_A_RUN = "A run failed: "

_MOST_MENDS = 12
_MOST_RUN_FAILURES = 4  # environments in which the code fails, before the fault is called its own


def identity(recipe: Recipe) -> str:
    """What decides the outcome."""
    unused = {"rung", "mends"} | (set() if recipe.requirements or recipe.conda else {"date"})
    return digest(recipe.model_dump(mode="json", exclude=unused))


@dataclass
class RecipeSearch:
    survey: Survey
    overrides: Overrides
    interpreters: Interpreters
    error_of: Callable[[Recipe], str | None]  # None until it has been tried and refused
    leaner: Callable[[Recipe], Recipe | None]  # the same with a CPU build of torch
    dead_ends: list[Recipe] = field(default_factory=list)  # they installed, and a run failed
    notes: tuple[str, ...] = ()  # why the date is not the code's own

    def __iter__(self) -> Iterator[Recipe]:
        undated = False
        for rung in rungs(self.survey, self.overrides):
            if undated:
                rung = replace(rung, date=None)
            for recipe in recipes(rung, self.survey, self.overrides, self.interpreters):
                notes = self.notes if recipe.date else ()
                error = yield from self._mended(recipe.model_copy(update={"mends": notes}), rung)
                when = None if undated or self.overrides.date else last_worked(error)
                if when and when < (self.survey.date or datetime.date.max):
                    why = ("dated by a name that the code uses, and that was then removed",)
                    yield from replace(self, survey=replace(self.survey, date=when), notes=why)
                    return
                if error.startswith(UNDATED_INDEX):
                    undated = True
                    why = (f"{UNDATED_INDEX.lower()}, so versions are today's",)
                    error = yield from self._mended(
                        recipe.model_copy(update={"date": None, "mends": why}), rung
                    )
                if len(self.dead_ends) >= _MOST_RUN_FAILURES:
                    return
                if error.startswith(IN_A_RUN) and not blames_python(error):
                    break  # the same packages on another Python would fail alike

    def _mended(self, recipe: Recipe, rung: Candidate) -> Generator[Recipe, None, str]:
        """Try a recipe, and mend it for as long as its errors allow. Returns the last error."""
        error, started = "", None
        for _ in range(_MOST_MENDS):
            for each in filter(None, (self.leaner(recipe), recipe)):
                if self.error_of(each) is None:
                    yield each
                error = self.error_of(each) or ""
                # The larger build is worth its download only if the leaner one is at fault.
                if error.startswith(IN_A_RUN) and not (
                    each is not recipe and LACKS_A_LIBRARY.search(error)
                ):
                    started = each
                    break
            if not (better := mend(recipe, error, relax=rung.relaxes)):
                break
            recipe = better
        if started and identity(started) not in map(identity, self.dead_ends):
            self.dead_ends.append(started)
        return error
