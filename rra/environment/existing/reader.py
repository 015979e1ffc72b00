"""Read all the environments that were given into one snapshot. Nothing of theirs is run."""

from collections.abc import Sequence
from pathlib import Path

from rra.base.errors import RraError
from rra.base.layout import Layout
from rra.environment.existing.conda_records import CondaRecords, read_conda
from rra.environment.existing.places import Place, place_of
from rra.environment.existing.python_packages import PythonPackages
from rra.environment.existing.r_library import RLibraries
from rra.environment.existing.snapshot import Package, Snapshot
from rra.environment.fit import FilesOf
from rra.environment.git_packages import Pin


def read_environments(
    prefixes: Sequence[str], own: Sequence[Path], layout: Layout, files_of: FilesOf
) -> tuple[Snapshot, list[str]]:
    """With the faults that are no single package's. `own` are the study's folders."""
    places, faults, conda = list[Place](), list[str](), CondaRecords()
    for prefix in prefixes:
        try:
            place = place_of(Path(prefix))
            records = read_conda(place.root) if place.is_conda else CondaRecords()
        except RraError as error:
            faults.append(f"{error.message} {error.hint}")
        except OSError as error:
            faults.append(_unreadable(error))
        else:
            places.append(place)
            conda = CondaRecords(records.packages | conda.packages, records.hashes | conda.hashes)
    # A conda environment of R, or a system, may have a Python that the study does not use.
    pythons = [each for each in places if each.is_venv] or [each for each in places if each.python]
    sites = list(dict.fromkeys(site for place in pythons for site in place.sites))
    if len({each.python for each in pythons}) > 1:
        which = " and ".join(f"{each.root} has {each.python}" for each in pythons)
        faults.append(f"An artifact has one Python, but {which}. Make the code work in one.")
    python = pythons[0].python if pythons else None
    has_conda_python = bool(pythons) and pythons[0].is_conda
    libraries = sorted(
        (library for place in places for library in place.libraries),
        key=lambda library: (library.path / "base").is_dir(),  # R looks in its own last
    )
    own = [each.resolve() for each in own if each.is_dir()]
    try:
        given = conda if has_conda_python else CondaRecords()
        installed = PythonPackages(sites, python or "", given, own, files_of)
        in_r = RLibraries(libraries, conda, own, layout)
        snapshot = Snapshot(
            python_version=python,
            has_conda_python=has_conda_python,
            r_version=in_r.version,
            python={name: _fetched(each, layout) for name, each in installed.read().items()},
            conda=dict(sorted(conda.packages.items())),
            r={name: _fetched(each, layout) for name, each in in_r.read().items()},
        )
        faults += [
            f"{path} is of no package, and changes what Python does as it starts. No lock can "
            "install it. Move what it does into the study's code, and delete it."
            for path in installed.added_hooks()
        ]
    except OSError as error:
        return Snapshot(), [*faults, _unreadable(error)]
    return snapshot, faults


def _unreadable(error: OSError) -> str:
    return f"{error.filename} cannot be read: {error.strerror}. Give yourself access to it."


def _fetched(package: Package, layout: Layout) -> Package:
    """A commit that was never pushed is a fault to tell with the others."""
    if package.address.startswith("git+") and not (package.fault or package.is_spare):
        try:
            Pin.of(package.address, layout)
        except RraError as error:
            fault = f"{package.name} cannot be fetched at its commit. {error.message} {error.hint}"
            return package.model_copy(update={"fault": fault})
    return package
