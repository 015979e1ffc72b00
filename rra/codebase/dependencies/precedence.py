"""Which declaration a build starts from, and what each takes over from those that it goes with."""

import posixpath
import re
from dataclasses import replace

from rra.base.requirements import name_of
from rra.codebase.dependencies import by_folder, declarations, prose
from rra.codebase.dependencies.formats import is_secondary, read_files
from rra.codebase.dependencies.installs import (
    ALL_EXTRAS,
    SCRIPTS,
    Installs,
    as_shell,
    installs,
    named_files,
)
from rra.codebase.dependencies.lists import read_list
from rra.codebase.dependencies.packaging_files import MALFORMED, read_script_header
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_LOCKED_BY = {
    r"(?:uv|poetry|pdm)\.lock|pylock\..*": ("pyproject.toml",),
    r"pixi\.lock": ("pixi.toml", "pyproject.toml"),
    r"Pipfile\.lock": ("Pipfile",),
}


def in_precedence(code: Revision, folders: list[str], reached: list[str]) -> list[Declaration]:
    """Scripts' own headers, the files of each folder in turn, notebooks, and then the READMEs."""
    headers = [read_script_header(code, path) for path in reached if path.endswith(".py")]
    headers = [each for each in headers if each != Declaration(each.path)]
    found = [_completed(each, *headers) for each in headers]
    paths = by_folder(code)
    for folder in folders:
        found += _of_folder(code, paths.get(folder, []))
    found += declarations(code, [], [path for path in reached if path.endswith(".ipynb")])
    readmes = [p for folder in folders for p in paths.get(folder, []) if prose.is_readme(p)]
    found += [prose.readme(code, path) for path in readmes]
    return [each for each in dict.fromkeys(found) if each != Declaration(each.path)]


def _installs_of(code: Revision, path: str) -> Installs:
    if prose.is_readme(path):
        return prose.told_installs(code.text(path))
    is_script = re.fullmatch(SCRIPTS, posixpath.basename(path))
    return installs([as_shell(code, path)]) if is_script else Installs()


def _of_folder(code: Revision, paths: list[str]) -> list[Declaration]:
    """The file that the README names, or else the most exact, is first."""
    told = {path: _installs_of(code, path) for path in paths}
    named = [x for p in paths if prose.is_readme(p) for x in named_files(code, p, told[p])]
    told |= {path: _installs_of(code, path) for path in named}
    names = {path: named_files(code, path, each) for path, each in told.items()}
    scripts = [path for path in named if path.endswith(".sh")]  # one may only fetch the data
    named = [x for path in named for x in (names[path] if path in scripts else [path])]
    extras = {name_of(extra) or extra for each in told.values() for extra in each.extras}
    others = {name for each in names.values() for name in each}
    files = {each.path: each for each in read_files(code, {*paths, *others})}
    for path in sorted(others - files.keys()):  # a list may have any name
        if not path.endswith(".sh"):
            files[path] = _as_list(code, path)
    for path, each in files.items():
        chosen = [x for group, x in each.optional if group and {group, ALL_EXTRAS} & extras]
        files[path] = _completed(each, Declaration(path, tuple(chosen)))
    for path, each in files.items():
        files[path] = _completed(each, *(files[p] for p in _projects_of(path) if p in files))
    for path, each in files.items():
        parts = [files[name] for name in names.get(path, []) if name in files]
        if parts and not prose.is_readme(path):
            files[path] = _completed(each, *(x for x in parts if not is_secondary(x.path)))
    found = [each for each in files.values() if each.path in {*paths, *named, *scripts}]
    main = [each for each in found if _lines(each) and not is_secondary(each.path)]
    main = [each for each in main if each.path in named] or main
    if not main:
        return found
    best = max(main, key=lambda each: len(_pinned(each) & set(map(name_of, _lines(main[0])))))
    first = _completed(best, main[0]) if best is not main[0] else best
    return [first, *(each for each in found if each is not best)]


def _as_list(code: Revision, path: str) -> Declaration:
    try:
        return read_list(code, path)
    except MALFORMED:
        return Declaration(path, unusable=("(the whole file)",))


def _projects_of(lock: str) -> list[str]:
    folder, name = posixpath.split(lock)
    kinds = (projects for kind, projects in _LOCKED_BY.items() if re.fullmatch(kind, name))
    return [posixpath.join(folder, project) for project in next(kinds, ())]


def _lines(declared: Declaration) -> tuple[str, ...]:
    return (*declared.requirements, *declared.constraints, *declared.conda)


def _pinned(declared: Declaration) -> set[str]:
    return {name_of(x) for x in _lines(declared) if re.match(r"[^;<>!~]*(?:=\s*\d|@)", x)}


def _completed(first: Declaration, *others: Declaration) -> Declaration:
    """With the others' packages. Where both name one, the version is the first's."""
    for other in others:
        has = set(map(name_of, _lines(first)))
        asked = set(map(name_of, first.requirements))
        sources = {name_of(x): x for x in first.constraints if re.match(r"[^;]*@", x)}
        more = [sources.get(name_of(x), x) for x in other.requirements if name_of(x) not in asked]
        first = replace(
            first,
            requirements=(*first.requirements, *more),
            constraints=(
                *first.constraints,
                *(x for x in other.constraints if name_of(x) not in has),
            ),
            conda=(*first.conda, *(x for x in other.conda if name_of(x) not in has)),
            unusable=tuple(dict.fromkeys((*first.unusable, *other.unusable))),
            python=first.python or other.python,
        )
    return first
