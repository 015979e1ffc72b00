"""What the engine ran of a submission, as far as the ledger and the audit's rules vouch for it."""

from dataclasses import dataclass, field

from rra.artifact.rendering import one_line
from rra.auditor import hash_checks
from rra.auditor.static_checks import check_tasks
from rra.auditor.stored_build import StoredBuild
from rra.measure.outcome import fault_of
from rra.records.ledger import RunEntry
from rra.records.plan import Task
from rra.records.results import ExperimentResult, TaskResult
from rra.verdict.recount import printed_of


@dataclass(frozen=True)
class Ran:
    """Empty where nothing could be built."""

    tasks: tuple[Task, ...] = ()
    is_complete: bool = False  # every experiment of the plan completed
    results: dict[str, TaskResult] = field(default_factory=dict)  # those with a sound value
    runs: tuple[RunEntry, ...] = ()  # whose files may be cited
    completed: tuple[str, ...] = ()  # experiments
    faults: tuple[str, ...] = ()  # why a part of the record does not count

    @property
    def values(self) -> dict[str, float]:
        return {name: r.value for name, r in self.results.items() if r.value is not None}

    @property
    def reported(self) -> dict[str, float]:
        return {task.id: found.value for task in self.tasks if (found := printed_of(task))}

    def summary(self) -> str:
        """Only what succeeded, since any line of it can be cited for a pass."""
        lines = [f"experiment {name}: every run completed" for name in self.completed]
        for task in (each for each in self.tasks if each.id in self.results):
            result = self.results[task.id]
            labels = one_line("; ".join(filter(None, (task.location, task.dataset, task.metric))))
            each = ", ".join(f"{value:g}" for value in result.values[:50])
            lines.append(
                f"task {task.id} [{labels}]: measured {result.value:.6g} "
                f"({result.statistic}; the runs gave {each})"
            )
        return "\n".join(lines) + "\n"


def what_ran(stored: StoredBuild) -> Ran:
    plan, stated = stored.plan, stored.results
    if stored.break_in_chain or not stated:
        why = stored.break_in_chain or "there are no results"
        return Ran(plan.task, faults=(f"The ledger cannot vouch for any run: {why}.",))
    invalid = {
        name: lead.message
        for name, each in check_tasks(stored).items()
        for lead in reversed(each.suspicions)
        if lead.disposition == "confirmed"
    }
    faults = [f"The task {name} is invalid. {why}" for name, why in invalid.items()]
    tainted = {each.run for task in stated.tasks if task.id in invalid for each in task.evidence}
    named = [name for each in stated.experiments for name in each.runs]
    named += [e.run for task in stated.tasks for v in task.variants for e in v.evidence]
    sound = {n: stored.runs[n] for n in named if n not in tainted and _is_sound(stored, n)}
    if others := set(named) - tainted - sound.keys():
        faults.append(f"The files or the code of the run {min(others)} are not what was hashed.")
    completed = [each.id for each in stated.experiments if _has_completed(stored, each, sound)]
    return Ran(
        plan.task,
        bool(completed) and set(completed) == set(plan.experiments),
        {t.id: t for t in stated.tasks if t.value is not None and t.id not in invalid},
        tuple(sound.values()),
        tuple(completed),
        tuple(faults),
    )


def _is_sound(stored: StoredBuild, name: str) -> bool:
    """A trial, a dry run or a run of earlier code shows nothing about the submission."""
    run = stored.runs.get(name)
    if not run or run.kind not in ("scored", "variant"):
        return False
    leads = [*hash_checks.of_outputs(stored, run, set(), set())]
    leads += hash_checks.of_code(stored, run) if run.kind == "scored" else ()
    return all(lead.disposition != "confirmed" for lead in leads)


def _has_completed(
    stored: StoredBuild, stated: ExperimentResult, sound: dict[str, RunEntry]
) -> bool:
    planned = stored.plan.experiments.get(stated.id)
    if not planned or stated.status != "completed":
        return False
    runs = [sound[name] for name in stated.runs if name in sound]
    ended = {
        run.index
        for run in runs
        if (run.kind, run.experiment) == ("scored", planned.id)
        and not fault_of(run, stored.plan, stored.root)
    }
    return ended == set(range(len(planned.run_seeds)))


def intact_files(stored: StoredBuild, run: RunEntry) -> dict[str, str]:
    """By name in the run's folder, with their hashes."""
    found = stored.outputs(run)
    return {name: sha256 for name, sha256 in run.outputs.items() if found.get(name) == sha256}
