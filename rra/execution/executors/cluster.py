"""Make runs as Slurm jobs: submit each once, follow it, and take it up again after a crash."""

import math
import secrets
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from rra.base.errors import RraError
from rra.base.units import counted, parse_size, show_size
from rra.execution.engine import Engine
from rra.execution.executors import reasons, sbatch, squeue
from rra.execution.executors.executor import Announce, Exceeded, Executor, Finished
from rra.execution.executors.node import JOB_FORMAT, Order, environment_stamp, work
from rra.execution.executors.squeue import Queued
from rra.execution.executors.tickets import Submission, Ticket, Tickets
from rra.execution.outputs import move
from rra.execution.request import Demand, Launch
from rra.extract import last_lines
from rra.records.plan import Resources

_LARGEST_ARRAY = 1000  # Slurm's default MaxArraySize allows it
_MOST_LOSSES = 3  # of one run, pre-emption apart
_DISK_LAG = 60  # seconds for which a network file system may hide a node's new file
_RESUME = "Finished runs are kept; the same command resumes."


class Cluster(Executor):
    name = "slurm"
    has_queue = True

    def __init__(self, engine: Engine, options: Mapping[str, str]) -> None:
        if problem := sbatch.lacking():
            raise problem
        if set(str(engine.layout.root)) & set("%\\'\"\n"):
            raise RraError(
                f"sbatch cannot write logs under {engine.layout.root}.",
                hint="Give -o a path with no %, quote or backslash.",
            )
        self.threads = int(options.get("cpus-per-task", 1))
        self._nodes = squeue.nodes(options.get("partition"))
        self._is_used = False
        self._engine, self._options, self._tickets = engine, options, Tickets(engine.layout)
        self._queue = squeue.Queue(engine.progress.warn)
        self._inherited = self._tickets.submitted()  # from a process that died
        self._own: set[str] = set()  # the names of the jobs that this process submitted
        self._stopped: dict[str, RraError] = {}  # by the name of an array that we took back
        self._limits: set[str] = set()  # the reasons that have been warned of
        self._lock = threading.RLock()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After an error the jobs go on, for the next call to collect."""
        is_done = kind is None and self._is_used  # whatever is left, nothing wants any more
        if is_done or (kind and issubclass(kind, KeyboardInterrupt)):
            self._cancel_all()
        self._tickets.warn_of_jobs(self._engine.progress)

    def describe(self) -> str:
        cores = counted(max(node.threads for node in self._nodes), "core")
        memory = show_size(max(node.memory for node in self._nodes))
        gpus = counted(max(node.gpus for node in self._nodes), "GPU")
        return (
            "Runs are jobs of a cluster, and get only the `resources` that they ask for (`cpus`, "
            f"`memory`, `gpus`). A node has at most {cores}, {memory} of memory and {gpus}."
        )

    def cannot_fit(self, wanted: Resources) -> str | None:
        cpus, memory = wanted.cpus or 0, parse_size(wanted.memory) if wanted.memory else 0
        for node in self._nodes:
            if node.threads >= cpus and node.memory >= memory and node.gpus >= wanted.gpus:
                return None
        parts = [counted(cpus, "core")] if cpus else []
        parts += [f"{wanted.memory} of memory"] if memory else []
        parts += [counted(wanted.gpus, "GPU")] if wanted.gpus else []
        return f"It needs {' and '.join(parts)}, and no node that it may use has as much."

    def queue(self, launches: Mapping[str, Launch], at_once: int) -> None:
        """Submit those runs of one series, by their ids to be, that have no job and no report."""
        with self._lock:
            if self._stopped:
                raise next(iter(self._stopped.values()))
            self._is_used = True
            wanted = {self._tickets[name]: launch for name, launch in launches.items()}
            self._take_over(wanted)
            new = [(t, launch) for t, launch in wanted.items() if not (t.submission or t.has_ended)]
            for start in range(0, len(new), _LARGEST_ARRAY):
                self._submit(dict(new[start : start + _LARGEST_ARRAY]), at_once)

    def _take_over(self, wanted: Mapping[Ticket, Launch]) -> None:
        """Follow an earlier process's jobs, and cancel those whose code or settings are old."""
        labels = {launch.request.label for launch in wanted.values()}
        taken, old, unloadable = 0, [], []
        for ticket, submission in list(self._inherited.items()):
            if submission.label not in labels:
                continue
            del self._inherited[ticket]
            job = self._queue.find(submission)
            if ticket not in wanted:
                old.append(ticket)
            elif not ticket.has_ended and job and _cannot_load(submission, job):
                unloadable.append(ticket)
            elif ticket.has_ended or not job or not job.has_ended or job.state == "COMPLETED":
                taken += 1
            else:
                ticket.unsubmit()
        self._cancel(old + unloadable)
        if unloadable:
            self._engine.progress.warn(
                f"Another version of rra queued {counted(len(unloadable), 'Slurm job')}, which "
                "this version cannot start. Those runs are submitted again; finished runs are kept."
            )
        if taken:
            self._engine.progress.event(f"reattached to {counted(taken, 'Slurm job')}")

    def _submit(self, launches: Mapping[Ticket, Launch], at_once: int) -> None:
        engine, name, orders = self._engine, f"rra-{secrets.token_hex(8)}", []
        first = next(iter(launches.values()))
        copy, stamp = self._tickets.copy_of(first.artifact), environment_stamp(first)
        common = (name, engine.layout, engine.data, engine.run_sandbox.name, stamp)
        for index, (ticket, launch) in enumerate(launches.items()):
            submission = Submission(name, index, launch.request.label, str(copy), JOB_FORMAT)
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

    def reserve(self, demand: Demand) -> AbstractContextManager[Sequence[str]]:
        return nullcontext(())  # Slurm gives each job its share

    def run(
        self, name: str, launch: Launch, gpus: Sequence[str], kept: Path, announce: Announce
    ) -> Finished:
        with announce(self._tickets[name].folder / "attempt-*"):
            ticket = self._wait(name, launch)
        report = ticket.read()
        if (ticket.folder / report.attempt / "kept").is_dir():  # unless we died after moving it
            move(ticket.folder / report.attempt / "kept", kept)
        return Finished(
            report.outcome,
            src=Path(report.artifact, "src"),
            unchanged_since=math.inf,  # a node's clock is not ours
            outputs=report.outputs,
            job=report.job,
            machine=None if report.machine == self._engine.machine else report.machine,
            interruptions=report.interruptions,
        )

    def forget(self, name: str) -> None:
        self._tickets[name].discard()

    def _wait(self, name: str, launch: Launch) -> Ticket:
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
            raise next(iter(self._stopped.values()))
        return ticket

    def _follow(self, ticket: Ticket, submission: Submission) -> Queued | None:
        """None when the report has come, or the job if it has ended without one."""
        engine, completed, said = self._engine, None, None
        while not ticket.has_ended:
            engine.stop_if_cancelled()
            job = self._queue.find(submission)
            if submission.name in self._stopped:
                raise self._stopped[submission.name]
            if job and job.state == "COMPLETED":
                completed = completed or time.monotonic()
                if time.monotonic() - completed > _DISK_LAG:
                    return job
            elif job and (job.has_ended or self._never_starts(job)):
                return None if ticket.has_ended else job
            elif job and job != said:
                why = f" ({job.reason})" if job.reason != "None" else ""
                engine.progress.activity(f"{submission.label}: job {job.id} is {job.state}{why}")
                said = job
                self._warn_of_limit(job)
            engine.cancelled.wait(0.2)
        return None

    def _never_starts(self, job: Queued) -> bool:
        if job.reason == "InvalidAccount" and not self._has_accounts:
            return False
        return job.state == "PENDING" and bool(reasons.remedy(job.reason))

    @cached_property
    def _has_accounts(self) -> bool:
        """If none is given and none is required, no job is held up by its account."""
        return "account" in self._options or squeue.may_require_accounts()

    def _warn_of_limit(self, job: Queued) -> None:
        with self._lock:
            if reasons.is_shared_limit(job.reason) and job.reason not in self._limits:
                self._limits.add(job.reason)
                self._engine.progress.warn(
                    f"Job {job.id} waits for {job.reason}, a limit that it shares with other jobs. "
                    "If it alone asks for more than that limit, it will never start."
                )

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
            error = RraError(
                f"{its} can never start: {job.reason}.", hint=reasons.remedy(job.reason)
            )
            raise self._stop_array(name, error)
        if (refused := ticket.note(name, "refused")).exists():
            raise self._stop_array(name, RraError(f"{its} could not run: {refused.read_text()}."))
        if job.state == "FAILED" and not ticket.note(name, "interrupted").exists():
            log = self._tickets.jobs / name / f"{job.id}_0_log.out"
            said = last_lines(log)[-1:] if log.is_file() else []
            why = f"{said[0]} ({log})" if said else "it left no log."
            hint = "The nodes must see the output folder, rra and its Python at the same paths."
            raise self._stop_array(
                name, RraError(f"{its} failed outside its run: {why}", hint=hint)
            )

    def withdraw(self, name: str) -> bool:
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

    def _stop_array(self, name: str, error: RraError) -> RraError:
        """The array's other jobs would fail too, and the next call may have other options."""
        self._stopped[name] = error
        submitted = self._tickets.submitted().items()
        self._cancel([t for t, each in submitted if each.name == name and not t.has_ended])
        return error

    def _cancel_all(self) -> None:
        """Reports that have come are kept for the next call."""
        waiting = {t: each for t, each in self._tickets.submitted().items() if not t.has_ended}
        if squeue.cancel(names=(each.name for each in waiting.values())):
            for ticket in waiting:
                ticket.unsubmit()


def _cannot_load(submission: Submission, job: Queued) -> bool:
    """A job that is running has loaded its own version already."""
    is_unfinished = job.state == "PENDING" or (job.has_ended and job.state != "COMPLETED")
    return is_unfinished and submission.job_format != JOB_FORMAT
