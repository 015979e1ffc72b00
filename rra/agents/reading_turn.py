"""One turn of a role that only reads: its submissions, and how it ended, which is saved."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from rra.agents.backend import MOST_REFUSALS, GiveUp
from rra.agents.tools import Tool, ToolError
from rra.base.files import to_json, write_file
from rra.base.record import Record
from rra.base.secrets import secrets

A = TypeVar("A", bound=Record)
A_contra = TypeVar("A_contra", bound=Record, contravariant=True)

_ANSWER, _GAVE_UP = "answer.json", "gave-up.txt"


class Gate(Protocol[A_contra]):
    def refusals(self, answer: A_contra) -> Iterator[str]: ...


class Sitting(Generic[A]):
    def __init__(self, form: type[A], gate: Gate[A], folder: Path) -> None:
        self._form, self._gate, self._folder, self._refused = form, gate, folder, 0
        self.answer: A | None = None
        self.gave_up: str | None = None
        with suppress(OSError, ValueError):
            saved = form.model_validate_json((folder / _ANSWER).read_bytes())
            self.answer = None if any(gate.refusals(saved)) else saved
        with suppress(OSError, ValueError):
            self.gave_up = (folder / _GAVE_UP).read_text(encoding="utf-8")

    def is_over(self) -> bool:
        return bool(self.answer or self.gave_up)

    def end(self, why: str | None) -> None:
        """A turn that came to nothing is remembered too."""
        if not self.answer:
            self.gave_up = self.gave_up or why or "It gave no answer."
            write_file(self._folder / _GAVE_UP, self.gave_up)

    def tools(self) -> list[Tool[Any]]:
        return [
            Tool("submit", "Hand in your answer. A gate checks it.", self._form, self._submit),
            Tool("give_up", "End your turn with no answer.", GiveUp, self._give_up),
        ]

    def _check(self, given: Record) -> None:
        if self.is_over():
            raise ToolError("Your turn is over. Do nothing more.")
        if any(secret in to_json(given) for secret in secrets()):
            raise ToolError("That holds a key from the environment, and is refused.")

    def _submit(self, answer: A) -> str:
        self._check(answer)
        if refusals := "\n".join(f"- {each}" for each in self._gate.refusals(answer)):
            self._refused += 1
            if left := MOST_REFUSALS - self._refused:
                raise ToolError(f"Refused.\n{refusals}\nSubmit it all again; tries left: {left}.")
            self.gave_up = f"The gate refused it {MOST_REFUSALS} times."
            raise ToolError(f"Refused.\n{refusals}\nNo try is left, so your turn is over.")
        write_file(self._folder / _ANSWER, to_json(answer))
        self.answer = answer
        return "Accepted. Your turn is over."

    def _give_up(self, asked: GiveUp) -> str:
        self._check(asked)
        self.gave_up = asked.reason
        return "Recorded. Your turn is over."
