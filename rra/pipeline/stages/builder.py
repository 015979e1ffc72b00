"""Builder: an environment that rebuilds from its lock, and in which the experiments start."""

import re
from collections.abc import Iterator

from rra.artifact import scripts
from rra.environment.data import fetch_data
from rra.environment.environments import Environments
from rra.environment.findings import dependency_findings
from rra.environment.installer import Failed
from rra.environment.recipe_fixes import blames_environment
from rra.environment.search import IN_A_RUN, RecipeSearch, identity
from rra.execution.interpreter import own_interpreter
from rra.execution.machine import platform_tag
from rra.pipeline.context import Study
from rra.pipeline.stage import Role, Tried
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


class Builder(Role[Recipe]):
    name = "builder"
    stage = "Building the environment"
    output = Recipe

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._environments = Environments(study.engine, study.writer, study.plan, study.survey)
        self._failures: list[Failed] = []
        self._is_last_resort = False

    def inputs(self) -> object:
        survey = self.study.survey
        return {
            "declared": [repr(each) for each in survey.declared],
            "imports": [[each.module, each.always] for each in survey.needed],
            "other": [survey.python, survey.python_bounds, survey.tools, survey.r_packages],
            "date": str(survey.date),
            "overrides": self.study.plan.environment,
            "gpus": any(each.resources.gpus for each in self.study.plan.experiment),
            "platform": platform_tag(),
        }

    def carried(self, earlier: Recipe) -> Recipe | None:
        """An agent's, unless the plan now has something to say."""
        is_open = self.study.plan.environment == Overrides()
        return earlier if earlier.rung == BY_AGENT and is_open else None

    def has_python(self, version: str) -> bool:
        return bool(self._environments.interpreters.find(version, download=True))

    def _error_of(self, recipe: Recipe) -> str | None:
        same = (t for t in reversed(self.refused) if identity(t.proposal) == identity(recipe))
        return next((tried.refusals[0] for tried in same), None)

    def by_rules(self) -> Iterator[Recipe]:
        study, environments = self.study, self._environments
        if (handoff := study.options.handoff) and handoff.recipe:
            environments.take(handoff.recipe, handoff.locks)
            if self._error_of(handoff.recipe) is None:
                yield handoff.recipe
        climb = RecipeSearch(
            study.survey,
            study.plan.environment,
            environments.interpreters,
            self._error_of,
            environments.with_cpu_torch,
        )
        # An index that is down must not push the build on to other versions.
        for recipe in () if self.outage else climb:
            yield recipe
            if self.outage:
                break
        # Nothing got every experiment going. The best choice stands, so that the others can run.
        self._is_last_resort = True
        unchecked = [each.model_copy(update={"imports": ()}) for each in environments.installable]
        yield from [*climb.dead_ends, *unchecked][:1]

    def gate(self, proposal: Recipe, maker: Maker) -> list[str]:
        study = self.study
        study.engine.progress.event(proposal.summary)
        try:
            study.environment, study.installed = self._environments.make(proposal)
        except Failed as failure:
            self._failures.append(failure)
            self.outage |= failure.outage
            study.engine.progress.event(f"  failed: {failure}")
            return [study.engine.scrub(str(failure))]
        self._is_last_resort |= maker != "rule"  # the ladder has been climbed already
        self._conclude()
        study.obstacles = fetch_data(study.engine, study.plan, study.hasher, study.plan.experiment)
        return []

    def objection(self) -> str | None:
        """After the runs: why the accepted environment has not won after all."""
        study = self.study
        if not study.environment or self._is_last_resort:
            return None
        recipe = study.environment.recipe
        for series in study.scored.values():
            if series.fault and series.fault.line and series.runs:
                if any(self._is_not_theirs(path) for path, _ in series.fault.frames[-1:]):
                    continue  # an agent's slip is no reason to try other versions
                error = IN_A_RUN + study.engine.scrub(series.fault.line)
                if error == self._error_of(recipe):  # an earlier build settled for this
                    return None
                if blames_environment(recipe, error):
                    return error
        return None

    def _is_not_theirs(self, path: str) -> bool:
        changes = (change for change in self.study.code.changes if change.maker == "model")
        added = {file.path for change in changes for file in change.files if not file.before}
        source = self.study.pinned.source
        added |= set(source.files if source.kind == "written" else ())
        return path == "<string>" or any(f"/{path}".endswith(f"/{name}") for name in added)

    def settle(self) -> Tried[Recipe] | None:
        study = self.study
        study.environment = study.installed = None
        files = scripts.skeleton(study.layout, own_interpreter().minor) | scripts.tools(study.plan)
        files["setup/01_environment.sh"] = _NO_ENVIRONMENT
        study.writer.put("setup", files | scripts.data_script(study.plan))
        failures = self._failures or [Failed(self.refused[0].refusals[0])]
        failure = next((each for each in failures if each.outage), failures[0])
        mend = (
            "That is no fault of the code. Build again when it has passed."
            if self.outage
            else "Set python, date or packages under [environment] in the plan."
        )
        line = study.engine.scrub(str(failure))
        log = str(failure.log.relative_to(study.layout.root)) if failure.log else None
        fault = Fault(
            "no-environment", f"No environment could be built: {line} — {mend}", line, log
        )
        study.obstacles = {experiment.id: fault for experiment in study.plan.experiment}
        self._conclude()
        return None

    def _conclude(self) -> None:
        study = self.study
        won = study.environment.recipe if study.environment else None
        study.attempts = [
            Attempt(recipe=tried.proposal, error=tried.refusals[0].removeprefix(IN_A_RUN))
            for tried in self.refused
            if not won or identity(tried.proposal) != identity(won)
        ]
        python = won.python if won else own_interpreter().minor
        findings = list(
            dependency_findings(
                study.survey, study.plan.environment, python, won.rung if won else ""
            )
        )
        first = study.attempts[0].recipe if study.attempts else won
        mends = (
            [mend for mend in won.mends if not re.search(" added|is built with", mend)]
            if won
            else []
        )
        if first and won and ((first.rung, first.date) != (won.rung, won.date) or mends):
            message = (
                f"The environment is not quite the one that the code asks for, and other versions "
                f"can move results. It is {won.summary}."
            )
            findings.append(Finding(code="other-versions", severity="warning", message=message))
        study.findings[self.name] = findings
