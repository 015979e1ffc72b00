"""Calls from an agent that rra has started, as files: its own sandbox may allow no socket."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from rra.agents.tools import Reply
from rra.base import locks
from rra.base.files import write_file
from rra.base.layout import Layout

_POLL_SECONDS = 0.05


class Mailbox:
    def __init__(self, desk: Path) -> None:
        self._folder = desk / ".mailbox"
        self._lock = self._folder / "lock"

    @contextmanager
    def serving(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._lock.open("w") as lock:
            locks.lock(lock)
            yield

    def answer(self, call: Callable[[str, object], Reply]) -> None:
        for path in sorted(self._folder.glob("*.call")):
            try:
                name, arguments = json.loads(path.read_bytes())
            except (ValueError, TypeError, OSError):
                name, arguments = "", {}
            path.unlink()
            write_file(path.with_suffix(".reply"), json.dumps(asdict(call(str(name), arguments))))

    def is_served(self) -> bool:
        try:
            with self._lock.open() as lock:
                return locks.is_locked(lock)
        except OSError:
            return False

    def ask(self, name: str, arguments: object) -> Reply:
        path = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.call"
        write_file(path, json.dumps([name, arguments]))
        while not (reply := path.with_suffix(".reply")).is_file():
            if not self.is_served():
                return Reply("The build has ended, and so has your turn.", failed=True)
            time.sleep(_POLL_SECONDS)
        said = json.loads(reply.read_bytes())
        return Reply(**said | {"images": tuple(said["images"])})


def served_desk(layout: Layout) -> Path | None:
    """An agent that rra has started may give its own folder in place of the build's."""
    return next((each for each in (layout.desk, layout.root) if Mailbox(each).is_served()), None)
