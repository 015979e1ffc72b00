"""A benchmark's trial: the stages that get a number, with only what its condition hands over.

It has no review by an agent, since the references judge it, and it makes no artifact.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rra.agents.outside import ExternalAgent
from rra.base.progress import Progress
from rra.bench.reporter import Reporter
from rra.bench.reporter_agent import ReporterAgent
from rra.codebase.source import Pinned, pin_source
from rra.pipeline.build import measure
from rra.pipeline.context import BuildContext
from rra.pipeline.driver import Steps, ask_agent
from rra.pipeline.final_results import results_of, save_results
from rra.pipeline.invocation import Invocation
from rra.pipeline.plan_choice import choose_plan
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Inputs
from rra.pipeline.stages.intake import Intake, TaskChanges
from rra.pipeline.stages.plan_revision import as_plan, pruned
from rra.pipeline.stages.planner import Planner, PlanProposal, proposal_of, require_command
from rra.pipeline.stages.reviewer import Reviewer
from rra.pipeline.startup import open_build
from rra.records.bench import Handoff
from rra.records.expansion.compact import flat
from rra.records.plan import Task
from rra.records.printed import parse_printed
from rra.records.results import Results


def run_trial(
    asked: Invocation, output: Path, progress: Progress, external: ExternalAgent | None = None
) -> Results:
    given_plan, handoff = asked.given_plan(), asked.options.handoff or Handoff()
    with open_build(asked, output, progress, external) as build:
        ctx = build.ctx
        build.adopt_edits("Pinning the code")
        pinned = pin_source(asked.code, asked.ref, ctx.layout, ctx.hasher, ctx.keeper)
        source = replace(
            build.code_and_paper(_as_handed(pinned, handoff)),
            recipe=handoff.recipe,
            locks=handoff.locks,
            pages=handoff.pages,
            questions=handoff.questions,
        )
        inputs = choose_plan(ctx, source, given_plan, asked.wish)
        return build.run(partial(_stages, handoff.tasks), inputs)


def _stages(tasks: Sequence[Task], ctx: BuildContext, inputs: Inputs) -> Steps[Results]:
    targets = StageCache(_TrialIntake(ctx, inputs, tasks)).result
    planned = yield from ask_agent(StageCache(_TrialPlanner(ctx, targets)))
    require_command(planned)
    measured = yield from measure(ctx, StageCache(Reviewer(ctx, planned, "plan")).result)
    measured = StageCache(Reviewer(ctx, measured, "execution")).result
    measured = yield from ask_agent(StageCache(Reporter(ctx, measured)), ReporterAgent)
    return save_results(ctx, results_of(ctx, measured, measured.tasks), report=False)


class _TrialIntake(Intake):
    """The benchmark's tasks take the place of a draft's."""

    def __init__(self, ctx: BuildContext, given: Inputs, tasks: Sequence[Task]) -> None:
        super().__init__(ctx, given)
        self._tasks = tasks

    def propose(self, refused: object) -> Iterator[TaskChanges]:
        if not self.given.is_unedited_draft:
            yield TaskChanges()
            return
        drafted = self.given.plans.plan.task
        dropped = {task.id for task in drafted} - {task.id for task in self._tasks}
        yield TaskChanges(
            settled=tuple(_routed(task, self._tasks, drafted) for task in self._tasks),
            dropped=dict.fromkeys(sorted(dropped), "The benchmark does not ask for them."),
        )


class _TrialPlanner(Planner):
    reviser = "rule"
    follows_paper = False

    def propose(self, refused: object) -> Iterator[PlanProposal]:
        plan = self.given.asked
        if plan != self.given.plans.plan:
            plan = as_plan(pruned(flat(plan)))
        yield proposal_of(self.given, plan)


def _as_handed(pinned: Pinned, handoff: Handoff) -> Pinned:
    source, folders = pinned.source, tuple(each for each in handoff.hidden if each.endswith("/"))
    files = {
        path: sha256
        for path, sha256 in source.files.items()
        if path not in handoff.hidden and not path.startswith(folders)
    }
    update = {"files": files, "date": handoff.date or source.date}
    return replace(pinned, source=source.model_copy(update=update))


def _routed(task: Task, asked: Sequence[Task], drafted: Sequence[Task]) -> Task:
    """With the route of the one drafted task that is the same cell of the paper."""
    alike = [each for each in drafted if _cell(each) == _cell(task)]
    found = alike if len(alike) == 1 else [each for each in alike if each.id == task.id]
    twins = sum(_cell(each) == _cell(task) for each in asked)
    if not found or found[0].blocked or (twins > 1 and found[0].id != task.id):
        return task
    keys = task.model_dump() | found[0].model_dump(
        include={"experiment", "extract", "scale", "blocked"}
    )
    if found[0].statistic == "single":  # the code makes the runs, or there is only one
        keys["statistic"] = "single"
    return Task.model_validate(keys)


def _cell(task: Task) -> object:
    return parse_printed(task.reported) if task.reported else task.id
