"""`doctor`: what this machine can do, and the command that adds what is missing."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rra.base.layout import Layout, user_cache
from rra.base.progress import Progress
from rra.base.record import Record
from rra.base.units import counted, show_size
from rra.environment import conda
from rra.environment.interpreters import VERSIONS, Interpreters
from rra.environment.lock import Resolver
from rra.execution.engine import Engine
from rra.execution.executors import sbatch
from rra.execution.interpreter import own_interpreter
from rra.execution.machine import describe_machine
from rra.execution.sandboxes.choice import find, native, sandbox_class, without_image
from rra.execution.sandboxes.plain import Plain
from rra.execution.sandboxes.sandbox import SandboxSettings
from rra.execution.system_packages import install_command
from rra.records.manifest import Recipe


class Ability(Record):
    name: str
    works: bool
    detail: str
    required: bool = False
    mend: str | None = None


class Diagnosis(Record):
    abilities: tuple[Ability, ...]


def doctor(*, offline: bool = False) -> Diagnosis:
    with tempfile.TemporaryDirectory(prefix="rra-doctor-") as name:
        layout = Layout(Path(name).resolve())
        layout.temporary.mkdir(parents=True)
        found = [*_programs(), *_isolation(layout), *_capacity(), _slurm()]
        found += [] if offline else _indexes(layout)
    return Diagnosis(
        abilities=tuple(a.model_copy(update={"mend": None}) if a.works else a for a in found)
    )


def _programs() -> Iterator[Ability]:
    for program, use, required in (
        ("bash", "runs the launchers", True),
        ("git", "pins repositories and applies patches", True),
        ("gcc", "builds source packages and extensions", False),
        ("make", "runs makefiles; conda-forge's is used otherwise", False),
    ):
        works = bool(shutil.which(program))
        yield Ability(
            name=program, works=works, detail=use, required=required, mend=install_command(program)
        )


def _isolation(layout: Layout) -> Iterator[Ability]:
    settings, working = SandboxSettings(layout.root, layout.temporary / "probe"), []
    for name in native():
        kind, (sandbox, why) = sandbox_class(name), find([name], settings)
        detail, fix = sandbox.describe() if sandbox else why, kind.how_to_get()
        yield Ability(name=kind.title.lower(), works=bool(sandbox), detail=detail, mend=fix)
        if sandbox:
            sandbox.close()
            working.append(sandbox)
    taken = working[0] if working else Plain()
    detail = "none works, so a build stops unless it has --trust"
    if working:
        detail = f"auto takes {taken.name}"
    fix = sandbox_class(without_image()[0]).how_to_get()
    yield Ability(name="sandbox", works=bool(working), detail=detail, mend=fix)
    works = taken.can_trace(layout.temporary / "trace")
    detail = "records the files that runs read" if works else "only Python's own reads are recorded"
    fix = "allow ptrace" if sys.platform == "linux" else "start Docker, whose runs are traced"
    yield Ability(name="tracing", works=works, detail=detail, mend=fix)


def _capacity() -> Iterator[Ability]:
    interpreters, machine = Interpreters(), describe_machine()
    have = ", ".join(version for version in VERSIONS if interpreters.find(version))
    yield Ability(name="python", works=True, detail=f"{have}; others come from uv or conda-forge")
    detail = f"{counted(machine.cores, 'core')}, {show_size(machine.memory)} of memory"
    yield Ability(name="machine", works=True, detail=detail)
    detail = ", ".join(machine.gpus) or "none; code runs on the CPU"
    yield Ability(name="gpu", works=bool(machine.gpus), detail=detail)
    cache = next(path for path in (user_cache(), *user_cache().parents) if path.exists())
    free = shutil.disk_usage(cache).free
    detail = f"{show_size(free)} free for {user_cache()}"
    fix = "set RRA_CACHE_DIR to a larger disk"
    yield Ability(name="cache", works=free > 10 * 2**30, detail=detail, mend=fix)


def _slurm() -> Ability:
    lack = sbatch.lacking()
    detail = lack.message if lack else "--executor slurm"
    return Ability(name="slurm", works=not lack, detail=detail, mend=lack.hint if lack else None)


def _indexes(layout: Layout) -> Iterator[Ability]:
    python = own_interpreter()
    recipe = Recipe(rung="", python=python.minor, date=None, requirements=("six",), imports=())
    engine = Engine(layout, Plain(), Plain(), Progress(), layout.work)
    with engine.closing:  # a wheel's metadata runs no code
        options = ("--only-binary", "six")
        works = (
            Resolver(engine, python).lock(recipe, layout.temporary / "log", *options) is not None
        )
    fix = "check the network, and the index that uv's or pip's settings name"
    yield Ability(name="index", works=works, detail="Python packages", required=True, mend=fix)
    try:
        old = recipe.model_copy(update={"conda": ("python=2.7",)})
        works = bool(conda.solve(old, engine.run_sandbox.platform))
    except conda.Unsolved:
        works = False
    fix = "check the network, or set RRA_CONDA_CHANNEL"
    yield Ability(name="conda-forge", works=works, detail="old Pythons, R, CPU torch", mend=fix)
