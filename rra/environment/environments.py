"""Turn a recipe into locks, and have the artifact's own set-up script install them."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from rra.artifact import scripts
from rra.artifact.writer import ArtifactWriter
from rra.base.errors import RraError
from rra.base.files import digest, read_text, write_file
from rra.base.requirements import name_of
from rra.base.units import listed, show_size
from rra.environment import conda
from rra.environment.cutoff import ALLOWED, late_releases, later_releases
from rra.environment.installer import Failed, Installer, failure
from rra.environment.interpreters import OLDEST_FOR_UV
from rra.environment.lock import Resolver, indexes_of, locked_packages, uv_settings
from rra.environment.r_packages import solve_with_r
from rra.environment.recipe_fixes import take_from_conda
from rra.environment.search import identity
from rra.execution.engine import Engine
from rra.execution.indexes.pages import File
from rra.execution.interpreter import Interpreter, minor_of, own_interpreter
from rra.execution.machine import platform_tag
from rra.execution.request import Installed
from rra.records.manifest import Environment, Recipe
from rra.records.plan import Plan
from rra.records.survey import Survey

_NOTEBOOK_TOOLS = Recipe(
    rung="tools", python="3.10", date=None, requirements=("nbclient", "nbformat"), imports=()
)
_OTHER_INDEXES = (
    "Build again when it has passed. If an index that the code names is gone, list those to use "
    "under [environment] indexes."
)
_R_LOCK = "setup/r.lock"
_WORTH_A_WARNING = 500 * 2**20


class Environments:
    def __init__(self, engine: Engine, writer: ArtifactWriter, plan: Plan, survey: Survey) -> None:
        self._engine, self._writer, self._plan, self._survey = engine, writer, plan, survey
        self._installer = Installer(engine)
        self.interpreters = self._installer.interpreters
        self._platform = engine.run_sandbox.platform
        self._main_lock = scripts.lock_name(self._platform)
        self._conda_lock = scripts.lock_name(self._platform, "conda")
        self.installable: list[Recipe] = []
        self._unresolved: dict[str, Failed] = {}
        self._outage: str | None = None

    def make(self, recipe: Recipe) -> tuple[Environment, Installed]:
        """Raises Failed."""
        if self._outage:
            raise Failed(self._outage, outage=True)
        python = self._installer.python(recipe)
        locks = self._conda_locks(recipe) if recipe.conda else {}
        locks[self._main_lock] = self._lock(recipe, locks)
        if "ipykernel" in self._survey.tools:
            options = ("--universal", "--python-version", _NOTEBOOK_TOOLS.python)
            lock = self._resolve(_NOTEBOOK_TOOLS, self._own_resolver, *options)
            locks["setup/notebook-tools.lock"] = lock
        files = self._write(recipe, locks)
        self._installer.install(recipe, files, python, lambda: self._announce(recipe, locks))
        self.installable.append(recipe)
        version = self._installer.check(recipe, python)
        sha256 = digest([version, locks])
        environment = Environment(
            recipe=recipe,
            python_version=version,
            platform=self._platform,
            lock=self._main_lock,
            packages=locked_packages(locks[self._main_lock]),
            conda=conda.conda_packages(locks.get(self._conda_lock, "")),
            r=locked_packages(locks.get(_R_LOCK, "")),
            later=later_releases(locks[self._main_lock]),
            sha256=sha256,
        )
        return environment, self._installer.installed(python, sha256)

    def take(self, recipe: Recipe, locks: dict[str, str]) -> None:
        """An artifact's own locks, so that its recipe is not resolved again."""
        kept = {
            self._main_lock: self._kept(identity(recipe), ()),
            **self._kept_for_conda(recipe),
        }
        for name in kept.keys() & locks.keys():
            write_file(kept[name], locks[name])
            kept[name].with_suffix(".checked").touch()  # it is theirs, whatever its dates

    def for_cpu(self, recipe: Recipe) -> Recipe | None:
        """The same versions without CUDA's libraries, unless a GPU is asked for."""
        if any(each.resources.gpus for each in self._plan.experiment):
            return None
        lean = self._with_cpu_torch(recipe)
        return self._without_nccl(lean or recipe) or lean

    def _preview(self, recipe: Recipe) -> dict[str, str]:
        """Any Python can resolve for another, so none has to be installed only for this."""
        try:
            lock = self._resolve(recipe, self._own_resolver, "--python-version", recipe.python)
        except Failed:
            return {}
        return locked_packages(lock)

    def _without_nccl(self, recipe: Recipe) -> Recipe | None:
        """XGBoost asks for these 300 MB on Linux, and loads them only to join several GPUs."""
        asked = set(map(name_of, recipe.requirements))
        if "xgboost" not in asked or Version(recipe.python) < OLDEST_FOR_UV:
            return None
        cuda = [name for name in self._preview(recipe) if re.match(r"nvidia-(?!ml-)", name)]
        if len(cuda) != 1 or not cuda[0].startswith("nvidia-nccl") or cuda[0] in asked:
            return None  # beside the rest of CUDA, another package may be linked to it
        return recipe.model_copy(update={"left_out": tuple(cuda)})

    def _with_cpu_torch(self, recipe: Recipe) -> Recipe | None:
        """The Python index has only CUDA builds for Linux; conda-forge has CPU ones."""
        if not _may_pull_torch(recipe):
            return None
        bound = [*recipe.forks, *(need for needs in recipe.build_needs.values() for need in needs)]
        if {"torch", "torchvision"} & set(map(name_of, bound)):  # to one build of it
            return None
        locked = self._preview(recipe.model_copy(update={"conda": ()}))
        if "torch" not in locked or locked.keys() & {"torchaudio", "torchtext", "torch-scatter"}:
            return None
        lines = (*recipe.requirements, *recipe.constraints)
        versions = {}
        for name in locked.keys() & {"torch", "torchvision"}:
            major, minor = Version(locked[name]).release[:2]
            is_pinned = any(name_of(line) == name and re.search("[=~]=", line) for line in lines)
            versions[name] = (
                f">={major}.{max(minor - (not is_pinned), 0)},<={Version(locked[name]).public}"
            )
        why = "a CPU build of torch from conda-forge, since no GPU is asked for"
        lean = take_from_conda(recipe, dict(sorted(versions.items())), why)
        try:
            self._conda_locks(lean)
        except Failed:
            return None
        return lean

    def files_of(self, name: str) -> list[File]:
        """No files if the index is down. No recipe that is chosen so is then made."""
        from rra.execution.indexes.client import Unreachable, with_retries  # slow to import

        if not self._outage:
            try:
                return with_retries(lambda: self._engine.index.client.files(name))
            except Unreachable as error:
                self._outage = f"Packages could not be fetched: {error}"
        return []

    def _kept(self, *key: object) -> Path:
        return self._engine.layout.record / "locks" / f"{digest([key, self._platform])[:16]}.lock"

    def _kept_for_conda(self, recipe: Recipe) -> dict[str, Path]:
        path = self._kept(recipe.conda, str(recipe.date), *recipe.r_sources, *recipe.conda_builds)
        return {_R_LOCK: path.with_suffix(".r"), self._conda_lock: path}

    def _conda_locks(self, recipe: Recipe) -> dict[str, str]:
        kept = self._kept_for_conda(recipe)
        if not kept[self._conda_lock].is_file():
            try:
                locks = solve_with_r(recipe, self._engine.layout, self._platform)
            except conda.Unsolved as error:
                raise Failed(str(error), outage=error.outage) from None
            except RraError as error:
                raise Failed(error.message, outage=True, fix=error.hint) from None
            for path, lock in zip(kept.values(), locks, strict=True):
                write_file(path, self._engine.scrub(lock))
        texts = {name: read_text(path) for name, path in kept.items() if path.is_file()}
        return {name: text for name, text in texts.items() if text}

    def _lock(self, recipe: Recipe, locks: dict[str, str]) -> str:
        if not recipe.conda_python:
            python = self._installer.python(recipe)
            return self._resolve(recipe, lambda: Resolver(self._engine, python))
        if self._platform != platform_tag():  # the image's Python does not run here
            if recipe.requirements and Version(recipe.python) < OLDEST_FOR_UV:
                raise Failed(
                    f"Packages for Python {recipe.python} can be locked for {self._platform} only "
                    "on such a machine."
                )
            return self._resolve(recipe, self._own_resolver)
        return self._resolve(recipe, lambda: self._conda_resolver(recipe, locks))

    def _conda_resolver(self, recipe: Recipe, locks: dict[str, str]) -> Resolver:
        """Its Python has to be there before it can resolve."""
        if not recipe.requirements:
            return self._own_resolver()
        self._write(recipe, locks | {self._main_lock: ""})
        mount = self._installer.set_up_to_resolve(recipe)
        path = Path(self._engine.host_sandbox.inside(mount), "conda/bin/python")
        python = Interpreter(path, recipe.python, own_interpreter().prefix)
        return Resolver(self._engine, python, [mount])

    def _own_resolver(self) -> Resolver:
        return Resolver(self._engine, own_interpreter())

    def _resolve(self, recipe: Recipe, get_resolver: Callable[[], Resolver], *options: str) -> str:
        path, log = self._kept(identity(recipe), options), self._installer.log("lock", recipe)
        checked = path.with_suffix(".checked")
        if recipe.date and path.is_file() and not checked.is_file():  # stored by format 1
            with suppress(Failed):
                if self._late(recipe, read_text(path))[1]:
                    path.unlink()
                checked.touch()
        if not path.is_file():
            if path.name not in self._unresolved:
                resolver = get_resolver()
                try:
                    lock = resolver.lock(recipe, log, *options)
                except RraError as error:  # no other versions would cure it
                    raise Failed(error.message, outage=True, fix=error.hint) from None
                if lock is not None:
                    write_file(path, self._engine.scrub(self._dated(recipe, lock)))
                    checked.touch()
                    return read_text(path)
                self._unresolved[path.name] = failed = failure(log)
                if failed.outage and recipe.indexes:
                    failed.fix = _OTHER_INDEXES
            raise self._unresolved[path.name]
        return read_text(path)

    def _late(self, recipe: Recipe, lock: str) -> tuple[list[str], list[str]]:
        if not (recipe.date and locked_packages(lock)):
            return [], []
        from rra.execution.indexes.client import Unreachable  # slow to import

        try:
            return late_releases(recipe, lock, indexes_of(recipe, self._engine).files)
        except Unreachable as error:
            raise Failed(f"Packages could not be fetched: {error}", outage=True) from None

    def _dated(self, recipe: Recipe, lock: str) -> str:
        """The lock, whose first line states a cut-off, with its exceptions on the second."""
        allowed, refused = self._late(recipe, lock)
        if refused:
            raise Failed(f"The lock has releases from after {recipe.date}: {listed(refused)}.")
        header, _, body = lock.partition("\n")
        return f"{header}\n{ALLOWED}{', '.join(allowed)}.\n{body}" if allowed else lock

    def _write(self, recipe: Recipe, locks: dict[str, str]) -> scripts.Files:
        files = scripts.skeleton(
            self._engine.layout,
            minor_of(recipe.python),
            platform=self._platform,
            python_from="conda" if recipe.conda_python else "machine",
            installer="uv" if Version(recipe.python) >= OLDEST_FOR_UV else "pip",
            git="yes" if any(" @ git+" in lock for lock in locks.values()) else "no",
        )
        texts = locks | {"setup/uv.toml": uv_settings(recipe, locks[self._main_lock])}
        files |= {name: text.encode() for name, text in texts.items()} | scripts.tools()
        self._writer.put("setup", files | scripts.data_script(self._plan))
        return {
            n: text for n, text in files.items() if not n.startswith("experiments/") or "paths" in n
        }

    def _announce(self, recipe: Recipe, locks: dict[str, str]) -> None:
        torch = locked_packages(locks[self._main_lock]).get("torch")
        if torch and not torch.endswith("+cpu") and Version(recipe.python) >= OLDEST_FOR_UV:
            size = self._own_resolver().download_size(recipe, self._installer.log("size", recipe))
            if size is None or size > _WORTH_A_WARNING:
                amount = show_size(size) if size else "1 to 3 GB"
                self._engine.progress.warn(
                    f"About {amount} will be downloaded, unless it is cached: this version of "
                    "torch comes with CUDA."
                )


def _may_pull_torch(recipe: Recipe) -> bool:
    names = " ".join(map(name_of, recipe.requirements))
    pulls = re.search("torch|lightning|timm|fastai|transformers|pyro|kornia|baselines3", names)
    return bool(pulls) and Version(recipe.python) >= OLDEST_FOR_UV
