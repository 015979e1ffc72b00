"""The `Results` that a build ends with: finished, only planned, or stopped early."""

from collections.abc import Iterable, Sequence

from rra.base.files import json_bytes
from rra.base.keys import mask_keys
from rra.base.record import NEWEST_RULE, each_text
from rra.base.secrets import secrets
from rra.execution.engine import Engine
from rra.measure.figures import figure_results, not_made
from rra.measure.series import unmeasured
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import CodeAndPaper, Measured, Planned, Targets
from rra.publish.report.main import keep_report
from rra.records.conclusions import FigureResult
from rra.records.fault import Fault
from rra.records.plan import Plan
from rra.records.results import ExperimentResult, Finding, Results, TaskResult, by_severity
from rra.records.usage import usage_in
from rra.verdict.claims import claims_of

_PROSE = ("reason", "error_line", "message", "mend", "quote", "code_line")


def results_of(ctx: BuildContext, measured: Measured, tasks: Sequence[TaskResult]) -> Results:
    experiments = (measured.scored[each.id].result() for each in measured.plan.experiment)
    figures = figure_results(measured.plan, measured.scored, measured.code)
    return _results(ctx, measured.plan, experiments, tasks, figures, _findings(measured))


def planned_results(ctx: BuildContext, planned: Planned) -> Results:
    """What `--plan-only` gives: every task, none with a value."""
    plan, waits = planned.plan, Fault("not-run", "It is planned, and has not been run.")
    tasks = (
        unmeasured(t, planned.printed.get(t.id), planned.why_blocked(t) if t.blocked else waits)
        for t in plan.task
    )
    forecasts = (
        Finding(
            code="forecast",
            severity="note",
            message=f"{each.id}: {forecast.describe(len(each.run_seeds), ctx.options.jobs)}.",
        )
        for each in plan.experiment
        if (forecast := ctx.budget.forecasts.get(each.line))
    )
    return _not_run(ctx, plan, waits, [*tasks], [*_findings(planned), *forecasts])


def empty_results(ctx: BuildContext, targets: Targets, why: Finding) -> Results:
    fault = Fault(why.code, why.message)
    tasks = (unmeasured(t, targets.printed.get(t.id), fault) for t in targets.asked.task)
    return _not_run(ctx, targets.asked, fault, [*tasks], [why])


def save_results(ctx: BuildContext, results: Results, *, report: bool = True) -> Results:
    ctx.keeper.put_noted(ctx.layout.results, json_bytes(results))
    if report:
        keep_report(ctx.layout.root, ctx.progress, ctx.hasher)
    return results


def scrubbed(engine: Engine, results: Results) -> Results:
    """What may be published: no text in it holds a path of this machine, and no prose a key.

    Ids and cited output stay exact, since verdicts are recomputed from them.
    """
    plain = each_text(results.model_dump(), engine.scrub, only="/")
    variants = (variant for task in plain["tasks"] for variant in task["variants"])
    own = secrets()
    others = (*plain["findings"], *plain.get("claims", ()), *plain.get("figures", ()))
    for record in (*plain["experiments"], *plain["tasks"], *variants, *others):
        record |= {name: mask_keys(record[name], own) for name in _PROSE if record.get(name)}
    return Results.model_validate(plain)


def _results(
    ctx: BuildContext,
    plan: Plan,
    experiments: Iterable[ExperimentResult],
    tasks: Sequence[TaskResult],
    figures: Iterable[FigureResult],
    findings: Iterable[Finding],
) -> Results:
    results = Results(
        verdict_rule=NEWEST_RULE,
        experiments=tuple(experiments),
        tasks=tuple(tasks),
        claims=claims_of(plan, tasks),
        figures=tuple(figures),
        tables=plan.tables,
        findings=by_severity(dict.fromkeys(findings)),
        usage=usage_in(ctx.layout.transcripts),
    )
    return scrubbed(ctx.engine, results)


def _findings(result: CodeAndPaper) -> list[Finding]:
    return [finding for found in result.findings.values() for finding in found]


def _not_run(
    ctx: BuildContext, plan: Plan, fault: Fault, tasks: list[TaskResult], findings: list[Finding]
) -> Results:
    experiments = [
        ExperimentResult(id=each.id, status="blocked", reason=fault.reason, reason_code=fault.code)
        for each in plan.experiment
    ]
    figures = [not_made(each, fault) for each in plan.figure]
    return _results(ctx, plan, experiments, tasks, figures, findings)
