"""`build`: from code, and its paper or a plan, to a verified artifact."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rra.agents.backend import Stopped
from rra.agents.outside import EXTERNAL, ExternalAgent
from rra.artifact.documents import MANIFEST
from rra.artifact.writer import ArtifactWriter
from rra.base.errors import halting
from rra.base.files import json_bytes
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.progress import Progress, Warnings
from rra.base.record import StrPath
from rra.base.tree import Hasher
from rra.codebase.source import Pinned, pin_source
from rra.codebase.worktree import Worktree
from rra.codegen.files import pin
from rra.codegen.journal import Journal, Unbuilt
from rra.codegen.start import check_cast, open_journal, write_code
from rra.execution.engine import Engine
from rra.execution.ledger import Ledger
from rra.execution.machine import describe_machine
from rra.execution.options import execution_options, open_engine
from rra.execution.recorder import recorder_for
from rra.execution.workspace import claim
from rra.measure.budget import Budget
from rra.paper.reader import read_paper
from rra.pipeline.agent_config import AgentConfig
from rra.pipeline.cited_works import read_own_works, trace_lineage
from rra.pipeline.context import Options, Study
from rra.pipeline.driver import Conductor
from rra.pipeline.empty_results import stopped, unrun, valueless
from rra.pipeline.invocation import (
    Invocation,
    agents_of,
    checked,
    local_works,
    seconds,
    text_or_file,
    texts,
)
from rra.pipeline.make_agent import backend_for, cast_for
from rra.pipeline.plan_choice import remembered, settle_plan
from rra.publish.report.main import keep_report
from rra.records.bench import Handoff
from rra.records.draft import DraftOptions
from rra.records.events import Command, Ended
from rra.records.ledger import GENESIS
from rra.records.results import Results


def build(
    code: StrPath,
    output: StrPath,
    *,
    paper: StrPath | None = None,
    plan: StrPath | None = None,
    command: str | None = None,
    tables: Sequence[str | int] = (),
    rows: Sequence[str] = (),
    draft: bool = False,
    plan_only: bool = False,
    budget: str | float | None = None,
    variants: Sequence[str] = (),
    ref: str | None = None,
    timeout: str | float | None = None,
    jobs: int = 1,
    sandbox: str = "auto",
    trust: bool = False,
    base_image: str | None = None,
    data: StrPath | None = None,
    executor: str = "local",
    slurm: Sequence[str] = (),
    retry: bool = False,
    reason: str | None = None,
    model: str | Sequence[str] | None = None,
    base_url: str | None = None,
    agent: str | None = None,
    requirements: StrPath | None = None,
    allow_network: bool = False,
    lineage: int = 0,
    references: Sequence[StrPath] = (),
    review_rounds: int = 2,
    max_cost: float | None = None,
    max_steps: int = 80,
    max_time: str | float | None = None,
    prices: StrPath | None = None,
    context: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Build `output/artifact` from `code`, or resume that build. The arguments are `rra build`'s.

    Raises RraError for bad input. The paper's code failing is not an error, but a result; so is
    a pause for an agent or a limit, which `stopped` then names.
    """
    paths = {"paper": paper, "plan": plan}
    options = Options(
        timeout=seconds(timeout, "--timeout"),
        jobs=jobs,
        retry=retry,
        reason=reason,
        variants=texts(variants),
        plan_only=plan_only,
        requirements=text_or_file(requirements),
        allow_network=allow_network,
        lineage=lineage,
        references=local_works(references),
    )
    invocation = checked(
        code=os.fspath(code),
        ref=ref,
        **{name: None if path is None else os.fspath(path) for name, path in paths.items()},
        wish=DraftOptions(command=command, tables=texts(tables), rows=texts(rows), anew=draft),
        options=options,
        budget=seconds(budget, "--budget"),
        venue=execution_options(sandbox, base_image, data, executor, slurm, trust),
        agents=agents_of(
            model=model,
            base_url=base_url,
            agent=agent,
            max_cost=max_cost,
            max_steps=max_steps,
            max_time=max_time,
            prices=prices,
            context=context,
            review_rounds=review_rounds,
        ),
    )
    return run_build(invocation, Path(output), progress or Warnings())


