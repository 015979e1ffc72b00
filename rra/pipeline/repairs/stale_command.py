"""Repair rule: a command that the script's own parser rejects for its form alone.

`key=value` becomes the flag or the position that the parser has, and `_` and `-` are swapped. A
flag that the parser lacks is never matched to one that it has by guessing.
"""

import re
import shlex
from difflib import SequenceMatcher

from rra.pipeline.repairs.case import Case
from rra.records.edits import CommandFix

_REJECTED = re.compile(r": error: (?:unrecognized arguments|argument |the following arguments)")


def repair(case: Case) -> CommandFix | None:
    from rra.codebase.parameters import interface_of

    command = case.experiment.command or ""
    call = re.fullmatch(r"(\s*python[\d.]* +\S+\.py)((?: +[^\s;&|<>$`'\"]+)+)\s*", command)
    if not call or not _REJECTED.search(case.error):
        return None
    parameters = interface_of(case.code, case.experiment).parameters
    flags = {_spelling(flag): flag for each in parameters for flag in reversed(each.flags)}
    positions = [each.name for each in parameters if each.kind == "positional"]
    given = shlex.split(call[2])
    words: list[str] = []
    pairs: list[tuple[str, str]] = []
    for word in given:
        key, equals, value = word.partition("=")
        flag = flags.get(_spelling(key)) if equals or word.startswith("-") else None
        if flag:
            words += [flag, *([value] if equals else [])]
        elif equals and re.fullmatch(r"\w+", key):
            pairs.append((key, value))
        else:
            words.append(word)
    values = _in_position(pairs, positions) if pairs else []
    if values is None or [*values, *words] == given:
        return None
    return CommandFix(
        experiment=case.experiment.id,
        command=" ".join([call[1], *values, *words]),
        reason=f"The script's parser rejects the command as it was written ({case.error})",
    )


def _spelling(name: str) -> str:
    return name.lstrip("-").replace("-", "_")


def _in_position(pairs: list[tuple[str, str]], positions: list[str]) -> list[str] | None:
    """By name where all names agree; else in the order given, if each is plainly that name."""
    if sorted(key for key, _ in pairs) == sorted(positions):
        return [dict(pairs)[name] for name in positions]

    def likeness(key: str, name: str) -> float:
        first, second = ("_".join(sorted(text.split("_"))) for text in (key, name))
        return SequenceMatcher(None, first, second).ratio()

    alike = len(pairs) == len(positions) and all(
        likeness(key, name) >= max(0.8, *(likeness(key, other) for other in positions))
        for (key, _), name in zip(pairs, positions, strict=True)
    )
    return [value for _, value in pairs] if alike else None
