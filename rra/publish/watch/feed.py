"""A build's events and ledger as one list in the order of time, which only ever grows."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rra.base.files import sha256_bytes
from rra.base.record import FORMAT
from rra.base.untrusted import UntrustedFolder
from rra.publish.watch.event_file import Lines, Replaced, has_writer, parsed
from rra.records.events import (
    AnyEvent,
    Ended,
    Event,
    Launched,
    Memorised,
    Spent,
    Started,
    writing_events,
)
from rra.records.implementation import Writing
from rra.records.ledger import RunEntry
from rra.records.turns import TURN_FILE, TurnState
from rra.records.usage import USAGE, by_role, requests_among

EVENTS, LEDGER, RESULTS = "record/events.jsonl", "record/ledger.jsonl", "record/results.json"
MANIFEST = "artifact/rra.json"
PAGE = 5000  # items in one answer

# An event's keys, with `time` in seconds. The page alone gets two more kinds: `ran`, which is an
# entry of the ledger, and `unmetered`, a turn that has neither events nor a count of tokens.
Item = dict[str, Any]

_OF_A_RUN = {"id", "kind", "experiment", "variant", "index", "command", "executor"}
_ANY_EVENT: TypeAdapter[Event] = TypeAdapter(AnyEvent)


class Feed:
    """Any thread may call it."""

    def __init__(self, folder: UntrustedFolder) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._timeline = _Timeline(folder)

    def since(self, edition: str, after: int) -> dict[str, object]:
        """The next items. A page that holds another edition gets all of them again."""
        with self._lock:
            timeline = self._up_to_date()
            start = after if edition == timeline.edition else 0
            return {
                "edition": timeline.edition,
                "items": timeline.items[start : start + PAGE],
                "more": len(timeline.items) > start + PAGE,
                "alive": timeline.is_alive,
                "newer": timeline.is_newer,
                "now": time.time(),
            }

    def logs_of(self, run: str) -> tuple[str, bool] | None:
        """The folder that has a run's logs, and whether the run has ended."""
        with self._lock:
            return self._up_to_date().logs.get(run)

    def finished_with(self) -> str | None:
        """The hash of the results that the last call wrote. None unless it has finished."""
        with self._lock:
            timeline = self._up_to_date()
            return None if timeline.is_alive else timeline.results

    def _up_to_date(self) -> "_Timeline":
        try:
            self._timeline.read_on()
        except Replaced:
            self._timeline = _Timeline(self.folder)
            self._timeline.read_on()
        return self._timeline


class _Timeline:
    def __init__(self, folder: UntrustedFolder) -> None:
        self.edition = secrets.token_hex(8)
        self.items: list[Item] = []
        self.logs: dict[str, tuple[str, bool]] = {}
        self.results: str | None = None
        self.is_alive = self.is_newer = False
        self._folder = folder
        self._events, self._ledger = Lines(folder, EVENTS), Lines(folder, LEDGER)
        self._latest = 0.0  # a clock can be set back, and the events' order is the true one
        self._launched: dict[str, float] = {}
        self._kinds: set[str] = set()
        self._turns: set[str] = set()
        self._spent: set[Spent] = set()
        self._completed = -1  # how many items there were when the gaps were last filled

    def read_on(self) -> None:
        # A call may begin or end during the reading, and must not then look killed.
        was_alive = has_writer(self._folder, EVENTS)
        # The ledger comes first, so that the event which began each of its runs is read too.
        entries = list(self._entries())
        new = list(self._new_events())
        new += [item for entry in entries for item in self._ran(*entry)]
        self.is_alive = was_alive or has_writer(self._folder, EVENTS)
        self._add(sorted(new, key=lambda item: item["time"]))
        if self._completed < 0 or (not self.is_alive and self._completed < len(self.items)):
            when = self.items[-1]["time"] if self.items else 0.0
            self._add([item | {"time": when} for item in self._missing_events()])
            self._completed = len(self.items)

    def _add(self, items: list[Item]) -> None:
        for item in items:
            item["time"] = max(item["time"], self.items[-1]["time"] if self.items else 0)
            self.items.append(item)

    def _is_readable(self, document: dict[str, Any]) -> bool:
        version = document.get("format")
        self.is_newer |= isinstance(version, int) and version > FORMAT
        return version == FORMAT

    def _entries(self) -> Iterator[tuple[Item, float, float]]:
        for document in filter(self._is_readable, self._ledger.new()):
            with suppress(ValueError, OverflowError):
                run = RunEntry.model_validate(document)
                keys = run.model_dump(include={*_OF_A_RUN, "seed", "exit", "seconds"})
                yield keys, _seconds(run.started), _seconds(run.ended)

    def _new_events(self) -> Iterator[Item]:
        for document in filter(self._is_readable, self._events.new()):
            with suppress(ValueError, KeyError, TypeError, OverflowError):
                event = _ANY_EVENT.validate_python(document)
                self._latest = max(self._latest, _seconds(document["time"]))
                yield self._noted(event) | {"time": self._latest}

    def _noted(self, event: Event) -> Item:
        item = event.model_dump(exclude={"logs"})
        self._kinds.add(item["event"])
        self._turns.add(item.get("turn", ""))
        if isinstance(event, Spent):
            self._spent.add(event)
        elif isinstance(event, Launched):
            self._launched[event.id] = self._latest
            self.logs[event.id] = event.logs or "", False
        elif isinstance(event, Started):
            self.results = None
        elif isinstance(event, Ended):
            self.results = event.results
        return item

    def _ran(self, keys: Item, started: float, ended: float) -> Iterator[Item]:
        name = keys["id"]
        if name not in self._launched:
            yield {key: keys[key] for key in _OF_A_RUN} | {"event": "run", "time": started}
        self.logs[name] = f"record/runs/{name}", True
        yield keys | {"event": "ran", "time": max(ended, self._launched.get(name, started))}

    def _missing_events(self) -> Iterator[Item]:
        """What the record has and the events lack: after a kill, or where there are none."""
        for turn in self._folder.names("record/transcripts"):
            yield from self._missing_usage(turn, self._folder.within(f"record/transcripts/{turn}"))
        if "blueprint" not in self._kinds:
            with suppress(ValidationError):
                state = Writing.model_validate_json(self._folder.read("record/writing.json") or b"")
                yield from map(self._noted, _written(state))
        if "start" not in self._kinds and (results := self._folder.read(RESULTS)):
            yield self._noted(Ended(outcome="finished", results=sha256_bytes(results)))

    def _missing_usage(self, turn: str, folder: UntrustedFolder) -> Iterator[Item]:
        lines = (folder.read(USAGE) or b"").splitlines()
        usages = by_role(requests_among(map(parsed, lines)))
        for spent in (Spent(turn=turn, usage=usage) for usage in usages):
            if spent not in self._spent:
                yield self._noted(spent)
        if turn not in self._turns:
            with suppress(ValidationError):
                found = TurnState.model_validate_json(folder.read(TURN_FILE) or b"").turn
                if found.outcome != "open" or "start" not in self._kinds:  # else it has just begun
                    self._turns.add(turn)
                    yield {"event": "unmetered", "player": found.player}


def _written(state: Writing) -> Iterator[Event]:
    yield from writing_events(Writing(paper="", mode=state.mode, segment=0), state)
    for path, sha256 in state.files.items():
        notes = (state.notes[path],) if state.notes.get(path) else ()
        yield Memorised(path=path, sha256=sha256, notes=notes)


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
