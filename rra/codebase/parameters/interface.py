"""A script's parameters as one command sets them."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rra.codebase.parameters.arguments import Binding, Use, bind
from rra.codebase.parameters.command import Invocation
from rra.codebase.parameters.parameter import Parameter, ParserFacts
from rra.codebase.python.literals import UNKNOWN, typed
from rra.codebase.python.program import Program
from rra.codebase.shell import Word

# How the code joins a config with its flags: the config gives their defaults, is written over
# them, or has them written over it.
Merge = Literal["defaults", "over", "under"]

_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")


@dataclass(frozen=True)
class Interface:
    parameters: tuple[Parameter, ...] = ()
    complete: bool = False  # these are surely all the flags that the script takes
    swallows: bool = False  # it ignores a flag that it does not know
    command: str = ""
    invocation: Invocation | None = None
    editable: bool = True  # False where the words stand in a shell script, not in the command
    merge: Merge | None = None
    declared: ParserFacts = field(default_factory=ParserFacts, repr=False, compare=False)
    program: Program | None = field(default=None, repr=False, compare=False)

    @property
    def script(self) -> str | None:
        return self.program.script if self.program else None

    @cached_property
    def _binding(self) -> Binding:
        words = self.invocation.words if self.invocation else ()
        return bind(words, self.parameters, self.declared)

    @cached_property
    def by_leaf(self) -> dict[str, list[Parameter]]:
        found: dict[str, list[Parameter]] = {}
        for each in self.parameters:
            found.setdefault(each.leaf, []).append(each)
        return found

    @cached_property
    def _uses(self) -> dict[str, Use]:
        """The last one wins. Several flags may share a dest."""
        return {use.parameter.name: use for use in self._binding.uses}

    def _use(self, parameter: Parameter) -> Use | None:
        if parameter.kind in ("config", "constant"):
            return None
        return self._uses.get(parameter.name)

    def given(self, parameter: Parameter) -> bool:
        return self._use(parameter) is not None

    def source(self, parameter: Parameter) -> Parameter:
        """Of a flag and a config key of the same name, the one whose value is in effect."""
        if parameter.kind == "constant":
            return parameter
        same = self.by_leaf.get(parameter.leaf, [])
        flags = [each for each in same if each.flags]
        keys = [each for each in same if each.kind == "config"]
        if not flags:
            return parameter
        flag = flags[0]
        if len(keys) != 1 or (self.merge is None and flag.default is not None):
            return flag if parameter.flags else parameter
        if flag.default is None or self.merge == "defaults":
            return flag if self.given(flag) else keys[0]
        return keys[0] if self.merge == "over" else flag

    def value(self, parameter: Parameter) -> object:
        """What the script has once it has parsed this command, or UNKNOWN."""
        parameter = self.source(parameter)
        use = None if self.declared.ignores_argv else self._use(parameter)
        return _value(use) if use else parameter.default

    def unknown(self) -> list[str]:
        return list(self._binding.unknown) if self.complete else []

    def missing(self) -> list[Parameter]:
        parsers = len(self.declared.libraries) - len(self.declared.subcommands)
        unsure = self.declared.ignores_argv or parsers > 1 or self._binding.unknown
        if self.open_ended or (unsure and not (self.complete and parsers <= 1)):
            return []
        return [each for each in self.parameters if each.required and not self.given(each)]

    @property
    def open_ended(self) -> bool:
        """Whether something like `$ARGS` may bring more flags."""
        taken = {word for use in self._binding.uses for word in use.values}
        return any(word.varies and word not in taken for word in self._binding.loose)

    def rejected(self) -> list[tuple[Parameter, str]]:
        return [
            (use.parameter, word.text)
            for use in self._binding.uses
            if use.parameter.choices and use.parameter.type in (None, "str", "int", "float")
            for word in use.values
            if not word.varies and not self.declared.ignores_argv and "," not in word.text
            if not {word.text, str(_converted(use.parameter, word))}
            & {str(choice) for choice in use.parameter.choices}
            and _converted(use.parameter, word) not in use.parameter.choices
        ]

    def with_value(self, parameter: Parameter, text: str) -> str | None:
        """The command with that parameter set, or None where no flag can do it."""
        if parameter.kind == "config":
            twins = [each for each in self.parameters if each.flags and each.name == parameter.leaf]
            if not twins or (self.merge is None and twins[0].default is not None):
                return None
            parameter = twins[0]
        is_lost = self.merge == "over" and self.source(parameter).kind == "config"
        if is_lost and parameter.default is not None:
            return None
        if not self.invocation or not self.editable or self.declared.ignores_argv:
            return None
        use, end = self._use(parameter), self.invocation.end
        if parameter.flags and self._binding.dashes:
            end = self._binding.dashes.start - 1
        several = parameter.nargs in ("*", "+") or isinstance(parameter.nargs, int)
        words = " ".join(map(_quoted, text.split() if several else [text]))
        if parameter.kind == "switch":
            flag = self._switch(parameter, text)
            if flag is None:
                return None
            if use:
                return self._spliced(use.start - (not flag), use.end, flag)
            return self._spliced(end, end, f" {flag}" if flag else "")
        if parameter.type == "bool" and text.lower() in _FALSE:
            words = "''"  # bool("False") is True
        if use and use.values and self.command[use.start] not in "'\"":
            return self._spliced(use.values[0].start, use.end, words)
        if parameter.kind == "override":
            added = f"{parameter.name}={words}"
        elif parameter.flags:
            added = f"{parameter.spelling} {words}"
        elif use or parameter == next(iter(self._open_places()), None):
            added = words
        else:
            return None
        if use:
            return self._spliced(use.start, use.end, added)
        if parameter.flags and not parameter.subcommand:  # it must come before the subcommand
            commands = [w for w in self._binding.loose if w.text in self.declared.subcommands]
            end = min(commands[0].start - 1, end) if commands else end
        return self._spliced(end, end, f" {added}")

    def _open_places(self) -> list[Parameter]:
        return [p for p in self.parameters if p.kind == "positional" and not self.given(p)]

    def _switch(self, parameter: Parameter, text: str) -> str | None:
        """The flag that gives that value. Empty if leaving it out does."""
        wanted = text.lower() in _TRUE if text.lower() in _TRUE + _FALSE else typed(text)
        for each in self.parameters:
            if each.kind == "switch" and each.name == parameter.name:
                if each.const == wanted:
                    return each.spelling
                if each.negations and wanted is False:
                    return each.negations[0]
        return "" if parameter.default == wanted else None

    def _spliced(self, start: int, end: int, text: str) -> str:
        return self.command[:start] + text + self.command[end:]


def _quoted(text: str) -> str:
    return text if shlex.quote(bare := text.replace("{seed}", "0")) == bare else shlex.quote(text)


def _value(use: Use) -> object:
    parameter = use.parameter
    if use.flag in parameter.negations:
        return False
    if not use.values:
        return parameter.const
    values = [_converted(parameter, word) for word in use.values]
    if UNKNOWN in values:
        return UNKNOWN
    return values[0] if parameter.nargs in (None, "?") else values


def _converted(parameter: Parameter, word: Word) -> object:
    text, kind = word.text, parameter.type or ""
    if word.varies:
        return UNKNOWN
    if kind == "bool":
        return bool(text)
    if parameter.kind == "switch" or "bool" in kind.lower():
        return text.lower() in _TRUE
    if kind in ("str", "string") or (not kind and isinstance(parameter.default, str)):
        return text
    value = typed(text)
    return float(value) if kind == "float" and isinstance(value, int) and value < 1e300 else value
