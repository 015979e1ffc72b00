"""The recipes to try, from what the authors declared down to today's versions."""

import datetime
from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rra.environment.interpreters import Interpreters, suited_versions
from rra.environment.names import is_standard, providers
from rra.records.manifest import Recipe
from rra.records.plan import Overrides
from rra.records.results import Finding
from rra.records.survey import Needed, Survey

_PYTHONS_PER_RUNG = 3
# Lines that freezes and hand-written lists often hold, and what was meant. None: nothing.
_MEANT = {"sklearn": "scikit-learn", "pkg-resources": None, "python": None, "pytorch": "torch"}


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def recipes(survey: Survey, overrides: Overrides, interpreters: Interpreters) -> Iterator[Recipe]:
    seen = set()
    for rung, declared, date in _rungs(survey, overrides):
        requirements = _requirements(declared, survey, overrides)
        names = set(map(name_of, requirements))
        imports = [n.module for n in _third_party(survey) if n.always and _given(n.module, names)]
        for python in _pythons(survey, overrides, date, interpreters):
            if (identity := (requirements, python, requirements and date)) not in seen:
                seen.add(identity)
                yield Recipe(
                    rung=rung,
                    python=python,
                    date=date,
                    requirements=requirements,
                    imports=tuple(imports),
                )


def _rungs(
    survey: Survey, overrides: Overrides
) -> Iterator[tuple[str, Sequence[str], datetime.date | None]]:
    date = overrides.date or survey.date
    if not survey.declared:
        yield "the code's imports", (), date
    for declared in survey.declared:
        yield declared.path, declared.requirements, date
        if not overrides.date and date and declared.date and declared.date > date:
            yield declared.path, declared.requirements, declared.date
    if date and not overrides.date:
        yield from ((declared.path, declared.requirements, None) for declared in survey.declared)
    for when in dict.fromkeys([date, overrides.date]):
        for declared in survey.declared[:1]:
            unpinned = [_unpinned(requirement) for requirement in declared.requirements]
            yield f"{declared.path} without its versions", unpinned, when
        yield "the code's imports", (), when


def _unpinned(text: str) -> str:
    requirement = Requirement(text)
    requirement.specifier = type(requirement.specifier)()
    return str(requirement)


def _pythons(
    survey: Survey, overrides: Overrides, date: datetime.date | None, interpreters: Interpreters
) -> Iterator[str]:
    if overrides.python:
        yield overrides.python
        return
    count = 0
    for rank, version in enumerate(suited_versions(survey, date)):
        if interpreters.find(version, download=rank < _PYTHONS_PER_RUNG):
            yield version
            if (count := count + 1) == _PYTHONS_PER_RUNG:
                return
    if not count:
        yield suited_versions(survey, date)[0]


def _requirements(declared: Sequence[str], survey: Survey, overrides: Overrides) -> tuple[str, ...]:
    replaced = {*map(name_of, overrides.packages), canonicalize_name(survey.own_package or "")}
    chosen = list(overrides.packages)
    for requirement in declared:
        name = name_of(requirement)
        meant = _MEANT.get(name, None if is_standard(name) else requirement)
        if meant and name_of(meant) not in replaced:
            chosen.append(meant)
    for needed in _third_party(survey):
        if not _given(needed.module, set(map(name_of, chosen))):
            chosen += providers(needed.module)[:1]
    return tuple(dict.fromkeys(chosen))


def _third_party(survey: Survey) -> list[Needed]:
    return [needed for needed in survey.needed if not is_standard(needed.module)]


def _given(module: str, names: set[str]) -> bool:
    return not names.isdisjoint([*providers(module), canonicalize_name(module)])


def dependency_findings(survey: Survey, overrides: Overrides) -> Iterator[Finding]:
    declared = [line for each in survey.declared for line in each.requirements]
    names = {_MEANT.get(name) or name for name in map(name_of, [*declared, *overrides.packages])}
    for needed in _third_party(survey):
        known = providers(needed.module)
        if _given(needed.module, names) or (needed.has_namesake and not known):
            continue
        mend = (
            f"{known[0]} was added to the environment."
            if known
            else "No package is installed on a guess. If a run fails for want of it, name its "
            "package under [environment] packages in the plan."
        )
        yield Finding(
            code="undeclared-dependency",
            severity="note" if known or not needed.always else "warning",
            message=f"{needed.module} is imported but not declared. {mend}",
            path=needed.path or None,
            line=needed.line or None,
        )
    for each in survey.declared:
        for line in each.unusable:
            yield Finding(
                code="requirement-skipped",
                severity="warning",
                message=f"{line!r} is not a package and version that can be locked with a hash, "
                "and was skipped. If it is needed, add it under [environment] packages.",
                path=each.path,
            )
