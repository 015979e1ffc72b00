"""The tool that runs a command in the sandbox. The run enters the ledger, and is never scored."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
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
from rra.execution.runner import Runner
from rra.measure.probes import Probed
from rra.measure.schedule import Scheduler
from rra.measure.series import Series
from rra.pipeline.context import Study
from rra.pipeline.stages.commits import OtherCommits
from rra.pipeline.stages.plan_revision import as_plan, revised
from rra.pipeline.stages.planner import Planner
from rra.pipeline.stages.reproducer import Repairs, Reproducer, Running
from rra.pipeline.tools.outputs import excerpt, written
from rra.pipeline.tools.workbench import Workbench
from rra.records.edits import Edit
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


class Diagnostic(Reproducer):
    """One run, after those that it needs. Before there is a plan, the rules' repairs apply."""

    name = "diagnostic"
    stage = "Making a diagnostic run"

    def __init__(self, study: Study, target: str) -> None:
        super().__init__(study)
        self._target = target

    def carried(self, earlier: Repairs) -> Repairs:
        return self.still_applying(earlier)

    def _freeze(self, why: str) -> None:
        """Nothing is scored."""

    def _run(
        self, runner: Runner, variants: dict[tuple[str, str], Series], commits: OtherCommits
    ) -> Probed:
        study = self.study
        names = [*study.plan.ancestors(study.plan.experiments[self._target]), self._target]
        series = [study.scored[name] for name in names]
        work = [(each, [Request("diagnostic", each.experiment, is_agents=True)]) for each in series]
        Scheduler(runner, 1, study.budget).run(work, study.scored)
        self._guard_src()
        return Probed()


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


@contextmanager
def _for_a_while(study: Study) -> Iterator[None]:
    before = copy(study)
    study.findings, study.scored, study.too_slow = dict(study.findings), {}, {}
    try:
        yield
    finally:
        vars(study).clear()
        vars(study).update(vars(before))


def _run_raw(study: Study, running: Running, plan: Plan, name: str, edits: Iterable[Edit]) -> None:
    """With an environment of its own, and the edits as the plan's changes to the raw code."""
    plan = as_plan(revised(plan, "", {}, edits), prune=False)
    if refusals := Planner(study).prepare(plan, "person"):
        raise RraError("\n".join(refusals))
    running(lambda: Diagnostic(study, name))


def run_alone(study: Study, running: Running, target: Experiment, edits: Iterable[Edit]) -> Series:
    """One run of the raw code with these edits, and with all of the plan's data."""
    with _for_a_while(study):
        data = [each.model_copy(update={"experiments": ()}) for each in study.plan.data]
        plan = study.plan.altered(experiment=[target], data=data, task=(), ambiguity=())
        _run_raw(study, running, plan, target.id, edits)
        return study.scored[target.id]


def _make(bench: Workbench, asked: Run) -> Series:
    study = bench.study
    target = _experiment(study.plan, asked)
    if study.options.allow_network and not asked.experiment:
        target = target.model_copy(update={"network": True})
    experiments = study.plan.experiments | {target.id: target}
    # What earlier commands imported stays installed.
    experiments |= {
        f"{_NAME}-{number}": Experiment(id=f"{_NAME}-{number}", command=line)
        for number, line in enumerate(bench.state.commands)
    }
    plan = study.plan.altered(experiment=[*experiments.values()], task=(), ambiguity=())
    if repairing := bench.repairing:
        edits = (*repairing.repairs.edits, *bench.state.edits)
        study.given_plan = plan
        study.reaches = survey(bench.code(), plan, study.pinned)[1]
        refusals = Diagnostic(study, target.id).gate(Repairs(edits=edits), "model")
        if target.id not in study.scored:
            raise ToolError("\n".join(refusals))
    else:
        wanted = _wanted(study.plan, plan, target, bench.code())
        data = [each.model_copy(update={"experiments": ()}) for each in plan.data_of(target)]
        plan = plan.altered(experiment=wanted, data=data)
        _run_raw(study, bench.running, plan, target.id, bench.state.edits)
        if any(each.always for each in study.reaches[target.id].outside) and target.workdir == ".":
            bench.save(commands=tuple(dict.fromkeys([*bench.state.commands, target.line])))
    return study.scored[target.id]


def _run(bench: Workbench, asked: Run) -> str:
    study = bench.study
    with _for_a_while(study):
        try:
            series = _make(bench, asked)
        except RraError as error:
            raise ToolError(error.message) from None
        changes = (each for each in study.code.changes if each.maker == "rule")
        ruled = [f"{each.files[0].path}: {each.reason}" for each in changes]
    if not series.runs:
        raise ToolError(f"It could not start. {series.fault.reason if series.fault else ''}")
    bench.note(diagnostic_runs=bench.state.turn.diagnostic_runs + 1)
    run = series.runs[0]
    ended = "was ended at its time limit" if run.exit is None else f"exited with {run.exit}"
    said = [f"Run {run.id} {ended} after {show_duration(run.seconds)}."]
    if ruled and not bench.repairing:
        said.append(
            f"Rules repaired the code first, as they will for scored runs: {' '.join(ruled)}"
        )
    if series.fault and run.exit is not None and series.fault.code != "no-output":
        said.append(series.fault.reason)
    for name, head, tail in (("stdout.log", 30, 60), ("stderr.log", 0, 40 if run.exit else 8)):
        if text := excerpt(study.layout.root / run.folder / name, head, tail):
            said.append(f"{name}:\n{bench.shown(text, command=run.command)}")
    if files := written(run):
        said.append(f"It wrote, for read_output:\n{listing(files, 20)}")
    return study.engine.scrub("\n".join(said))


def tools(bench: Workbench) -> Iterator[Tool[Any]]:
    yield Tool(
        "run",
        "Run a command in the sandbox, on a fresh copy of the code with your edits. It has no "
        "network, nothing that it writes lasts to the next run, and it is never scored.",
        Run,
        partial(_run, bench),
    )
