"""Which words of a command set which parameter, as the script's parser would have it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rra.codebase.parameters.parameter import Parameter, ParserFacts
from rra.codebase.shell import Word

MULTIRUN = ("-m", "--multirun")  # Hydra's own
_ABSL_OWN = r"help\w*|flagfile|undefok|v|verbosity|\w*log\w*|stderrthreshold|pdb\w*|\w*profil\w*"


@dataclass(frozen=True)
class Use:
    """One parameter on the command line."""

    parameter: Parameter
    flag: str  # in full; empty for a positional
    values: tuple[Word, ...]
    start: int
    end: int


@dataclass
class Binding:
    uses: list[Use] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    loose: list[Word] = field(default_factory=list)  # words that no flag took
    dashes: Word | None = None  # the `--` after which nothing is a flag


def is_flag(word: Word) -> bool:
    return bool(re.match(r"-(?:-?[A-Za-z_]|-\d)[^\s=]*(?:=|$)", word.text))


def bind(words: Sequence[Word], parameters: Sequence[Parameter], declared: ParserFacts) -> Binding:
    by_flag = {flag: each for each in parameters for flag in (*each.flags, *each.negations)}
    overrides = {each.name: each for each in parameters if each.kind == "override"}
    binding, rest = Binding(), list(words)
    while rest:
        word = rest.pop(0)
        key, equals, _ = word.text.partition("=")
        if word.text == "--":
            binding.loose += rest
            binding.dashes = word
            break
        if equals and key.lstrip("+") in overrides:
            value = _tail(word, len(key) + 1)
            binding.uses.append(Use(overrides[key.lstrip("+")], "", (value,), word.start, word.end))
        elif not is_flag(word):
            binding.loose.append(word)
        elif flag := _full(key, by_flag, declared):
            parameter = by_flag[flag]
            values = [_tail(word, len(key) + 1)] if equals else _take(parameter, rest)
            end = values[-1].end if values else word.end
            binding.uses.append(Use(parameter, flag, tuple(values), word.start, end))
        elif overrides and key in MULTIRUN:
            continue
        elif key[1] != "-" and (short := by_flag.get(key[:2])):  # -b64, or -vq
            if short.kind == "switch":
                rest.insert(0, Word(f"-{word.text[2:]}", word.start, word.end))
            values = [] if short.kind == "switch" else [_tail(word, 2)]
            binding.uses.append(Use(short, key[:2], tuple(values), word.start, word.end))
        else:
            is_own = "absl" in declared.libraries and re.fullmatch(_ABSL_OWN, key.lstrip("-"))
            if key not in ("-h", "--help") and not is_own and not Word(key, 0, 0).varies:
                binding.unknown.append(key)
            if rest and not equals and not _ends(rest[0]):
                rest.pop(0)
    free = [word for word in binding.loose if word.text not in declared.subcommands]
    for parameter in parameters:
        if parameter.kind == "positional" and (values := _take(parameter, free)):
            binding.uses.append(Use(parameter, "", tuple(values), values[0].start, values[-1].end))
    return binding


def _tail(word: Word, skip: int) -> Word:
    return Word(word.text[skip:], word.start + skip, word.end)


def _full(key: str, by_flag: dict[str, Parameter], declared: ParserFacts) -> str | None:
    if key in by_flag:
        return key
    longer = [flag for flag in by_flag if flag.startswith(key)] if declared.prefixes else []
    return longer[0] if len({by_flag[flag] for flag in longer}) == 1 else None


def _ends(word: Word) -> bool:
    """Whether it ends a flag's values."""
    return is_flag(word) or word.text == "--"


def _take(parameter: Parameter, rest: list[Word]) -> list[Word]:
    nargs = parameter.nargs
    most = nargs if isinstance(nargs, int) else len(rest) if nargs in ("*", "+", "...") else 1
    taken: list[Word] = []
    while parameter.kind != "switch" and rest and len(taken) < most and not _ends(rest[0]):
        taken.append(rest.pop(0))
    return taken
