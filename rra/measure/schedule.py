"""Make the runs of several series, some at once, each after the runs that it needs."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from rra.base.units import listed, show_duration
from rra.execution.engine import Engine
from rra.execution.executors.executor import Exceeded
from rra.execution.request import Request
from rra.execution.runner import Runner
from rra.measure.budget import Budget
from rra.measure.outcome import NETWORK_REFUSED, fault_of
from rra.measure.series import Series
from rra.records.draft import Forecast
from rra.records.fault import Fault
from rra.records.ledger import RunEntry
from rra.records.plan import Experiment

_LONG = 60  # seconds
_POLL = 0.2  # seconds
_GIVE_UP_AFTER = 3  # failures with no success; the remaining seeds would only repeat them

_Lane = deque[tuple[Series, Request]]  # runs that `jobs` threads take in turn


def too_small(experiment: Experiment, engine: Engine) -> Fault | None:
    """Judged by where the runs are made: this machine, or a cluster's nodes."""
    reason = engine.executor.cannot_fit(experiment.resources)
    return Fault("machine-too-small", reason) if reason else None


def not_allowed(runner: Runner, request: Request) -> Fault | None:
    """What the plan asks for, and only the user can give."""
    if runner.needs_network(request) and not runner.engine.allows_network:
        return NETWORK_REFUSED
    if names := [name for name in runner.secrets_of(request) if name not in runner.engine.secrets]:
        options = " ".join(f"--pass-env {name}" for name in names)
        reason = (
            f"Its plan asks for {listed(names)}. — If you trust the code with it, give {options}."
        )
        return Fault("secret-needed", reason)
    return None


