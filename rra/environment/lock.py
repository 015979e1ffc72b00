"""Resolve a recipe's Python packages into a lock with hashes."""

import datetime
import json
import re
import shutil
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import tomli_w
from packaging.requirements import Requirement
from packaging.version import Version

from rra.base import shipped
from rra.base.files import read_text
from rra.base.requirements import name_of
from rra.environment import platforms
from rra.environment.git_packages import GitPackages, copies
from rra.environment.interpreters import OLDEST_FOR_UV
from rra.environment.names import curated, from_conda
from rra.environment.wants import torch_indexes
from rra.execution.engine import Engine
from rra.execution.indexes.declared import DeclaredIndexes, version_of
from rra.execution.interpreter import Interpreter, minor_of, own_interpreter, uv_program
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
_OF_AN_IMAGE = "manylinux_2_36"  # Debian 12
_HASHED = ("--generate-hashes", "--no-annotate")
_PINNED = re.compile(r"(?m)^([A-Za-z0-9][\w.-]*)(?:==| @ )([^\s;]+)")
_FETCH = '"$RRA_TOOL_PYTHON" -I from_source.py to-fetch sources && '


def _end_of(day: datetime.date) -> str:
    """uv reads a bare date in the local time zone, which would make a lock depend on it."""
    return f"{day}T23:59:59Z"


def own_dates(recipe: Recipe) -> dict[str, datetime.date]:
    """The packages that have another cut-off than the recipe's date."""
    for_tools = max(recipe.date or datetime.date.max, _OLDEST_BUILD_TOOLS)
    return dict.fromkeys(("setuptools", "wheel", "pip"), for_tools) | recipe.later


def indexes_of(recipe: Recipe, engine: Engine) -> DeclaredIndexes:
    asked = (*recipe.requirements, *recipe.constraints)
    return DeclaredIndexes(engine.index.client, recipe.indexes, asked)


def _as_locked(need: str, locked: Mapping[str, str]) -> str:
    """What is compiled against torch or numpy works only with that same version."""
    version = locked.get(name_of(need), "")
    fits = version[:1].isdigit() and Requirement(need).specifier.contains(version, prereleases=True)
    return f"{name_of(need)}=={version}" if fits else need


def uv_settings(recipe: Recipe, lock: str) -> str:
    """The artifact ships these, so that source packages are built as they were for the lock."""
    return tomli_w.dumps(_settings(recipe, lock))


def _settings(recipe: Recipe, lock: str = "", *, resolving: bool = False) -> dict[str, object]:
    settings: dict[str, object] = {}
    if recipe.date:
        settings["exclude-newer"] = _end_of(recipe.date)
        later = own_dates(recipe)
        settings["exclude-newer-package"] = {name: _end_of(day) for name, day in later.items()}
    if recipe.build_needs:
        settings["extra-build-dependencies"] = {
            name: [_as_locked(need, locked_packages(lock)) for need in needs]
            for name, needs in recipe.build_needs.items()
        }
    if resolving:
        needs = ["numpy>=1.9", "python-dateutil>=2", "pytz"]
        settings["dependency-metadata"] = [
            {"name": "pandas", "version": version, "requires-dist": needs}
            for version in _BAD_PANDAS.split()
        ]
    return settings


