"""A first rra.toml from reading alone. Whatever only a run could settle is left as a comment."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from rra.base.units import counted, listed
from rra.codebase.commands import Command, find_commands
from rra.codebase.copies import copied_libraries
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.drafting.cells import claims_of
from rra.drafting.claim import Claim, slug
from rra.drafting.gpus import needs_gpu
from rra.drafting.grid_writer import Group, grouped
from rra.drafting.labels import joined, without_citations
from rra.drafting.routes import Route, Routes, most_vouched
from rra.drafting.selection import ALL, Choice, choose, own_names
from rra.drafting.shared_extract import AXES, Labels
from rra.drafting.table_writer import named, table_id, table_lines
from rra.drafting.trial_runs import shortened
from rra.drafting.vocabulary import core
from rra.records import plantext
from rra.records.paper import Paper
from rra.records.plan import PLACEHOLDER
from rra.records.shapes import LEVELS

_MOST_PLANNED = 5
_MOST_OFFERED = 12  # commands, as comments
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
    "scale = 100 if the code prints a fraction and the paper a percentage. In a [[table]], the "
    "variables of each row and column pick a point of the grid, or stand in the pattern: "
    "'{row} accuracy: (\\S+)'.",
    "Or let `rra build CODE -o DIR --draft --plan-only`, with --paper FILE if you have one, try "
    "the commands and link the numbers; then copy DIR/record/plan.toml over this file, "
    "keeping same_seeds at the top, and build with the same paper into another folder.",
)


@dataclass(frozen=True)
class Sketch:
    text: str
    has_command: bool  # else its one experiment fails, and says what to write


def sketch(code: Revision, paper: Paper | None, name: str) -> Sketch:
    """`name` is the repository's, which may be that of the paper's method."""
    libraries = copied_libraries(code, [name])
    routes = Routes(code, find_commands(code, libraries), libraries)
    top = _planned(routes)
    others = sorted(routes.experiments, key=lambda route: route.standing, reverse=True)
    taken, graph = {PLACEHOLDER}, routes.graph
    needed = (step for route in [*top, *others] for step in route.steps)
    names = {route: slug(route.naming, taken) for route in dict.fromkeys(needed)}
    by_name = {name: route for route, name in names.items()}

    def groups(some: Iterable[Route]) -> list[Group]:
        gpus = ((route, needs_gpu(graph, route.experiment, may=False)) for route in some)
        return grouped([(route.named(names).with_gpus(n), route) for route, n in gpus], taken)

    tops = groups(route for route in names if any(route in each.steps for each in top))
    first = [each for each in tops if any(by_name[name] in top for name in each.points)]
    steps = {s for each in first[:_MOST_PLANNED] for x in each.points for s in by_name[x].steps}
    planned = [each for each in tops if any(by_name[name] in steps for name in each.points)]
    offered = [each for each in tops if each not in planned]
    offered += groups(r for r in names if all(names[r] not in each.points for each in tops))

    title = plantext.lines({"title": paper.title}) if paper and paper.title else []
    blocks = [[*plantext.comment(*_HEADER), *title, _SAME_SEEDS]]
    blocks += [_experiment(each, by_name, graph) for each in planned] or [
        _placeholder(bool(offered))
    ]
    if offered:
        blocks.append(plantext.comment(_OTHERS))
    blocks += [_experiment(each, by_name, graph, is_open=True) for each in offered[:_MOST_OFFERED]]
    blocks.append(_more(offered, "command"))
    blocks.append(_unusable(routes.unusable))
    blocks += _tasks(paper, name, planned, by_name, is_all=not offered)
    text = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    return Sketch(text, bool(planned))


def _planned(routes: Routes) -> list[Route]:
    """Those that the authors recommend most. Of guesses, only a lone one."""
    usable = [route for route in routes.experiments if not route.interface.missing()]
    usable = [route for route in usable if not route.is_guess] or usable
    top = most_vouched(usable)
    if top and top[0].is_guess:
        top = [route for route in top if _MAIN.fullmatch(route.stem)] or top
        top = top if len(top) == 1 else []
    return top


def _experiment(
    group: Group, routes: dict[str, Route], graph: ImportGraph, *, is_open: bool = False
) -> list[str]:
    # The longest of a grid's commands has all of its flags.
    name = max(group.points, key=lambda each: len(routes[each].experiment.line.split()))
    route, keys = routes[name], group.keys

    def like(line: str) -> str:
        """The group's command, with what this line adds to the route's own or changes in it."""
        own, shared = route.experiment.line.split(" "), keys.get("command", "").split(" ")
        words = line.split(" ")
        if "grid" not in keys or len(own) != len(shared):
            return line
        start = int(len(words) > len(own) and words[1 : len(own) + 1] == own)  # SEED={seed} ...
        for at, (old, new) in enumerate(zip(own, shared, strict=True), start):
            words[at : at + 1] = [new if word == old else word for word in words[at : at + 1]]
        return " ".join(words)

    above = plantext.comment(_provenance(route))
    if missing := [p.spelling for p in route.interface.missing()]:
        above += plantext.comment(f"OPEN: it seems to lack a value for {', '.join(missing)}.")
    if is_open:
        return above + _commented("experiment", keys)
    below = []
    if route.seeded and "seeds" not in keys:
        below += plantext.comment(
            "OPEN: if the paper reports several runs, add runs = N, and make the command:"
        )
        below += plantext.commented(plantext.lines({"command": like(route.seeded)}))
    if "resources" not in keys and (gpus := needs_gpu(graph, route.experiment, may=True)):
        below += plantext.comment("The code can use a GPU. To give it one:")
        below += plantext.commented(plantext.lines({"resources": {"gpus": gpus}}))
    if smoke := shortened(route, name).smoke:
        below += plantext.comment("A short form, for verify.sh:")
        below += plantext.commented(plantext.lines({"smoke": like(smoke)}))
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


def _tasks(
    paper: Paper | None,
    name: str,
    planned: Sequence[Group],
    routes: dict[str, Route],
    *,
    is_all: bool,
) -> Iterator[list[str]]:
    yield plantext.comment(*_TASKS)
    claims: list[Claim] = []
    if paper:
        own = own_names(paper, name)
        chosen = choose(paper, own, Choice(rows=(ALL,)))
        claims = claims_of(paper, chosen, own, set())
        if left_out := [f"Table {x.table.number} ({x.left_out})" for x in chosen if not x.cells]:
            yield plantext.comment(
                f"Left out of {paper.name}: {'; '.join(left_out)}. `rra tables` shows their "
                "labels, for a [[table]] of each."
            )
    if paper and claims:
        yield plantext.comment(
            f"These are from {paper.name}. Leave out the rows that you only quote. A statistic is "
            "over an experiment's runs: where the code computes it itself, leave it out."
        )
    only = planned[0].keys["id"] if len(planned) == 1 and is_all else ""
    route, taken = {"experiment": only, "extract": {"pattern": ""}}, set[str]()
    if not claims:
        yield _commented("task", {"id": "", "location": "", "reported": ""} | route)
    for _, same in groupby(claims, lambda claim: claim.table):
        first, *others = cells = list(same)
        runs = {"statistic": first.statistic} | ({"paper_runs": first.runs} if first.runs else {})
        keys = route | (runs if first.statistic != "single" else {})
        if others:
            said = f"{counted(len(cells), 'number')}: {listed([x.reported for x in cells], 4)}"
            keys = {"id": table_id(first.table, taken), "number": first.table} | keys
            lines = table_lines(keys | _lines(cells, planned, routes))
            yield plantext.comment(f"It has {said}.") + plantext.commented(["[[table]]", *lines])
        else:
            known = {"id": first.id, "location": first.location, "reported": first.reported}
            yield _commented("task", known | keys)


def _lines(
    claims: Sequence[Claim], planned: Sequence[Group], routes: dict[str, Route]
) -> dict[str, Any]:
    """The rows and columns, at the points of the grid that has most of their labels."""
    cells = [claim.cell for claim in claims if claim.cell]
    axes = [dict.fromkeys(c.row for c in cells), dict.fromkeys(c.column for c in cells)]

    def points(group: Group) -> list[dict[Labels, dict[str, Any]]]:
        grid = group.keys.get("grid", {})
        return [{labels: _point(labels, grid) for labels in axis} for axis in axes]

    def count(group: Group) -> int:
        return sum(len(point) for axis in points(group) for point in axis.values())

    def apart(labels: Labels) -> dict[str, str]:
        """The one experiment outside a grid that selects these labels."""
        alone = (name for each in planned for name, at in each.points.items() if not at)
        found = [name for name in alone if _point(labels, {"": routes[name].selections})]
        return {"experiment": found[0]} if len(found) == 1 else {}

    best = max(planned, key=count, default=Group({}, {}))
    keys: dict[str, Any] = {"experiment": best.keys["id"]} if count(best) else {}
    unnamed = dict.fromkeys(best.keys["grid"] if keys else (), "")
    for noun, axis in zip(AXES, points(best), strict=True):
        blanks = {variable: "" for point in axis.values() for variable in point}
        unnamed = {variable: "" for variable in unnamed if variable not in blanks}
        lines = keys[f"{noun}s"] = {}
        for labels, point in axis.items():
            blank = blanks or ({noun: named(labels)} if len(axis) > 1 else {})
            lines[LEVELS.join(labels)] = blanks | point if point else apart(labels) or blank
    return keys | ({"at": unnamed} if unnamed else {})


def _point(labels: Labels, grid: dict[str, list[Any]]) -> dict[str, Any]:
    """The values that are one of these labels, word for word."""
    said = {joined(w for w in core(without_citations(x)) if w != "ours") for x in labels} - {""}
    found = {
        variable: [x for x in values if said & {joined(core(f"{y} {x}")) for y in ("", variable)}]
        for variable, values in grid.items()
    }
    return {variable: values[0] for variable, values in found.items() if len(values) == 1}


def _commented(table: str, keys: dict[str, Any]) -> list[str]:
    return plantext.commented([f"[[{table}]]", *plantext.lines(keys)])


def _more(found: Sequence[object], noun: str) -> list[str]:
    rest = len(found) - _MOST_OFFERED
    return plantext.comment(f"Not listed: {counted(rest, f'more {noun}')}.") if rest > 0 else []
