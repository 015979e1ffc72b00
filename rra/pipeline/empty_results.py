"""The results of a build that ended before it had a value."""

from rra.agents.backend import Stopped
from rra.measure.series import unmeasured
from rra.pipeline.context import Study
from rra.records.fault import Fault
from rra.records.plan import Plan
from rra.records.results import ExperimentResult, Finding, Results


def stopped(study: Study, stop: Stopped) -> Results:
    """A build that has paused gives no value: none has been through its reviews."""
    results = valueless(study, stop.code, stop.message, stop.hint)
    return results.model_copy(update={"stopped": stop.code})


def valueless(study: Study, code: str, message: str, hint: str) -> Results:
    fault = Fault(code, message)
    study.tasks = [unmeasured(t, study.printed.get(t.id), fault) for t in study.asked.task]
    study.findings = {"stop": [Finding(code=code, severity="error", message=message, mend=hint)]}
    return study.results(_blocked(study.asked, fault))


def unrun(study: Study) -> Results:
    """What `--plan-only` gives: every task, none with a value."""
    plan, waits = study.plan, Fault("not-run", "It is planned, and has not been run.")
    study.tasks = [
        unmeasured(t, study.printed.get(t.id), study.why_blocked(t) if t.blocked else waits)
        for t in plan.task
    ]
    study.findings["forecast"] = [
        Finding(
            code="forecast",
            severity="note",
            message=f"{each.id}: {forecast.describe(len(each.run_seeds), study.options.jobs)}.",
        )
        for each in plan.experiment
        if (forecast := study.budget.forecasts.get(each.line))
    ]
    return study.results(_blocked(plan, waits))


def _blocked(plan: Plan, fault: Fault) -> list[ExperimentResult]:
    return [
        ExperimentResult(id=each.id, status="blocked", reason=fault.reason, reason_code=fault.code)
        for each in plan.experiment
    ]
