"""A model's summaries of written files, made beside the rounds so that none waits for them."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from pydantic import Field

from rra.agents.backend import AgentBackend, Stopped
from rra.agents.task import AgentTask, run_agent_task
from rra.agents.tools import trimmed
from rra.artifact.rendering import render
from rra.base.errors import RraError
from rra.base.files import digest, read_text, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.record import Record, Text
from rra.codegen.memory import summary_file
from rra.pipeline.briefs import system_prompt
from rra.records.events import Summarised
from rra.records.recorder import tell, tell_usage

ROLE = "summariser"
_LONGEST_FILE = 20_000


class Summaries(Record):
    files: dict[str, Text] = Field(description="By path: two or three sentences.")


class _SummaryTask(AgentTask[Summaries]):
    def __init__(self, layout: Layout, progress: Progress, files: Mapping[str, str]) -> None:
        super().__init__(ROLE, Summaries, layout.transcripts / f"{ROLE}-{digest(files)[:12]}")
        self._layout, self._progress, self._files, self._is_over = layout, progress, files, False

    def submit(self, answer: Summaries) -> Sequence[str]:
        for path in answer.files.keys() & self._files.keys():
            text, sha256 = answer.files[path][:800], self._files[path]
            write_file(summary_file(self._layout, sha256), text)
            tell(self._progress, Summarised(path=path, sha256=sha256, text=text))
        self._is_over = True
        return ()

    def end(self, why: str) -> None:
        self._is_over = True

    def is_over(self) -> bool:
        return self._is_over


class Summariser:
    def __init__(
        self, backend: AgentBackend | None, layout: Layout, progress: Progress, *, at_once: bool
    ) -> None:
        """`at_once`: with a limit on cost, no two requests may be open at the same time."""
        self._backend = backend if backend and backend.name(ROLE) else None
        self._layout, self._progress, self._at_once = layout, progress, at_once
        self._threads: list[threading.Thread] = []

    @contextmanager
    def working(self) -> Iterator[None]:
        """What was begun is paid for, so only an interrupt leaves it unfinished."""
        try:
            yield
        except KeyboardInterrupt:
            self._threads.clear()
            raise
        finally:
            for thread in self._threads:
                thread.join()

    def refresh(self, files: Mapping[str, str]) -> None:
        """`files` are paths with their hashes."""
        due = {p: sha for p, sha in files.items() if not summary_file(self._layout, sha).is_file()}
        if not (due and self._backend):
            return
        if self._at_once:
            self._summarise(self._backend, due)
            return
        thread = threading.Thread(target=self._summarise, args=(self._backend, due), daemon=True)
        self._threads.append(thread)
        thread.start()

    def _summarise(self, backend: AgentBackend, files: Mapping[str, str]) -> None:
        task = _SummaryTask(self._layout, self._progress, files)
        texts = {
            path: trimmed(read_text(self._layout.blobs / sha), _LONGEST_FILE)
            for path, sha in files.items()
        }
        brief = render("briefs/summariser.md.j2", texts=texts).decode().strip()
        # Memory is whole without a summary, and the next role meets any fault of the model's too.
        with suppress(Stopped, RraError):
            run_agent_task(backend, task, system_prompt(1), brief)
        tell_usage(self._progress, task.folder)
