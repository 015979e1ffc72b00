"""What a review is of, entry by entry, so that the next one is only of what has changed."""

from collections.abc import Mapping
from typing import Any

from rra.base.files import digest
from rra.pipeline.stage_results import Measured, Planned
from rra.records.expansion.compact import Tables, compact


class Scope:
    """`seen` has the hash of each entry that an earlier review has had before it."""

    def __init__(self, given: Planned, seen: Mapping[str, str]) -> None:
        self._given = given
        self._tables = compact(given.plan, given.written_text, given.paper)
        self._tables.pop("file", None)
        self.hashes = {name: digest(entry) for name, entry in self._entries().items()}
        self._seen = seen if seen.get("paper") == self.hashes["paper"] else {}
        self.is_partial = bool(self._seen)
        self.removed = [name for name in self._seen if name not in self.hashes]

    def _entries(self) -> dict[str, object]:
        given, plan = self._given, self._given.plan
        entries: dict[str, object] = {"paper": given.paper}
        for kind, written in self._tables.items():
            each: Any
            for each in written if isinstance(written, list) else [written]:
                entries[_name(kind, each)] = each
        for task in plan.task:  # with all that its number rests on
            ran = None if task.blocked else plan.experiments.get(task.experiment or "")
            entries[f"task {task.id}"] = [task, ran or plan.experiment[:1]]
        for change in given.code.changes:
            entries[f"change {change.id}"] = change
        code = digest(given.code.tree)
        for result in given.tasks if isinstance(given, Measured) else ():
            rests_on = [digest(entries[f"task {result.id}"]), code]
            entries[f"result {result.id}"] = [result.status, result.values, rests_on]
        return entries

    def is_new(self, name: str) -> bool:
        return self._seen.get(name) != self.hashes.get(name)

    def holds_still(self, task: str) -> bool:
        """Whether what was found about a task rests on nothing that has changed."""
        changes = (name for name in (*self.hashes, *self.removed) if name.startswith("change "))
        names = [f"task {task}", f"result {task}", *changes]
        return f"task {task}" in self._seen and not any(map(self.is_new, names))

    def new_tables(self) -> Tables:
        """The plan's entries that are new or changed, and the experiments of those."""
        found: Tables = {}
        for kind, written in self._tables.items():
            if isinstance(written, list):
                found[kind] = [each for each in written if self.is_new(_name(kind, each))]
            elif self.is_new(kind):
                found[kind] = written
        used = [
            each.get("experiment") for kind in ("task", "table") for each in found.get(kind, ())
        ]
        every = self._tables["experiment"]
        found["experiment"] = [e for e in every if e in found["experiment"] or e["id"] in used]
        return {kind: entries for kind, entries in found.items() if entries}


def _name(kind: str, entry: object) -> str:
    key = entry.get("id") or entry.get("path") if isinstance(entry, dict) else None
    return f"{kind} {key}" if key else kind
