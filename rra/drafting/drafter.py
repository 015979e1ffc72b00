"""From the code and its paper to the commands that are worth a trial."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from rra.base.errors import RraError
from rra.base.units import listed
from rra.checks.alignment import align, following
from rra.codebase.commands import Command, find_commands
from rra.codebase.copies import copied_libraries
from rra.codebase.dependencies.prose import is_readme
from rra.codebase.languages import NOTEBOOK_SUFFIXES
from rra.codebase.revision import Revision
from rra.drafting.claim import Claim, slug
from rra.drafting.gpus import needs_gpu
from rra.drafting.router import Router, Ways
from rra.drafting.routes import Route, Routes, most_vouched
from rra.drafting.selection import Choice
from rra.drafting.sources import Claimed, claimed_by, papers_of
from rra.drafting.trial import Trial
from rra.drafting.trial_runs import shortened
from rra.records.draft import Granted
from rra.records.manifest import Source
from rra.records.paper import Paper
from rra.records.plan import Experiment, Plan
from rra.records.results import Finding

_MOST_UNCLAIMED = 5  # commands to run when no paper says which matter
_MOST_NOTEBOOKS = 20
_MOST_GUESSED = 2
_GENERAL = re.compile(r"(?i)(?:main|run|train|experiment|reproduce|eval|test)\w{0,4}")


class NothingToRun(RraError):
    """Rules cannot tell which command is meant. A person or an agent may."""

    paper: Paper | None = None  # that was found in the code


class Drafter:
    def __init__(
        self,
        code: Revision,
        source: Source,
        paper: Paper | None,
        command: str | None,
        choice: Choice,
    ) -> None:
        self.code, self.given_paper, self._source, self._choice = code, paper, source, choice
        self.findings: list[Finding] = []
        self.granted, self.has_gpus = Granted(), False
        self.settled: set[str] = set()  # the ids of experiments and tasks that must keep them
        libraries = copied_libraries(code, [source.name])
        self._written = find_commands(code, libraries) if not command or paper else []
        given = [_given(command, code)] if command else []
        self.routes = Routes(code, given or self._written, libraries)
        self.tried: dict[str, Ways] = {}  # by claim
        self.claimed = self._claimed(looks=not command or choice != Choice())
        try:
            self.trials = self._trials()
        except NothingToRun as error:
            error.paper = self.claimed.paper if self.claimed else None
            raise

    @property
    def claims(self) -> list[Claim]:
        return self.claimed.claims if self.claimed else []

    def _claimed(self, *, looks: bool) -> Claimed | None:
        """Of the papers in the code, the first that reports something which a command can give."""
        papers: Iterable[Paper] = [self.given_paper] if self.given_paper else []
        if looks and not self.given_paper:
            papers = papers_of(self.code.raw, self._source.files, self.findings)
        found: list[Claimed] = []
        router = Router(self.routes)
        refusals: list[RraError] = []
        for paper in papers:
            try:
                claimed = claimed_by(paper, self._source.name, self._written, self._choice)
            except RraError as error:
                refusals.append(error)
                continue
            claimed.claims = [router.informed(claim) for claim in claimed.claims]
            self.tried = router.routes(claimed.claims)
            if any(ways.routes for ways in self.tried.values()):
                return claimed
            found.append(claimed)
        if not found and self._choice != Choice():
            if refusals:
                raise refusals[0]
            raise RraError(
                "--table and --row need a paper, and CODE holds none.", hint="Give --paper FILE."
            )
        best = next((each for each in found if each.claims), found[0] if found else None)
        self.tried = {claim.id: Ways() for claim in best.claims} if best else {}
        return best

    def _trials(self) -> list[Trial]:
        routes = [route for ways in self.tried.values() for route in ways.routes]
        routes = [route for route in self.routes.written if not route.command.path] + routes
        routes = routes or self._unclaimed()
        if not routes:
            raise NothingToRun(
                "There is no plan, and no command to make one from was found in CODE.",
                hint="Give --command 'python train.py' to run one command, or --plan FILE.",
            )
        ordered = dict.fromkeys(step for route in routes for step in route.steps)
        taken: set[str] = set()
        trials = [Trial(slug(_unique(r, ordered), taken), r, r) for r in ordered]
        for trial in trials:
            self._follow(trial)
        return trials

    def _unclaimed(self) -> list[Route]:
        usable = [route for route in self.routes.experiments if not route.interface.missing()]
        top = most_vouched(usable)
        named = [route for route in top if route.is_guess and self._is_named(route)]
        if named and not self.claims:
            return self._first(named, _MOST_NOTEBOOKS)
        if top and top[0].is_guess:
            top = [route for route in top if _GENERAL.fullmatch(route.stem)] or top
            top = [route for route in top if "/" not in (route.command.script or "")] or top
            top = top[:1] if self.claims else top  # a plan needs one, to list the open tasks
            if len(top) > _MOST_GUESSED:
                lines = listed([route.command.line for route in top], 8)
                raise NothingToRun(
                    f"There is no plan, and nothing in CODE says which of these to run: {lines}.",
                    hint="Give --command CMD, or --plan FILE.",
                )
        return self._first(top, _MOST_UNCLAIMED)

    def _is_named(self, route: Route) -> bool:
        """A notebook that the README names, or whose folder it sets as code, a link or a path."""
        folder, name = map(re.escape, posixpath.split(route.command.script or ""))
        ways = [name]
        if folder:
            ways += [rf"{folder}/(?![\w-])", rf"(?<=[`(])(?:\./)?{folder}(?=[`)])"]
        readmes = (path for path in self.code.tree if is_readme(path) and "/" not in path)
        said = unquote("\n".join(map(self.code.text, readmes)))
        return route.command.is_notebook and bool(
            re.search(rf"(?<![\w-])(?:{'|'.join(ways)})", said)
        )

    def _first(self, top: list[Route], most: int) -> list[Route]:
        kept = top[:most]
        kept += [r for r in top[most:] if any(map(r.sums_up, r.needs)) and {*r.needs} <= {*kept}]
        if rest := [route for route in top if not any(route in each.steps for each in kept)]:
            message = (
                f"{len(rest)} more commands were found and not planned, this one first: "
                f"{rest[0].experiment.line}. Add those that matter to the plan."
            )
            self.findings.append(
                Finding(code="commands-left-out", severity="note", message=message)
            )
        return kept

    def _follow(self, trial: Trial) -> None:
        """Which side is scored is settled here, before anything has run."""
        paper = self.claimed.paper if self.claimed else None
        if not paper or not paper.states_settings:
            return
        route = trial.route
        claims = [claim for claim in self.claims if route in self.tried[claim.id].routes]
        labels = [
            label
            for claim in claims
            for label in claim.labels
            if not label.is_condition or label.rivals
        ]
        found = align(
            paper, self.code, route.experiment, about=dict.fromkeys(x.text for x in labels)
        )
        for each in (each for each in found if each.finding.code == "contradiction"):
            changed = self.routes.altered(route, each.command) if each.command else None
            # A row such as `lr = 0.1` outranks what the text says of the usual setting.
            if changed is None:
                trial.unfollowed.append(each)
            elif all(changed.verdict(label) == route.verdict(label) for label in labels):
                trial.followed.append(each)
        if line := following(self.code, route.experiment, trial.followed):
            trial.runs_as = self.routes.altered(route, line)

    def equipped(self, experiment: Experiment) -> Experiment:
        """With what the user has allowed. Where there is no GPU, a repair moves code to the CPU."""
        gpus = self.granted.gpus
        if gpus is None and self.has_gpus:
            gpus = needs_gpu(self.routes.graph, experiment, may=False)
        keys = self.granted.model_dump(exclude_defaults=True, exclude={"gpus"})
        return experiment.model_copy(update=keys).with_gpus(gpus or 0)

    def leaves_a_gpu_idle(self) -> bool:
        experiments = [self.equipped(trial.route.experiment) for trial in self.trials]
        idle = (each for each in experiments if not each.resources.gpus)
        is_open = self.has_gpus and self.granted.gpus is None
        return is_open and any(needs_gpu(self.routes.graph, each, may=True) for each in idle)

    def trial_plan(self, *, is_hurried: bool = False) -> Plan:
        """`is_hurried`: an agent comes next, and needs no more than the start of a long run."""
        experiments = [
            shortened(trial.runs_as, trial.name).model_copy(
                update={"needs": needs_of(trial, self.trials)}
                | ({"timeout": "20s" if trial.route.is_guess else "2m"} if is_hurried else {})
            )
            for trial in self.trials
        ]
        return Plan(experiment=tuple(map(self.equipped, experiments)))

    def full_plan(self) -> Plan:
        """The commands as they are, for trials that are scored."""
        experiments = [
            trial.runs_as.experiment.model_copy(
                update={"id": trial.name, "needs": needs_of(trial, self.trials)}
            )
            for trial in self.trials
        ]
        return Plan(experiment=tuple(map(self.equipped, experiments)))


def _given(command: str, code: Revision) -> Command:
    """The path of a notebook, with or without quotes, stands for running it."""
    path = posixpath.normpath(command.strip().strip("'\""))
    if path.endswith(NOTEBOOK_SUFFIXES) and path in code.tree:
        return Command(path, ".", "", 0, "readme", path)
    if path.endswith(NOTEBOOK_SUFFIXES) and " " not in path:
        raise RraError(f"CODE has no notebook {path}.", hint="Give its path from the top of CODE.")
    return Command(command, ".", "", 0, "readme")


def needs_of(trial: Trial, trials: Sequence[Trial]) -> tuple[str, ...]:
    return tuple(other.name for other in trials if other.route in trial.route.needs)


def _unique(route: Route, every: Iterable[Route]) -> list[str]:
    """Its name, with what tells it from others of that name."""
    twins = [other for other in every if _naming(other) == _naming(route)]
    own = [text for text in route.arguments if any(text not in t.arguments for t in twins)]
    return [*_naming(route), *own[:3]]


def _naming(route: Route) -> list[str]:
    if not route.command.path and not route.is_derived:
        return ["main"]
    if route.command.recipe:
        return route.command.recipe
    chosen = route.selections
    folder = posixpath.basename(posixpath.dirname(route.command.script or ""))
    if _GENERAL.fullmatch(route.stem):
        return chosen or [
            re.sub("^(?:src|code|scripts)$", "", folder),
            route.stem,
            *route.arguments[:2],
        ]
    return chosen if route.interface.parameters and chosen else [route.stem, *route.arguments[:2]]
