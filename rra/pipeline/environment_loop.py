"""Build an environment and run in it, until one lets the experiments past their imports."""

from rra.base.errors import RraError
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Built, Measured, Planned, Targets
from rra.pipeline.stages.builder import Builder, objection_to_environment
from rra.pipeline.stages.planner import prepare
from rra.pipeline.stages.reproducer import Reproducer, RunProtocol
from rra.records.edits import Repairs
from rra.records.ledger import Maker
from rra.records.manifest import Recipe
from rra.records.plan import Plan


def build_and_run(
    ctx: BuildContext, planned: Planned, protocol: RunProtocol, *, one_is_enough: bool = False
) -> tuple[StageCache[Recipe, Built], StageCache[Repairs, Measured]]:
    """`one_is_enough`: keep the environment as soon as one experiment completes."""
    builder = StageCache(Builder(ctx, planned))
    while True:
        reproducer = StageCache(Reproducer(ctx, builder.result, protocol))
        if one_is_enough and any(each.completed for each in reproducer.result.scored.values()):
            break
        is_rules = builder.standing and builder.standing.maker == "rule"
        objection = is_rules and objection_to_environment(ctx, reproducer.result, builder.refused)
        if not objection or not builder.reopen(objection):
            break
    return builder, reproducer


def planned_apart(ctx: BuildContext, targets: Targets, plan: Plan, maker: Maker) -> Planned:
    """For runs of a plan that is not the build's. Raises RraError."""
    outcome = prepare(ctx, targets, plan, maker)
    if not outcome.result:
        raise RraError("\n".join(outcome.refusals))
    return outcome.result


def run_apart(ctx: BuildContext, planned: Planned, protocol: RunProtocol) -> Measured:
    """Trials, and an agent's own runs. If an agent comes next, it fixes what still fails."""
    return build_and_run(ctx, planned, protocol, one_is_enough=ctx.has_agents)[1].result
