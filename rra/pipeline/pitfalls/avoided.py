"""Obstacles that the environment avoids. No error was seen, so each cites the code instead."""

import ast
from collections.abc import Iterator

from packaging.version import InvalidVersion, Version

from rra.base.requirements import name_of
from rra.base.units import listed
from rra.codebase.python.module import read_module
from rra.environment.facts import brought_by, last_python, named, table
from rra.environment.findings import other_runtimes, overruled_pins
from rra.environment.names import is_standard, meant
from rra.environment.removals import removed_from
from rra.environment.wants import candidates, third_party
from rra.pipeline.pitfalls.words import BY_SETUP
from rra.pipeline.stage_results import Built
from rra.records.manifest import Environment, Pitfall
from rra.records.plan import Overrides


def avoided(given: Built, environment: Environment) -> Iterator[Pitfall]:
    for rule in (_removed_names, _wrong_requirements, _other_versions, _old_python, _addresses):
        yield from rule(given, environment)


def _found(name: str, symptom: str, cause: str, fix: str) -> Pitfall:
    source, fix = f"environment:{name}", f"{BY_SETUP} {fix}."
    return Pitfall(symptom=symptom, cause=cause, fix=fix, source=source, basis="found")


def _version(environment: Environment, package: str) -> Version | None:
    try:
        return Version((environment.conda | environment.packages).get(package, ""))
    except InvalidVersion:
        return None


def _removed_names(given: Built, environment: Environment) -> Iterator[Pitfall]:
    """One for each package that is locked at a release which still has what the code uses."""
    reached = dict.fromkeys(path for reach in given.reaches.values() for path in reach.files)
    for package in environment.packages | environment.conda:
        gone = removed_from(package)
        if not (gone and (locked := _version(environment, package))):
            continue
        gone = {name: release for name, release in gone.items() if locked < Version(release)}
        if uses := [use for path in reached for use in _uses(given, path, gone)]:
            names = dict.fromkeys(name for name, _, _ in uses)
            _, path, line = uses[0]
            removed = listed([f"{name} in {gone[name]}" for name in names], 4)
            yield _found(
                package,
                f"{path}:{line} has: {given.code.line(path, line).strip()}",
                f"{package} removed {removed}, so this line fails with today's {package}.",
                f"installs {package} {locked}",
            )


def _uses(given: Built, path: str, names: dict[str, str]) -> Iterator[tuple[str, str, int]]:
    """Not under a condition, which may be the code's own test of the version."""
    text = given.code.text(path) if given.code.is_python(path) else ""
    if not any(name.rpartition(".")[2] in text for name in names):
        return
    module = read_module(given.code, path)
    for node in module.all(ast.Attribute, ast.ImportFrom):
        if isinstance(node, ast.ImportFrom):
            used = [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
        else:
            used = [module.name(node)]
        for name in (name for name in names if name in used and not module.conditions(node)):
            yield name, path, getattr(node, "lineno", 1)


def _wrong_requirements(given: Built, environment: Environment) -> Iterator[Pitfall]:
    refused, python = table("refused"), environment.recipe.python
    for declared in given.survey.declared:
        for line in declared.requirements:
            name, symptom = name_of(line), f"{declared.path} has: {line}"
            if name in environment.packages:
                continue
            if refused.get(name) and (version := _version(environment, meant(name))):
                cause = f"Installing {name} fails today: the package is called {meant(name)}."
                yield _found(name, symptom, cause, f"installs {meant(name)} {version} instead")
            elif refused.get(name) == "" or (
                is_standard(name, python) and name not in named("backports")
            ):
                cause = f"{name} is no package to install from the index."
                yield _found(name, symptom, cause, "leaves it out")


def _other_versions(given: Built, environment: Environment) -> Iterator[Pitfall]:
    survey, conda = given.survey, environment.conda
    stated = other_runtimes(survey, Overrides(), environment) + overruled_pins(survey, environment)
    if not stated:
        return
    chosen = [f"R {conda['r-base']}"] if "r-base" in conda else []
    chosen += [f"Python {environment.python_version}"] if environment.packages or not chosen else []
    asked = {name_of(spec) for spec in environment.recipe.conda if not spec.startswith("r-")}
    chosen += [f"{name} {conda[name]}" for name in conda if name_of(name) in asked - {"python"}]
    cause = "The code was made to run with other versions than it states."
    yield _found(
        "versions",
        " ".join(stated),
        cause if given.attempts else f"{cause} This build did not try the stated ones.",
        f"installs {listed(chosen, 6)} and the rest of the lock",
    )


def _old_python(given: Built, environment: Environment) -> Iterator[Pitfall]:
    recipe = environment.recipe
    lists = {each.path: each.requirements for each in given.survey.declared}
    lists |= {"The environment that worked": recipe.requirements} if recipe.is_exact else {}
    pins = (
        (last, name_of(line), f"{place} has: {line}")
        for place, lines in lists.items()
        for line in lines
        if (version := _version(environment, name_of(line))) and line.endswith(f"=={version}")
        if (last := last_python(name_of(line), version))
    )
    if given.survey.python == recipe.python == "2.7":
        cause = "Python 2 is no longer installed on most systems."
        yield _found("python", "The code is for Python 2.7.", cause, "installs Python 2.7")
    elif oldest := min(pins, key=lambda pin: pin[0], default=None):
        last, name, symptom = oldest
        cause = f"That release of {name} has no wheel for a Python after {last}."
        yield _found("python", symptom, cause, f"installs it with Python {recipe.python}")


def _addresses(given: Built, environment: Environment) -> Iterator[Pitfall]:
    recipe, found = environment.recipe, dict(environment.r)
    for line in (*recipe.requirements, *recipe.forks):
        if "@" in line and name_of(line) in environment.packages:
            found[name_of(line)] = line.partition("@")[2].strip()
    if found := {name: address for name, address in found.items() if address.startswith("git+")}:
        yield _found(
            "git",
            "\n".join(f"{name} @ {address}" for name, address in found.items()),
            f"The runs need {listed([*found], 6)} from git, and not from a package index.",
            "builds each from the commit in the lock",
        )


def undeclared(given: Built, environment: Environment) -> Iterator[Pitfall]:
    """Where the authors list dependencies, the imports that their list does not bring."""
    has_list = any(each.requirements or each.conda for each in given.survey.declared)
    lines = (
        line
        for each in given.survey.declared
        for line in (*each.requirements, *each.constraints, *each.conda, *each.hearsay)
    )
    declared = {meant(name_of(line)) for line in lines}
    declared |= brought_by(declared).keys()
    raw, lacking = given.pinned.source.files, {}
    for needed in third_party(given.survey, environment.recipe.python) if has_list else ():
        names = candidates(needed.module)
        package = next((name for name in names if name in environment.packages), None)
        if package and needed.always and needed.path in raw and declared.isdisjoint(names):
            lacking[package] = needed
    if first := next(iter(lacking.values()), None):
        yield _found(
            "undeclared",
            f"{first.path}:{first.line} has: {given.code.line(first.path, first.line).strip()}",
            f"The code needs {listed([*lacking], 6)}, which its list of dependencies lacks.",
            f"installs {listed([f'{n} {environment.packages[n]}' for n in lacking], 6)}",
        )