class Resolver:
    """Reading a source package's metadata runs its code, so this works in the sandbox."""

    def __init__(self, engine: Engine, python: Interpreter, mounts: Sequence[Mount] = ()) -> None:
        self._engine, self._python, self._mounts = engine, python, mounts
        self._platform = engine.run_sandbox.platform

    def _run(
        self, recipe: Recipe, argv: list[str], files: dict[str, str], result: str, log: Path
    ) -> str | None:
        with self._engine.scratch(on_host=True) as folder:
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
            shutil.copy(shipped.templates() / "tools" / "dated_pip.py", folder)
            shutil.copy(shipped.templates() / "runtime" / "from_source.py", folder)
            mount, from_git = Mount("lock", folder, writable=True), copies(self._engine.layout)
            inside = self._engine.host_sandbox.inside
            fetch = _FETCH if files.get("to-fetch") else ""
            done = set_up(
                self._engine,
                ["bash", "-c", f'cd "$0" && {fetch}exec "$@"', inside(mount), *argv],
                log,
                python=self._python,
                mounts=[mount, from_git, *self._mounts],
                env={"RRA_GIT_COPIES": inside(from_git)},
                is_dated=bool(recipe.date),
                files_of=indexes_of(recipe, self._engine).files,
            )
            is_plain = done and not (folder / result).is_symlink()  # a build script was here
            return read_text(folder / result) if is_plain else None

    def _git_packages(self, recipe: Recipe) -> GitPackages:
        return GitPackages(recipe.forks, recipe.requirements, self._engine.layout, recipe.date)

    def _compile(
        self, recipe: Recipe, git: GitPackages, result: str, log: Path, *options: str, own: str = ""
    ) -> str | None:
        """With `own`, the lock for this platform, it resolves for the others at those versions."""
        given = [name for spec in recipe.conda for name in from_conda(name_of(spec))]
        lists = {
            "wanted": [git.for_uv(line) for line in recipe.requirements],
            "pinned": git.without(recipe.constraints),
            "given": git.without([*given, *recipe.left_out]),
            "forks": git.overrides,
        }
        if recipe.is_exact:
            asked = set(map(name_of, recipe.requirements))
            pins = [line for line in (*lists["wanted"], *lists["pinned"]) if "==" in line]
            lists["forks"] = [*git.overrides, *pins]
            lists["given"] = [name for name in lists["given"] if name not in asked]
        files = {name: "".join(f"{line}\n" for line in lines) for name, lines in lists.items()}
        files["to-fetch"] = git.to_fetch
        settings, python = _settings(recipe, resolving=True), minor_of(recipe.python)
        if own:
            files[result] = own  # uv keeps the versions that its output file has
            files["pyproject.toml"] = platforms.as_project(settings, self._platform, python)
        else:
            files["uv.toml"] = tomli_w.dumps(settings)
            options += ("--config-file", "uv.toml")
        if "--python-version" not in options and (own or self._python.minor != python):
            options += ("--python-version", python)
        if self._platform != platform_tag() and "--universal" not in options:  # it is an image's
            options += ("--python-platform", f"{self._platform.split('-')[1]}-{_OF_AN_IMAGE}")
        argv = [str(uv_program()), "pip", "compile", "wanted", "--output-file", result, *options]
        argv += ["--constraints", "pinned", "--excludes", "given", "--overrides", "forks"]
        argv += ["--python", str(self._python.path)]
        argv += ["--no-header", "--no-sources"]
        if own or not recipe.is_exact:  # what was built here once can be built again
            argv += ["--only-binary", ",".join(git.without(curated("wheels_only")))]
        return self._run(recipe, argv, files, result, log)

    def lock(self, recipe: Recipe, log: Path, *options: str) -> str | None:
        """Raises RraError for a package from git that cannot be had."""
        as_of = f", with releases up to {recipe.date}" if recipe.date else ""
        header = f"# For CPython {recipe.python} on {self._platform}{as_of}.\n"
        if not recipe.requirements:
            return header
        git = self._git_packages(recipe)
        if Version(recipe.python) >= OLDEST_FOR_UV:
            body = self._compile(recipe, git, "lock", log, *_HASHED, *options)
        else:
            order = recipe.model_dump(mode="json") | {"wheels_only": curated("wheels_only")}
            argv = [str(own_interpreter().path), "-I", "dated_pip.py", str(self._python.path)]
            order["requirements"] = [git.for_pip(line) for line in recipe.requirements]
            files = {"recipe.json": json.dumps(order), "to-fetch": git.to_fetch}
            body = self._run(recipe, argv, files, "lock", log)
        if body is None:
            return None
        lock = git.pinned(body)
        if Version(recipe.python) >= OLDEST_FOR_UV and not options:
            lock = self._for_all_platforms(recipe, git, lock, log)
        return header + lock + self._links(recipe, lock) + self._builds(lock)

    def _for_all_platforms(self, recipe: Recipe, git: GitPackages, lock: str, log: Path) -> str:
        """A second resolution, so that no other platform can move a version here, or stop it."""
        lines = {key: getattr(recipe, key) for key in ("requirements", "constraints")}
        general = recipe.model_copy(
            update={key: platforms.for_any_hardware(each) for key, each in lines.items()}
        )
        own = "\n".join(re.findall(r"(?m)^\w[\w.-]*==\S+", lock)) + "\n"
        log = log.with_stem(f"{log.stem}-platforms")
        found = self._compile(general, git, "lock", log, *_HASHED, "--universal", own=own)
        if found is None:
            return lock
        return platforms.merged(lock, found, self._platform, minor_of(recipe.python))

    def _links(self, recipe: Recipe, lock: str) -> str:
        """The files that came from the code's own indexes, so that set-up needs no such index."""
        indexes, lines = indexes_of(recipe, self._engine), []
        for name, version in _PINNED.findall(lock) if recipe.indexes else ():
            for file in indexes.files(name_of(name)):
                if file.get("declared") and version_of(file).lower() == version.lower():
                    sha256 = re.fullmatch(r"\w+", file["hashes"].get("sha256", ""))
                    url = quote(file["url"], safe=":/%?&=+~") + (
                        f"#sha256={sha256[0]}" if sha256 else ""
                    )
                    lines.append(f"# file {url}\n")
        return "".join(lines)

    def _builds(self, lock: str) -> str:
        """The maker's addresses of a build such as torch+cpu, which the user's own index gave."""
        lines = []
        for name, version in locked_packages(lock).items():
            for index in torch_indexes(f"{name}=={version}"):
                files = self._engine.index.client.files(name_of(name))
                own = sorted(file["filename"] for file in files if version_of(file) == version)
                lines += [f"# build {index}/{quote(filename)}\n" for filename in own]
        return "".join(lines)

    def download_size(self, recipe: Recipe, log: Path) -> int | None:
        """In bytes, where the index says."""
        packages = tomllib.loads(
            self._compile(
                recipe,
                self._git_packages(recipe),
                "pylock.toml",
                log,
                "--python-version",
                recipe.python,
            )
            or ""
        ).get("packages", ())
        sizes = ([wheel.get("size", 0) for wheel in each.get("wheels", ())] for each in packages)
        return sum(max(each, default=0) for each in sizes) or None


def locked_packages(lock: str) -> dict[str, str]:
    """Those of the platform that it was made on."""
    return dict(_PINNED.findall(lock.partition(platforms.ELSEWHERE)[0]))
