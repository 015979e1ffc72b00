"""Where `implement` departs from `build`: before the ordinary stages, agents write the code."""

from rra.agents.backend import AgentBackend
from rra.base.errors import RraError
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.units import listed
from rra.codegen.journal import Journal
from rra.pipeline.agent_config import AgentConfig
from rra.pipeline.context import Study
from rra.pipeline.driver import Conductor
from rra.pipeline.invocation import Invocation
from rra.pipeline.make_agent import backend_for
from rra.records.draft import DraftOptions
from rra.records.paper import Paper

_NEEDED = ("reader", "architect", "subplanner", "coder", "debugger", "research", "planner")


def check_cast(player: AgentBackend | None) -> None:
    if not player:
        raise RraError(
            "No rule can write a paper's code, and no model or agent is named.",
            hint="Give --model anthropic:NAME or openai:NAME, --agent CMD, or --agent external.",
        )
    if vacant := [role for role in _NEEDED if not player.name(role)]:
        raise RraError(
            f"--model names nobody for {listed(vacant, len(_NEEDED))}.",
            hint="Name one model for all roles too, as --model PROVIDER:NAME.",
        )


def open_journal(asked: Invocation, layout: Layout, paper: Paper | None) -> Journal | None:
    if not (asked.commission and paper):
        return None
    return Journal(
        layout,
        paper,
        asked.commission,
        requirements=asked.options.requirements,
        tables=asked.wish.tables,
        rows=asked.wish.rows,
        context=asked.agents.context,
    )


def write_code(
    asked: Invocation, study: Study, cast: AgentConfig, conductor: Conductor, journal: Journal
) -> DraftOptions:
    """Returns the choice of tasks in force. Raises Unbuilt and Stopped."""
    from rra.codegen.summariser import Summariser
    from rra.codegen.writer import Writer

    # A second, silent player. An outside agent has one seat, so its memory has no summaries.
    player = backend_for(asked.agents, study.layout, Progress()) if asked.agents.models else None
    at_once = asked.agents.max_cost is not None
    summaries = Summariser(player, study.layout, study.engine.progress, at_once=at_once)
    Writer(study, cast, conductor, journal, summaries).write()
    return DraftOptions(tables=journal.state.tables, rows=journal.state.rows)
