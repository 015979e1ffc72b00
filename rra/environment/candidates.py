"""Where requirements come from, from the authors' pins down to today's versions."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rra.base.requirements import name_of
from rra.environment.forks import by_name, forks_of
from rra.environment.interpreters import Interpreters, suited_versions
from rra.environment.names import is_known
from rra.environment.wants import python_spec, torch_indexes, unpinned, wants
from rra.records.manifest import Recipe
from rra.records.plan import Overrides
from rra.records.survey import Declaration, Survey

_MOST_PYTHONS = 3
_IMPORTS = Declaration("the code's imports")


@dataclass(frozen=True)
class Candidate:
    name: str
    declared: Declaration
    date: datetime.date | None
    relaxes: bool = False  # may give up a pin that an error names
    keeps_pins: bool = True


def candidates_in_order(survey: Survey, overrides: Overrides) -> Iterator[Candidate]:
    date = overrides.date or survey.date
    sources = [d for d in survey.declared if _is_a_source(d, survey, overrides)]
    for declared in sources:
        yield Candidate(declared.path, declared, date)
        if not overrides.date and date and declared.date and declared.date > date:
            yield Candidate(declared.path, declared, declared.date)
    for when in dict.fromkeys([date, overrides.date]):
        for declared in sources[:1]:
            yield Candidate(declared.path, declared, when, relaxes=True)
            yield Candidate(
                f"{declared.path} without its versions", declared, when, keeps_pins=False
            )
        yield Candidate(_IMPORTS.path, _IMPORTS, when)


def _is_a_source(declared: Declaration, survey: Survey, overrides: Overrides) -> bool:
    """A README or a lock that adds nothing about what is used is no source of its own."""
    if declared.requirements or declared.conda:
        return True
    wanted = wants(declared, survey, overrides, "3.99")
    used = wanted.constraints.keys() & wanted.requirements.keys()
    return any(wanted.constraints[name] != name or not is_known(name) for name in used)


def recipes(
    candidate: Candidate, survey: Survey, overrides: Overrides, interpreters: Interpreters
) -> Iterator[Recipe]:
    """One for each Python worth trying, best first."""
    ordered = suited_versions(survey, candidate.date, candidate.declared.python)
    for python in [overrides.python] if overrides.python else ordered[:_MOST_PYTHONS]:
        declared = candidate.declared
        named = (*declared.constraints, *forks_of(survey, (), overrides, python))
        wanted = wants(replace(declared, constraints=named), survey, overrides, python)
        chosen = "\n".join([*wanted.requirements.values(), *wanted.constraints.values()])
        forks = forks_of(survey, chosen.split("\n"), overrides, python)
        kept = set(map(name_of, overrides.packages))
        requirements = [
            line if candidate.keeps_pins or name in kept else unpinned(line)
            for name, lines in wanted.requirements.items()
            for line in lines.split("\n")
        ]
        constraints = [line for lines in wanted.constraints.values() for line in lines.split("\n")]
        conda = wanted.conda + [
            f"r-{name.lower()}" + (f"={version.replace('-', '_')}" if version else "")
            for name, version in survey.r_packages
        ]
        if not interpreters.find(python, download=True):
            conda.insert(0, python_spec(python))
        yield Recipe(
            rung=candidate.name,
            python=python,
            date=candidate.date,
            requirements=tuple(dict.fromkeys(by_name(line, forks) for line in requirements)),
            imports=tuple(wanted.imports),
            constraints=tuple(by_name(line, forks) for line in constraints if candidate.keeps_pins),
            conda=tuple(dict.fromkeys(conda)),
            r_sources=survey.r_sources,
            forks=tuple(forks.values()),
            indexes=tuple(dict.fromkeys([*survey.indexes, *torch_indexes(chosen)])),
        )
