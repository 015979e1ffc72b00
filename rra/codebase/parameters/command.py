"""The Python programs that a shell command starts, each word with its place in the command."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from rra.codebase.filenames import join
from rra.codebase.shell import SHELL_SUFFIXES, WRAPPERS, Variables, Word, steps_of

_PYTHON = re.compile(r"(?:i?python|pypy)[\d.]*(?:\.exe)?|py|\$[{(]?PY\w*(?::-\w+)?[})]?")
_LAUNCHERS = {"torchrun", "accelerate", "deepspeed"}
_LAUNCHERS |= {"torch.distributed.launch", "torch.distributed.run"}


@dataclass(frozen=True)
class Invocation:
    target: str  # a file relative to the code, or a module, or a program's name
    form: str  # "file", "module", "shell" or "program"
    folder: str
    words: tuple[Word, ...]  # its arguments
    end: int  # where more arguments can be put
    piped: bool = False  # it reads another program's output, or a file
    env: Mapping[str, str] = field(default_factory=dict, compare=False)  # that the command sets


def invocations(command: str, workdir: str, env: Mapping[str, str]) -> list[Invocation]:
    return list(_invocations(command, workdir, tuple(env.items())))


@lru_cache(maxsize=64)  # several rules ask about one command in turn
def _invocations(
    command: str, workdir: str, pairs: tuple[tuple[str, str], ...]
) -> list[Invocation]:
    found, folder, env = [], workdir, dict(pairs)
    for step in steps_of(command, Variables(env, set(filter(str.isidentifier, env)))):
        words = step.words
        if step.program in ("cd", "pushd") and len(words) > 1:
            folder = folder if words[1].varies else join(folder, words[1].text)
        elif started := _started(words):
            form, at = started
            target = words[at].text
            target = join(folder, target) if form in ("file", "shell") else target
            given = {**step.exported, **step.settings}
            rest, end = words[at + 1 :], words[-1].end
            found.append(Invocation(target, form, folder, rest, end, step.is_fed, given))
    return found


def _started(words: Sequence[Word]) -> tuple[str, int] | None:
    """The form of what is started, and the index of the word that names it."""
    texts = [word.text for word in words]
    names = [posixpath.basename(text) for text in texts]
    for at, name in enumerate(names):
        if name in _LAUNCHERS or _PYTHON.fullmatch(name):
            launches = name in _LAUNCHERS
            for after in range(at + 1, len(texts)):
                if texts[after] in _LAUNCHERS:
                    launches = True
                elif texts[after - 1] in ("-m", "--module"):
                    return "module", after
                elif texts[after] in ("-c", "-"):
                    return None
                elif texts[after].endswith(".py") or not (
                    launches or texts[after].startswith("-") or texts[after - 1] in ("-W", "-X")
                ):
                    return "file", after
            return None
        if name.endswith((".py", *SHELL_SUFFIXES)):
            return ("file" if name.endswith(".py") else "shell"), at
        if names[0] not in WRAPPERS | {"bash", "sh", "source", "."}:
            return "program", 0
    return None
