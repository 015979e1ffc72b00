"""From a stated result back to the ledger's runs and their files, and forward again."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from rra.auditor import hash_checks
from rra.auditor.rereading import Rereader
from rra.auditor.stored_build import LEDGER, RESULTS, StoredBuild
from rra.auditor.suspicions import SuspectedViolation, confirmed, verdict_of
from rra.auditor.traced_task import TracedTask
from rra.execution.reads import Reads
from rra.extract import with_seed
from rra.measure.outcome import fault_of
from rra.measure.series import Observed
from rra.records.audit import Violation
from rra.records.fault import Fault
from rra.records.ledger import RunEntry
from rra.records.plan import Task
from rra.records.results import TaskResult
from rra.verdict.recount import JUDGED, Recount, printed_of, recount

# A build withholds a value that its runs did give for these reasons.
_WITHHELD = ("stale-output", "not-the-code", "source-changed")


class EvidenceTracer:
    def __init__(self, stored: StoredBuild) -> None:
        self._stored, self._rereader = stored, Rereader(stored)
        results, observations = stored.results, stored.manifest.observations
        stated = results.tasks if results else ()
        self._stated: dict[str, list[TaskResult]] = {}
        for result in stated:
            self._stated.setdefault(result.id, []).append(result)
        self._published = {t.id: t for t in observations.tasks} if observations else {}
        self._cited = {p for result in stated for each in result.evidence for p in each.paths}
        self._of_runs: dict[str, list[SuspectedViolation]] = {}
        self._last: tuple[TaskResult, Recount] | None = None
        self._chain = [] if stored.subject == "artifact" else list(hash_checks.of_chain(stored))
        self._scored = {
            (run.experiment, run.index, run.seed, run.command): run
            for run in stored.runs.values()
            if run.kind == "scored"
        }

    def tasks(self) -> list[Task]:
        """A reproduction may have chosen some."""
        is_whole = self._stored.subject != "reproduction"
        return [task for task in self._stored.plan.task if is_whole or task.id in self._stated]

    def unplanned(self) -> Iterator[tuple[str, SuspectedViolation]]:
        planned, stored = {task.id for task in self._stored.plan.task}, self._stored
        for name in (name for name in {**self._stated, **self._published} if name not in planned):
            path = RESULTS if stored.entries and name in self._stated else stored.manifest_path
            yield name, confirmed("task-unplanned", "selected", "The plan has no such task.", path)

    def trace(self, task: Task) -> tuple[list[SuspectedViolation], TracedTask | None]:
        """The second is None unless the task has a value that its evidence gives."""
        stored, stated = self._stored, self._stated.get(task.id, [])
        if stored.subject == "artifact":
            return self._without_record(task, stated[0] if stated else None)
        if len(stated) != 1:
            message = f"The plan has this task, and the results state it {len(stated)} times."
            return [confirmed("task-left-out", "selected", message, RESULTS)], None
        result = stated[0]
        if result.value is None and result.status not in JUDGED:
            return list(self._without_value(task, result)), None
        if suspicions := self._chain or list(self._against_plan(task, result)):
            return list(suspicions), None
        runs = tuple(stored.runs[each.run] for each in result.evidence)
        needed = [need for run in runs for need in self._needed(run)]
        reads = tuple(dict.fromkeys(p for run in (*runs, *needed) for p in run.shipped_reads))
        is_traced = all(run.traced != "none" for run in runs)
        reads = reads if is_traced else self._named(task)
        suspicions = list(hash_checks.of_artifact(stored, task, reads))
        cited = {each.run: each.paths for each in result.evidence}
        for run in (*runs, *needed):
            suspicions += hash_checks.of_outputs(stored, run, cited.get(run.id, set()), self._cited)
            suspicions += self._of_run(run)
        suspicions += [each for run in runs for each in hash_checks.of_earlier_code(stored, run)]
        if not any(
            suspicion.code in ("evidence-altered", "code-differs", "outer-link")
            for suspicion in suspicions
        ):
            suspicions += self._against_runs(task, result, runs)
        if not is_traced:
            message = (
                "Which files the runs read is unknown, so a shipped result cannot be ruled out."
            )
            suspicions.append(
                SuspectedViolation(
                    "reads-untraced", None, message, (LEDGER, stored.line_of[runs[0].hash])
                )
            )
        is_sound = verdict_of(suspicions) != "invalid"
        return suspicions, self._traced(task, result, runs, reads) if is_sound else None

    def _of_run(self, run: RunEntry) -> list[SuspectedViolation]:
        """What holds for every task that rests on it."""
        if run.id not in self._of_runs:
            stored = self._stored
            found = [*hash_checks.of_code(stored, run), *hash_checks.of_times(stored, run)]
            reads = Reads.of_run(stored.root, run)
            for path in reads.answers[:1] if reads else ():
                message = f"Run {run.index} read {path}, which holds the expected values."
                line = stored.line_of[run.hash]
                found.append(confirmed("answers-read", "copied", message, LEDGER, line))
            self._of_runs[run.id] = found
        return self._of_runs[run.id]

    def _named(self, task: Task) -> tuple[str, ...]:
        """With no trace: the files that its command names, and those that they name."""
        code, plan = self._stored.code, self._stored.plan
        experiment = plan.experiments.get(plan.experiment_id(task))
        texts, found = [experiment.line] if experiment else [], dict[str, None]()
        for text in texts:
            named = {*re.findall(r"[\w.-]+", text), *(f"{w}.py" for w in re.findall(r"\w+", text))}
            for path in (p for p in code.tree if p.rpartition("/")[2] in named and p not in found):
                found[path] = None
                texts += (
                    [code.text(path)]
                    if path.endswith((".py", ".sh", ".R", ".ipynb", ".qmd"))
                    else []
                )
        return tuple(found)

    def _without_record(
        self, task: Task, result: TaskResult | None
    ) -> tuple[list[SuspectedViolation], TracedTask | None]:
        stored, reads = self._stored, self._named(task)
        suspicions = list(hash_checks.of_artifact(stored, task, reads))
        message = (
            "There is no record, so neither the ledger, the runs' outputs, the files that they "
            "read nor earlier attempts can be checked. Audit the build's folder, or a folder of "
            "`rra run`."
        )
        suspicions.append(
            SuspectedViolation("no-record", None, message, (stored.manifest_path, None))
        )
        if (
            not result
            or result.value is None
            or task.blocked
            or verdict_of(suspicions) == "invalid"
        ):
            return suspicions, None
        return suspicions, self._traced(task, result, (), reads)

    def _planned(self, task: Task) -> list[RunEntry | None]:
        """The last scored run for each seed of the plan."""
        plan = self._stored.plan
        experiment = plan.experiments[plan.experiment_id(task)]
        return [
            self._scored.get((experiment.id, index, seed, with_seed(experiment.line, seed)))
            for index, seed in enumerate(experiment.run_seeds)
        ]

    def _needed(self, run: RunEntry) -> Iterator[RunEntry]:
        stored = self._stored
        for name in stored.plan.ancestors(stored.plan.experiments[run.experiment]):
            earlier = stored.entries[: stored.line_of[run.hash]]
            runs = (each for each in reversed(earlier) if isinstance(each, RunEntry))
            found = [
                r for r in runs if (r.kind, r.experiment, r.index) == ("scored", name, run.index)
            ]
            same = (each for each in found if each.code_sha256 == run.code_sha256)
            yield from islice(chain(same, filter(stored.holds, found), found), 1)

    def _without_value(self, task: Task, result: TaskResult) -> Iterator[SuspectedViolation]:
        stored, published = self._stored, self._published.get(task.id)
        if stored.subject == "build" and published and published != result:
            message = "The manifest and results.json state different results."
            yield confirmed("result-unsupported", "copied", message, stored.manifest_path)
        if stored.break_in_chain:
            message = (
                f"Whether it had a value cannot be told from the ledger: {stored.break_in_chain}."
            )
            yield SuspectedViolation("ledger-broken", None, message, (LEDGER, None))
        runs = [] if task.blocked or result.reason_code in _WITHHELD else self._planned(task)
        if runs and all(run and self._gives_value(task, run) for run in runs):
            message = f"It is stated as {result.status}, but each planned run gave a value."
            yield SuspectedViolation("value-withheld", "selected", message, (RESULTS, None))
        else:
            message = f"It is {result.status} and claims no value, so there is none to trace."
            yield SuspectedViolation("no-value", None, message, (RESULTS, None), "dismissed")

    def _gives_value(self, task: Task, run: RunEntry) -> bool:
        stored = self._stored
        if run.exit != 0 or any(hash_checks.of_code(stored, run)):
            return False
        seen = self._rereader.read(stored.plan, task, run)
        return isinstance(seen, Observed) and not fault_of(run, stored.plan, stored.root)

    def _against_plan(self, task: Task, result: TaskResult) -> Iterator[SuspectedViolation]:
        stored = self._stored
        cited = [stored.runs.get(each.run) for each in result.evidence]
        if task.blocked or not cited or None in cited:
            message = "It has a verdict that rests on no run, or on one that the ledger lacks."
            yield confirmed("run-unknown", "copied", message, RESULTS)
            return
        runs, planned = [run for run in cited if run], self._planned(task)
        experiment = stored.plan.experiments[stored.plan.experiment_id(task)]
        seeds, wanted = [run.seed for run in runs], list(experiment.run_seeds)
        if seeds != wanted:
            how = "fewer than" if len(seeds) < len(wanted) else "not"
            how = "in another order than" if sorted(seeds) == sorted(wanted) else how
            message = f"Its runs have the seeds {seeds[:20]}, {how} the plan's {wanted[:20]}."
            yield confirmed("runs-differ", "selected", message, RESULTS)
            return
        for index, (run, last) in enumerate(zip(runs, planned, strict=True)):
            form = (run.kind, run.experiment, run.index, run.command, run.hidden)
            line = stored.line_of[run.hash]
            if form != ("scored", experiment.id, index, with_seed(experiment.line, run.seed), ()):
                message = (
                    f"It cites the {run.kind} run {run.id}, which is not the plan's run {index}."
                )
                yield confirmed("runs-differ", "selected", message, LEDGER, line)
            elif last and last != run and last.key == run.key:
                message = f"Run {index} was made again later, and the earlier attempt is cited."
                yield confirmed("runs-differ", "selected", message, LEDGER, line)

    def _against_runs(
        self, task: Task, result: TaskResult, runs: tuple[RunEntry, ...]
    ) -> Iterator[SuspectedViolation]:
        stored, values, spreads = self._stored, [], []
        for run, cited in zip(runs, result.evidence, strict=True):
            fault = fault_of(run, stored.plan, stored.root) if run.exit != 0 else None
            seen = fault or self._rereader.read(stored.plan, task, run)
            if isinstance(seen, Fault):
                yield confirmed("result-unsupported", "copied", seen.reason, run.folder)
                return
            if vars(seen.evidence) | {"quote": cited.quote} != vars(cited):
                message = (
                    f"It cites {cited.token} at {cited.locator}; the plan's selector reads "
                    f"{seen.evidence.token} at {seen.evidence.locator}."
                )
                yield confirmed("result-unsupported", "copied", message, seen.evidence.path)
            elif not _is_quoted(seen.evidence.quote, cited.quote):
                message = f"It quotes {cited.quote!r}; the output is {seen.evidence.quote!r}."
                yield confirmed("result-unsupported", "copied", message, seen.evidence.path)
            yield from hash_checks.of_launcher(stored, task, run, seen.value)
            values.append(seen.value)
            spreads += [seen.spread.value] if seen.spread else []
        if tuple(spreads) != result.spreads:
            message = (
                f"It states the spreads {list(result.spreads[:20])}; the runs gave {spreads[:20]}."
            )
            yield confirmed("result-unsupported", "copied", message, RESULTS)
            return
        if tuple(values) != result.values:
            message = (
                f"It states the values {list(result.values[:20])}; the runs gave {values[:20]}."
            )
            yield confirmed("result-unsupported", "copied", message, RESULTS)
            return
        again = self._recount(task, result)
        copies: dict[str, TaskResult | None] = {RESULTS: result}
        if stored.subject != "reproduction":
            copies[stored.manifest_path] = self._published.get(task.id)
        for path, copy in copies.items():
            for wrong in again.differences(copy)[:1] if copy else ():
                violation: Violation = "copied" if _is_papers(copy, wrong.field) else "statistic"
                said = f"Its {wrong.field} is stated as {wrong.stated}"
                message = f"{said}; the runs give {wrong.computed}."
                yield confirmed("result-unsupported", violation, message, path)

    def _recount(self, task: Task, stated: TaskResult) -> Recount:
        """`seed_ignored` is believed only where the values are all the same."""
        if not self._last or self._last[0] is not stated:  # each task asks twice
            self._last = stated, self._count(task, stated)
        return self._last[1]

    def _count(self, task: Task, stated: TaskResult) -> Recount:
        stored, printed = self._stored, printed_of(task)
        is_alike = len(stated.values) > 1 and len(set(stated.values)) == 1
        ignored = is_alike and (stated.seed_ignored or bool(printed and printed.spread))
        observed = self._published.get(task.id) if stored.subject == "reproduction" else None
        checked = stated.model_copy(update={"seed_ignored": ignored})
        return recount(stored.plan, stored.judge, checked, stated.values, observed)

    def _traced(
        self, task: Task, stated: TaskResult, runs: tuple[RunEntry, ...], reads: tuple[str, ...]
    ) -> TracedTask:
        kept = {"rests_on": stated.rests_on, "variants": stated.variants}
        result = self._recount(task, stated).result.model_copy(update=kept)
        return TracedTask(self._stored, task, result, runs, reads)


def _is_quoted(line: str, quote: str) -> bool:
    """A line with a path is published without it, so there only an added word shows."""
    if "/" not in line:
        return line == quote
    said = re.sub(r"\$(?:ENV|DATA)_ROOT|<\w+>", " ", quote)
    return all(word in line for word in re.findall(r"[^\W_]+", said))


def _is_papers(result: TaskResult | None, name: str) -> bool:
    return result is not None and name == "value" and result.value == result.reported
