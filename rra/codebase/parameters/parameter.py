"""One thing that can be set, and all that a script's parser declares."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["option", "switch", "positional", "override", "config", "constant"]
Library = Literal["argparse", "optparse", "click", "typer", "fire", "absl", "hydra"]


@dataclass(frozen=True)
class Parameter:
    name: str  # its dest, or its dotted key
    flags: tuple[str, ...] = ()
    kind: Kind = "option"
    default: object = field(default=None, hash=False)
    choices: tuple[object, ...] = field(default=(), hash=False)
    required: bool = False
    type: str | None = None
    help: str = ""
    path: str = ""
    line: int = 0
    used: bool = True  # False only when the code plainly never reads it
    overwritten: bool = False  # the code may assign to it after parsing
    nargs: int | str | None = None
    const: object = field(default=True, hash=False)  # what a switch stores
    negations: tuple[str, ...] = ()  # flags that turn a switch off
    subcommand: str | None = None

    @property
    def leaf(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def spelling(self) -> str:
        """Its longest flag, else its name."""
        return max(self.flags, key=len, default=self.name)


@dataclass
class ParserFacts:
    """What the readers of parsers find in one program."""

    parameters: list[Parameter] = field(default_factory=list)
    libraries: list[Library] = field(default_factory=list)  # one entry for each parser
    subcommands: list[str] = field(default_factory=list)
    complete: bool = True
    swallows: bool = False
    prefixes: bool = True  # whether --learn stands for --learning-rate
    ignores_argv: bool = False  # it parses a list of its own, not the command line