def run_build(
    asked: Invocation, output: Path, progress: Progress, visitor: ExternalAgent | None = None
) -> Results:
    """`visitor` is an agent's command in a build that it drives."""
    path, given, progress = asked.path, asked.given_plan(), recorder_for(progress)
    command: Command = "implement" if asked.commission else "build"
    player = visitor or backend_for(asked.agents, Layout(output.expanduser().resolve()), progress)
    if asked.commission:
        check_cast(player)
    references = [] if visitor else read_own_works(asked.options.references)
    if asked.paper is not None:
        progress.stage("Reading the paper")
    read = None if asked.paper is None else read_paper(asked.paper)

    with (
        claim(output, path, command) as layout,
        progress.recording(layout, command),
        open_engine(
            layout,
            asked.venue,
            progress,
            path,
            allow_network=asked.options.allow_network or asked.has_own_plan,
            will_run=not asked.options.plan_only,
        ) as (engine, isolation),
    ):
        hasher = Hasher(layout.hashes)
        keeper = Keeper(layout, hasher, progress)
        with halting():
            cast = cast_for(
                player, asked, layout, hasher, keeper, isolation, is_visit=bool(visitor)
            )
        journal = open_journal(asked, layout, read)
        if asked.agents.agent == EXTERNAL:
            asked.remember(layout)
        else:
            layout.invocation.unlink(missing_ok=True)
        study = _open_study(asked, engine, hasher, keeper, cast, journal)
        study.paper_source, study.references = asked.paper, references
        study.paper = remembered(layout, read, Path(asked.paper) if asked.paper else None)
        conductor = Conductor(study, cast)
        try:
            if journal and cast:
                wish = write_code(asked, study, cast, conductor, journal)
            else:
                wish = settle_plan(study, given, asked.wish, conductor.build_and_run, bool(cast))
                trace_lineage(study)
            conductor.conduct(is_chosen=bool(wish.tables or wish.rows))
        except Stopped as stop:
            said = f"{stop.message} {stop.hint}"
            progress.ending = Ended(outcome="paused", code=stop.code, text=said)
            return stopped(study, stop)
        except Unbuilt as end:
            results = valueless(study, "nothing-built", end.message, end.hint)
            keeper.put_noted(layout.results, json_bytes(results))
            keep_report(layout.root, progress, hasher)
            return results
        if asked.options.plan_only:
            progress.ending = Ended(outcome="planned")
            return unrun(study)
        results = study.results()
        keeper.put_noted(layout.results, json_bytes(results))
        if not asked.options.handoff:  # a benchmark's trial makes no artifact
            keep_report(layout.root, progress, hasher)
        return results


def _open_study(
    asked: Invocation,
    engine: Engine,
    hasher: Hasher,
    keeper: Keeper,
    cast: AgentConfig | None,
    journal: Journal | None,
) -> Study:
    layout, progress = engine.layout, engine.progress
    ledger = Ledger(layout.ledger, _published_head(layout))
    worktree = Worktree(layout, hasher, keeper)
    progress.stage("Opening the work so far" if journal else "Pinning the code")
    if cast and cast.is_resumed:
        cast.direct = worktree.set_aside()
    for path in worktree.adopt():
        progress.event(f"adopted your edit of src/{path}")
    if journal:
        pinned = pin(journal.state, layout, hasher, keeper)
    else:
        pinned = pin_source(asked.code, asked.ref, layout, hasher, keeper)
    if handoff := asked.options.handoff:
        pinned = _as_handed(pinned, handoff)
    return Study(
        layout,
        asked.options,
        engine,
        ledger,
        hasher,
        keeper,
        ArtifactWriter(layout, keeper),
        worktree,
        describe_machine(),
        pinned,
        Budget(asked.budget),
    )


def _as_handed(pinned: Pinned, handoff: Handoff) -> Pinned:
    source, folders = pinned.source, tuple(each for each in handoff.hidden if each.endswith("/"))
    files = {
        path: sha256
        for path, sha256 in source.files.items()
        if path not in handoff.hidden and not path.startswith(folders)
    }
    update = {"files": files, "date": handoff.date or source.date}
    return replace(pinned, source=source.model_copy(update=update))


def _published_head(layout: Layout) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((layout.artifact / MANIFEST).read_bytes())["ledger_head"])
    return GENESIS
