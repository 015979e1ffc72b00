"""Changes to the code, as the obstacles that they answer."""

from collections.abc import Callable, Collection, Sequence

from rra.base.tree import by_folder
from rra.base.units import listed
from rra.codebase.worktree import NO_REASON, OWN_EDIT
from rra.pipeline.hand_in.changes import NO_TRIGGER
from rra.pipeline.stage_results import Measured
from rra.pipeline.stages.planner import BY_THE_PLAN
from rra.records.diffs import lines_with
from rra.records.manifest import Change, Pitfall

_SHORTEST_QUOTE = 12  # characters; fewer may stand in any error


def is_same_error(trigger: str, line: str) -> bool:
    short, long = sorted((" ".join(text.split()) for text in (trigger, line)), key=len)
    return short == long or (len(short) >= _SHORTEST_QUOTE and short in long)


def _trigger_of(change: Change) -> str | None:
    return None if change.trigger in (NO_TRIGGER, OWN_EDIT, BY_THE_PLAN) else change.trigger


def reason_of(change: Change) -> str:
    """With the sign that its maker named. Empty if neither was given."""
    reason = "" if change.reason == NO_REASON else f"{change.reason.rstrip('.')}."
    trigger = _trigger_of(change)
    return f"{reason} The sign that was named: {trigger.rstrip('.')}." if trigger else reason


def fix_by(given: Measured, changes: Sequence[Change]) -> str:
    paths = dict.fromkeys(file.path for change in changes for file in change.files)
    names = listed(by_folder(paths, given.pinned.source.files), 3)
    return (
        f"Already made in src/ ({names}): see {listed([c.id for c in changes])} in change_log.md."
    )


def from_changes(
    given: Measured, line_of: Callable[[str], str | None], explained: Collection[str]
) -> tuple[list[Pitfall], list[Pitfall]]:
    """The repairs without which the code does not run, and the others.

    `line_of` gives the error line in the record that a trigger quotes. A change that names no sign
    and replaces no line, such as a driver, shows no obstacle.
    """
    repairs, others = list[Pitfall](), list[Pitfall]()
    for change in (each for each in given.code.changes if each.id not in explained):
        trigger = _trigger_of(change)
        seen = line_of(trigger) if trigger else None
        if symptom := seen or trigger or _replaced_line(change):
            is_reported = trigger and change.maker != "rule"
            pitfall = Pitfall(
                symptom=symptom,
                cause=change.reason,
                fix=fix_by(given, [change]),
                source=f"change:{change.id}",
                basis="seen" if seen else "reported" if is_reported else "found",
            )
            (repairs if seen or (trigger and change.section == "run") else others).append(pitfall)
    return repairs, others


def _replaced_line(change: Change) -> str | None:
    if change.section == "convenience" or change.reason == NO_REASON:
        return None
    lines = (
        f"{file.path} has: {line.strip()[:200]}"
        for file in change.files
        for line in (lines_with("-", file) if file.after else ())
        if line.strip()
    )
    return next(lines, None)
