"""The tool that runs a command in the sandbox. The run enters the ledger, and is never scored."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import Field, JsonValue, ValidationError

from rra.agents.code_tools import listing
from rra.agents.tools import Tool, ToolError
from rra.base.errors import RraError
from rra.base.record import Record
from rra.base.units import show_duration
from rra.codebase.dependencies.survey import survey
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.execution.request import Request
from rra.measure.series import Series
from rra.measure.session import Session
from rra.pipeline.context import BuildContext
from rra.pipeline.environment_loop import planned_apart, run_apart
from rra.pipeline.stage_results import Measured, Planned
from rra.pipeline.stages.plan_revision import as_plan, revised
from rra.pipeline.stages.reproducer import Reproducer, RunProtocol, unscored
from rra.pipeline.tools.outputs import excerpt, written
from rra.pipeline.tools.workbench import Workbench
from rra.records.edits import Edit, Repairs
from rra.records.plan import Experiment, Plan
from rra.records.planchecks import suggestion

_NAME = "diagnostic"


class Run(Record):
    command: str | None = Field(default=None, description="For bash. {seed} is replaced.")
    notebook: str | None = Field(default=None, description="In place of a command.")
    parameters: dict[str, JsonValue] = Field(default={}, description="For the notebook.")
    experiment: str | None = Field(
        default=None,
        description="One of the plan's, whose settings it takes. Alone, it runs that experiment.",
    )
    workdir: str | None = Field(default=None, description="A folder of the code.")
    seed: int = 0
    timeout: int = Field(default=120, ge=1, le=3600, description="Seconds. Output is kept.")


def _one_run(name: str) -> RunProtocol:
    """Of that experiment, after the runs that it needs."""

    def run(session: Session) -> None:
        names = [*session.plan.ancestors(session.plan.experiments[name]), name]
        series = [session.series[each] for each in names]
        session.run([(s, [Request("diagnostic", s.experiment, is_agents=True)]) for s in series])

    return replace(unscored(_NAME, "Making a diagnostic run", run), keeps_repairs=True)


def _experiment(plan: Plan, asked: Run) -> Experiment:
    if asked.experiment and asked.experiment not in plan.experiments:
        advice = suggestion(asked.experiment, plan.experiments)
        raise ToolError(f"The plan has no experiment {asked.experiment!r}; {advice}")
    like = plan.experiments.get(asked.experiment or "")
    keys = like.model_dump(exclude={"runs", "variants", "smoke"}) if like else {"id": _NAME}
    if asked.command or asked.notebook:
        keys |= asked.model_dump(include={"command", "notebook", "parameters"})
    keys |= {"workdir": asked.workdir} if asked.workdir else {}
    try:
        return Experiment(**keys | {"seeds": (asked.seed,), "timeout": f"{asked.timeout}s"})
    except ValidationError as error:
        raise ToolError("; ".join(each["msg"] for each in error.errors())) from None


def _wanted(drafted: Plan, plan: Plan, target: Experiment, code: Revision) -> list[Experiment]:
    """A draft's guesses are no part of the environment, unless nothing else says what to have."""
    guesses = {each.id for each in drafted.experiment if not drafted.tasks_of(each)}
    is_bare = "python" in target.line and not ImportGraph(code).reach(target).files
    if is_bare and plan.experiments.keys() <= {target.id, *guesses}:
        return list(plan.experiment)
    kept = [each for each in plan.experiment if each.id not in guesses - {target.id}]
    needed = {name for each in kept for name in (each.id, *plan.ancestors(each))}
    return [each for each in plan.experiment if each.id in needed]


def _run_raw(
    ctx: BuildContext, given: Planned, plan: Plan, name: str, edits: Iterable[Edit]
) -> Measured:
    """With an environment of its own, and the edits as the plan's changes to the raw code."""
    plan = as_plan(revised(plan, "", {}, edits))
    return run_apart(ctx, planned_apart(ctx, given, plan, "person"), _one_run(name))


