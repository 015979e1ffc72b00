"""The folder in which an agent that rra starts has one turn."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from rra.base.files import write_file

BRIEF = "brief.md"


@dataclass(frozen=True)
class Room:
    """The agent may write on its desk. The launcher, which it may run, lies outside that."""

    root: Path

    @property
    def desk(self) -> Path:
        return self.root / "desk"

    @property
    def brief(self) -> Path:
        return self.desk / BRIEF

    @property
    def launcher(self) -> Path:
        return self.root / "bin" / "rra"

    @property
    def commands(self) -> list[str]:
        """How the commands that the agent needs may start."""
        programs = (shlex.quote(str(self.launcher)), "rra")
        return [f"{program} {command}" for program in programs for command in ("tool", "submit")]

    def furnish(self, brief: str) -> None:
        write_file(self.brief, brief)
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m rra "$@"\n'
        write_file(self.launcher, script, executable=True)

    def show(self, image: str) -> str:
        """A copy on the desk: some agents may read nothing else."""
        write_file(copy := self.desk / Path(image).name, Path(image).read_bytes())
        return str(copy)
