"""`doctor`: what this machine can do, and the command that adds what is missing."""

import os
import shlex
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
from rra.execution.engine import Engine, own_interpreter
from rra.execution.executors import sbatch
from rra.execution.machine import describe_machine
from rra.execution.sandboxes.choice import LOCAL, find, native
from rra.execution.sandboxes.docker import connect
from rra.execution.sandboxes.landlock import Landlock
from rra.execution.sandboxes.sandbox import Plain, Sandbox
from rra.execution.trace import can_trace
from rra.records.manifest import Recipe

_INSTALLERS = {
    "apt-get": "apt-get install",
    "dnf": "dnf install",
    "zypper": "zypper install",
    "pacman": "pacman -S",
    "apk": "apk add",
    "brew": "brew install",
}
_OTHER_NAMES = {
    ("apt-get", "docker"): "docker.io",
    ("dnf", "docker"): "moby-engine",
    ("brew", "docker"): "--cask docker",
}
_PROFILE = "/etc/apparmor.d/rra-bwrap"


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


def _sudo() -> str:
    return "sudo " if os.geteuid() else ""


def _install(package: str) -> str:
    if not (tool := next(filter(shutil.which, _INSTALLERS), None)):
        return f"install {package}"
    name = _OTHER_NAMES.get((tool, package), package)
    return f"{'' if tool == 'brew' else _sudo()}{_INSTALLERS[tool]} {name}"


def _programs() -> Iterator[Ability]:
    for program, use, required in (
        ("bash", "runs the launchers", True),
        ("git", "pins repositories and applies patches", True),
        ("gcc", "builds source packages and extensions", False),
        ("make", "runs makefiles; conda-forge's is used otherwise", False),
    ):
        works = bool(shutil.which(program))
        yield Ability(
            name=program, works=works, detail=use, required=required, mend=_install(program)
        )


def _isolation(layout: Layout) -> Iterator[Ability]:
    found = {name: find([name], [layout.root], layout.temporary / "probe") for name in native()}
    for name, (sandbox, why) in found.items():
        detail = _describe(sandbox) if sandbox else why
        title = LOCAL[name][0].lower()
        yield Ability(name=title, works=bool(sandbox), detail=detail, mend=_way_to(name))
    client, why = connect()
    if client:
        client.close()
    mend = "start Docker, or set DOCKER_HOST" if shutil.which("dockerd") else _install("docker")
    yield Ability(name="docker", works=bool(client), detail=why or "--sandbox docker", mend=mend)
    local = next((sandbox for sandbox, _ in found.values() if sandbox), None)
    taken = "docker" if client and not (local and local.name == "bwrap") else local and local.name
    detail = (
        f"auto takes {taken}" if taken else "none works, so a build stops unless it has --trust"
    )
    yield Ability(name="sandbox", works=bool(taken), detail=detail, mend=_way_to(native()[0]))
    works = can_trace(local or Plain(), layout.temporary / "trace")
    detail = "records the files that runs read" if works else "only Python's own reads are recorded"
    mend = "allow ptrace" if sys.platform == "linux" else "start Docker, whose runs are traced"
    yield Ability(name="tracing", works=works, detail=detail, mend=mend)


def _describe(sandbox: Sandbox) -> str:
    if isinstance(sandbox, Landlock) and not sandbox.namespaces:
        return "isolates runs; with no user namespaces they get no /tmp, terminal or loopback"
    copies = "as an overlay" if sandbox.overlays else "by copying"
    return f"isolates runs, and makes scratch copies {copies}"


def _way_to(sandbox: str) -> str:
    if sandbox == "landlock":
        return "use Linux 6.12 or newer with landlock in its lsm= list, or install bubblewrap"
    if sandbox == "seatbelt":
        return "run rra outside any other sandbox, or start Docker"
    return " && ".join(bubblewrap_commands()) or "allow this container to make user namespaces"


def bubblewrap_commands(settings: Path = Path("/proc/sys")) -> Iterator[str]:
    """What installs it, and what lifts each limit that a system puts on user namespaces."""

    def setting(name: str) -> str:
        path = settings / name.replace(".", "/")
        return path.read_text().strip() if os.access(path, os.R_OK) else ""

    if not (program := shutil.which("bwrap")):
        yield _install("bubblewrap")
    for name, value in (
        ("kernel.unprivileged_userns_clone", 1),
        ("user.max_user_namespaces", 15000),
    ):
        if setting(name) == "0":
            yield f"{_sudo()}sysctl -w {name}={value}"
    if setting("kernel.apparmor_restrict_unprivileged_userns") == "1":  # Ubuntu, from 23.10
        path = os.path.realpath(program or "/usr/bin/bwrap")
        profile = f'abi <abi/4.0>, profile rra-bwrap "{path}" flags=(unconfined) {{ userns, }}'
        yield f"echo {shlex.quote(profile)} | {_sudo()}tee {_PROFILE}"
        yield f"{_sudo()}apparmor_parser -r {_PROFILE}"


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
    mend = "set RRA_CACHE_DIR to a larger disk"
    yield Ability(name="cache", works=free > 10 * 2**30, detail=detail, mend=mend)


def _slurm() -> Ability:
    lack = sbatch.lacking()
    detail = lack.message if lack else "--executor slurm"
    return Ability(name="slurm", works=not lack, detail=detail, mend=lack.hint if lack else None)


def _indexes(layout: Layout) -> Iterator[Ability]:
    python = own_interpreter()
    recipe = Recipe(rung="", python=python.minor, date=None, requirements=("six",), imports=())
    engine = Engine(layout, Plain(), Progress(), layout.work)
    with engine.closing:  # a wheel's metadata runs no code
        options = ("--only-binary", "six")
        works = (
            Resolver(engine, python).lock(recipe, layout.temporary / "log", *options) is not None
        )
    mend = "check the network, and the index that uv's or pip's settings name"
    yield Ability(name="index", works=works, detail="Python packages", required=True, mend=mend)
    try:
        works = bool(conda.solve(recipe.model_copy(update={"conda": ("python=2.7",)})))
    except conda.Unsolved:
        works = False
    mend = "check the network, or set RRA_CONDA_CHANNEL"
    yield Ability(name="conda-forge", works=works, detail="old Pythons, R, CPU torch", mend=mend)
