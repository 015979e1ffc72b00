"""Which sandbox a build gets."""

import pkgutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from rra.base.errors import RraError
from rra.execution.sandboxes import SANDBOXES
from rra.execution.sandboxes.plain import Plain
from rra.execution.sandboxes.sandbox import Sandbox, SandboxSettings, Unavailable

_HINT = (
    "`rra doctor` gives the command that installs a sandbox here. If the code is your own, "
    "--trust lets it run without one."
)
_EXPOSED = "runs with your rights, and can reach your files and the network."


class NoSandbox(RraError):
    """Untrusted code would have to run with the user's rights."""


@dataclass(frozen=True)
class Isolation:
    run_sandbox: Sandbox  # for the paper's code
    host_sandbox: Sandbox  # for resolving and downloading: the same one, unless that has an image
    warning: str | None = None
    refusal: NoSandbox | None = None  # one does not isolate, and the user has not accepted that


def sandbox_class(name: str) -> type[Sandbox]:
    if name not in SANDBOXES:
        raise RraError(f"--sandbox must be one of auto, {', '.join(SANDBOXES)}.")
    found: type[Sandbox] = pkgutil.resolve_name(SANDBOXES[name])
    return found


def native() -> list[str]:
    """The sandboxes of this kind of system, best first."""
    return [name for name in SANDBOXES if sys.platform in sandbox_class(name).platforms]


def without_image() -> list[str]:
    return [name for name in native() if not sandbox_class(name).has_image]


def find(names: Iterable[str], settings: SandboxSettings) -> tuple[Sandbox | None, str]:
    """The first that works, and why those before it do not."""
    reasons: list[str] = []
    for name in names:
        try:
            return sandbox_class(name).open(settings), "; ".join(reasons)
        except Unavailable as error:
            reasons.append(str(error))
    return None, "; ".join(reasons)


def choose(choice: str, settings: SandboxSettings, *, trust: bool, allow_image: bool) -> Isolation:
    if choice == "auto":
        sandbox, why = find(native() if allow_image else without_image(), settings)
    else:
        sandbox, why = find([choice], settings)
        if not sandbox:
            raise RraError(f"--sandbox {choice} was asked for, but {why}.", hint=_HINT)
    if not sandbox:
        return _unprotected(Plain(), f"No sandbox works here: {why}.", "the paper's code", trust)
    if not sandbox.isolates:
        return Isolation(sandbox, sandbox, f"No sandbox, as asked. The paper's code {_EXPOSED}")
    if not sandbox.has_image:
        return Isolation(sandbox, sandbox)
    host, why = find(without_image(), settings)
    if host:
        return Isolation(sandbox, host)
    problem = f"Runs are in {sandbox.title}, but versions are chosen outside it, where {why}."
    return _unprotected(sandbox, problem, "a source package's build script", trust)


def _unprotected(sandbox: Sandbox, problem: str, code: str, trust: bool) -> Isolation:
    if trust:
        return Isolation(sandbox, Plain(), f"{problem} With --trust, {code} {_EXPOSED}")
    refusal = NoSandbox(f"{problem} So {code} is not run.", hint=_HINT)
    return Isolation(sandbox, Plain(), refusal=refusal)
