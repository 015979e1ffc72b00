"""Everything that the environment is chosen from, read off the code."""

import posixpath
import re
from dataclasses import replace

from rra.codebase.dependencies import declarations
from rra.codebase.dependencies.packaging_files import package_names, python_bounds
from rra.codebase.dependencies.r_packages import r_packages
from rra.codebase.filenames import PYTHON_SUFFIXES
from rra.codebase.python.imports import ImportGraph, Reach
from rra.codebase.python.syntax import is_python_2
from rra.codebase.revision import Revision
from rra.codebase.source import Pinned
from rra.records.plan import Plan
from rra.records.survey import Declaration, Needed, Survey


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

    notebooks = [path for path in reached if path.endswith(".ipynb")]
    declared = declarations(code, _folders(plan, reaches), notebooks)
    repository, commit = pinned.repository, pinned.source.commit
    if repository and commit:
        declared = [replace(d, date=repository.last_change(commit, [d.path])) for d in declared]
    tools = ["ipykernel"] if notebooks else []
    if any(reach.extensions for reach in reaches.values()):
        tools += ["setuptools", *(["cython"] if any(p.endswith(".pyx") for p in code.tree) else [])]
    commands = "\n".join(experiment.line for experiment in plan.experiment)
    found_here = Survey(
        declared=tuple(declared),
        needed=tuple(sorted(needed.values(), key=lambda each: each.module)),
        python=_python(code, reached, declared),
        python_bounds=python_bounds(code),
        own_packages=tuple(package_names(code)),
        date=pinned.source.date,
        tools=tuple(tools),
        r_packages=tuple(r_packages(code, reached, commands).items()),
    )
    return found_here, reaches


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


def _python(code: Revision, reached: list[str], declared: list[Declaration]) -> str | None:
    """The code's own evidence outweighs what is said about it."""
    if any(is_python_2(code.text(path)) for path in reached if path.endswith(PYTHON_SUFFIXES)):
        return "2.7"
    for path in (".python-version", "runtime.txt"):
        if found := re.search(r"\b([23]\.\d+)", code.text(path)):
            return found[1]
    return next((each.python for each in declared if each.python), None)
