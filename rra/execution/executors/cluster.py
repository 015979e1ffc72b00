"""Make runs as Slurm jobs: submit each once, follow it, and take it up again after a crash."""

import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rra.base.errors import RraError
from rra.base.units import counted
from rra.execution.engine import Engine
from rra.execution.executors import sbatch, squeue
from rra.execution.executors.node import Order, environment_stamp, work
from rra.execution.executors.squeue import Queued
from rra.execution.executors.tickets import Submission, Ticket, Tickets
from rra.execution.launch import Launch
from rra.extract import last_lines

_LARGEST_ARRAY = 1000  # Slurm's default MaxArraySize allows it
_MOST_LOSSES = 3  # of one run, pre-emption apart
_DISK_LAG = 60  # seconds for which a network file system may hide a node's new file
_HOPELESS = (
    *("PartitionConfig", "PartitionTimeLimit", "PartitionNodeLimit", "DependencyNeverSatisfied"),
    *("QOSMaxWallDurationPerJobLimit", "AssocMaxWallDurationPerJobLimit"),
)
_RESUME = "Finished runs are kept; the same command resumes."


class Exceeded(RraError):
    """Slurm ended a job for using more than it was given. That is the run's result."""

    def __init__(self, message: str, *, code: str, hint: str) -> None:
        super().__init__(message, hint=hint)
        self.code = code


