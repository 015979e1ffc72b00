"""Drive a sequence of stages, and bring in an agent wherever the rules leave something open.

A sequence is a generator. It yields an `Ask` or a `SendBack`. If an agent then takes a turn, or the
feedback is sent, the sequence starts again from the top, where finished work is reused.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from rra.agents.backend import Stopped
from rra.agents.tamper_guard import incidents
from rra.base.files import digest
from rra.pipeline.backend_choice import AgentConfig
from rra.pipeline.context import BuildContext
from rra.pipeline.review_feedback import Feedback, ReviewFeedback
from rra.pipeline.stage import Result
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Inputs, Targets
from rra.records.results import Finding

T = TypeVar("T")
Shown = TypeVar("Shown", bound=Targets)


@dataclass(frozen=True)
class Ask:
    """An agent may improve on a stage's result. It sees the build as `shown` has it."""

    cache: StageCache[Any, Any]
    shown: Targets
    agent: Callable[..., Any] | None = None  # a StageAgent's class. Default: the stage's own


@dataclass(frozen=True)
class SendBack:
    """Feedback for the agent of an earlier stage."""

    feedback: Sequence[Feedback]


@dataclass(frozen=True)
class Play:
    """Roles that belong to no stage. `roles` says whether the stages must now run again."""

    shown: Targets
    roles: Callable[[AgentConfig], bool]


Step = Ask | SendBack | Play
Steps = Generator[Step, None, T]


class Paused(Exception):
    """An agent's turn cannot go on for now. The same command resumes it."""

    def __init__(self, stop: Stopped, targets: Targets) -> None:
        super().__init__(stop.message)
        self.stop, self.targets = stop, targets


def ask_agent(
    cache: StageCache[Any, Result], agent: Callable[..., Any] | None = None
) -> Steps[Result]:
    return ask_agent_later(cache, cache.result, agent)


def ask_agent_later(
    cache: StageCache[Any, Any], shown: Shown, agent: Callable[..., Any] | None = None
) -> Steps[Shown]:
    """For an agent that must see a later stage's result too."""
    yield Ask(cache, shown, agent)
    if not (turn := cache.last_turn) or not turn.gave_out:
        return shown
    message = f"{turn.player} did not finish as {cache.stage.name}: {turn.gave_out}"
    finding = Finding(code="agent-gave-up", severity="warning", message=message)
    return shown.with_findings(f"{cache.stage.name}-agent", [finding])


def run_stages(
    ctx: BuildContext,
    agents: AgentConfig | None,
    stages: Callable[[BuildContext, Inputs], Steps[T]],
    inputs: Inputs,
) -> T:
    """Raises Paused."""
    given = [inputs.plans.plan.sha256, inputs.pinned.source.files, inputs.paper]
    feedback = ReviewFeedback(
        ctx.layout.record / "steps" / "returns.json",
        digest([*given, ctx.options.requirements]),
        agents.rounds if agents else 0,
    )
    while True:
        steps = stages(ctx, inputs.with_findings("tamper-guard", incidents(ctx.layout)))
        try:
            while not _goes_back(next(steps), agents, feedback):
                pass
        except StopIteration as end:
            result: T = end.value
            return result
        ctx = replace(ctx, is_resumed=True)


def _goes_back(step: Step, agents: AgentConfig | None, feedback: ReviewFeedback) -> bool:
    if not agents:
        return False
    if isinstance(step, Ask):
        return take_turn(step, agents, feedback)
    if isinstance(step, Play):
        try:
            return step.roles(agents)
        except Stopped as stop:
            raise Paused(stop, step.shown) from None
    told = {each.message for each in feedback.answered("engine")}
    new = [each for each in step.feedback if each.message not in told and agents.plays(each.role)]
    return feedback.send(new[:20])


def take_turn(ask: Ask, agents: AgentConfig, feedback: ReviewFeedback) -> bool:
    """Whether an agent had anything to do. Raises Paused."""
    from rra.pipeline.agent_turn import run_turn  # slow to import, and most builds have no agent
    from rra.pipeline.stage_agents import agent_for

    agent = (ask.agent or agent_for(ask.cache.stage))(ask.cache, ask.shown, feedback)
    try:
        return agents.plays(agent.role) and run_turn(agent, agents)
    except Stopped as stop:
        raise Paused(stop, ask.shown) from None
