"""The agent's half of each stage: what is open, the facts of its brief, and its answer."""

from typing import Any

from rra.pipeline.stage import Stage
from rra.pipeline.stage_agents.aligner import AlignerAgent
from rra.pipeline.stage_agents.base import StageAgent
from rra.pipeline.stage_agents.builder import BuilderAgent
from rra.pipeline.stage_agents.distiller import DistillerAgent
from rra.pipeline.stage_agents.intake import IntakeAgent
from rra.pipeline.stage_agents.packager import PackagerAgent
from rra.pipeline.stage_agents.planner import PlannerAgent
from rra.pipeline.stage_agents.reproducer import ReproducerAgent
from rra.pipeline.stage_agents.reviewer import ReviewerAgent

_AGENTS: tuple[type[StageAgent[Any, Any, Any]], ...] = (
    *(IntakeAgent, AlignerAgent, PlannerAgent, BuilderAgent),
    *(ReproducerAgent, DistillerAgent, PackagerAgent, ReviewerAgent),
)


def agent_for(stage: Stage[Any, Any, Any]) -> type[StageAgent[Any, Any, Any]]:
    return next(each for each in _AGENTS if isinstance(stage, each.stage_type))
