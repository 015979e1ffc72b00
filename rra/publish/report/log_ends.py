"""The end of the log that shows why a run or a task gave no value, fit to be passed on."""

import re
from dataclasses import dataclass
from pathlib import Path

from rra.auditor.stored_build import StoredBuild
from rra.base.keys import mask_keys
from rra.base.secrets import secrets
from rra.execution.network import without_password
from rra.extract import last_lines

_BYTES = 2**16
_LINES = 30
_MOST_LINES = 200  # to reach back to the start of a long error
_LONGEST_LINE = 1000
# In quotes a path may hold spaces. The slash after a name, a dot or a scheme starts none.
_PATH = re.compile(
    r"""(?<=["'])/[^"'\n/]+/[^"'\n]*(?=["'])"""
    r"""|(?:(?<=file://)|(?<![\w./~)…])(?:(?<!:)|(?!//))|(?<=\s-[IL]))/[^\s/"':]+/[^\s"':,;)]*"""
)


@dataclass(frozen=True)
class LogEnd:
    path: str
    text: str


def log_end(stored: StoredBuild, path: str, error_line: str | None = None) -> LogEnd | None:
    if not (path.endswith(".log") and stored.folder.is_file(path)):
        return None
    text = "\n".join(last_lines(stored.root / path, _BYTES))
    # A part of a key is not recognised, so a cut word goes, and all else is masked before a cut.
    text = re.sub(r"^\S*", "…", text) if stored.folder.tail(path, 0)[1] > _BYTES else text
    text = mask_keys(without_password(text), tuple(secrets()))
    lines = text.split("\n")[-_MOST_LINES:]
    opening = (error_line or "")[:20]
    error = max((n for n, line in enumerate(lines) if opening in line), default=len(lines))
    start = max(0, min(len(lines) - _LINES, error - _LINES // 2))
    shown = (without_paths(line, stored.root) for line in lines[start:])
    cut = (f"{line[:_LONGEST_LINE]} …" if line[_LONGEST_LINE:] else line for line in shown)
    return LogEnd(path, "\n".join(cut)) if text else None


def without_paths(line: str, root: Path) -> str:
    """The log may be of another machine, so every absolute path loses its folders."""
    for own in (str(root), str(Path.home())):
        line = re.sub(rf"{re.escape(own)}\b", "/home/user", line) if own != "/" else line
    return _PATH.sub(lambda found: _last_part(found[0]), line)


def _last_part(path: str) -> str:
    _, is_installed, module = path.rpartition("/site-packages/")
    folder, _, name = path.rstrip("/").rpartition("/")
    if is_installed:
        return f"…/{module}"
    return "…" if folder.endswith(("/home", "/Users", "/users")) else f"…/{name}"
