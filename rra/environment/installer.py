"""Have an artifact's own set-up script, or its Dockerfile, install the locked environment."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from packaging.version import Version

from rra.artifact.scripts import Files
from rra.base import shipped
from rra.base.files import digest, read_text, remove, sha256_bytes, write_file
from rra.base.layout import user_cache
from rra.base.requirements import name_of
from rra.base.tree import is_litter, walk
from rra.base.units import listed
from rra.environment.errors import decisive_error
from rra.environment.git_packages import copies, copy_locked
from rra.environment.interpreters import Interpreters
from rra.environment.places import OwnPlace, Place, place_for
from rra.environment.search import identity
from rra.execution.engine import Engine, note_if_killed
from rra.execution.indexes.settings import conda_channel
from rra.execution.interpreter import Interpreter, own_interpreter
from rra.execution.network import without_password
from rra.execution.request import Installed
from rra.execution.sandboxes.job import Job, Mount
from rra.execution.sandboxes.sandbox import Installation
from rra.execution.setup import SETUP_LIMIT, set_up
from rra.extract import require_room
from rra.records.manifest import Recipe

_DATA_SCRIPT = "setup/02_data.sh"  # differs between studies, and set-up has no use for it
_OLDEST_COMPILED = Version("3.7")  # by bytecode.py
_CHECK = (
    "import importlib, platform, sys; [importlib.import_module(name) for name in sys.argv[1:]]; "
    "print('\\npython=' + platform.python_version())"
)


class Failed(Exception):
    def __init__(
        self, error: str, log: Path | None = None, *, outage: bool = False, fix: str | None = None
    ) -> None:
        super().__init__(error)
        self.log, self.outage, self.fix = log, outage, fix


def failure(log: Path) -> Failed:
    error, outage = decisive_error(read_text(log))
    return Failed(error, log, outage=outage)


class Installer:
    """Its methods raise Failed."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.interpreters = engine, Interpreters()
        self._to_resolve_in: Path | None = None

    @cached_property
    def _place(self) -> Place:
        return place_for(self._engine)

    def python(self, recipe: Recipe) -> Interpreter:
        """The installed interpreter that a sandbox must show."""
        if recipe.conda_python:
            return own_interpreter()
        if python := self.interpreters.find(recipe.python, download=True):
            return python
        raise Failed(f"Python {recipe.python} is not installed, and uv could not download it.")

    def log(self, step: str, recipe: Recipe) -> Path:
        return self._engine.layout.record / "setup" / f"{step}-{identity(recipe)[:10]}.log"

    def set_up_to_resolve(self, recipe: Recipe) -> Mount:
        """A resolver installs what source packages need to build, so no run gets this one."""
        engine = self._engine
        if not self._to_resolve_in:
            self._to_resolve_in = engine.closing.enter_context(engine.scratch(on_host=True)) / "env"
        python, log = self.python(recipe), self.log("install", recipe)

        def install(folder: Path, _: Path | None) -> None:
            if not self._run_script(recipe, python, folder):
                raise failure(log)

        place = OwnPlace(engine, self._to_resolve_in)
        place.provide(self._made_from(recipe, python), _summary(recipe), log, install)
        return Mount("env", place.folder, writable=True)

    def _set_up_files(self) -> dict[str, bytes]:
        """All that the set-up script is shown of a study."""
        artifact = self._engine.layout.artifact
        names = [
            "experiments/paths.sh",
            *(f"setup/{n}" for n in walk(artifact / "setup", is_litter)),
        ]
        paths = {name: artifact / name for name in names if name != _DATA_SCRIPT}
        return {name: path.read_bytes() for name, path in paths.items() if not path.is_symlink()}

    def _made_from(self, recipe: Recipe, python: Interpreter) -> str:
        """A hash of what `_run_script` gives the script."""
        files = {name: sha256_bytes(content) for name, content in self._set_up_files().items()}
        pythons = [[str(each.path), each.version] for each in (python, own_interpreter())]
        return digest([files, pythons, [*_compilers(recipe, python)], bool(recipe.date)])

    def _run_script(
        self, recipe: Recipe, python: Interpreter, folder: Path, unpacked: Path | None = None
    ) -> bool:
        engine, inside = self._engine, self._engine.host_sandbox.inside
        copy_locked(map(read_text, engine.layout.artifact.glob("setup/*.lock")), engine.layout)
        mount, from_git = Mount("env", folder, writable=True), copies(engine.layout)
        compilers = _compilers(recipe, python)
        settings = {"ENV_ROOT": inside(mount), "RRA_GIT_COPIES": inside(from_git)}
        settings["RRA_COMPILED_LATER"] = " ".join(compilers)
        with engine.scratch(on_host=True) as copy:  # where uv finds no project above it
            artifact = Mount("artifact", copy / "artifact")
            for name, content in self._set_up_files().items():
                write_file(artifact.host / name, content, executable=name.endswith(".sh"))
            is_done = set_up(
                engine,
                ["bash", f"{inside(artifact)}/setup/01_environment.sh"],
                self.log("install", recipe),
                python=python,
                mounts=[artifact, mount, from_git],
                env=settings,
                is_dated=bool(recipe.date),
                unpacked=unpacked,
            )
        require_room(folder)  # the cache may be on another disk than the build
        for name, compiler in compilers.items() if is_done else ():
            if next((folder / name).rglob("*.py"), None):
                self._compile(mount, name, compiler)
        return is_done

    def _compile(self, mount: Mount, name: str, python: Interpreter) -> None:
        """Builds share compiled code, so this job runs only our script and the machine's Python."""
        engine, inside = self._engine, self._engine.host_sandbox.inside
        tools = Mount("runtime", shipped.templates() / "runtime")
        cache = Mount("compiled", user_cache() / "compiled", writable=True)
        cache.host.mkdir(parents=True, exist_ok=True)
        argv = [str(python.path), "-I", "-S", "-B", f"{inside(tools)}/bytecode.py"]
        argv.append(f"{inside(mount)}/{name}")
        with engine.scratch(on_host=True) as folder, engine.folder() as logs:
            mounts = [tools, cache, mount]
            job = Job(
                argv,
                folder,
                {"CACHE_ROOT": inside(cache)},
                mounts,
                [python.prefix],
                libraries=python.libraries,
            )
            engine.start(job, logs / "log", SETUP_LIMIT, watch=[], on_host=True, is_ours=True)

    def install(
        self,
        recipe: Recipe,
        files: Files,
        python: Interpreter,
        announce: Callable[[], None] = lambda: None,
    ) -> None:
        """`files` are those that an image is built from. `announce` comes before any download."""

        def install(folder: Path, unpacked: Path | None) -> None:
            announce()
            self._install(
                recipe, files, partial(self._run_script, recipe, python, folder, unpacked)
            )

        if self._to_resolve_in:
            remove(self._to_resolve_in)
        if self._engine.run_sandbox.has_image:  # its engine knows what it has built before
            install(self._place.folder, None)
        else:
            summary = _summary(recipe)
            self._place.provide(
                self._made_from(recipe, python), summary, self.log("install", recipe), install
            )

    def _install(self, recipe: Recipe, files: Files, run_script: Callable[[], bool]) -> None:
        engine, log = self._engine, self.log("install", recipe)
        installation = Installation(
            run_script=run_script,
            files=files,
            arguments={
                "UV_DEFAULT_INDEX": engine.index.for_images,
                "RRA_CONDA_CHANNEL": without_password(conda_channel()),
            },
            log=log,
            show=engine.progress.activity,
        )
        if not engine.run_sandbox.install(installation):
            raise failure(log)

    def check(self, recipe: Recipe, python: Interpreter) -> str:
        """Import what the code imports. Returns the interpreter's version."""
        if self._engine.run_sandbox.has_image:
            return self._import(recipe, python)
        checked = self._place.notes / f"rra-checked-{digest(recipe.imports)[:16]}"
        if not checked.is_file():
            version = self._import(recipe, python)
            self._place.accept_changes()
            write_file(checked, version)
        elif not (log := self.log("import", recipe)).exists():
            write_file(log, "The same imports worked in this environment for an earlier build.\n")
        return checked.read_text()

    def _import(self, recipe: Recipe, python: Interpreter) -> str:
        engine, log = self._engine, self.log("import", recipe)
        mount = Mount("env", self._place.folder)
        argv = [f"{engine.run_sandbox.inside(mount)}/bin/python", "-c", _CHECK, *recipe.imports]
        with engine.scratch() as folder:
            job = Job(
                argv,
                folder,
                env={"MPLBACKEND": "Agg"},
                mounts=[mount],
                tools=[python.prefix],
                libraries=python.libraries,
            )
            if (status := engine.start(job, log, 900, watch=[log])) != 0:
                note_if_killed(log, status)
                raise failure(log)
        found = re.findall(r"^python=(\S+)", read_text(log), re.MULTILINE)
        if not found:
            raise Failed("The environment's Python did not answer.", log)
        return str(found[-1])

    def installed(self, python: Interpreter, sha256: str) -> Installed:
        return Installed(self._place.folder, python, sha256, self._place.listing)


def _compilers(recipe: Recipe, python: Interpreter) -> dict[str, Interpreter]:
    """For the folders that are compiled after the script has ended."""
    is_ours = not recipe.conda_python and Version(recipe.python) >= _OLDEST_COMPILED
    return {"tools": own_interpreter()} | ({"lib": python} if is_ours else {})


def _summary(recipe: Recipe) -> str:
    names = [name_of(line) for line in (*recipe.requirements, *recipe.conda)]
    asked = [name for name in dict.fromkeys(names) if name != "python"]
    return f"Python {recipe.python}" + (f" with {listed(asked, 4)}" if asked else "")
