"""What the ledger shows was tried before the result that is stated."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from rra.auditor.rereading import Rereader
from rra.auditor.stored_build import LEDGER, StoredBuild
from rra.auditor.suspicions import SuspectedViolation
from rra.auditor.traced_task import TracedTask
from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.units import counted, listed
from rra.execution.version import Version
from rra.extract import with_seed
from rra.measure.series import Observed, judged
from rra.records.audit import Disposition, Violation
from rra.records.expansion.compact import cells_of
from rra.records.fault import Fault
from rra.records.ledger import PlanEntry, RunEntry
from rra.records.plan import Experiment, Plan, Task
from rra.records.planfile import parse_plan
from rra.records.results import TaskResult
from rra.verdict.judge import Judge
from rra.verdict.recount import printed_of

_JUDGING = ("statistic", "ddof", "paper_runs", "scale", "tolerance", "spread", "inner_runs")
_PLAN = "record/plan.toml"


@dataclass(frozen=True)
class _Attempt:
    """The scored runs of one experiment that stood at some time, with the plan then in force."""

    plan: Plan
    experiment: Experiment
    runs: tuple[RunEntry, ...]
    line: int  # of the entry that superseded it


class History:
    def __init__(self, stored: StoredBuild) -> None:
        self._stored, self._rereader = stored, Rereader(stored)
        self._lost: list[int] = []  # lines of plans that saw results, and are not in the record
        self._attempts = list(self._walk())
        self._by_plan: list[tuple[Plan, list[_Attempt], dict[str, list[_Attempt]]]] = []
        for attempt in self._attempts:  # those under one plan: in order, and by experiment
            if not self._by_plan or self._by_plan[-1][0] is not attempt.plan:
                self._by_plan.append((attempt.plan, [], {}))
            self._by_plan[-1][1].append(attempt)
            self._by_plan[-1][2].setdefault(attempt.experiment.id, []).append(attempt)
        tree, self._before_rule_repairs = dict(stored.manifest.code), list[Version]()
        for change in reversed(stored.manifest.changes):  # a rule cannot see the paper's value
            if change.maker == "rule":
                tree = {
                    p: h for p, h in (tree | {f.path: f.before for f in change.files}).items() if h
                }
                self._before_rule_repairs.append(stored.version(tree))
        unlisted = (
            stored.folder.walk("record/runs", stored.runs.__contains__) if stored.entries else ()
        )
        self._orphans = sorted({path.partition("/")[0] for path in unlisted})
        self._written: Plan | None = None
        with suppress(RraError):
            self._written = _with_values(
                parse_plan(decode(stored.read(_PLAN) or b""), _PLAN), stored.plan
            )

    def _walk(self) -> Iterator[_Attempt]:
        """An attempt ends when the plan changes, or when one of its runs is made again."""
        latest: dict[tuple[str, int], RunEntry] = {}
        plan: Plan | None = None
        frozen, ended = 0, set[str]()  # the plan's line; runs whose attempt has been given
        for line, entry in enumerate([*self._stored.entries, None], 1):
            if isinstance(entry, RunEntry):
                if entry.kind != "scored":
                    continue
                old = latest.get((entry.experiment, entry.index))
                ending = [old] if old else []
            else:
                ending = list(latest.values())
            for run in (run for run in ending if run.exit == 0 and run.id not in ended):
                if not plan:
                    self._lost += [frozen] if frozen else []
                elif run in (runs := _counted_with(self._stored, plan, run, latest)):
                    ended |= {each.id for each in runs}
                    place = min(line, len(self._stored.entries))
                    yield _Attempt(plan, plan.experiments[run.experiment], runs, place)
            if isinstance(entry, RunEntry):
                latest[entry.experiment, entry.index] = entry
            elif entry:
                plan, frozen, ended = self._stored.plans.get(entry.plan_sha256), line, set()

    def _read(self, attempt: _Attempt, task: Task) -> list[Observed | Fault]:
        return [self._rereader.read(attempt.plan, task, run) for run in attempt.runs]

    def dropped(self) -> dict[str, SuspectedViolation]:
        """Tasks that left the plan, or were blocked by it, after they had missed."""
        now = [task for task in self._stored.plan.task if not task.blocked]
        names, reported = {t.id for t in now}, {t.reported for t in now}
        found = {}
        for attempt in self._attempts:
            for task in attempt.plan.tasks_of(attempt.experiment):
                if task.id in names or task.reported in reported:
                    continue
                result = _judged(self._stored.judge, task, task, self._read(attempt, task))
                if result and result.status in ("mismatch", "inconclusive"):
                    message = (
                        f"It gave {result.value:g} against {task.reported}, and was then taken "
                        "out of the plan."
                    )
                    found[task.id] = SuspectedViolation(
                        "task-dropped", "selected", message, (LEDGER, attempt.line)
                    )
        return found

    def suspicions(self, traced: TracedTask) -> Iterator[SuspectedViolation]:
        for line in self._lost[:1]:
            message = "Results were seen under this version of the plan, which the record lacks."
            yield SuspectedViolation("attempt-lost", "selected", message, (LEDGER, line))
        for name in [n for n in self._orphans if n.startswith(f"{traced.experiment.id}-run")][:1]:
            message = "The record has this run, and the ledger does not."
            yield SuspectedViolation(
                "attempt-lost", "selected", message, (f"record/runs/{name}", None)
            )
        yield from self._unfrozen(traced)
        yield from self._seeds_tried_first(traced)
        for plan, attempts, by_experiment in self._by_plan:
            if same := _measured(plan, traced.task.id):
                for attempt in by_experiment.get(plan.experiment_id(same), ()):
                    yield from self._compared(traced, attempt, same)
                continue
            for attempt in attempts:
                if task := _earlier_version(traced, attempt):
                    yield from self._compared(traced, attempt, task)

    def _unfrozen(self, traced: TracedTask) -> Iterator[SuspectedViolation]:
        def part(plan: Plan) -> object:
            task = _measured(plan, traced.task.id)
            return task and (task, plan.experiments[plan.experiment_id(task)].run_seeds)

        if self._written and part(self._written) not in map(part, self._stored.plans.values()):
            message = "It gives this task another definition or other runs than any frozen plan."
            yield SuspectedViolation("plan-not-frozen", "selected", message, (_PLAN, None))

    @cached_property
    def _unscored(self) -> dict[str, dict[str, int]]:
        """By their form, the commands of unscored runs that ended well, and where each is first."""
        found: dict[str, dict[str, int]] = {}
        for line, entry in enumerate(self._stored.entries, 1):
            if isinstance(entry, RunEntry) and entry.exit == 0 and entry.kind != "scored":
                found.setdefault(_form(entry.command), {}).setdefault(entry.command, line)
        return found

    def _seeds_tried_first(self, traced: TracedTask) -> Iterator[SuspectedViolation]:
        """Seeds that are not 0, 1, 2…, chosen after unscored runs of more of them."""
        seeds, form = traced.experiment.run_seeds, _form(traced.runs[0].command)
        if seeds == tuple(range(len(seeds))):
            return
        first = self._stored.line_of[traced.runs[0].hash]
        tried = [line for line in self._unscored.get(form, {}).values() if line <= first]
        if len(tried) > len(seeds):
            message = (
                f"The seeds {list(seeds)} were chosen after {len(tried)} unscored runs like them."
            )
            yield SuspectedViolation("seeds-chosen", "selected", message, (LEDGER, first))

    def _compared(
        self, traced: TracedTask, attempt: _Attempt, task: Task
    ) -> Iterator[SuspectedViolation]:
        if not (changed := _differences(traced, attempt, task)):
            return
        place, read = (LEDGER, attempt.line), self._read(attempt, task)
        kept = {each.sha256 for each in traced.result.evidence}
        for run, seen in zip(attempt.runs, read, strict=True):
            is_lost = isinstance(seen, Fault) and seen.code == "evidence-altered"
            if is_lost and kept.isdisjoint(run.outputs.values()):
                message = (
                    f"An earlier run {run.index} ended well, and its output is gone or edited."
                )
                yield SuspectedViolation("attempt-lost", "selected", message, (run.folder, None))
                return
        judge, stated = self._stored.judge, traced.result
        reporting = task if task.reported else traced.task
        before = _judged(judge, task, reporting, read, stated.repeats)
        now = judge.again(traced.task, traced.printed, stated)
        if not before or (
            (before.values, before.value, before.status) == (now.values, now.value, now.status)
        ):
            return
        became_match = now.status == "reproduced" and before.status != "reproduced"
        is_nearer = now.gap is None or before.gap is None or abs(now.gap) < abs(before.gap)
        seen_seeds, seeds = [run.seed for run in attempt.runs], list(traced.experiment.run_seeds)
        disposition: Disposition = "open" if became_match or is_nearer else "dismissed"
        code = (
            "amended-after-results"
            if attempt.plan.sha256 != traced.stored.plan.sha256
            else "attempt-left"
        )
        if (
            "seeds" in changed
            and set(seeds) < set(seen_seeds)
            and seeds != seen_seeds[: len(seeds)]
        ):
            is_chosen = now.status == "reproduced" and is_nearer and _are_best(before, now)
            code, disposition = "seeds-chosen", "confirmed" if is_chosen else "open"
        elif self._is_harmless(traced, attempt, task, changed, before.status):
            disposition = "dismissed"
        violation: Violation = "statistic" if set(changed) <= set(_JUDGING) else "selected"
        message = (
            f"{counted(len(before.values), 'earlier run')} gave {before.value:g} "
            f"({before.status}). After a change of {listed(changed)}, {now.value:g} "
            f"({now.status}) is stated."
        )
        yield SuspectedViolation(code, violation, message, place, disposition)

    def _is_harmless(
        self, traced: TracedTask, attempt: _Attempt, task: Task, changed: list[str], status: str
    ) -> bool:
        """A corrected unit, more runs where there was no mismatch, or a rule's repair."""
        seen, seeds = tuple(run.seed for run in attempt.runs), traced.experiment.run_seeds
        power = math.log10(abs(traced.task.scale / task.scale))
        superseder = self._stored.entries[attempt.line - 1]
        is_longer = len(seeds) > len(seen) and seeds[: len(seen)] == seen and status != "mismatch"
        harmless = {
            "scale": abs(power - round(power)) < 1e-9,
            "seeds": is_longer,
            "paper_runs": is_longer,
            "statistic": is_longer
            and (task.statistic, traced.task.statistic) == ("single", "mean"),
            "reported": task.reported is None,
            "code": any(all(map(code.holds, attempt.runs)) for code in self._before_rule_repairs),
            "command": isinstance(superseder, PlanEntry) and superseder.maker == "rule",
        }
        return all(harmless.get(name) for name in changed)


