"""Environments that failed, in this build or an earlier one: one pitfall for each cause."""

import re
from collections.abc import Iterator

from rra.base.files import to_json, write_file
from rra.base.layout import Layout
from rra.base.record import Record
from rra.base.saved import read_saved
from rra.base.units import counted, listed
from rra.environment.errors import failed_build
from rra.environment.recipe_fixes import blames_python, fixed, version_fixes
from rra.environment.removals import last_worked
from rra.environment.search import identity
from rra.pipeline.context import BuildContext
from rra.pipeline.pitfalls.words import BY_SETUP, NO_FIX
from rra.pipeline.stage_results import Built, Planned
from rra.records.manifest import Attempt, Environment, Pitfall, Recipe

_KEPT = "failed-environments.json"
_TELLING = 250  # characters at the start of an error


class _Failed(Record):
    attempt: Attempt
    declared: dict[str, str | None]  # the hashes of the raw files that list dependencies


def _kept(layout: Layout) -> list[_Failed]:
    return read_saved(layout.record / _KEPT, list[_Failed], "Delete it.") or []


def keep_failure(layout: Layout, given: Planned, attempt: Attempt) -> None:
    """The Builder's own record of it ends when its inputs change, as they do with a fix."""
    raw, kept = given.pinned.source.files, _kept(layout)
    declared = {each.path: raw.get(each.path) for each in given.survey.declared}
    if (failed := _Failed(attempt=attempt, declared=declared)) not in kept:
        write_file(layout.record / _KEPT, to_json([*kept, failed]))


def failed_environments(ctx: BuildContext, given: Built) -> list[tuple[Pitfall, bool]]:
    """Each with whether it took more than adding a package. The most frequent come first."""
    causes: dict[str, dict[str, Attempt]] = {}
    for source, attempt in _attempts(ctx, given):
        # Errors that differ only in their versions, or in where they were cut, have one cause.
        cause = failed_build(attempt.error) or re.sub(r"\d[\w.]*", "", attempt.error)[:_TELLING]
        causes.setdefault(cause, {})[source] = attempt
    return [
        _pitfall(alike, given.environment)
        for alike in sorted(causes.values(), key=len, reverse=True)
    ]


def _attempts(ctx: BuildContext, given: Built) -> Iterator[tuple[str, Attempt]]:
    yield from ((f"attempt:{n}", each) for n, each in enumerate(given.attempts, 1))
    recipes = [each.recipe for each in (*given.attempts, given.environment) if each]
    known, raw = set(map(identity, recipes)), given.pinned.source.files
    for number, each in enumerate(_kept(ctx.layout), 1):
        is_of_this_code = all(raw.get(path) == sha for path, sha in each.declared.items())
        if is_of_this_code and identity(each.attempt.recipe) not in known:
            yield f"earlier-attempt:{number}", each.attempt


def _pitfall(alike: dict[str, Attempt], environment: Environment | None) -> tuple[Pitfall, bool]:
    (source, first), *more = alike.items()
    last = more[-1][1] if more else first
    cause = f"{_meaning(first.error)}This environment failed: {first.recipe.summary}."
    cause += f" So did {counted(len(more), 'more environment')}." if more else ""
    fix, is_hard = NO_FIX, True
    if environment:
        won, answer = environment.recipe, fixed(last.recipe, last.error, relax=True)
        mend = answer.mends[-1] if answer else None
        if mend in won.mends:
            r = environment.conda.get("r-base")
            runtime = f"R {r}" if r else f"Python {environment.python_version}"
            fix = f"{BY_SETUP} installs an environment that works, with {runtime} ({mend})."
            is_hard = mend in version_fixes(won)
        else:
            differences = ", ".join(_differences(first.recipe, environment))
            fix = f"{BY_SETUP} installs {differences or won.summary}."
    return Pitfall(symptom=first.error, cause=cause, fix=fix, source=source), is_hard


def _meaning(error: str) -> str:
    if when := last_worked(error):
        return f"The code uses a name that its package removed in {when:%Y-%m}. "
    if name := failed_build(error):
        return f"{name} does not build from its source. "
    return "The code is for another Python. " if blames_python(error) else ""


def _differences(failed: Recipe, environment: Environment) -> Iterator[str]:
    won = environment.recipe
    if won.python != failed.python:
        yield f"Python {won.python} and not {failed.python}"
    if won.date != failed.date:
        yield f"the releases up to {won.date}" if won.date else "the newest releases"
    was, now = ([*each.requirements, *each.conda, *each.r_sources] for each in (failed, won))
    new, old = [x for x in now if x not in was], [x for x in was if x not in now]
    if new:
        yield listed(new, 4) + (f" in place of {listed(old, 4)}" if old else "")
    elif old:
        yield f"the rest without {listed(old, 4)}"
    if mends := [mend for mend in won.mends if mend not in failed.mends]:
        yield f"with this change: {'; '.join(mends)}"
