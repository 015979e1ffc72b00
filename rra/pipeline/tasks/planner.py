"""The Planner for an agent: a route or a reason for every task, and a side in every conflict."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from rra.agents.tools import ToolError
from rra.base.errors import RraError
from rra.base.record import Record, Text
from rra.base.units import counted, listed
from rra.codebase.revision import Revision
from rra.drafting.tasks import BY_RULES, with_protocol
from rra.pipeline.stages.plan_permissions import overreach
from rra.pipeline.stages.plan_revision import as_plan, revised
from rra.pipeline.stages.planner import Planner, PlanProposal
from rra.pipeline.tasks.intake import UNPLANNED
from rra.pipeline.tasks.part import EDITING, READING, Answer, Part, refuse
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import telling_runs
from rra.records import plantext
from rra.records.plan import Plan, Task
from rra.records.planchecks import matching


class Blocked(Record):
    tasks: tuple[Text, ...] = Field(min_length=1, description="Ids, or globs such as t3-*.")
    reason: Text = Field(description="What is missing, and what would unblock them.")


class Changes(Answer):
    toml: str = Field(default="", description="Only the tables that you add or change.")
    blocked: tuple[Blocked, ...] = Field(default=(), description="Tasks that can have no route.")


class PlannerPart(Part[PlanProposal, Changes]):
    name = "planner"
    answer = Changes
    tools = (*READING, *EDITING, "run", "read_output", "try_extract", "read_reference")

    def __init__(self, role: Planner, data: str) -> None:
        super().__init__(role)
        self._planner, self._data, plan = role, data, role.accepted
        self._plan = plan.altered(task=[with_protocol(self.study, task) for task in plan.task])
        self._code = self.study.planned_code

    def _unrouted(self, plan: Plan) -> list[Task]:
        """Blocked by a rule or by Intake, which is no reason."""
        return [t for t in plan.task if (t.blocked or "").startswith((*BY_RULES, UNPLANNED))]

    def _unsettled(self, plan: Plan) -> list[str]:
        settled = {each.id for each in plan.ambiguity if each.follows}
        return [name for name in self.study.conflicts if name not in settled]

    def open_work(self) -> list[str]:
        work = []
        if self.study.is_unplanned:
            work.append(
                "Rules found no command to run. The experiment `unplanned` only holds its place."
            )
        elif not self._plan.task and self.study.is_drafted:
            work.append(
                "The plan has no task. Add one, with no reported value, for each main result."
            )
        if tasks := self._unrouted(self._plan):
            work.append(f"No route yet: {listed([task.id for task in tasks], 30)}.")
        if names := self._unsettled(self._plan):
            work.append(f"The Aligner's conflicts are not settled: {listed(names, 30)}.")
        return work

    def basis(self) -> object:
        return self.study.conflicts

    def code(self) -> Revision:
        return self._code

    def facts(self) -> dict[str, Any]:
        study, plan = self.study, self._plan
        tables = plan.model_dump(mode="json", exclude_defaults=True, exclude={"file"})
        unrouted = {task.id for task in self._unrouted(plan)}
        for task in tables.get("task", ()):
            if task["id"] in unrouted:
                del task["blocked"]
        hints = [study.advice.get(task.blocked or "") for task in plan.task]
        return {
            "toml": plantext.document(tables),
            "data": self._data,
            "runs": telling_runs(study),
            "candidates": [(t.id, hint) for t, hint in zip(plan.task, hints, strict=True) if hint],
            "ruled": study.findings.get("aligner-rules", []),
        }

    def proposal(self, answer: Changes, bench: Workbench) -> PlanProposal:
        study, base, handoff = self.study, self._plan, self.study.options.handoff
        try:
            ids = [task.id for task in base.task]
            # A glob blocks only what has no route, after this answer's own routes.
            routed = revised(base, answer.toml, {}, ())["task"]
            routeless = {task["id"] for task in routed if "blocked" in task}
            blocked = {
                name: each.reason
                for each in answer.blocked
                for name in matching(each.tasks, ids)
                if name in routeless or name in each.tasks
            }
            tables = revised(base, answer.toml, blocked, bench.state.edits)
            plan = as_plan(tables, prune=study.is_drafted and not (handoff and handoff.questions))
        except RraError as error:
            hint = error.hint if error.hint and "docs/" not in error.hint else ""
            raise ToolError(f"{error.message}\n{hint}".strip()) from None
        refuse([*overreach(study, base, plan), *self._gaps(plan)])
        return self._planner.proposal(plan)

    def _gaps(self, plan: Plan) -> Iterator[str]:
        if tasks := self._unrouted(plan):
            yield (
                f"{counted(len(tasks), 'task')} with neither a route nor a reason of yours: "
                f"{listed([task.id for task in tasks], 30)}. Give each an experiment and an "
                "extract, or list it under blocked."
            )
        for name in self._unsettled(plan):
            yield (
                f'The conflict {name} is not settled. Add an [[ambiguity]] with id = "{name}", '
                'type = "conflict", gap, resolution, reason, and follows = "paper" or "code".'
            )
        first: dict[object, Task] = {}
        for task in (task for task in plan.task if task.extract and not task.blocked):
            source = (plan.experiment_id(task), repr(task.extract), task.statistic)
            other = first.setdefault(source, task)
            if other.reported != task.reported and task not in self._plan.task:
                yield f"The tasks {other.id!r} and {task.id!r} would read the very same number."
