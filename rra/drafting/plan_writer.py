"""Put the links, and the experiments that they need, together as the text of a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rra.base.units import counted
from rra.checks.alignment.conflicts import conflict, with_code_variant
from rra.drafting.drafter import Drafter, needs_of
from rra.drafting.links import Link, link
from rra.drafting.tasks import advice, measured_tasks, remarks, runs_for, task_of
from rra.drafting.trial import Trial
from rra.drafting.trial_runs import shortened
from rra.records import plantext
from rra.records.blocked import blocked_by
from rra.records.draft import Forecast
from rra.records.plan import Ambiguity, Experiment, Statistic, Task
from rra.records.results import Finding, Severity

_CHEAP = 120  # seconds


@dataclass
class Composed:
    text: str = ""
    forecasts: dict[str, Forecast] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)  # a task, and the experiment that failed
    advice: dict[str, str] = field(default_factory=dict)  # by a task's blocked text
    findings: list[Finding] = field(default_factory=list)
    # Of each open task: the paper's statistic, and its number of runs.
    protocols: dict[str, tuple[Statistic, int | None]] = field(default_factory=dict)


def compose(drafter: Drafter) -> Composed:
    trials, composed = drafter.trials, Composed(findings=list(drafter.findings))
    links = link(drafter.claims, trials, drafter.tried)
    tasks: list[tuple[Task, list[str]]] = []
    runs = dict.fromkeys(trials, 0)  # that linked tasks need; then, that open ones would
    hoped = dict(runs)
    for each in links:
        own = [trial for trial in trials if trial.route in drafter.tried[each.claim.id].routes]
        tasks.append((task := task_of(each, own), remarks(each)))
        if task.blocked:
            composed.protocols[task.id] = each.claim.statistic, each.claim.runs
        if task.blocked and each.candidates:
            composed.advice[task.blocked] = advice(each)
        for candidate in [each.sure] if each.sure else each.candidates:
            counts = runs if each.sure else hoped
            counts[candidate.trial] = max(counts[candidate.trial], runs_for(each.claim, candidate))
        if blocked_by(task) == "trial-failed":
            failed = next(trial for trial in own if trial.fault)
            composed.waiting[each.claim.id] = failed.name
            runs[failed] = max(runs[failed], runs_for(each.claim, None))
    if not links:
        taken: set[str] = set()
        for trial in trials:
            runs[trial] = 1
            tasks += [(t, []) for t in measured_tasks(trial, taken, is_alone=len(trials) == 1)]

    kept = _kept(trials, runs, hoped)
    blocks = ["\n".join(_header(drafter, links, has_tasks=bool(tasks))) + "\n"]
    for trial, count in kept.items():
        experiment = _experiment(trial, count, trials, can_vary=hoped[trial] > 1)
        experiment = drafter.equipped(experiment)
        above = plantext.comment(*_about(trial, count, hoped[trial]))
        blocks.append(plantext.table("experiment", experiment, above))
        if trial.forecast:
            composed.forecasts[experiment.line] = trial.forecast
    blocks += [plantext.table("task", task, below=below) for task, below in tasks]
    ambiguities = (a for trial in kept for a in _ambiguities(trial, links))
    blocks += [plantext.table("ambiguity", a) for a in {a.id: a for a in ambiguities}.values()]
    composed.text = "\n".join(blocks)
    composed.findings += _findings(drafter, links)
    return composed


def _kept(
    trials: Sequence[Trial], runs: dict[Trial, int], hoped: dict[Trial, int]
) -> dict[Trial, int]:
    """Each experiment's runs. Long work is not repeated for a task that is still open."""
    counts = {}
    for trial in trials:
        seconds = (trial.forecast and trial.forecast.likely) or _CHEAP
        is_cheap = seconds * hoped[trial] < _CHEAP
        counts[trial] = max(runs[trial], hoped[trial] if is_cheap else min(hoped[trial], 1))
        counts[trial] = counts[trial] or int(
            not trial.route.command.path and not trial.route.is_derived
        )
    if not any(counts.values()):
        counts[min(reversed(trials), key=lambda trial: bool(trial.fault))] = 1
    for trial in reversed(trials):
        for other in (other for other in trials if other.route in trial.route.needs):
            counts[other] = max(counts[other], counts[trial])
    return {trial: count for trial, count in counts.items() if count}


