"""The reasons for which rra itself blocks a task.

A plan is text that people edit, so the first words of `blocked` are all that it stores of the
reason. They are part of the stored format: never reword them.
"""

from typing import Literal

from rra.records.plan import Task

BlockedBy = Literal["unsure", "no-number", "no-command", "trial-failed", "not-planned"]

OPENINGS: dict[BlockedBy, str] = {
    "unsure": "No number is surely",
    "no-number": "No number in the output",
    "no-command": "No known command",
    "trial-failed": "Not linked yet",
    "not-planned": "Intake chose this number, and no Planner has given it a route.",
}


def blocked_by(task: Task) -> BlockedBy | None:
    """None if it is not blocked, or if a person or an agent gave the reason."""
    said = task.blocked or ""
    return next((code for code, opening in OPENINGS.items() if said.startswith(opening)), None)
