"""Everything that the environment is chosen from, read off the code."""

import posixpath
from dataclasses import replace

from rra.codebase.dependencies.indexes import named_indexes
from rra.codebase.dependencies.precedence import in_precedence
from rra.codebase.dependencies.r_sources import r_source, r_sources
from rra.codebase.filenames import join
from rra.codebase.languages import LANGUAGES
from rra.codebase.python.imports import ImportGraph, Reach
from rra.codebase.remote import GitSource
from rra.codebase.revision import Revision
from rra.codebase.source import Pinned
from rra.records.plan import Plan
from rra.records.survey import Needed, Survey


def survey(code: Revision, plan: Plan, pinned: Pinned) -> tuple[Survey, dict[str, Reach]]:
    """The survey, and the code that each experiment reaches."""
    graph = ImportGraph(code)
    reaches = {experiment.id: graph.reach(experiment) for experiment in plan.experiment}
    reached = list(dict.fromkeys(path for reach in reaches.values() for path in reach.files))
    needed: dict[str, Needed] = {}
    for found in (found for reach in reaches.values() for found in reach.outside):
        earlier = needed.get(found.top)
        if not found.optional and (earlier is None or (found.always and not earlier.always)):
            namesake = bool(graph.homes(found.top))
            needed[found.top] = Needed(found.top, found.path, found.line, found.always, namesake)

    declared = in_precedence(code, _folders(plan, reaches), reached)
    repository, commit = pinned.repository, pinned.source.commit
    if repository and commit:
        declared = [replace(d, date=repository.last_change(commit, [d.path])) for d in declared]
    indexes = plan.environment.indexes
    if indexes is None:
        projects = [join(folder, "pyproject.toml") for folder in _folders(plan, reaches)]
        indexes = named_indexes(code, [*(each.path for each in declared), *projects])
    tools = []
    if any(reach.extensions for reach in reaches.values()):
        tools = ["setuptools", *(["cython"] if any(p.endswith(".pyx") for p in code.tree) else [])]
    selectors = (each.extract for task in plan.task for each in task.readings if each.extract)
    if any(not x.pattern and (x.file or "").endswith((".yaml", ".yml")) for x in selectors):
        tools.append("pyyaml")  # any code can write YAML without it, and a run's launcher reads it
    result = Survey(
        declared=tuple(declared),
        needed=tuple(sorted(needed.values(), key=lambda each: each.module)),
        date=pinned.source.date,
        tools=tuple(tools),
        indexes=indexes,
        absent=tuple(
            f"{name} @ {address}"
            for path, address in pinned.source.submodules.items()
            if path in pinned.source.left_out
            for name in dict.fromkeys([posixpath.basename(path), GitSource.parse(address).name])
        ),
    )
    commands = "\n".join(experiment.line for experiment in plan.experiment)
    for language in LANGUAGES:
        result = language.with_needs(result, code, reached, commands)
    return _with_r_sources(result, code, plan.environment.r), reaches


def _with_r_sources(found: Survey, code: Revision, planned: tuple[str, ...]) -> Survey:
    if not (found.r_packages or planned):
        return found
    packages = {"base": None, **dict(found.r_packages)}
    for each in planned:
        name, _, version = (source.name if (source := r_source(each)) else each).partition("=")
        packages[name] = version or None
    return replace(found, r_packages=tuple(packages.items()), r_sources=r_sources(code, planned))


def _folders(plan: Plan, reaches: dict[str, Reach]) -> list[str]:
    """Where the experiments start, and every folder above, deepest first."""
    starts = [experiment.workdir for experiment in plan.experiment]
    starts += [posixpath.dirname(reach.files[0]) for reach in reaches.values() if reach.files]
    folders = {
        "/".join(parts[:count]) or "."
        for parts in (start.split("/") for start in starts)
        for count in range(len(parts) + 1)
    }
    return sorted(folders, key=lambda folder: (folder == ".", -len(folder), folder))