def _experiment(trial: Trial, runs: int, trials: Sequence[Trial], *, can_vary: bool) -> Experiment:
    route = trial.route
    changes: dict[str, object] = {"id": trial.name, "needs": needs_of(trial, trials)}
    if runs > 1 and len(route.seeds) == runs and route.seeded:
        changes["seeds"] = tuple(route.seeds)
    elif runs > 1:
        changes["runs"] = runs
    if trial.is_short:
        changes["smoke"] = shortened(trial.runs_as, trial.name).smoke
    # A single run keeps the authors' own seed.
    own, followed = (
        (r.seeded if runs > 1 or can_vary else None) or r.experiment.command
        for r in (route, trial.runs_as)
    )
    experiment = route.experiment.model_copy(update={**changes, "command": own})
    return with_code_variant(experiment, followed) if followed and followed != own else experiment


def _about(trial: Trial, runs: int, hoped: int) -> Iterator[str]:
    command = trial.route.command
    if command.origin == "entry":
        yield "No README or script gives this command."
    elif command.path:
        how = "Adapted from" if trial.route.is_derived else "From"
        yield f"{how} {command.path}, line {command.number}."
    if trial.forecast:
        yield f"Forecast: {trial.forecast.describe(runs)}."
    if hoped > runs:
        yield f"If you take a candidate from this experiment, set runs = {hoped}, as in the paper."
    if trial.fault:
        yield f"Its trial did not complete ({trial.fault.code})."


def _ambiguities(trial: Trial, links: Sequence[Link]) -> Iterator[Ambiguity]:
    linked = [each for each in links if each.sure and each.sure.trial is trial]
    ids = [each.claim.id for each in linked]
    yield from (conflict(each, trial.name, ids, is_followed=True) for each in trial.followed)
    yield from (conflict(each, trial.name, ids, is_followed=False) for each in trial.unfollowed)
    if ids and (trial.route.is_derived or trial.route.command.origin == "entry"):
        yield Ambiguity(
            id=f"{trial.name}-command",
            gap="The authors do not give the command for these numbers",
            resolution=f"It is taken to be `{trial.route.experiment.line}`",
            reason="Its script and flags have the labels of the row and the column",
            sensitivity="The authors may have set other flags as well",
            tasks=tuple(ids),
        )


def _header(drafter: Drafter, links: Sequence[Link], *, has_tasks: bool) -> list[str]:
    claimed = drafter.claimed
    if not claimed or not links:
        why = "No reported value was found" if claimed else "No paper was read (see --paper)"
        return plantext.comment(
            f"Drafted by rra. {why}, so the labelled results are measured. "
            'Add reported = "..." to a task to have it judged.'
            if has_tasks
            else f"Drafted by rra. {why}, and no trial gave a labelled result. To read a number, "
            "add a [[task]] with an id, its experiment and extract = { pattern = 'error: (\\S+)' }."
        )
    said = [
        f"Drafted by rra from {claimed.paper.name}. A task is tied to an output by its labels, "
        "never by its value: read each link. Edit freely, and run rra build again."
    ]
    if claimed.left_out:
        said.append(
            f"Left out: {'; '.join(claimed.left_out)}. --table and --row change the choice."
        )
    title = {"title": claimed.paper.title} if claimed.paper.title else {}
    return [*plantext.comment(*said), *plantext.lines(title)]


def _findings(drafter: Drafter, links: Sequence[Link]) -> Iterator[Finding]:
    claimed = drafter.claimed
    if not claimed:
        return
    name, left_out = claimed.paper.name, "; ".join(claimed.left_out)
    if links:
        message = f"{counted(len(links), 'task')} from {name}."
        message += f" Left out: {left_out}." if left_out else ""
        yield Finding(code="tasks-chosen", severity="note", message=message)
    elif drafter.given_paper or claimed.paper.tables:
        message = f"No task was found in {name}: " + (
            f"left out {left_out}." if left_out else "no table was read."
        )
        fix = "`rra tables` shows its tables, and --table takes one." if left_out else None
        severity: Severity = "warning" if drafter.given_paper else "note"
        yield Finding(code="no-tasks", severity=severity, message=message, mend=fix)
