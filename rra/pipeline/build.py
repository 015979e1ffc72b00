"""`rra build`, from top to bottom: from code, and its paper or a plan, to a verified artifact."""

from pathlib import Path

from rra.agents.outside import ExternalAgent
from rra.base.progress import Progress
from rra.codebase.source import pin_source
from rra.pipeline.audit_roles import ask_auditor
from rra.pipeline.cited_works import with_cited_works
from rra.pipeline.context import BuildContext
from rra.pipeline.data_hashes import with_data_hashes
from rra.pipeline.driver import SendBack, Steps, ask_agent, ask_agent_later
from rra.pipeline.env_from import keep_env_from, with_env_from
from rra.pipeline.environment_loop import build_and_run
from rra.pipeline.final_results import planned_results, results_of, save_results
from rra.pipeline.hand_in.changes import kept_hand_in
from rra.pipeline.hand_in.main import take_hand_in, with_hand_in
from rra.pipeline.hand_in.outputs import missed_outputs
from rra.pipeline.invocation import Invocation
from rra.pipeline.paper_figures import keep_paper_figures
from rra.pipeline.plan_choice import choose_plan
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Inputs, Measured, Packaged, Planned
from rra.pipeline.stages.aligner import Aligner, RuleAligner, with_sides
from rra.pipeline.stages.distiller import Distiller
from rra.pipeline.stages.freeze import freeze_all
from rra.pipeline.stages.intake import Intake
from rra.pipeline.stages.packager import Packager
from rra.pipeline.stages.planner import Planner, require_command
from rra.pipeline.stages.reviewer import Reviewer
from rra.pipeline.stages.scored_runs import SCORED, misread_tasks
from rra.pipeline.startup import open_build
from rra.records.results import Results


def run_build(
    asked: Invocation, output: Path, progress: Progress, external: ExternalAgent | None = None
) -> Results:
    """`external` is one command of an outside agent that drives the build."""
    given_plan = asked.given_plan()
    with open_build(asked, output, progress, external) as build:
        ctx = build.ctx
        build.adopt_edits("Pinning the code")
        pinned = pin_source(asked.code, asked.ref, ctx.layout, ctx.hasher, ctx.keeper)
        source = build.code_and_paper(pinned)
        if asked.worked and given_plan and not external:
            source = with_hand_in(source, take_hand_in(ctx, asked, source, given_plan))
        elif kept := kept_hand_in(ctx.layout, pinned.source.files):
            source = with_hand_in(source, kept)
        inputs = choose_plan(ctx, with_env_from(ctx, source, asked.folders), given_plan, asked.wish)
        keep_env_from(ctx, inputs)
        return build.run(stages, with_cited_works(ctx, inputs, build.references))


def stages(ctx: BuildContext, inputs: Inputs) -> Steps[Results]:
    planned = yield from plan(ctx, inputs)
    if ctx.options.plan_only:
        return planned_results(ctx, planned)
    measured = yield from measure(ctx, planned)
    measured = yield from ask_agent(StageCache(Reviewer(ctx, measured, "execution")))
    packaged = yield from package(ctx, measured)
    if packaged.hand_in:
        yield from ask_auditor(ctx, packaged)
    return save_results(ctx, results_of(ctx, packaged, packaged.audited))


def plan(ctx: BuildContext, inputs: Inputs) -> Steps[Planned]:
    targets = yield from ask_agent(StageCache(Intake(ctx, inputs)))
    planner = StageCache(Planner(ctx, targets))
    planned = planner.result
    if planned.paper and planned.paper.states_settings:
        planned = StageCache(RuleAligner(ctx, planned)).result
        planned = yield from ask_agent(StageCache(Aligner(ctx, planned)))
    planned = yield from ask_agent_later(planner, planned)
    require_command(planned)
    reviewed: Planned = yield from ask_agent(StageCache(Reviewer(ctx, with_sides(planned), "plan")))
    return reviewed


def measure(ctx: BuildContext, planned: Planned) -> Steps[Measured]:
    planned = with_data_hashes(ctx, planned)
    freeze_all(ctx, planned.versions)
    keep_paper_figures(ctx.layout, planned)
    builder, reproducer = build_and_run(ctx, planned, SCORED)
    measured = yield from ask_agent_later(builder, reproducer.result)
    measured = yield from ask_agent_later(reproducer, measured)
    yield SendBack(misread_tasks(measured))
    if measured.hand_in:
        measured = measured.with_findings("extracts", missed_outputs(ctx, measured))
    return measured


def package(ctx: BuildContext, measured: Measured) -> Steps[Packaged]:
    explained = yield from ask_agent(StageCache(Distiller(ctx, measured)))
    reviewer = StageCache(Reviewer(ctx, explained, "handoff"))
    packager = StageCache(Packager(ctx, reviewer.result))
    packaged = yield from ask_agent(packager)
    packaged = yield from ask_agent_later(reviewer, packaged)  # it reads the finished guide
    if packaged is not packager.result:  # the guide must say which agent gave up
        packaged = StageCache(Packager(ctx, packaged)).result
    return packaged
