"""Where requirements come from, from the authors' pins down to today's versions."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from packaging.version import Version

from rra.base.requirements import name_of
from rra.environment.fit import FilesOf, misfits, pinned_releases
from rra.environment.forks import by_name, forks_of
from rra.environment.interpreters import OLDEST_FOR_UV, Interpreters, stated_python, suited_versions
from rra.environment.names import is_known, meant
from rra.environment.wants import Wants, python_spec, torch_indexes, unpinned, wants
from rra.records.manifest import Recipe
from rra.records.plan import Overrides
from rra.records.survey import Declaration, Survey

_MOST_PYTHONS = 3
_LONG_LIST = 20  # pins
_WHOLE_MACHINE = 100
_OF_A_MACHINE = re.compile(r"(?:python-apt|dbus-python|conda|(?:ubuntu|anaconda)-.*|google-colab)")
_IMPORTS = Declaration("the code's imports")


@dataclass(frozen=True)
class Candidate:
    name: str
    declared: Declaration
    date: datetime.date | None
    relaxes: bool = False  # may give up a pin that an error names
    keeps_pins: bool = True
    only_imports: bool = False  # the file gives the versions, and the code says which packages


def candidates_in_order(survey: Survey, overrides: Overrides) -> Iterator[Candidate]:
    date = overrides.date or survey.date
    sources = [d for d in survey.declared if _is_a_source(d, survey, overrides)]
    for declared in sources:
        for each in _whole_or_part(Candidate(declared.path, declared, date), survey, overrides):
            yield each
            if not overrides.date and date and declared.date and declared.date > date:
                yield replace(each, date=declared.date)
    for when in dict.fromkeys([date, overrides.date]):
        for declared in sources[:1]:
            whole = Candidate(declared.path, declared, when, relaxes=True)
            yield _whole_or_part(whole, survey, overrides)[0]
            yield Candidate(
                f"{declared.path} without its versions", declared, when, keeps_pins=False
            )
        yield Candidate(_IMPORTS.path, _IMPORTS, when)


def _whole_or_part(whole: Candidate, survey: Survey, overrides: Overrides) -> list[Candidate]:
    """A dump of a whole machine holds much that is slow or impossible to install, and unused."""
    pins = [name_of(line) for line in whole.declared.requirements if "==" in line]
    if len(pins) < _LONG_LIST:
        return [whole]
    part = replace(whole, name=f"{whole.name} for what the code imports", only_imports=True)
    is_dump = len(pins) >= _WHOLE_MACHINE or any(map(_OF_A_MACHINE.fullmatch, pins))
    is_clear = not wants(whole.declared, survey, overrides, "3.99").unmatched
    return [part, whole] if is_dump and is_clear else [whole, part]


def _is_a_source(declared: Declaration, survey: Survey, overrides: Overrides) -> bool:
    """A README or a lock that adds nothing about what is used is no source of its own."""
    if declared.requirements or declared.conda:
        return True
    wanted = wants(declared, survey, overrides, "3.99")
    lines = (*declared.constraints, *declared.hearsay, *(line for _, line in declared.optional))
    used = wanted.requirements.keys() & {meant(name_of(line)) for line in lines}
    return any(wanted.constraints.get(name, name) != name or not is_known(name) for name in used)


def _wanted(candidate: Candidate, survey: Survey, overrides: Overrides, python: str) -> Wants:
    declared = candidate.declared
    named = (*declared.constraints, *forks_of(survey, (), overrides, python))
    if candidate.only_imports:
        declared = replace(declared, requirements=(), constraints=(*declared.requirements, *named))
    else:
        declared = replace(declared, constraints=named)
    return wants(declared, survey, overrides, python)


def _pythons(
    candidate: Candidate, survey: Survey, overrides: Overrides, files_of: FilesOf
) -> list[str]:
    """The stated one, and then by date those that the most pins install on."""
    if overrides.python:
        return [overrides.python]
    ordered = suited_versions(survey, candidate.date, candidate.declared.python)
    if not candidate.keeps_pins:
        return ordered[:_MOST_PYTHONS]
    wanted = _wanted(candidate, survey, overrides, ordered[0])
    tables = (wanted.requirements, wanted.constraints)
    lines = [each.get(name, name) for name in wanted.requirements for each in tables]
    releases = pinned_releases("\n".join(lines).splitlines(), files_of)
    faults = {python: misfits(releases, python) for python in ordered}
    fewest = min(impossible for impossible, _ in faults.values())
    best, *rest = (python for python in ordered if faults[python][0] == fewest)
    stated = stated_python(survey, candidate.declared.python)
    if stated == "2.7":  # no pin makes such code run on another
        best, rest = stated, ordered[1:]
    elif candidate.relaxes:
        rest = ordered
    elif fewest:  # one is enough to show the error, but an old pip may build what uv refuses
        rest = [python for python in rest if Version(python) < OLDEST_FOR_UV]
    first = [stated] if stated and (stated == best or candidate.relaxes) else []
    return list(dict.fromkeys([*first, best, *sorted(rest, key=faults.__getitem__)]))[
        :_MOST_PYTHONS
    ]


def recipes(
    candidate: Candidate,
    survey: Survey,
    overrides: Overrides,
    interpreters: Interpreters,
    files_of: FilesOf = lambda _: [],
) -> Iterator[Recipe]:
    """One for each Python worth trying, best first."""
    for python in _pythons(candidate, survey, overrides, files_of):
        wanted = _wanted(candidate, survey, overrides, python)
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
            if name_of(f"r-{name}") not in map(name_of, overrides.conda)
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
