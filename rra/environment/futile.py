"""Whether a recipe would only meet an error again that another has met."""

import re

from rra.base.requirements import name_of
from rra.environment.errors import AFTER_THE_DATE, error_kind
from rra.records.manifest import Recipe

_NOT_ON_CONDA = re.compile(r"No candidates were found for ([\w.-]+)")
_NOT_ON_THE_INDEX = re.compile(
    r"Because (?:there is no version of|(?=\S+ was not found in the)) ?([\w.-]+).* you require"
)
_OF_R = re.compile(r"could not find function|is not an exported|no package called|\bError in \S")


def would_repeat(recipe: Recipe, failed: Recipe, error: str) -> bool:
    """`failed` is one that no fix could save."""
    kind, conda = error_kind(error), _conda_names(recipe)
    if kind == "conda-conflict":  # without versions, and at every date
        if absent := _NOT_ON_CONDA.search(error):
            is_same_python = recipe.conda_python and recipe.python == failed.python
            return is_same_python if absent[1] == "python" else name_of(absent[1]) in conda
        return not failed.conda_python and _conda_names(failed) <= conda
    if kind == "run" and _OF_R.search(error):  # neither Python nor its packages matter to R
        return recipe.date == failed.date and bool(conda)
    is_only_r = recipe.r_sources and not (recipe.requirements or failed.requirements)
    return bool(kind == "setup" and is_only_r) and (recipe.date, conda) == (
        failed.date,
        _conda_names(failed),
    )


def asks_for_what_is_gone(recipe: Recipe, failed: Recipe, error: str) -> bool:
    """A pinned release that the index lacks is lacking for every Python, and at every date."""
    gone = _NOT_ON_THE_INDEX.match(error)
    if not gone or error.endswith(AFTER_THE_DATE):
        return False
    ours, theirs = (
        {x for x in (*each.requirements, *each.constraints) if name_of(x) == name_of(gone[1])}
        for each in (recipe, failed)
    )
    is_required = not ours.isdisjoint(recipe.requirements)
    return is_required and any("==" in line and ";" not in line for line in ours & theirs)


def _conda_names(recipe: Recipe) -> set[str]:
    return set(map(name_of, recipe.conda)) - {"python"}