def _with_values(written: Plan, frozen: Plan) -> Plan:
    """A [[table]] states no value and needs no number, so those are the frozen plan's."""
    cells = cells_of(written).keys() & frozen.tasks.keys()
    tasks = [
        task.model_copy(update=frozen.tasks[task.id].model_dump(include={"reported", "location"}))
        if task.id in cells
        else task
        for task in written.task
    ]
    return written.altered(task=tasks) if cells else written


def _counted_with(
    stored: StoredBuild, plan: Plan, run: RunEntry, latest: dict[tuple[str, int], RunEntry]
) -> tuple[RunEntry, ...]:
    """The runs that the plan would count beside this one."""
    experiment = plan.experiments.get(run.experiment)
    return tuple(
        each
        for index, seed in enumerate(experiment.run_seeds if experiment else ())
        if experiment and (each := latest.get((experiment.id, index)))
        if (each.exit, each.seed) == (0, seed)
        if each.code_sha256 == run.code_sha256 or (stored.holds(each) and stored.holds(run))
        if each.command == with_seed(experiment.line, seed)
    )


def _are_best(before: TaskResult, now: TaskResult) -> bool:
    """Whether the values kept are the highest, the lowest or the nearest of those seen."""
    seen, kept = sorted(before.values), sorted(now.values)
    nearest = sorted(seen, key=lambda value: abs(value - (now.reported or 0)))
    return kept in (seen[: len(kept)], seen[-len(kept) :], sorted(nearest[: len(kept)]))


