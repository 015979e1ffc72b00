"""What the Reviewer finds by rules, at each of its checkpoints."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

from rra.artifact.rendering import shorten
from rra.base.units import counted
from rra.checks.code.hazards import hazards
from rra.execution.ledger import Ledger
from rra.execution.version import Version
from rra.extract import mentions_traceback
from rra.measure.downloads import changed_downloads
from rra.measure.outcome import was_stopped
from rra.pipeline.context import BuildContext
from rra.pipeline.pitfalls.stated import ask_for_pitfalls
from rra.pipeline.repairs.propose import stopping_place
from rra.pipeline.stage_results import Measured, Planned
from rra.pipeline.stages.history import earlier_commits
from rra.pipeline.stages.integrity import change_warnings, shipped_with
from rra.records.expansion.compact import cells_of
from rra.records.ledger import RunEntry
from rra.records.results import Finding

Checkpoint = Literal["plan", "execution", "handoff"]

_WORDS_OF_AN_AMENDMENT = 40  # the ledger and the manifest have all of it


def _static_hazards(ctx: BuildContext, given: Planned) -> Iterator[Finding]:
    reached = dict.fromkeys(path for reach in given.reaches.values() for path in reach.files)
    return hazards(given.code, reached)


def _failed_lines(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    for name, series in given.scored.items():
        if (fault := series.fault) and fault.line:
            path, line = stopping_place(ctx, given, series.experiment, fault) or (None, None)
            if path or fault.code == "source-missing":
                message = f"{name} stopped here: {fault.line}"
                yield Finding(
                    code=fault.code, severity="error", message=message, path=path, line=line
                )


def _fixed_commands(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    for entry in ctx.ledger.plans[-1:]:
        if entry.maker == "rule" and given.repairs.commands:
            yield Finding(code="stale-command", severity="warning", message=entry.reason)


def _survived_errors(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    for name, series in given.scored.items():
        for run in series.completed:
            if mentions_traceback(ctx.layout.root / run.folder):
                message = (
                    f"Run {run.index} of {name} printed a traceback and went on. Check in "
                    f"{run.folder} that no part of the work was skipped."
                )
                yield Finding(code="error-survived", severity="warning", message=message)
                break


def _changed_downloads(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    for name, series in given.scored.items():
        yield from changed_downloads(name, *series.fetched)


def _unmet_stops(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    for name, series in given.scored.items():
        folders = [ctx.layout.root / run.folder for run in series.completed]
        if series.experiment.stop and not all(map(was_stopped, folders)):
            message = f"A run of {name} ended before its stop line, so it may have done less work."
            yield Finding(code="stop-unmet", severity="warning", message=message)


def _unused_gpus(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    for name, series in given.scored.items():
        on_cpu = [run for run in series.completed if not run.resources.gpus]
        if series.experiment.resources.gpus and on_cpu:
            message = f"{name} asks for a GPU, but run {on_cpu[0].index} ran on the CPU alone."
            yield Finding(code="gpu-unused", severity="warning", message=message)


def _late_edits(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    """A rule cannot see the paper's value, so its repairs do not count."""
    tree = dict(given.pinned.source.files)
    ordered = sorted(given.code.changes, key=lambda change: change.maker == "rule")
    trees = [given.code.tree]
    for change in ordered:
        trees += [tree] if change.maker == "rule" else []
        changed = tree | {file.path: file.after for file in change.files}
        tree = {path: sha256 for path, sha256 in changed.items() if sha256}
    seen = [run for run in ctx.ledger.runs.values() if run.kind == "scored" and run.exit == 0]
    blind = [Version(each, ctx.layout.src, ctx.layout.root) for each in trees]
    if names := sorted({r.experiment for r in seen if not any(each.holds(r) for each in blind)}):
        message = (
            f"The code was changed after {', '.join(names)} had given results. The ledger has "
            "the earlier runs."
        )
        yield Finding(code="code-amended", severity="warning", message=message)


