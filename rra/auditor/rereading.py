"""Read values from the runs' own files again, each file once for all the tasks of its run."""

from rra.auditor import hash_checks
from rra.auditor.search_limit import searching
from rra.auditor.stored_build import StoredBuild
from rra.extract import Kept
from rra.measure.series import Observed, observe
from rra.records.fault import Fault
from rra.records.ledger import RunEntry
from rra.records.plan import Plan, Task


class Rereader:
    def __init__(self, stored: StoredBuild) -> None:
        self._stored = stored
        self._ahead: dict[tuple[str, str], dict[str, Observed | Fault]] = {}

    def read(self, plan: Plan, task: Task, run: RunEntry) -> Observed | Fault:
        """Its value, if the file that gives it is as the run left it."""
        key = plan.sha256, run.id
        if plan.tasks.get(task.id) is task:
            if key not in self._ahead:
                tasks = plan.tasks_of(plan.experiments[run.experiment])
                self._ahead[key] = self._read(plan, tasks, run)
            if seen := self._ahead[key].pop(task.id, None):
                return seen
        return self._read(plan, [task], run)[task.id]

    def _read(self, plan: Plan, tasks: list[Task], run: RunEntry) -> dict[str, Observed | Fault]:
        stored, experiment, kept = self._stored, plan.experiments[run.experiment], Kept()
        altered = Fault("evidence-altered", f"The output of run {run.index} is not as it was left.")
        if not hash_checks.is_readable(stored, run):
            return {task.id: altered for task in tasks}
        outputs = stored.outputs(run)

        def checked(task: Task) -> Observed | Fault:
            try:
                with searching(task, (stored.root / run.folder / name for name in outputs)):
                    seen = observe(stored.root, experiment, task, run, kept)
            except KeyError:  # the selector took a file that the run did not write
                return altered
            if isinstance(seen, Fault):
                return seen if outputs == run.outputs else altered
            for cited in (each.evidence for each in (seen, seen.spread) if each):
                if outputs.get(cited.path.removeprefix(f"{run.folder}/")) != cited.sha256:
                    return altered
            return seen

        return {task.id: checked(task) for task in tasks}
