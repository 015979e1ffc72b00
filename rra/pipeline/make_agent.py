"""Who plays the roles: nobody, a model, an agent that rra starts, or one that drives."""

from collections.abc import Sequence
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
from rra.pipeline.agent_config import AgentConfig
from rra.pipeline.invocation import Agents, Invocation
from rra.pipeline.review_feedback import RoleName
from rra.records.turns import open_turn


def backend_for(
    agents: Agents, layout: Layout, progress: Progress, roles: Sequence[str] = get_args(RoleName)
) -> AgentBackend | None:
    """Only the user's word brings one in, never a key that lies in the environment."""
    if agents.agent == EXTERNAL:
        return ExternalAgent()
    if agents.agent is not None:
        return CommandBackend(agents.agent, layout, progress, agents.max_steps, agents.max_time)
    if not agents.models:
        return None
    from rra.agents.models import ModelBackend, ModelSettings

    keys = agents.model_dump(exclude={"agent", "review_rounds", "prices"})
    settings = ModelSettings(**keys, prices=Path(agents.prices) if agents.prices else None)
    return ModelBackend(settings, roles, progress)


def cast_for(
    player: AgentBackend | None,
    asked: Invocation,
    layout: Layout,
    hasher: Hasher,
    keeper: Keeper,
    isolation: Isolation,
    *,
    is_visit: bool,
) -> AgentConfig | None:
    """First checks what an outside agent has left behind."""
    seal, agents = TamperGuard(layout, hasher, keeper, asked.files), asked.agents
    if agents.models and asked.venue.sandbox != "none" and not isolation.host_sandbox.isolates:
        lack = "none works here"
        if isolation.run_sandbox.isolates:
            lack = f"versions would be resolved outside {isolation.run_sandbox.title}"
        raise RraError(
            f"A model's commands and packages need a sandbox, and {lack}.",
            hint="`rra doctor` says how to get one. --sandbox none accepts the risk.",
        )
    if not player or agents.models:
        seal.discard()
        return (
            AgentConfig(player, agents.review_rounds, retries=asked.options.retry)
            if player
            else None
        )
    is_resumed = bool(open_turn(layout.transcripts)) or seal.is_closed
    seal.check(is_users=not is_visit)
    is_one_call = isinstance(player, ExternalAgent) and player.call is not None
    return AgentConfig(
        player, agents.review_rounds, seal, is_resumed, is_one_call, retries=asked.options.retry
    )