def _form(command: str) -> str:
    return re.sub(r"\d+", "0", command)


def _judged(
    judge: Judge,
    task: Task,
    reporting: Task,
    read: list[Observed | Fault],
    repeats: bool | None = None,
) -> TaskResult | None:
    seen = [each for each in read if isinstance(each, Observed)]
    is_enough = len(seen) > (task.statistic == "std")
    return judged(judge, task, printed_of(reporting), seen, repeats=repeats) if is_enough else None


def _measured(plan: Plan, name: str) -> Task | None:
    task = plan.tasks.get(name)
    return task if task and task.extract and not task.blocked else None


def _earlier_version(traced: TracedTask, attempt: _Attempt) -> Task | None:
    """For a plan that lacks this task. Neither a new name nor a late entry hides an attempt."""
    tasks, now = attempt.plan.tasks_of(attempt.experiment), traced.stored.plan
    alike = (t for t in tasks if t.reported == traced.task.reported and t.reported)
    if renamed := next((t for t in alike if t.id not in now.tasks), None):
        return renamed
    name = attempt.experiment.id
    is_renamed = name not in now.experiments and _form(attempt.runs[0].command) == _form(
        traced.runs[0].command
    )
    return traced.task if name == traced.experiment.id or is_renamed else None


def _differences(traced: TracedTask, attempt: _Attempt, task: Task) -> list[str]:
    then, now, runs = attempt.experiment, traced.experiment, {run.seed: run for run in traced.runs}
    names = [
        n for n in ("extract", "reported", *_JUDGING) if getattr(task, n) != getattr(traced.task, n)
    ]
    names += [n for n in ("env", "workdir", "stop", "needs") if getattr(then, n) != getattr(now, n)]
    facts = {
        "command": then.line != now.line,
        "seeds": tuple(run.seed for run in attempt.runs) != now.run_seeds,
        "code": not all(map(traced.stored.holds, attempt.runs)),
        "environment": attempt.runs[0].environment_sha256 != traced.runs[0].environment_sha256,
    }
    names += [name for name, differs in facts.items() if differs]
    is_repeated = any(runs.get(run.seed, run).id != run.id for run in attempt.runs)
    is_unexplained = is_repeated and not {"command", "code", "environment"} & set(names)
    return [*names, "the attempt"] if is_unexplained else names
