"""Small changes to a recipe, each in answer to one kind of error."""

import datetime
import re
from collections.abc import Callable
from typing import Any

from packaging.requirements import Requirement

from rra.base.requirements import name_of
from rra.environment.errors import AFTER_THE_DATE, error_kind
from rra.environment.names import curated, from_conda, is_standard, on_conda, providers
from rra.environment.removals import last_worked
from rra.environment.wants import candidates, python_spec, unpinned
from rra.records.manifest import FixKind, Recipe

_STEP = datetime.timedelta(days=180)
_MOST_LATER = 4 * _STEP
_MISSING = re.compile(
    r"No module named '?([\w]+)(?!['\w]*\.)|(?:Missing optional dependency|[Ii]nstall) ['`]?(\w+)"
)
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_BUILD = re.compile(r"Failed to (?:download and )?build `([\w.-]+)")
_NO_WHEEL = re.compile(
    r"(?:versions of )?([\w.-]+)(?:[=<>!]=?\S+)? ha(?:s|ve) no (?:usable wheels|wheels with)"
)
_ABSENT = re.compile(
    r"no versions of ([\w.-]+)|([\w.-]+) was not found in the package registry"
    r"|No matching distribution found for ([\w.-]+)"
)
_TOO_EARLY = re.compile(
    r"Because (?:only ([\w.-]+)\S* is available|there is no version of ([\w.-]+)\S*)"
    r" and you require"
)
_HARDWARE = r"\+(?:cpu|cu|rocm|xpu|pt\d|torch\d)[\w.]*"
_OF_VERSIONS = re.compile(
    r"ImportError|ModuleNotFoundError|AttributeError: (?:module|type object|'(?:DataFrame|Series|"
    r"module|Graph|DiGraph|Axes\w*)' object)|unexpected keyword argument|binary incompatibility"
    r"|Weights only load failed|DeprecationWarning|could not find function|is not an exported"
)
LACKS_A_LIBRARY = re.compile(r"not found in compile time|not compiled with (?:MKL|LAPACK)")
_OF_PYTHON = re.compile(
    r"SyntaxError|TabError|name '(?:xrange|unicode|raw_input|long|basestring)' is not defined"
    r"|has no attribute '(?:iteritems|itervalues|has_key)'"
    # What later Pythons refuse, as in Hydra's options (3.14) and its dataclasses (3.11).
    r"|badly formed help string|mutable default .* use default_factory|Population must be a seq"
    r"|There is no current event loop in thread 'MainThread'|no attribute 'find_module'"
)


def with_fix(recipe: Recipe, kind: FixKind, why: str, **changes: Any) -> Recipe:
    return _with_fixes(recipe, [*_fixes(recipe), (kind, why)], **changes)


def _with_fixes(recipe: Recipe, fixes: list[tuple[FixKind, str]], **changes: Any) -> Recipe:
    kinds, texts = zip(*fixes, strict=True)
    return recipe.model_copy(update={**changes, "fix_kinds": kinds, "mends": texts})


def _fixes(recipe: Recipe) -> list[tuple[FixKind, str]]:
    if len(recipe.fix_kinds) == len(recipe.mends):
        return list(zip(recipe.fix_kinds, recipe.mends, strict=True))
    return [  # the first release stored only the words
        ("added" if re.search(" added|is built with", text) else "replaced", text)
        for text in recipe.mends
    ]


def version_fixes(recipe: Recipe) -> list[str]:
    """In words, those of its fixes that change a version or a build, and so can move results."""
    return [text for kind, text in _fixes(recipe) if kind != "added"]


def _has(recipe: Recipe, name: str) -> bool:
    return name in map(name_of, recipe.requirements) or on_conda(name) in map(name_of, recipe.conda)


def _add_missing(recipe: Recipe, error: str) -> Recipe | None:
    """The scan of imports is only a lower bound."""
    found = _MISSING.search(error)
    if not found or _BUILD.search(error):
        return None
    module = found[1] or found[2]
    declared = [name for name in candidates(module) if name in map(name_of, recipe.constraints)]
    names = declared or providers(module)
    if module == "pkg_resources" and "setuptools<80" not in recipe.requirements:
        more = "setuptools<80"  # the last to ship it
    elif names and not any(_has(recipe, name) for name in names):
        more = names[0]
    else:
        return None
    why = f"{more} added, which a run needs"
    return with_fix(recipe, "added", why, requirements=(*recipe.requirements, more))


def _add_program(recipe: Recipe, error: str) -> Recipe | None:
    """A package that the authors pinned may be run and never imported."""
    found = re.search(r"([\w.-]+): (?:command )?not found", error)
    name = name_of(found[1]) if found else ""
    if name not in map(name_of, recipe.constraints) or _has(recipe, name):
        return None
    why = f"{name} added, which a run needs"
    return with_fix(recipe, "added", why, requirements=(*recipe.requirements, name))


