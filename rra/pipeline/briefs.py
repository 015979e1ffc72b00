"""A role's brief, rendered from the record alone, so that each turn starts in a fresh context."""

from typing import Any

from rra.agents.code_tools import listing
from rra.agents.paper_tools import title_of, whole_parts
from rra.agents.tools import trimmed
from rra.artifact.rendering import render
from rra.pipeline.known import known, left_out
from rra.pipeline.stage_agents.base import StageAgent
from rra.pipeline.tools import Workbench
from rra.records import plantext

_MOST_FILES = 40


def system_prompt(tries: int) -> str:
    return render("briefs/charter.md.j2", tries=tries).decode().strip()


def brief_for(agent: StageAgent[Any, Any, Any], bench: Workbench) -> str:
    paper = agent.given.paper
    text = render(
        f"briefs/{agent.role}.md.j2",
        ctx=agent.ctx,
        given=agent.given,
        known=known(agent.ctx, agent.given, bench.shown),
        left_out=left_out(agent.given),
        work=agent.open_work(),
        returned=agent.feedback.waiting(agent.role),
        paper=paper,
        sections=[title_of(each) for each in paper.sections] if paper else [],
        parts=whole_parts(paper) if paper else 0,
        files=listing(sorted(agent.code().tree), _MOST_FILES),
        shown=bench.shown,
        trimmed=trimmed,
        inline=plantext.lines,
        **agent.facts(),
    )
    return agent.ctx.engine.scrub(text.decode()).strip()
