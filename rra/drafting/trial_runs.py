"""Scout: one trial of each command, shortened where it can be, to see what it prints."""

from collections.abc import Sequence

from rra.drafting.routes import Route
from rra.drafting.trial import Trial
from rra.execution.request import Request
from rra.execution.runner import Runner
from rra.measure.probes import Probed
from rra.measure.schedule import Scheduler
from rra.measure.series import Series
from rra.pipeline.context import Study
from rra.pipeline.stages.commits import OtherCommits
from rra.pipeline.stages.reproducer import Reproducer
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


class Scout(Reproducer):
    """It has the Reproducer's repairs, and makes diagnostic runs in place of scored ones."""

    name = "scout"
    stage = "Trying the commands"

    def __init__(self, study: Study, trials: Sequence[Trial]) -> None:
        super().__init__(study)
        self._trials = {trial.name: trial for trial in trials}

    def _freeze(self, why: str) -> None:
        """Nothing is scored, so there is no plan to freeze yet."""

    def _run(
        self, runner: Runner, variants: dict[tuple[str, str], Series], commits: OtherCommits
    ) -> Probed:
        study, plan = self.study, self.study.plan
        scheduler = Scheduler(runner, study.options.jobs, study.budget)
        for experiment in sorted(plan.experiment, key=lambda each: len(plan.ancestors(each))):
            if not study.scored[experiment.id].blocked:
                study.scored[experiment.id] = self._try(experiment, scheduler)
        self._guard_src()
        return Probed()

    def _try(self, experiment: Experiment, scheduler: Scheduler) -> Series:
        study, trial = self.study, self._trials[experiment.id]

        def run(*, smoke: bool) -> Series:
            series = Series(study.layout.root, experiment)
            scheduler.run(
                [(series, [Request("diagnostic", experiment, smoke=smoke)])], study.scored
            )
            return series

        trial.forecast, trial.is_short = None, False
        if experiment.smoke:
            short = run(smoke=True)
            if not short.fault or short.fault.code in ("timed-out", "over-budget"):
                trial.is_short = True
                return short
        elif study.budget.left != 0:
            said = f"{experiment.id} has no flag that shortens it, and runs in full"
            study.engine.progress.event(said)
        full = run(smoke=False)
        if not full.fault:
            trial.forecast = Forecast(least=full.runs[0].seconds / 2, likely=full.runs[0].seconds)
        return full


def read_trials(study: Study, trials: Sequence[Trial]) -> None:
    for trial in trials:
        series = study.scored[trial.name]
        trial.fault = series.fault
        if not series.fault:
            trial.read(study.layout.root / series.runs[0].folder)
            trial.note_reads(series.runs[0].shipped_reads, study.code)
