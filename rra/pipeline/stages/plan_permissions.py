"""What only the user may decide in a plan, and an agent's revision may not."""

import math
import re
from collections.abc import Iterator

from rra.codebase.remote import GitSource
from rra.environment.forks import forks_of
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Planned
from rra.pipeline.stages.integrity import computing, planted
from rra.records.blueprint import DRY_FLAG
from rra.records.plan import Plan, Task

_UNITS = (60, 3600, 1 / 60, 1 / 3600)


def forbidden_changes(ctx: BuildContext, given: Planned, base: Plan, plan: Plan) -> Iterator[str]:
    """What the revised plan does that only the user may."""
    asked = {task.id: task for task in base.task}
    for task in plan.task:
        faults = _task_faults(asked.get(task.id, Task(id=task.id, blocked="new")), task, plan)
        yield from (f"task {task.id!r}: {fault}" for fault in faults)
        if not task.blocked and task.id in given.lacking_data():
            yield f"task {task.id!r}: its data is missing, so it stays blocked."
    for experiment in plan.experiment:
        old = base.experiments.get(experiment.id)
        if experiment == old:
            continue
        place = f"experiment {experiment.id!r}"
        if experiment.network and not (ctx.options.allow_network or (old and old.network)):
            yield (
                f"{place}: only the user can open the network (--allow-network). If the code "
                "cannot run without it, block the task, and say what it downloads."
            )
        if given.implementation and DRY_FLAG in experiment.line:
            yield f"{place}: a dry run is never a result. It can be the experiment's smoke."
        texts = [experiment.line, *(f"{name} = {value}" for name, value in experiment.env.items())]
        was = "\n".join([old.line, *old.env.values()]) if old else ""
        yield from (f"{place}: {why}" for why in planted(given, "\n".join(texts), was))
        if (program := computing(experiment.line)) and not (old and old.line == experiment.line):
            yield (
                f"{place}: a scored command only starts programs, and this has {program}. The "
                "extract picks the number. Anything more goes into a file, with write_file, so "
                "that it has an entry in the change record."
            )
        for variant in experiment.variants:
            if ctx.has_results and not variant.post_hoc and not (old and variant in old.variants):
                yield f"{place}: results exist, so variant {variant.id!r} needs post_hoc = true."
    for data in (each for each in plan.data if each.url and each not in base.data):
        if not ctx.options.allow_network:
            yield (
                f"data {data.path!r}: only the user can allow a download (--allow-network). Leave "
                "out url, and put the address in note: the user can then supply the file."
            )
    if re.search(
        r"@|://", " ".join(set(plan.environment.packages) - set(base.environment.packages))
    ):
        yield "environment: a package is named with its version, never by an address."
    if plan.environment.indexes != base.environment.indexes:
        yield "environment: only the user can name package indexes."
    from_git = {GitSource.parse(address).name.lower() for address in given.survey.r_sources}
    for each in sorted(set(plan.environment.r) ^ set(base.environment.r)):
        if "/" in each or each.partition("=")[0].lower() in from_git:
            yield f"environment: only the user can say whether {each} comes from git."
    forks = [forks_of(given.survey, (), each.environment, "3.99") for each in (base, plan)]
    for name in sorted(forks[0].keys() - forks[1].keys()):
        yield f"environment: {name} comes from an address, and only the user can replace it."


def _task_faults(old: Task, task: Task, plan: Plan) -> Iterator[str]:
    for key in ("reported", "tolerance", "ddof"):
        if getattr(task, key) != getattr(old, key):
            yield f"{key} is not the Planner's to set or change."
    for key in ("location", "dataset", "metric", "paper_runs"):
        if getattr(old, key) not in (None, getattr(task, key)):
            yield f"{key} says which number of the paper this is, and stays as it was given."
    runs = 1 if task.blocked else len(plan.experiments[plan.experiment_id(task)].run_seeds)
    is_codes_own = task.statistic == "single" and (runs == 1 or bool(task.formula))
    if old.formula and not old.blocked and not task.blocked and task.formula != old.formula:
        yield "formula says which number of the paper this is, and stays as it was given."
    is_open = old.statistic == "single" and task.statistic in ("mean", "median", "std")
    if task.statistic != old.statistic and not (is_codes_own or is_open):
        yield (
            f"statistic is {old.statistic}. It can become single only with runs = 1, where the "
            "code itself makes the paper's runs and prints their statistic."
        )
    power = math.log10(abs(task.scale))
    is_unit = math.isclose(power, round(power), abs_tol=1e-9)
    is_unit |= any(math.isclose(abs(task.scale), unit, rel_tol=1e-4) for unit in _UNITS)
    if task.scale != old.scale and not is_unit:
        yield "scale converts a unit: a power of ten, or between seconds, minutes and hours."
