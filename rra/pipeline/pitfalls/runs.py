"""Runs that failed: those that still do, and earlier ones, with what has changed since."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rra.base.files import digest
from rra.base.units import listed, show_duration
from rra.measure.outcome import abnormal_end
from rra.pipeline.context import BuildContext
from rra.pipeline.pitfalls.changes import fix_by, is_same_error, reason_of
from rra.pipeline.pitfalls.words import BY_SETUP, NO_FIX
from rra.pipeline.stage_results import Measured
from rra.pipeline.stages.freeze import changes_since, reason_after
from rra.records.fault import Fault
from rra.records.ledger import RunEntry
from rra.records.manifest import Change, Pitfall

_KNOWN = {
    "data-unavailable": ("A data file could not be had", "Put it in DATA_ROOT; see Artifacts."),
    "interactive-prompt": ("The code waits for a person", "Remove the prompt or the debugger."),
    "missing-file": ("The code opens a file that is not in src/", "Obtain it from the authors."),
    "source-missing": ("The module is not in the repository", "Obtain it from the authors."),
    "network-needed": ("The code downloads, and the build had no network", "Run it with one."),
    "out-of-memory": ("The building machine had too little memory", "Use a larger one."),
}


def still_failing(ctx: BuildContext, given: Measured) -> Iterator[Pitfall]:
    for name, series in given.scored.items():
        if (fault := series.fault) and fault.line and fault.code != "no-environment":
            why, fix = _KNOWN.get(fault.code, ("Not established", NO_FIX))
            why = f"{why}. It ends the experiment {name}."
            line = ctx.engine.scrub(fault.line)
            yield Pitfall(symptom=line, cause=why, fix=fix, source=f"experiment:{name}")


@dataclass(frozen=True)
class _Failure:
    run: RunEntry
    fault: Fault
    line: str


class EarlierFailures:
    """The ledger's failed runs that no result rests on any more."""

    def __init__(self, ctx: BuildContext, given: Measured) -> None:
        self._ctx, self._given = ctx, given

    @cached_property
    def _failures(self) -> list[_Failure]:
        ctx, given = self._ctx, self._given
        series = (*given.scored.values(), *given.smoke.values())
        current = {run.id for each in series for run in each.runs.values()}
        alike: dict[object, RunEntry] = {}
        for run in ctx.ledger.runs.values():
            # A pipe can hide a crash behind exit status 0, but not in the engine's own probes.
            is_scored = run.kind in ("scored", "smoke")
            if run.id not in current and (is_scored or (run.kind == "diagnostic" and run.exit)):
                state = (run.plan_sha256, run.code_sha256, run.environment_sha256)
                alike.setdefault((run.kind, run.experiment, run.exit, *state), run)
        ended = ((run, abnormal_end(run, ctx.layout.root)) for run in alike.values())
        return [
            _Failure(run, fault, ctx.engine.scrub(fault.line or fault.cause))
            for run, fault in ended
            if fault
        ]

    def line_of(self, trigger: str) -> str | None:
        """The error line of a run, a trial or an agent's run, if the trigger quotes one."""
        return next((e.line for e in self._failures if is_same_error(trigger, e.line)), None)

    def pitfalls(self) -> tuple[list[Pitfall], set[str]]:
        """Also the ids of the changes that these stand for."""
        given, explained = self._given, set[str]()
        told = {attempt.error for attempt in given.attempts}
        told |= {line for each in given.code.changes if (line := self.line_of(each.trigger))}
        found: dict[str, Pitfall] = {}
        for each in reversed(self._failures):  # the last with an error is nearest to its fix
            is_new = each.line not in told and each.line not in found
            if is_new and each.run.kind != "diagnostic" and self._is_of_this_code(each):
                changes = self._changes_since(each.run)
                found[each.line] = self._pitfall(each, changes)
                explained |= {change.id for change in changes if not changes[1:]}
        return [*found.values()][::-1], explained

    def _is_of_this_code(self, failure: _Failure) -> bool:
        """Not of raw code that has since changed, and no slip in a script that was added."""
        code, raw = self._given.code, self._given.pinned.source.files
        touched = {file.path for change in code.changes for file in change.files}
        read = {path: failure.run.inputs[f"src/{path}"] for path in failure.run.shipped_reads}
        differing = {path for path, sha in read.items() if code.tree.get(path) != sha}
        stopped_in = "".join(f"/{path}" for path, _ in failure.fault.frames[-1:])
        is_slip = any(stopped_in.endswith(f"/{path}") for path in differing - raw.keys())
        return differing <= touched and not is_slip

    def _now(self, run: RunEntry) -> RunEntry | None:
        """The run that stands in its place."""
        series = self._given.scored.get(run.experiment)
        return (
            series.runs.get(run.index, next(iter(series.runs.values()), None)) if series else None
        )

    def _changes_since(self, run: RunEntry) -> list[Change]:
        """Those that it lacked, without the ones that answer another error."""
        given, now = self._given, self._now(run)
        tree: dict[str, str | None] = dict(given.code.tree)
        later: list[Change] = []
        for change in reversed(given.code.changes):
            if digest({path: sha for path, sha in tree.items() if sha}) == run.code_sha256:
                break
            tree |= {file.path: file.before for file in change.files}
            later.insert(0, change)

        def is_felt(change: Change) -> bool:
            paths = (f"src/{file.path}" for file in change.files)
            return not now or any(run.inputs.get(path) != now.inputs.get(path) for path in paths)

        later = [each for each in later if each.maker != "rule" and not self.line_of(each.trigger)]
        felt = [*filter(is_felt, later)]
        return felt if felt or any(self._settings_since(run)) else later

    def _settings_since(self, run: RunEntry) -> Iterator[str]:
        given, now = self._given, self._now(run)
        if planned := changes_since(self._ctx, run, given.plan):
            yield f"The plan has changed since: {'; '.join(planned)}."
        if now and now.environment_sha256 != run.environment_sha256 and given.environment:
            yield f"{BY_SETUP} now installs {given.environment.recipe.summary}."
        data = (p for p in (now.inputs if now else ()) if p.startswith("data/"))
        if supplied := [path for path in data if path not in run.inputs]:
            yield f"The run now reads {listed(supplied, 3)}."
        if now and now.network and not run.network:
            yield "The run now has the network."
        if now and run.exit is None and now.limit > run.limit:
            yield f"The run now has {show_duration(now.limit)}."

    def _pitfall(self, failure: _Failure, changes: list[Change]) -> Pitfall:
        run = failure.run
        reasons = [*map(reason_of, changes), reason_after(self._ctx, run)]
        known = _KNOWN.get(failure.fault.code, ("Not established",))[0]
        why = " ".join(dict.fromkeys(filter(None, reasons)))
        fixes = [*([fix_by(self._given, changes)] if changes else []), *self._settings_since(run)]
        return Pitfall(
            symptom=failure.line,
            cause=why or f"{known}. It ended an earlier run of {run.experiment}.",
            fix=" ".join(fixes) or "It did not come again, though the record shows no change.",
            source=f"run:{run.id}",
        )
