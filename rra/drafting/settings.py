"""What a command sets, and what it leaves at the code's default."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rra.base.words import Words
from rra.codebase.commands import Command
from rra.codebase.parameters import UNKNOWN, Interface, Parameter
from rra.codebase.parameters.arguments import MULTIRUN
from rra.codebase.parameters.command import invocations
from rra.codebase.python.literals import typed
from rra.drafting.vocabulary import core

DATA = re.compile(r"(?i)(?:data(?:_?set)?|corpus|task|env|benchmark|problem)(?:_?(?:name|id))?")
METHOD = re.compile(r"(?i)(?:model|method|algo(?:rithm)?|arch\w*|approach|net)(?:_?(?:name|type))?")
SEED = re.compile(r"(?i)(?:\w+_|random|rng|manual|rand)?seed|random_state")
# These say where and how loudly the code runs, and not what it computes.
_IDLE = re.compile(
    r"(?i)(?:(?:no|use|num|n)_)?(?:verbose|quiet|gpus?|cuda|devices?|workers|jobs|plot|progress)"
    r"|(?:log|out|output|save|results?|print)(?:_?(?:dir|path|file|every|interval|level))?"
    r"|PYTHON\w+|CUDA_\w+|\w+_THREADS|MPLBACKEND"
)
_READS_VARIABLE = re.compile(
    r"""(?:environ\.get|getenv)\(\s*["'](\w+)["']\s*(?:,\s*["']?([^"'()]*)["']?\s*)?\)"""
)


@dataclass(frozen=True, eq=False)
class Setting:
    name: str  # empty for a bare argument
    value: object  # UNKNOWN where the shell fills it in
    is_given: bool
    parameter: Parameter | None = None
    is_heard: bool = True  # False where the code may not act on it

    @cached_property
    def called(self) -> Words:
        said = core(self.name)
        return tuple(word for word in said if word not in ("n", "num", "nb")) or said

    @property
    def selects(self) -> bool:
        """By its name, it chooses the dataset or the method."""
        return bool(DATA.fullmatch(self.name) or METHOD.fullmatch(self.name))

    @property
    def is_number(self) -> bool:
        return type(self.value) in (int, float)

    @cached_property
    def text(self) -> str:
        """What it says: a switch by its name, and a path by its last part."""
        if isinstance(self.value, str):
            return re.sub(r"\.[A-Za-z]\w{0,5}$", "", posixpath.basename(self.value.rstrip("/")))
        if self.value is True or self.value is UNKNOWN:
            return self.name
        if self.value is False:
            return f"without {self.name}" if self.is_given else ""
        return "" if self.value is None else f"{' '.join(self.called)} {self.value}"


def settings_of(
    commands: Sequence[Command], interfaces: Sequence[Interface], code: str
) -> list[Setting]:
    """`code` is the text of all that the commands can reach."""
    found = [each for interface in interfaces for each in _declared(interface)]
    calls = [each.invocation for each in interfaces if each.invocation]
    parsed = {i.invocation.target for i in interfaces if i.invocation and i.declared.libraries}
    calls += [call for each in commands for call in invocations(each.line, each.workdir, {})]
    env = {pair: None for call in calls for pair in call.env.items() if pair[0].isidentifier()}
    found += [Setting(name, _value(text), True, is_heard=name in code) for name, text in env]
    read = dict(_READS_VARIABLE.findall(code))
    unset = (name for name in read if name not in {name for name, _ in env})
    found += [Setting(name, _value(read[name] or "None"), False) for name in unset]
    scripts = (c for c in calls if c.form in ("file", "module") or c.target.endswith("Rscript"))
    listens = bool(re.search("argv|commandArgs|parse_args", code))
    for said in {tuple(w.text for w in c.words): None for c in scripts if c.target not in parsed}:
        found += _bare([word for word in said if not word.endswith((".R", ".r"))], listens)
    return [s for s in found if not (_IDLE.fullmatch(s.name) or SEED.fullmatch(s.name))]


def _declared(interface: Interface) -> Iterator[Setting]:
    for each in interface.parameters:
        if interface.source(each) == each:
            is_heard = each.used and each.kind != "constant" and not each.overwritten
            yield Setting(each.leaf, interface.value(each), interface.given(each), each, is_heard)
    words = [word.text for word in interface.invocation.words] if interface.invocation else []
    if interface.declared.libraries:  # a subcommand, a group of Hydra, a flag that was not found
        known = {name for p in interface.parameters for name in (p.name, *p.flags)}
        values = {str(interface.value(p)) for p in interface.parameters}
        for word in words:
            name = word.partition("=")[0]
            is_named = (
                "=" in word or word.startswith("--") or word in interface.declared.subcommands
            )
            if is_named and name.lstrip("+") not in known and word not in values:
                yield from _bare([word], not interface.complete or not word.startswith("-"))


def _bare(said: Sequence[str], is_heard: bool) -> Iterator[Setting]:
    """Arguments for which no parser was found."""
    rest = list(said)
    while rest:
        name, sign, text = rest.pop(0).partition("=")
        if name in MULTIRUN and not sign and (name != "-m" or "=" in "".join(rest[:1] or said)):
            continue
        if not sign and not re.match(r"--?[A-Za-z]", name):
            name, text = "", name
        elif not sign:
            text = rest.pop(0) if rest and not re.match(r"--?[A-Za-z]", rest[0]) else "true"
        yield Setting(name.lstrip("-+").replace("-", "_"), _value(text), True, is_heard=is_heard)


def _value(text: str) -> object:
    return UNKNOWN if "$" in text else typed(text)
