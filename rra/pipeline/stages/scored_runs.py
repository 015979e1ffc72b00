"""The runs that count: smoke runs, scored runs, variants and probes, and then the verdicts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rra.checks.absent import outdated_tasks
from rra.execution.request import Request
from rra.measure.probes import Probed, Probes
from rra.measure.series import Series, judged, unmeasured
from rra.pipeline.context import BuildContext
from rra.pipeline.hand_in.changes import handed_input
from rra.pipeline.review_feedback import Feedback
from rra.pipeline.stage_results import Measured
from rra.pipeline.stages.integrity import not_the_code
from rra.pipeline.stages.reimplementation import no_measurement
from rra.pipeline.stages.reproducer import Ready, RunProtocol
from rra.records.draft import Forecast
from rra.records.plan import Task
from rra.records.results import Finding, TaskResult
from rra.verdict.formulas import with_formulas
from rra.verdict.judge import Judge
from rra.verdict.overrides import not_in_paper

MISREAD = (
    *("no-match", "progress-bar", "ambiguous-match", "not-a-number"),
    *("missing-output", "stop-overrun"),
)

Variants = Mapping[tuple[str, str], Series]  # by experiment and variant


def _run(ready: Ready) -> Measured:
    ctx, session, plan = ready.ctx, ready.session, ready.measured.plan
    smoke = {each.id: session.new_series(each) for each in plan.experiment if each.smoke}
    short = [(s, [Request("smoke", s.experiment, smoke=True)]) for s in smoke.values()]
    scored = [
        (session.series[e.id], [Request("scored", e, i) for i in range(len(e.run_seeds))])
        for e in plan.experiment
    ]
    # A smoke run that starts from another experiment's run has to wait for it.
    session.run([each for each in short if not each[0].experiment.needs])
    if ready.is_first and session.runner:
        _forecast(ready, smoke)
    session.run([*(each for each in short if each[0].experiment.needs), *scored])
    variants = _run_variants(ready)
    measured = replace(ready.measured, smoke=smoke)
    probed = Probes(session, measured.code, measured.reaches, measured.printed).run()
    findings = [*probed.findings, *ready.commits.findings, *_smoke_findings(smoke), *ready.close()]
    tasks = [_result(ctx, measured, task, probed, variants) for task in plan.task]
    tasks = with_formulas(plan, Judge(same_seeds=plan.same_seeds), tasks)
    outdated = outdated_tasks(measured.paper, plan, is_handed_in=bool(measured.hand_in))
    return replace(
        measured.with_findings(SCORED.name, findings),
        tasks=[not_in_paper(task) if task.id in outdated else task for task in tasks],
        alike=frozenset(plan.experiment_id(plan.tasks[name]) for name in probed.seed_ignored),
    )


SCORED = RunProtocol("reproducer", "Running the experiments", _run, is_scored=True)


def misread_tasks(measured: Measured) -> list[Feedback]:
    """The runs worked, and the plan's extract found no value in them."""
    return [
        Feedback(sender="engine", role="planner", message=f"{task.id}: {task.reason}")
        for task in measured.tasks
        if task.reason_code in MISREAD
    ]


def _run_variants(ready: Ready) -> Variants:
    variants, work = {}, []
    for experiment in ready.measured.plan.experiment:
        for variant in experiment.variants:
            key = experiment.id, variant.id
            overlaid = ready.commits.overlaid.get(key, {})
            variants[key] = ready.session.new_series(experiment)
            requests = [
                Request("variant", experiment, index, variant, overlaid=overlaid)
                for index in range(len(experiment.run_seeds))
            ]
            work.append((variants[key], requests))
    ready.session.run(work)
    return variants


def _forecast(ready: Ready, smoke: Mapping[str, Series]) -> None:
    ctx = ready.ctx
    for experiment in ready.measured.plan.experiment:
        if (short := smoke.get(experiment.id)) and short.completed:
            least = Forecast(least=short.completed[0].seconds)
            ctx.budget.forecasts.setdefault(experiment.line, least)
        forecast = ctx.budget.forecasts.get(experiment.line)
        if forecast and forecast.likely is not None:
            said = forecast.describe(len(experiment.run_seeds), ctx.options.jobs)
            ctx.progress.event(f"Forecast for {experiment.id}: {said}")


def _result(
    ctx: BuildContext, measured: Measured, task: Task, probed: Probed, variants: Variants
) -> TaskResult:
    printed = measured.printed.get(task.id)
    if task.blocked or task.formula:  # which is computed once all others are known
        return unmeasured(task, printed, measured.why_blocked(task))
    series = measured.scored[measured.plan.experiment_id(task)]
    seen, fault = series.read(task)
    if fault:
        result = unmeasured(task, printed, fault, seen)
    else:
        result = judged(
            Judge(same_seeds=measured.plan.same_seeds),
            task,
            printed,
            seen,
            seed_ignored=task.id in probed.seed_ignored,
            repeats=probed.repeats.get(task.id),
        )
    # A loaded starting point shows as an ignored seed, and is already no verdict.
    if task.id in probed.stale and result.reason_code != "seed-ignored":
        result = unmeasured(task, printed, probed.stale[task.id])
    if result.value is not None and (fault := not_the_code(ctx, measured, series, result)):
        result = unmeasured(task, printed, fault)
    if result.value is not None and (fault := handed_input(measured, series)):
        result = unmeasured(task, printed, fault)
    if result.value is not None and (fault := no_measurement(measured, series, task.id)):
        result = unmeasured(task, printed, fault)
    shown = [
        variants[series.experiment.id, variant.id].variant_result(variant, task)
        for variant in series.experiment.variants
    ]
    return result.model_copy(update={"variants": tuple(shown)})


def _smoke_findings(smoke: Mapping[str, Series]) -> Iterator[Finding]:
    for name, series in smoke.items():
        if series.fault and series.runs:
            message = f"The smoke command of {name} does not work. {series.fault.reason}"
            yield Finding(code="smoke-failed", severity="warning", message=message)
