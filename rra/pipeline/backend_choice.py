"""Who takes the roles: nobody, a model, an agent that rra starts, or one that drives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from rra.agents.backend import AgentBackend
from rra.agents.outside import EXTERNAL, CommandBackend, ExternalAgent
from rra.agents.tamper_guard import TamperGuard
from rra.base.errors import RraError
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.tree import Hasher
from rra.execution.sandboxes.choice import Isolation
from rra.pipeline.invocation import Agents, Invocation
from rra.pipeline.review_feedback import RoleName
from rra.records.turns import open_turn


@dataclass
class AgentConfig:
    """The back end of one call of rra, and what is kept of it from one turn to the next."""

    backend: AgentBackend
    rounds: int  # in which one sender's findings go back
    retries: bool  # a role that was given up is asked once more
    guard: TamperGuard | None = None  # for an outside agent, which can reach the record
    has_open_turn: bool = False
    is_one_call: bool = False  # rra ends with the turn that it was called for
    direct: dict[str, str | None] = field(default_factory=dict)  # edits found in src/ on opening
    asked: list[str] = field(default_factory=list)  # the stage of each turn so far
    asked_for: Agents = field(default_factory=Agents)  # the user's options for models
    only: frozenset[str] | None = None  # the roles that are played, if not all

    def plays(self, role: str) -> bool:
        return role in (self.only or [role]) and self.backend.name(role) is not None


def backend_for(
    agents: Agents, layout: Layout, progress: Progress, roles: Sequence[str] = get_args(RoleName)
) -> AgentBackend | None:
    """Only the user's word brings one in, never a key that lies in the environment."""
    if agents.agent == EXTERNAL:
        return ExternalAgent()
    prices = Path(agents.prices) if agents.prices else None
    if agents.agent is not None:
        limits = agents.max_steps, agents.max_time
        return CommandBackend(
            agents.agent, layout, progress, *limits, max_cost=agents.max_cost, prices=prices
        )
    if not agents.models:
        return None
    from rra.agents.models import ModelBackend, ModelSettings

    keys = agents.model_dump(exclude={"agent", "review_rounds", "prices"})
    settings = ModelSettings(**keys, prices=prices)
    return ModelBackend(settings, roles, progress)


def agent_config(
    backend: AgentBackend | None,
    asked: Invocation,
    layout: Layout,
    hasher: Hasher,
    keeper: Keeper,
    isolation: Isolation,
    *,
    is_agents_call: bool,
) -> AgentConfig | None:
    """First checks what an outside agent has left behind."""
    guard, agents = TamperGuard(layout, hasher, keeper, asked.files), asked.agents
    if agents.models and asked.venue.sandbox != "none" and not isolation.host_sandbox.isolates:
        lack = "none works here"
        if isolation.run_sandbox.isolates:
            lack = f"versions would be resolved outside {isolation.run_sandbox.title}"
        raise RraError(
            f"A model's commands and packages need a sandbox, and {lack}.",
            hint="`rra doctor` says how to get one. --sandbox none accepts the risk.",
        )
    if not backend or agents.models:
        guard.discard()
        rounds, retries = agents.review_rounds, asked.options.retry
        return AgentConfig(backend, rounds, retries, asked_for=agents) if backend else None
    has_open_turn = bool(open_turn(layout.transcripts)) or guard.is_closed
    guard.check(is_users=not is_agents_call)
    is_one_call = isinstance(backend, ExternalAgent) and backend.call is not None
    return AgentConfig(
        backend, agents.review_rounds, asked.options.retry, guard, has_open_turn, is_one_call
    )
