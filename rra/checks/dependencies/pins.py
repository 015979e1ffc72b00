"""Versions that contradict each other, the Python, the GPU or the code."""

import ast
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from rra.base.requirements import name_of
from rra.base.units import listed
from rra.checks.dependencies.declared import DeclaredPackages, exact
from rra.codebase.dependencies.entries import Unreadable, entries
from rra.codebase.dependencies.packaging_files import python_bounds
from rra.environment.facts import last_python, oldest_numpy, torch_of
from rra.environment.findings import clash, clashes
from rra.environment.removals import removed_from
from rra.records.checked import finding
from rra.records.results import Finding, Severity

_ALTERNATIVE = re.compile(
    r"(?i)win|mac|osx|linux|[cg]pu|cu(?:da)?\d*\b|\d|old|legacy|min|lock|colab"
)
_A_PYTHON = r"(?i)python\W{0,12}(?:version\W{0,3})?[23]\.\d|python ?2"
_OLDEST_IN_USE = Version("3.11")
_OLD_CUDA = re.compile(
    r"(?m)^[^#\n]{0,40}?([\w.-]{1,40}==?[\d.]+\+cu(?:[89]\d|10\d)\b|cudatoolkit==?(?:[89]|10)\.\d+)"
)


def disagreements(declared: DeclaredPackages) -> Iterator[Finding]:
    """Among the files of one folder, unless their names say that they are alternatives."""
    paths = [e.path for e in declared.files if not _ALTERNATIVE.search(posixpath.basename(e.path))]
    for first, second in combinations(paths[:40], 2):
        kinds = {posixpath.splitext(path)[1] for path in (first, second)}
        is_pair = len(kinds) > 1 or "requirements.txt" in map(posixpath.basename, (first, second))
        is_beside = posixpath.dirname(first) == posixpath.dirname(second)
        if is_pair and is_beside and (odd := clashes(declared.pins[first], declared.pins[second])):
            message = f"It disagrees with {second}: {listed(list(odd.values()), 4)}."
            fix = "Keep one file, with the versions that gave the paper's numbers."
            name = next(iter(odd))
            yield declared.finding(first, name, "declarations-disagree", "warning", message, fix)


def conflicts(declared: DeclaredPackages) -> Iterator[Finding]:
    for each in declared.files:
        pins = declared.pins[each.path]
        for name, other, need in islice(_unmet_needs(pins), 1):
            message = f"{pins[name]} needs {need}, but {pins[other]} is pinned."
            fix = "Pin a set that installs together."
            yield declared.finding(each.path, other, "pins-conflict", "error", message, fix)
    for path in declared.lists:
        with suppress(Unreadable):
            yield from _pinned_twice(declared, path)


def _unmet_needs(pins: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """A package, another whose pin is in its way, and what it needs of that one."""
    versions = {name: version for name, line in pins.items() if (version := exact(line))}
    for name, version in versions.items():
        low, has = oldest_numpy(name, version), versions.get("numpy")
        if low and has and has.release < low.release[: len(has.release)]:
            yield name, "numpy", f"numpy>={low}"
        series, has = torch_of(version) if name == "torchvision" else None, versions.get("torch")
        if series and has and has.release[:2] != Version(series).release:
            yield name, "torch", f"torch {series}"


def _pinned_twice(declared: DeclaredPackages, path: str) -> Iterator[Finding]:
    seen: dict[str, str] = {}
    for entry in entries(declared.code, path):
        with suppress(InvalidRequirement):
            if entry.for_conda or Requirement(entry.text).marker:
                continue
            earlier = seen.setdefault(name_of(entry.text), entry.text)
            if earlier != entry.text and clash(earlier, entry.text):
                message = f"{entry.text} contradicts {earlier}, which is asked for too."
                yield finding(
                    "pins-conflict", "error", entry.path, entry.line, message, "Keep one."
                )


def missing_wheels(declared: DeclaredPackages) -> Iterator[Finding]:
    """For pip's pins only: conda chooses a Python that fits."""
    is_hinted = "<" in python_bounds(declared.code) or declared.context.says(_A_PYTHON)
    for each in declared.files:
        pins = [(name_of(line), line, exact(line)) for line in each.requirements]
        lasts = [(last_python(n.removesuffix("-gpu"), v), n, line) for n, line, v in pins if v]
        oldest = min(((last, n, line) for last, n, line in lasts if last), default=None)
        if not oldest:
            continue
        (last, name, line), python = oldest, each.python or declared.python
        severity: Severity
        if python and Version(python) > last:
            message = f"{line} has no wheel for Python {python}, which is the version stated."
            is_obeyed = each.python or declared.code.text(".python-version")
            severity = "error" if is_obeyed else "warning"
        elif not python and not is_hinted:
            message = f"{line} has no wheel after Python {last}, and no Python version is stated."
            severity = "warning" if last < _OLDEST_IN_USE else "note"
        else:
            continue
        fix = "State the Python that gave the paper's numbers, in .python-version and the README."
        yield declared.finding(each.path, name, "python-version", severity, message, fix)


def old_cuda(declared: DeclaredPackages) -> Iterator[Finding]:
    for path in declared.lists:
        if found := _OLD_CUDA.search(text := declared.code.text(path)):
            line = text.count("\n", 0, found.end()) + 1
            message = f"{found[1]} has no kernels for GPUs from 2020 on (A100, RTX 30 and later)."
            fix = "Name the GPU that was used, and a CUDA 11 or later build that also works."
            yield finding("old-cuda", "warning", path, line, message, fix)


def removed_names(declared: DeclaredPackages) -> Iterator[Finding]:
    """Where NumPy is declared, and neither a pin nor an old Python holds it back."""
    pins = [pin for of_file in declared.pins.values() for pin in of_file.items()]
    lines = [line for name, line in pins if name == "numpy"]
    # Another package's old pin may bring an old NumPy.
    is_held = any(exact(line) for _, line in pins) and not any(map(exact, lines))
    if not lines or is_held or (declared.python and Version(declared.python) < Version("3.9")):
        return
    gone = {
        name: version
        for name, version in removed_from("numpy").items()
        if all(_allows(line, version) for line in lines)
    }
    for module in (each for each in declared.context.modules if not each.faults):
        uses = [node for node in module.all(ast.Attribute) if isinstance(node.ctx, ast.Load)]
        for node in [n for n in uses if module.name(n) in gone and not module.conditions(n)][:1]:
            name = module.name(node)
            message = f"{name} was removed in NumPy {gone[name]}, and no pin keeps an older one."
            fix = "Pin the NumPy that gave the paper's numbers, or use the name that replaced it."
            yield module.finding(node, "removed-api", "warning", message, fix)


def _allows(line: str, version: str) -> bool:
    pinned, specifier = exact(line), Requirement(line.split("\n")[0]).specifier
    return pinned >= Version(version) if pinned else any(v in specifier for v in (version, "2.99"))
