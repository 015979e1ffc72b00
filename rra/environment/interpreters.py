"""The Pythons on this machine, and which suit code of a given date."""

import datetime
import glob
import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from rra.base.layout import user_cache
from rra.environment.names import is_standard
from rra.execution.interpreter import Interpreter, minor_of, own_interpreter, uv_program
from rra.execution.libraries import NO_LIBRARIES, libraries_of
from rra.execution.process import capture
from rra.records.survey import Survey

_RELEASED = {
    "3.6": "2016-12-23",
    "3.7": "2018-06-27",
    "3.8": "2019-10-14",
    "3.9": "2020-10-05",
    "3.10": "2021-10-04",
    "3.11": "2022-10-24",
    "3.12": "2023-10-02",
    "3.13": "2024-10-07",
    "3.14": "2025-10-07",
    "3.15": "2026-10-01",
}
_BEFORE_UV = {"3.5": "2015-09-13", "3.4": "2014-03-16", "2.7": "2010-07-03"}
VERSIONS = tuple(_RELEASED)
OLDEST_FOR_UV = Version(VERSIONS[0])
_WHEELS_FOLLOW = datetime.timedelta(days=365)  # how long the field takes to move to a new Python
_PYTHON_2_FADED = datetime.date(2019, 1, 1)
_ASK = (
    "import json, os, platform, sys; print(json.dumps([os.path.realpath(sys.executable), "
    "platform.python_version(), os.path.realpath(sys.base_prefix), sys.implementation.name]))"
)


def suited_versions(
    survey: Survey, date: datetime.date | None, declared: str | None = None
) -> list[str]:
    """Best first: the one that the authors name, that of the code's time, then its neighbours."""
    versions = list(_RELEASED)
    if date:
        settled = str(date - _WHEELS_FOLLOW)
        ideal = max(sum(released <= settled for released in _RELEASED.values()) - 1, 0)
    else:
        own = own_interpreter().minor
        ideal = versions.index(own) if own in versions else len(versions) - 1
    order = sorted(versions, key=lambda v: (abs(versions.index(v) - ideal), versions.index(v)))
    if date and date < _PYTHON_2_FADED:
        order.insert(1, "2.7")
    # R's builds do not install beside those Pythons, and what uses no package runs alike on 3.6.
    if date and str(date) < _RELEASED["3.6"] and not survey.r_packages and _has_packages(survey):
        order.insert(0, next((v for v, day in _BEFORE_UV.items() if day <= str(date)), "2.7"))
    allowed = (v for v in (*_BEFORE_UV, *_later_than_known()) if is_allowed(survey, v))
    order = [v for v in order if is_allowed(survey, v)] or list(islice(allowed, 1)) or order
    stated = stated_python(survey, declared)
    return list(dict.fromkeys([stated, *order] if stated else order))


def _has_packages(survey: Survey) -> bool:
    return any(not is_standard(needed.module) for needed in survey.needed)


def _later_than_known() -> list[str]:
    return [f"3.{Version(VERSIONS[-1]).minor + step}" for step in range(1, 6)]


def is_allowed(survey: Survey, python: str) -> bool:
    try:
        bounds = SpecifierSet(survey.python_bounds)
    except InvalidSpecifier:
        return True
    # A bound such as ==3.10.6 names a patch, and only the series is chosen here.
    return any(f"{minor_of(python)}.{patch}" in bounds for patch in range(30))


def stated_python(survey: Survey, declared: str | None) -> str | None:
    """The one that the authors name, or the nearest that can still be had."""
    named = survey.python if survey.python == "2.7" else declared or survey.python
    if named and named.startswith("2."):
        return "2.7"
    return named if named in (*VERSIONS, *_BEFORE_UV, *_later_than_known()) else None


class Interpreters:
    """Finds each version once. uv does not see pyenv's, whose shims fail unless selected."""

    def __init__(self) -> None:
        self._found: dict[str, Interpreter | None] = {}
        self._can_download = True

    def find(self, version: str, *, download: bool = False) -> Interpreter | None:
        """None for one that uv cannot serve, too: that comes from conda-forge, with its pip."""
        minor = minor_of(version)
        if Version(minor) < OLDEST_FOR_UV:
            return None
        if version not in self._found:
            asked = filter(None, map(_ask, _candidates(minor)))
            fitting = (each for each in asked if f"{each.version}.".startswith(f"{version}."))
            self._found[version] = next(fitting, None)
        if not self._found[version] and download and self._can_download:
            argv = [str(uv_program()), "python", "install", "--no-bin", "--no-registry", version]
            settings = {
                "UV_PYTHON_INSTALL_DIR": str(user_cache() / "python"),
                "UV_HTTP_RETRIES": "0",
            }
            done = capture(argv, env={**os.environ, **settings}, limit=900)
            self._can_download = done.ok or "No download found" in done.errors
            if done.ok:
                del self._found[version]
                return self.find(version)
        return self._found[version]


def _candidates(minor: str) -> Iterator[Path]:
    if own_interpreter().minor == minor:
        yield own_interpreter().path
    if os.environ.get("RRA_OWN_PYTHONS") == "ignore":
        return
    name = f"python{minor}"
    on_path = [Path(folder, name) for folder in os.get_exec_path() if "shims" not in folder]
    yield from (path for path in on_path if os.access(path, os.X_OK))
    home = Path.home()
    stores = [
        Path(os.environ.get("PYENV_ROOT") or home / ".pyenv") / "versions",
        Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python"),
        user_cache() / "python",
    ]
    for store in stores:
        # Path.glob raises where it may not look, as in the PYENV_ROOT that `su` leaves behind.
        found = [store / each for each in glob.glob(f"*/bin/{name}", root_dir=store)]
        yield from sorted(found, key=lambda p: list(map(int, re.findall(r"\d+", str(p)))))[::-1]


def _ask(path: Path) -> Interpreter | None:
    if path == own_interpreter().path:
        return own_interpreter()
    answer = capture([str(path), "-I", "-c", _ASK], limit=20)
    if not answer.ok:
        return None
    executable, version, prefix, implementation = json.loads(answer.text.splitlines()[-1])
    if implementation != "cpython":
        return None
    libraries = libraries_of(Path(executable), Path(prefix)) or NO_LIBRARIES
    return Interpreter(Path(executable), version, Path(prefix), libraries)
