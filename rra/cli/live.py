"""Progress on standard error: one moving line in a terminal, plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from rra.base.printable import printable
from rra.base.progress import Progress

_QUIET_SECONDS = 10  # between lines of a run's own output, when not in a terminal
_SILENT_SECONDS = 60  # before a sign of life


class _Lines(Progress):
    def __init__(self) -> None:
        self._start = self._spoke = time.monotonic()
        self._lock = threading.Lock()
        self._latest = ""

    def _elapsed(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        return f"[{minutes}:{seconds:02}]"

    def _say(self, text: str, style: str = "") -> None:
        with self._lock:
            self._spoke = time.monotonic()
            print(self._elapsed(), printable(text), file=sys.stderr, flush=True)

    def stage(self, text: str) -> None:
        self._say(text, "bold")

    def activity(self, text: str) -> None:
        if text != self._latest and time.monotonic() - self._spoke > _QUIET_SECONDS:
            self._latest = text
            self._say(f"  | {printable(text)[:160]}")

    def pulse(self, ended: threading.Event) -> None:
        """A step can print nothing for many minutes, and CI services end a silent job."""
        while not ended.wait(self._spoke + _SILENT_SECONDS - time.monotonic()):
            if time.monotonic() - self._spoke >= _SILENT_SECONDS:
                self._say("  still working, with no new output")

    def event(self, text: str) -> None:
        self._say(f"  {text}")

    def warn(self, text: str) -> None:
        self._say(f"WARNING: {text}", "bold yellow")


class _Terminal(_Lines):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._stage = self._activity = ""

    def __rich__(self) -> Text:
        line = Text.assemble(f"{self._elapsed()} ", (self._stage, "bold"), no_wrap=True)
        line.append(f"  {printable(self._activity)}", "dim")
        line.truncate(self._console.width - 1, overflow="ellipsis")
        return line

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(Text.assemble(f"{self._elapsed()} ", (printable(text), style)))

    def stage(self, text: str) -> None:
        self._stage, self._activity = text, ""

    def activity(self, text: str) -> None:
        self._activity = text.replace("\n", " ")


@contextmanager
def live_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        lines, ended = _Lines(), threading.Event()
        pulse = threading.Thread(target=lines.pulse, args=(ended,), daemon=True)
        pulse.start()
        try:
            yield lines
        finally:
            ended.set()
            pulse.join()
        return
    console = Console(stderr=True)
    terminal = _Terminal(console)
    with Live(terminal, console=console, transient=True, redirect_stdout=False):
        yield terminal
