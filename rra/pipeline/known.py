"""What is known when a turn starts: the environment's state, what failed, and what was left out."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from rra.base.units import counted, listed
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Measured, Targets

_LEFT_OUT = ("commands-left-out", "file-left-out", "no-tasks", "paper-unread", "tasks-dropped")
_MOST = 8  # lines of each kind


def known(ctx: BuildContext, given: Targets, shown: Callable[[str], str]) -> list[str]:
    """`shown` masks what a run printed. An installer prints no measured value."""
    if isinstance(given, Measured):
        return [*state_of(given), *map(shown, failures_of(given))]
    if given.draft.state and not ctx.has_results:
        first, *others = given.draft.state
        failures = map(shown, given.draft.failures)
        return [f"Rules tried the drafted commands. {first}", *others, *failures]
    is_untried = not (given.recipe or given.implementation or ctx.ledger.runs)
    return ["No run has been made yet, and no environment is known to work."] if is_untried else []


def left_out(given: Targets) -> list[str]:
    found = (each for findings in given.findings.values() for each in findings)
    said = (
        f"{each.place}: {each.message}".lstrip(": ") for each in found if each.code in _LEFT_OUT
    )
    return list(dict.fromkeys(said))[:_MOST]


def state_of(measured: Measured) -> Iterator[str]:
    if not measured.environment:
        tries = counted(len(measured.attempts), "attempt")
        errors = dict.fromkeys(each.error[:300] for each in measured.attempts)
        yield f"**No environment could be built** in {tries}, so nothing has run."
        yield from (f"Its error: {each}" for each in list(errors)[:3])
    else:
        yield f"An environment is installed: {measured.environment.recipe.summary}."


def failures_of(measured: Measured) -> Iterator[str]:
    failed = defaultdict(list)
    for name, series in measured.scored.items() if measured.environment else ():
        if fault := series.fault:
            cause = fault.cause
            cause += f" {fault.line}" if fault.line and fault.line not in cause else ""
            failed[cause[:500], bool(series.runs)].append(name)
    for (cause, has_run), names in list(failed.items())[:_MOST]:
        yield f"{listed(names, 5)} {'failed' if has_run else 'did not start'}: {cause}"
    if len(failed) > _MOST:
        yield f"There are {len(failed) - _MOST} more kinds of failure."
