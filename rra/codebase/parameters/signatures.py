"""Flags that are declared on a function: click's decorators, and typer's or fire's signatures."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from rra.codebase.parameters.parameter import Parameter, ParserFacts
from rra.codebase.python.literals import UNKNOWN
from rra.codebase.python.nodes import callee, defaults_of, dotted, keywords
from rra.codebase.python.program import Program

_CLICK = ("command", "group", "option", "argument", "pass_context", "pass_obj")


def read_signatures(program: Program, declared: ParserFacts) -> None:
    functions = [
        (unit.path, unit.statement, unit)
        for unit in program.units
        if isinstance(unit.statement, ast.FunctionDef)
    ]
    started = {
        dotted(call.args[0]): callee(call)
        for _, call in program.calls
        if call.args and (callee(call) == "Fire" or dotted(call.func) == "typer.run")
    }
    commands = [f for f in functions if any(d.endswith("command") for d in f[2].decorators)]
    for path, function, unit in functions:
        origins = {each.partition(".")[0] for each in program.modules[path].imported.values()}
        kinds = [name.rpartition(".")[2] for name in unit.decorators]
        is_command = bool({"command", "group", "callback"} & set(kinds))
        if "click" in origins and is_command:
            declared.libraries.append("click")
            declared.complete &= set(kinds) <= set(_CLICK)
            found = list(_click(program, path, function, declared))
        elif function.name in started or ("typer" in origins and is_command):
            is_fire = started.get(function.name) == "Fire"
            declared.libraries.append("fire" if is_fire else "typer")
            declared.complete &= not is_fire  # fire has flags and spellings of its own
            found = list(_signature(program, path, function, is_fire))
        else:
            continue
        declared.prefixes = False
        owner = None
        if "command" in kinds and (len(commands) > 1 or "group(" in program.modules[path].text):
            named = [d.args for d in function.decorator_list if isinstance(d, ast.Call)]
            title = named[0] if named and callee(function.decorator_list[0]) == "command" else []
            owner = str(program.literal(path, title[0])) if title else function.name
            owner = owner if title else owner.replace("_", "-")
            declared.subcommands.append(owner)
        reads_all = function.args.kwarg or "locals" in unit.names
        declared.parameters += [
            replace(each, subcommand=owner, used=bool(reads_all) or each.name in unit.names)
            for each in found
        ]


def _click(
    program: Program, path: str, function: ast.FunctionDef, declared: ParserFacts
) -> Iterator[Parameter]:
    for call in function.decorator_list:
        if not isinstance(call, ast.Call):
            continue
        nodes = keywords(call)
        if "context_settings" in nodes:
            declared.swallows |= "ignore_unknown_options" in ast.dump(nodes["context_settings"])
            declared.complete = False
        if callee(call) not in ("option", "argument"):
            continue
        names = [program.literal(path, each) for each in call.args]
        if not names or not all(isinstance(name, str) for name in names):
            declared.complete = False
            continue
        given = {key: program.literal(path, node) for key, node in nodes.items()}
        pairs = [str(name).partition("/") for name in names]
        flags = tuple(on.strip() for on, _, _ in pairs if on.startswith("-"))
        negations = tuple(off.strip() for _, _, off in pairs if off)
        plain = [on for on, _, _ in pairs if on.isidentifier()]
        name = (plain or [max(flags or [pairs[0][0]], key=len).lower()])[0]
        is_switch = bool(negations or given.keys() & {"is_flag", "flag_value", "count"})
        default, kind = given.get("default", False if is_switch else None), nodes.get("type")
        choices: object = ()
        if isinstance(kind, ast.Call) and callee(kind) == "Choice" and not kind.keywords:
            choices = program.literal(path, next(iter(kind.args), None))
        nargs = given.get("nargs")
        is_argument = callee(call) == "argument"
        needed = is_argument and "default" not in given and nargs != -1
        yield Parameter(
            name=(name.lower() if is_argument else name).lstrip("-").replace("-", "_"),
            flags=flags,
            kind="positional" if is_argument else "switch" if is_switch else "option",
            default=default,
            choices=tuple(choices) if isinstance(choices, list | tuple | dict) else (),
            required=given.get("required", needed) is True and "envvar" not in given,
            type=_safe(dotted(kind).rpartition(".")[2].lower() or _type_of(default), is_switch),
            help=text if isinstance(text := given.get("help"), str) else "",
            path=path,
            line=nodes.get("default", call).lineno,
            overwritten=bool(given.keys() & {"callback", "multiple"}),
            nargs="*" if nargs == -1 else nargs if isinstance(nargs, int) else None,
            const=given.get("flag_value", True),
            negations=negations,
        )


def _type_of(default: object) -> str:
    return type(default).__name__ if isinstance(default, int | float | str) else ""


def _safe(kind: str, is_switch: bool) -> str | None:
    """These libraries read "False" as false, which argparse's `bool` does not."""
    return None if is_switch else "boolean" if kind == "bool" else kind or None


def _signature(
    program: Program, path: str, function: ast.FunctionDef, is_fire: bool
) -> Iterator[Parameter]:
    for argument, node in defaults_of(function):
        hints = list(ast.walk(argument.annotation)) if argument.annotation else []
        if any(dotted(hint).endswith("Context") for hint in hints):
            continue
        infos = [each for each in [node, *hints] if callee(each) in ("Option", "Argument")]
        info = infos[0] if infos and isinstance(infos[0], ast.Call) else None
        words = [program.literal(path, each) for each in info.args] if info else []
        if info and info is node:
            node = info.args[0] if info.args else keywords(info).get("default")
        default = program.literal(path, node)
        required = node is None or default is ...
        plain = [dotted(hint) for hint in hints if dotted(hint) in ("int", "float", "str", "bool")]
        kind = plain[0] if plain else "" if is_fire else _type_of(default)
        dashed = argument.arg.replace("_", "-")
        pairs = [w.partition("/") for w in words if isinstance(w, str) and w.startswith("-")]
        flags = tuple(on for on, _, _ in pairs) or (f"--{dashed}",)
        flags = tuple(dict.fromkeys([f"--{argument.arg}", *flags])) if is_fire else flags
        is_switch = kind == "bool" and not is_fire
        by_place = not is_fire and (callee(info) == "Argument" or (required and not info))
        negations = tuple(off for _, _, off in pairs if off) or (f"--no-{dashed}",)
        yield Parameter(
            name=argument.arg,
            flags=() if by_place else flags,
            kind="positional" if by_place else "switch" if is_switch else "option",
            default=UNKNOWN if required and is_fire else None if required else default,
            required=required and not is_fire,
            type=_safe(kind, is_switch),
            path=path,
            line=argument.lineno,
            nargs="?" if is_fire else None,
            negations=negations if is_switch else (),
        )
