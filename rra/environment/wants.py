"""What one declaration, with the code's imports and the plan's overrides, asks to be installed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from rra.base.requirements import name_of
from rra.environment.names import curated, from_conda, is_known, is_standard, meant, providers
from rra.environment.other_files import alike, offered, others_of
from rra.records.plan import Overrides
from rra.records.survey import Declaration, Needed, Survey

TORCH_INDEXES = "https://download.pytorch.org/whl"


@dataclass
class Wants:
    requirements: dict[str, str] = field(default_factory=dict)  # by canonical name, like the next
    constraints: dict[str, str] = field(default_factory=dict)
    conda: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    altered: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)  # imports that no package is named for


def third_party(survey: Survey, python: str = "3.99") -> list[Needed]:
    return [needed for needed in survey.needed if not is_standard(needed.module, python)]


def candidates(module: str) -> list[str]:
    """Names under which a list may have declared the module."""
    name = name_of(module)
    return [*providers(module), name, f"py{name}", f"python-{name}"]


def unpinned(text: str) -> str:
    requirement = Requirement(text)
    requirement.specifier = SpecifierSet()
    return str(requirement)


def wants(declared: Declaration, survey: Survey, overrides: Overrides, python: str) -> Wants:
    found = Wants()
    own = set(map(name_of, survey.own_packages))
    for table, lines in (
        (found.constraints, [h for h in declared.hearsay if is_known(meant(name_of(h)))]),
        (found.constraints, declared.constraints),
        (found.requirements, declared.requirements),
    ):
        for name, line in _cleaned(lines, python, found, bool(survey.indexes)):
            if name not in own:
                table[name] = _merged(table[name], line) if name in table else line
    unknown = _translate_conda(declared, found)
    for line in overrides.packages:
        found.requirements[name_of(line)] = line
        found.constraints.pop(name_of(line), None)
    opencvs = [name for name in providers("cv2") if name in found.requirements]
    opencvs.sort(key=lambda name: "contrib" not in name)
    for name in opencvs[1:]:  # they overwrite each other
        found.dropped.append(found.requirements.pop(name))

    bare = Survey(own_packages=survey.own_packages, indexes=survey.indexes)
    others = others_of(declared, survey) if survey.needed else []
    elsewhere = [wants(each, bare, Overrides(), python).constraints for each in others]
    is_a_file = any(each.path == declared.path for each in survey.declared)
    told = dict(_cleaned(reversed(offered(survey)), python, Wants(), bool(survey.indexes)))
    said = [line for each in survey.declared for line in each.hearsay]
    heard = {name: x for name, x in _cleaned(said, python, Wants(), False) if is_known(name)}
    versions = heard | {name: line for name, line in told.items() if line != name}
    for needed in third_party(survey, python):
        names = _names_for(needed, [found.requirements, found.constraints, *elsewhere])
        if unknown.keys().isdisjoint(names):
            _take_over(names, found, elsewhere, versions if is_a_file else {}, overrides)
        if found.requirements.keys().isdisjoint(names):
            named = [name for name in names if name in found.constraints]
            if chosen := named[:1] or providers(needed.module)[:1]:
                line = found.constraints.get(chosen[0], "")
                found.requirements[chosen[0]] = line if "@" in line else chosen[0]
            elif spec := next((unknown.pop(name) for name in names if name in unknown), None):
                found.conda += (
                    [spec] if python_spec(python) in found.conda else [python_spec(python), spec]
                )
            else:
                found.unmatched += [] if needed.has_namesake else [needed.module]
                continue
        found.imports += [needed.module] if needed.always else []
    if found.unmatched:  # a module can have any name, so it may come from any of these
        for name, line in told.items():
            if not is_known(name) and name not in own:
                found.requirements.setdefault(name, name if name in found.constraints else line)
    found.conda += [unknown.pop(name) for name in curated("programs") if name in unknown]
    found.dropped += unknown.values()
    if overrides.conda:
        _take_plans_conda(overrides.conda, python, found)
    for tool in survey.tools:
        found.requirements.setdefault(tool, tool)
    return found


def torch_indexes(lines: str) -> list[str]:
    """A pin such as torch==2.1.0+cu121 names the one index that has it."""
    tags = re.findall(r"(?mi)^torch(?:vision|audio)? ?==[\d.]+\+(cpu|cu\d+|rocm[\d.]+)", lines)
    return [f"{TORCH_INDEXES}/{tag}" for tag in tags]


def _names_for(needed: Needed, tables: list[dict[str, str]]) -> list[str]:
    names = candidates(needed.module)
    if providers(needed.module) or needed.has_namesake:
        return names
    if any(name in table for table in tables for name in names):
        return names
    return names + next(filter(None, (alike(needed.module, table) for table in tables)), [])[:1]


def _take_over(
    names: list[str],
    found: Wants,
    elsewhere: list[dict[str, str]],
    told: dict[str, str],
    overrides: Overrides,
) -> None:
    """An import that the file lacks is as another file has it. A README adds to a bare name."""
    stated = found.requirements | found.constraints
    if name := next((name for name in names if name in stated), None):
        is_open = found.requirements.get(name, name).lower() == stated[name].lower() == name
        if (
            is_open
            and told.get(name, name) != name
            and name not in map(name_of, overrides.packages)
        ):
            table = found.requirements if "@" in told[name] else found.constraints
            table[name] = told[name]
        return
    said = [(name, table[name]) for table in elsewhere for name in names if name in table]
    for name, line in sorted(said, key=lambda each: name_of(each[1]) == each[1].lower())[:1]:
        if line.lower() != name or not is_known(name):
            found.constraints[name] = line


def python_spec(python: str) -> str:
    return f"python={python}"


def _take_plans_conda(specs: tuple[str, ...], python: str, found: Wants) -> None:
    names = set(map(name_of, specs))
    for name in (name for each in names for name in from_conda(each)):
        found.requirements.pop(name, None)
        found.constraints.pop(name, None)
    found.conda = [spec for spec in found.conda if name_of(spec) not in names] + list(specs)
    if "python" not in map(name_of, found.conda) and any(name[:2] != "r-" for name in names):
        found.conda.insert(0, python_spec(python))  # only conda's Python sees conda's modules


def _merged(first: str, second: str) -> str:
    if re.search("[;@]", first + second):  # each is for another Python or system
        return f"{first}\n{second}"
    requirement = Requirement(first)
    requirement.specifier &= Requirement(second).specifier
    return str(requirement)


def _cleaned(
    lines: Iterable[str], python: str, found: Wants, has_indexes: bool
) -> Iterator[tuple[str, str]]:
    for line in lines:
        name = name_of(line)
        if name in curated("elsewhere") or is_standard(name, python):
            found.dropped.append(line)
            continue
        requirement = Requirement(line)
        if name == "sklearn":  # a stub whose version says nothing about scikit-learn's
            requirement.specifier = SpecifierSet()
        requirement.name = meant(name) if meant(name) != name else requirement.name
        public = re.sub(r"\+[\w.]+", "", str(requirement.specifier))  # as in 1.13.1+cu117
        if public != str(requirement.specifier) and not (has_indexes or torch_indexes(line)):
            requirement.specifier = SpecifierSet(public)
            found.altered.append(f"{line} is taken as {requirement}")
        yield meant(name), str(requirement)


def _translate_conda(declared: Declaration, found: Wants) -> dict[str, str]:
    """Versions of well-known packages carry over to the Python index. The rest are returned."""
    unknown = {}
    for spec in declared.conda:
        name = meant(name_of(spec)) if name_of(spec) != "yaml" else "yaml"  # conda's is a C library
        version = re.sub(r"^[\w.-]+\s*", "", spec).split(" ")[0]
        if version.startswith("="):  # conda's 1.2 means any 1.2.x
            version = "=" + version.rstrip(".*")
            if version.count(".") < 2:
                version += ".*"
        try:
            line = str(Requirement(name + version))
        except InvalidRequirement:
            line = name
        if is_known(name) and name != "setuptools":
            found.constraints.setdefault(name, line)
        else:
            unknown[name] = spec
    return unknown