class Scheduler:
    """Here `jobs` runs are made at once. A cluster makes as many of each series."""

    def __init__(self, runner: Runner, jobs: int, budget: Budget | None = None) -> None:
        self._runner, self._jobs, self._budget = runner, jobs, budget or Budget()
        self._is_cluster = runner.engine.executor.has_queue
        self._busy: list[tuple[float, float]] = []  # when the cluster's runs began and ended
        self._lock = threading.Lock()

    def run(
        self, work: Sequence[tuple[Series, Iterable[Request]]], start_from: Mapping[str, Series]
    ) -> None:
        """Fill each series. `start_from` has the series of each experiment that another needs."""
        plan = self._runner.plan
        waves: dict[int, list[tuple[Series, Iterable[Request]]]] = {}
        for series, requests in (each for each in work if not each[0].blocked):
            depth = len(plan.ancestors(series.experiment))  # more than that of any which it needs
            waves.setdefault(depth, []).append((series, requests))
        with nullcontext() if self._is_cluster else self._budget.spending():
            for depth in sorted(waves):
                lanes = [deque(self._ready(*each, start_from)) for each in waves[depth]]
                if self._is_cluster:
                    self._drain([self._queue(lane) for lane in lanes])
                else:
                    self._drain([deque(each for lane in lanes for each in lane)])

    def _ready(
        self, series: Series, requests: Iterable[Request], start_from: Mapping[str, Series]
    ) -> Iterator[tuple[Series, Request]]:
        needed = {name: start_from[name] for name in self._runner.plan.ancestors(series.experiment)}
        for request in requests:
            index = request.index
            if failed := [n for n, s in needed.items() if index not in s.runs or index in s.faults]:
                reason = f"It needs run {index} of {failed[0]}, which did not complete."
                series.faults[index] = Fault("needs-failed", reason)
            else:
                yield series, replace(request, needs=tuple(s.runs[index] for s in needed.values()))

    def _queue(self, lane: _Lane) -> _Lane:
        """Submit as one array the runs that are neither made nor refused."""
        unmade: _Lane = deque()
        for series, request in lane:
            if entry := self._runner.finished(request):
                self._note(series, request, entry, "reused")
            else:
                unmade.append((series, request))
        if unmade and not self._refusal(*unmade[0]):
            requests = [replace(request, limit=self._budget.left) for _, request in unmade]
            self._runner.queue(requests, self._jobs)
        return unmade

    def _drain(self, lanes: list[_Lane]) -> None:
        def take(lane: _Lane) -> None:
            while True:
                self._runner.engine.stop_if_cancelled()
                try:
                    series, request = lane.popleft()
                except IndexError:
                    return
                self._make(series, request)

        takers = [lane for lane in lanes for _ in range(min(self._jobs, len(lane)))]
        with ThreadPoolExecutor(max(1, len(takers))) as pool:
            try:
                waiting = {pool.submit(take, lane) for lane in takers}
                while waiting:  # a signal that reaches another thread does not end a wait here
                    done, waiting = wait(waiting, _POLL, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            except BaseException:
                self._runner.engine.cancelled.set()
                raise

    def _make(self, series: Series, request: Request) -> None:
        runner = self._runner
        if entry := runner.finished(request):
            self._note(series, request, entry, "reused")
            return
        with runner.room_for(request) as gpus:
            if (refusal := self._refusal(series, request)) and runner.withdraw(request):
                series.faults[request.index] = refusal
                return
            runner.engine.progress.activity(f"{request.label}: {request.command}")
            try:
                entry = runner.make(replace(request, limit=self._budget.left), gpus)
            except Exceeded as error:
                series.faults[request.index] = Fault(error.code, f"{error} — {error.hint}")
                runner.engine.progress.event(f"{request.label}: {error.code}")
                return
            if self._is_cluster:
                self._charge(entry)
            self._forecast(series, request, entry)
            self._note(series, request, entry, show_duration(entry.seconds))

    def _note(self, series: Series, request: Request, entry: RunEntry, how: str) -> None:
        runner, index = self._runner, request.index
        fault = fault_of(entry, runner.plan, runner.engine.layout.root)
        if entry.exit is None and entry.limit < runner.limit(request):
            fault = self._budget.fault(f"Run {index} was ended after {how}, when nothing was left")
        if fault:
            series.faults[index] = fault
        series.runs[index] = entry
        runner.engine.progress.event(f"{request.label}: {fault.code if fault else 'done'} ({how})")

    def _charge(self, entry: RunEntry) -> None:
        """The budget pays for the time in which any run was running, as it does here."""
        began = datetime.fromisoformat(entry.started).timestamp()
        with self._lock:
            before = _covered(self._busy)
            self._busy.append((began, began + entry.seconds))
            self._budget.charge(_covered(self._busy) - before)

    def _refusal(self, series: Series, request: Request) -> Fault | None:
        if refusal := not_allowed(self._runner, request):
            return refusal
        failed = {**series.runs}.keys() & {**series.faults}.keys()
        if len(failed) >= _GIVE_UP_AFTER and len(failed) == len(series.runs):
            return Fault("not-run", f"Run {request.index} was not made.")
        return self._unaffordable(series, request)

    def _unaffordable(self, series: Series, request: Request) -> Fault | None:
        if earlier := next((f for f in [*series.faults.values()] if f.code == "over-budget"), None):
            return earlier
        runs, seconds = 1, [run.seconds for run in [*series.runs.values()] if run.exit == 0]
        if request.kind in ("scored", "variant"):
            runs = len(series.experiment.run_seeds) - request.index
        forecast = self._budget.forecasts.get(series.experiment.line)
        foreseen = forecast.least if forecast and request.kind == "scored" else 0
        return self._budget.refusal(min(seconds, default=foreseen), runs, self._jobs)

    def _forecast(self, series: Series, request: Request, entry: RunEntry) -> None:
        """The first run is the best forecast of the others."""
        more = len(series.experiment.run_seeds) - 1
        is_first = request.kind == "scored" and request.index == 0 and entry.exit == 0
        if is_first and entry.seconds * more / self._jobs > _LONG:
            rest = Forecast(least=0, likely=entry.seconds).describe(more, self._jobs)
            self._runner.engine.progress.event(
                f"Forecast for the rest of {entry.experiment}: {rest}"
            )


def _covered(spans: list[tuple[float, float]]) -> float:
    total = reached = 0.0
    for began, ended in sorted(spans):
        total += max(0, ended - max(began, reached))
        reached = max(reached, ended)
    return total