class Cluster:
    def __init__(self, engine: Engine, options: Mapping[str, str]) -> None:
        self.nodes = squeue.nodes(options.get("partition"))
        self.threads = int(options.get("cpus-per-task", 1))  # for an experiment that does not say
        self.is_used = False
        self._engine, self._options, self._tickets = engine, options, _tickets(engine)
        self._queue = squeue.Queue(engine.progress.warn)
        self._inherited = self._tickets.submitted()  # from a process that died
        self._own: set[str] = set()  # the names of the jobs that this process submitted
        self._doomed: dict[str, RraError] = {}  # by the name of an array that we took back
        self._lock = threading.RLock()

    def queue(self, launches: Mapping[str, Launch], at_once: int) -> None:
        """Submit those runs of one series, by their ids to be, that have no job and no report."""
        with self._lock:
            if self._doomed:
                raise next(iter(self._doomed.values()))
            self.is_used = True
            wanted = {self._tickets[name]: launch for name, launch in launches.items()}
            self._take_over(wanted)
            new = [(t, launch) for t, launch in wanted.items() if not (t.submission or t.has_ended)]
            for start in range(0, len(new), _LARGEST_ARRAY):
                self._submit(dict(new[start : start + _LARGEST_ARRAY]), at_once)

    def _take_over(self, wanted: Mapping[Ticket, Launch]) -> None:
        """Follow an earlier process's jobs, and cancel those whose code or settings are old."""
        labels = {launch.request.label for launch in wanted.values()}
        taken, old = 0, []
        for ticket, submission in list(self._inherited.items()):
            if submission.label not in labels:
                continue
            del self._inherited[ticket]
            job = self._queue.find(submission)
            if ticket not in wanted:
                old.append(ticket)
            elif ticket.has_ended or not job or not job.has_ended or job.state == "COMPLETED":
                taken += 1
            else:
                ticket.unsubmit()
        self._cancel(old)
        if taken:
            self._engine.progress.event(f"reattached to {counted(taken, 'Slurm job')}")

    def _submit(self, launches: Mapping[Ticket, Launch], at_once: int) -> None:
        engine, name, orders = self._engine, f"rra-{secrets.token_hex(8)}", []
        first = next(iter(launches.values()))
        copy, stamp = self._tickets.copy_of(first.artifact), environment_stamp(first)
        common = (name, engine.layout, engine.data, engine.sandbox.name, stamp)
        for index, (ticket, launch) in enumerate(launches.items()):
            submission = Submission(name, index, launch.request.label, str(copy))
            ticket.submit(submission)
            orders.append(Order(replace(launch, artifact=copy), ticket, *common))
        limit = max(launch.limit for launch in launches.values())
        chosen = sbatch.parameters(first.demand, limit, self._options)
        folder = self._tickets.jobs / name
        self._own.add(name)
        try:
            job = sbatch.submit(
                work, orders, name=name, folder=folder, chosen=chosen, at_once=at_once
            )
        except RraError:
            for ticket in launches:  # should sbatch have only timed out, such a job does nothing
                ticket.unsubmit()
            raise
        self._queue.outdate()
        what = f"{first.request.experiment.id}: {counted(len(orders), 'run')}"
        engine.progress.event(f"{what} submitted as Slurm job {job}")

    def attempts(self, name: str) -> Path:
        """A pattern for the folders in which nodes perform this run."""
        return self._tickets[name].folder / "attempt-*"

    def wait(self, name: str, launch: Launch) -> Ticket:
        """The ticket, once it has a report. A job that Slurm lost or pre-empted is replaced."""
        engine, ticket, losses = self._engine, self._tickets[name], 0
        engine.stop_if_cancelled()
        self.queue({name: launch}, 1)
        while (submission := ticket.submission) and (job := self._follow(ticket, submission)):
            self._cancel([ticket])
            if submission.name in self._own or job.state == "CANCELLED":
                self._explain(ticket, submission, job)
            losses += job.state != "PREEMPTED"
            if losses >= _MOST_LOSSES:
                raise RraError(
                    f"{submission.label} was lost {losses} times; its last job is {job.state}.",
                    hint=_RESUME,
                )
            engine.progress.event(f"{submission.label}: its job is {job.state}; it starts again")
            self.queue({name: launch}, 1)
        if not ticket.has_ended:  # its array was taken back meanwhile
            raise next(iter(self._doomed.values()))
        return ticket

    def _follow(self, ticket: Ticket, submission: Submission) -> Queued | None:
        """None when the report has come, or the job if it has ended without one."""
        engine, completed, said = self._engine, None, None
        while not ticket.has_ended:
            engine.stop_if_cancelled()
            job = self._queue.find(submission)
            if submission.name in self._doomed:
                raise self._doomed[submission.name]
            if job and job.state == "COMPLETED":
                completed = completed or time.monotonic()
                if time.monotonic() - completed > _DISK_LAG:
                    return job
            elif job and (job.has_ended or (job.state == "PENDING" and job.reason in _HOPELESS)):
                return None if ticket.has_ended else job
            elif job and job != said:
                why = f" ({job.reason})" if job.reason != "None" else ""
                engine.progress.activity(f"{submission.label}: job {job.id} is {job.state}{why}")
                said = job
            engine.cancelled.wait(0.2)
        return None

    def _explain(self, ticket: Ticket, submission: Submission, job: Queued) -> None:
        """Raise, unless another job can be expected to do better."""
        its = f"Job {job.id} ({submission.label})"
        if job.state == "OUT_OF_MEMORY":
            hint = "Raise the plan's resources.memory."
            raise Exceeded(f"{its} used more memory than it had.", code="out-of-memory", hint=hint)
        if job.state in ("TIMEOUT", "DEADLINE"):
            hint = "Raise --slurm time, or leave it out."
            raise Exceeded(f"{its} reached Slurm's time limit.", code="timed-out", hint=hint)
        if job.state == "CANCELLED":
            raise RraError(f"{its} was cancelled, and not by rra.", hint=_RESUME)
        name = submission.name
        if job.state == "PENDING":
            hint = "Choose another --slurm partition, or lower --timeout or --slurm time."
            raise self._doom(name, RraError(f"{its} can never start: {job.reason}.", hint=hint))
        if (refused := ticket.note(name, "refused")).exists():
            raise self._doom(name, RraError(f"{its} could not run: {refused.read_text()}."))
        if job.state == "FAILED" and not ticket.note(name, "interrupted").exists():
            log = self._tickets.jobs / name / f"{job.id}_0_log.out"
            said = last_lines(log)[-1:] if log.is_file() else []
            why = f"{said[0]} ({log})" if said else "it left no log."
            hint = "The nodes must see the output folder, rra and its Python at the same paths."
            raise self._doom(name, RraError(f"{its} failed outside its run: {why}", hint=hint))

    def withdraw(self, name: str) -> bool:
        """Cancel a run's job. False if it is too late."""
        ticket = self._tickets[name]
        if not ticket.has_ended:
            self._cancel([ticket])
        return not ticket.has_ended

    def _cancel(self, tickets: list[Ticket]) -> None:
        with self._lock:
            jobs = [self._queue.find(each) for ticket in tickets if (each := ticket.submission)]
            for ticket in tickets:
                ticket.unsubmit()  # a job that starts even so finds nothing to do
            squeue.cancel(ids=[job.id for job in jobs if job and not job.has_ended])

    def _doom(self, name: str, error: RraError) -> RraError:
        """The array's other jobs would fare alike, and the next call may have other options."""
        self._doomed[name] = error
        submitted = self._tickets.submitted().items()
        self._cancel([t for t, each in submitted if each.name == name and not t.has_ended])
        return error

    def cancel_all(self) -> None:
        """Reports that have come are kept for the next call."""
        waiting = {t: each for t, each in self._tickets.submitted().items() if not t.has_ended}
        if squeue.cancel(names=(each.name for each in waiting.values())):
            for ticket in waiting:
                ticket.unsubmit()


def _tickets(engine: Engine) -> Tickets:
    return Tickets(engine.layout.work / "slurm")


@contextmanager
def open_cluster(engine: Engine, options: Mapping[str, str]) -> Iterator[Cluster]:
    """An interrupt cancels the jobs. After an error they go on, for the next call to collect."""
    if lack := sbatch.lacking():
        raise lack
    if set(str(engine.layout.root)) & set("%\\'\"\n"):
        raise RraError(
            f"sbatch cannot write logs under {engine.layout.root}.",
            hint="Give -o a path with no %, quote or backslash.",
        )
    cluster = Cluster(engine, options)
    try:
        yield cluster
        if cluster.is_used:  # whatever is left, nothing wants any more
            cluster.cancel_all()
    except KeyboardInterrupt:
        cluster.cancel_all()
        raise
    finally:
        warn_of_jobs(engine)


def warn_of_jobs(engine: Engine) -> None:
    left = [each for t, each in _tickets(engine).submitted().items() if not t.has_ended]
    if names := sorted({each.name for each in left}):
        engine.progress.warn(
            f"Slurm may still have {counted(len(left), 'run')} of this folder. With --executor "
            f"slurm they are collected; `scancel --name NAME` ends them: {', '.join(names)}."
        )
