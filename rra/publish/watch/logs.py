"""The last lines of a run's logs, while it runs or once they are in the record."""

import re

from rra.base.printable import printable
from rra.base.untrusted import UntrustedFolder
from rra.execution.recorder import hiding
from rra.extract.lines import clean, decode

_TAIL = 16 * 2**10
_MOST_LINES = 200
# An event only says which of the engine's own places a run has. It can name no other.
_MEANWHILE = re.compile(
    r"(?:(?P<job>\.work/tmp/job-\w+)|(?P<ticket>\.work/slurm/runs/[^/]+)/attempt-\*)"
    r"/(?P<out>out/[^/]+/[^/]+)"
)


def tails(folder: UntrustedFolder, place: str, has_ended: bool) -> list[dict[str, object]]:
    """One for each log that has something in it."""
    job, out = (place, place) if has_ended else _meanwhile(folder, place)
    paths = [f"{out}/stdout.log", f"{out}/stderr.log", f"{job}/launcher.log"] if job else []
    return [found for path in paths if (found := tail(folder, path))]


def _meanwhile(folder: UntrustedFolder, place: str) -> tuple[str, str]:
    if not (found := _MEANWHILE.fullmatch(place)):
        return "", ""
    job, ticket = found["job"], found["ticket"]
    if ticket:  # an attempt that the cluster ended is left empty
        attempts = (f"{ticket}/{name}" for name in folder.names(ticket))
        job = next((each for each in attempts if folder.is_file(f"{each}/launcher.log")), "")
    return job, f"{job}/{found['out']}"


def tail(folder: UntrustedFolder, path: str) -> dict[str, object] | None:
    data, size = folder.tail(path, _TAIL)
    lines = decode(data).split("\n")
    if size > len(data):  # the first line has lost its start, and 0.97 must not read as 97
        lines = lines[1:] if any(lines[1:]) else [f"…{lines[0]}"]
    whole = printable(
        hiding()("\n".join(map(clean, lines))), keep="\t"
    )  # a key can have many lines
    text = "\n".join(line.rstrip() for line in whole.split("\n")[-_MOST_LINES:])
    if not text.strip():
        return None
    is_cut = size > len(data) or len(lines) > _MOST_LINES
    return {"name": path.rpartition("/")[2], "text": text.strip("\n"), "cut": is_cut}
