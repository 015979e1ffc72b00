"""Builder: an environment that rebuilds from its lock, and in which the experiments start."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rra.artifact import scripts
from rra.environment.data import fetch_data
from rra.environment.environments import Environments
from rra.environment.errors import IN_A_RUN
from rra.environment.existing.recipe import Selection
from rra.environment.existing.search import ExactSearch
from rra.environment.findings import dependency_findings, other_runtimes, overruled_pins
from rra.environment.installer import Failed
from rra.environment.recipe_fixes import blames_environment, version_fixes
from rra.environment.search import RecipeSearch, identity
from rra.execution.interpreter import own_interpreter
from rra.pipeline.context import BuildContext
from rra.pipeline.env_from import refuse
from rra.pipeline.pitfalls.environments import keep_failure
from rra.pipeline.stage import Outcome, Refused, Stage
from rra.pipeline.stage_results import Built, Measured, Planned, fields_of
from rra.records.fault import Fault
from rra.records.ledger import Maker
from rra.records.manifest import Attempt, Recipe
from rra.records.plan import Overrides
from rra.records.results import Finding

BY_AGENT = "an agent's choice"
_NO_ENVIRONMENT = b"""#!/usr/bin/env bash
echo 'error: no working environment was found; see Known pitfalls in the guide.' >&2
exit 1
"""
_FOR_EXACT = (
    "If pip had a package from another index or a folder, name that under [environment] indexes or "
    "in PIP_FIND_LINKS (UV_FIND_LINKS if uv has your index). Otherwise put one that installs in "
    "its place, under [environment] packages, conda or r. A package that needs changes "
    "to build belongs in the code."
)

Refusals = Sequence[Refused[Recipe, Built]]


class Builder(Stage[Planned, Recipe, Built]):
    name = "builder"
    title = "Building the environment"
    proposal_type = Recipe
    saves_each_refusal = True

    def __init__(self, ctx: BuildContext, given: Planned) -> None:
        super().__init__(ctx, given)
        self._environments = Environments(ctx.engine, ctx.writer, given.plan, given.survey)
        self._last_seconds = 0.0  # that the last recipe took
        self._is_over_budget = False
        self._selection = _selection(given)

    def key(self) -> object:
        survey, plan = self.given.survey, self.given.plan
        optional = [each.optional for each in survey.declared if each.optional]
        return ({"optional": optional} if optional else {}) | {
            "declared": [repr(each) for each in survey.declared],
            "imports": [[each.module, each.always] for each in survey.needed],
            "other": [survey.python, survey.python_bounds, survey.tools, survey.r_packages],
            "date": str(survey.date),
            "overrides": plan.environment,
            "gpus": any(each.resources.gpus for each in plan.experiment),
            "platform": self.ctx.engine.run_sandbox.platform,
            **({"indexes": survey.indexes} if survey.indexes else {}),
            **({"r_sources": survey.r_sources} if survey.r_sources else {}),
            **({"absent": survey.absent} if survey.absent else {}),
            **({"env_from": [held.snapshot, held.modules]} if (held := self._selection) else {}),
        }

    def carry_over(self, earlier: Recipe) -> Recipe | None:
        """An agent's, unless the plan or --env-from now has something to say."""
        is_open = self.given.plan.environment == Overrides() and not self._selection
        return earlier if earlier.rung == BY_AGENT and is_open else None

    def propose(self, refused: Refusals) -> Iterator[Recipe]:
        given, environments = self.given, self._environments
        if given.recipe:
            environments.take(given.recipe, dict(given.locks))
            if _error_of(refused, given.recipe) is None:
                yield given.recipe
        search = self._search(lambda recipe: _error_of(refused, recipe))
        recipes = iter(search)
        # An index that is down must not push the build on to other versions.
        while not any(each.outcome.is_outage for each in refused) and (one := next(recipes, None)):
            self._is_over_budget = bool(refused) and self.ctx.budget.left == 0
            yield one
            if self._is_over_budget:
                return
            self.ctx.budget.charge(self._last_seconds)  # it was not the one
        # Nothing got every experiment going. The best choice stands, so that the others can run.
        unchecked = [each.model_copy(update={"imports": ()}) for each in environments.installable]
        yield from [*search.dead_ends, *unchecked][:1]

    def _search(self, error_of: Callable[[Recipe], str | None]) -> RecipeSearch | ExactSearch:
        given, environments = self.given, self._environments
        if self._selection:
            first = self._selection.recipe(environments.interpreters, environments.files_of)
            return ExactSearch(first, error_of)
        return RecipeSearch(
            given.survey,
            given.plan.environment,
            environments.interpreters,
            error_of,
            environments.for_cpu,
            environments.files_of,
        )

    def apply(self, proposal: Recipe, maker: Maker, refused: Refusals) -> Outcome[Built]:
        ctx, plan = self.ctx, self.given.plan
        if self._is_over_budget and maker == "rule":
            fault = ctx.budget.fault("The search for an environment stopped when nothing was left")
            obstacles = dict.fromkeys(plan.experiments, fault)
            stopped = Built(**fields_of(self.given, Planned), obstacles=obstacles)
            return Outcome(stopped, ["It was not tried, for lack of time."], is_outage=True)
        ctx.progress.event(proposal.summary)
        started = time.monotonic()
        try:
            environment, installed = self._environments.make(proposal)
        except Failed as failure:
            ctx.progress.event(f"  failed: {failure}")
            error = ctx.engine.scrub(str(failure))
            if maker == "rule" and not failure.outage:
                keep_failure(ctx.layout, self.given, Attempt(recipe=proposal, error=error))
            return Outcome(self._blocked(failure), [error], failure.outage)
        finally:
            self._last_seconds = time.monotonic() - started
        built = Built(
            **fields_of(self.given, Planned),
            environment=environment,
            installed=installed,
            obstacles=fetch_data(ctx.engine, plan, ctx.hasher, plan.experiment),
        )
        return Outcome(self._with_attempts(built, refused))

    def give_up(self, refused: Refusals) -> Built:
        ctx, plan = self.ctx, self.given.plan
        files = scripts.skeleton(ctx.layout, own_interpreter().minor) | scripts.tools()
        files["setup/01_environment.sh"] = _NO_ENVIRONMENT
        ctx.writer.put("setup", files | scripts.data_script(plan))
        outages_first = sorted(refused, key=lambda each: not each.outcome.is_outage)
        built = next(filter(None, (each.outcome.result for each in outages_first)), None)
        return self._with_attempts(
            built or self._blocked(Failed(refused[0].outcome.refusals[0])), refused
        )

    def _blocked(self, failure: Failed) -> Built:
        fix = "Set python, date or packages under [environment] in the plan."
        if self._selection:
            fix = _FOR_EXACT
        if failure.outage:
            fix = "That is no fault of the code. Build again when it has passed."
        fix = failure.fix or fix
        line = self.ctx.engine.scrub(str(failure))
        log = str(failure.log.relative_to(self.ctx.layout.root)) if failure.log else None
        fault = Fault("no-environment", f"No environment could be built: {line} — {fix}", line, log)
        obstacles = dict.fromkeys(self.given.plan.experiments, fault)
        return Built(**fields_of(self.given, Planned), obstacles=obstacles)

    def _with_attempts(self, built: Built, refused: Refusals) -> Built:
        won = built.environment.recipe if built.environment else None
        attempts = [
            Attempt(recipe=each.proposal, error=each.outcome.refusals[0].removeprefix(IN_A_RUN))
            for each in refused
            if not won or identity(each.proposal) != identity(won)
        ]
        python, kind = (won.python, won.rung) if won else (own_interpreter().minor, "")
        findings: list[Finding] = []
        if not self._selection:  # or no declaration has a part in the lock
            findings += dependency_findings(built.survey, built.plan.environment, python, kind)
        odd = []
        if built.environment:
            odd = other_runtimes(built.survey, built.plan.environment, built.environment)
            odd += overruled_pins(built.survey, built.environment) if self._selection else []
        if won and (odd or _has_other_versions(won, attempts[0].recipe if attempts else won)):
            message = (
                f"The environment is not quite the one that the code asks for, and other versions "
                f"can move results. It is {won.summary}."
            )
            message = " ".join([message, *odd])
            findings.append(Finding(code="other-versions", severity="warning", message=message))
        return replace(built, attempts=attempts).with_findings(self.name, findings)


