"""Dependency files that the installer refuses, or that install on one machine only."""

import posixpath
import re
import tomllib
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement

from rra.base.requirements import name_of
from rra.base.units import listed
from rra.checks.code.sources import needed_by
from rra.checks.dependencies.declared import DeclaredPackages
from rra.codebase.dependencies.entries import ListEntry, Unreadable, entries, included
from rra.codebase.dependencies.lists import listing_row
from rra.codebase.dependencies.mentions import line_of
from rra.environment.facts import named, table
from rra.environment.names import curated, is_standard
from rra.environment.wants import candidates
from rra.records.checked import finding
from rra.records.results import Finding, Severity

_ONE_SYSTEM = {"libcxx", "vc", "vs2015-runtime", "ucrt", "m2w64-gcc-libs", "winpty", "libcxxabi"}
_BUILD = re.compile(r"\S+?=+[^=]+=\S*h[\da-f]{3,}\S*")
_NAMES_A_SYSTEM = r"(?i)linux|win|mac|osx|darwin|lock"
_OTHER_INDEX = re.compile(
    r"--(?:extra-)?index-url|--find-links|(?m:^[\s-]*-[fi]\s)|\[\[(?:tool\.\w+\.)?(?:index|source)"
)


def list_faults(declared: DeclaredPackages) -> Iterator[Finding]:
    code, done = declared.code, set[ListEntry]()
    for path in declared.lists:
        if b"\0" in (code.read(path) or b"")[:8]:
            message = (
                "This is saved as UTF-16, as PowerShell's `>` does. Not every tool can read it."
            )
            yield finding("file-encoding", "note", path, 1, message, "Save it as UTF-8.")
        try:
            found = [each for each in entries(code, path) if each not in done]
        except Unreadable as error:
            message = f"conda cannot read this file: {error}."
            yield finding(
                "requirement-invalid", "error", path, error.line, message, "Fix the YAML."
            )
            continue
        done.update(found)
        yield from _of_one_system(path, found)
        rows = [each for each in found if not each.for_conda and listing_row(each.text)]
        if rows and not path.endswith((".yml", ".yaml")):
            yield from _listing(declared, path, rows)
            continue
        for entry in found:
            yield from () if entry.for_conda else _pip_line(declared, entry)
    for each in declared.files:
        if each.path not in declared.lists and not each.path.endswith((".txt", ".in", ".lock")):
            # Poetry's own forms need not be pip's, so only lines that stand in the file count.
            written = [line for line in each.unusable if line in code.text(each.path)]
            yield from _project(declared, each.path, [*each.requirements, *written])


def _invalid(entry: ListEntry, message: str, fix: str, severity: Severity = "error") -> Finding:
    return finding("requirement-invalid", severity, entry.path, entry.line, message, fix)


def _listing(declared: DeclaredPackages, path: str, rows: list[ListEntry]) -> Iterator[Finding]:
    name = re.escape(posixpath.basename(path))
    is_for_conda = declared.context.says(rf"--file[ =]\S*{name}") or "conda" in path.lower()
    if not is_for_conda:
        message = (
            f"pip refuses {rows[0].text!r}: this is how conda, or `pip list`, writes a package."
        )
        fix = "Write name==version (`pip list --format=freeze` does), or use an environment.yml."
        yield _invalid(rows[0], message, fix)
    elif from_pip := [each for each in rows if "pypi" in each.text]:
        message = f"conda cannot install {from_pip[0].text}, which came from pip."
        yield _invalid(
            from_pip[0], message, "Use `conda env export --no-builds`, which has a pip part."
        )


