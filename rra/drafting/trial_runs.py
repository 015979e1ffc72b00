"""One trial of each command, shortened where it can be, to see what it prints."""

from collections.abc import Mapping, Sequence

from rra.codebase.revision import Revision
from rra.drafting.routes import Route
from rra.drafting.trial import Trial
from rra.execution.request import Request
from rra.measure.series import Series
from rra.measure.session import Session
from rra.records.draft import Forecast
from rra.records.plan import Experiment

_FEW = 2  # epochs. With one, a line that every epoch prints would pass for the result.
_MANY = 12


def shortened(route: Route, name: str) -> Experiment:
    """The route as an experiment with a short form, if a flag sets its length."""
    changes: dict[str, object] = {"id": name, "runs": None, "seeds": None, "variants": ()}
    if route.length and route.length[1] > _MANY:
        changes["smoke"] = route.interface.with_value(route.length[0], str(_FEW))
    return route.experiment.model_copy(update=changes)


def try_commands(trials: Sequence[Trial], session: Session) -> None:
    plan, by_name = session.plan, {trial.name: trial for trial in trials}
    for experiment in sorted(plan.experiment, key=lambda each: len(plan.ancestors(each))):
        if not session.series[experiment.id].blocked:
            session.series[experiment.id] = _try(by_name[experiment.id], experiment, session)


def _try(trial: Trial, experiment: Experiment, session: Session) -> Series:
    def run(*, smoke: bool) -> Series:
        series = session.new_series(experiment)
        session.run([(series, [Request("diagnostic", experiment, smoke=smoke)])])
        return series

    trial.forecast, trial.is_short = None, False
    if experiment.smoke:
        short = run(smoke=True)
        if not short.fault or short.fault.code in ("timed-out", "over-budget"):
            trial.is_short = True
            return short
    elif session.budget.left != 0:
        said = f"{experiment.id} has no flag that shortens it, and runs in full"
        session.engine.progress.event(said)
    full = run(smoke=False)
    if not full.fault:
        trial.forecast = Forecast(least=full.runs[0].seconds / 2, likely=full.runs[0].seconds)
    return full


def read_trials(trials: Sequence[Trial], runs: Mapping[str, Series], code: Revision) -> None:
    for trial in trials:
        series = runs[trial.name]
        trial.fault = series.fault
        if not series.fault:
            trial.read(series.root / series.runs[0].folder)
            trial.note_reads(series.runs[0].shipped_reads, code)