def run_alone(
    ctx: BuildContext, given: Planned, target: Experiment, edits: Iterable[Edit]
) -> Series:
    """One run of the raw code with these edits, and with all of the plan's data."""
    data = [each.model_copy(update={"experiments": ()}) for each in given.plan.data]
    plan = given.plan.altered(experiment=[target], data=data, task=(), ambiguity=())
    return _run_raw(ctx, given, plan, target.id, edits).scored[target.id]


def _run_repaired(bench: Workbench, given: Measured, plan: Plan, name: str) -> Measured:
    """In the build's environment, with its repairs and then the agent's edits."""
    built = replace(given, plan=plan, reaches=survey(bench.code(), plan, given.pinned)[1])
    stage = Reproducer(bench.ctx, built, _one_run(name))
    repairs = Repairs(edits=(*given.repairs.edits, *bench.state.edits))
    refusals = stage.check(repairs)
    if refusals or not (measured := stage.apply(repairs, "model", ()).result):
        raise ToolError("\n".join(refusals))
    return measured


def _make(bench: Workbench, given: Planned, asked: Run) -> tuple[Measured, Series]:
    target = _experiment(given.plan, asked)
    if bench.ctx.options.allow_network and not asked.experiment:
        target = target.model_copy(update={"network": True})
    experiments = given.plan.experiments | {target.id: target}
    # What earlier commands imported stays installed.
    experiments |= {
        f"{_NAME}-{number}": Experiment(id=f"{_NAME}-{number}", command=line)
        for number, line in enumerate(bench.state.commands)
    }
    plan = given.plan.altered(experiment=[*experiments.values()], task=(), ambiguity=())
    if isinstance(given, Measured):
        ran = _run_repaired(bench, given, plan, target.id)
    else:
        wanted = _wanted(given.plan, plan, target, bench.code())
        data = [each.model_copy(update={"experiments": ()}) for each in plan.data_of(target)]
        plan = plan.altered(experiment=wanted, data=data)
        ran = _run_raw(bench.ctx, given, plan, target.id, bench.state.edits)
        if any(each.always for each in ran.reaches[target.id].outside) and target.workdir == ".":
            bench.save(commands=tuple(dict.fromkeys([*bench.state.commands, target.line])))
    return ran, ran.scored[target.id]


def _run(bench: Workbench, given: Planned, asked: Run) -> str:
    ctx = bench.ctx
    try:
        ran, series = _make(bench, given, asked)
    except RraError as error:
        raise ToolError(error.message) from None
    changes = (each for each in ran.code.changes if each.maker == "rule")
    ruled = [f"{each.files[0].path}: {each.reason}" for each in changes]
    if not series.runs:
        raise ToolError(f"It could not start. {series.fault.reason if series.fault else ''}")
    bench.note(diagnostic_runs=bench.state.turn.diagnostic_runs + 1)
    run = series.runs[0]
    ended = "was ended at its time limit" if run.exit is None else f"exited with {run.exit}"
    said = [f"Run {run.id} {ended} after {show_duration(run.seconds)}."]
    if ruled and not isinstance(given, Measured):
        said.append(
            f"Rules repaired the code first, as they will for scored runs: {' '.join(ruled)}"
        )
    if series.fault and run.exit is not None and series.fault.code != "no-output":
        said.append(series.fault.reason)
    for name, head, tail in (("stdout.log", 30, 60), ("stderr.log", 0, 40 if run.exit else 8)):
        if text := excerpt(ctx.layout.root / run.folder / name, head, tail):
            said.append(f"{name}:\n{bench.shown(text, command=run.command)}")
    if files := written(run):
        said.append(f"It wrote, for read_output:\n{listing(files, 20)}")
    return ctx.engine.scrub("\n".join(said))


def tools(bench: Workbench) -> Iterator[Tool[Any]]:
    if not isinstance(bench.given, Planned):
        return
    yield Tool(
        "run",
        "Run a command in the sandbox, on a fresh copy of the code with your edits. It has no "
        "network, nothing that it writes lasts to the next run, and it is never scored.",
        Run,
        partial(_run, bench, bench.given),
    )