def _selection(given: Planned) -> Selection | None:
    """Raises RraError, since only now is it known which of a system's packages are needed."""
    if not given.snapshot:
        return None
    modules = sorted({each.top for reach in given.reaches.values() for each in reach.outside})
    selection = Selection(given.snapshot, given.plan.environment, given.survey, tuple(modules))
    if faults := selection.faults():
        refuse(faults)
    return selection


def _has_other_versions(won: Recipe, first: Recipe) -> bool:
    return (first.rung, first.date) != (won.rung, won.date) or bool(version_fixes(won))


def _error_of(refused: Refusals, recipe: Recipe) -> str | None:
    same = (each for each in reversed(refused) if identity(each.proposal) == identity(recipe))
    return next((each.outcome.refusals[0] for each in same), None)


def objection_to_environment(ctx: BuildContext, ran: Measured, refused: Refusals) -> str | None:
    """After the runs: an error that another environment might not have."""
    if not ran.environment:
        return None
    for series in ran.scored.values():
        if series.fault and series.fault.line and series.runs:
            if any(_is_by_an_agent(ran, path) for path, _ in series.fault.frames[-1:]):
                continue  # an agent's mistake is no reason to try other versions
            error = IN_A_RUN + ctx.engine.scrub(series.fault.line)
            if error == _error_of(refused, ran.environment.recipe):  # no other one was better
                return None
            if blames_environment(ran.environment.recipe, error):
                return error
    return None


def _is_by_an_agent(ran: Measured, path: str) -> bool:
    changes = (change for change in ran.code.changes if change.maker in ("model", "user"))
    added = {file.path for change in changes for file in change.files if not file.before}
    added |= set(ran.pinned.source.files if ran.pinned.source.kind == "written" else ())
    return path == "<string>" or any(f"/{path}".endswith(f"/{name}") for name in added)