def _add_from_conda(recipe: Recipe, error: str) -> Recipe | None:
    in_r = re.search(r"no package called .([\w.]+)|[Pp]ackage .([\w.]+). (?:is )?required", error)
    names = [f"r-{(in_r[1] or in_r[2]).lower()}"] if in_r else []
    if re.search("not found|No such file|Unable to find|unable to execute", error):
        names += [name for name in curated("programs") if re.search(rf"\b{name}\b", error)]
    if not names or _has(recipe, names[0]):
        return None
    why = f"{names[0]} added from conda-forge"
    return with_fix(recipe, "added", why, conda=(*recipe.conda, names[0]))


def _other_opencv(recipe: Recipe, error: str) -> Recipe | None:
    old = next((r for r in recipe.requirements if name_of(r) in providers("cv2")), "")
    new = old
    if re.search(r"lib(GL|SM|gthread|glib|X)\S*\.so", error) and "headless" not in old:
        new = old.replace("python", "python-headless", 1)
    elif re.search(r"module 'cv2\S*' has no attribute", error) and "contrib" not in old:
        new = old.replace("opencv", "opencv-contrib", 1)
    if new == old or name_of(old) in map(name_of, recipe.forks):
        return None
    requirements = tuple(new if line == old else line for line in recipe.requirements)
    why = f"{name_of(new)} in place of {name_of(old)}"
    return with_fix(recipe, "replaced", why, requirements=requirements)


def _help_a_build(recipe: Recipe, error: str) -> Recipe | None:
    """An old setup.py imports what it never declared."""
    built, missing = _BUILD.search(error), _NO_MODULE.search(error)
    if not built or not missing:
        return None
    name = name_of(built[1])
    known = (
        "setuptools<80" if missing[1] == "pkg_resources" else next(iter(providers(missing[1])), "")
    )
    known = missing[1] if missing[1] in ("pip", "wheel") else known
    need = next((r for r in recipe.requirements if name_of(r) == known), known)
    if not need or need in recipe.build_needs.get(name, ()):
        return None
    needs = recipe.build_needs | {name: (*recipe.build_needs.get(name, ()), need)}
    return with_fix(recipe, "added", f"{name} is built with {need}", build_needs=needs)


def _later_release(recipe: Recipe, error: str) -> Recipe | None:
    """Wheels often came after the release, or with the next patch."""
    found = _NO_WHEEL.search(error) or _BUILD.search(error)
    if not found or not recipe.date or _is_pinned(recipe, name := name_of(found[1])):
        return None
    return _allow_later(recipe, recipe.date, name)


def _later_for_a_pin(recipe: Recipe, error: str) -> Recipe | None:
    """Authors who work on a package's next release may ask for it before it is out."""
    found = _TOO_EARLY.match(error)
    if not found or not recipe.date or not error.endswith(AFTER_THE_DATE):
        return None
    return _allow_later(recipe, recipe.date, name_of(found[1] or found[2]))


def _allow_later(recipe: Recipe, date: datetime.date, name: str) -> Recipe | None:
    until = recipe.later.get(name, date) + _STEP
    if until > date + _MOST_LATER:
        return None
    later = recipe.later | {name: until}
    fixes = [fix for fix in _fixes(recipe) if fix[0] != "later"]
    for package, day in later.items():
        fixes.append(("later", f"{package} may be as new as {day}, to get one that installs"))
    return _with_fixes(recipe, fixes, later=later)


def _is_pinned(recipe: Recipe, name: str) -> bool:
    return name in map(name_of, recipe.forks) or any(
        name_of(r) == name and "==" in r for r in (*recipe.requirements, *recipe.constraints)
    )


def take_from_conda(recipe: Recipe, versions: dict[str, str], why: str) -> Recipe:
    """`versions` maps a Python package to a conda version specifier, which may be empty."""
    specs = [on_conda(name) + version for name, version in versions.items()]
    requirements = tuple(line for line in recipe.requirements if name_of(line) not in versions)
    conda = tuple(dict.fromkeys([python_spec(recipe.python), *recipe.conda, *specs]))
    return with_fix(recipe, "replaced", why, requirements=requirements, conda=conda)


def _conda_has_it(recipe: Recipe, error: str) -> Recipe | None:
    found = _ABSENT.search(error) or _NO_WHEEL.search(error) or _BUILD.search(error)
    name = name_of(next(filter(None, found.groups()))) if found else None
    if recipe.conda_python and re.search("multiarray|compiled against API|dtype size", error):
        name = "numpy"  # what conda-forge compiled needs its own
    if not name or name in (n for spec in recipe.conda for n in from_conda(name_of(spec))):
        return None
    if _is_pinned(recipe, name):  # another Python may well have that version
        return None
    lines = [Requirement(line) for line in recipe.requirements if name_of(line) == name]
    version = str(lines[0].specifier) if lines else ""
    return take_from_conda(recipe, {name: version}, f"{name} comes from conda-forge")


