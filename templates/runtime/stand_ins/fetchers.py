"""The real wget and curl, after which the hash of what they saved is noted."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from .calling import Call, Refusal

# The options for the file and for the folder. Flags that take no value may come before a letter.
_OPTIONS = {
    "wget": ("-[qcvNS]*O|--output-document=?", "-[qcvNS]*P|--directory-prefix=?"),
    "curl": ("-[fsSLkv#]*o|--output$", "--output-dir$"),
}


def _values(words: list[str], option: str) -> list[str]:
    found = ((re.match(option, word), after) for word, after in zip(words, [*words[1:], ""]))
    return [each.string[each.end() :] or after for each, after in found if each]


def _targets(call: Call) -> Iterator[Path]:
    names, folders = (_values(call.words, option) for option in _OPTIONS[call.name])
    folder = Path(*folders[-1:]) if call.name == "curl" or not names else Path()
    ends = [word.rpartition("/")[2] for word in call.words if "://" in word]
    for name in names or {*ends, *(unquote(end.partition("?")[0]) for end in ends)}:
        if name != "-" and not name.startswith("/dev/"):
            yield folder / name


def _state(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (path.stat().st_size, path.stat().st_ctime_ns) if path.is_file() else None
    return None


def fetch(call: Call) -> int:
    from downloads import note_saved

    own = call.temporary / "bin"
    others = [each for each in os.get_exec_path() if Path(each) != own]
    program = shutil.which(call.name, path=os.pathsep.join(others))
    if not program:
        raise Refusal("command not found")
    before = {path: _state(path) for path in _targets(call)}
    status = call.run([program, *call.words], None, dict(os.environ))
    for path, state in before.items():
        if not status and _state(path) not in (None, state):
            note_saved(call.temporary, path)
    return status
