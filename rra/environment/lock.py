"""Resolve a recipe's Python packages into a lock with hashes."""

import datetime
import json
import re
import shutil
import tomllib
from collections.abc import Sequence
from pathlib import Path

import tomli_w
from packaging.version import Version

from rra.base import shipped
from rra.base.files import read_text
from rra.base.requirements import name_of
from rra.environment.interpreters import OLDEST_FOR_UV
from rra.environment.names import curated, from_conda
from rra.execution.engine import Engine
from rra.execution.interpreter import Interpreter, own_interpreter, uv_program
from rra.execution.machine import platform_tag
from rra.execution.sandboxes.job import Mount
from rra.execution.setup import set_up
from rra.records.manifest import Recipe

# The first setuptools that uv can build with is newer than much research code, and the next major
# release dropped use_2to3, which that code's source packages still ask for.
_OLDEST_BUILD_TOOLS = datetime.date(2021, 9, 1)
# These releases ask for `pytz (>=2011k)`, which is no valid version, so uv would pass them over.
_BAD_PANDAS = """0.19.0 0.19.1 0.19.2 0.20.0 0.20.1 0.20.2 0.20.3 0.21.0 0.21.1 0.22.0
0.23.0 0.23.1 0.23.2 0.23.3 0.23.4"""


def _end_of(day: datetime.date) -> str:
    """uv reads a bare date in the local time zone, which would make a lock depend on it."""
    return f"{day}T23:59:59Z"


def own_dates(recipe: Recipe) -> dict[str, datetime.date]:
    """The packages that have another cut-off than the recipe's date."""
    for_tools = max(recipe.date or datetime.date.max, _OLDEST_BUILD_TOOLS)
    return dict.fromkeys(("setuptools", "wheel", "pip"), for_tools) | recipe.later


def uv_settings(recipe: Recipe, *, resolving: bool = False) -> str:
    """The artifact ships these too, so that source packages are built as they were for the lock."""
    settings: dict[str, object] = {}
    if recipe.date:
        settings["exclude-newer"] = _end_of(recipe.date)
        later = own_dates(recipe)
        settings["exclude-newer-package"] = {name: _end_of(day) for name, day in later.items()}
    if recipe.build_needs:
        settings["extra-build-dependencies"] = recipe.build_needs
    if resolving:
        needs = ["numpy>=1.9", "python-dateutil>=2", "pytz"]
        settings["dependency-metadata"] = [
            {"name": "pandas", "version": version, "requires-dist": needs}
            for version in _BAD_PANDAS.split()
        ]
    return tomli_w.dumps(settings)


class Resolver:
    """Reading a source package's metadata runs its code, so this works in the sandbox."""

    def __init__(self, engine: Engine, python: Interpreter, mounts: Sequence[Mount] = ()) -> None:
        self._engine, self._python, self._mounts = engine, python, mounts

    def _run(
        self, recipe: Recipe, argv: list[str], files: dict[str, str], result: str, log: Path
    ) -> str | None:
        with self._engine.scratch(on_host=True) as folder:
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
            shutil.copy(shipped.templates() / "tools" / "dated_pip.py", folder)
            mount = Mount("lock", folder, writable=True)
            argv = [
                "bash",
                "-c",
                'cd "$0" && exec "$@"',
                self._engine.host_sandbox.inside(mount),
                *argv,
            ]
            mounts, is_dated = [mount, *self._mounts], bool(recipe.date)
            done = set_up(
                self._engine, argv, log, python=self._python, mounts=mounts, is_dated=is_dated
            )
            is_plain = done and not (folder / result).is_symlink()  # a build script was here
            return read_text(folder / result) if is_plain else None

    def _compile(self, recipe: Recipe, result: str, log: Path, *options: str) -> str | None:
        given = [name for spec in recipe.conda for name in from_conda(name_of(spec))]
        lists = {"wanted": recipe.requirements, "pinned": recipe.constraints, "given": given}
        files = {name: "".join(f"{line}\n" for line in lines) for name, lines in lists.items()}
        files["uv.toml"] = uv_settings(recipe, resolving=True)
        argv = [str(uv_program()), "pip", "compile", "wanted", "--output-file", result, *options]
        argv += ["--constraints", "pinned", "--excludes", "given"]
        argv += ["--python", str(self._python.path), "--config-file", "uv.toml"]
        argv += ["--no-header", "--no-sources", "--only-binary", ",".join(curated("wheels_only"))]
        return self._run(recipe, argv, files, result, log)

    def lock(self, recipe: Recipe, log: Path, *options: str) -> str | None:
        as_of = f", with releases up to {recipe.date}" if recipe.date else ""
        header = f"# For CPython {recipe.python} on {platform_tag()}{as_of}.\n"
        if not recipe.requirements:
            return header
        if Version(recipe.python) >= OLDEST_FOR_UV:
            body = self._compile(
                recipe, "lock", log, "--generate-hashes", "--no-annotate", *options
            )
        else:
            order = recipe.model_dump(mode="json") | {"wheels_only": curated("wheels_only")}
            argv = [str(own_interpreter().path), "-I", "dated_pip.py", str(self._python.path)]
            body = self._run(recipe, argv, {"recipe.json": json.dumps(order)}, "lock", log)
        return None if body is None else header + body

    def download_size(self, recipe: Recipe, log: Path) -> int | None:
        """In bytes, where the index says."""
        packages = tomllib.loads(
            self._compile(recipe, "pylock.toml", log, "--python-version", recipe.python) or ""
        ).get("packages", ())
        sizes = ([wheel.get("size", 0) for wheel in each.get("wheels", ())] for each in packages)
        return sum(max(each, default=0) for each in sizes) or None


def locked_packages(lock: str) -> dict[str, str]:
    return dict(re.findall(r"^([A-Za-z0-9][\w.-]*)(?:==| @ )([^\s;]+)", lock, re.MULTILINE))
