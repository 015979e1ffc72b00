"""Runs jobs in the chosen sandbox, within one build's folder."""

import os
import re
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rra.base.cache import shared_environments
from rra.base.errors import RraError
from rra.base.files import remove
from rra.base.layout import Layout, user_cache
from rra.base.progress import Progress
from rra.execution.executors.executor import Executor
from rra.execution.interpreter import uv_program
from rra.execution.machine import describe_machine
from rra.execution.network import without_password
from rra.execution.sandboxes.job import INSIDE, Job
from rra.execution.sandboxes.sandbox import Sandbox
from rra.execution.scratch import PREFIX, scratch_folder
from rra.extract import last_lines, require_room
from rra.records.machine import Machine

if TYPE_CHECKING:
    from rra.execution.indexes.proxy import IndexProxy

KILLED = "The step was killed, probably out of memory."


class Cancelled(Exception):
    """The build is ending, and its jobs with it."""


@dataclass
class Engine:
    layout: Layout
    run_sandbox: Sandbox  # for the paper's code
    host_sandbox: Sandbox  # for resolving and downloading
    progress: Progress
    data: Path
    private: Sequence[Path] = ()  # more of this machine's paths, to keep out of the artifact
    cancelled: threading.Event = field(default_factory=threading.Event)
    allows_network: bool = False  # for experiments whose plan asks for it
    secrets: Sequence[str] = ()  # the variables that such experiments may have
    refusal: RraError | None = None  # raised in place of running untrusted code with no sandbox
    closing: ExitStack = field(default_factory=ExitStack)  # its maker closes this
    holding: ExitStack = field(default_factory=ExitStack)  # keeps a shared environment in the cache
    working_gpus: set[tuple[str, ...]] = field(default_factory=set)  # with their environment
    executor: Executor = field(init=False, repr=False)  # makes the runs; set by open_engine

    @cached_property
    def machine(self) -> Machine:
        return describe_machine()

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    @cached_property
    def traces(self) -> bool:
        with self.folder() as folder:
            return self.run_sandbox.can_trace(folder)

    @cached_property
    def index(self) -> "IndexProxy":
        from rra.execution.indexes.proxy import open_proxy  # slow to import

        proxy = open_proxy(uv_program())
        self.closing.callback(proxy.close)
        return proxy

    @cached_property
    def package_cache(self) -> Path:
        """For what set-up jobs unpack and build. They can write it, so it ends with the engine."""
        return self.closing.enter_context(self.scratch(on_host=True))

    @contextmanager
    def scratch(self, *, on_host: bool = False) -> Iterator[Path]:
        """A folder for a job to work in, which it finds inside no project."""
        remaps = (self.host_sandbox if on_host else self.run_sandbox).remaps
        with self.folder() if remaps else scratch_folder() as folder:
            yield folder

    @contextmanager
    def folder(self) -> Iterator[Path]:
        path = Path(tempfile.mkdtemp(prefix="job-", dir=self.layout.temporary))
        try:
            yield path
        finally:
            remove(path)

    def start(
        self,
        job: Job,
        log: Path,
        limit: float,
        *,
        watch: Sequence[Path],
        on_host: bool = False,
        is_ours: bool = False,
    ) -> int | None:
        """Run a job to its end. The newest line of `watch` is shown meanwhile.

        `on_host`: it runs in the host sandbox. `is_ours`: it runs no untrusted code.
        Raises OSError if the disk is full at any look, whatever the job's status says.
        """

        def tick() -> None:
            self.stop_if_cancelled()
            require_room(self.layout.root)
            written = [(path.stat().st_mtime, path) for path in watch if has_text(path)]
            if written and (lines := last_lines(max(written)[1], 4096)):
                self.progress.activity(lines[-1])

        require_room(self.layout.root)
        log.parent.mkdir(parents=True, exist_ok=True)
        sandbox = self.host_sandbox if on_host else self.run_sandbox
        if self.refusal and not sandbox.isolates and not is_ours:
            raise self.refusal
        status = sandbox.run(job, log, limit, tick)
        require_room(self.layout.root)
        return status

    @cached_property
    def _scrubbing(self) -> tuple[list[tuple[re.Pattern[str], str]], list[re.Pattern[str]]]:
        root = re.escape(str(self.layout.root))
        named = (
            (rf"(?:{root}/\.work/(?:tmp/job|slurm/runs/[^/]+/attempt)-\w+)?/tmp/scratch-\w+/", ""),
            (rf"(?:/[\w.-]+){{1,8}}/{PREFIX}\w+/(?:scratch-\w+/|artifact/)", ""),
            (rf"(?:/[\w.-]+){{1,8}}/{PREFIX}\w+", "$TMPDIR"),
            (r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", "<index>/"),
            (rf"{root}/\.work/slurm/copies/\w+/artifact/", ""),
            (
                rf"{root}/\.work/environments/[\w-]+|{INSIDE}/env\b|(?<![\w.])/environment\b",
                "$ENV_ROOT",
            ),
            (rf"{re.escape(str(shared_environments()))}/[\w-]+/\w+/env\b", "$ENV_ROOT"),
            (rf"{re.escape(str(self.data))}|{INSIDE}/data\b", "$DATA_ROOT"),
            (rf"{root}/artifact/|{INSIDE}/artifact/|{INSIDE}/(?=src/)", ""),
            (root, "<build>"),
        )
        paths = (str(p) for p in (user_cache(), *self.private, Path.home()) if p != Path(os.sep))
        local = [re.compile(rf"(?<![\w/]){re.escape(path)}\b") for path in paths]
        return [(re.compile(pattern), name) for pattern, name in named], local

    def scrub(self, text: str) -> str:
        """Text from a log, without this machine's paths or any password in an address."""
        named, local = self._scrubbing
        for pattern, name in named:
            text = pattern.sub(name, text)
        text = without_password(text)
        for pattern in local:
            text = pattern.sub("<local>", text)
        return text


def note_if_killed(log: Path, status: int | None) -> None:
    """A killed set-up step writes no error, so its packages would be blamed."""
    if status == 128 + signal.SIGKILL:
        with log.open("a") as file:
            file.write(f"\n{KILLED}\n")


def has_text(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and path.stat().st_size > 0
