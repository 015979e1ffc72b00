"""The one way to a measured value: for builds, trials, agents' runs, `rra run` and the audit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rra.execution.engine import Engine
from rra.execution.request import Request
from rra.execution.runner import Runner
from rra.measure.budget import Budget
from rra.measure.outcome import CACHE_CHANGED, ENVIRONMENT_CHANGED
from rra.measure.schedule import Scheduler, too_small
from rra.measure.series import Series
from rra.records.fault import Fault
from rra.records.plan import Experiment, Plan

Work = Sequence[tuple[Series, Iterable[Request]]]


@dataclass
class Session:
    """The runs of one plan, with one version of the code, in one environment."""

    engine: Engine
    plan: Plan
    runner: Runner | None  # None: there is no environment, and `obstacles` say so
    obstacles: Mapping[str, Fault]  # why an experiment cannot start
    jobs: int
    budget: Budget
    series: dict[str, Series] = field(init=False)  # by experiment; others start from these runs

    def __post_init__(self) -> None:
        self.series = {each.id: self.new_series(each) for each in self.plan.experiment}

    @property
    def root(self) -> Path:
        return self.engine.layout.root

    def new_series(self, experiment: Experiment) -> Series:
        obstacle = too_small(experiment, self.engine) or self.obstacles.get(experiment.id)
        return Series(self.root, experiment, obstacle, self.plan.tasks_of(experiment))

    def run(self, work: Work) -> None:
        """Fill each series. Finished runs are reused."""
        if self.runner:
            Scheduler(self.runner, self.jobs, self.budget).run(work, self.series)

    def probe(self, work: Work) -> None:
        """No budget cuts a probe short: a value would stand that it might have overturned."""
        if self.runner:
            own = {series.experiment.id: series for series, _ in work}
            Scheduler(self.runner, self.jobs).run(work, self.series | own)

    def close(self, changed_files: Callable[[], Sequence[str]], fix: str) -> Fault | None:
        """Void every value if the code or the environment changed under the runs.

        A person can edit src/ meanwhile, and a run with no sandbox can change both.
        """
        if not (runner := self.runner):
            return None
        fault = None
        if runner.changed_the_environment():
            fault = CACHE_CHANGED if runner.installed.listing else ENVIRONMENT_CHANGED
        if changed := runner.altered or changed_files():
            runner.void([changed[0]])
            fault = Fault(
                "source-changed",
                f"src/{changed[0]} changed while the experiments ran, so their values are not "
                f"those of the recorded code. {fix}",
            )
        for series in self.series.values() if fault else ():
            series.blocked = fault
        return fault