def _project(declared: DeclaredPackages, path: str, lines: list[str]) -> Iterator[Finding]:
    if path.endswith((".toml", "Pipfile")):
        try:
            tomllib.loads(declared.code.text(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            at = re.search(r"line (\d+)", str(error))
            yield _invalid(
                ListEntry(path, int(at[1]) if at else 1, ""),
                f"This is not valid TOML: {error}.",
                "Fix it.",
            )
    for line in (line for line in lines if line[:1].isalnum()):
        entry = ListEntry(path, line_of(declared.code, path, name_of(line)) or 1, line)
        yield from _pip_line(declared, entry)


def _pip_line(declared: DeclaredPackages, entry: ListEntry) -> Iterator[Finding]:
    line = entry.text
    if other := included(entry):
        if re.search(r"\bfile:(?!//)", line):
            fix = f"Write {line.replace('file:', '')}."
            yield _invalid(entry, "pip no longer takes `file:` before a relative path.", fix)
        elif other not in declared.code.tree and "://" not in line:
            yield _invalid(
                entry, f"This includes {other}, which is not in the repository.", "Commit it."
            )
    elif local := re.search(r"(?:^|[\s=@])(?:file://(?!.*\$\{)|/(?=\w+/)|[A-Z]:\\)\S*", line):
        yield finding(
            "absolute-path",
            "error",
            entry.path,
            entry.line,
            f"This installs from {local[0].strip(' =@')[:80]}, a "
            "folder of the machine where the list was made.",
            "Write name==version. `pip list --format=freeze` does.",
        )
    elif not re.match(r"[-.]|\S*(?:://|/)|\S+\.(?:whl|zip|tar\.gz)$|git\+|.*\$\{", line):
        try:
            requirement = Requirement(re.sub(r"\s--\w.*", "", line))
        except InvalidRequirement:
            fix = "Write name==version, and put # before any other words."
            yield _invalid(entry, f"pip cannot parse {line[:80]!r}.", fix)
        else:
            yield from () if requirement.url else _requirement(declared, entry, requirement)


def _requirement(
    declared: DeclaredPackages, entry: ListEntry, requirement: Requirement
) -> Iterator[Finding]:
    name, refused = name_of(requirement.name), table("refused")
    is_stub = name == "sklearn" and str(requirement.specifier) == "==0.0"  # that one still installs
    if name in refused and not is_stub:
        fix = f"Write {refused[name]}." if refused[name] else "Remove the line."
        yield _invalid(entry, f"{name} cannot be installed under that name.", fix)
    elif name == "python":
        yield _invalid(
            entry, "pip cannot install Python itself.", "State the version in .python-version."
        )
    elif (
        is_standard(requirement.name) and name not in named("backports") and not requirement.marker
    ):
        message = f"{name} is part of Python. pip finds no such package, or a stranger's."
        yield _invalid(entry, message, "Remove the line.")
    elif re.search(r"==[\d.]+\+\w", str(requirement.specifier)):
        texts = [declared.code.text(path) for path in (entry.path, *declared.lists)]
        if not any(map(_OTHER_INDEX.search, texts)):
            is_documented = declared.context.says(
                r"download\.pytorch\.org|--(?:extra-)?index-url|--find-links|whl"
            )
            yield _invalid(
                entry,
                f"The default index has no {requirement}: it holds no versions with a + tag.",
                "Add the --extra-index-url that has it, or pin the version without the tag.",
                "note" if is_documented else "error",
            )


def _is_for_one_system(entry: ListEntry) -> bool:
    name = name_of(entry.text)
    if entry.for_conda:  # conda has MKL's packages for every Intel system
        return name in _ONE_SYSTEM or (name in curated("elsewhere") and not name.startswith("mkl"))
    installs_anywhere = ("appnope", "distribute", "win-inet-pton", "wincertstore")
    is_odd = name in curated("elsewhere") and name not in (*table("refused"), *installs_anywhere)
    return is_odd and ";" not in entry.text and not name.startswith("mkl")


def _of_one_system(path: str, found: list[ListEntry]) -> Iterator[Finding]:
    """All at once: fixing them one failed install at a time is what makes people give up."""
    bound = list(filter(_is_for_one_system, found))
    built = [each for each in found if each.for_conda and _BUILD.fullmatch(each.text)]
    if first := min((*bound, *built), key=lambda each: each.line, default=None):
        faults = [f"{len(built)} of its pins name a build"] if built else []
        if bound:
            faults.append(f"it asks for {listed([name_of(each.text) for each in bound], 6)}")
        yield finding(
            "platform-bound",
            "note" if re.search(_NAMES_A_SYSTEM, path) else "warning",
            first.path,
            first.line,
            f"This file installs only on the system that made it: {', and '.join(faults)}.",
            "Export with --no-builds, and keep only the packages that the code needs."
            if first.for_conda
            else "Remove such packages, or give each a marker such as `; sys_platform == 'win32'`.",
        )


def build_imports(declared: DeclaredPackages) -> Iterator[Finding]:
    """pip builds in an environment of its own, which has only what pyproject.toml asks for."""
    context = declared.context
    if context.says(r"no-build-isolation|python[\d.]* +setup\.py"):
        return
    for module in (each for each in context.modules if posixpath.basename(each.path) == "setup.py"):
        project = module.path.removesuffix("setup.py") + "pyproject.toml"
        build = re.search(r"(?ms)^\[build-system\].*?(?=^\[\w|\Z)", declared.code.text(project))
        requires = re.findall(r"""["']([\w.-]+)""", build[0] if build else "")
        has = {"", "setuptools", "wheel", *map(name_of, requires)}
        is_capped = build and re.search(r"setuptools[^\"']*(<|==)", build[0])
        is_for_pip = module.path == "setup.py" or module.calls(r"(?:.*\.)?setup")
        for each in needed_by(module) if is_for_pip else ():
            is_there = is_standard(each.top) or context.graph.homes(each.top)
            if each.top == "pkg_resources" and not is_capped:
                message = "setup.py imports pkg_resources, which setuptools 82 no longer has."
                fix = "Use importlib.metadata or packaging, or build with setuptools<80."
            elif each.always and not is_there and has.isdisjoint(candidates(each.top)):
                message = f"setup.py imports {each.top}, which pip's build environment lacks."
                fix = "Add it to [build-system] requires, or tell readers --no-build-isolation."
            else:
                continue
            yield finding("build-import", "warning", each.path, each.line, message, fix)
            break
