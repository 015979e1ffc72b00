"""A first rra.toml from reading alone. Whatever only a run could settle is left as a comment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rra.base.units import counted
from rra.codebase.commands import Command, find_commands
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.drafting.cells import claims_of
from rra.drafting.claim import Claim, slug
from rra.drafting.gpus import needs_gpu
from rra.drafting.routes import Route, Routes, most_vouched
from rra.drafting.selection import Choice, choose, own_names
from rra.drafting.trial_runs import shortened
from rra.records import plantext
from rra.records.paper import Paper
from rra.records.plan import PLACEHOLDER

_MOST_PLANNED = 5
_MOST_OFFERED = 12  # commands, and tasks, as comments
_MAIN = re.compile(r"(?i)(?:main|run|train|experiment|reproduce)s?")
_NO_COMMAND = "echo 'Error: rra.toml has no command yet. Write yours in place of this.' >&2; exit 1"
_HEADER = (
    "What `rra build` runs, and which numbers it reads. This was written from reading the code, "
    "none of which was run: check each command, and fill in what is marked OPEN.",
    "For help in an editor, run `rra schema plan > rra.schema.json`, and make this the first line:",
    "#:schema ./rra.schema.json",
)
_SAME_SEEDS = (
    "same_seeds = true  # these runs make your paper's numbers, so they must match exactly"
)
_OTHERS = (
    "OPEN: other commands. Take in those that give your numbers: only a plan's own experiments "
    "are built, and held against the paper by `rra check`."
)
_TASKS = (
    "OPEN: the numbers. Until there is a task, a build only shows that the commands run. In each, "
    "name the experiment, and give a pattern with one group, such as 'test accuracy: (\\S+)'. Add "
    "scale = 100 if the code prints a fraction and the paper a percentage.",
    "Or let `rra build CODE -o DIR --draft --plan-only`, with --paper FILE if you have one, try "
    "the commands and link the numbers; then copy DIR/record/plan.toml over this file, "
    "keeping same_seeds at the top, and build into another folder.",
)


@dataclass(frozen=True)
class Sketch:
    text: str
    has_command: bool  # else its one experiment fails, and says what to write


def sketch(code: Revision, paper: Paper | None, name: str) -> Sketch:
    """`name` is the repository's, which may be that of the paper's method."""
    routes = Routes(code, find_commands(code))
    planned = _planned(routes)
    offered = [route for route in routes.experiments if route not in planned]
    offered.sort(key=lambda route: route.standing, reverse=True)
    taken = {PLACEHOLDER}
    needed = (step for route in [*planned, *offered] for step in route.steps)
    names = {route: slug(_naming(route), taken) for route in dict.fromkeys(needed)}
    offered = [route for route in names if route not in planned]

    graph = ImportGraph(code)
    title = plantext.lines({"title": paper.title}) if paper and paper.title else []
    blocks = [[*plantext.comment(*_HEADER), *title, _SAME_SEEDS]]
    blocks += [_experiment(route, names, graph) for route in planned] or [
        _placeholder(bool(offered))
    ]
    if offered:
        blocks.append(plantext.comment(_OTHERS))
    blocks += [_experiment(route, names, graph, is_open=True) for route in offered[:_MOST_OFFERED]]
    blocks.append(_more(offered, "command"))
    blocks.append(_unusable(routes.unusable))
    only = names[planned[0]] if len(planned) == 1 and not offered else ""
    blocks += _tasks(paper, name, only)
    text = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    return Sketch(text, bool(planned))


def _planned(routes: Routes) -> list[Route]:
    """Those that the authors recommend most, after their steps. Of guesses, only a lone one."""
    usable = [route for route in routes.experiments if not route.interface.missing()]
    usable = [route for route in usable if not route.is_guess] or usable
    top = most_vouched(usable)
    if top and top[0].is_guess:
        top = [route for route in top if _MAIN.fullmatch(route.stem)] or top
        top = top if len(top) == 1 else []
    return list(dict.fromkeys(step for route in top[:_MOST_PLANNED] for step in route.steps))


def _naming(route: Route) -> list[str]:
    return [route.stem, *(route.selections or route.arguments[:2])]


def _experiment(
    route: Route, names: dict[Route, str], graph: ImportGraph, *, is_open: bool = False
) -> list[str]:
    experiment = route.experiment.model_copy(
        update={"id": names[route], "needs": tuple(names[step] for step in route.needs)}
    ).with_gpus(needs_gpu(graph, route.experiment, may=False))
    # Run i starts from run i of what it needs, so a chain's runs are for its author to settle.
    is_chained = route.needs or any(route in other.needs for other in names)
    if len(route.seeds) > 1 and route.seeded and not is_chained:
        seeded = {"command": route.seeded, "seeds": tuple(route.seeds)}
        experiment = experiment.model_copy(update=seeded)
    keys = experiment.model_dump(mode="json", exclude_defaults=True)
    above = plantext.comment(_provenance(route))
    if missing := [p.spelling for p in route.interface.missing()]:
        above += plantext.comment(f"OPEN: it seems to lack a value for {', '.join(missing)}.")
    if is_open:
        return above + _commented("experiment", keys)
    below = []
    if route.seeded and not experiment.seeds:
        below += plantext.comment(
            "OPEN: if the paper reports several runs, add runs = N, and make the command:"
        )
        below += _as_comments(plantext.lines({"command": route.seeded}))
    if not experiment.resources.gpus and (gpus := needs_gpu(graph, experiment, may=True)):
        below += plantext.comment("The code can use a GPU. To give it one:")
        below += _as_comments(plantext.lines({"resources": {"gpus": gpus}}))
    if smoke := shortened(route, experiment.id).smoke:
        below += plantext.comment("A short form, for verify.sh:")
        below += _as_comments(plantext.lines({"smoke": smoke}))
    return [*above, "[[experiment]]", *plantext.lines(keys), *below]


def _provenance(route: Route) -> str:
    command = route.command
    if route.is_guess:
        return "OPEN: a guess. No README or script gives this command."
    adapted = " OPEN: it has blanks there, which are left out here." if route.is_derived else ""
    return f"From {command.path}, line {command.number}.{adapted}"


def _placeholder(has_offers: bool) -> list[str]:
    why = "Nothing says which of those below to run" if has_offers else "None was found"
    return [
        *plantext.comment(f"OPEN: the command. {why}. A build fails until you replace this."),
        "[[experiment]]",
        *plantext.lines({"id": PLACEHOLDER, "command": _NO_COMMAND}),
    ]


def _unusable(commands: Sequence[Command]) -> list[str]:
    said = [f"{each.path}, line {each.number}: {each.line}" for each in commands]
    why = "OPEN: these have a blank to fill in, or name a script that is not here."
    return plantext.comment(why, *said[:_MOST_OFFERED]) + _more(said, "command") if said else []


def _tasks(paper: Paper | None, name: str, experiment: str) -> Iterator[list[str]]:
    yield plantext.comment(*_TASKS)
    claims: list[Claim] = []
    if paper:
        own = own_names(paper, name)
        claims = claims_of(paper, choose(paper, own, Choice()), own, set())
    if paper and claims:
        yield plantext.comment(
            f"These are as {paper.name} prints them. A statistic is over an experiment's runs: "
            "where the code computes it itself, leave it out."
        )
    blank = {"id": "", "location": "", "reported": ""}
    for keys in [_known(claim) for claim in claims[:_MOST_OFFERED]] or [blank]:
        yield _commented("task", keys | {"experiment": experiment, "extract": {"pattern": ""}})
    yield _more(claims, "number")


def _known(claim: Claim) -> dict[str, Any]:
    keys: dict[str, Any] = {"id": claim.id, "location": claim.location, "reported": claim.reported}
    if claim.statistic != "single":
        keys |= {"statistic": claim.statistic} | ({"paper_runs": claim.runs} if claim.runs else {})
    return keys


def _commented(table: str, keys: dict[str, Any]) -> list[str]:
    return _as_comments([f"[[{table}]]", *plantext.lines(keys)])


def _as_comments(lines: Sequence[str]) -> list[str]:
    """Never wrapped, so that they are TOML again without their marks."""
    return [f"# {part}" for line in lines for part in line.split("\n")]


def _more(found: Sequence[object], noun: str) -> list[str]:
    rest = len(found) - _MOST_OFFERED
    return plantext.comment(f"Not listed: {counted(rest, f'more {noun}')}.") if rest > 0 else []
