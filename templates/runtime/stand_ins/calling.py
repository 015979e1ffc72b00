"""What the stand-ins share: reading options, and starting the command that they were given."""

from __future__ import annotations

import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any, NamedTuple


class Refusal(Exception):
    """The command's meaning cannot be kept."""


class Call(NamedTuple):
    name: str
    words: list[str]
    temporary: Path
    out: Path

    def note_failure(self, message: str) -> None:
        """This fails the run, also if the calling script goes on."""
        with (self.out / "failures.log").open("a", encoding="utf-8") as log:
            print(message, file=log)

    def run(self, command: list[str], what: str | None, env: dict[str, str], **options: Any) -> int:
        """Its failure is the run's, as `what`. With None, that is left to the caller."""
        if not command:
            raise Refusal("no command was given")
        if "/" not in command[0] and not shutil.which(command[0], path=env.get("PATH")):
            raise Refusal(f"{command[0]}: command not found")
        child = subprocess.Popen(command, env=env, close_fds=False, **options)
        passed_on = []

        def pass_on(number: int, _: object) -> None:
            passed_on.append(number)
            child.send_signal(number)

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, pass_on)
        status = child.wait()
        status = status if status >= 0 else 128 - status
        if passed_on:  # the script ended it on purpose
            raise SystemExit(status)
        if what and status not in (0, 128 + signal.SIGPIPE):
            self.note_failure(f"{what} ended with status {status}")
        return status


def read_options(words: list[str], known: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The leading options by their long names, and the words after them.

    `known` lists them as `name` or `name/n`. With `=` at its end one takes a value, and with `?`
    it may have one joined to it.
    """
    kinds, letters = {}, {}
    for entry in known.split():
        name, _, letter = entry.rstrip("=?").partition("/")
        kinds[name], letters[letter] = entry[-1], name
    found, rest = [], list(words)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        word = rest.pop(0)
        if word == "--":
            break
        if word.startswith("--"):
            name, joined, value = word[2:].partition("=")
            longer = [each for each in kinds if each.startswith(name.replace("_", "-"))]
            name = longer[0] if name not in kinds and len(longer) == 1 else name
        else:
            name, joined, value = letters.get(word[1], ""), word[2:], word[2:]
            if value and kinds.get(name) not in ("=", "?"):
                rest.insert(0, f"-{value}")
                value = ""
        if name not in kinds:
            raise Refusal(f"the option {word} is not supported")
        if kinds[name] == "=" and not joined:
            if not rest:
                raise Refusal(f"the option {word} needs a value")
            value = rest.pop(0)
        found.append((name, value))
    return found, rest
