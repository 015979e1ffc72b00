"""Gather the pitfalls, with the main obstacle first."""

from collections.abc import Iterator

from rra.pipeline.context import BuildContext
from rra.pipeline.pitfalls import avoided, changes, environments, runs
from rra.pipeline.pitfalls.stated import stated_pitfalls
from rra.pipeline.pitfalls.words import publishable
from rra.pipeline.stage_results import Measured
from rra.records.manifest import Pitfall


def pitfalls_of(ctx: BuildContext, given: Measured) -> tuple[Pitfall, ...]:
    """No sign is given twice. Only what was seen is ever called an error."""
    raw, found = given.raw_code(), dict[str, Pitfall]()
    for each in _in_order(ctx, given):
        words = {name: getattr(each, name) for name in ("symptom", "cause", "fix")}
        words = {name: publishable(ctx, raw, text) for name, text in words.items()}
        found.setdefault(words["symptom"], each.model_copy(update=words))
    return tuple(found.values())


def _in_order(ctx: BuildContext, given: Measured) -> Iterator[Pitfall]:
    """What took judgement stands before what any reader would have solved in a minute."""
    still_open = list(runs.still_failing(ctx, given))
    ending = {each.symptom for each in still_open}
    failures = runs.EarlierFailures(ctx, given)
    of_runs, explained = failures.pitfalls()
    failed = environments.failed_environments(ctx, given)
    hard, easy = ([p for p, is_hard in failed if is_hard == kind] for kind in (True, False))
    repairs, others = changes.from_changes(given, failures.line_of, explained)
    overcome = [
        *hard,
        *of_runs,
        *repairs,
        *(avoided.avoided(given, given.environment) if given.environment else ()),
        *others,
        *easy,
        *(avoided.undeclared(given, given.environment) if given.environment else ()),
    ]
    overcome = [each for each in overcome if each.symptom not in ending]
    yield from stated_pitfalls(given)
    if any(series.completed for series in given.scored.values()):
        yield from (*overcome, *still_open)
    else:
        yield from (*still_open, *overcome)
