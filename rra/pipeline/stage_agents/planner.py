"""The Planner for an agent: a route or a reason for every task, and a side in every conflict."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from typing import Any

from pydantic import Field

from rra.agents.tools import ToolError
from rra.base.errors import RraError
from rra.base.record import Record, Text
from rra.base.units import counted, listed
from rra.codebase.revision import Revision
from rra.pipeline.stage_agents.base import EDITING, READING, Answer, StageAgent, refuse
from rra.pipeline.stage_results import Planned
from rra.pipeline.stages.plan_permissions import forbidden_changes
from rra.pipeline.stages.plan_revision import as_plan, pruned, revised
from rra.pipeline.stages.planner import Planner, PlanProposal, proposal_of
from rra.pipeline.stages.table_routes import with_table_routes
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import telling_runs
from rra.records import plantext
from rra.records.blocked import blocked_by
from rra.records.expansion.compact import Tables, compact
from rra.records.plan import Plan, Task
from rra.records.planchecks import matching


class Blocked(Record):
    tasks: tuple[Text, ...] = Field(min_length=1, description="Ids, or globs such as t3-*.")
    reason: Text = Field(description="What is missing, and what would unblock them.")


class Changes(Answer):
    toml: str = Field(default="", description="Only the tables that you add or change.")
    blocked: tuple[Blocked, ...] = Field(default=(), description="Tasks that can have no route.")


class PlannerAgent(StageAgent[Planned, PlanProposal, Changes]):
    role = "planner"
    stage_type = Planner
    answer_type = Changes
    has_runs_in_its_gate = False
    tools = (*READING, *EDITING, "run", "read_output", "extract", "read_reference")

    @cached_property
    def _plan(self) -> Plan:
        plan = self.given.written_plan
        return plan.altered(task=[self.given.with_protocol(task) for task in plan.task])

    @cached_property
    def _written(self) -> Tables:
        return compact(self._plan, self.given.written_text, self.given.paper)

    def _unrouted(self, plan: Plan) -> list[Task]:
        """Blocked by a rule or by Intake, which is no reason."""
        return [t for t in plan.task if blocked_by(t)]

    def _unsettled(self, plan: Plan) -> list[str]:
        settled = {each.id for each in plan.ambiguity if each.follows}
        return [name for name in self.given.conflicts if name not in settled]

    def open_work(self) -> list[str]:
        work = []
        if self.given.has_no_command:
            work.append(
                "Rules found no command to run. The experiment `unplanned` only holds its place."
            )
        elif not self._plan.task and self.given.is_drafted:
            work.append(
                "The plan has no task. Add one, with no reported value, for each main result."
            )
        if tasks := self._unrouted(self._plan):
            work.append(f"No route yet: {listed([task.id for task in tasks], 30)}.")
        if names := self._unsettled(self._plan):
            work.append(f"The Aligner's conflicts are not settled: {listed(names, 30)}.")
        return work

    def basis(self) -> object:
        return self.given.conflicts

    def code(self) -> Revision:
        return self.given.planned_code

    def facts(self) -> dict[str, Any]:
        given, plan = self.given, self._plan
        tables = {name: deepcopy(each) for name, each in self._written.items() if name != "file"}
        unrouted = {task.id for task in self._unrouted(plan)}
        for task in tables.get("task", ()):
            if task["id"] in unrouted:
                del task["blocked"]
        tasks = tables.pop("task", [])
        hints = [given.draft.advice_for(task) for task in plan.task]
        return {
            "toml": plantext.document(tables),
            "written_tasks": tasks,
            "data": given.about_data,
            "runs": telling_runs(self.ctx),
            "candidates": [(t.id, hint) for t, hint in zip(plan.task, hints, strict=True) if hint],
            "ruled": given.findings.get("aligner-rules", []),
        }

    def proposal(self, answer: Changes, bench: Workbench) -> PlanProposal:
        given, base = self.given, self._plan
        try:
            ids = [task.id for task in base.task]
            toml = with_table_routes(base, answer.toml, self._written, given.paper)
            # A glob blocks only what has no route, after this answer's own routes.
            routed = revised(base, toml, {}, (), self._written)
            routeless = {task["id"] for task in routed["task"] if "blocked" in task}
            if routed["table"]:
                routeless |= {task.id for task in as_plan(routed, given.paper).task if task.blocked}
            blocked = {
                name: each.reason
                for each in answer.blocked
                for name in matching(each.tasks, ids)
                if name in routeless or name in each.tasks
            }
            tables = revised(base, toml, blocked, bench.state.edits, self._written)
            tables = pruned(tables) if given.is_drafted and not given.questions else tables
            plan = as_plan(tables, given.paper)
        except RraError as error:
            raise ToolError(f"{error.message}\n{error.hint or ''}".strip()) from None
        refuse([*forbidden_changes(self.ctx, given, base, plan), *self._gaps(plan)])
        return proposal_of(given, plan, plantext.document(tables))

    def _gaps(self, plan: Plan) -> Iterator[str]:
        if tasks := self._unrouted(plan):
            yield (
                f"{counted(len(tasks), 'task')} with neither a route nor a reason of yours: "
                f"{listed([task.id for task in tasks], 30)}. Give each a route, by a [[table]] "
                "or a [[task]], or list it under blocked."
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
