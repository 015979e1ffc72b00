"""The recipes that are tried for a snapshot. No error makes them leave its Python packages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rra.environment.errors import error_kind
from rra.environment.recipe_fixes import fixed_exactly
from rra.records.manifest import Recipe

_MOST_FIXES = 12


@dataclass
class ExactSearch:
    first: Recipe
    error_of: Callable[[Recipe], str | None]  # None until it has been tried and refused
    dead_ends: list[Recipe] = field(default_factory=list)  # they installed, and a run failed

    def __iter__(self) -> Iterator[Recipe]:
        recipe = self.first
        for _ in range(_MOST_FIXES):
            if self.error_of(recipe) is None:
                yield recipe
            error = self.error_of(recipe) or ""
            if error_kind(error) == "run":
                self.dead_ends = [recipe]
            if not (better := fixed_exactly(recipe, error)):
                return
            recipe = better
