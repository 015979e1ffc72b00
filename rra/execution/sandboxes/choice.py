"""Which sandbox a build gets. Each is probed by using it, since versions do not tell."""

import os
import shutil
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rra.base.errors import RraError
from rra.base.files import remove
from rra.execution.process import capture
from rra.execution.sandboxes.bubblewrap import Bubblewrap
from rra.execution.sandboxes.docker import Docker, connect
from rra.execution.sandboxes.landlock import Landlock
from rra.execution.sandboxes.sandbox import INSIDE, Job, Overlay, Plain, Sandbox
from rra.execution.sandboxes.seatbelt import Seatbelt

SandboxChoice = Literal["auto", "bwrap", "docker", "landlock", "seatbelt", "none"]

WAYS_ON = (
    "`rra doctor` gives the command that installs a sandbox here. If the code is your own, "
    "--trust lets it run without one."
)
_EXPOSED = "runs with your rights, and can reach your files and the network."
_PROBE = """
fail() { echo "$1" >&2; exit 1; }
: >"$TMPDIR/own" || fail "a job cannot write in its own folder"
(: >"$1/written") 2>/dev/null
for file in "$1/secret" "$2"; do
  if (: <"$file") 2>/dev/null; then fail "a job can read your files"; fi
done
if (: <>"/dev/tcp/127.0.0.1/$3") 2>/dev/null; then fail "a job can reach the network"; fi
"""


class NoSandbox(RraError):
    """Strangers' code would have to run with the user's rights."""


@dataclass(frozen=True)
class Isolation:
    local: Sandbox  # for resolving and downloading, and for the runs too unless there is Docker
    docker: Docker | None = None
    warning: str | None = None
    refusal: NoSandbox | None = None  # `local` is none, and the user has not accepted that


def _bubblewraps(private: Sequence[Path]) -> Iterator[Sandbox]:
    if program := shutil.which("bwrap"):
        yield from (Bubblewrap(program, private, overlays=each) for each in (True, False))


def _landlocks(private: Sequence[Path]) -> Iterator[Sandbox]:
    if sys.platform == "linux":
        yield from (Landlock(private, namespaces=each) for each in (True, False))


def _seatbelts(private: Sequence[Path]) -> Iterator[Sandbox]:
    if program := shutil.which("sandbox-exec"):
        yield Seatbelt(program, private)


# By option: the name that people know, and its forms from best to worst.
LOCAL: dict[str, tuple[str, Callable[[Sequence[Path]], Iterator[Sandbox]]]] = {
    "bwrap": ("bubblewrap", _bubblewraps),
    "landlock": ("Landlock", _landlocks),
    "seatbelt": ("Seatbelt", _seatbelts),
}


def find(names: Sequence[str], private: Sequence[Path], probe: Path) -> tuple[Sandbox | None, str]:
    """The first that works, and why those before it do not. `probe` is a new folder to try them in.

    `private` is what must stay hidden even if it lies in a system folder, as the home must.
    """
    reasons: list[str] = []
    for title, forms in (LOCAL[name] for name in names):
        why = f"{title} is not installed"
        for sandbox in forms([Path.home().resolve(), *private]):
            if (error := _probe(sandbox, probe)) is None:
                return sandbox, "; ".join(reasons)
            why = f"{title} does not work here ({error})"
        reasons.append(why)
    return None, "; ".join(reasons)


def native() -> list[str]:
    """The local sandboxes of this kind of system, best first."""
    return ["seatbelt"] if sys.platform == "darwin" else ["bwrap", "landlock"]


def choose(
    choice: SandboxChoice,
    build: Path,
    probe: Path,
    *,
    private: Sequence[Path] = (),
    trust: bool = False,
    base_image: str | None = None,
    may_use_docker: bool = True,
) -> Isolation:
    if choice == "none":
        return Isolation(Plain(), warning=f"No sandbox, as asked. The paper's code {_EXPOSED}")
    local, why = find([choice] if choice in LOCAL else native(), [build, *private], probe)
    if local and (choice in LOCAL or (choice == "auto" and local.name == "bwrap")):
        return Isolation(local)
    if choice in LOCAL:
        raise RraError(f"--sandbox {choice} was asked for, but {why}.", hint=WAYS_ON)
    client, no_docker = connect() if may_use_docker else (None, "jobs cannot use Docker")
    docker = Docker(client, build, base_image) if client else None
    if choice == "docker" and not docker:
        raise RraError(
            f"--sandbox docker was asked for, but {no_docker}.",
            hint="Start Docker, or set DOCKER_HOST; or pass --sandbox auto.",
        )
    if local:
        return Isolation(local, docker)
    lack, code = f"No sandbox works here: {why}; {no_docker}.", "the paper's code"
    if docker:
        lack = f"Runs are in Docker, but versions are chosen outside it, where {why}."
        code = "a source package's build script"
    if trust:
        return Isolation(Plain(), docker, warning=f"{lack} With --trust, {code} {_EXPOSED}")
    return Isolation(
        Plain(), docker, refusal=NoSandbox(f"{lack} So {code} is not run.", hint=WAYS_ON)
    )


def _a_file_at_home() -> str:
    with suppress(OSError), os.scandir(Path.home()) as entries:
        return next((each.path for each in entries if each.is_file(follow_symlinks=False)), "")
    return ""


def _probe(sandbox: Sandbox, folder: Path) -> str | None:
    """Why it cannot be used: it must start a job, and deny it the outside."""
    lower, upper, work, temporary = (folder / name for name in ("lower", "upper", "work", "tmp"))
    for path in (lower / "old", upper, work, temporary):
        path.mkdir(parents=True)
    for path in (lower / "old" / "file", folder / "secret"):
        path.touch()
    overlay = Overlay(lower, upper, work) if sandbox.overlays else None
    script = _PROBE + (
        f"cd {INSIDE}/src && rm -r old && mkdir old && : >old/new" if overlay else ":"
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        outside = [str(folder), _a_file_at_home(), str(server.getsockname()[1])]
        job = Job(["bash", "-c", script, "probe", *outside], temporary, overlay=overlay)
        argv, env = sandbox.command(job)
        tried = capture(argv, env=env, cwd=temporary, limit=20)
    is_written = (folder / "written").exists()
    remove(folder)
    if is_written:
        return "a job can write outside its folder"
    return None if tried.ok else (tried.errors.splitlines() or ["it gave no reason"])[-1]
