"""Make the plan when nobody has written one, and keep it while nothing that it rests on changes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rra.base.errors import RraError
from rra.base.files import digest, to_json, write_file
from rra.base.layout import Layout
from rra.base.saved import read_saved
from rra.base.units import counted
from rra.codebase.revision import Revision
from rra.pipeline.context import BuildContext
from rra.pipeline.environment_loop import planned_apart, run_apart
from rra.pipeline.known import failures_of, state_of
from rra.pipeline.plan_store import (
    DRAFTED,
    PlanStore,
    PlanText,
    PlanVersion,
    chosen_text,
    is_revised,
    kept_plan,
    open_plans,
)
from rra.pipeline.stage_results import (
    CodeAndPaper,
    DraftNotes,
    Inputs,
    Measured,
    Planned,
    Targets,
    fields_of,
)
from rra.pipeline.stages.amendments import chosen_gpus
from rra.pipeline.stages.freeze import freeze_all
from rra.pipeline.stages.reproducer import unscored
from rra.pipeline.stages.scored_runs import SCORED
from rra.records import plantext
from rra.records.draft import Draft, DraftOptions, Granted
from rra.records.fault import Fault
from rra.records.ledger import Maker
from rra.records.plan import PLACEHOLDER, Plan, Resources
from rra.records.planfile import read_toml
from rra.records.results import Finding

if TYPE_CHECKING:  # the rules are slow to load, and a build with a plan has no use for them
    from rra.drafting.drafter import Drafter
    from rra.drafting.trial import Trial

_FILE = "draft.json"


def saved_draft(layout: Layout) -> Draft | None:
    hint = "Delete it to keep record/plan.toml as your own, or both to draft again."
    return read_saved(layout.record / _FILE, Draft, hint)


def forget_draft(layout: Layout) -> None:
    (layout.record / _FILE).unlink(missing_ok=True)


def drafted_inputs(
    ctx: BuildContext, source: CodeAndPaper, saved: Draft | None, options: DraftOptions
) -> Inputs:
    layout, text = ctx.layout, kept_plan(ctx.layout)
    code = ctx.worktree.with_own_edits(source.raw_code())
    is_new = not saved or options != saved.wish
    if saved and not is_new and text not in (None, saved.text):  # a person's edit stands
        plans = open_plans(layout, ctx.keeper, None, source.papers(saved.paper))
        inputs = _inputs(ctx, source, saved, plans, DraftNotes())
        return inputs.with_findings("drafter", _after_edits(saved, plans.plan))
    # Another paper or choice, once results have been seen, is an amendment like any other.
    is_chosen = saved and (is_new or source.paper not in (None, saved.paper))
    maker: Maker = "person" if is_chosen else "rule"
    why = "The paper or the choice of tasks changed" if is_chosen else "It was drafted again"
    key = digest([digest(source.paper) if source.paper else None, digest(code.tree)])
    budget = [] if ctx.budget.seconds is None else [ctx.budget.seconds]
    limits = digest([ctx.version, ctx.options.timeout, ctx.options.retry, *budget])
    notes, granted = DraftNotes(), _granted(ctx, saved)
    if not saved or is_new or saved.inputs != key or not _is_final(ctx, saved, limits, granted):
        if text is not None:  # an edit that would be lost stops the build before any trial
            chosen_text(layout, PlanText(text + "#", DRAFTED, None))
        saved, notes = _draft(ctx, source, code, options, key, limits, granted)
        if options.command and not saved.paper:
            maker, why = "rule", "The run's labelled numbers become tasks"
    drafted = PlanText(saved.text, DRAFTED, None, maker, why)
    plans = open_plans(layout, ctx.keeper, drafted, source.papers(saved.paper))
    return _inputs(ctx, source, saved, plans, notes)


def _granted(ctx: BuildContext, saved: Draft | None) -> Granted:
    """It lasts for later builds. A draft whose runs all worked without it stays as it is."""
    if saved and all(run.exit == 0 for run in ctx.ledger.runs.values()):
        return saved.granted
    earlier = saved.granted if saved else Granted()
    secrets = tuple(sorted({*earlier.secrets, *ctx.engine.secrets}))
    network = earlier.network or ctx.options.allow_network
    return Granted(network=network, secrets=secrets, gpus=chosen_gpus(ctx))


def _is_final(ctx: BuildContext, draft: Draft, limits: str, granted: Granted) -> bool:
    """A trial that gave nothing may work now. But a new draft would undo an agent's work."""
    has_tasks = "\n[[task]]" in draft.text or "\n[[table]]" in draft.text
    is_whole = has_tasks and not draft.waiting and draft.limits == limits
    return (is_whole and draft.granted == granted) or ctx.has_agents or is_revised(ctx.layout)


