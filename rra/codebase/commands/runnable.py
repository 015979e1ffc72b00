"""From the commands as they are written to those that are run: whole, unless nothing is lost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rra.codebase.commands.command import Command


def runnable(commands: Sequence[Command]) -> list[Command]:
    """A script or a target that another command calls is run by that command alone."""
    inside: dict[str | None, list[Command]] = {}
    for each in commands:
        if each.origin in ("script", "make"):
            inside.setdefault(each.path, []).append(each)
    wholes = {(c.path, c.block): c.whole for c in commands if c.whole and c.origin == "readme"}
    callers = [each for each in commands if each.script in inside and each.script != each.path]
    called = {id(part) for each in callers for part in _called(each, inside[each.script])}
    found: dict[tuple[str, int, str], Command] = {}
    for each in (each for each in commands if id(each) not in called):
        whole = each.whole or wholes.get((each.path, each.block))
        if whole and whole.has_blanks:
            is_apart = not each.whole or each.has_blanks or _is_absent(each)
            ways = [each if is_apart and not each.is_sample else whole]
        elif whole and each.origin == "readme":
            ways = [replace(each, line=whole.line, workdir=whole.workdir, script=None)]
            ways = [replace(ways[0], number=whole.number, parts=whole.parts)]
        elif whole:
            ways = [whole]
        elif each.script in inside:
            is_alone = sum((c.path, c.block) == (each.path, each.block) for c in commands) == 1
            ways = list(_opened(each, inside[each.script], is_alone=is_alone))
        else:
            ways = [each]
        for way in ways:
            key = way.path, way.number, way.line
            found[key] = way if way.output else found.get(key, way)
    return list(found.values())


def _is_absent(command: Command) -> bool:
    return not command.script and command.line.startswith("python")


def _called(caller: Command, inner: list[Command]) -> list[Command]:
    """Of a file's commands, those that the caller runs. With no target that we know, any."""
    words = re.sub(r"^mkdir [^&]+&& ", "", caller.line).split()[1:]
    targets = [c.whole for c in inner if c.whole and c.heading in words]
    places = {(part.number, part.line) for target in targets for part in target.parts}
    return [each for each in inner if (each.number, each.line) in places] or inner


def _with_arguments(caller: Command, part: Command) -> Command:
    """What the caller gives a recipe of just goes in for its parameters."""
    declared, given = part.whole.recipe if part.whole else [], caller.recipe
    line = part.line
    if declared[:1] == given[:1]:
        for blank, value in zip(declared[1:], given[1:], strict=False):
            line = line.replace(blank, value)
    return replace(part, line=line)


def _opened(caller: Command, inner: list[Command], *, is_alone: bool) -> Iterator[Command]:
    """A script that is no more than a list of commands gives each, so that each has its output."""
    parts = _called(caller, inner)
    is_bare = re.fullmatch(r"(?:ba)?sh \S+", caller.line) and is_alone and not caller.output
    is_list = len(parts) > 1 and not any(each.whole or each.workdir != "." for each in parts)
    if not (is_bare and is_list and caller.workdir == "."):
        yield replace(caller, parts=tuple(_with_arguments(caller, part) for part in parts))
        return
    for part in parts:
        said = replace(part, remark=f"{caller.remark} {part.remark}".strip(), doubt=caller.doubt)
        yield replace(said, heading=caller.heading, afterword=caller.afterword)
