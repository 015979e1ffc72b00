"""Make the runs of several series, some at once, each after the runs that it needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial

from rra.evidence.outcome import Fault, fault_of
from rra.evidence.series import Series
from rra.execution.request import Request
from rra.execution.runner import Runner
from rra.records.ledger import RunEntry
from rra.records.units import show_duration

_GIVE_UP_AFTER = 3  # failures with no success; the remaining seeds would only repeat them


class Scheduler:
    def __init__(self, runner: Runner, jobs: int) -> None:
        self._runner, self._jobs = runner, jobs

    def run(
        self, work: Sequence[tuple[Series, Iterable[Request]]], start_from: Mapping[str, Series]
    ) -> None:
        """Fill each series. `start_from` has the series of each experiment that another needs."""
        plan = self._runner.plan
        waves: dict[int, list[Callable[[], None]]] = {}
        for series, requests in work:
            depth = len(plan.ancestors(series.experiment))  # more than that of any which it needs
            for request in () if series.blocked else requests:
                waves.setdefault(depth, []).append(partial(self._make, series, request, start_from))
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                for depth in sorted(waves):
                    for future in as_completed([pool.submit(job) for job in waves[depth]]):
                        future.result()
            except BaseException:
                self._runner.engine.cancelled.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _make(self, series: Series, request: Request, start_from: Mapping[str, Series]) -> None:
        runner, index = self._runner, request.index
        needs: list[RunEntry] = []
        for name in runner.plan.ancestors(series.experiment):
            if index not in start_from[name].runs or index in start_from[name].faults:
                reason = f"It needs run {index} of {name}, which did not complete."
                series.faults[index] = Fault("needs-failed", reason)
                return
            needs.append(start_from[name].runs[index])
        request = replace(request, needs=tuple(needs))
        entry = runner.finished(request)
        how = "reused"
        if entry is None:
            failed = {**series.runs}.keys() & {**series.faults}.keys()
            if len(failed) >= _GIVE_UP_AFTER and len(failed) == len(series.runs):
                series.faults[index] = Fault("not-run", f"Run {index} was not made.")
                return
            runner.engine.progress.activity(f"{request.label}: {request.command}")
            entry = runner.make(request)
            how = show_duration(entry.seconds)
        fault = fault_of(entry, runner.plan, runner.engine.layout.root)
        if fault:
            series.faults[index] = fault
        series.runs[index] = entry
        runner.engine.progress.event(f"{request.label}: {fault.code if fault else 'done'} ({how})")
