"""Passes on what a build tells its caller, and appends it to record/events.jsonl."""

import json
import math
import os
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from rra.base import locks
from rra.base.errors import RraError
from rra.base.files import sha256_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.record import FORMAT, each_text
from rra.records.events import Command, Ended, Event, Said, Spent, Staged, Started, Summarised
from rra.records.usage import USAGE, by_role, requests_among, whole_lines

LONGEST_TEXT = 2000
_LONGEST_ACTIVITY = 300
# Seconds between activity lines: a twentieth of the time for which nothing else has happened.
_SHORTEST_GAP, _LONGEST_GAP, _GAP_SHARE = 1.0, 60.0, 0.05


class Recorder(Progress):
    """What comes before the folder is claimed waits in memory. No fault here fails a build."""

    def __init__(self, progress: Progress, hide: Callable[[str], str]) -> None:
        """`hide` takes secrets out of a text."""
        self._progress, self._hide = progress, hide
        self.ending = Ended(outcome="finished")  # unless an exception says otherwise
        self._lock = threading.RLock()
        self._file: int | None = None
        self._early: list[tuple[Event, float]] | None = []
        self._is_torn = False
        self._latest = self._written = ""  # lines of activity
        self._written_at, self._quiet_since = -math.inf, time.monotonic()
        self._timer: threading.Timer | None = None
        self._spent: set[Spent] = set()

    def stage(self, text: str, role: str | None = None) -> None:
        self.add(Staged(text=self._plain(text), role=role))
        self._progress.stage(text)

    def activity(self, text: str) -> None:
        with self._lock:
            self._latest = text
            if text != self._written and not self._timer:
                now = time.monotonic()
                gap = min(max(_SHORTEST_GAP, (now - self._quiet_since) * _GAP_SHARE), _LONGEST_GAP)
                if (wait := self._written_at + gap - now) <= 0:
                    self._write_activity()
                elif self._file is not None:  # the last line before a silence is the one to keep
                    self._timer = threading.Timer(wait, self._write_activity)
                    self._timer.daemon = True
                    self._timer.start()
        self._progress.activity(text)

    def event(self, text: str) -> None:
        self.add(Said(event="note", text=self._plain(text)))
        self._progress.event(self._hide(text))

    def warn(self, text: str) -> None:
        self.add(Said(event="warning", text=self._plain(text)))
        self._progress.warn(self._hide(text))

    def add(self, event: Event) -> None:
        with self._lock:
            self._quiet_since = time.monotonic()
            if not isinstance(event, Spent | Summarised):  # these can come from the background
                self._forget_activity()
            self._write(event, time.time())

    def add_usage(self, turn: Path) -> None:
        """`turn` is a folder of transcripts."""
        with self._lock:
            for usage in by_role(requests_among(whole_lines(turn / USAGE))):
                if (spent := Spent(turn=turn.name, usage=usage)) not in self._spent:
                    self._spent.add(spent)
                    self.add(spent)

    @contextmanager
    def recording(self, layout: Layout, command: Command) -> Iterator[None]:
        """For one call of rra, which has claimed the folder."""
        with self._lock:
            early, self._early = self._early or [], None
            with suppress(OSError):
                self._open(layout.events)
            self._write(Started(command=command), early[0][1] if early else time.time())
            for event, when in early:
                self._write(event, when)
        try:
            yield
            if self.ending.outcome == "finished" and layout.results.is_file():
                self.ending = Ended(outcome="finished", results=sha256_file(layout.results))
        except RraError as error:
            said = " ".join(filter(None, [error.message, error.hint]))
            self.ending = Ended(outcome="error", text=self._plain(said))
            raise
        except Exception as error:  # its words could hold anything
            self.ending = Ended(outcome="error", text=f"rra failed with {type(error).__name__}.")
            raise
        except BaseException:
            self.ending = Ended(outcome="interrupted")
            raise
        finally:
            self._close()

    def _open(self, path: Path) -> None:
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
        file = os.open(path, flags, 0o666)
        if not stat.S_ISREG((status := os.fstat(file)).st_mode):
            os.close(file)
            return
        self._file = file
        self._is_torn = bool(status.st_size) and os.pread(file, 1, status.st_size - 1) != b"\n"
        for _ in range(100):  # the lock is a sign of life; a watcher holds it for an instant
            if locks.try_lock(file):
                return
            time.sleep(0.005)

    def _close(self) -> None:
        with self._lock:
            self.add(self.ending)
            file, self._file = self._file, None
            if file is not None:
                with suppress(OSError):
                    os.close(file)

    def _plain(self, text: str, longest: int = LONGEST_TEXT) -> str:
        text = self._hide(text).encode(errors="replace").decode()
        return text if len(text) <= longest else f"{text[: longest - 1]}…"

    def _forget_activity(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._latest, self._written = None, "", ""

    def _write_activity(self) -> None:
        with self._lock:
            self._timer = None
            if self._latest != self._written:
                self._written, self._written_at = self._latest, time.monotonic()
                text = self._plain(self._latest, _LONGEST_ACTIVITY)
                self._write(Said(event="activity", text=text), time.time())

    def _write(self, event: Event, when: float) -> None:
        if self._early is not None:
            self._early.append((event, when))
        elif self._file is not None:
            stamp = datetime.fromtimestamp(when, UTC).isoformat(timespec="milliseconds")
            keys = each_text(event.model_dump(exclude_none=True), self._plain)
            text = json.dumps({"format": FORMAT, "time": stamp} | keys, separators=(",", ":"))
            line = (f"\n{text}\n" if self._is_torn else f"{text}\n").encode()
            with suppress(OSError):
                self._is_torn = os.write(self._file, line) < len(line)


# `Progress` is public, and stays as it is. What only the record needs goes through these.


def tell(progress: Progress, *events: Event) -> None:
    if isinstance(progress, Recorder):
        for event in events:
            progress.add(event)


def tell_stage(progress: Progress, text: str, role: str) -> None:
    if isinstance(progress, Recorder):
        progress.stage(text, role)
    else:
        progress.stage(text)


def tell_usage(progress: Progress, turn: Path) -> None:
    if isinstance(progress, Recorder):
        progress.add_usage(turn)
