"""The targets of make, just and dvc. Their commands are read, and each target runs whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from rra.codebase.commands.calls import Calls
from rra.codebase.commands.command import Command
from rra.codebase.shell import Variables


@dataclass
class Recipe:
    name: str
    needs: list[str]
    parameters: list[str] = field(default_factory=list)  # that a caller of just must give
    script: str = ""  # its lines of shell, each on the line that it has in the file
    others: tuple[str, ...] = ()  # further files that the same rule makes


def recipes_of(text: str, *, indent: str = "\t") -> list[Recipe]:
    """Of a makefile or a justfile. Only a variable that is set once is put in."""
    assigned = re.findall(r"(?m)(?:^|: *|^export +)(\w+) *[:?+]?= *(.*?) *$", text)
    names = [name for name, _ in assigned]
    known = {"PYTHON": "python"} | {k: v for k, v in assigned if names.count(k) == 1}
    text = re.sub(
        r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}",
        lambda found: known.get(found[1] or found[2], f"${{{found[1] or found[2]}}}"),
        text,
    )
    recipes: list[Recipe] = []
    is_make = indent == "\t"
    for number, line in enumerate(text.split("\n")):
        if target := re.match(r"([\w./%-]+)([^:#]*):(?!=)([^=#]*)", line):
            others = tuple(target[2].split()) if is_make else ()
            required = re.findall(r" [+$]?(\w+)(?!\S)", re.sub(r"\S+=.*", "", target[2]))
            recipes.append(Recipe(target[1], target[3].split(), required, others=others))
        elif recipes and line[:1] and line[0] in indent:
            recipe = recipes[-1]
            step = line if recipe.script.endswith("\\") else line.lstrip(" \t@+-")
            step = _expanded(step, recipe) if is_make else step
            recipe.script += "\n" * (number - recipe.script.count("\n")) + step
    return recipes


def _expanded(step: str, recipe: Recipe) -> str:
    """With make's own variables for the target and what it needs, unless the rule is a pattern."""
    values = {"$$": "$"}
    if "%" not in recipe.name:
        needs = list(takewhile(lambda need: need != "|", recipe.needs))
        values |= {"$@": recipe.name, "$<": " ".join(needs[:1]), "$^": " ".join(needs)}
    return re.sub(r"\$[$@<^]", lambda found: values.get(found[0]) or found[0], step)


def _stages(text: str) -> list[Recipe]:
    """dvc works out their order itself, so they are taken as one."""
    found = (re.match(r"\s*(?:cmd:|-) +([^>|].*)", line) for line in text.split("\n"))
    lines = (each[1] if each and " " in each[1].strip() else "" for each in found)
    return [Recipe("repro", [], script="\n".join(lines))]


def target_commands(tool: str, reader: Calls) -> Iterator[Command]:
    text = reader.code.text(reader.path)
    indent = "\t" if tool == "make" else " \t"
    recipes = _stages(text) if tool == "dvc" else recipes_of(text, indent=indent)
    rules = {other: recipe.name for recipe in recipes for other in recipe.others}
    needs = {r.name: [rules.get(need, need) for need in r.needs] for r in recipes if r.needs}
    blanks = {each.name: each.parameters for each in recipes if tool == "just"}
    own: dict[str, list[Command]] = {}
    for recipe in recipes:
        reader.folder, reader.variables, reader.unrun = None, Variables(), ""
        own.setdefault(recipe.name, []).extend(reader.read(recipe.script))
    for name, commands in own.items():
        order = [name]
        for each in order:
            order += [need for need in dict.fromkeys(needs.get(each, ())) if need not in order]
        parts = tuple(part for each in reversed(order) for part in own.get(each, ()))
        for command in commands:
            place = (reader.home, reader.path, commands[0].number, reader.origin, reader.path)
            line = " ".join([tool, name, *(f"${{{each}}}" for each in blanks.get(name, ()))])
            whole = Command(line, *place, parts=parts)
            yield replace(command, heading=name, whole=whole)
