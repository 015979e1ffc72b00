"""Put the links, and the experiments that they need, together as the text of a plan."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from rra.base.units import counted
from rra.checks.alignment.conflicts import conflict, with_code_variant
from rra.drafting.claim import slug
from rra.drafting.drafter import Drafter, needs_of
from rra.drafting.grid_writer import Group, grouped
from rra.drafting.links import Link, link
from rra.drafting.routes import Route
from rra.drafting.table_writer import drafted_table, table_id
from rra.drafting.tasks import advice, measured_tasks, remarks, runs_for, task_of
from rra.drafting.trial import Trial
from rra.drafting.trial_runs import shortened
from rra.records import plantext
from rra.records.draft import Forecast
from rra.records.plan import Ambiguity, Experiment, Statistic
from rra.records.results import Finding, Severity

_MOST_OFFERED = 12
_CHEAP = 120  # seconds


@dataclass
class Composed:
    text: str = ""
    forecasts: dict[str, Forecast] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)  # a task, and the experiment that failed
    advice: dict[str, str] = field(default_factory=dict)  # by a task's blocked text, or a cell's id
    findings: list[Finding] = field(default_factory=list)
    # Of each open task: the paper's statistic, and its number of runs.
    protocols: dict[str, tuple[Statistic, int | None]] = field(default_factory=dict)


def compose(drafter: Drafter) -> Composed:
    trials, composed = drafter.trials, Composed(findings=list(drafter.findings))
    links = link(drafter.claims, trials, drafter.tried)
    owned = [(x, [t for t in trials if t.route in drafter.tried[x.claim.id].routes]) for x in links]
    runs = dict.fromkeys(trials, 0 if links else 1)  # that linked tasks need
    hoped = dict.fromkeys(trials, 0)  # that open ones would
    for each, own in owned:
        for candidate in [each.sure] if each.sure else each.candidates:
            counts = runs if each.sure else hoped
            counts[candidate.trial] = max(counts[candidate.trial], runs_for(each.claim, candidate))
        if failed := _awaited(each, own):
            runs[failed] = max(runs[failed], runs_for(each.claim, None))
    kept = _kept(trials, runs, hoped)
    names = {trial.name for trial in trials}
    groups = _groups(drafter, links, kept, hoped, names)
    experiments = [_block(group, kept, hoped) for group in groups]
    tasks, ids = _tasks(drafter, owned, groups, [*kept], composed)
    for trial in kept:
        if trial.forecast:
            [group] = (each for each in groups if trial.name in each.points)
            composed.forecasts[group.line(trial.name)] = trial.forecast
    blocks = [_header(drafter, links, has_tasks=bool(tasks)), *experiments, *tasks]
    ambiguities = (a for trial in kept for a in _ambiguities(trial, links, ids))
    blocks += [plantext.table("ambiguity", a) for a in {a.id: a for a in ambiguities}.values()]
    blocks += _unplanned(drafter, kept, names)
    composed.text = "\n\n".join("\n".join(block) for block in blocks) + "\n"
    composed.findings += _findings(drafter, links)
    return composed


def _awaited(link: Link, own: Sequence[Trial]) -> Trial | None:
    """The failed trial that an open task waits for."""
    return None if link.sure or link.candidates else next((t for t in own if t.fault), None)


def _groups(
    drafter: Drafter,
    links: Sequence[Link],
    kept: dict[Trial, int],
    hoped: dict[Trial, int],
    names: set[str],
) -> list[Group]:
    """It tells each trial its place. A failed one stays by itself, as the next build finds it."""
    experiments = [
        (drafter.equipped(_experiment(t, count, drafter.trials, can_vary=hoped[t] > 1)), t.route)
        for t, count in kept.items()
    ]
    apart = drafter.settled | {trial.name for trial in kept if trial.fault or not links}
    used = {each.sure.trial.name for each in links if each.sure}
    groups = grouped(experiments, names, apart=apart, used=used)
    for trial in kept:
        trial.place = next(each.place(trial.name) for each in groups if trial.name in each.points)
    return groups


def _block(group: Group, kept: dict[Trial, int], hoped: dict[Trial, int]) -> list[str]:
    trials = [trial for trial in kept if trial.name in group.points]
    slowest = max(trials, key=lambda trial: (trial.forecast and trial.forecast.likely) or 0)
    said = [*dict.fromkeys(text for trial in trials for text in _source(trial.route))]
    said += _about(slowest, kept[slowest], max(map(hoped.__getitem__, trials)))
    return [*plantext.comment(*said), "[[experiment]]", *plantext.lines(group.keys)]


def _tasks(
    drafter: Drafter,
    owned: Sequence[tuple[Link, list[Trial]]],
    groups: Sequence[Group],
    kept: Sequence[Trial],
    composed: Composed,
) -> tuple[list[list[str]], dict[str, str]]:
    """The blocks, and each task's id by its claim's. One cell is shorter as a [[task]]."""
    ids = {each.claim.id: each.claim.id for each, _ in owned}
    blocks, taken = [], set(ids)
    for trial in kept if not owned else ():
        found = measured_tasks(trial, taken, is_alone=len(drafter.trials) == 1)
        blocks += [plantext.table("task", task) for task in found]
    for number, same in groupby(owned, lambda each: each[0].claim.table):
        cells, table = list(same), None
        is_free = drafter.settled.isdisjoint(each.claim.id for each, _ in cells)
        if number and cells[1:] and is_free and drafter.claimed:
            name, experiments = table_id(number, taken), [group.keys for group in groups]
            table = drafted_table(cells, name, drafter.claimed.paper, experiments, kept)
        if table and taken.isdisjoint({*table.ids.values()} - table.ids.keys()):
            blocks.append(table.lines)
            ids |= table.ids
            taken |= {*table.ids.values()}
            composed.advice |= table.advice
            continue
        for each, own in cells:
            blocks.append(plantext.table("task", task := task_of(each, own), remarks(each)))
            if task.blocked and each.candidates:
                composed.advice[task.blocked] = advice(each)
    for each, own in owned:
        if not each.sure:
            composed.protocols[ids[each.claim.id]] = each.claim.statistic, each.claim.runs
        if failed := _awaited(each, own):
            composed.waiting[ids[each.claim.id]] = failed.name
    return blocks, ids


def _unplanned(drafter: Drafter, kept: Iterable[Trial], taken: set[str]) -> Iterator[list[str]]:
    """What else can be run, as comments."""
    names = {trial.route: trial.name for trial in drafter.trials}
    every = dict.fromkeys([*names, *(step for r in drafter.routes.experiments for step in r.steps)])
    names |= {route: slug(route.naming, taken) for route in every if route not in names}
    planned = {trial.route for trial in kept}
    routes = {names[route]: route for route in every if route not in planned}
    others = [(drafter.equipped(route.named(names)), route) for route in routes.values()]
    groups = grouped(others, taken)
    if groups:
        rest = len(groups) - _MOST_OFFERED
        more = f" Not listed: {counted(rest, 'more command')}." if rest > 0 else ""
        yield plantext.comment(f"These can be run too. Rules found no task for them.{more}")
    for group in groups[:_MOST_OFFERED]:
        above = plantext.comment(*_source(routes[next(iter(group.points))]))
        yield above + plantext.commented(["[[experiment]]", *plantext.lines(group.keys)])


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


def _source(route: Route) -> Iterator[str]:
    command = route.command
    if command.origin == "entry":
        yield "No README or script gives this command."
    elif command.path:
        how = "Adapted from" if route.is_derived else "From"
        yield f"{how} {command.path}, line {command.number}."


def _about(trial: Trial, runs: int, hoped: int) -> Iterator[str]:
    if trial.forecast:
        each = ", at each point" if "at" in trial.place else ""
        yield f"Forecast: {trial.forecast.describe(runs)}{each}."
    if hoped > runs:
        yield f"If you take a candidate from this experiment, set runs = {hoped}, as in the paper."
    if trial.fault:
        yield f"Its trial did not complete ({trial.fault.code})."


def _ambiguities(
    trial: Trial, links: Sequence[Link], task_ids: dict[str, str]
) -> Iterator[Ambiguity]:
    linked = [each for each in links if each.sure and each.sure.trial is trial]
    ids = [task_ids[each.claim.id] for each in linked]
    name = "-".join([trial.place["experiment"], *trial.place.get("at", {}).values()])
    yield from (conflict(each, name, ids, is_followed=True) for each in trial.followed)
    yield from (conflict(each, name, ids, is_followed=False) for each in trial.unfollowed)
    if ids and (trial.route.is_derived or trial.route.command.origin == "entry"):
        yield Ambiguity(
            id=f"{name}-command",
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
