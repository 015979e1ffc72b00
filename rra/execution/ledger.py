"""The append-only, hash-chained record of plans and runs."""

import json
import os
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from rra.base.errors import RraError
from rra.base.files import digest
from rra.base.record import refuse_newer
from rra.records.ledger import GENESIS, Entry, PlanEntry, RunEntry

E = TypeVar("E", PlanEntry, RunEntry)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class BrokenLedger(RraError):
    def __init__(self, path: Path, fault: str, line: int | None = None) -> None:
        hint = "Restore the file, or build into a new folder."
        super().__init__(f"{path} has been edited: {fault}.", hint=hint)
        self.fault, self.line = fault, line


class Ledger:
    """Opening it checks the chain. `known_head` is a hash that it must still contain."""

    def __init__(self, path: Path, known_head: str = GENESIS, content: bytes | None = None) -> None:
        """`content` is the file's, if the caller has read it."""
        self._path = path
        self._lock = threading.Lock()
        self._by_key: dict[str, list[RunEntry]] = {}
        self._by_place: dict[tuple[str, int], list[RunEntry]] = {}
        self.plans: list[PlanEntry] = []
        self.runs: dict[str, RunEntry] = {}
        self.head = GENESIS
        if content is None:
            content = path.read_bytes() if path.exists() else b""
        whole, _, torn = content.rpartition(b"\n")
        adapter: TypeAdapter[PlanEntry | RunEntry] = TypeAdapter(Entry)
        heads = {GENESIS}
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                document = json.loads(line)
                refuse_newer(document, str(path))
                entry = adapter.validate_python(document)
            except ValueError:
                raise BrokenLedger(path, f"line {number} is not a ledger entry", number) from None
            del document["hash"]
            if entry.previous != self.head or entry.hash != digest(document):
                raise BrokenLedger(path, f"the hash chain breaks at line {number}", number)
            self._remember(entry)
            heads.add(entry.hash)
        if known_head not in heads:
            fault = "it no longer holds the entry that the artifact names as its head"
            raise BrokenLedger(path, fault)
        if torn:  # a crash while appending; that run counts as never having ended
            os.truncate(path, len(content) - len(torn))

    def _remember(self, entry: PlanEntry | RunEntry) -> None:
        self.head = entry.hash
        if isinstance(entry, PlanEntry):
            self.plans.append(entry)
        else:
            self.runs[entry.id] = entry
            self._by_key.setdefault(entry.key, []).append(entry)
            self._by_place.setdefault((entry.experiment, entry.index), []).append(entry)

    def runs_at(self, experiment: str, index: int) -> list[RunEntry]:
        """Of every kind, oldest first."""
        return list(self._by_place.get((experiment, index), ()))

    def attempts(self, key: str) -> list[RunEntry]:
        """Every run with this key, oldest first."""
        return list(self._by_key.get(key, ()))

    def append(self, entry: E) -> E:
        with self._lock:
            linked = entry.model_copy(update={"previous": self.head})
            document = linked.model_dump(mode="json", exclude={"hash"})
            document["hash"] = digest(document)
            self._write(json.dumps(document).encode() + b"\n")
            sealed = linked.model_copy(update={"hash": document["hash"]})
            self._remember(sealed)
            return sealed

    def _write(self, line: bytes) -> None:
        """All or nothing: after half a line, another run's entry would spoil the chain for good."""
        with self._path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
