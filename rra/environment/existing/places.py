"""From the path that a user gives to the folders that hold an environment's packages."""

import re
from dataclasses import dataclass
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import read_text
from rra.execution.interpreter import minor_of

_PYTHON = re.compile(r"python(\d\.\d+)")
_GIVE = "Give the folder of a virtual or conda environment, its bin/python, or an R library."


@dataclass(frozen=True)
class Folder:
    path: Path
    is_shared: bool = False  # other work on this machine installs there too


@dataclass(frozen=True)
class Place:
    root: Path
    python: str | None = None
    sites: tuple[Folder, ...] = ()  # in the order in which Python looks
    libraries: tuple[Folder, ...] = ()  # R's
    is_venv: bool = False

    @property
    def is_conda(self) -> bool:
        return (self.root / "conda-meta").is_dir()


def place_of(given: Path) -> Place:
    """Raises RraError and OSError."""
    if not given.exists():
        raise RraError(f"{given} does not exist.", hint=_GIVE)
    root, named = _root_of(given)
    if (root / "pyvenv.cfg").is_file():
        return _venv(root)
    is_conda = (root / "conda-meta").is_dir()
    python = named or _only_python(root)
    sites = _installed_sites(root, python, is_shared=not is_conda) if python else ()
    libraries = _r_libraries(root, is_shared=not is_conda)
    if given.name in ("R", "Rscript") and given.is_file():
        python, sites = None, ()
    elif named and not is_conda:
        libraries = ()
    if not (python or libraries or is_conda):
        raise RraError(f"{given} is no environment of Python or R.", hint=_GIVE)
    return Place(root, python, sites, libraries)


def _root_of(given: Path) -> tuple[Path, str | None]:
    """And the version, if a Python's own file was given."""
    if given.is_dir():
        if given.name in ("site-packages", "dist-packages") and len(given.parents) > 2:
            return given.parents[2], None
        if given.parts[-3:] == ("lib", "R", "library") and (given / "base").is_dir():
            return given.parents[2], None
        if given.parts[-2:] == ("lib", "R") and (given.parents[1] / "conda-meta").is_dir():
            return given.parents[1], None
        return given.parent if given.name == "bin" else given, None
    if (given.parent.parent / "pyvenv.cfg").is_file():
        return given.parent.parent, None
    if given.parent.name == "shims":
        raise RraError(
            f"{given} only passes calls on to a Python.",
            hint='Give the folder that `python -c "import sys; print(sys.prefix)"` prints.',
        )
    program = given.resolve()
    if program.parent.name != "bin":
        raise RraError(f"{given} is no program of an environment.", hint=_GIVE)
    found = _PYTHON.fullmatch(program.name)
    return program.parent.parent, found[1] if found else None


def _only_python(root: Path) -> str | None:
    versions = {_PYTHON.match(path.resolve().parent.name) for path in root.glob("lib/*/os.py")}
    found = sorted({each[1] for each in versions if each})
    if default := _PYTHON.fullmatch((root / "bin/python3").resolve().name):
        return default[1]
    if len(found) > 1:
        hint = f"Give the one that worked, such as {root}/bin/python{found[-1]}."
        raise RraError(f"{root} has several Pythons.", hint=hint)
    return found[0] if found else None


def _venv(root: Path) -> Place:
    lines = re.findall(r"(?m)^([\w-]+) *= *(.*?)\s*$", read_text(root / "pyvenv.cfg"))
    settings = {key.lower(): value for key, value in lines}
    if settings.get("implementation", "cpython").lower() != "cpython" or any(
        root.glob("lib/pypy*")
    ):
        raise RraError(f"{root} is not of CPython.", hint="Make the code work in CPython.")
    folders = [path for path in sorted(root.glob("lib/python*/site-packages")) if path.is_dir()]
    stated = re.match(r"\d\.\d+", settings.get("version") or settings.get("version_info", ""))
    fitting = [each for each in folders if stated and each.parent.name == f"python{stated[0]}"]
    if not folders or not (found := _PYTHON.match((site := (fitting or folders)[0]).parent.name)):
        raise RraError(f"{root} has no site-packages.", hint="Make the environment again.")
    sites = [Folder(site), *_borrowed(site)]
    if settings.get("include-system-site-packages", "").lower() == "true":
        base = Path(settings.get("base-prefix") or Path(settings.get("home", "")).resolve().parent)
        sites += _installed_sites(base, found[1], is_shared=True)
    return Place(root, found[1], tuple(sites), is_venv=True)


def _borrowed(site: Path) -> list[Folder]:
    """A .pth file can lend it the packages of another environment."""
    lines = (line for path in sorted(site.glob("*.pth")) for line in read_text(path).splitlines())
    paths = (line.strip().rstrip("/") for line in lines if not line.startswith(("import", "#")))
    named = (site / path for path in paths if path.endswith(("site-packages", "dist-packages")))
    return [Folder(path, is_shared=True) for path in named if path.is_dir()]


def _installed_sites(root: Path, python: str, *, is_shared: bool) -> tuple[Folder, ...]:
    """The user's own, and then as Debian, Fedora and Python itself lay them out."""
    name = f"python{minor_of(python)}"
    tops = [root / "local", root] if root == Path("/usr") else [root]
    inner = [f"lib64/{name}/site-packages", f"lib/{name}/site-packages"]
    inner += [f"lib/{name}/dist-packages", "lib/python3/dist-packages"]
    folders = [Folder(Path.home() / ".local/lib" / name / "site-packages", is_shared=True)]
    folders += [Folder((top / each).resolve(), is_shared) for top in tops for each in inner]
    return tuple(dict.fromkeys(each for each in folders if each.path.is_dir()))


def _r_libraries(root: Path, *, is_shared: bool) -> tuple[Folder, ...]:
    if _is_library(root):
        return (Folder(root, is_shared=(root / "base").is_dir()),)
    homes = [root / "local/lib/R", root / "lib/R", root / "lib64/R", root]
    if root == Path("/usr/lib/R"):
        homes.insert(0, Path("/usr/local/lib/R"))
    folders = (home / name for home in homes for name in ("site-library", "library"))
    found = [Folder(path, is_shared) for path in folders if _is_library(path)]
    bases = (each.path / "base/DESCRIPTION" for each in found)
    texts = "".join(read_text(path) for path in bases if path.is_file())
    for series in re.findall(r"(?m)^Version: (\d+\.\d+)", texts)[:1]:
        users = sorted(Path.home().glob(f"R/*-library/{series}"))
        found[:0] = [Folder(path, True) for path in users if ("-conda-" in str(path)) != is_shared]
    return tuple(found)


def _is_library(folder: Path) -> bool:
    return any(folder.glob("*/Meta/package.rds"))
