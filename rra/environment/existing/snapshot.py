"""What the environments in which the code worked held, as the record keeps it."""

from collections.abc import Iterable, Mapping

from rra.base.record import Record


class Package(Record):
    name: str
    version: str
    build: str = ""  # conda's
    address: str = ""  # of the commit or the archive that it came from
    needs: tuple[str, ...] = ()  # the names that it declares, installed or not
    modules: tuple[str, ...] = ()
    is_spare: bool = False  # it may be there for other work, so it is locked only if it is needed
    is_given: bool = False  # by conda or by the study's own code, so it is not locked by itself
    is_own: bool = False  # the study's code holds it
    folder: str = ""  # there, of an R package
    note: str = ""  # what is assumed about it
    fault: str = ""  # why it cannot be locked, with the fix


Packages = Mapping[str, Package]  # by canonical name, and for R by the name in lower case


class Snapshot(Record):
    python_version: str | None = None
    has_conda_python: bool = False
    r_version: str | None = None
    python: dict[str, Package] = {}
    conda: dict[str, Package] = {}
    r: dict[str, Package] = {}


def with_needs(names: Iterable[str], packages: Packages) -> set[str]:
    """Those that are installed, and all that they need."""
    found, pending = set[str](), list(names)
    while pending:
        if (name := pending.pop()) in packages and name not in found:
            found.add(name)
            pending += packages[name].needs
    return found


def in_use(packages: Packages, wanted: Iterable[str] = ()) -> dict[str, Package]:
    kept = (name for name, each in packages.items() if not each.is_spare)
    return {name: packages[name] for name in sorted(with_needs([*kept, *wanted], packages))}
