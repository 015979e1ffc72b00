"""A model's summaries of written files, made beside the rounds so that none waits for them."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from pydantic import Field

from rra.agents.backend import AgentBackend, Assignment, GiveUp, Stopped
from rra.agents.tools import Tool, Toolbox, trimmed
from rra.artifact.rendering import render
from rra.base.errors import RraError
from rra.base.files import digest, read_text, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.record import Record, Text
from rra.codegen.memory import summary_file
from rra.pipeline.briefs import charter
from rra.records.events import Summarised
from rra.records.recorder import tell, tell_usage

ROLE = "summariser"
_LONGEST_FILE = 20_000


class Summaries(Record):
    files: dict[str, Text] = Field(description="By path: two or three sentences.")


class Summariser:
    def __init__(
        self, player: AgentBackend | None, layout: Layout, progress: Progress, *, at_once: bool
    ) -> None:
        """`at_once`: with a limit on cost, no two requests may be open at the same time."""
        self._player = player if player and player.name(ROLE) else None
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
        if not (due and self._player):
            return
        if self._at_once:
            self._summarise(self._player, due)
            return
        thread = threading.Thread(target=self._summarise, args=(self._player, due), daemon=True)
        self._threads.append(thread)
        thread.start()

    def _summarise(self, player: AgentBackend, files: Mapping[str, str]) -> None:
        layout, over = self._layout, threading.Event()

        def submit(answer: Summaries) -> str:
            for path in answer.files.keys() & files.keys():
                write_file(summary_file(layout, files[path]), text := answer.files[path][:800])
                tell(self._progress, Summarised(path=path, sha256=files[path], text=text))
            over.set()
            return "Accepted. Your turn is over."

        def give_up(asked: GiveUp) -> str:
            return submit(Summaries(files={}))

        texts = {
            path: trimmed(read_text(layout.blobs / sha), _LONGEST_FILE)
            for path, sha in files.items()
        }
        assignment = Assignment(
            role=ROLE,
            charter=charter(1),
            brief=render("briefs/summariser.md.j2", texts=texts).decode().strip(),
            toolbox=Toolbox(
                [
                    Tool("submit", "Hand in the summaries.", Summaries, submit),
                    Tool("give_up", "End your turn with nothing.", GiveUp, give_up),
                ]
            ),
            folder=layout.transcripts / f"{ROLE}-{digest(files)[:12]}",
            is_over=over.is_set,
        )
        # Memory is whole without a summary, and the next role meets any fault of the model's too.
        with suppress(Stopped, RraError):
            player.play(assignment)
        tell_usage(self._progress, assignment.folder)
