"""Open a build's folder: claim it, choose the sandbox and the agents, and adopt hand edits."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rra.agents.backend import AgentBackend
from rra.agents.outside import EXTERNAL, ExternalAgent
from rra.artifact.documents import MANIFEST
from rra.artifact.writer import ArtifactWriter
from rra.base.errors import halting
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.tree import Hasher
from rra.base.units import listed
from rra.codebase.source import Pinned
from rra.codebase.worktree import Worktree
from rra.execution.ledger import Ledger
from rra.execution.machine import describe_machine
from rra.execution.options import open_engine
from rra.execution.recorder import recorder_for
from rra.execution.workspace import claim
from rra.measure.budget import Budget
from rra.paper.reader import read_paper
from rra.pipeline.backend_choice import AgentConfig, agent_config, backend_for
from rra.pipeline.cited_works import read_own_works
from rra.pipeline.context import BuildContext
from rra.pipeline.driver import Paused, Steps, run_stages
from rra.pipeline.final_results import empty_results
from rra.pipeline.invocation import Invocation
from rra.pipeline.plan_choice import remembered_paper
from rra.pipeline.stage_results import CodeAndPaper, Inputs
from rra.records.events import Command, Ended
from rra.records.ledger import GENESIS
from rra.records.paper import Paper
from rra.records.recorder import Recorder
from rra.records.results import Results

if TYPE_CHECKING:
    from rra.references.shelf import Material


@dataclass(frozen=True)
class OpenBuild:
    ctx: BuildContext
    asked: Invocation
    agents: AgentConfig | None
    recorder: Recorder
    paper: Paper | None  # that this call was given
    references: "Sequence[Material]"  # those of --reference, if this call has read them

    def adopt_edits(self, title: str) -> None:
        """Comes before the code is pinned, and after the last check of the user's arguments."""
        ctx = self.ctx
        if self.asked.agents.agent == EXTERNAL:
            self.asked.remember(ctx.layout)
        else:
            ctx.layout.invocation.unlink(missing_ok=True)
        ctx.progress.stage(title)
        if self.agents and ctx.is_resumed:
            self.agents.direct = ctx.worktree.set_aside()
        if paths := ctx.worktree.adopt(ctx.options.reason):
            ctx.progress.event(f"adopted your edit of {listed([f'src/{p}' for p in paths], 3)}")

    def code_and_paper(self, pinned: Pinned) -> CodeAndPaper:
        layout, source = self.ctx.layout, self.asked.paper
        paper = remembered_paper(layout, self.paper, Path(source) if source else None)
        return CodeAndPaper(raw=layout.raw, pinned=pinned, paper=paper, paper_source=source)

    def run(
        self, stages: Callable[[BuildContext, Inputs], Steps[Results]], inputs: Inputs
    ) -> Results:
        if self.agents and inputs.hand_in:  # the work is done, and is only read
            self.agents.only = frozenset(["reviewer"])
        try:
            results = run_stages(self.ctx, self.agents, stages, inputs)
        except Paused as pause:
            return self.paused(pause)
        if self.agents and self.agents.direct:
            self.ctx.progress.warn(self.ctx.worktree.put_back_note(self.agents.direct))
        if self.ctx.options.plan_only:
            self.recorder.ending = Ended(outcome="planned")
        return results

    def paused(self, pause: Paused) -> Results:
        """A build that has paused gives no value: none has been through its reviews."""
        stop = pause.stop
        said = f"{stop.message} {stop.hint}"
        self.recorder.ending = Ended(outcome="paused", code=stop.code, text=said)
        results = empty_results(self.ctx, pause.targets, stop.finding)
        return results.model_copy(update={"stopped": stop.code})


@contextmanager
def open_build(
    asked: Invocation,
    output: Path,
    progress: Progress,
    external: ExternalAgent | None,
    check_backend: Callable[[AgentBackend | None], None] = lambda backend: None,
) -> Iterator[OpenBuild]:
    path, recorder, options = asked.path, recorder_for(progress), asked.options
    command: Command = "implement" if asked.commission else "build"
    backend = external or backend_for(asked.agents, Layout(output.expanduser().resolve()), recorder)
    check_backend(backend)
    references = [] if external else read_own_works(options.references)
    if asked.paper is not None:
        recorder.stage("Reading the paper")
    paper = None if asked.paper is None else read_paper(asked.paper)
    with (
        claim(output, path, command) as layout,
        recorder.recording(layout, command),
        open_engine(
            layout,
            asked.venue,
            recorder,
            path,
            allow_network=options.allow_network or asked.has_own_plan,
            will_run=not options.plan_only,
        ) as (engine, isolation),
    ):
        hasher = Hasher(layout.hashes)
        keeper = Keeper(layout, hasher, recorder)
        with halting():
            agents = agent_config(
                backend, asked, layout, hasher, keeper, isolation, is_agents_call=bool(external)
            )
        ledger = Ledger(layout.ledger, _published_head(layout))
        ctx = BuildContext(
            layout=layout,
            options=options,
            engine=engine,
            ledger=ledger,
            hasher=hasher,
            keeper=keeper,
            writer=ArtifactWriter(layout, keeper),
            worktree=Worktree(layout, hasher, keeper),
            machine=describe_machine(),
            budget=Budget(asked.budget),
            retried=frozenset(ledger.runs if options.retry else ()),
            has_agents=bool(agents),
            is_resumed=bool(agents and agents.has_open_turn),
        )
        yield OpenBuild(ctx, asked, agents, recorder, paper, references)


def _published_head(layout: Layout) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((layout.artifact / MANIFEST).read_bytes())["ledger_head"])
    return GENESIS
