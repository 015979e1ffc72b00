"""What a finished folder says now: its verdicts and its report. Neither comes from an event.

While a call is at work, or has paused for an agent, there is neither.
"""

import os
import sys
import threading

from rra.base.files import digest
from rra.base.layout import AUDIT, REPORT
from rra.execution.process import capture
from rra.publish.report.page import OPENING
from rra.publish.watch.event_file import parsed
from rra.publish.watch.feed import EVENTS, LEDGER, MANIFEST, RESULTS, Feed
from rra.publish.watch.subject import kind_of

# Every command that can change a verdict writes one of these.
_SOURCES = (EVENTS, LEDGER, RESULTS, MANIFEST, AUDIT, REPORT)
_LIMIT = 3600  # seconds; every file of the artifact and of its scored runs is hashed


class Outcome:
    """Any thread may call it."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self._lock = threading.Lock()
        self._stamp = ""
        self._verdicts: dict[str, object] = {}

    def stamp(self) -> str | None:
        """It changes whenever the verdicts may have. None while there are none."""
        return digest([*map(self._status, _SOURCES)]) if self.feed.finished_with() else None

    def verdicts(self) -> dict[str, object] | None:
        with self._lock:
            if not (stamp := self.stamp()):
                return None
            if stamp != self._stamp:
                self._verdicts, self._stamp = self._read(), stamp
            return self._verdicts

    def has_report(self) -> bool:
        folder = self.feed.folder
        if not self.feed.finished_with() and kind_of(folder) != "bench":
            return False
        with folder.open(REPORT) as file:
            return file is not None and file.read(len(OPENING)) == OPENING

    def _status(self, path: str) -> list[int]:
        with self.feed.folder.open(path) as file:
            status = file and os.fstat(file.fileno())
        return [status.st_ino, status.st_size, status.st_ctime_ns] if status else []

    def _read(self) -> dict[str, object]:
        """In a process of its own, since only a main thread can stop a plan's endless pattern."""
        folder, written = self.feed.folder, self.feed.finished_with() or ""
        command = [sys.executable, "-P", "-m", "rra.publish.watch.verdicts"]
        said = capture([*command, str(folder.root / folder.prefix), written], limit=_LIMIT)
        return parsed(said.output) or {"fault": "They could not be read. `rra report` says why."}
