"""The one agent loop: a brief, tools, and `submit`, which is refused until the answer holds."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Generic

from rra.agents.backend import MOST_REFUSALS, AgentBackend, Assignment, GiveUp
from rra.agents.pairs import arguments_for
from rra.agents.tools import A, Reply, Tool, Toolbox, ToolError
from rra.base.files import to_json
from rra.base.secrets import secrets

_HOLDS_A_KEY = "That holds a key from the environment, and is refused."


class AgentTask(ABC, Generic[A]):
    """One turn of an agent, in a fresh context."""

    def __init__(self, role: str, answer_type: type[A], folder: Path) -> None:
        self.role, self.answer_type = role, answer_type
        self.folder = folder  # for its transcript; the same one again when the turn is resumed
        self._refusals = 0

    @abstractmethod
    def submit(self, answer: A) -> Sequence[str]:
        """Take the answer and end the turn, or say why not. A ToolError is a refusal too."""

    @abstractmethod
    def end(self, why: str) -> None:
        """End the turn with no answer."""

    @abstractmethod
    def is_over(self) -> bool: ...

    def count_refusal(self) -> int:
        self._refusals += 1
        return self._refusals

    def retry_note(self) -> str:
        return "Submit the whole answer again"

    def call(self, tools: Toolbox, name: str, arguments: object) -> Reply:
        """Every call of a tool comes through here."""
        return tools.call(name, arguments)

    def finish(self, why: str | None) -> None:
        """The back end has returned."""
        if not self.is_over():
            self.end(why or "It ended without an answer.")


def run_agent_task(
    backend: AgentBackend,
    task: AgentTask[Any],
    system_prompt: str,
    brief: str,
    tools: Iterable[Tool[Any]] = (),
) -> None:
    """Returns when the turn is over. Raises Stopped."""
    task.folder.mkdir(parents=True, exist_ok=True)
    toolbox = _TaskToolbox(task, tools)
    assignment = Assignment(task.role, system_prompt, brief, toolbox, task.folder, task.is_over)
    task.finish(backend.play(assignment))


def bullets(refusals: Iterable[str]) -> str:
    return "\n".join(f"- {each}" for each in dict.fromkeys(refusals))


class _TaskToolbox(Toolbox):
    def __init__(self, task: AgentTask[Any], tools: Iterable[Tool[Any]]) -> None:
        submit = Tool(
            "submit", "Hand in your answer. It is checked.", task.answer_type, self._submit
        )
        give_up = Tool("give_up", "End your turn with nothing, and say why.", GiveUp, self._give_up)
        super().__init__([*tools, submit, give_up])
        self._task, self._unguarded = task, Toolbox(self.tools.values())

    def call(self, name: str, arguments: object) -> Reply:
        if self._task.is_over():
            return Reply("Your turn is over. Do nothing more.", failed=True)
        try:
            if tool := self.tools.get(name):
                arguments = arguments_for(tool, arguments)
        except ToolError as error:
            return Reply(str(error), failed=True, malformed=True)
        if _has_key(arguments if isinstance(arguments, str) else json.dumps(arguments)):
            return Reply(_HOLDS_A_KEY, failed=True)
        return self._task.call(self._unguarded, name, arguments)

    def _submit(self, answer: Any) -> str:
        task = self._task
        if _has_key(to_json(answer)):  # it may have been sent with escapes
            raise ToolError(_HOLDS_A_KEY)
        try:
            reasons = bullets(task.submit(answer))
        except ToolError as error:
            reasons = str(error)
        if not reasons:
            return "Accepted. Your turn is over."
        if left := MOST_REFUSALS - task.count_refusal():
            raise ToolError(f"Refused.\n{reasons}\n{task.retry_note()}; tries left: {left}.")
        task.end(f"Its answer was refused {MOST_REFUSALS} times. Last: {reasons[:400]}")
        raise ToolError(f"Refused.\n{reasons}\nNo try is left, so your turn is over.")

    def _give_up(self, asked: GiveUp) -> str:
        if _has_key(asked.reason):
            raise ToolError(_HOLDS_A_KEY)
        self._task.end(asked.reason)
        return "Recorded. Your turn is over."


def _has_key(text: str) -> bool:
    return any(secret in text for secret in secrets())