def _public_builds(recipe: Recipe, error: str) -> Recipe | None:
    """The index of a build for some hardware cannot be reached, or no longer has it."""
    if not re.search(rf"(?:no version of|distribution found for) \S+{_HARDWARE}", error):
        return None
    changes = {
        key: tuple(re.sub(_HARDWARE, "", line) for line in getattr(recipe, key))
        for key in ("requirements", "constraints")
    }
    if changes == {"requirements": recipe.requirements, "constraints": recipe.constraints}:
        return None
    why = "the public builds of the same releases, since no index had those that are pinned"
    return with_fix(recipe, "replaced", why, **changes)


def _loosen_conda(recipe: Recipe, error: str) -> Recipe | None:
    """The channel has few old builds. First the packages' versions go, then R's."""
    if error_kind(error) != "conda-conflict":
        return None
    if re.search(r"No candidates were found for (?:python |[\w.-]+ \*)", error):
        return None  # no version would help
    for kept, what in (({"python", "r-base"}, "packages"), ({"python"}, "R")):
        conda = tuple(
            spec if name_of(spec) in kept else re.split("[=<>! ]", spec)[0] for spec in recipe.conda
        )
        series = tuple(re.sub(r"^(r-base=\d+\.\d+)\..*", r"\1", spec) for spec in recipe.conda)
        if what == "R" and series != recipe.conda:
            conda, what = series, "R, so another of its series is taken"
        if conda != recipe.conda:
            why = f"conda-forge lacks the declared versions of {what}"
            return with_fix(recipe, "relaxed", why, conda=conda)
    return None


def _relax_a_pin(recipe: Recipe, error: str) -> Recipe | None:
    """One at a time, and only those that the error names."""
    pins = {name_of(r): r for r in (*recipe.constraints, *recipe.requirements) if unpinned(r) != r}
    named = [name for name in map(name_of, re.findall(r"[A-Za-z][\w.-]*\w", error)) if name in pins]
    # In "pandas depends on numpy>=1.20", numpy is the pin that is in the way.
    below = [
        name for name in map(name_of, re.findall(r"depends? on ([\w.-]+)", error)) if name in pins
    ]
    if not named:
        return None
    name = (below or named)[0]
    return with_fix(
        recipe,
        "relaxed",
        f"{pins[name]} relaxed",
        requirements=tuple(unpinned(r) if name_of(r) == name else r for r in recipe.requirements),
        constraints=tuple(line for line in recipe.constraints if name_of(line) != name),
    )


_FIXES: tuple[Callable[[Recipe, str], Recipe | None], ...] = (
    _loosen_conda,
    _public_builds,
    _other_opencv,
    _add_from_conda,
    _add_missing,
    _add_program,
    _help_a_build,
    _later_release,
    _conda_has_it,
)


def fixed(recipe: Recipe, error: str, *, relax: bool = False) -> Recipe | None:
    """The recipe with the first fix that answers this error."""
    steps = (*_FIXES, _later_for_a_pin, _relax_a_pin) if relax else _FIXES
    return next(filter(None, (step(recipe, error) for step in steps)), None)


def _other_builds(recipe: Recipe, error: str) -> Recipe | None:
    """First the builds go, then the versions of what was not asked for."""
    if error_kind(error) != "conda-conflict" or not recipe.conda_builds:
        return None
    versions = tuple(" ".join(spec.split()[:2]) for spec in recipe.conda_builds)
    if versions != recipe.conda_builds:
        why = "conda-forge cannot give the same builds, so others of the same versions are taken"
        return with_fix(recipe, "replaced", why, conda_builds=versions)
    why = "conda-forge cannot give all those versions, so only what was asked for keeps its own"
    return with_fix(recipe, "relaxed", why, conda_builds=())


def fixed_exactly(recipe: Recipe, error: str) -> Recipe | None:
    """For the versions of an environment that worked: what the machine gave it may be added."""
    steps = (
        _other_builds,
        _loosen_conda,
        _add_from_conda,
        _add_missing,
        _add_program,
        _help_a_build,
    )
    return next(filter(None, (step(recipe, error) for step in steps)), None)


def blames_python(error: str) -> bool:
    missing = re.search(r"No module named '?(\w+)|from '(\w+)' \(|module '(\w+)' has no", error)
    module = next(filter(None, missing.groups())) if missing else ""
    return bool(_OF_PYTHON.search(error)) or is_standard(module)


def blames_environment(recipe: Recipe, error: str) -> bool:
    """Whether another environment might get a failed run further."""
    if blames_python(error) or fixed(recipe, error) or LACKS_A_LIBRARY.search(error):
        return True
    if (when := last_worked(error)) and when < (recipe.date or datetime.date.max):
        return True
    missing = _NO_MODULE.search(error)
    if missing and not any(_has(recipe, name) for name in candidates(missing[1])):
        return False  # no recipe installs a name that is neither declared nor known
    return bool(_OF_VERSIONS.search(error) and (recipe.requirements or recipe.conda))
