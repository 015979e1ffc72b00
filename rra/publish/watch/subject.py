"""What the watched folder is: a build, a benchmark with its trials, or nothing yet."""

import shlex
from contextlib import suppress
from pathlib import Path

from rra.base.errors import RraError
from rra.base.layout import MARKER
from rra.base.record import refuse_newer
from rra.publish.watch.feed import EVENTS, LEDGER
from rra.publish.watch.folder import Folder, parsed

_KINDS = ("build", "implement", "run", "bench")
_LAST_EVENT = 2**15  # bytes that hold the whole of a call's last line


def kind_of(folder: Folder) -> str | None:
    """The command that made it. A copy may have lost the hidden marker."""
    if not any(map(folder.has, (MARKER, EVENTS, LEDGER))):
        return None
    stated = parsed(folder.read(MARKER)).get("kind")
    return stated if stated in _KINDS else "build"


def checked(given: str) -> Folder:
    """A folder that rra has made, or that a build could still make. Raises RraError."""
    try:
        root = Path(given).expanduser().resolve()
    except (RuntimeError, ValueError):
        raise RraError(f"{given} leads to no folder.", hint="Give the folder of -o.") from None
    folder, hint = Folder(root), "Give the folder of -o in rra build, implement, run or bench."
    if kind_of(folder):
        refuse_newer(parsed(folder.read(MARKER)), f"The build in {given}")
        return folder
    if not root.exists() and root.parent.is_dir():
        return folder
    if not root.exists():
        raise RraError(f"Neither {given} nor the folder above it exists.", hint=hint)
    if root.is_dir() and (not any(root.iterdir()) or kind_of(folder)):
        return folder
    with suppress(StopIteration):
        near = [*root.parents[:3], *(root / name for name in folder.names(".")[:1000])]
        hint = f"Try: rra watch {shlex.quote(str(next(p for p in near if kind_of(Folder(p)))))}"
    raise RraError(f"{given} is not the folder of a build.", hint=hint)


def trial_in(bench: Folder, name: str) -> Folder | None:
    """`name` is PAPER/CONDITION."""
    folder = bench.within(f"papers/{name}")
    is_one = name.count("/") == 1 and kind_of(bench) == "bench" and kind_of(folder)
    return folder if is_one and (folder.has(EVENTS) or folder.has(LEDGER)) else None


def trials(bench: Folder) -> list[dict[str, object]]:
    """Each with how it stands. Only its last event is read."""
    found: list[dict[str, object]] = []
    for paper in bench.names("papers"):
        for name in (f"{paper}/{each}" for each in bench.names(f"papers/{paper}")):
            if folder := trial_in(bench, name):
                found.append({"name": name} | _standing(folder))
    return found


def _standing(folder: Folder) -> dict[str, object]:
    was_alive = folder.is_held(EVENTS)
    lines = folder.tail(EVENTS, _LAST_EVENT)[0].splitlines()
    last = parsed(lines[-1]) if lines else {}
    if last.get("event") == "end":
        return {"outcome": last.get("outcome"), "code": last.get("code")}
    if was_alive or folder.is_held(EVENTS):
        return {"outcome": "running"}
    return {"outcome": "killed" if lines else "untold"}