def _copied_values(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    for task in (each for each in given.tasks if not each.operands):
        for path in shipped_with(ctx, given, task):
            message = (
                f"The line that {task.id} was read from stands in this shipped file, which the "
                "run read. If the run should make that file, list it under outputs."
            )
            yield Finding(code="value-shipped", severity="warning", message=message, path=path)


def _statistics(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    tables = cells_of(given.plan)
    for task in given.tasks:
        if task.k_assumed and task.reported is not None and task.n > 1 and not task.operands:
            message = (
                f"{tables.get(task.id, task.id)}: the paper's mean is assumed to be of {task.k} "
                "runs, like ours. Set paper_runs if the paper says how many."
            )
            yield Finding(code="paper-runs-assumed", severity="note", message=message)
        is_of_one_run = task.statistic == "single" and not task.spreads
        if task.basis == "interval" and is_of_one_run and task.reported is not None:
            low, high = min(task.values), max(task.values)
            if not low <= task.reported <= high:
                message = (
                    f"{task.id}: no run reached the paper's {task.printed}; they lie from {low:g} "
                    f"to {high:g}. It counts as reproduced only since one more run might."
                )
                yield Finding(code="beyond-every-run", severity="warning", message=message)
        if task.status == "mismatch" and task.value and task.reported:
            power = math.log10(abs(task.reported / task.value))
            if abs(power) > 1.9 and abs(power - round(power)) < 0.05:
                message = (
                    f"{task.id}: the paper's value is about {10.0 ** round(power):g} times the "
                    "measured one. If their units differ, set scale."
                )
                yield Finding(code="scale-suspect", severity="warning", message=message)


def _history(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    """Whatever a reader needs in order to judge whether a result was chosen."""
    is_draft = True  # until a person has stated a plan, it is the work of agents to change it
    for before, entry in pairwise(ctx.ledger.plans):
        is_draft &= before.maker in ("rule", "model")
        what = shorten(entry.reason, _WORDS_OF_AN_AMENDMENT)
        if entry.after_results and entry.maker != "rule":
            message = f"The plan was amended after results had been seen. {what}"
            yield Finding(code="plan-amended", severity="warning", message=message)
        elif entry.maker == "model" and not is_draft:
            message = f"A model amended the plan, before any result. {what}"
            yield Finding(code="plan-amended", severity="warning", message=message)
    scored = [run for series in given.scored.values() for run in series.runs.values()]
    yield from about_runs(ctx.ledger, scored)


def about_runs(ledger: Ledger, scored: Sequence[RunEntry]) -> Iterator[Finding]:
    repeated = Counter(run.experiment for run in scored if len(ledger.attempts(run.key)) > 1)
    for name, count in repeated.items():
        message = (
            f"{counted(count, 'run')} of {name} had to be made again, after a failure, a time-out "
            "or an edit to the recorded output. The last attempt counts; the ledger has all."
        )
        yield Finding(code="run-repeated", severity="warning", message=message)
    if any(run.sandbox == "none" for run in scored):
        message = (
            "The runs had no sandbox: the code could reach the building machine's files and the "
            "network, so it may depend on something that this artifact lacks."
        )
        yield Finding(code="no-sandbox", severity="warning", message=message)
    if any(not run.is_fully_traced for run in scored if not run.exit):
        message = (
            "Only the files that Python itself opened are known: the runs could not be traced."
        )
        yield Finding(code="reads-untraced", severity="note", message=message)


CHECKS: dict[Checkpoint, tuple[Callable[[BuildContext, Any], Iterator[Finding]], ...]] = {
    "plan": (_static_hazards,),
    "execution": (
        _static_hazards,
        _failed_lines,
        change_warnings,
        _fixed_commands,
        _survived_errors,
        _unmet_stops,
        _unused_gpus,
        _changed_downloads,
        _copied_values,
        _statistics,
        earlier_commits,
    ),
    "handoff": (_history, _late_edits, ask_for_pitfalls),
}
