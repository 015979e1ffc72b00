"""`rra implement`: agents write the code, and then it goes through the stages of any build."""

from dataclasses import replace
from pathlib import Path

from rra.agents.backend import AgentBackend
from rra.agents.outside import ExternalAgent
from rra.base.errors import RraError
from rra.base.progress import Progress
from rra.base.units import listed
from rra.codegen.files import pin
from rra.codegen.journal import Journal, Unbuilt
from rra.codegen.summariser import Summariser
from rra.codegen.writer import Writer
from rra.pipeline.backend_choice import backend_for
from rra.pipeline.build import stages
from rra.pipeline.driver import Paused
from rra.pipeline.final_results import empty_results, save_results
from rra.pipeline.invocation import Invocation
from rra.pipeline.startup import open_build
from rra.records.results import Finding, Results

_NEEDED = ("reader", "architect", "subplanner", "coder", "debugger", "research", "planner")


def run_implement(
    asked: Invocation, output: Path, progress: Progress, external: ExternalAgent | None = None
) -> Results:
    with open_build(asked, output, progress, external, _check_backend) as build:
        ctx = build.ctx
        assert build.paper, "a paper is required"
        journal = Journal(ctx.layout, build.paper, asked)
        ctx = replace(ctx, options=replace(ctx.options, requirements=journal.state.requirements))
        build = replace(build, ctx=ctx)
        build.adopt_edits("Opening the work so far")
        source = build.code_and_paper(pin(journal.state, ctx.layout, ctx.hasher, ctx.keeper))
        # A second, silent back end. An outside agent takes one turn at a time, so it has none.
        backend = backend_for(asked.agents, ctx.layout, Progress()) if asked.agents.models else None
        at_once = asked.agents.max_cost is not None
        summaries = Summariser(backend, ctx.layout, ctx.progress, at_once=at_once)
        try:
            writer = Writer(build, source, journal, summaries)
            inputs = writer.write()
        except Paused as pause:
            return build.paused(pause)
        except Unbuilt as end:
            why = Finding(
                code="nothing-built", severity="error", message=end.message, mend=end.hint
            )
            return save_results(ctx, empty_results(ctx, writer.given, why))
        return build.run(stages, inputs)


def _check_backend(backend: AgentBackend | None) -> None:
    if not backend:
        raise RraError(
            "No rule can write a paper's code, and no model or agent is named.",
            hint="Give --model anthropic:NAME or openai:NAME, --agent CMD, or --agent external.",
        )
    if vacant := [role for role in _NEEDED if not backend.name(role)]:
        raise RraError(
            f"--model names nobody for {listed(vacant, len(_NEEDED))}.",
            hint="Name one model for all roles too, as --model PROVIDER:NAME.",
        )
