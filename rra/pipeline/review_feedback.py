"""Findings on their way back to the role that can fix them, for a bounded number of rounds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rra.base.files import to_json, write_file
from rra.base.record import Record
from rra.base.saved import read_saved

RoleName = Literal[
    "intake",
    "aligner",
    "planner",
    "builder",
    "reproducer",
    "distiller",
    "packager",
    "reviewer",
    "reporter",
    "reader",
    "librarian",
    "architect",
    "subplanner",
    "coder",
    "debugger",
    "research",
    "summariser",
]


class Feedback(Record):
    sender: str  # a role, or the engine
    role: RoleName
    message: str
    response: str | None = None


class _Store(Record):
    basis: str
    rounds: dict[str, int] = {}  # by sender
    items: tuple[Feedback, ...] = ()


class ReviewFeedback:
    """`basis` is a hash of what the user gave. When that changes, the rounds start again."""

    def __init__(self, path: Path, basis: str, most_rounds: int) -> None:
        saved = read_saved(
            path, _Store, "Delete it. Findings on their way back to a role are lost."
        )
        self._path, self._most_rounds = path, most_rounds
        self._store = saved if saved and saved.basis == basis else _Store(basis=basis)

    def _save(self, **changes: object) -> None:
        self._store = self._store.model_copy(update=changes)
        write_file(self._path, to_json(self._store))

    def rounds_left(self, sender: str) -> int:
        return max(self._most_rounds - self._store.rounds.get(sender, 0), 0)

    def send(self, items: Sequence[Feedback]) -> bool:
        """One round, of one sender's. False if there is nothing to send, or no round is left."""
        if not items or not self.rounds_left(sender := items[0].sender):
            return False
        rounds = self._store.rounds | {sender: self._store.rounds.get(sender, 0) + 1}
        self._save(rounds=rounds, items=(*self._store.items, *items))
        return True

    def waiting(self, role: str) -> list[Feedback]:
        return [each for each in self._store.items if each.role == role and each.response is None]

    def answered(self, sender: str) -> list[Feedback]:
        return [each for each in self._store.items if each.sender == sender and each.response]

    def answer(self, role: str, response: str) -> None:
        if waiting := self.waiting(role):
            answered = (
                each.model_copy(update={"response": response}) if each in waiting else each
                for each in self._store.items
            )
            self._save(items=tuple(answered))
