"""What a Slurm job does on its node. It never writes the ledger or the record."""

import os
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import remove, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.tree import Hasher
from rra.base.units import counted
from rra.execution.engine import Cancelled, Engine
from rra.execution.executors import squeue
from rra.execution.executors.tickets import NodeReport, Ticket
from rra.execution.gpus import names as gpu_names
from rra.execution.indexes.settings import files_with_passwords
from rra.execution.launch import perform
from rra.execution.machine import describe_machine
from rra.execution.request import Launch
from rra.execution.sandboxes.choice import find
from rra.execution.sandboxes.sandbox import Sandbox, SandboxSettings

# A queued job holds a pickle of `work` and its Order. Raise this when either, or a class that an
# Order holds, moves or changes its fields: such a job cannot start, and is submitted again.
JOB_FORMAT = 4
_SIGNAL_LAG = 1.0  # seconds by which Slurm's signal may reach the run before it reaches us


@dataclass(frozen=True)
class Order:
    launch: Launch
    ticket: Ticket
    name: str
    layout: Layout
    data: Path
    sandbox: str
    environment: str  # its stamp when the job was submitted


def environment_stamp(launch: Launch) -> str:
    """The set-up script empties this file when it begins, and fills it when it has done."""
    with suppress(OSError):
        stamp = launch.installed.folder / "rra-stamp"
        return f"{stamp.stat().st_mtime:.0f} {stamp.read_text()}"
    return ""


def work(order: Order) -> None:
    """Each attempt has a new folder, and only one that was not interrupted writes a report."""
    ticket, ending = order.ticket, threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR2):
        signal.signal(number, lambda *_: ending.set())
    submission = ticket.submission
    if ticket.has_ended or not submission or submission.name != order.name:
        return
    folder = Path(tempfile.mkdtemp(prefix="attempt-", dir=ticket.folder))
    try:
        ticket.end(_attempt(order, folder, ending))
    except Cancelled:
        with suppress(OSError):
            ticket.note(order.name, "interrupted").touch()
            for path in folder.iterdir():  # the empty folder stays, to be counted
                remove(path)
        sys.exit(1)
    except RraError as error:
        write_file(ticket.note(order.name, "refused"), error.message)
        sys.exit(1)


def _attempt(order: Order, folder: Path, ending: threading.Event) -> NodeReport:
    launch, machine, sandbox = order.launch, describe_machine(), _sandbox(order, folder)
    engine = Engine(order.layout, sandbox, sandbox, Progress(), order.data, cancelled=ending)
    engine.traces = sandbox.can_trace(folder / "trace-probe")
    gpus = gpu_names(len(machine.gpus))[: launch.demand.gpus]
    if len(gpus) < launch.demand.gpus:
        needed = counted(launch.demand.gpus, "GPU")
        raise RraError(f"it needs {needed}, and the job was given {len(gpus)}")
    if ending.is_set() or environment_stamp(launch) != order.environment:
        raise Cancelled
    resumed = threading.Event()
    signal.signal(signal.SIGCONT, lambda *_: resumed.set())
    outcome = perform(launch, engine, folder, gpus)
    if outcome.exit is None and resumed.is_set():  # its deadline ran on while it was suspended
        raise Cancelled
    outputs = Hasher().tree(folder / "kept")
    # A run that Slurm ended looks like one that failed or, if it traps the signal, succeeded.
    if ending.wait(_SIGNAL_LAG if outcome.exit else 0) or squeue.is_being_ended(_job_id()):
        raise Cancelled
    if ending.is_set() or environment_stamp(launch) != order.environment:
        raise Cancelled
    machine = machine.model_copy(update={"gpus": machine.gpus[: len(gpus)]})
    earlier = len(list(order.ticket.folder.glob("attempt-*"))) - 1
    return NodeReport(
        outcome, folder.name, str(launch.artifact), outputs, machine, _job_id(), earlier
    )


def _sandbox(order: Order, folder: Path) -> Sandbox:
    """The one that the environment was installed in, since its paths depend on that."""
    settings = SandboxSettings(order.layout.root, folder / "probe", files_with_passwords())
    sandbox, why = find([order.sandbox], settings)
    if not sandbox:
        raise RraError(f"on its node {why}, so nothing was run. Choose another with --sandbox")
    return sandbox


def _job_id() -> str:
    if array := os.environ.get("SLURM_ARRAY_JOB_ID"):
        return f"{array}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ["SLURM_JOB_ID"]
