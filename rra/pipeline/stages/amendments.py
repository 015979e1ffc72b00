"""What is added to a plan from outside its text: the paper's settings, `--gpus` and `--variant`."""

from collections.abc import Iterator

from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.saved import read_saved
from rra.pipeline.context import BuildContext
from rra.pipeline.plan_store import PlanVersion
from rra.pipeline.stage_results import Planned
from rra.records.plan import Plan, Variant
from rra.records.planchecks import suggestion


def amendments(ctx: BuildContext, given: Planned, *, follow_paper: bool) -> Iterator[PlanVersion]:
    plan = given.plan
    if given.paper and follow_paper:
        from rra.checks.alignment.conflicts import following_paper

        followed = following_paper(given.paper, given.code, plan)
        if followed.sha256 != plan.sha256:
            yield PlanVersion(
                plan := followed, "rule", "The scored runs follow the paper's settings"
            )
    if (count := chosen_gpus(ctx)) is not None:
        changed = plan.altered(experiment=[each.with_gpus(count) for each in plan.experiment])
        if changed.sha256 != plan.sha256:
            yield PlanVersion(plan := changed, "person", ctx.options.reason or f"--gpus {count}")
    if (varied := _with_commits(ctx, given, plan)).sha256 != plan.sha256:
        yield PlanVersion(
            varied, "person", ctx.options.reason or "--variant asks for another commit"
        )


def chosen_gpus(ctx: BuildContext) -> int | None:
    """Remembered, so that a build is resumed on the hardware that it began on."""
    store = ctx.layout.record / "gpus.json"
    if ctx.options.gpus is not None:
        write_file(store, to_json(ctx.options.gpus))
    return read_saved(store, int)


def _with_commits(ctx: BuildContext, given: Planned, plan: Plan) -> Plan:
    """They are remembered, so that a later build cannot drop an attempt from the guide."""
    store, repository = ctx.layout.record / "variants.json", given.pinned.repository
    asked = read_saved(store, dict[str, dict[str, bool]]) or {}
    for text in ctx.options.variants:
        name, _, ref = text.rpartition("=")
        if name and name not in plan.experiments and name not in plan.points:
            advice = suggestion(name, plan.experiments)
            raise RraError(f"--variant: there is no experiment {name!r}; {advice}")
        if not (commit := repository and repository.find(ref)):
            raise RraError(
                f"--variant: there is no commit {ref!r}.", hint="CODE must be a git repository."
            )
        points = [each.id for each in plan.points.get(name, ())]
        for each in points or ([name] if name else [*plan.experiments]):
            runs = (run for run in ctx.ledger.runs.values() if run.experiment == each)
            asked.setdefault(each, {}).setdefault(commit, any(run.exit == 0 for run in runs))
    if not asked:
        return plan
    write_file(store, to_json(asked))
    experiments = []
    for experiment in plan.experiment:
        have = {variant.id for variant in experiment.variants}
        more = [
            Variant(id=f"at-{commit[:7]}", ref=commit[:12], post_hoc=is_late)
            for commit, is_late in asked.get(experiment.id, {}).items()
            if f"at-{commit[:7]}" not in have
        ]
        experiments.append(
            experiment.model_copy(update={"variants": (*experiment.variants, *more)})
        )
    return plan.altered(experiment=experiments)
