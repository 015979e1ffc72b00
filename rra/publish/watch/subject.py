"""What the watched folder is: a build, a benchmark with its trials, or nothing yet."""

import shlex
from pathlib import Path

from rra.base.errors import RraError
from rra.base.layout import MARKER
from rra.base.record import refuse_newer
from rra.base.untrusted import UntrustedFolder
from rra.publish.watch.event_file import has_writer, parsed
from rra.publish.watch.feed import EVENTS, LEDGER

_KINDS = ("build", "implement", "run", "bench")
_LAST_EVENT = 2**15  # bytes that hold the whole of a call's last line


def kind_of(folder: UntrustedFolder) -> str | None:
    """The command that made it. A copy may have lost the hidden marker."""
    if not any(map(folder.is_file, (MARKER, EVENTS, LEDGER))):
        return None
    stated = parsed(folder.read(MARKER)).get("kind")
    return stated if stated in _KINDS else "build"


def checked(given: str) -> UntrustedFolder:
    """A folder that rra has made, or that a build could still make. Raises RraError."""
    try:
        root = Path(given).expanduser().resolve()
    except (RuntimeError, ValueError):
        raise RraError(f"{given} leads to no folder.", hint="Give the folder of -o.") from None
    folder = UntrustedFolder(root, ignore_errors=True)  # a build is changing it meanwhile
    hint = "Give the folder of -o in rra build, implement, run or bench."
    if kind_of(folder):
        refuse_newer(parsed(folder.read(MARKER)), f"The build in {given}")
        return folder
    if not root.exists():
        if not (above := next(each for each in root.parents if each.exists())).is_dir():
            raise RraError(f"{given} cannot become a folder, since {above} is a file.", hint=hint)
        return folder
    if root.is_dir() and (not any(root.iterdir()) or kind_of(folder)):
        return folder
    for near in (*root.parents[:3], *(root / name for name in folder.names(".")[:1000])):
        if kind_of(UntrustedFolder(near, ignore_errors=True)):
            hint = f"Try: rra watch {shlex.quote(str(near))}"
            break
    raise RraError(f"{given} is not the folder of a build.", hint=hint)


def trial_in(bench: UntrustedFolder, name: str) -> UntrustedFolder | None:
    """`name` is PAPER/CONDITION."""
    folder = bench.within(f"papers/{name}")
    is_one = name.count("/") == 1 and kind_of(bench) == "bench" and kind_of(folder)
    return folder if is_one and (folder.is_file(EVENTS) or folder.is_file(LEDGER)) else None


def trials(bench: UntrustedFolder) -> list[dict[str, object]]:
    """Each with how it stands. Only its last event is read."""
    found: list[dict[str, object]] = []
    for paper in bench.names("papers"):
        for name in (f"{paper}/{each}" for each in bench.names(f"papers/{paper}")):
            if folder := trial_in(bench, name):
                found.append({"name": name} | _standing(folder))
    return found


def _standing(folder: UntrustedFolder) -> dict[str, object]:
    was_alive = has_writer(folder, EVENTS)
    lines = folder.tail(EVENTS, _LAST_EVENT)[0].splitlines()
    last = parsed(lines[-1]) if lines else {}
    if last.get("event") == "end":
        return {"outcome": last.get("outcome"), "code": last.get("code")}
    if was_alive or has_writer(folder, EVENTS):
        return {"outcome": "running"}
    return {"outcome": "killed" if lines else "untold"}
