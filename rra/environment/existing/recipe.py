"""The recipe that installs a snapshot's versions again. What the plan names goes first."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from packaging.requirements import Requirement

from rra.base.requirements import name_of
from rra.codebase.dependencies.r_sources import r_source
from rra.environment.existing.conda_records import conda_name
from rra.environment.existing.snapshot import Package, Snapshot, in_use
from rra.environment.fit import FilesOf
from rra.environment.forks import by_name, forks_of
from rra.environment.interpreters import Interpreters
from rra.environment.names import from_conda
from rra.environment.wants import python_spec, third_party, torch_indexes, wants
from rra.execution.indexes.declared import version_of
from rra.execution.interpreter import minor_of, own_interpreter
from rra.records.manifest import Recipe
from rra.records.plan import Overrides
from rra.records.survey import Declaration, Survey

_RUNG = "the versions of the environment that the code was made to work in"


@dataclass(frozen=True)
class Selection:
    """The packages of a snapshot that a study gets."""

    snapshot: Snapshot
    overrides: Overrides
    survey: Survey = field(default_factory=Survey)
    modules: tuple[str, ...] = ()  # all that the code imports, even if it can do without

    @cached_property
    def _planned(self) -> set[str]:
        """The Python packages that the plan takes from elsewhere."""
        names = {name for spec in self.overrides.conda for name in from_conda(name_of(spec))}
        return names | set(map(name_of, self.overrides.packages))

    @cached_property
    def python(self) -> dict[str, Package]:
        packages = self.snapshot.python
        imported = (n for n, each in packages.items() if {*each.modules} & {*self.modules})
        return in_use(packages, [*imported, *self.survey.tools, *self._planned])

    @cached_property
    def conda(self) -> dict[str, Package]:
        planned = set(map(conda_name, self.overrides.conda))
        return {name: each for name, each in self.snapshot.conda.items() if name not in planned}

    @cached_property
    def _planned_r(self) -> dict[str, str]:
        """Each as a spec for conda, by its key."""
        found = {}
        for each in self.overrides.r:
            name, _, version = (source.name if (source := r_source(each)) else each).partition("=")
            found[name.lower()] = _r_spec(name, version)
        return found

    @cached_property
    def r(self) -> dict[str, Package]:
        used = in_use(self.snapshot.r, (name.lower() for name, _ in self.survey.r_packages))
        planned = {*self._planned_r, *(conda_name(spec)[2:] for spec in self.overrides.conda)}
        return {name: each for name, each in used.items() if name not in planned}

    def faults(self) -> list[str]:
        python = [each for name, each in self.python.items() if name not in self._planned]
        conda = [e for name, e in self.conda.items() if self._planned.isdisjoint(from_conda(name))]
        conda = [each for each in conda if each.name.removeprefix("r-") not in self._planned_r]
        return [each.fault for each in (*python, *conda, *self.r.values()) if each.fault]

    def recipe(self, interpreters: Interpreters, files_of: FilesOf) -> Recipe:
        snapshot, survey, overrides = self.snapshot, self.survey, self.overrides
        python = overrides.python or snapshot.python_version or own_interpreter().minor
        lines, notes = self._requirements(python, files_of), [e.note for e in self.r.values()]
        forks = forks_of(Survey(), lines.values(), Overrides(), python)
        conda = self._conda_specs(python, interpreters)
        r_sources = [str(source) for source in map(r_source, overrides.r) if source]
        r_sources += [each.address for each in self.r.values() if each.address]
        if not snapshot.python_version and lines.keys() - self._planned:
            notes.append("that environment had no Python, so its packages are the newest")
        if survey.r_packages and not snapshot.r_version:
            notes.append("that environment had no R, so R and its packages are chosen here")
            r_sources += survey.r_sources
        absent = {name for each in self.python.values() for name in each.needs}
        absent |= {name for name, each in self.python.items() if each.is_given}
        given = {name for each in self.python.values() if not each.is_own for name in each.modules}
        own = set(map(name_of, survey.own_packages))
        imports = [each for each in third_party(survey, python) if each.always]
        spare = (each for name, each in snapshot.python.items() if name not in self.python)
        unlisted = [line for line in lines.values() if torch_indexes(line)]
        unlisted = [line for line in unlisted if not _is_listed(line, files_of)]
        notes = list(filter(None, notes))
        return Recipe(
            rung=_RUNG,
            python=python,
            date=None,
            is_exact=True,
            requirements=tuple(by_name(line, forks) for line in lines.values()),
            imports=tuple(
                each.module
                for each in imports
                if each.module in given
                and not each.has_namesake
                and name_of(each.module) not in own
            ),
            constraints=tuple(
                _line(each)
                for each in spare
                if not (each.fault or each.address or each.is_given or each.name in lines)
            ),
            conda=tuple(conda),
            conda_builds=tuple(self._conda_builds()),
            forks=tuple(forks.values()),
            indexes=tuple(dict.fromkeys([*survey.indexes, *torch_indexes("\n".join(unlisted))])),
            r_sources=tuple(dict.fromkeys(r_sources)),
            left_out=tuple(sorted(absent - lines.keys())),
            mends=tuple(notes),
            fix_kinds=tuple("added" for _ in notes),
        )

    def _requirements(self, python: str, files_of: FilesOf) -> dict[str, str]:
        if not self.snapshot.python_version:
            return wants(Declaration(""), self.survey, self.overrides, python).requirements
        used = {name: each for name, each in self.python.items() if not each.is_given}
        lines = {name: _line(each) for name, each in used.items() if name not in self._planned}
        tool = self.snapshot.python.get("setuptools")
        # Packages import pkg_resources and distutils from it, and do not declare it.
        if tool and lines and not (tool.fault or tool.is_given or tool.name in self._planned):
            lines |= {tool.name: _line(tool)} if _is_listed(_line(tool), files_of) else {}
        for line in self.overrides.packages:
            asked, name = Requirement(line), name_of(line)
            held = self.python.get(name)
            is_met = held and not (asked.url or asked.marker or held.fault or held.address)
            if held and is_met and asked.specifier.contains(held.version, prereleases=True):
                asked = Requirement(f"{name}[{','.join(sorted(asked.extras))}]=={held.version}")
                if held.is_given and self.snapshot.has_conda_python and not asked.extras:
                    continue
            lines[name] = str(asked)
        return {tool: tool for tool in self.survey.tools if tool not in self.python} | lines

    def _conda_specs(self, python: str, interpreters: Interpreters) -> list[str]:
        snapshot, overrides = self.snapshot, self.overrides
        asked = (e for name, e in self.conda.items() if not (e.is_spare or e.fault))
        specs = {each.name: f"{each.name}=={each.version}" for each in asked}
        held = self.conda.get("python")
        specs.pop("python", None)
        if snapshot.r_version:
            specs["r-base"] = f"r-base={snapshot.r_version}"
            for each in self.r.values():
                if not each.is_given:
                    spec = _r_spec(each.name, "" if each.address else each.version)
                    specs[conda_name(spec)] = spec
        else:
            specs |= {f"r-{n.lower()}": _r_spec(n, v or "") for n, v in self.survey.r_packages}
        specs |= {conda_name(spec): spec for spec in (*self._planned_r.values(), *overrides.conda)}
        is_for_python = any(not spec.startswith("r-") for spec in overrides.conda)
        if snapshot.has_conda_python and held and minor_of(held.version) == python:
            return list(({"python": python_spec(held.version)} | specs).values())
        if (
            snapshot.has_conda_python
            or is_for_python
            or not interpreters.find(python, download=True)
        ):
            specs = {"python": python_spec(python)} | specs
        return list(specs.values())

    def _conda_builds(self) -> Iterator[str]:
        replaced = {f"r-{name}" for name, each in self.r.items() if not each.is_given}
        replaced |= {f"r-{name}" for name in self._planned_r}
        for name, each in self.conda.items():
            if each.build and name not in replaced:
                yield f"{name} =={each.version} {each.build}"


def _line(package: Package) -> str:
    tail = f" @ {package.address}" if package.address else f"=={package.version}"
    return package.name + tail


def _is_listed(line: str, files_of: FilesOf) -> bool:
    """Whether the user's own indexes have that very version."""
    name, _, version = line.partition("==")
    return any(version_of(file) == version for file in files_of(name_of(name)))


def _r_spec(name: str, version: str) -> str:
    return f"r-{name.lower()}" + (f"={version.replace('-', '_')}" if version else "")
