"""The players of a build, and what is kept of them from one turn to the next."""

from dataclasses import dataclass, field

from rra.agents.backend import AgentBackend
from rra.agents.tamper_guard import TamperGuard


@dataclass
class AgentConfig:
    """Who plays the roles in one call of rra."""

    player: AgentBackend
    rounds: int  # in which one sender's findings go back
    seal: TamperGuard | None = None  # for an outside agent, which can reach the record
    is_resumed: bool = False
    is_one_call: bool = False  # it ends with the turn that it was made for
    direct: dict[str, str | None] = field(default_factory=dict)  # edits found in src/ on opening
    retries: bool = False  # a role that was given up is played once more
    asked: list[str] = field(default_factory=list)

    def plays(self, role: str) -> bool:
        return self.player.name(role) is not None