def _inputs(
    ctx: BuildContext,
    source: CodeAndPaper,
    draft: Draft,
    plans: PlanStore,
    notes: DraftNotes,
) -> Inputs:
    ctx.budget.forecasts |= draft.forecasts
    notes = replace(
        notes,
        advice=draft.advice,
        protocols=draft.protocols,
        state=draft.state,
        failures=draft.failures,
        no_command=draft.unplanned and RraError(draft.unplanned[0], hint=draft.unplanned[1]),
    )
    source = replace(source, paper=source.paper or draft.paper or plans.paper)
    inputs = Inputs(**fields_of(source, CodeAndPaper), plans=plans, is_drafted=True, draft=notes)
    return inputs.with_findings("drafter", draft.findings)


def _after_edits(draft: Draft, edited: Plan) -> Sequence[Finding]:
    """A reader must not take a person's choice of output for one that rules made blind."""
    before, now = PlanText(draft.text, DRAFTED, None).parse(draft.paper).tasks, edited.tasks
    changed = sum(before.get(name) != task for name, task in now.items())
    removed = len(before.keys() - now.keys())
    if not (changed or removed):
        return draft.findings
    message = (
        f"Rules drafted {counted(len(before), 'task')}, and the plan was then edited: "
        f"{changed} added or changed, {removed} removed."
    )
    stale = ("tasks-chosen", "no-tasks") if before.keys() != now.keys() else ()
    return [
        *(each for each in draft.findings if each.code not in stale),
        Finding(code="draft-edited", severity="note", message=message),
    ]


def _draft(
    ctx: BuildContext,
    source: CodeAndPaper,
    code: Revision,
    options: DraftOptions,
    key: str,
    limits: str,
    granted: Granted,
) -> tuple[Draft, DraftNotes]:
    from rra.drafting.drafter import Drafter, NothingToRun
    from rra.drafting.plan_writer import Composed, compose
    from rra.drafting.selection import Choice

    ctx.progress.stage("Drafting the plan")
    choice, unplanned, notes = Choice(options.tables, options.rows), None, DraftNotes()
    try:
        drafter = Drafter(code, source.pinned.source, source.paper, options.command, choice)
    except NothingToRun as error:
        if not ctx.has_agents:
            raise
        text = plantext.document({"experiment": [{"id": PLACEHOLDER, "command": "false"}]})
        paper, composed, unplanned = error.paper, Composed(text), (error.message, error.hint)
    else:
        drafter.granted, drafter.settled = granted, _settled(ctx)
        if ctx.has_agents:  # prepared answers name tasks by these ids
            drafter.settled |= {claim.id for claim in drafter.claims}
        drafter.has_gpus = not ctx.engine.executor.cannot_fit(Resources(gpus=1))
        if drafter.leaves_a_gpu_idle():
            ctx.progress.warn("The code runs without a GPU, but can use one: add --gpus 1.")
        is_read = drafter.claims or source.paper or ctx.has_agents
        paper = drafter.claimed.paper if drafter.claimed and is_read else None
        notes = _run_trials(ctx, source, drafter, "person" if options.command else "rule")
        composed = compose(drafter)
        faults = {trial.name: trial.fault for trial in drafter.trials if trial.fault}
        untried = {task: faults[name] for task, name in composed.waiting.items() if name in faults}
        notes = replace(notes, untried=untried)
    draft = Draft(
        wish=options,
        inputs=key,
        limits=limits,
        granted=granted,
        paper=paper,
        unplanned=unplanned,
        state=notes.state,
        failures=notes.failures,
        **vars(composed),
    )
    # The plan goes first: if it were missing beside its draft, the last one would look edited.
    drafted = PlanText(draft.text, DRAFTED, None)
    open_plans(ctx.layout, ctx.keeper, drafted, source.papers(paper)).keep(draft.text)
    write_file(ctx.layout.record / _FILE, to_json(draft))
    return draft, notes


