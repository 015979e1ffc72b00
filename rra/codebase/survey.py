"""Everything that the environment is chosen from, read off the code."""

import posixpath
import re
from dataclasses import replace

from rra.codebase.declared import declarations, named_python, python_bounds
from rra.codebase.imports import ImportGraph, Reach
from rra.codebase.revision import Revision
from rra.codebase.source import Pinned
from rra.records.plan import Plan
from rra.records.survey import Needed, Survey


def survey(code: Revision, plan: Plan, pinned: Pinned) -> tuple[Survey, dict[str, Reach]]:
    """The survey, and the code that each experiment reaches."""
    graph = ImportGraph(code)
    reaches = {experiment.id: graph.reach(experiment) for experiment in plan.experiment}
    needed: dict[str, Needed] = {}
    for found in (found for reach in reaches.values() for found in reach.outside):
        earlier = needed.get(found.top)
        if not found.optional and (earlier is None or (found.always and not earlier.always)):
            namesake = bool(graph.homes(found.top))
            needed[found.top] = Needed(found.top, found.path, found.line, found.always, namesake)

    starts = [experiment.workdir for experiment in plan.experiment]
    starts += [posixpath.dirname(reach.files[0]) for reach in reaches.values() if reach.files]
    folders = {
        "/".join(parts[:count]) or "."
        for parts in (start.split("/") for start in starts)
        for count in range(len(parts) + 1)
    }
    declared = declarations(code, sorted(folders, key=lambda folder: (-len(folder), folder)))
    repository, commit = pinned.repository, pinned.source.commit
    if repository and commit:
        declared = [replace(d, date=repository.last_change(commit, [d.path])) for d in declared]
    packaging = code.text("setup.py") + code.text("setup.cfg") + code.text("pyproject.toml")
    own = re.search(r"""\bname\s*=\s*["']?([\w.-]+)""", packaging)
    found_here = Survey(
        declared=tuple(declared),
        needed=tuple(sorted(needed.values(), key=lambda each: each.module)),
        python=named_python(code),
        python_bounds=python_bounds(code),
        own_package=own[1] if own else None,
        date=pinned.source.date,
    )
    return found_here, reaches
