"""The Builder for an agent: an environment, where the rules have found none."""

import datetime
import re
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from rra.base.record import Text
from rra.base.requirements import name_of
from rra.environment.errors import IN_A_RUN
from rra.environment.forks import by_name
from rra.environment.installer import Installer
from rra.environment.named import NamedPackages
from rra.environment.recipe_fixes import blames_environment
from rra.environment.wants import python_spec
from rra.pipeline.review_feedback import ReviewFeedback
from rra.pipeline.stage import Outcome
from rra.pipeline.stage_agents.base import READING, Answer, StageAgent, refuse
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Measured
from rra.pipeline.stages.builder import BY_AGENT, Builder
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import SET_UP, excerpt
from rra.records.manifest import Recipe
from rra.records.plan import CONDA_SPEC


class Environment(Answer):
    python: Annotated[str, StringConstraints(pattern=r"^[23]\.\d+$")] = Field(
        description="Such as 3.8."
    )
    date: datetime.date | None = Field(description="No later release is used. null: the newest.")
    requirements: tuple[Text, ...] = Field(
        description="All of them, such as numpy==1.19.5 or name @ git+URL@COMMIT."
    )
    conda: tuple[Text, ...] = Field(default=(), description="What only conda-forge has.")
    r: tuple[Text, ...] = Field(default=(), description="R packages as OWNER/REPO@COMMIT.")
    unneeded_imports: tuple[Text, ...] = Field(
        default=(), description="Modules among the required imports that no planned run loads."
    )


class BuilderAgent(StageAgent[Measured, Recipe, Environment]):
    role = "builder"
    stage_type = Builder
    answer_type = Environment
    has_runs_in_its_gate = False
    tools = (*READING, "run", "read_output")

    def __init__(
        self, cache: StageCache[Recipe, Any], given: Measured, feedback: ReviewFeedback
    ) -> None:
        super().__init__(cache, given, feedback)
        tried = [each.proposal for each in cache.refused]
        self._last = given.environment.recipe if given.environment else tried[0]
        self._imports = [*tried, self._last][0].imports

    def open_work(self) -> list[str]:
        given = self.given
        if self.cache.had_outage:
            return []
        if not given.environment:
            return ["No environment could be built."]
        faults = ((name, series.fault) for name, series in given.scored.items() if series.runs)
        return [
            self.ctx.engine.scrub(f"In the best environment so far, {name} fails: {fault.line}")
            for name, fault in faults
            if fault and fault.line
            if fault.code in ("missing-module", "source-missing")
            or blames_environment(self._last, IN_A_RUN + fault.line)
        ]

    def facts(self) -> dict[str, Any]:
        given = self.given
        logs = sorted(
            (self.ctx.layout.record / SET_UP).glob("*.log"), key=lambda p: p.stat().st_mtime
        )
        return {
            "recipe": self._last,
            "imports": self._imports,
            "survey": given.survey,
            "logs": [log.name for log in logs[-6:]],
        }

    def proposal(self, answer: Environment, bench: Workbench) -> Recipe:
        named = NamedPackages(answer.requirements, answer.r, self.ctx.layout, answer.date)
        refusals = named.refusals
        refusals += [
            f"{spec!r} is not a conda-forge package's name with a version."
            for spec in answer.conda
            if not re.fullmatch(CONDA_SPEC, spec)
        ]
        overrides = self.given.plan.environment
        if overrides.python and not f"{overrides.python}.".startswith(f"{answer.python}."):
            refusals.append(f"The plan asks for Python {overrides.python}.")
        refuse(refusals)
        conda = [
            spec
            for spec in (*answer.conda, *named.conda, *overrides.conda)
            if not re.match(r"python(?![\w-])", spec)
        ]
        is_python = any(not spec.startswith("r-") for spec in conda)
        interpreters = Installer(self.ctx.engine).interpreters
        if is_python or not interpreters.find(answer.python, download=True):
            conda.insert(0, python_spec(answer.python))
        planned = set(map(name_of, overrides.packages))
        forks = {name_of(line): line for line in self._last.forks}
        forks |= {name: line for name, line in named.forks.items() if name not in planned}
        needed = [*named.requirements, *overrides.packages, *self.given.survey.tools]
        return Recipe(
            rung=BY_AGENT,
            python=answer.python,
            date=answer.date,
            requirements=tuple(dict.fromkeys(by_name(line, forks) for line in needed)),
            imports=tuple(name for name in self._imports if name not in answer.unneeded_imports),
            conda=tuple(conda),
            r_sources=tuple(dict.fromkeys([*named.r_sources, *self._last.r_sources])),
            forks=tuple(forks.values()),
            indexes=self._last.indexes,
            mends=(answer.summary,),
            fix_kinds=("agent",),
        )

    def details(self, refused: Outcome[Any]) -> list[str]:
        logs = (self.ctx.layout.record / SET_UP).glob("*.log")
        log = max(logs, key=lambda path: path.stat().st_mtime, default=None)
        return [f"The end of {log.name}:\n{excerpt(log, 0, 25)}"] if log else []
