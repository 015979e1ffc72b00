"""A task that only reads. How it ended is saved, so that it is not paid for twice."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from rra.agents.backend import MOST_REFUSALS
from rra.agents.task import AgentTask
from rra.agents.tools import A
from rra.base.files import to_json, write_file
from rra.base.record import Record

A_contra = TypeVar("A_contra", bound=Record, contravariant=True)

_ANSWER, _GAVE_UP, _REFUSALS = "answer.json", "gave-up.txt", "refusals.txt"


class Gate(Protocol[A_contra]):
    def refusals(self, answer: A_contra) -> Iterator[str]: ...


class SavedTask(AgentTask[A]):
    def __init__(self, role: str, answer_type: type[A], gate: Gate[A], folder: Path) -> None:
        super().__init__(role, answer_type, folder)
        self._gate = gate
        self.answer: A | None = None
        self.gave_up: str | None = None
        with suppress(OSError, ValueError):
            saved = answer_type.model_validate_json((folder / _ANSWER).read_bytes())
            self.answer = None if any(gate.refusals(saved)) else saved
        with suppress(OSError, ValueError):
            self.gave_up = (folder / _GAVE_UP).read_text(encoding="utf-8")

    def submit(self, answer: A) -> list[str]:
        if not (refusals := list(self._gate.refusals(answer))):
            write_file(self.folder / _ANSWER, to_json(answer))
            self.answer = answer
        return refusals

    def count_refusal(self) -> int:
        """An agent that drives makes each try in a new process."""
        with suppress(OSError, ValueError):
            self._refusals = min(int((self.folder / _REFUSALS).read_bytes()), MOST_REFUSALS - 1)
        write_file(self.folder / _REFUSALS, str(count := super().count_refusal()))
        return count

    def end(self, why: str) -> None:
        self.gave_up = why
        write_file(self.folder / _GAVE_UP, why)

    def is_over(self) -> bool:
        return bool(self.answer or self.gave_up)
