"""What a reader should know about the declared dependencies."""

import re
from collections.abc import Iterator
from itertools import combinations

from packaging.requirements import Requirement
from packaging.version import Version

from rra.base.requirements import name_of
from rra.base.units import listed
from rra.environment.interpreters import is_allowed
from rra.environment.names import providers
from rra.environment.other_files import alike
from rra.environment.wants import candidates, third_party, wants
from rra.execution.interpreter import minor_of
from rra.records.manifest import Environment
from rra.records.plan import Overrides
from rra.records.results import Finding, Severity
from rra.records.survey import Declaration, Survey

_INDEX_OPTION = re.compile(r"(?:-i|-f|--(?:extra-)?index-url|--find-links)[ =]+https?://[^$]+$")
_CHANGES_OF_R = (
    ("3.6", "2019-04-26", "what sample() draws"),
    ("4.0", "2020-04-24", "whether strings become factors"),
)


def _finding(code: str, severity: Severity, path: str, message: str, line: int = 0) -> Finding:
    return Finding(
        code=code,
        severity=severity,
        message=message,
        path=path or None,
        line=line if path and line else None,
    )


def dependency_findings(
    survey: Survey, overrides: Overrides, python: str, source: str
) -> Iterator[Finding]:
    """`source` is where the requirements in use came from. Faults in other files do not matter."""
    bare = Survey(own_packages=survey.own_packages, indexes=survey.indexes)
    stated = {each.path: wants(each, bare, Overrides(), python) for each in survey.declared}
    names = {*wants(Declaration(""), bare, overrides, python).requirements}
    names |= set(map(name_of, overrides.conda))
    pins: dict[str, dict[str, str]] = {}
    for each in survey.declared:
        found = stated[each.path]
        pins[each.path] = found.constraints | found.requirements
        names |= {name_of(line) for _, line in each.optional}
        names |= {*pins[each.path], *(spec.split("=")[0] for spec in each.conda)}
        if not source.startswith(each.path) and each is not survey.declared[0]:
            continue
        for line in each.unusable:
            if _INDEX_OPTION.match(line):
                continue
            message = (
                f"{line} is not a package and version that can be locked with a hash, and was "
                "skipped. If it is needed, add it under [environment] packages."
            )
            yield _finding("requirement-skipped", "warning", each.path, message)
        if dropped := wants(each, survey, overrides, python).dropped:
            message = f"Left out as standard, for another system, or unused: {listed(dropped)}."
            yield _finding("requirement-dropped", "note", each.path, message)
        if found.altered:
            message = f"{listed(found.altered)}: the same release, in another build."
            yield _finding("requirement-altered", "warning", each.path, message)

    for (first, ours), (second, theirs) in combinations(pins.items(), 2):
        if odd := list(clashes(ours, theirs).values()):
            message = f"It disagrees with {second}, and is tried first: {listed(odd, 4)}."
            yield _finding("declarations-disagree", "note", first, message)

    for needed in third_party(survey, python):
        known = providers(needed.module)
        if not known and alike(needed.module, names):
            continue
        if names.isdisjoint(candidates(needed.module)) and (known or not needed.has_namesake):
            fix = (
                f"{known[0]} was added to the environment."
                if known
                else "Nothing is installed on a guess."
            )
            message = f"{needed.module} is imported but not declared. {fix}"
            severity: Severity = "note" if known or not needed.always else "warning"
            yield _finding("undeclared-dependency", severity, needed.path, message, needed.line)


def overruled_pins(survey: Survey, environment: Environment) -> list[str]:
    """In words, the requirements of the authors' first file that the lock does not meet."""
    if not survey.declared:
        return []
    first, bare = survey.declared[0], Survey(own_packages=survey.own_packages)
    asked = wants(first, bare, Overrides(), environment.recipe.python)
    locked = environment.conda | environment.packages
    found = [
        f"{line} (it has {locked[name]})"
        for name, line in (asked.constraints | asked.requirements).items()
        if re.fullmatch(r"\d[\w.+!]*", locked.get(name, "")) and not re.search("[;@]", line)
        if not Requirement(line).specifier.contains(locked[name], prereleases=True)
    ]
    return [f"{first.path} asks for {listed(found, 6)}."] if found else []


def clashes(ours: dict[str, str], theirs: dict[str, str]) -> dict[str, str]:
    """In words, by package, where two files' requirements cannot both be met."""
    shared = (name for name in ours if name in theirs and clash(ours[name], theirs[name]))
    return {name: f"{ours[name]} against {theirs[name]}" for name in shared}


def clash(*lines: str) -> bool:
    """Whether one pins a version that the other rules out."""
    first, second = (Requirement(line.split("\n")[0]).specifier for line in lines)
    return any(
        pin.operator == "=="
        and not other.contains(pin.version.removesuffix(".*"), prereleases=True)
        and not any(
            o.version.startswith(pin.version.rstrip("*")) for o in other if "*" in pin.version
        )
        for one, other in ((first, second), (second, first))
        for pin in one
    )


def other_runtimes(survey: Survey, overrides: Overrides, environment: Environment) -> list[str]:
    """In words, where its Python or its R is not what the code states or was written for."""
    recipe, found = environment.recipe, []
    source = next((e for e in survey.declared if recipe.rung.startswith(e.path)), Declaration(""))
    stated = survey.python if survey.python == "2.7" else source.python or survey.python
    if not overrides.python and (recipe.requirements or not survey.r_packages):
        if stated and stated != minor_of(recipe.python):
            found.append(f"The code is for Python {stated}.")
        elif not stated and not is_allowed(survey, recipe.python):
            found.append(f"The code is for Python {survey.python_bounds}.")
    if r := environment.conda.get("r-base"):
        if stated := dict(survey.r_packages).get("base"):
            if not f"{r}.".startswith(f"{stated}."):
                found.append(f"The code is for R {stated}, and R {r} ran.")
        elif survey.date:
            found += [
                f"R {r} ran, and the code is older than R {since}, which changed {what}."
                for since, day, what in _CHANGES_OF_R
                if str(survey.date) < day and Version(r) >= Version(since)
            ]
    return found
