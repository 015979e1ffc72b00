"""Have an artifact's own set-up script, or its Dockerfile, install the locked environment."""

import re
import shutil
from pathlib import Path

from packaging.version import Version

from rra.artifact.scripts import Files
from rra.base import shipped
from rra.base.files import digest, read_text, write_file
from rra.base.layout import user_cache
from rra.environment.errors import decisive_error
from rra.environment.git_packages import copies, copy_locked
from rra.environment.interpreters import Interpreters
from rra.environment.search import identity
from rra.execution.engine import Engine, note_if_killed
from rra.execution.indexes.settings import conda_channel
from rra.execution.installed import CHECKED, is_intact, note_files
from rra.execution.interpreter import Interpreter, own_interpreter
from rra.execution.network import without_password
from rra.execution.sandboxes.job import Job, Mount
from rra.execution.sandboxes.sandbox import Installation
from rra.execution.setup import SETUP_LIMIT, set_up
from rra.records.manifest import Recipe

_SET_UP = ("setup", "experiments")  # the folders that the set-up script needs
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
        layout, sandbox = engine.layout, engine.host_sandbox
        folder = layout.work / "environments" / sandbox.name
        if not sandbox.remaps and re.search(r"\s", str(folder)):  # conda cannot live with a space
            folder = user_cache() / "environments" / digest(str(folder))[:16]
        self.mount = Mount("env", folder, writable=True)

    def python(self, recipe: Recipe) -> Interpreter:
        """The installed interpreter that a sandbox must show."""
        if recipe.conda_python:
            return own_interpreter()
        if python := self.interpreters.find(recipe.python, download=True):
            return python
        raise Failed(f"Python {recipe.python} is not installed, and uv could not download it.")

    def log(self, step: str, recipe: Recipe) -> Path:
        return self._engine.layout.record / "setup" / f"{step}-{identity(recipe)[:10]}.log"

    def set_up(self, recipe: Recipe) -> None:
        """Install on this machine, even if runs will have an image."""
        if not self._run_script(recipe, self.python(recipe)):
            raise failure(self.log("install", recipe))

    def _run_script(self, recipe: Recipe, python: Interpreter) -> bool:
        engine, inside, folder = self._engine, self._engine.host_sandbox.inside, self.mount.host
        log = self.log("install", recipe)
        for mark in folder.glob(f"{CHECKED}*"):  # the script may be killed as it clears
            mark.unlink()
        if (folder / "rra-stamp").exists() and not is_intact(folder):
            write_file(folder / "rra-stamp", "")  # the script then installs from nothing
        copy_locked(map(read_text, engine.layout.artifact.glob("setup/*.lock")), engine.layout)
        from_git = copies(engine.layout)
        settings = {"ENV_ROOT": inside(self.mount), "RRA_GIT_COPIES": inside(from_git)}
        compilers = {"tools": own_interpreter()}
        if not recipe.conda_python and Version(recipe.python) >= _OLDEST_COMPILED:
            compilers["lib"] = python
        settings["RRA_COMPILED_LATER"] = " ".join(compilers)
        with engine.scratch(on_host=True) as copy:  # where uv finds no project above it
            artifact = Mount("artifact", copy / "artifact")
            for name in _SET_UP:
                shutil.copytree(engine.layout.artifact / name, artifact.host / name, symlinks=True)
            argv = ["bash", f"{inside(artifact)}/setup/01_environment.sh"]
            mounts, is_dated = [artifact, self.mount, from_git], bool(recipe.date)
            if not set_up(
                engine, argv, log, python=python, mounts=mounts, env=settings, is_dated=is_dated
            ):
                return False
        for name, compiler in compilers.items():
            if next((folder / name).rglob("*.py"), None):
                self._compile(name, compiler)
        note_files(folder)
        return True

    def _compile(self, name: str, python: Interpreter) -> None:
        """Builds share compiled code, so this job runs only our script and the machine's Python."""
        engine, inside = self._engine, self._engine.host_sandbox.inside
        tools = Mount("runtime", shipped.templates() / "runtime")
        cache = Mount("compiled", user_cache() / "compiled", writable=True)
        cache.host.mkdir(parents=True, exist_ok=True)
        argv = [str(python.path), "-I", "-S", "-B", f"{inside(tools)}/bytecode.py"]
        argv.append(f"{inside(self.mount)}/{name}")
        with engine.scratch(on_host=True) as folder, engine.folder() as logs:
            mounts = [tools, cache, self.mount]
            job = Job(
                argv,
                folder,
                {"CACHE_ROOT": inside(cache)},
                mounts,
                [python.prefix],
                libraries=python.libraries,
            )
            engine.start(job, logs / "log", SETUP_LIMIT, watch=[], on_host=True, is_ours=True)

    def install(self, recipe: Recipe, files: Files, python: Interpreter) -> None:
        """`files` are those that an image is built from."""
        engine, log = self._engine, self.log("install", recipe)
        installation = Installation(
            run_script=lambda: self._run_script(recipe, python),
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
        engine, log = self._engine, self.log("import", recipe)
        mount = Mount("env", self.mount.host)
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
        if (
            not engine.run_sandbox.isolates
        ):  # a package may write to its own folder when first imported
            note_files(self.mount.host)
        return str(found[-1])