def _settled(ctx: BuildContext) -> set[str]:
    """An id is part of a run's key, so what has been scored joins no grid or table later."""
    saved = saved_draft(ctx.layout)
    if not saved or all(run.kind != "scored" for run in ctx.ledger.runs.values()):
        return set()
    tables = read_toml(saved.text, DRAFTED)
    return {x["id"] for x in (*tables["experiment"], *tables.get("task", ())) if "grid" not in x}


def _run_trials(
    ctx: BuildContext, source: CodeAndPaper, drafter: "Drafter", maker: Maker
) -> DraftNotes:
    """Fills in the drafter's trials. `too_slow` are those whose scored runs would time out too."""
    from rra.drafting.trial_runs import read_trials, try_commands

    trials = drafter.trials
    if ctx.has_agents and ctx.options.requirements:  # most may be for numbers that are not wanted
        for trial in trials:
            trial.fault = Fault("not-run", "No agent has given it a route.")
        return DraftNotes()
    if source.paper and not (drafter.claims or ctx.has_agents):
        ctx.progress.warn(
            f"No task was found in {source.paper.name}, so the runs will be compared with nothing. "
            "`rra tables` shows its tables, and --table takes one."
        )
    # With nothing to compare, no choice can favour a result, so the trial is the scored run.
    # But an agent may yet find reported values, so no run is scored before it has looked.
    if not (drafter.claims or ctx.options.plan_only or ctx.has_agents):
        planned = _planned(ctx, source, drafter.full_plan(), maker)
        freeze_all(ctx, [PlanVersion(planned.plan, maker, ctx.options.reason)])
        measured = run_apart(ctx, planned, SCORED)
        read_trials(trials, measured.scored, measured.code)
        return _notes(ctx, trials, measured, ("over-budget",))  # a time-out is in the ledger
    planned = _planned(ctx, source, drafter.trial_plan(is_hurried=ctx.has_agents), "person")
    protocol = unscored("scout", "Trying the commands", partial(try_commands, trials))
    measured = run_apart(ctx, planned, protocol)
    read_trials(trials, measured.scored, measured.code)
    slow = () if ctx.has_agents else ("timed-out", "over-budget")  # an agent may change them
    return _notes(ctx, trials, measured, slow)


def _notes(
    ctx: BuildContext, trials: Sequence["Trial"], measured: Measured, slow: Sequence[str]
) -> DraftNotes:
    ended = {each.name: each.fault for each in trials if each.fault and each.fault.code in slow}
    return DraftNotes(
        too_slow=ended,
        state=tuple(map(ctx.engine.scrub, state_of(measured))),
        failures=tuple(map(ctx.engine.scrub, failures_of(measured))),
    )


def _planned(ctx: BuildContext, source: CodeAndPaper, plan: Plan, maker: Maker) -> Planned:
    plans = PlanStore(ctx.layout, ctx.keeper, PlanText("", DRAFTED, None), plan)
    targets = Targets(**fields_of(source, CodeAndPaper), plans=plans, asked=plan, printed={})
    return planned_apart(ctx, targets, plan, maker)
