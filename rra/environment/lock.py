"""Resolve a recipe into a lock with hashes, and say why when that fails."""

import datetime
import re
from pathlib import Path

from rra.environment.names import wheels_only
from rra.execution.engine import Engine, Interpreter, uv_program
from rra.execution.machine import platform_tag
from rra.execution.sandbox import Mount
from rra.records.files import read_text
from rra.records.manifest import Recipe

# The first setuptools that uv can build with is newer than much research code, and the next major
# release dropped use_2to3, which that code's source packages still ask for.
_OLDEST_BUILD_TOOLS = datetime.date(2021, 9, 1)
_UNREACHABLE = re.compile(
    r"error sending request|dns error|Request failed after|network was disabled"
    r"|HTTP status server error|No space left on device"
)


def _end_of(day: datetime.date) -> str:
    """uv reads a bare date in the local time zone, which would make a lock depend on it."""
    return f"{day}T23:59:59Z"


def build_date(recipe: Recipe) -> str:
    """The cut-off for the tools that build source packages; empty for none."""
    return _end_of(max(recipe.date, _OLDEST_BUILD_TOOLS)) if recipe.date else ""


def resolve(engine: Engine, recipe: Recipe, python: Interpreter, log: Path) -> str | None:
    """The lock's text. Reading a source package's metadata runs its code, so this is sandboxed."""
    as_of = f", with releases up to {recipe.date}" if recipe.date else ""
    header = f"# For CPython {python.minor} on {platform_tag()}{as_of}.\n"
    if not recipe.requirements:
        return header
    with engine.folder() as folder:
        (folder / "requirements.in").write_text("\n".join(recipe.requirements) + "\n")
        mount = Mount("lock", folder, writable=True)
        argv = ["bash", "-c", 'cd "$0" && exec "$@"', engine.sandbox.inside(mount)]
        argv += [str(uv_program()), "pip", "compile", "requirements.in", "--output-file", "lock"]
        argv += ["--python", str(python.path), "--generate-hashes", "--no-header", "--no-annotate"]
        argv += ["--quiet", "--no-sources", "--only-binary", ",".join(wheels_only())]
        if recipe.date:
            argv += ["--exclude-newer", _end_of(recipe.date)]
            for tool in ("setuptools", "wheel"):
                argv += ["--exclude-newer-package", f"{tool}={build_date(recipe)}"]
        if engine.set_up(argv, log, python=python, mounts=[mount]):
            return header + read_text(folder / "lock")
    return None


def locked_packages(lock: str) -> dict[str, str]:
    return dict(re.findall(r"^([A-Za-z0-9][\w.-]*)(?:==| @ )([^\s;]+)", lock, re.MULTILINE))


def decisive_error(log: Path) -> tuple[str, bool]:
    """The sentence that says why a step failed, and whether the fault is the machine's own."""
    text = read_text(log)[-200_000:]
    flowed = " ".join(re.sub(r"[│├╰─▶×]", " ", text).split())
    if outage := _UNREACHABLE.search(text):
        return f"packages could not be fetched: {outage[0]}", True
    if raised := re.findall(r"^\W*((?:\w+\.)*\w*(?:Error|Exception): .+)", text, re.MULTILINE):
        package = re.search(r"Failed to (?:download and )?build `[^`]+`", flowed)
        return (f"{package[0]}: " if package else "") + raised[-1][:300], False
    reason = re.search(r"(Because .*?unsatisfiable\.|error: .*?)(?= hint:|$)", flowed)
    because = re.search(r"Because .*?unsatisfiable\.", flowed)
    found = because or reason
    return (found[0] if found else flowed[-300:] or "it gave no reason")[:600], False
